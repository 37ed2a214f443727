"""Decides whether the accepted labels are enough to train and test an evaluator."""

from collections import Counter
from collections.abc import Collection, Iterable

from layoutloop.errors import UserError

Counts = dict[str, dict[str, dict[str, int]]]

_VERDICTS = {True: "qualified", False: "unqualified"}
_CURES = {
    "qualified": "add lower values to sample.temperatures, or train the generator longer",
    "unqualified": "add higher values to sample.temperatures, or tighten the rubric",
}


def count_labels(rows: Iterable[tuple[str, str, bool]], tasks: Collection[str]) -> Counts:
    """From each label's split, task and verdict."""
    counts = Counter(rows)
    return {
        split: {task: {name: counts[split, task, verdict] for verdict, name in _VERDICTS.items()} for task in tasks}
        for split in ("train", "test")
    }


def require_enough(counts: Counts, minimum: int, *, by_rules: bool = True) -> None:
    for task, by_verdict in counts["train"].items():
        rarer, commoner = sorted(by_verdict, key=by_verdict.__getitem__)
        cure = _CURES[rarer] if by_rules else "add a source with such verdicts, or rules to gate.label_sources"
        if by_verdict[rarer] == 0 < by_verdict[commoner]:
            raise UserError(
                f"the training labels of {task} are of one class only: all {by_verdict[commoner]} are {commoner}, "
                f"and an evaluator needs both; {cure}"
            )
        if by_verdict[rarer] < minimum:
            raise UserError(
                f"{task} has {by_verdict[rarer]} {rarer} training labels, and gate.minimum is {minimum}; "
                f"{'raise sample.train_briefs, or ' * by_rules}{cure}"
            )
