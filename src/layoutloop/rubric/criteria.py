"""What makes a layout unqualified, task by task (Uni-Layout A.1)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.geometry import areas
from layoutloop.layout.records import Layout, Task
from layoutloop.layout.samples import Fault
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.measures import measure

FAULT_KINDS = ("overlap", "misaligned", "empty", "disorder", "occlusion", "invalid_underlay", "too_large", "too_small")
CRITERIA: dict[Task, tuple[str, ...]] = {
    "BFEF": ("overlap", "empty", "disorder", "misaligned"),
    "BFEC": ("overlap", "empty", "disorder", "misaligned"),
    "BCEF": ("overlap", "occlusion", "invalid_underlay", "misaligned"),
    "BCEC": ("overlap", "occlusion", "invalid_underlay", "misaligned", "too_large", "too_small"),
}


def find_faults(layout: Layout, params: RubricParams) -> tuple[Fault, ...]:
    """A layout is qualified if it has none."""
    if not layout.elements:
        return (Fault("empty", (), "the layout has no elements"),)
    return tuple(fault for fault in _all_faults(layout, params) if fault.kind in CRITERIA[layout.task])


@dataclass(frozen=True)
class RubricJudge:
    params: RubricParams

    def score(self, layouts: Sequence[Layout]) -> NDArray[np.float64]:
        return np.array([not find_faults(layout, self.params) for layout in layouts], dtype=np.float64)


def _all_faults(layout: Layout, params: RubricParams) -> Iterator[Fault]:
    measures, labels, edges = measure(layout, params), layout.labels, layout.edges

    def where(condition: np.ndarray) -> list[int]:
        return np.flatnonzero(condition).tolist()

    for first, second in np.argwhere(np.triu(measures.collisions > params.overlap)).tolist():
        depth = measures.collisions[first, second]
        yield Fault("overlap", (first, second), f"{labels[first]} and {labels[second]} overlap by {depth:.1%}")
    for index in where(measures.saliency > params.occlusion):
        yield Fault("occlusion", (index,), f"{labels[index]} lies {measures.saliency[index]:.0%} on the subject")
    for index in where(measures.unused_underlays):
        yield Fault("invalid_underlay", (index,), "an underlay holds no element")
    for index in where(measures.offsets > params.misalignment):
        yield Fault("misaligned", (index,), f"{labels[index]} is {measures.offsets[index]:.1%} out of line")
    if measures.blank_band > params.blank_band:
        yield Fault("empty", (), f"a blank band takes {measures.blank_band:.0%} of the canvas")
    if measures.scatter > params.scatter:
        loose = tuple(where(measures.nearest_gaps > params.scatter))
        yield Fault("disorder", loose, f"elements stand {measures.scatter:.0%} apart, without grouping")
    sizes, heights = areas(edges.clip(0, 1)), edges[:, 3] - edges[:, 1]
    for index in where(sizes > params.largest_area):
        yield Fault("too_large", (index,), f"{labels[index]} covers {sizes[index]:.0%} of the canvas")
    for index in where((sizes < params.smallest_area) & (heights < params.smallest_height)):
        yield Fault("too_small", (index,), f"{labels[index]} is too small to read")


def captioned(layout: Layout, params: RubricParams) -> tuple[Layout, str]:
    """A cell of a sheet: the layout, and the rubric's verdict in a few words."""
    kinds = dict.fromkeys(fault.kind.replace("_", " ") for fault in find_faults(layout, params))
    return layout, ", ".join(kinds) or "passes"
