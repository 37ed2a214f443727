"""Continuous measurements of a layout. They know no style: each property is taken over each kind of selection.

Saved trees know a feature by its column, so a change of their order needs a migration.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import get_args

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.layout.conventions import Tolerance
from layoutloop.layout.geometry import areas, covered_area, shared_spans, to_centres
from layoutloop.layout.pictures import open_picture, picture_bytes
from layoutloop.layout.records import Layout
from layoutloop.layout.saliency import pixel_window
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.measures import measure

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]

_SIDE = 64
_TINY = 1e-4
# A box's surroundings reach this share of the canvas beyond it.
_REACH = 0.3
_LUMA = (0.299, 0.587, 0.114)
# These only say which boxes belong together. No tolerance of the rubric's enters a feature.
_GROUPING = RubricParams(
    **dict.fromkeys(get_args(Tolerance), 0.0) | {"overlap": 0.01, "group_gap": 0.05}, faults={}, learn=False, domains={}
)

_OF_THE_GROUND = (
    *("saliency beneath", "saliency around", "offset right of the subject", "offset below the subject"),
    *("lightness beneath", "relative lightness beneath", "relative lightness around"),
    *("contrast beneath", "relative contrast beneath", "relative saturation beneath"),
)
_OF_A_BOX = (
    *("left edge", "top edge", "right edge", "bottom edge", "horizontal centre", "vertical centre"),
    *("width", "height", "area", "aspect ratio", "distance from the centre line", "distance from the middle"),
    *("side margin", "top or bottom margin", "margin", "overlap", "misalignment", "gap to a neighbour", "type size"),
    *_OF_THE_GROUND,
)
_OF_A_PAIR = (
    *("left edges' distance", "top edges' distance", "right edges' distance", "bottom edges' distance"),
    *("centre lines' distance", "middles' distance", "offset to the right", "offset downwards", "gap"),
    *("width ratio", "height ratio", "area ratio"),
)
_OF_THE_LAYOUT = (
    *("canvas's aspect ratio", "covered area", "widest blank band", "scatter", "unused underlays", "elements"),
    *("horizontal centre of mass", "vertical centre of mass", "overall width", "overall height"),
)


@dataclass(frozen=True)
class Feature:
    """`elements` are the places of those that decide its value in one layout."""

    name: str
    value: float
    elements: tuple[int, ...]


@lru_cache(maxsize=256)
def _plane(picture: bytes, mode: str) -> Values:
    """A brief's candidates share their pictures."""
    return np.asarray(open_picture(picture, mode).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)) / 255


def _ground(layout: Layout) -> Values:
    """The properties `_OF_THE_GROUND` of each box. Those that the canvas has no picture for are NaN."""
    canvas, edges = layout.canvas, layout.edges
    under = [pixel_window(box, (_SIDE, _SIDE)) for box in edges]
    around = [pixel_window(box, (_SIDE, _SIDE)) for box in edges + _REACH * np.array([-1, -1, 1, 1])]
    found = np.full((len(edges), len(_OF_THE_GROUND)), np.nan)

    def means(plane: Values, windows: Sequence[tuple[slice, slice]]) -> Values:
        return np.array([plane[window].mean() for window in windows])

    if canvas.saliency is not None:
        saliency, places = _plane(picture_bytes(canvas.saliency), "L"), (np.arange(_SIDE) + 0.5) / _SIDE
        subject = [np.average(places, weights=saliency.sum(axis=axis) + _TINY) for axis in (0, 1)]
        offsets = to_centres(edges)[:, :2] - subject
        found[:, :4] = np.column_stack([means(saliency, under), means(saliency, around), offsets])
    if canvas.image is not None:
        colours = _plane(picture_bytes(canvas.image), "RGB")
        lightness, saturation = colours @ _LUMA, np.ptp(colours, axis=2)
        relative = (lightness - lightness.mean()) / (lightness.std() + _TINY)
        found[:, 4:] = np.column_stack(
            [
                *(means(lightness, under), means(relative, under), means(relative, around)),
                *([plane[window].std() for window in under] for plane in (lightness, relative)),
                means(saturation - saturation.mean(), under),
            ]
        )
    return found


