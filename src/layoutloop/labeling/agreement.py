"""How far a team agrees, on which criteria it differs, and whether it can reach the audit's bar."""

from collections import Counter
from dataclasses import dataclass

from layoutloop.labeling.workflow import ANNOTATE, AUDIT, INSPECT
from layoutloop.layout.samples import Answer

# The answer that counts, by item, revision and stage.
Counted = dict[tuple[str, int, str], Answer]


@dataclass(frozen=True)
class Agreement:
    """The auditor `agreed` with the inspector on so many of the `audited` items.

    `differences` has, for each criterion, the items on which one person found it and the next one did not.
    """

    audited: int
    agreed: int
    differences: dict[str, int]

    def __add__(self, other: "Agreement") -> "Agreement":
        differences = Counter(self.differences) + Counter(other.differences)
        return Agreement(self.audited + other.audited, self.agreed + other.agreed, differences)

    @property
    def commonest(self) -> str:
        found = Counter(self.differences).most_common(5)
        return ", ".join(f"{kind.replace('_', ' ')} ({count})" for kind, count in found)

    def chance_to_pass(self, size: int, bar: float) -> float:
        """Of a further audit of `size` items: the beta-binomial prediction, from Jeffreys' prior."""
        from scipy.stats import betabinom  # slow to import, and every stage that reads labels imports this file

        needed = next(right for right in range(size + 1) if right / size >= bar)
        return float(betabinom.sf(needed - 1, size, self.agreed + 0.5, self.audited - self.agreed + 0.5))


def differ(answer: Answer, check: Answer) -> bool:
    """In their verdicts, or in all of their reasons. A checker who gives no reason disputes none."""
    ours, theirs = kinds(answer), kinds(check)
    return answer.verdict != check.verdict or bool(ours and theirs and not ours & theirs)


def agreement_in(counted: Counted) -> Agreement:
    """A person's check of their own answer measures nothing, and is left out."""
    audited, differences = [], set()
    for (item, revision, stage), check in counted.items():
        answer = counted.get((item, revision, {INSPECT: ANNOTATE, AUDIT: INSPECT}.get(stage, "")))
        if answer is None or answer.person == check.person:
            continue
        if stage == AUDIT:
            audited.append(answer.verdict == check.verdict)
        if differ(answer, check):
            between = " or ".join(sorted((answer.verdict, check.verdict))) if check.choice else "no reason given"
            differences |= {(kind, item) for kind in kinds(answer) ^ kinds(check) or {between}}
    return Agreement(len(audited), sum(audited), dict(Counter(kind for kind, _ in sorted(differences))))


def kinds(answer: Answer) -> set[str]:
    return {fault.kind for fault in answer.faults}
