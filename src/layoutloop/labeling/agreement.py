"""How far a team agrees, on which criteria it differs, and whether it can reach the audit's bar."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scipy.stats import betabinom

from layoutloop.labeling.workflow import ANNOTATE, AUDIT, INSPECT
from layoutloop.layout.samples import Answer

NO_REASON = "no reason given"


@dataclass(frozen=True)
class Agreement:
    """The auditor `agreed` with the inspector on so many of the `audited` items.

    `differences` has, for each criterion, the items on which one person found it and the next one did not.
    """

    audited: int
    agreed: int
    differences: dict[str, int]

    @property
    def commonest(self) -> str:
        found = Counter(self.differences).most_common(5)
        return ", ".join(f"{kind.replace('_', ' ')} ({count})" for kind, count in found)

    def chance_to_pass(self, size: int, bar: float) -> float:
        """Of a further audit of `size` items: the beta-binomial prediction, from Jeffreys' prior."""
        needed = next(right for right in range(size + 1) if right / size >= bar)
        return float(betabinom.sf(needed - 1, size, self.agreed + 0.5, self.audited - self.agreed + 0.5))


def differ(answer: Answer, check: Answer) -> bool:
    """In their verdicts, or in all of their reasons. A checker who gives no reason disputes none."""
    ours, theirs = _kinds(answer), _kinds(check)
    return answer.verdict != check.verdict or bool(ours and theirs and not ours & theirs)


def counted_in(answers: Sequence[Answer], revision: int) -> dict[tuple[str, str], Answer]:
    """By item and stage."""
    return {(one.item, one.stage): one for one in reversed(answers) if one.revision == revision}


def agreement_in(answers: Sequence[Answer], revision: int) -> Agreement:
    """A person's check of their own answer measures nothing, and is left out."""
    given, audited, differences = counted_in(answers, revision), [], set()
    for (item, stage), check in given.items():
        answer = given.get((item, {INSPECT: ANNOTATE, AUDIT: INSPECT}.get(stage, "")))
        if answer is None or answer.person == check.person:
            continue
        if stage == AUDIT:
            audited.append(answer.verdict == check.verdict)
        if differ(answer, check):
            between = " or ".join(sorted((answer.verdict, check.verdict))) if check.choice else NO_REASON
            differences |= {(kind, item) for kind in _kinds(answer) ^ _kinds(check) or {between}}
    return Agreement(len(audited), sum(audited), dict(Counter(kind for kind, _ in sorted(differences))))


def pooled(agreements: Iterable[Agreement]) -> Agreement:
    audited, agreed, differences = 0, 0, Counter[str]()
    for one in agreements:
        audited += one.audited
        agreed += one.agreed
        differences.update(one.differences)
    return Agreement(audited, agreed, dict(differences))


def _kinds(answer: Answer) -> set[str]:
    return {fault.kind for fault in answer.faults}