class _Measured:
    """A layout's properties: of each box, of each ordered pair of boxes, and of the whole."""

    def __init__(self, layout: Layout) -> None:
        edges, measures, aspect = layout.edges, measure(layout, _GROUPING), layout.canvas.width / layout.canvas.height
        centres, margins = to_centres(edges), np.minimum(edges[:, :2], 1 - edges[:, 2:])
        sizes = np.column_stack([centres[:, 2:], areas(edges)]).clip(min=_TINY)
        letters = np.array([element.copy_length or np.nan for element in layout.elements])
        self.labels, self.areas = np.array(layout.labels), sizes[:, 2]
        self.boxes = np.column_stack(
            [
                *(edges, centres[:, :2], sizes, aspect * sizes[:, 0] / sizes[:, 1], np.abs(centres[:, :2] - 0.5)),
                *(margins, margins.min(axis=1), measures.collisions.max(axis=1), measures.offsets),
                *(measures.nearest_gaps, np.sqrt(self.areas / letters), _ground(layout)),
            ]
        )
        offsets = centres[None, :, :2] - centres[:, None, :2]
        gaps = -shared_spans(edges, edges).min(axis=2, keepdims=True)
        self.pairs = np.concatenate(
            [np.abs(edges[None] - edges[:, None]), np.abs(offsets), offsets, gaps, sizes[None] / sizes[:, None]], axis=2
        )
        self.whole = np.array(
            [
                *(aspect, covered_area(edges), measures.blank_band, measures.scatter),
                *(measures.unused_underlays.sum(), len(edges), *np.average(centres[:, :2], 0, self.areas)),
                *(edges[:, 2:].max(axis=0) - edges[:, :2].min(axis=0)),
            ]
        )

    def select(self, label: str | None, *, largest: bool = False) -> Mask:
        chosen = np.ones(len(self.labels), bool) if label is None else self.labels == label
        return chosen & (self.areas == self.areas.max(where=chosen, initial=0)) if largest else chosen


@dataclass(frozen=True)
class _Block:
    """The features of one selection: each statistic of each property. `rows` are empty where a layout has none."""

    subject: str
    properties: Sequence[str]
    statistics: Sequence[str]
    rows: Values
    owners: NDArray[np.intp]

    def values(self) -> Values:
        if not len(self.rows):
            return np.full(len(self.statistics) * len(self.properties), np.nan)
        return np.concatenate([_STATISTICS[name](self.rows) for name in self.statistics])

    def features(self) -> Iterator[Feature]:
        named = ((statistic, column) for statistic in self.statistics for column in range(len(self.properties)))
        for (statistic, column), value in zip(named, self.values(), strict=True):
            decides = self.rows[:, column] == value if statistic in ("least", "greatest") else slice(None)
            name = f"{statistic} {self.properties[column]} {self.subject}".strip()
            yield Feature(name, float(value), tuple(np.unique(self.owners[decides]).tolist()))


_STATISTICS: dict[str, Callable[[Values], Values]] = {
    "": lambda rows: rows.mean(axis=0),
    "mean": lambda rows: rows.mean(axis=0),
    "least": np.fmin.reduce,
    "greatest": np.fmax.reduce,
    "spread of": lambda rows: np.ptp(rows, axis=0),
}


@dataclass(frozen=True)
class FeatureSet:
    """`classes` get features of their own."""

    classes: Sequence[str]

    def matrix(self, layouts: Sequence[Layout]) -> NDArray[np.float32]:
        """A row for each. A feature is NaN where the layout lacks what it measures."""
        rows = ([block.values() for block in self._blocks(layout)] for layout in layouts)
        return np.array([np.concatenate(row, dtype=np.float32) for row in rows])

    def features(self, layout: Layout) -> list[Feature]:
        return [feature for block in self._blocks(layout) for feature in block.features()]

    def _blocks(self, layout: Layout) -> Iterator[_Block]:
        measured, others = _Measured(layout), ~np.eye(len(layout.elements), dtype=bool)

        def of_boxes(subject: str, chosen: Mask, statistics: Sequence[str]) -> _Block:
            return _Block(subject, _OF_A_BOX, statistics, measured.boxes[chosen], np.flatnonzero(chosen))

        def of_pairs(subject: str, first: Mask, second: Mask) -> _Block:
            chosen = np.outer(first, second) & others
            return _Block(subject, _OF_A_PAIR, ("least", "greatest"), measured.pairs[chosen], np.argwhere(chosen))

        nobody, extremes = np.empty((1, 0), np.intp), ("least", "greatest", "mean", "spread of")
        counts = np.array([[measured.select(label).sum() for label in self.classes]], dtype=float)
        yield _Block("", _OF_THE_LAYOUT, [""], measured.whole[None], nobody)
        yield _Block("", [f"number of {label} elements" for label in self.classes], [""], counts, nobody)
        yield of_boxes("of the elements", measured.select(None), extremes)
        yield of_pairs("between two elements", measured.select(None), measured.select(None))
        for place, label in enumerate(self.classes):
            alike, largest = measured.select(label), measured.select(label, largest=True)
            yield of_boxes(f"of the {label} elements", alike, extremes)
            yield of_boxes(f"of the largest {label}", largest, [""])
            yield of_pairs(f"from the largest {label} to another", largest, alike)
            for other in self.classes[place:]:
                yield of_pairs(f"from a {label} to a {other}", alike, measured.select(other))
