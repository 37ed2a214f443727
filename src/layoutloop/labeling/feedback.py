"""What a person is told beside a layout: why it is asked, and what was said of it. An auditor learns no verdict."""

from collections.abc import Iterator
from dataclasses import dataclass

from layoutloop.labeling.agreement import agreement_in, counted_in, differ
from layoutloop.labeling.progress import Progress
from layoutloop.labeling.workflow import ANNOTATE, AUDIT, INSPECT
from layoutloop.layout.samples import Answer, Mark
from layoutloop.params.labels import PeopleParams

ROLES = {ANNOTATE: "annotator", INSPECT: "inspector", AUDIT: "auditor"}

_WORDS = {"left": "left is better", "right": "right is better"}
_FLAWS = {
    "deleted": "it was deleted",
    "wrong role": "they are not listed for this stage",
    "had another role on the item": "they had another role on it",
    "edited by someone else": "someone else edited it",
    "skipped": "they skipped it",
    "unknown choice": "it had a choice that the form does not offer",
    "empty": "it had no verdict",
    "contradictory": "it contradicts itself",
}


@dataclass(frozen=True)
class Note:
    """The elements that others `flagged` and the `boxes` that they drew are shown on the layout."""

    lines: tuple[str, ...]
    flagged: frozenset[int]
    boxes: tuple[Mark, ...]


class Feedback:
    """For the open step of a batch."""

    def __init__(self, progress: Progress, people: PeopleParams) -> None:
        assert progress.state.waiting is not None
        self._assignment, self._refused = progress.state.waiting, progress.vetted.refused
        self._stage = self._assignment.stage
        self._separated = people.roster(self._stage) if people.separate_roles else []
        is_returned = self._assignment.revision > 1 and self._stage != AUDIT
        self._last_round = counted_in(progress.answers, self._assignment.revision - 1) if is_returned else {}
        self._why_returned = [_why_returned(progress)] if is_returned else []

    def is_disputed(self, item: str) -> bool:
        return bool(self._disputes(item))

    def on(self, item: str) -> Note:
        checked = [self._assignment.earlier[item]] if item in self._assignment.earlier else []
        lines = (
            *self._barred(item),
            *self._asked_again(item),
            *(f"The annotator said: {_said(answer)}." for answer in checked),
            *self._earlier(item),
            *self._why_returned,
        )
        marking = [*checked, *self._disputes(item)]
        flagged = frozenset(element for one in marking for fault in one.faults for element in fault.elements)
        return Note(lines, flagged, tuple(dict.fromkeys(box for one in marking for box in one.boxes)))

    def _barred(self, item: str) -> Iterator[str]:
        if barred := [person for person in self._separated if (item, person) in self._assignment.involved]:
            yield f"Not for {', '.join(barred)}, who had another role on it: skip it."

    def _asked_again(self, item: str) -> Iterator[str]:
        if item in self._refused:
            response, flaw = self._refused[item]
            line = f"Asked again. The answer of {response.person} did not count: {_FLAWS[flaw]}."
            if self._stage != AUDIT and (response.verdicts or response.faults):
                line += f" It was: {_in_words(response.verdicts or ('unqualified',), response.faults)}."
            yield line

    def _earlier(self, item: str) -> Iterator[str]:
        if own := self._last_round.get((item, self._stage)):
            yield f"Last round, {own.person} said: {_said(own)}."
            yield from (f"The {ROLES[check.stage]} said: {_said(check)}." for check in self._disputes(item))
            if not self.is_disputed(item):
                yield "Those who checked it agreed." if self._checks(item) else "It was not audited."

    def _checks(self, item: str) -> list[Answer]:
        stages = (INSPECT, AUDIT) if self._stage == ANNOTATE else (AUDIT,)
        return [self._last_round[item, stage] for stage in stages if (item, stage) in self._last_round]

    def _disputes(self, item: str) -> list[Answer]:
        own = self._last_round.get((item, self._stage))
        return [check for check in self._checks(item) if own and (differ(own, check) or _adds_a_fault(own, check))]


def _adds_a_fault(answer: Answer, check: Answer) -> bool:
    return bool({fault.kind for fault in check.faults} - {fault.kind for fault in answer.faults})


def _why_returned(progress: Progress) -> str:
    audit = progress.state.audits[-1]
    line = (
        f"Round {audit.revision} was returned: the auditor agreed with the inspector on "
        f"{round(audit.accuracy * audit.audited)} of {audit.audited}, and {100 * progress.opening.rules.accuracy:g}% "
        "are needed."
    )
    commonest = agreement_in(progress.answers, audit.revision).commonest
    return f"{line} People differed on: {commonest}." if commonest else line


def _said(answer: Answer) -> str:
    return _in_words((answer.verdict,), tuple(fault.kind for fault in answer.faults))


def _in_words(verdicts: tuple[str, ...], faults: tuple[str, ...]) -> str:
    words = " and ".join(_WORDS.get(verdict, verdict) for verdict in verdicts)
    return (f"{words} ({', '.join(faults)})" if faults else words).replace("_", " ")
