"""`labels import` and `labels withdraw`."""

from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.flows.snapshot import merged_journal
from layoutloop.labeling.importing import import_labels, withdraw
from layoutloop.labeling.label_files import read_label_file
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.status import describe_import
from layoutloop.layout.samples import LabelSource, Origin
from layoutloop.params.data import CanvasParams
from layoutloop.params.labels import GateParams
from layoutloop.processes import usable_cores
from layoutloop.store import paths
from layoutloop.store.graph import require_workspace
from layoutloop.vision.preprocessing import CanvasPreprocessor


def import_file(
    workspace: Path, file: Path, layouts: Path | None, credit: str, labelled_by: LabelSource, origin: Origin
) -> list[str]:
    """Returns what to tell the user."""
    if not (credit := " ".join(credit.split())):
        raise UserError("--credit is empty; say who made the labels")
    require_workspace(workspace)
    gate, canvases = GateParams.load(workspace / paths.PARAMS), CanvasParams.load(workspace / paths.PARAMS)
    given = read_label_file(file, layouts)
    preprocessor = CanvasPreprocessor(canvases.seen_from(workspace), threads=usable_cores())
    with merged_journal(workspace) as journal:
        entry = import_labels(Ledger(journal), given, credit, labelled_by, origin, preprocessor)
    if entry is None:
        return [
            "nothing is new: the journal has all of these labels. To change their credit, first withdraw their import"
        ]
    lines = [describe_import(entry)]
    if repeated := len(given.verdicts) + len(given.pairs) - len(entry.verdicts) - len(entry.pairs):
        lines.append(f"{repeated} more were repeats, or in the journal already")
    if given.unjudged:
        lines.append(f"{given.unjudged} layouts have no verdict, and were left out")
    if gate.takes(labelled_by) and "rules" not in gate.label_sources:
        return [*lines, "next: `layoutloop run` learns from them"]
    return [*lines, "next: to learn from them alone, set gate.label_sources to [imported]; then `layoutloop run`"]


def withdraw_import(workspace: Path, name: str) -> str:
    with merged_journal(workspace) as journal:
        entry = withdraw(Ledger(journal), name)
    return f"withdrawn: {describe_import(entry)}. `layoutloop run` retrains whatever learned from it"
