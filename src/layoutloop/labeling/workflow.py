"""The three stages of Uni-Layout 3.2: annotate, inspect all, audit a sample; a batch that fails goes round again.

Where a batch stands follows from its answers alone, whoever gave them and whenever they came.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from layoutloop.layout.samples import Answer
from layoutloop.params.labels import WorkflowParams

ANNOTATE, INSPECT, AUDIT = "annotate", "inspect", "audit"


@dataclass(frozen=True)
class Batch:
    id: str
    items: tuple[str, ...]


@dataclass(frozen=True)
class Assignment:
    """Answers that a batch waits for. `earlier` holds the verdicts that an inspector checks; auditors work blind."""

    stage: str
    revision: int
    items: tuple[str, ...]
    earlier: dict[str, Answer]


@dataclass(frozen=True)
class Audit:
    revision: int
    size: int
    audited: int
    accuracy: float
    accepted: bool


@dataclass(frozen=True)
class Standing:
    """An accepted batch has `verdicts`, and an open one is `waiting`. One with neither has run out of revisions."""

    audits: tuple[Audit, ...]
    waiting: Assignment | None = None
    verdicts: dict[str, Answer] = field(default_factory=dict)


def audit_sample(batch: Batch, revision: int, params: WorkflowParams) -> tuple[str, ...]:
    """Drawn anew for each revision, so that mending only the audited items does not pass."""
    share = 1 if revision > params.full_audit_after else params.audit_share
    count = max(math.ceil(round(share * len(batch.items), 9)), params.audit_minimum)
    lots = sorted(batch.items, key=lambda item: hashlib.sha256(repr((batch.id, revision, item)).encode()).digest())
    return tuple(lots[:count])


def standing(batch: Batch, answers: Iterable[Answer], params: WorkflowParams) -> Standing:
    """Of several answers to one question the last counts. Nobody's check of their own answer counts."""
    by_step = defaultdict(list)
    for answer in answers:
        by_step[answer.revision, answer.stage].append(answer)
    audits: list[Audit] = []
    for revision in range(1, params.revisions + 1):
        sample = audit_sample(batch, revision, params)
        given: dict[str, dict[str, Answer]] = {}
        for stage, items in ((ANNOTATE, batch.items), (INSPECT, batch.items), (AUDIT, sample)):
            involved = {(answer.item, answer.person) for earlier in given.values() for answer in earlier.values()}
            counted = {a.item: a for a in by_step[revision, stage] if (a.item, a.person) not in involved}
            if missing := tuple(item for item in items if item not in counted):
                earlier = given[ANNOTATE] if stage == INSPECT else {}
                return Standing(tuple(audits), Assignment(stage, revision, missing, earlier))
            given[stage] = {item: counted[item] for item in items}
        accuracy = sum(given[AUDIT][item].qualified == given[INSPECT][item].qualified for item in sample) / len(sample)
        audits.append(Audit(revision, len(batch.items), len(sample), accuracy, accuracy >= params.accuracy))
        if audits[-1].accepted:
            return Standing(tuple(audits), verdicts=given[INSPECT] | given[AUDIT])
    return Standing(tuple(audits))
