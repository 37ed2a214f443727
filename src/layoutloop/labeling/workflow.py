"""The three stages of Uni-Layout 3.2: annotate, inspect all, audit a sample; a batch that fails goes round again.

Where a batch stands follows from its answers alone, whoever gave them and whenever they came.
"""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scipy.special import betaincinv

from layoutloop.layout.samples import Answer
from layoutloop.params.labels import WorkflowParams

STAGES = ANNOTATE, INSPECT, AUDIT = "annotate", "inspect", "audit"
ONLOOKER = "onlooker"  # has seen a verdict on the item, and so can no longer audit it blind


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
class Decision:
    """The `answer` whose verdict an item gets, and the `history` of all its answers, in the order of the steps.

    In a batch that was admitted without passing, `agreement` is the share of those with that verdict.
    """

    answer: Answer
    history: list[Answer]
    agreement: float | None = None


def audit_sample(batch: str, items: Sequence[str], revision: int, params: WorkflowParams) -> tuple[str, ...]:
    """Drawn anew for each revision, so that mending only the audited items does not pass."""
    share = 1 if revision > params.full_audit_after else params.audit_share
    count = max(math.ceil(round(share * len(items), 9)), params.audit_minimum)
    lots = sorted(items, key=lambda item: hashlib.sha256(repr((batch, revision, item)).encode()).digest())
    return tuple(lots[:count])


def replay(
    batch: str, items: Sequence[str], answers: Sequence[Answer], params: WorkflowParams, parts: Sequence[Part] = ()
) -> tuple[list[Audit], Assignment | None, dict[str, Decision]]:
    """The audits, then what an open batch waits for, or an accepted one's decisions. With neither, it is given up.

    Of several answers to one question the first counts. A second role on an item counts only if it says so.
    """
    by_step = defaultdict(list)
    for answer in reversed(answers):
        by_step[answer.revision, answer.stage].append(answer)
    audits: list[Audit] = []
    roles: set[tuple[tuple[str, str], str]] = set()
    for revision in range(1, params.revisions + 1):
        sample = audit_sample(batch, items, revision, params)
        given: dict[str, dict[str, Answer]] = {}
        for stage, asked in ((ANNOTATE, items), (INSPECT, items), (AUDIT, sample)):
            harmless = {stage} if stage == AUDIT else {stage, ONLOOKER}
            involved = frozenset(pair for pair, role in roles if role not in harmless)
            answered = by_step[revision, stage]
            counted = {a.item: a for a in answered if a.self_checked or (a.item, a.person) not in involved}
            if missing := tuple(item for item in asked if item not in counted):
                earlier = given[ANNOTATE] if stage == INSPECT else {}
                return audits, Assignment(stage, revision, missing, earlier, involved), {}
            given[stage] = {item: counted[item] for item in asked}
            roles |= {((item, answer.person), stage) for item, answer in given[stage].items()}
            roles |= {
                ((one.item, one.person), one.role) for one in parts if (one.revision, one.stage) == (revision, stage)
            }
        right = sum(given[AUDIT][item].verdict == given[INSPECT][item].verdict for item in sample)
        accuracy, bound = right / len(sample), _lower_bound(right, len(sample), len(items))
        audits.append(Audit(revision, len(items), len(sample), accuracy, bound, accuracy >= params.accuracy))
        if audits[-1].accepted:
            verdicts, history = given[INSPECT] | given[AUDIT], _by_item(answers)
            return audits, None, {item: Decision(verdicts[item], history[item]) for item in items}
    return audits, None, {}


def _lower_bound(right: int, audited: int, size: int) -> float:
    """Clopper and Pearson's, one-sided. The items that were found right are certain."""
    bound = float(betaincinv(right, audited - right + 1, 0.05)) if right else 0
    return max(bound, right / size)


def _by_item(answers: Iterable[Answer]) -> dict[str, list[Answer]]:
    history = defaultdict(list)
    for answer in sorted(answers, key=lambda one: (one.revision, STAGES.index(one.stage))):
        history[answer.item].append(answer)
    return history


def by_vote(answers: Iterable[Answer]) -> dict[str, Decision]:
    """For a batch that is admitted. Every answer of every round votes, and a tie goes to whoever checked last."""
    decisions = {}
    for item, given in _by_item(answers).items():
        votes = Counter(answer.verdict for answer in given)
        winner = max(reversed(given), key=lambda answer: votes[answer.verdict])
        decisions[item] = Decision(winner, given, votes[winner.verdict] / len(given))
    return decisions
