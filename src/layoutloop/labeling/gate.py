"""Decides which labels an evaluator can use, and whether they are enough to train and test it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from layoutloop.export.blocks import photos_as_background
from layoutloop.layout.conventions import PLAIN
from layoutloop.layout.samples import Label


def admitted(
    labels: Iterable[Label],
    splits: Mapping[str, str],
    vocabulary: Mapping[str, Sequence[str]],
    limits: Mapping[str, int],
    left_out: Counter[str],
) -> Iterator[Label]:
    """`splits` has today's split of each poster's key. The generator's `vocabulary` and `limits` are by domain."""
    for label in labels:
        known = vocabulary.get(label.layout.domain, ())
        layout = label.layout
        if not any(fault.elements for fault in label.faults):
            layout = photos_as_background(PLAIN.with_roles(layout), set(layout.labels) - set(known))[0]
        if any((splits[key] == "train") != (label.split == "train") for key in label.keys if key in splits):
            left_out["poster_in_another_split"] += 1
        elif unknown := sorted(set(layout.labels) - set(known)):
            left_out[f"generator_never_saw:{layout.domain}:{unknown[0]}"] += 1
        elif len(layout.elements) > limits.get(layout.domain, 0):
            left_out["too_many_elements"] += 1
        else:
            yield label if len(layout.elements) == len(label.layout.elements) else replace(label, layout=layout)


Counts = dict[str, dict[str, dict[str, int]]]

_VERDICTS = {True: "qualified", False: "unqualified"}
_PINNED = "A layout on a source's own picture always takes that source's split"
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


def pooled(counts: Counts) -> Counts:
    """As if there were one task."""
    return {
        split: {"all tasks": {name: sum(task[name] for task in tasks.values()) for name in _VERDICTS.values()}}
        for split, tasks in counts.items()
    }


def shortfall(counts: Counts, minimum: int) -> tuple[str, str] | None:
    """What the labels lack, if anything, and the cure if they come from the generator's candidates."""
    for task, by_verdict in counts["train"].items():
        rarer, commoner = sorted(by_verdict, key=by_verdict.__getitem__)
        if by_verdict[rarer] == 0 < by_verdict[commoner]:
            lack = f"the training labels of {task} are of one class only: all {by_verdict[commoner]} are {commoner}"
            return f"{lack}, and an evaluator needs both", _CURES[rarer]
        if by_verdict[rarer] < minimum:
            lack = f"{task} has {by_verdict[rarer]} {rarer} training labels, and gate.minimum is {minimum}"
            return lack, f"raise sample.train_briefs, or {_CURES[rarer]}"
    if not any(all(by_verdict.values()) for by_verdict in counts["test"].values()):
        return "no task has test labels of both verdicts", "raise sample.test_briefs"
    return None


def imported_shortfall(counts: Counts, pairs: Mapping[str, int], minimum: int) -> str | None:
    """Over all tasks together, since a team labels whatever its briefs happen to be. A pair has one of each verdict."""
    for verdict in _VERDICTS.values():
        if (count := pairs["train"] + sum(task[verdict] for task in counts["train"].values())) < minimum:
            lack = f"{count} training labels are {verdict} or pairs, and gate.minimum is {minimum}"
            return f"{lack}; import more, from more briefs. {_PINNED}"
    if not pairs["test"] and not any(all(by_verdict.values()) for by_verdict in counts["test"].values()):
        return f"the held-out labels lack a verdict; import labels of more briefs, or raise gate.test_share. {_PINNED}"
    return None
