"""Where one of people's batches stands. It follows from the journal's logs alone, so any union of journals has one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pydantic import TypeAdapter

from layoutloop.labeling.agreement import Agreement, Counted, agreement_in
from layoutloop.labeling.entries import Log, Opening, Purpose, Step
from layoutloop.labeling.pairs import layouts_in
from layoutloop.labeling.vetting import Vetted, vet
from layoutloop.labeling.workflow import Assignment, Audit, Decision, by_vote, replay
from layoutloop.layout.samples import Answer
from layoutloop.metrics.statistics import share_interval
from layoutloop.params.labels import PeopleParams

if TYPE_CHECKING:
    from layoutloop.labeling.ledger import Ledger

Value = TypeVar("Value")


def _kept(compute: Callable[["Batch"], Value]) -> "cached_property[Value]":
    """A figure that the ledger's cache keeps until the batch gets another log, so that no finished batch is read."""
    adapter = TypeAdapter[Value](compute.__annotations__["return"])

    def figure(batch: "Batch") -> Value:
        name = f"{batch.name} {compute.__name__}"
        held = batch.ledger.cache.computed(name, batch.logs, lambda: adapter.dump_python(compute(batch), mode="json"))
        return adapter.validate_python(held)

    return cached_property(figure)


@dataclass(frozen=True)
class Batch:
    """As of its `logs`, and of its frozen steps. Only `vetted` looks at the answers of the open one."""

    ledger: "Ledger"
    name: str
    logs: tuple[str, ...]

    @cached_property
    def history(self) -> Log:
        return self.ledger.history(self.name)

    @property
    def opening(self) -> Opening:
        return self.history.openings[0]

    @_kept
    def purpose(self) -> Purpose:
        return self.opening.purpose

    @_kept
    def of_pairs(self) -> bool:
        return self.opening.of_pairs

    @_kept
    def size(self) -> int:
        return len(self.opening.items)

    @_kept
    def bar(self) -> float:
        return self.opening.rules.accuracy

    @cached_property
    def _replayed(self) -> tuple[list[Audit], Assignment | None, dict[str, Decision], list[Answer]]:
        """An audit that passed in another clone overrules an admission."""
        closings = sorted(self.history.closings, key=lambda closing: closing.time)
        answers = _once(answer for closing in closings for answer in closing.answers)
        parts = [part for closing in closings for part in closing.parts]
        audits, waiting, decisions = replay(self.name, self.opening.items, answers, self.opening.rules, parts)
        if self.history.admissions and audits and not decisions:
            answers = _once([*answers, *(answer for one in self.history.admissions for answer in one.answers)])
            waiting, decisions = None, by_vote(answers)
        return audits, waiting, decisions, answers

    @_kept
    def audits(self) -> list[Audit]:
        return self._replayed[0]

    @property
    def waiting(self) -> Assignment | None:
        return self._replayed[1]

    @property
    def decisions(self) -> dict[str, Decision]:
        """Of each item, once the batch is accepted or admitted."""
        return self._replayed[2]

    @property
    def answers(self) -> list[Answer]:
        return self._replayed[3]

    @cached_property
    def counted(self) -> Counted:
        return {(one.item, one.revision, one.stage): one for one in reversed(self.answers)}

    @property
    def step(self) -> Step | None:
        """The open one."""
        return Step(self.name, self.waiting.revision, self.waiting.stage) if self.waiting else None

    @_kept
    def outcome(self) -> Literal["open", "accepted", "admitted", "given up"]:
        if self.decisions:
            return "accepted" if self.audits[-1].accepted else "admitted"
        return "open" if self.waiting else "given up"

    @property
    def can_be_admitted(self) -> bool:
        return bool(self.audits) and self.outcome in ("open", "given up")

    def vetted(self, people: PeopleParams) -> Vetted:
        assert self.step and self.waiting
        offered = {fault for posting in self.history.postings for fault in posting.faults}
        return vet(self.step, self.waiting, self.ledger.responses(self.step), people, offered, self.of_pairs)

    @property
    def place(self) -> str | None:
        """Where people find the open step."""
        places = [one.place for one in self.history.postings if one.step == self.step and not one.lost]
        return places[-1] if places else None

    @property
    def twin(self) -> str | None:
        """A batch in progress with some of the same layouts, whose projects would show verdicts to this one's auditors.

        A batch that has begun goes on, so the later of the two waits.
        """
        if self.history.postings:
            return None
        live = (other for other in self.ledger.batches() if other.outcome == "open" and other.history.postings)
        return next((other.name for other in live if other.layout_ids & self.layout_ids), None)

    @property
    def layout_ids(self) -> set[str]:
        return {layout for item in self.opening.items for layout in layouts_in(item)}

    @property
    def frozen(self) -> set[Step]:
        """The steps that have had a project, but for the open one."""
        steps = [one.step for one in self.history.closings] + [one.step for one in self.history.postings]
        return {step for step in steps if step != self.step}

    @_kept
    def has_frozen_projects(self) -> bool:
        return not self.frozen <= set(self.history.removals)

    @_kept
    def agreement(self) -> Agreement:
        """In every round."""
        return agreement_in(self.counted)

    @_kept
    def refusals(self) -> list[tuple[str, str, int]]:
        """Each reason and person, with its count. Two clones may each have closed a step."""
        closed = {closing.step: closing.refusals for closing in self.history.closings}.values()
        counts = Counter((one.reason, one.person) for refusals in closed for one in refusals)
        return [(*which, count) for which, count in counts.items()]

    @_kept
    def lost(self) -> int:
        return len({(one.place, key) for one in self.history.postings if one.lost for key in one.keys})

    @_kept
    def self_checked(self) -> int:
        return len({answer.item for answer in self.answers if answer.self_checked})

    @_kept
    def pass_rates(self) -> dict[str, dict[str, Any]]:
        """The Human Pass Rate (Uni-Layout 5.3.3) of each model in a finished comparison, with its 95% interval."""
        verdicts = defaultdict(list)
        if self.purpose == "comparison" and self.decisions:
            for item, models in zip(self.opening.items, self.opening.drawn_by, strict=True):
                for model in models:
                    verdicts[model].append(self.decisions[item].answer.qualified)
        return {model: {"layouts": len(passed), **share_interval(passed)} for model, passed in sorted(verdicts.items())}


def _once(answers: Iterable[Answer]) -> list[Answer]:
    """Two clones may each have frozen a step, and a person has one answer on an item in it: the one frozen first."""
    found: dict[tuple[str, int, str, str], Answer] = {}
    for one in answers:
        found.setdefault((one.item, one.revision, one.stage, one.person), one)
    return list(found.values())
