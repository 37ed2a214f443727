"""The ways of dividing a canvas between its copy and its picture. Areas are edges in the canvas's pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from layoutloop.kit.brand import is_strip
from layoutloop.layout.geometry import Edges, areas, from_boxes, shared_spans
from layoutloop.layout.records import Canvas, Part

INWARDS = np.array([1.0, 1.0, -1.0, -1.0])

# The copy's share of the room, and the aspects of the canvases on which it is tried.
_BESIDE, _LEAST_ASPECT_BESIDE = (0.37, 0.44, 0.51, 0.58), 0.55
_STACKED, _MOST_ASPECT_STACKED = (0.24, 0.32, 0.4, 0.46, 0.53, 0.6, 0.7), 2.0
_AROUND, _MOST_ASPECT_AROUND = ((0.32, 0.2), (0.38, 0.25), (0.44, 0.28)), 0.52
# The picture's width on a strip, in heights of the strip.
_STRIP_PICTURES, _MOST_OF_A_STRIP = (1.1, 1.5, 1.9), 0.36


@dataclass(frozen=True, eq=False)
class Division:
    """`picture` reaches the canvas's edges. With an `offer`, the price and what follows it stand below the picture."""

    side: Part | None
    copy: Edges
    picture: Edges
    offer: Edges | None = None


def whole_area(canvas: Canvas) -> Edges:
    return np.array([0, 0, canvas.width, canvas.height], dtype=np.float64)


def within(area: Edges, other: Edges) -> Edges:
    return np.hstack([np.maximum(area[:2], other[:2]), np.minimum(area[2:], other[2:])])


def clear_of(area: Edges, obstacles: Edges, gap: float = 0.0) -> Edges:
    """What is left of it when each obstacle is cut off on the side that costs least."""
    for obstacle in obstacles - gap * INWARDS:
        if shared_spans(area[None], obstacle[None]).min() > 1e-6:
            ways = np.where(np.eye(4, dtype=bool), obstacle[[2, 3, 0, 1]], area)
            ways[:, 2:] = np.maximum(ways[:, 2:], ways[:, :2])
            area = ways[areas(ways).argmax()]
    return area


def zone_gap(canvas: Canvas, margin: float) -> float:
    """A strip has no height to spare."""
    return 0.0 if is_strip(canvas) else margin / 4


def safe_area(canvas: Canvas, margin: float) -> Edges:
    """Inside the margins, and out of the zones that span the canvas or nearly so."""
    zones = from_boxes(canvas.keep_clear or ())
    spanning = zones[((zones[:, 2:] - zones[:, :2]) / (canvas.width, canvas.height)).max(axis=1) > 0.6]
    return clear_of(whole_area(canvas) + margin * INWARDS, spanning, zone_gap(canvas, margin))


def divisions(canvas: Canvas, margin: float) -> Iterator[Division]:
    safe, whole, aspect = safe_area(canvas, margin), whole_area(canvas), canvas.width / canvas.height

    def divided(side: Part, length: float) -> Division:
        """`length` is the copy's, from the safe area's edge to the picture."""
        axis, is_first = int(side in ("top", "bottom")), side in ("left", "top")
        cut = round(safe[axis] + length if is_first else safe[axis + 2] - length)
        copy, picture = safe.copy(), whole.copy()
        if is_first:
            copy[axis + 2], picture[axis] = cut - margin, cut
        else:
            copy[axis], picture[axis + 2] = cut + margin, cut
        return Division(side, copy, picture)

    width, height = safe[2:] - safe[:2]
    beside: tuple[Part, ...] = ("left", "right")
    if is_strip(canvas):
        lengths = {min(share * canvas.height, _MOST_OF_A_STRIP * canvas.width) for share in _STRIP_PICTURES}
        yield from (divided(side, width + margin - length) for side in beside for length in sorted(lengths))
        return
    if aspect >= _LEAST_ASPECT_BESIDE:
        yield from (divided(side, share * width) for side in beside for share in _BESIDE)
    if aspect <= _MOST_ASPECT_STACKED:
        stacked: tuple[Part, ...] = ("top", "bottom")
        yield from (divided(side, share * height) for side in stacked for share in _STACKED)
    if aspect <= _MOST_ASPECT_AROUND:
        for above, below in _AROUND:
            top, bottom = divided("top", above * height), divided("bottom", below * height)
            yield Division("top", top.copy, np.hstack([top.picture[:2], bottom.picture[2:]]), bottom.copy)
