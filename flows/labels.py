"""`labels sync`: does whatever is due for people's labels."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.flows.snapshot import merged_journal
from layoutloop.label_sampling import open_due_batches
from layoutloop.labeling.batch_sync import BatchSync, journal_responses, record_labels
from layoutloop.labeling.journal import imported_label
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.status import describe_batches
from layoutloop.labeling.studio.backend import FileBackend, LabelingBackend
from layoutloop.labeling.studio.client import Access, PassingFault, ServerBackend
from layoutloop.labeling.studio.responses import read_export
from layoutloop.params.labels import PeopleParams, RubricParams
from layoutloop.store import paths
from layoutloop.store.tables import INGESTED

_PAUSES = (1, 5)  # seconds before each further try

log = logging.getLogger("layoutloop.labels")


@dataclass(frozen=True)
class Synced:
    imported: int
    labels: int
    status: list[str]
    waiting: bool


def sync_labels(workspace: Path, exports: Sequence[Path] = ()) -> Synced:
    """Answers are collected before new batches are drawn, so that trouble with a model holds none of them up."""
    with merged_journal(workspace) as journal:
        people, imported = PeopleParams.load(workspace / paths.PARAMS), 0
        if (workspace / paths.IMPORTED_LABELS).is_dir():
            rows = INGESTED.read(workspace / paths.IMPORTED_LABELS)
            imported = journal.record(journal.lacking(map(imported_label, rows)))
        ledger = Ledger(journal)
        for export in exports:
            _bring(export, ledger, _backend(workspace, people), people)
        # Without a roster no answer could count, so open batches rest.
        _advance(workspace, ledger, list(ledger.openings) if people.annotators else [], people)
        if people.annotators:
            _advance(workspace, ledger, open_due_batches(workspace, ledger, people), people)
        batches = ledger.batches(people.separate_roles)
        waiting = any(batch.step for batch in batches)
        return Synced(imported, ledger.label_count(), describe_batches(batches, people), waiting)


def _backend(workspace: Path, people: PeopleParams) -> LabelingBackend:
    return ServerBackend(Access.find(workspace)) if people.via == "server" else FileBackend(workspace)


def _bring(export: Path, ledger: Ledger, backend: LabelingBackend, people: PeopleParams) -> None:
    tasks = read_export(export, backend.people() | people.numbers)
    if strange := {task.question.step.batch for task in tasks} - ledger.openings.keys():
        raise UserError(
            f"{export} is of the batch {min(strange)}, which is unknown here; run `git pull` and `dvc pull`"
        )
    new = journal_responses(ledger, (response for task in tasks for response in task.responses), people)
    log.info("%s: %d new answers", export, new)


def _advance(workspace: Path, ledger: Ledger, batches: Sequence[str], people: PeopleParams) -> None:
    """Only an open batch needs the server. Trouble with one is raised last, once the others have been seen to."""
    failures, rubric = [], RubricParams.load(workspace / paths.PARAMS)
    for batch in batches:
        if ledger.progress(batch, people.separate_roles).step:
            try:
                _retrying(BatchSync(ledger, batch, people, rubric).advance, lambda: _backend(workspace, people))
            except UserError as failure:
                failures.append(failure)
    record_labels(ledger)
    if failures:
        raise failures[0]


def _retrying(work: Callable[[LabelingBackend], None], connect: Callable[[], LabelingBackend]) -> None:
    """Each try signs in anew, and first looks at what the last one left on the server."""
    for pause in _PAUSES:
        try:
            return work(connect())
        except PassingFault as fault:
            log.info("%s; trying again in %d s", str(fault).partition(": ")[0], pause)
            time.sleep(pause)
    return work(connect())
