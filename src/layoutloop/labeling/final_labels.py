"""The labels of a finished batch: each item's verdict, with the reasons and boxes of everyone who shares it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from layoutloop.labeling.journal import LabelKey
from layoutloop.labeling.pairs import CHOICES, LEFT, RIGHT, layouts_in
from layoutloop.labeling.workflow import BatchState, by_item
from layoutloop.layout.samples import Answer, Candidate, Fault, Label, LabelSource, Mark, Preference


def reasons(verdict: Answer, history: Sequence[Answer]) -> tuple[tuple[Fault, ...], tuple[Mark, ...]]:
    """A checker who agrees need not repeat them, nor need a later round. A person's new ones replace their own."""
    agreeing = [one for one in history if one.verdict == verdict.verdict]
    named = {one.person: one.faults for one in agreeing if one.faults}.values()
    drawn = {one.person: one.boxes for one in agreeing if one.boxes}.values()
    faults: dict[object, Fault] = {}
    for fault in chain(*named):
        # A rule words its reason for its own elements. People give only a kind.
        known = faults.setdefault(key := fault if fault.reason else fault.kind, fault)
        if known != fault:
            faults[key] = replace(known, elements=tuple(sorted({*known.elements, *fault.elements})))
    return tuple(faults.values()), tuple(dict.fromkeys(chain(*drawn)))


def is_preference(verdict: Answer) -> bool:
    return verdict.choice in (LEFT, RIGHT)


def label_keys(batch: str, state: BatchState) -> Iterator[LabelKey]:
    """Of what `verdict_labels` gives, without reading any layout."""
    for item, verdict in state.verdicts.items():
        if not is_preference(verdict):
            for side, layout in enumerate(layouts_in(item)):
                yield layout, batch, _about(verdict, side).qualified, state.agreement.get(item)


def verdict_labels(
    batch: str, layouts: Mapping[str, Candidate], state: BatchState, answers: Iterable[Answer], source: LabelSource
) -> Iterator[Label]:
    """None, unless the batch was accepted or admitted. A pair that is both good or both bad gives two."""
    for verdict, labels in _labels(batch, layouts, state, answers, source):
        if not is_preference(verdict):
            yield from labels


def preferences(
    batch: str, layouts: Mapping[str, Candidate], state: BatchState, answers: Iterable[Answer]
) -> Iterator[Preference]:
    for verdict, labels in _labels(batch, layouts, state, answers, "human"):
        if is_preference(verdict):
            yield Preference(*sorted(labels, key=lambda label: not label.qualified))


def _labels(
    batch: str, layouts: Mapping[str, Candidate], state: BatchState, answers: Iterable[Answer], source: LabelSource
) -> Iterator[tuple[Answer, list[Label]]]:
    history = by_item(answers)
    for item, verdict in state.verdicts.items():
        faults, boxes = reasons(verdict, history[item])
        labels = [
            Label(
                **vars(layouts[name]),
                label_source=source,
                batch=batch,
                faults=faults,
                boxes=boxes,
                qualified=_about(verdict, side).qualified,
                answers=tuple(_about(answer, side) for answer in history[item]),
                agreement=state.agreement.get(item),
            )
            for side, name in enumerate(layouts_in(item))
        ]
        yield verdict, labels


def _about(answer: Answer, side: int) -> Answer:
    """What an answer on a pair says of one of its layouts."""
    if answer.choice is None:
        return answer
    return replace(answer, item=layouts_in(answer.item)[side], qualified=CHOICES[answer.choice][side], choice=None)
