"""`labels import` and `labels withdraw`, and the web page's picks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.label_commands.snapshot import journal_for_pick, merged_journal
from layoutloop.labeling.entries import SOURCE_PREFIX, Import, Log
from layoutloop.labeling.importing import import_labels, import_pick, withdraw
from layoutloop.labeling.label_files import read_label_file
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.status import describe_import, describe_source
from layoutloop.layout.records import Layout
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
    workspace: Path,
    file: Path,
    layouts: Path | None,
    credit: str,
    labelled_by: LabelSource,
    origin: Origin,
    pictures: Path | None = None,
) -> list[str]:
    """Returns what to tell the user."""
    if not (credit := " ".join(credit.split())):
        raise UserError("--credit is empty; say who made the labels")
    require_workspace(workspace)
    advice = _advice(workspace, labelled_by)
    given, preprocessor = read_label_file(file, layouts, pictures), _preprocessor(workspace)
    with merged_journal(workspace) as journal:
        entry = import_labels(Ledger(journal), given, credit, labelled_by, origin, preprocessor)
    if entry is None:
        return ["nothing has changed: these labels were imported already"]
    lines = [describe_import(entry.name, [entry])]
    if entry.verdicts:
        yes = sum(one.qualified for one in entry.verdicts)
        lines.append(f"{yes} yes (qualified) and {len(entry.verdicts) - yes} no; check that against your file")
    if given.unjudged:
        lines.append(f"{given.unjudged} rows have no verdict, and were left out")
    return [*lines, *(f"next: {line}" for line in advice), "next: `layoutloop run`"]


def withdraw_import(workspace: Path, name: str) -> str:
    with merged_journal(workspace) as journal:
        ledger = Ledger(journal)
        if count := journal.source_verdicts()[name]:
            ledger.add(Log(withdrawals=[SOURCE_PREFIX + name]))
        what = describe_source(name, count) if count else describe_import(name, withdraw(ledger, name))
    return f"withdrawn: {what}. `layoutloop run` retrains whatever learned from it"


@dataclass(frozen=True)
class PickJournal:
    """`is_learned_from` says that the gate takes people's picks. `advice` is what else params.yaml should say."""

    workspace: Path
    preprocessor: CanvasPreprocessor
    is_learned_from: bool
    advice: list[str]

    @classmethod
    def of(cls, workspace: Path) -> "PickJournal":
        require_workspace(workspace)
        is_taken = GateParams.load(workspace / paths.PARAMS).takes("human")
        return cls(workspace, _preprocessor(workspace), is_taken, _advice(workspace, "human"))

    def record(
        self,
        picked: Layout,
        others: Sequence[Layout],
        group: str | None,
        labelled_by: LabelSource,
        replaces: str | None = None,
    ) -> Import:
        with journal_for_pick(self.workspace) as journal:
            return import_pick(Ledger(journal), picked, others, group, labelled_by, self.preprocessor, replaces)


def _preprocessor(workspace: Path) -> CanvasPreprocessor:
    canvases = CanvasParams.load(workspace / paths.PARAMS)
    return CanvasPreprocessor(canvases.seen_from(workspace), threads=usable_cores())


def _advice(workspace: Path, labelled_by: LabelSource) -> list[str]:
    """What params.yaml needs for the evaluator to learn from imports."""
    params, lines = workspace / paths.PARAMS, []
    gate, evaluator, design = GateParams.load(params), EvaluatorParams.load(params), DesignParams.load(params)
    if not gate.takes(labelled_by) or "rules" in gate.label_sources:
        lines.append("to learn from them once they are enough, set gate.label_sources to [fallback] in params.yaml")
    if not evaluator.branches or design.team_weight is None:
        lines.append("to learn from few labels, set evaluator.branches to [geometry] and design.team_weight to 10")
    return lines
