"""Measurements of a layout. Each property is taken over each kind of selection.

Saved trees know a feature by its column, so a change of their order needs a migration.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from layoutloop.evaluator.scene import (
    HUES,
    LUMA,
    OF_THE_STYLE,
    SIDE,
    TINY,
    TYPEFACE,
    Scene,
    Values,
    ground_hues,
    in_one_form,
)
from layoutloop.layout.conventions import Tolerance
from layoutloop.layout.geometry import areas, covered_area, shared_spans, to_centres, widest_blank_band
from layoutloop.layout.records import COPY_ROLES, TEXT, UNDERLAY, Canvas, Element, Layout, Role
from layoutloop.layout.saliency import pixel_window
from layoutloop.layout.structure import photos
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.measures import measure

Mask = NDArray[np.bool_]

# A box's surroundings reach this share of the canvas beyond it.
_REACH = 0.3
_ROLES = get_args(Role)
# Classes that say no more than their roles.
_PLAIN_CLASSES = {*_ROLES, TEXT, UNDERLAY, "title", "product", "embellishment"}
# The number of features grows with the square of this.
_MOST_KINDS = 15
_ANY_LAYOUT = Layout(canvas=Canvas(width=1, height=1), elements=[Element(label=TEXT, box=(0, 0, 1, 1))])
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
_OF_THE_DESIGN = ("photograph's share", "widest blank band beside it", *(f"ground's {hue}" for hue in HUES))
_QUALITIES = ("lightness", "saturation", "detail")
_IN_THE_PICTURE = ("rank of the {} beneath", "{} of its half, across", "{} of its half, down")
PROPERTIES = (*_OF_A_BOX, *OF_THE_STYLE, *(one.format(name) for name in _QUALITIES for one in _IN_THE_PICTURE))


@dataclass(frozen=True)
class Feature:
    """`elements` are the places of those that decide its value in one layout."""

    name: str
    value: float
    elements: tuple[int, ...]


# Features, each with how far it moved the log-odds.
Effects = list[tuple[Feature, float]]


class Explained(NamedTuple):
    log_odds: float
    effects: Effects


def _ground(scene: Scene) -> Values:
    """The properties `_OF_THE_GROUND` of each box. Those that the canvas has no picture for are NaN."""
    edges, colours, saliency = scene.layout.edges, scene.colours, scene.saliency
    under = [pixel_window(box, (SIDE, SIDE)) for box in edges]
    around = [pixel_window(box, (SIDE, SIDE)) for box in edges + _REACH * np.array([-1, -1, 1, 1])]
    found = np.full((len(edges), len(_OF_THE_GROUND)), np.nan)

    def means(plane: Values, windows: Sequence[tuple[slice, slice]]) -> Values:
        return np.array([plane[window].mean() for window in windows])

    if saliency is not None:
        places = (np.arange(SIDE) + 0.5) / SIDE
        subject = [np.average(places, weights=saliency.sum(axis=axis) + TINY) for axis in (0, 1)]
        offsets = to_centres(edges)[:, :2] - subject
        found[:, :4] = np.column_stack([means(saliency, under), means(saliency, around), offsets])
    if colours is not None:
        lightness, saturation = colours @ LUMA, np.ptp(np.moveaxis(colours, 2, 0).copy(), axis=0)
        relative = (lightness - lightness.mean()) / (lightness.std() + TINY)
        found[:, 4:] = np.column_stack(
            [
                *(means(lightness, under), means(relative, under), means(relative, around)),
                *([plane[window].std() for window in under] for plane in (lightness, relative)),
                means(saturation - saturation.mean(), under),
            ]
        )
    return found


def _in_the_picture(scene: Scene) -> Iterator[Values]:
    """Where each box stands in its ground, however dark or busy that is as a whole. A half is against the other."""
    assert scene.colours is not None
    edges, lightness = scene.layout.edges, scene.colours @ LUMA
    windows, is_past_middle = [pixel_window(box, (SIDE, SIDE)) for box in edges], to_centres(edges)[:, :2] > 0.5
    for plane in (
        lightness,
        np.ptp(np.moveaxis(scene.colours, 2, 0).copy(), axis=0),
        np.hypot(*np.gradient(lightness)),
    ):
        yield np.array([np.sign(plane[window].mean() - plane).mean() for window in windows])
        for axis, is_second in zip((1, 0), is_past_middle.T, strict=True):
            first, second = (half.mean() for half in np.split(plane, 2, axis))
            yield np.where(is_second, second - first, first - second)


def _kinds(layout: Layout) -> list[set[str]]:
    """Of each element: its role, `text` if it is copy, and its class if that says more."""
    return [
        {role, *[TEXT] * (role in COPY_ROLES), *({label} - _PLAIN_CLASSES)}
        for label, role in zip(layout.labels, layout.roles, strict=True)
    ]


class Measured:
    """A scene's properties: of each box, of each ordered pair of boxes, and of the whole."""

    def __init__(self, scene: Scene) -> None:
        layout, self.front = scene.layout, ~scene.is_ground
        edges, aspect = layout.edges, layout.canvas.width / layout.canvas.height
        in_front = tuple(layout.elements[place] for place in np.flatnonzero(self.front))
        measures = measure(layout.model_copy(update={"elements": in_front}), _GROUPING)
        among_others = np.full((len(edges), 3), np.nan)
        among_others[self.front] = np.transpose(
            [measures.collisions.max(axis=1), measures.offsets, measures.nearest_gaps]
        )
        centres, margins = to_centres(edges), np.minimum(edges[:, :2], 1 - edges[:, 2:])
        sizes = np.column_stack([centres[:, 2:], areas(edges)]).clip(min=TINY)
        letters = np.array([element.copy_length or np.nan for element in layout.elements])
        self.areas = sizes[:, 2]
        self.boxes = np.column_stack(
            [
                *(edges, centres[:, :2], sizes, aspect * sizes[:, 0] / sizes[:, 1], np.abs(centres[:, :2] - 0.5)),
                *(margins, margins.min(axis=1), among_others, np.sqrt(self.areas / letters)),
                *(_ground(scene), scene.styles, *(_in_the_picture(scene) if scene.styles.size else ())),
            ]
        )
        offsets = centres[None, :, :2] - centres[:, None, :2]
        gaps = -shared_spans(edges, edges).min(axis=2, keepdims=True)
        self.pairs = np.concatenate(
            [np.abs(edges[None] - edges[:, None]), np.abs(offsets), offsets, gaps, sizes[None] / sizes[:, None]], axis=2
        )
        front = edges[self.front]
        self.whole = np.array(
            [
                *(aspect, covered_area(front), measures.blank_band, measures.scatter),
                *(measures.unused_underlays.sum(), len(front)),
                *np.average(centres[self.front, :2], 0, self.areas[self.front]),
                *(front[:, 2:].max(axis=0) - front[:, :2].min(axis=0)),
                *(covered_area(edges[photos(layout)]), widest_blank_band(edges)),
                *ground_hues(layout),
            ]
        )

    def largest(self, chosen: Mask) -> Mask:
        return chosen & (self.areas == self.areas.max(where=chosen, initial=0))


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

    def feature(self, places: Sequence[tuple[int, ...]], number: int) -> Feature:
        statistic, column = self.statistics[number // len(self.properties)], number % len(self.properties)
        value = self.values()[number]
        decides = self.rows[:, column] == value if statistic in ("least", "greatest") else slice(None)
        name = f"{statistic} {self.properties[column]} {self.subject}".strip()
        owners = sorted({place for row in self.owners[decides].ravel().tolist() for place in places[row]})
        return Feature(name, np.nan if self.properties[column] == TYPEFACE else float(value), tuple(owners))


_STATISTICS: dict[str, Callable[[Values], Values]] = {
    "": lambda rows: rows.mean(axis=0),
    "mean": lambda rows: rows.mean(axis=0),
    "least": np.fmin.reduce,
    "greatest": np.fmax.reduce,
    "spread of": lambda rows: np.ptp(rows, axis=0),
}


class Measurement(Sequence[Feature]):
    """A layout's features. `row` has their values, and one is named only when it is read."""

    def __init__(self, blocks: Iterable[_Block], places: Sequence[tuple[int, ...]]) -> None:
        self._blocks, self._places = list(blocks), places
        values = [block.values() for block in self._blocks]
        self.row, self._starts = np.concatenate(values, dtype=np.float32), [0, *accumulate(map(len, values))]

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, column: Any) -> Any:
        block = bisect_right(self._starts, column) - 1
        return self._blocks[block].feature(self._places, column - self._starts[block])


