"""Takes frozen projects off the server, so that an audit is blind and nobody answers where it changes nothing.

A project goes only once the journal, as read back from the disk, holds all that the server has in it at that moment.
"""

from typing import Any

from layoutloop.errors import UserError
from layoutloop.labeling.batch import Batch
from layoutloop.labeling.entries import Archive, Log, Step
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.studio.backend import FileBackend, PassingFault
from layoutloop.labeling.studio.client import Backend, ServerBackend
from layoutloop.labeling.studio.responses import question_in

_TRIES = 3


def remove_frozen_projects(batch: Batch, server: Backend) -> None:
    """Also one that was removed before, and that a clone which was behind has made again."""
    if isinstance(server, FileBackend):
        return
    for project, step in server.projects().items():
        if step in batch.frozen:
            _remove(batch, server, step, project)
    if removed := batch.frozen - set(batch.history.removals):
        batch.ledger.add(Log(removals=sorted(removed, key=lambda step: step.order)))


def make_way(batch: Batch, server: Backend, step: Step, ask_again: bool) -> None:
    """Stops if another clone has taken the batch past this step: asking again would waste work and spoil its audit.

    If that clone is lost, its projects go: they show verdicts that no longer count.
    """
    if isinstance(server, FileBackend):
        return
    own = {project: one for project, one in server.projects().items() if one.batch == batch.name}
    later = {project: one for project, one in own.items() if one.order > step.order}
    if not ask_again and (later or _was_archived_elsewhere(batch, server, step)):
        raise UserError(
            f"another clone has taken {batch.name} further, and holds its answers; run `git pull` and `dvc pull` "
            "once that clone has pushed. If it is lost, run `layoutloop labels sync --ask-again`"
        )
    for project, one in later.items():
        _remove(batch, server, one, project)


def _was_archived_elsewhere(batch: Batch, server: ServerBackend, step: Step) -> bool:
    archived = {archive.project for archive in batch.history.archives}
    others = {project: one for project, one in server.traces(batch.name).items() if project not in archived}
    # A workspace that merely chose the same layouts has never used any of those projects.
    is_related = any(f"/projects/{project}/" in one.place for project in others for one in batch.history.postings)
    return is_related and any(one.order >= step.order for one in others.values())


def _remove(batch: Batch, server: ServerBackend, step: Step, project: int) -> None:
    for _ in range(_TRIES):
        tasks = server.export(project)
        ours = [task["id"] for task in tasks if (question := question_in(task)) and question.step == step]
        if tasks and not ours:
            return
        held = _archived(batch.ledger, step, project, tasks)
        server.leave_trace(step, project)
        # Someone may have answered meanwhile.
        if held == server.export(project):
            # Tasks that someone added are theirs, and keep the project there.
            return server.delete(project) if len(ours) == len(tasks) else server.withdraw(ours)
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
