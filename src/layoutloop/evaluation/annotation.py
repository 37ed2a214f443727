"""How well people agree, how long they take, and where they part: what a lead needs to improve the guidelines."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean, median
from typing import Any

from layoutloop.labeling.agreement import differ
from layoutloop.labeling.batch import Batch
from layoutloop.labeling.final_labels import reasons
from layoutloop.labeling.workflow import ANNOTATE, AUDIT, INSPECT
from layoutloop.layout.samples import Answer, Mark
from layoutloop.metrics.statistics import cohens_kappa

# Whose verdict each stage's is held against. An auditor has nobody after them, and never saw the annotator's.
_CHECKED_BY = {ANNOTATE: INSPECT, INSPECT: AUDIT, AUDIT: INSPECT}


@dataclass(frozen=True)
class Example:
    batch: str
    item: str
    flagged: frozenset[int]
    boxes: tuple[Mark, ...]


def audit_rows(batches: Sequence[Batch]) -> list[dict[str, Any]]:
    return [
        {"batch": batch.name, **asdict(audit), "label_source": "human", "self_checked": batch.self_checked}
        | ({"admitted": True} if batch.outcome == "admitted" else {})
        for batch in batches
        for audit in batch.audits
    ]


def common_faults(batches: Sequence[Batch]) -> dict[str, list[Example]]:
    """The layouts whose label names each fault, commonest first."""
    found = defaultdict(list)
    for batch in batches:
        for item, decision in batch.decisions.items():
            faults, boxes = reasons(decision)
            for fault in faults:
                found[fault.kind].append(Example(batch.name, item, frozenset(fault.elements), boxes))
    return dict(sorted(found.items(), key=lambda pair: -len(pair[1])))


def confusions(batches: Sequence[Batch]) -> dict[str, list[Example]]:
    """The items on which a checker gave another verdict, or none of the same reasons, commonest first.

    An item counts once for a confusion, however many people and rounds shared it.
    """
    found: dict[str, dict[tuple[str, str], Example]] = defaultdict(dict)
    for batch in batches:
        for answer, check in _checked(batch):
            if answer.stage != AUDIT and check and differ(answer, check):
                flagged = frozenset(index for fault in answer.faults + check.faults for index in fault.elements)
                example = Example(batch.name, answer.item, flagged, answer.boxes + check.boxes)
                found[f"{_said(answer)}, then {_said(check)}"].setdefault((example.batch, example.item), example)
    return {name: list(group.values()) for name, group in sorted(found.items(), key=lambda pair: -len(pair[1]))}


def annotation_report(batches: Sequence[Batch]) -> dict[str, Any]:
    """Of closed steps only. A person's check of their own answer is no measure of agreement, and is left out."""
    by_role, not_counted = defaultdict(list), Counter[str]()
    for batch in batches:
        for reason, _, count in batch.refusals:
            not_counted[reason] += count
        for answer, check in _checked(batch):
            by_role[answer.person, answer.stage].append((answer, check))
    return {
        "people": [_person(person, stage, pairs) for (person, stage), pairs in sorted(by_role.items())],
        "not_counted": dict(not_counted.most_common()),
        "lost": sum(batch.lost for batch in batches),
        "faults": {kind: len(found) for kind, found in common_faults(batches).items()},
        "confusions": {kind: len(found) for kind, found in confusions(batches).items()},
        "human_pass_rate": {batch.name: batch.pass_rates for batch in batches if batch.pass_rates},
        "not_accepted": [batch.name for batch in batches if batch.outcome == "admitted"],
    }


def _checked(batch: Batch) -> Iterator[tuple[Answer, Answer | None]]:
    for answer in batch.answers:
        check = batch.counted.get((answer.item, answer.revision, _CHECKED_BY[answer.stage]))
        # A careless inspector agrees with a careless annotator. An admitted verdict is partly the annotator's own vote.
        if answer.stage == ANNOTATE and batch.outcome == "accepted":
            check = batch.decisions[answer.item].answer
        yield answer, check if check and check.person != answer.person else None


def _said(answer: Answer) -> str:
    return " and ".join(fault.kind for fault in answer.faults) or answer.verdict


def _person(person: str, stage: str, pairs: Sequence[tuple[Answer, Answer | None]]) -> dict[str, Any]:
    """Kappa is of the verdicts on single layouts."""
    compared = [(answer, check) for answer, check in pairs if check]
    verdicts = [(answer.qualified, check.qualified) for answer, check in compared if not answer.choice]
    times = [answer.seconds for answer, _ in pairs if answer.seconds is not None]
    return {
        "person": person,
        "stage": stage,
        "answers": len(pairs),
        "compared": len(compared),
        "agreement": fmean(ours.verdict == theirs.verdict for ours, theirs in compared) if compared else None,
        "kappa": cohens_kappa(verdicts),
        "median_seconds": median(times) if times else None,
    }
