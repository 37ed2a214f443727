"""What a person is told beside a layout: why it is asked, and what was said of it. An auditor learns no verdict."""

from collections.abc import Iterator
from dataclasses import dataclass

from layoutloop.labeling.agreement import agreement_in, kinds
from layoutloop.labeling.batch import Batch
from layoutloop.labeling.vetting import Vetted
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
    "changed in a draft": "they changed it, and did not submit the change",
}


@dataclass(frozen=True)
class Note:
    """The elements that others `flagged` and the `boxes` that they drew are shown on the layout."""

    lines: tuple[str, ...]
    flagged: frozenset[int]
    boxes: tuple[Mark, ...]


class Feedback:
    """For the open step of a batch."""

    def __init__(self, batch: Batch, vetted: Vetted, people: PeopleParams) -> None:
        assert batch.waiting is not None
        self._assignment, self._refused, self._stage = batch.waiting, vetted.refused, batch.waiting.stage
        self._separated = people.roster(self._stage) if people.separate_roles else []
        returned = batch.waiting.revision - 1 if self._stage != AUDIT else 0
        self._last_round = {(one.item, one.stage): one for one in batch.counted.values() if one.revision == returned}
        self._why_returned = [_why_returned(batch)] if returned else []

    def is_disputed(self, item: str) -> bool:
        return bool(self._disputes(item))

    def on(self, item: str) -> Note:
        checked = [self._assignment.earlier[item]] if item in self._assignment.earlier else []
        lines = (
            *self._barred(item),
            *self._asked_again(item),
            *(f"The annotator said: {_said(answer)}." for answer in checked),
            *("Tick no fault to keep theirs. Any that you tick replace them all." for one in checked if one.faults),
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
        return [check for check in self._checks(item) if own and _overrules(check, own)]


def _overrules(check: Answer, answer: Answer) -> bool:
    return check.verdict != answer.verdict or kinds(check) not in (set(), kinds(answer))


def _why_returned(batch: Batch) -> str:
    audit = batch.audits[-1]
    line = (
        f"Round {audit.revision} was returned: the auditor agreed with the inspector on "
        f"{round(audit.accuracy * audit.audited)} of {audit.audited}, and {100 * batch.bar:g}% are needed."
    )
    last_round = {key: one for key, one in batch.counted.items() if one.revision == audit.revision}
    commonest = agreement_in(last_round).commonest
    return f"{line} People differed on: {commonest}." if commonest else line


def _said(answer: Answer) -> str:
    return _in_words((answer.verdict,), tuple(fault.kind for fault in answer.faults))


def _in_words(verdicts: tuple[str, ...], faults: tuple[str, ...]) -> str:
    words = " and ".join(_WORDS.get(verdict, verdict) for verdict in verdicts)
    return (f"{words} ({', '.join(faults)})" if faults else words).replace("_", " ")
