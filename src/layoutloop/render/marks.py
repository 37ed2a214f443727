"""Spots that make measurements visible at a model's low resolution: the larger the measurement, the stronger the spot.

Which of them matter, and from what strength, the evaluator learns from its labels.
"""

from collections.abc import Callable, Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.geometry import collision_depths, column_lines, to_centres
from layoutloop.layout.records import Layout
from layoutloop.layout.saliency import saliency_map, saliency_under
from layoutloop.layout.structure import containers, held_by, stacked

Spots = Iterator[tuple[NDArray[np.float64], float]]

_SPOTS_ACROSS = 4
_FULL_DEPTH, _FULL_OFFSET = 0.025, 0.05
_ADJOINING = 0.05


def _intersections(layout: Layout) -> Spots:
    edges = layout.edges
    depths = np.triu(collision_depths(edges, containers(layout)))
    for first, second in np.argwhere(depths):
        shared = np.maximum(edges[first, :2], edges[second, :2]) + np.minimum(edges[first, 2:], edges[second, 2:])
        yield shared / 2, depths[first, second] / _FULL_DEPTH


def _subjects(layout: Layout) -> Spots:
    if layout.canvas.saliency is not None:
        edges = layout.edges
        yield from zip(to_centres(edges)[:, :2], saliency_under(edges, saliency_map(layout.canvas)), strict=True)


def _guides(layout: Layout) -> Spots:
    """Like an editor's guides: how far a box is from lining up with one right above or below it."""
    edges = layout.edges
    lines = column_lines(edges)
    neighbours = stacked(edges, held_by(edges, containers(layout), _FULL_DEPTH / 2), _ADJOINING)
    for index in np.flatnonzero(neighbours.any(axis=1)):
        yield to_centres(edges)[index, :2], np.abs(lines[neighbours[index]] - lines[index]).min() / _FULL_OFFSET


_MARKS: dict[str, Callable[[Layout], Spots]] = {
    "intersections": _intersections,
    "subjects": _subjects,
    "guides": _guides,
}


def mark_plane(layout: Layout, kinds: Collection[str], size: int) -> NDArray[np.uint8]:
    """A square picture of one channel. The strongest spot in each cell of a coarse grid fills that cell."""
    cells = np.zeros((_SPOTS_ACROSS, _SPOTS_ACROSS))
    for kind in kinds if layout.elements else ():
        for centre, strength in _MARKS[kind](layout):
            column, row = (centre * _SPOTS_ACROSS).astype(int).clip(0, _SPOTS_ACROSS - 1)
            cells[row, column] = np.clip(strength, cells[row, column], 1)
    cell_of = np.arange(size) * _SPOTS_ACROSS // size
    return (255 * cells[np.ix_(cell_of, cell_of)]).astype(np.uint8)
