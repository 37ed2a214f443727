"""How well people agree, how long they take, and where they part: what a lead needs to improve the guidelines."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from layoutloop.labeling.ledger import Progress
from layoutloop.labeling.status import pass_rates
from layoutloop.labeling.workflow import ANNOTATE, AUDIT, INSPECT
from layoutloop.layout.samples import Answer
from layoutloop.metrics.statistics import cohens_kappa

# Whose verdict each stage's is held against. An auditor has nobody after them, and never saw the annotator's.
_CHECKED_BY = {ANNOTATE: INSPECT, INSPECT: AUDIT, AUDIT: INSPECT}


@dataclass(frozen=True)
class Example:
    batch: str
    item: str
    flagged: frozenset[int]


def audit_rows(batches: Sequence[Progress]) -> list[dict[str, Any]]:
    return [
        {"batch": batch.opening.batch, **asdict(audit), "label_source": "human", "self_checked": batch.self_checked}
        for batch in batches
        for audit in batch.state.audits
    ]


def common_faults(batches: Sequence[Progress]) -> dict[str, list[Example]]:
    """The layouts whose accepted verdict names each fault, commonest first."""
    found = defaultdict(list)
    for batch in batches:
        for item, verdict in batch.state.verdicts.items():
            for fault in verdict.faults:
                found[fault.kind].append(Example(batch.opening.batch, item, frozenset(fault.elements)))
    return dict(sorted(found.items(), key=lambda pair: -len(pair[1])))


def confusions(batches: Sequence[Progress]) -> dict[str, list[Example]]:
    """The layouts on which a checker gave the other verdict, or none of the same reasons, commonest first."""
    found = defaultdict(list)
    for batch in batches:
        for answer, check in _checked(batch):
            if answer.stage == AUDIT or check is None:
                continue
            ours, theirs = ({fault.kind for fault in one.faults} for one in (answer, check))
            if answer.qualified != check.qualified or (ours and theirs and not ours & theirs):
                flagged = frozenset(index for fault in answer.faults + check.faults for index in fault.elements)
                found[f"{_said(answer)}, then {_said(check)}"].append(
                    Example(batch.opening.batch, answer.item, flagged)
                )
    return dict(sorted(found.items(), key=lambda pair: -len(pair[1])))


def annotation_report(batches: Sequence[Progress]) -> dict[str, Any]:
    """Of closed steps only. A person's check of their own answer is no measure of agreement, and is left out."""
    by_role = defaultdict(list)
    for batch in batches:
        for answer, check in _checked(batch):
            by_role[answer.person, answer.stage].append((answer, check))
    return {
        "people": [_person(person, stage, pairs) for (person, stage), pairs in sorted(by_role.items())],
        "not_counted": dict(Counter(one.reason for batch in batches for one in batch.refusals).most_common()),
        "lost": sum(batch.lost for batch in batches),
        "faults": {kind: len(found) for kind, found in common_faults(batches).items()},
        "confusions": {kind: len(found) for kind, found in confusions(batches).items()},
        "human_pass_rate": {
            batch.opening.batch: pass_rates(batch)
            for batch in batches
            if batch.opening.purpose == "comparison" and batch.state.verdicts
        },
    }


def _checked(batch: Progress) -> Iterator[tuple[Answer, Answer | None]]:
    answers = {(answer.item, answer.revision, answer.stage): answer for answer in reversed(batch.answers)}
    for (item, revision, stage), answer in answers.items():
        check = answers.get((item, revision, _CHECKED_BY[stage]))
        if stage == ANNOTATE:  # a careless inspector agrees with a careless annotator
            check = batch.state.verdicts.get(item, check)
        yield answer, check if check and check.person != answer.person else None


def _said(answer: Answer) -> str:
    return "qualified" if answer.qualified else " and ".join(fault.kind for fault in answer.faults) or "unqualified"


def _person(person: str, stage: str, pairs: Sequence[tuple[Answer, Answer | None]]) -> dict[str, Any]:
    verdicts = [(answer.qualified, check.qualified) for answer, check in pairs if check]
    times = [answer.seconds for answer, _ in pairs if answer.seconds is not None]
    return {
        "person": person,
        "stage": stage,
        "answers": len(pairs),
        "compared": len(verdicts),
        "agreement": sum(ours == theirs for ours, theirs in verdicts) / len(verdicts) if verdicts else None,
        "kappa": cohens_kappa(verdicts),
        "median_seconds": median(times) if times else None,
    }
