"""The three stages of Uni-Layout 3.2: annotate, inspect all, audit a sample; a batch that fails goes round again.

Where a batch stands follows from its answers alone, whoever gave them and whenever they came.
"""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from scipy.special import betaincinv

from layoutloop.layout.samples import Answer
from layoutloop.params.labels import WorkflowParams

STAGES = ANNOTATE, INSPECT, AUDIT = "annotate", "inspect", "audit"
ONLOOKER = "onlooker"  # has seen a verdict on the item, and so can no longer audit it blind


@dataclass(frozen=True)
class Batch:
    id: str
    items: tuple[str, ...]


@dataclass(frozen=True)
class Part:
    """A role that someone had on an item, in one stage of one revision, though theirs is not the answer that counts."""

    item: str
    person: str
    role: str
    revision: int
    stage: str


@dataclass(frozen=True)
class Assignment:
    """Answers that a batch waits for. `earlier` holds the verdicts that an inspector checks; auditors work blind.

    `involved` pairs items with the people who had another role on them, in any revision.
    """

    stage: str
    revision: int
    items: tuple[str, ...]
    earlier: dict[str, Answer]
    involved: frozenset[tuple[str, str]]


@dataclass(frozen=True)
class Audit:
    """With 95% confidence, at least the share `lower_bound` of the whole batch is right."""

    revision: int
    size: int
    audited: int
    accuracy: float
    lower_bound: float
    accepted: bool


@dataclass(frozen=True)
class BatchState:
    """An accepted batch has `verdicts`, and an open one is `waiting`. One with neither has run out of revisions.

    One that was admitted without passing has `verdicts` too, and the `agreement` on each.
    """

    audits: tuple[Audit, ...]
    waiting: Assignment | None = None
    verdicts: dict[str, Answer] = field(default_factory=dict)
    agreement: dict[str, float] = field(default_factory=dict)

    @property
    def can_be_admitted(self) -> bool:
        return bool(self.audits) and not self.verdicts


def audit_sample(batch: Batch, revision: int, params: WorkflowParams) -> tuple[str, ...]:
    """Drawn anew for each revision, so that mending only the audited items does not pass."""
    share = 1 if revision > params.full_audit_after else params.audit_share
    count = max(math.ceil(round(share * len(batch.items), 9)), params.audit_minimum)
    lots = sorted(batch.items, key=lambda item: hashlib.sha256(repr((batch.id, revision, item)).encode()).digest())
    return tuple(lots[:count])


def batch_state(
    batch: Batch, answers: Iterable[Answer], params: WorkflowParams, parts: Sequence[Part] = ()
) -> BatchState:
    """Of several answers to one question the last counts. A second role on an item counts only if it says so."""
    by_step = defaultdict(list)
    for answer in answers:
        by_step[answer.revision, answer.stage].append(answer)
    audits: list[Audit] = []
    roles: set[tuple[tuple[str, str], str]] = set()
    for revision in range(1, params.revisions + 1):
        sample = audit_sample(batch, revision, params)
        given: dict[str, dict[str, Answer]] = {}
        for stage, items in ((ANNOTATE, batch.items), (INSPECT, batch.items), (AUDIT, sample)):
            harmless = {stage} if stage == AUDIT else {stage, ONLOOKER}
            involved = frozenset(pair for pair, role in roles if role not in harmless)
            answered = by_step[revision, stage]
            counted = {a.item: a for a in answered if a.self_checked or (a.item, a.person) not in involved}
            if missing := tuple(item for item in items if item not in counted):
                earlier = given[ANNOTATE] if stage == INSPECT else {}
                return BatchState(tuple(audits), Assignment(stage, revision, missing, earlier, involved))
            given[stage] = {item: counted[item] for item in items}
            roles |= {((item, answer.person), stage) for item, answer in given[stage].items()}
            roles |= {
                ((one.item, one.person), one.role) for one in parts if (one.revision, one.stage) == (revision, stage)
            }
        right = sum(given[AUDIT][item].verdict == given[INSPECT][item].verdict for item in sample)
        accuracy, bound = right / len(sample), _lower_bound(right, len(sample), len(batch.items))
        audits.append(Audit(revision, len(batch.items), len(sample), accuracy, bound, accuracy >= params.accuracy))
        if audits[-1].accepted:
            return BatchState(tuple(audits), verdicts=given[INSPECT] | given[AUDIT])
    return BatchState(tuple(audits))


def _lower_bound(right: int, audited: int, size: int) -> float:
    """Clopper and Pearson's, one-sided. The items that were found right are certain."""
    bound = float(betaincinv(right, audited - right + 1, 0.05)) if right else 0
    return max(bound, right / size)


def by_item(answers: Iterable[Answer]) -> dict[str, list[Answer]]:
    """In the order of the steps."""
    history = defaultdict(list)
    for answer in sorted(answers, key=lambda one: (one.revision, STAGES.index(one.stage))):
        history[answer.item].append(answer)
    return history


def admitted(state: BatchState, answers: Iterable[Answer]) -> BatchState:
    """Every answer of every round votes. A tie goes to whoever checked last."""
    verdicts, agreement = {}, {}
    for item, given in by_item(answers).items():
        votes = Counter(answer.verdict for answer in given)
        verdicts[item] = max(reversed(given), key=lambda answer: votes[answer.verdict])
        agreement[item] = votes[verdicts[item].verdict] / len(given)
    return BatchState(state.audits, None, verdicts, agreement)
