"""Spoils a sound layout with one fault at twice the rubric's tolerance, to measure what the rubric catches.

The tolerances are those of params, never a domain's wider ones. A planter returns None where the layout has no room
for the fault.
"""

from collections.abc import Callable
from itertools import permutations

import numpy as np
from numpy.random import Generator

from layoutloop.layout.geometry import Edges, column_lines, from_centres, intersections, shared_spans, to_centres
from layoutloop.layout.records import UNDERLAY, Element, Layout
from layoutloop.layout.saliency import pixel_window, saliency_map
from layoutloop.layout.structure import containers, copy_boxes
from layoutloop.params.labels import RubricParams

Planter = Callable[[Layout, RubricParams, Generator], Layout | None]
_TRIES = 200


def _with_box(layout: Layout, index: int, box: Edges) -> Layout:
    edges = layout.edges
    edges[index] = box
    return layout.placed(layout.elements, edges)


def _overlap(layout: Layout, params: RubricParams, rng: Generator) -> Layout | None:
    """Pushes one box's corner into another's."""
    edges, depth = layout.edges, 2 * params.overlap
    roomy = np.flatnonzero(~containers(layout) & (to_centres(edges)[:, 2:].min(axis=1) >= depth))
    if len(roomy) < 2:
        return None
    moved, fixed = rng.choice(roomy, 2, replace=False)
    if (allowed := params.conventions(layout.domain).may_overlap(layout.labels))[moved, fixed]:
        if not (pairs := [pair for pair in permutations(roomy, 2) if not allowed[pair]]):
            return None
        moved, fixed = rng.choice(pairs)
    return _with_box(layout, moved, edges[moved] + np.tile(edges[fixed, 2:] - depth - edges[moved, :2], 2))


def _occlusion(layout: Layout, params: RubricParams, rng: Generator) -> Layout | None:
    """Drops a box at random until it lands on enough of the subject."""
    saliency, index = saliency_map(layout.canvas, (240, 350)), int(rng.integers(len(layout.elements)))
    size = to_centres(layout.edges)[index, 2:]
    for corner in rng.random((_TRIES, 2)) * (1 - size):
        box = np.concatenate([corner, corner + size])
        if abs(saliency[pixel_window(box, saliency.shape)].mean() - 2 * params.occlusion) < 0.03:
            return _with_box(layout, index, box)
    return None


def _invalid_underlay(layout: Layout, params: RubricParams, rng: Generator) -> Layout | None:
    """Adds an underlay the size of an element, slid off it."""
    if containers(layout).all():
        return None
    index = rng.choice(np.flatnonzero(~containers(layout)))
    edges = np.vstack([layout.edges, layout.edges[index] + np.array([0, 2, 0, 2]) * params.overlap])
    return layout.placed([*layout.elements, Element(label=UNDERLAY)], edges)


def _misaligned(layout: Layout, params: RubricParams, rng: Generator) -> Layout | None:
    """Slides a text sideways from the box right above or below it, with which it was in line.

    A poster may be aligned left, centre or right, so there it slides on until it is that far from all three lines.
    """
    edges, is_document = layout.edges, params.conventions(layout.domain).alignment_in(layout.domain) == "columns"
    is_text = np.array(layout.roles) == "body" if is_document else copy_boxes(layout)
    spans, lines = shared_spans(edges, edges), column_lines(edges)[:, : 1 if is_document else 3]
    free = ~intersections(edges, edges[containers(layout)]).any(axis=1) & is_text
    adjoining = (spans[..., 1] <= 0) & (spans[..., 1] > -params.group_gap) & (spans[..., 0] > 0)
    in_line = np.abs(lines[:, None] - lines[None]).min(axis=2) < params.misalignment / 2
    texts = np.flatnonzero((in_line & adjoining).any(axis=1) & free)
    if not len(texts):
        return None
    index, slide = rng.choice(texts), rng.choice([-2, 2]) * params.misalignment
    while not is_document and np.abs(lines[index] + slide - lines[adjoining[index]]).min() < 1.99 * params.misalignment:
        slide += np.sign(slide) * params.misalignment / 10
    return _with_box(layout, index, edges[index] + slide * np.array([1, 0, 1, 0]))


def _empty(layout: Layout, params: RubricParams, rng: Generator) -> Layout | None:
    """Squeezes everything against one side."""
    if 2 * params.blank_band >= 1:
        return None
    edges, axis = layout.edges, rng.integers(2)
    edges[:, axis::2] *= (1 - 2 * params.blank_band) / edges[:, axis + 2].max()
    return layout.placed(layout.elements, edges)


def _disorder(layout: Layout, params: RubricParams, rng: Generator) -> Layout | None:
    """Shrinks the boxes and strews them over the canvas, each far from all others."""
    if len(layout.elements) < 3:
        return None
    strewn = np.zeros((0, 4))
    for size in to_centres(layout.edges)[:, 2:] / 4:
        centres = size / 2 + rng.random((_TRIES, 2)) * (1 - size)
        places = from_centres(np.hstack([centres, np.broadcast_to(size, centres.shape)]))
        clear = (shared_spans(places, strewn).min(axis=2) <= -2 * params.scatter).all(axis=1)
        if not clear.any():
            return None
        strewn = np.vstack([strewn, places[clear][0]])
    return layout.placed(layout.elements, strewn)


def _resized(layout: Layout, rng: Generator, width: float, height: float) -> Layout:
    left, top = rng.random(2) * (1 - width, 1 - height)
    return _with_box(layout, int(rng.integers(len(layout.elements))), np.array([left, top, left + width, top + height]))


def _too_large(layout: Layout, params: RubricParams, rng: Generator) -> Layout | None:
    side = np.sqrt(2 * params.largest_area)
    return _resized(layout, rng, side, side) if side <= 1 else None


def _too_small(layout: Layout, params: RubricParams, rng: Generator) -> Layout | None:
    if params.smallest_height == 0:
        return None
    return _resized(layout, rng, params.smallest_area / params.smallest_height, params.smallest_height / 2)


PLANTERS: dict[str, Planter] = {
    "overlap": _overlap,
    "occlusion": _occlusion,
    "invalid_underlay": _invalid_underlay,
    "misaligned": _misaligned,
    "empty": _empty,
    "disorder": _disorder,
    "too_large": _too_large,
    "too_small": _too_small,
}