@dataclass(frozen=True)
class FeatureSet:
    """`classes` get features of their own. One that `sees_styles` has roles among them."""

    classes: Sequence[str]
    sees_styles: bool = True

    @classmethod
    def of(cls, layouts: Iterable[Layout]) -> "FeatureSet":
        kinds = (set[str]().union(*_kinds(in_one_form(layout)[0])) for layout in layouts if layout.elements)
        counts = Counter(kind for own in kinds for kind in sorted(own))
        return cls(sorted(kind for kind, _ in counts.most_common(_MOST_KINDS)))

    def matrix(self, layouts: Sequence[Layout]) -> NDArray[np.float32]:
        """A row for each. A feature is NaN where the layout lacks what it measures, as a flat picture lacks all."""
        rows = [self.features(layout).row if layout.elements else None for layout in layouts]
        if any(row is None for row in rows):
            missing = np.full_like(self.features(_ANY_LAYOUT).row, np.nan)
            return np.array([missing if row is None else row for row in rows])
        return np.array(rows)

    def features(self, layout: Layout) -> Measurement:
        scene = Scene.of(layout) if self.sees_styles else Scene.of_boxes(layout)
        return Measurement(self._blocks(scene), scene.places)

    def _blocks(self, scene: Scene) -> Iterator[_Block]:
        layout, measured = scene.layout, Measured(scene)
        others, properties = ~np.eye(len(layout.elements), dtype=bool), PROPERTIES[: measured.boxes.shape[1]]
        kinds = _kinds(layout) if self.sees_styles else [{label} for label in layout.labels]
        selected = {name: np.array([name in own for own in kinds]) for name in self.classes}
        present = {name for name, chosen in selected.items() if chosen.any()}
        nobody, extremes = np.empty((1, 0), np.intp), ("least", "greatest", "mean", "spread of")

        def of_boxes(subject: str, chosen: Mask, statistics: Sequence[str]) -> _Block:
            return _Block(subject, properties, statistics, measured.boxes[chosen], np.flatnonzero(chosen))

        def of_pairs(subject: str, first: Mask, second: Mask, may_have: bool = True) -> _Block:
            if not may_have:  # most pairs of kinds, so this saves most of the time
                return _Block(subject, _OF_A_PAIR, extremes[:2], measured.pairs[0, :0], nobody[:0])
            chosen = first[:, None] & second & others
            return _Block(subject, _OF_A_PAIR, extremes[:2], measured.pairs[chosen], np.transpose(chosen.nonzero()))

        whole = (*_OF_THE_LAYOUT, *_OF_THE_DESIGN) if self.sees_styles else _OF_THE_LAYOUT
        counts = np.array([[chosen.sum() for chosen in selected.values()]], dtype=float)
        yield _Block("", whole, [""], measured.whole[None, : len(whole)], nobody)
        yield _Block("", [f"number of {label} elements" for label in self.classes], [""], counts, nobody)
        yield of_boxes("of the elements", measured.front, extremes)
        yield of_pairs("between two elements", measured.front, measured.front)
        for place, (label, alike) in enumerate(selected.items()):
            if self.sees_styles and label in _ROLES:  # few elements share a role
                yield of_boxes(f"of the {label} elements", alike, extremes[:2])
            else:
                yield of_boxes(f"of the {label} elements", alike, extremes)
                yield of_boxes(f"of the largest {label}", largest := measured.largest(alike), [""])
                yield of_pairs(f"from the largest {label} to another", largest, alike)
            for other in self.classes[place:]:
                yield of_pairs(f"from a {label} to a {other}", alike, selected[other], {label, other} <= present)
