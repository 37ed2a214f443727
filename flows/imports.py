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
from layoutloop.params.design import DesignParams
from layoutloop.params.evaluator import EvaluatorParams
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
    evaluator, design = EvaluatorParams.load(workspace / paths.PARAMS), DesignParams.load(workspace / paths.PARAMS)
    given = read_label_file(file, layouts)
    preprocessor = CanvasPreprocessor(canvases.seen_from(workspace), threads=usable_cores())
    with merged_journal(workspace) as journal:
        entry = import_labels(Ledger(journal), given, credit, labelled_by, origin, preprocessor)
    if entry is None:
        return ["nothing has changed: these labels were imported already"]
    lines = [describe_import(entry)]
    if given.unjudged:
        lines.append(f"{given.unjudged} rows have no verdict, and were left out")
    if not gate.takes(labelled_by) or "rules" in gate.label_sources:
        lines.append("next: to learn from them alone, set gate.label_sources to [imported] in params.yaml")
    if not evaluator.branches or design.team_weight is None:
        lines.append(
            "next: to learn from few labels, set evaluator.branches to [geometry] and design.team_weight to 10"
        )
    return [*lines, "next: `layoutloop run`"]


def withdraw_import(workspace: Path, name: str) -> str:
    with merged_journal(workspace) as journal:
        entry = withdraw(Ledger(journal), name)
    return f"withdrawn: {describe_import(entry)}. `layoutloop run` retrains whatever learned from it"
