"""The likeness branch: how far a poster's strangest element is from its nearest neighbour in the team's own ads.

Trees learn the kinds of fault that they were shown. A distance also grows with those that nobody thought of.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from layoutloop.evaluator.comparisons import Comparisons, Values
from layoutloop.evaluator.features import PROPERTIES, Explained, Feature, Measured
from layoutloop.evaluator.scene import HUES, TINY, TYPEFACE, Scene
from layoutloop.layout.records import Layout

_FILE = "likeness.safetensors"
# Each property has a difference that nobody would notice. An element is matched once by its place, among the ads of
# the nearest shape, and once by its look, among all.
_PLACE = {
    **dict.fromkeys(("left edge", "top edge", "right edge", "bottom edge", "overlap"), 0.015),
    **dict.fromkeys(("width", "height", "type size against the canvas", "type size against the headline"), 0.08),
    **dict.fromkeys(("share on the photograph", "hidden share", "alignment"), 0.08),
}
_LOOK = {
    **dict.fromkeys((*HUES, *(f"{hue} behind" for hue in HUES), "weight"), 0.04),
    **dict.fromkeys(("capitals", "italics", "roundness", "contrast"), 0.12),
    **{"tracking": 0.02, "rotation": 0.02, TYPEFACE: TINY},
}
_NAMES, _UNNOTICED = [*_PLACE, *_LOOK], np.array([*_PLACE.values(), *_LOOK.values()])
_COLUMNS = [PROPERTIES.index(name) for name in _NAMES]
_IS_RATIO = np.array([name in ("width", "height", "contrast") or name.startswith("type size") for name in _NAMES])
_PARTS = slice(len(_PLACE)), slice(len(_PLACE), None)
# In logarithms of the aspect ratio. A poster of a shape that no ad has may differ more, by this factor for each.
_SAME_SHAPE, _NEW_SHAPE = 0.1, 8
_FARTHEST = 30


class _Elements(NamedTuple):
    """A row for each element of some ads. `shapes` are the logarithms of their canvases' aspect ratios."""

    values: Values
    shapes: Values
    ads: NDArray[np.intp]

    def offsets(self, values: Values, shape: float, scales: Values, without: int) -> Values:
        """From its two nearest neighbours that are not in the ad `without`, in `scales`."""
        if not (others := self.ads != without).any():
            return np.zeros(len(values))
        offsets = np.nan_to_num(np.abs(self.values[others] - values) / scales)
        gaps = np.abs(self.shapes[others] - shape)
        places = offsets[gaps <= gaps.min() + _SAME_SHAPE, _PARTS[0]] / (1 + _NEW_SHAPE * gaps.min())
        parts = (one.clip(max=_FARTHEST) for one in (places, offsets[:, _PARTS[1]]))
        return np.concatenate([one[np.square(one).sum(axis=1).argmin()] for one in parts])

    def scales(self) -> Values:
        """How far the ads' own elements are from each other, in each property."""
        scales = np.hypot(_UNNOTICED, np.ma.masked_invalid(self.values).std(axis=0).filled(0))
        for _ in range(2):
            offsets = [self.offsets(values, shape, scales, ad) for values, shape, ad in zip(*self, strict=True)]
            scales = np.hypot(_UNNOTICED, scales * np.sqrt(np.square(offsets).mean(axis=0)))
        return scales


def _elements_of(layout: Layout) -> Iterator[tuple[str, Values, float, tuple[int, ...]]]:
    """Each one's role, its properties, its canvas's shape, and its places in the record."""
    scene, shape = Scene.of(layout), math.log(layout.canvas.width / layout.canvas.height)
    values = Measured(scene).boxes[:, _COLUMNS]
    values[:, _IS_RATIO] = np.log(values[:, _IS_RATIO].clip(min=TINY))
    return ((role, row, shape, own) for role, row, own in zip(scene.layout.roles, values, scene.places, strict=True))


@dataclass(frozen=True)
class LikenessBranch:
    """`line` is the slope and the shift that make log-odds of a distance's logarithm."""

    by_role: Mapping[str, _Elements]
    line: Sequence[float] = (0, 0)

    @classmethod
    def fit(
        cls, ads: Mapping[str, Layout], layouts: Sequence[Layout], made_from: Sequence[str], comparisons: Comparisons
    ) -> tuple["LikenessBranch", Values]:
        """`made_from` names the ad of each of the first layouts, if it has one. That ad is never its neighbour."""
        rows: dict[str, list[tuple[Values, float, int]]] = {}
        for number, ad in enumerate(ads.values()):
            for role, values, shape, _ in _elements_of(ad):
                rows.setdefault(role, []).append((values, shape, number))
        branch = cls({role: _Elements(*map(np.array, zip(*own, strict=True))) for role, own in rows.items()})
        numbers = {name: number for number, name in enumerate(ads)}
        own_ads = [numbers.get(name, -1) for name in made_from] + [-1] * (len(layouts) - len(made_from))
        distances = [branch._strangest(layout, own).value for layout, own in zip(layouts, own_ads, strict=True)]
        inputs = np.column_stack([np.log1p(distances), np.ones(len(layouts))])
        line = comparisons.logistic(inputs, penalty=1)
        return cls(branch.by_role, line.tolist()), inputs @ line

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> "LikenessBranch":
        arrays = load_file(folder / _FILE)
        by_role = {
            role: _Elements(*(arrays[f"{role}.{key}"] for key in _Elements._fields)) for role in settings["roles"]
        }
        return cls(by_role, settings["line"])

    def save(self, folder: Path) -> dict[str, Any]:
        """Returns the settings for `load`."""
        arrays = {f"{role}.{key}": one for role, own in self.by_role.items() for key, one in own._asdict().items()}
        save_file(arrays, folder / _FILE)
        return {"roles": list(self.by_role), "line": list(self.line)}

    def log_odds(self, layouts: Sequence[Layout]) -> Values:
        return np.array([one.log_odds for one in self.explained(layouts)])

    def explained(self, layouts: Sequence[Layout]) -> Iterator[Explained]:
        for strangest in map(self._strangest, layouts):
            log_odds = self.line[0] * math.log1p(strangest.value) + self.line[1]
            yield Explained(log_odds, [(strangest, log_odds)])

    @cached_property
    def _scales(self) -> dict[str, Values]:
        return {role: own.scales() for role, own in self.by_role.items()}

    def _strangest(self, layout: Layout, without: int = -1) -> Feature:
        """A role that no ad has says nothing. A layout that has no other is as far as can be."""
        found = [
            (self.by_role[role].offsets(values, shape, self._scales[role], without), places)
            for role, values, shape, places in (_elements_of(layout) if layout.elements else ())
            if role in self.by_role
        ]
        if not found:
            return Feature("distance from your ads", _FARTHEST, ())
        offsets, places = max(found, key=lambda one: np.linalg.norm(one[0]))
        name = f"distance from your ads, which is greatest in {_NAMES[offsets.argmax()]}"
        return Feature(name, float(np.linalg.norm(offsets)), places)
