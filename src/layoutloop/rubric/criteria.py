"""What makes a layout unqualified, task by task (Uni-Layout A.1)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.geometry import areas, covered_area
from layoutloop.layout.records import UNDERLAY, Layout
from layoutloop.layout.samples import Fault
from layoutloop.layout.structure import photos, upright
from layoutloop.params.labels import RubricParams, Rule
from layoutloop.rubric.measures import Measures, measure
from layoutloop.rubric.table import criteria


def find_faults(layout: Layout, params: RubricParams) -> tuple[Fault, ...]:
    """A layout is qualified if it has none."""
    if not layout.elements:
        return (Fault("empty", (), "the layout has no elements"),)
    layout = upright(layout)
    table, measures = criteria(params, layout.task), measure(layout, params)
    tolerances = params.in_domain(layout.domain)
    by_name = {name for name, criterion in table.items() if criterion.measured_by_name}
    return (
        *(fault for fault in _built_in_faults(layout, measures, tolerances) if fault.kind in by_name),
        *(
            fault
            for name, one in table.items()
            if one.rule
            for fault in _faults_by_rule(name, one.rule, layout, measures)
        ),
    )


@dataclass(frozen=True)
class RubricJudge:
    params: RubricParams

    def score(self, layouts: Sequence[Layout]) -> NDArray[np.float64]:
        return np.array([not find_faults(layout, self.params) for layout in layouts], dtype=np.float64)


def _faults_by_rule(name: str, rule: Rule, layout: Layout, measures: Measures) -> Iterator[Fault]:
    def is_past(value: float) -> bool:
        return (rule.below is not None and value < rule.below) or (rule.above is not None and value > rule.above)

    edges, what = layout.edges, rule.measure.replace("_", " ")
    places = [place for place, label in enumerate(layout.labels) if not rule.labels or label in rule.labels]
    if rule.measure in ("covered_area", "elements"):
        value = covered_area(edges[places]) if rule.measure == "covered_area" and places else len(places)
        if is_past(value):
            yield Fault(name, (), f"{what}: {value:.3g}")
        return
    left, top, right, bottom = edges.T
    gaps = measures.nearest_gaps if len(edges) > 1 else np.array([np.nan])
    values = {
        **{"left": left, "top": top, "right": right, "bottom": bottom},
        **{"width": right - left, "height": bottom - top, "area": areas(edges)},
        "margin": np.min([left, top, 1 - right, 1 - bottom], axis=0),
        "off_centre": np.abs((left + right) / 2 - 0.5),
        **{"saliency": measures.saliency, "misalignment": measures.offsets, "gap": gaps},
    }[rule.measure]
    for place in places:
        if is_past(values[place]):
            yield Fault(name, (place,), f"{layout.labels[place]}'s {what}: {values[place]:.3g}")


def _built_in_faults(layout: Layout, measures: Measures, params: RubricParams) -> Iterator[Fault]:
    labels, edges = layout.labels, layout.edges

    def where(condition: np.ndarray) -> list[int]:
        return np.flatnonzero(condition).tolist()

    for first, second in np.argwhere(np.triu(measures.collisions > params.overlap)).tolist():
        depth = measures.collisions[first, second]
        yield Fault("overlap", (first, second), f"{labels[first]} and {labels[second]} overlap by {depth:.1%}")
    for index in where(measures.saliency > params.occlusion):
        yield Fault("occlusion", (index,), f"{labels[index]} lies {measures.saliency[index]:.0%} on the subject")
    for index in where(measures.unused_underlays):
        name = "an underlay" if labels[index] == UNDERLAY else labels[index]
        yield Fault("invalid_underlay", (index,), f"{name} holds no element")
    for index in where(measures.offsets > params.misalignment):
        yield Fault("misaligned", (index,), f"{labels[index]} is {measures.offsets[index]:.1%} out of line")
    if measures.blank_band > params.blank_band:
        yield Fault("empty", (), f"a blank band takes {measures.blank_band:.0%} of the canvas")
    if measures.scatter > params.scatter:
        loose = tuple(where(measures.nearest_gaps > params.scatter))
        yield Fault("disorder", loose, f"elements stand {measures.scatter:.0%} apart, without grouping")
    sizes, heights = areas(edges.clip(0, 1)), edges[:, 3] - edges[:, 1]
    for index in where((sizes > params.largest_area) & ~photos(layout)):
        yield Fault("too_large", (index,), f"{labels[index]} covers {sizes[index]:.0%} of the canvas")
    for index in where((sizes < params.smallest_area) & (heights < params.smallest_height)):
        yield Fault("too_small", (index,), f"{labels[index]} is too small to read")


def captioned(layout: Layout, params: RubricParams) -> tuple[Layout, str]:
    """A cell of a sheet: the layout, and the rubric's verdict in a few words."""
    kinds = dict.fromkeys(fault.kind.replace("_", " ") for fault in find_faults(layout, params))
    return layout, ", ".join(kinds) or "passes"
