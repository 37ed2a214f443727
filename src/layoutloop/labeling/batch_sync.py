"""Takes a batch as far as its answers allow. Every move is safe to repeat, so an interrupted one is made again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from layoutloop.labeling.archiving import make_way, remove_frozen_projects
from layoutloop.labeling.batch import Batch
from layoutloop.labeling.entries import Admission, Closing, Log, Posting, Response, Step
from layoutloop.labeling.feedback import Feedback
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.pairs import layouts_in
from layoutloop.labeling.studio.backend import StepTasks
from layoutloop.labeling.studio.client import Backend
from layoutloop.labeling.studio.forms import Forms
from layoutloop.labeling.vetting import Vetted
from layoutloop.layout.geometry import intersections
from layoutloop.layout.samples import QUALIFIED, Answer, Candidate, Fault
from layoutloop.params.labels import PeopleParams
from layoutloop.rubric.table import OTHER


def journal_responses(ledger: Ledger, responses: Iterable[Response], people: PeopleParams) -> int:
    return ledger.add_responses(
        replace(one, rostered=one.rostered or one.person in people.roster(one.question.step.stage)) for one in responses
    )


@dataclass
class BatchSync:
    """Looks after one batch. With `ask_again`, it does not wait for the journal of a clone that is ahead."""

    ledger: Ledger
    name: str
    people: PeopleParams
    forms: Forms
    ask_again: bool = False

    @property
    def batch(self) -> Batch:
        return self.ledger.batch(self.name)

    def advance(self, backend: Backend) -> None:
        while step := self.batch.step:
            published = self._collect(backend, step)
            if (vetted := self.batch.vetted(self.people)).due:
                # In this order, so that no audit is ever on the server beside an earlier verdict.
                remove_frozen_projects(self.batch, backend)
                return self._publish(backend, step, vetted, published)
            closing = Closing(step, datetime.now(UTC), tuple(self._answers(vetted)), vetted.refusals, vetted.parts)
            self.ledger.add(Log(closings=[closing]))
        remove_frozen_projects(self.batch, backend)

    def admit(self) -> None:
        """With whatever its open step has collected."""
        if self.batch.can_be_admitted:
            answers = self._answers(self.batch.vetted(self.people)) if self.batch.step else ()
            self.ledger.add(Log(admissions=[Admission(self.name, tuple(answers))]))

    @cached_property
    def _layouts(self) -> dict[str, Candidate]:
        return self.ledger.layouts(self.name)

    def _collect(self, backend: Backend, step: Step) -> StepTasks:
        """Journals what the step's project holds now. The roster may have grown since a response was first seen."""
        published = backend.read(step, backend.people() | self.people.numbers)
        seen = [one for task in published.tasks for one in task.responses]
        tasks, present = {(task.id, task.question) for task in published.tasks}, {one.id for one in seen}
        # An answer outlives its task or project. Removed from a task that is still there, it is taken back.
        earlier = [
            replace(one, deleted=one.deleted or ((one.task, one.question) in tasks and one.id not in present))
            for one in self.ledger.responses(step)
        ]
        journal_responses(self.ledger, [*seen, *earlier], self.people)
        return published

    def _publish(self, backend: Backend, step: Step, vetted: Vetted, published: StepTasks) -> None:
        """Leaves one unanswered task for each question that is due, and no other. An import may have landed twice."""
        if self.batch.twin:
            return
        if published.place is None:
            make_way(self.batch, backend, step, self.ask_again)
        due, shown = {one.key: item for item, one in vetted.due.items()}, dict[str, int]()
        for task in published.tasks:
            if task.question.key in due:
                shown.setdefault(task.question.key, task.id)
        kept = set(shown.values())
        backend.withdraw(task.id for task in published.tasks if not task.responses and task.id not in kept)

        postings = (one for one in self.batch.history.postings if one.step == step and not one.lost)
        places = {key: posting.place for posting in postings for key in posting.keys}
        missing = sorted(due.keys() - shown.keys())
        for earlier in sorted({places[key] for key in missing if key in places}):
            lost = tuple(key for key in missing if places.get(key) == earlier)
            self.ledger.add(Log(postings=[Posting(step, earlier, lost, lost=True)]))

        feedback = Feedback(self.batch, vetted, self.people)
        # What was disputed comes first, so that people learn from it before they judge the rest.
        missing.sort(key=lambda key: not feedback.is_disputed(due[key]))
        roster, opening = self.people.roster(step.stage), self.batch.opening
        tasks = (
            self.forms.task(
                vetted.due[item],
                [self._layouts[name].layout for name in layouts_in(item)],
                feedback.on(item),
                roster,
                opening.posters,
            )
            for item in map(due.__getitem__, missing)
        )
        place = backend.post(step, self.forms.project(step, roster, opening.of_pairs), tasks)
        if new := {key for key in due if places.get(key) != place} | set(missing):
            self.ledger.add(Log(postings=[Posting(step, place, tuple(sorted(new)), faults=self.forms.own_faults)]))

    def _answers(self, vetted: Vetted) -> Iterator[Answer]:
        """Where two people answered one item, both are kept."""
        assignment = self.batch.waiting
        assert assignment is not None
        for item, responses in vetted.answered.items():
            for response in responses:
                answer = Answer(
                    *(item, response.person, assignment.stage, assignment.revision, QUALIFIED in response.verdicts),
                    seconds=response.seconds,
                    self_checked=(item, response.person) in assignment.involved,
                    choice=response.verdicts[0] if self.batch.of_pairs else None,
                )
                yield answer if answer.qualified or answer.choice else self._with_reasons(answer, response)

    def _with_reasons(self, answer: Answer, response: Response) -> Answer:
        touched = intersections(self._layouts[answer.item].layout.edges, np.reshape(response.boxes, (-1, 4)))
        elements = tuple(np.flatnonzero(touched.any(axis=1)).tolist())
        kinds = response.faults or (OTHER,) * bool(response.boxes)
        return replace(answer, faults=tuple(Fault(kind, elements, "") for kind in kinds), boxes=response.boxes)
