"""Takes frozen projects off the server, so that an audit is blind and nobody answers where it changes nothing.

A project goes only once the journal, as read back from the disk, holds all that the server has in it at that moment.
"""

from typing import Any

from layoutloop.labeling.batch import Batch
from layoutloop.labeling.entries import Archive, Log, Step
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.studio.backend import LabelingBackend, PassingFault, Server
from layoutloop.labeling.studio.responses import question_in

_TRIES = 3


def remove_frozen_projects(ledger: Ledger, backend: LabelingBackend, batch: Batch) -> None:
    """Also one that was removed before, and that a clone which was behind has made again."""
    if not isinstance(backend, Server):
        return
    for project, step in backend.projects().items():
        if step in batch.frozen:
            _remove(ledger, backend, step, project)
    if removed := batch.frozen - set(batch.history.removals):
        ledger.add(Log(removals=sorted(removed, key=lambda step: step.order)))


def remove_later_projects(ledger: Ledger, backend: LabelingBackend, step: Step) -> None:
    """A lost clone's, which show verdicts that no longer count."""
    if isinstance(backend, Server):
        for project, one in backend.projects().items():
            if one.batch == step.batch and one.order > step.order:
                _remove(ledger, backend, one, project)


def _remove(ledger: Ledger, backend: Server, step: Step, project: int) -> None:
    for _ in range(_TRIES):
        tasks = backend.export(project)
        ours = [task["id"] for task in tasks if (question := question_in(task)) and question.step == step]
        if tasks and not ours:
            return
        held = _archived(ledger, step, project, tasks)
        backend.leave_trace(step, project)
        # Someone may have answered meanwhile.
        if held == backend.export(project):
            # Tasks that someone added are theirs, and keep the project there.
            return backend.delete(project) if len(ours) == len(tasks) else backend.withdraw(ours)
    raise PassingFault(f"someone is still working in the frozen project '{step.title}': sync again to remove it")


def _archived(ledger: Ledger, step: Step, project: int, tasks: list[dict[str, Any]]) -> Any:
    """Returns what the journal holds. An interrupted sync may have written it already."""
    for archive in ledger.history(step.batch).archives:
        if (archive.step, archive.project) == (step, project) and (
            held := ledger.journal.export(archive.file)
        ) == tasks:
            return held
    file = ledger.journal.record_export(tasks)
    ledger.add(Log(archives=[Archive(step, project, file)]))
    return ledger.journal.export(file)


def is_behind(ledger: Ledger, backend: LabelingBackend, step: Step) -> bool:
    """Whether another clone has taken the batch past this step. Asking again would waste work, and spoil its audit."""
    if not isinstance(backend, Server):
        return False
    if any(one.batch == step.batch and one.order > step.order for one in backend.projects().values()):
        return True
    history = ledger.history(step.batch)
    archived = {archive.project for archive in history.archives}
    others = {project: one for project, one in backend.traces(step.batch).items() if project not in archived}
    # A workspace that merely chose the same layouts has never used any of those projects.
    is_related = any(f"/projects/{project}/" in one.place for project in others for one in history.postings)
    return is_related and any(one.order >= step.order for one in others.values())
