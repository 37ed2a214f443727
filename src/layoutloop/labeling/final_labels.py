"""The labels of a finished batch: each item's verdict, with the latest reasons that were given for it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from layoutloop.labeling.agreement import kinds
from layoutloop.labeling.journal import LabelKey
from layoutloop.labeling.pairs import CHOICES, LEFT, RIGHT, layouts_in
from layoutloop.labeling.workflow import STAGES, Decision
from layoutloop.layout.samples import Answer, Candidate, Fault, Label, LabelSource, Mark, Preference
from layoutloop.rubric.table import OTHER


def reasons(decision: Decision) -> tuple[tuple[Fault, ...], tuple[Mark, ...]]:
    """Whoever shares the verdict and names faults replaces the earlier ones. Whoever names none keeps them.

    The same goes for boxes, but those that may mark a fault that is gone go with it.
    """
    agreeing = [one for one in decision.history if one.verdict == decision.answer.verdict]
    # The sort is stable, so within a step the answer that counts stays first.
    latest = sorted(agreeing, key=lambda one: (-one.revision, -STAGES.index(one.stage)))
    giver = next((one for one in latest if _named(one)), None) or next((one for one in latest if one.faults), None)
    if giver is None:
        return (), ()
    if drawn := next((one for one in latest if one.boxes and _named(one) <= _named(giver)), None):
        return tuple(replace(fault, elements=drawn.faults[0].elements) for fault in giver.faults), drawn.boxes
    return giver.faults, ()


def _named(answer: Answer) -> set[str]:
    """A box alone names no fault."""
    return kinds(answer) - {OTHER}


def is_preference(decision: Decision) -> bool:
    return decision.answer.choice in (LEFT, RIGHT)


def label_keys(batch: str, decisions: Mapping[str, Decision]) -> Iterator[LabelKey]:
    """Of what `verdict_labels` gives, without reading any layout."""
    for item, decision in decisions.items():
        if not is_preference(decision):
            for side, layout in enumerate(layouts_in(item)):
                yield layout, batch, _about(decision.answer, side).qualified, decision.agreement


def verdict_labels(
    batch: str, layouts: Mapping[str, Candidate], decisions: Mapping[str, Decision], source: LabelSource
) -> Iterator[Label]:
    """A pair that is both good or both bad gives two."""
    for decision in decisions.values():
        if not is_preference(decision):
            yield from _labels(batch, layouts, decision, source)


def preferences(
    batch: str, layouts: Mapping[str, Candidate], decisions: Mapping[str, Decision]
) -> Iterator[Preference]:
    for decision in filter(is_preference, decisions.values()):
        yield Preference(*sorted(_labels(batch, layouts, decision, "human"), key=lambda label: not label.qualified))


def _labels(batch: str, layouts: Mapping[str, Candidate], decision: Decision, source: LabelSource) -> Iterator[Label]:
    faults, boxes = reasons(decision)
    for side, name in enumerate(layouts_in(decision.answer.item)):
        yield Label(
            **vars(layouts[name]),
            label_source=source,
            batch=batch,
            faults=faults,
            boxes=boxes,
            qualified=_about(decision.answer, side).qualified,
            answers=tuple(_about(answer, side) for answer in decision.history),
            agreement=decision.agreement,
        )


def _about(answer: Answer, side: int) -> Answer:
    """What an answer on a pair says of one of its layouts."""
    if answer.choice is None:
        return answer
    return replace(answer, item=layouts_in(answer.item)[side], qualified=CHOICES[answer.choice][side], choice=None)
