"""Takes a batch as far as its answers allow. Every move is safe to repeat, so an interrupted one is made again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from layoutloop.errors import UserError
from layoutloop.labeling.archiving import is_behind, remove_frozen_projects, remove_later_projects
from layoutloop.labeling.entries import Admission, Closing, Log, Posting, Response, Step
from layoutloop.labeling.feedback import Feedback
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.pairs import layouts_in
from layoutloop.labeling.progress import Progress
from layoutloop.labeling.studio.backend import LabelingBackend, StepTasks
from layoutloop.labeling.studio.forms import Forms
from layoutloop.layout.geometry import intersections
from layoutloop.layout.samples import QUALIFIED, Answer, Candidate, Fault
from layoutloop.params.labels import PeopleParams
from layoutloop.rubric.table import OTHER


def journal_responses(ledger: Ledger, responses: Iterable[Response], people: PeopleParams) -> int:
    return ledger.add_responses(
        replace(one, rostered=one.rostered or one.person in people.roster(one.question.step.stage)) for one in responses
    )


def open_twin(ledger: Ledger, batch: str) -> str | None:
    """A batch in progress with some of the same layouts, whose projects would show verdicts to this one's auditors.

    A batch that has begun goes on, so the later of the two waits.
    """
    if ledger.history(batch).postings:
        return None
    own = {layout for item in ledger.opening(batch).items for layout in layouts_in(item)}
    for other in ledger.summaries():
        is_live = other.outcome == "open" and ledger.history(other.batch).postings
        if is_live and any(own.intersection(layouts_in(item)) for item in ledger.opening(other.batch).items):
            return other.batch
    return None


@dataclass
class BatchSync:
    """Looks after one batch. With `ask_again`, it does not wait for the journal of a clone that is ahead."""

    ledger: Ledger
    batch: str
    people: PeopleParams
    forms: Forms
    ask_again: bool = False

    def advance(self, backend: LabelingBackend) -> None:
        while step := self._progress().step:
            published = self._collect(backend, step)
            progress = self._progress()
            if (vetted := progress.vetted).due:
                # In this order, so that no audit is ever on the server beside an earlier verdict.
                remove_frozen_projects(self.ledger, backend, progress)
                return self._publish(backend, step, progress, published)
            closing = Closing(step, datetime.now(UTC), tuple(self._answers(progress)), vetted.refusals, vetted.parts)
            self.ledger.add(Log(closings=[closing]))
        remove_frozen_projects(self.ledger, backend, self._progress())

    def admit(self) -> None:
        """With whatever its open step has collected."""
        if (progress := self._progress()).state.can_be_admitted:
            self.ledger.add(Log(admissions=[Admission(self.batch, tuple(self._answers(progress)))]))

    @cached_property
    def _layouts(self) -> dict[str, Candidate]:
        return self.ledger.layouts(self.batch)

    def _progress(self) -> Progress:
        return self.ledger.progress(self.batch, self.people.separate_roles)

    def _collect(self, backend: LabelingBackend, step: Step) -> StepTasks:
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

    def _publish(self, backend: LabelingBackend, step: Step, progress: Progress, published: StepTasks) -> None:
        """Leaves one unanswered task for each question that is due, and no other. An import may have landed twice."""
        if open_twin(self.ledger, self.batch):
            return
        if published.place is None and self.ask_again:
            remove_later_projects(self.ledger, backend, step)
        elif published.place is None and is_behind(self.ledger, backend, step):
            raise UserError(
                f"another clone has taken {self.batch} further, and holds its answers; run `git pull` and `dvc pull` "
                "once that clone has pushed. If it is lost, run `layoutloop labels sync --ask-again`"
            )
        due, shown = {one.key: item for item, one in progress.vetted.due.items()}, dict[str, int]()
        for task in published.tasks:
            if task.question.key in due:
                shown.setdefault(task.question.key, task.id)
        kept = set(shown.values())
        backend.withdraw(task.id for task in published.tasks if not task.responses and task.id not in kept)

        postings = (one for one in self.ledger.history(self.batch).postings if one.step == step and not one.lost)
        places = {key: posting.place for posting in postings for key in posting.keys}
        missing = sorted(due.keys() - shown.keys())
        for earlier in sorted({places[key] for key in missing if key in places}):
            lost = tuple(key for key in missing if places.get(key) == earlier)
            self.ledger.add(Log(postings=[Posting(step, earlier, lost, lost=True)]))

        feedback = Feedback(progress, self.people)
        # What was disputed comes first, so that people learn from it before they judge the rest.
        missing.sort(key=lambda key: not feedback.is_disputed(due[key]))
        roster, opening = self.people.roster(step.stage), progress.opening
        tasks = (
            self.forms.task(
                progress.vetted.due[item],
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

    def _answers(self, progress: Progress) -> Iterator[Answer]:
        """Where two people answered one item, both are kept."""
        for item, responses in progress.vetted.answered.items():
            assignment = progress.state.waiting
            assert assignment is not None
            for response in responses:
                answer = Answer(
                    *(item, response.person, assignment.stage, assignment.revision, QUALIFIED in response.verdicts),
                    seconds=response.seconds,
                    self_checked=(item, response.person) in assignment.involved,
                    choice=response.verdicts[0] if progress.opening.of_pairs else None,
                )
                yield answer if answer.qualified or answer.choice else self._with_reasons(answer, response)

    def _with_reasons(self, answer: Answer, response: Response) -> Answer:
        touched = intersections(self._layouts[answer.item].layout.edges, np.reshape(response.boxes, (-1, 4)))
        elements = tuple(np.flatnonzero(touched.any(axis=1)).tolist())
        kinds = response.faults or (OTHER,) * bool(response.boxes)
        return replace(answer, faults=tuple(Fault(kind, elements, "") for kind in kinds), boxes=response.boxes)
