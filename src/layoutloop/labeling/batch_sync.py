"""Takes a batch as far as its answers allow. Every move is safe to repeat, so an interrupted one is made again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from layoutloop.labeling.entries import Closing, Log, Posting, Response, Step
from layoutloop.labeling.ledger import Ledger, Progress
from layoutloop.labeling.studio.backend import LabelingBackend, StepTasks
from layoutloop.labeling.studio.forms import task_for
from layoutloop.labeling.vetting import QUALIFIED
from layoutloop.labeling.workflow import accepted_labels
from layoutloop.layout.geometry import intersections
from layoutloop.layout.samples import Answer, Candidate, Fault
from layoutloop.params.labels import PeopleParams, RubricParams
from layoutloop.rubric.table import BUILT_IN, OTHER, criteria


def journal_responses(ledger: Ledger, responses: Iterable[Response], people: PeopleParams) -> int:
    return ledger.add_responses(
        replace(one, rostered=one.rostered or one.person in people.roster(one.question.step.stage)) for one in responses
    )


def record_labels(ledger: Ledger) -> None:
    """Those of accepted batches that the journal does not hold yet."""
    missing = defaultdict(set)
    for item, batch, _ in ledger.accepted() - ledger.journal.verdicts():
        missing[batch].add(item)
    for batch, names in sorted(missing.items()):
        progress = ledger.progress(batch, separate_roles=True)
        items = [item for item in ledger.journal.items(progress.opening.files).values() if item.id in names]
        ledger.journal.record(accepted_labels(batch, items, progress.state, progress.answers, "human"))


class BatchSync:
    """Looks after one batch."""

    def __init__(self, ledger: Ledger, batch: str, people: PeopleParams, rubric: RubricParams) -> None:
        self.ledger, self.batch, self.people, self.rubric = ledger, batch, people, rubric

    @cached_property
    def items(self) -> dict[str, Candidate]:
        return self.ledger.journal.items(self.ledger.openings[self.batch].files)

    def _collect(self, backend: LabelingBackend, step: Step) -> StepTasks:
        """Journals what the step's project holds now. The roster may have grown since a response was first seen."""
        published = backend.read(step, backend.people() | self.people.numbers)
        seen = [one for task in published.tasks for one in task.responses]
        tasks, present = {(task.id, task.question) for task in published.tasks}, {one.id for one in seen}
        # An answer outlives its task or project. Removed from a task that is still there, it is taken back.
        earlier = [
            replace(one, deleted=one.deleted or ((one.task, one.question) in tasks and one.id not in present))
            for one in self.ledger.responses[step]
        ]
        journal_responses(self.ledger, [*seen, *earlier], self.people)
        return published

    def advance(self, backend: LabelingBackend) -> None:
        progress = self._progress()
        while step := progress.step:
            published = self._collect(backend, step)
            progress = self._progress()
            self._publish(backend, step, progress, published)
            if (vetted := progress.vetted).due:
                return
            closing = Closing(step, datetime.now(UTC), tuple(self._answers(progress)), vetted.refusals, vetted.parts)
            self.ledger.add(Log(closings=[closing]))
            progress = self._progress()

    def _progress(self) -> Progress:
        return self.ledger.progress(self.batch, self.people.separate_roles)

    def _publish(self, backend: LabelingBackend, step: Step, progress: Progress, published: StepTasks) -> None:
        """Leaves one unanswered task for each question that is due, and no other. An import may have landed twice."""
        assignment, due = progress.state.waiting, {one.key: item for item, one in progress.vetted.due.items()}
        assert assignment is not None
        shown: dict[str, int] = {}
        for task in published.tasks:
            if task.question.key in due:
                shown.setdefault(task.question.key, task.id)
        kept = set(shown.values())
        backend.withdraw(task.id for task in published.tasks if not task.responses and task.id not in kept)

        posted: dict[str, set[str]] = defaultdict(set)
        for posting in self.ledger.postings[self.batch]:
            if posting.step == step and not posting.lost:
                posted[posting.place].update(posting.keys)
        missing = sorted(due.keys() - shown.keys())
        for earlier, keys in posted.items():
            if lost := keys.intersection(missing):
                self.ledger.add(Log(postings=[Posting(step, earlier, tuple(sorted(lost)), lost=True)]))
        place = published.place
        if missing:
            roster = self.people.roster(step.stage) if self.people.separate_roles else []
            tasks = (
                task_for(progress.vetted.due[due[key]], self.items[due[key]], assignment, roster, self.rubric)
                for key in missing
            )
            place = backend.post(step, tasks)
        if place and (new := (due.keys() - posted[place]) | set(missing)):
            own = tuple(name for name in criteria(self.rubric) if name not in BUILT_IN)
            self.ledger.add(Log(postings=[Posting(step, place, tuple(sorted(new)), faults=own)]))

    def _answers(self, progress: Progress) -> Iterator[Answer]:
        assignment = progress.state.waiting
        assert assignment is not None
        for item, response in progress.vetted.counted.items():
            marked = intersections(self.items[item].layout.edges, np.reshape(response.boxes, (-1, 4))).any(axis=1)
            kinds = response.faults or (OTHER,) * bool(response.boxes)
            faults = tuple(Fault(kind, tuple(np.flatnonzero(marked).tolist()), "") for kind in kinds)
            yield Answer(
                *(item, response.person, assignment.stage, assignment.revision, QUALIFIED in response.verdicts, faults),
                seconds=response.seconds,
                self_checked=(item, response.person) in assignment.involved,
            )
