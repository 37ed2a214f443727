"""Measurements on `Edges`: rows of left, top, right and bottom, as fractions of the canvas."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Edges = NDArray[np.float64]

INWARDS = np.array([1.0, 1.0, -1.0, -1.0])
Matrix = NDArray[np.float64]


def from_boxes(boxes: ArrayLike) -> Edges:
    """From rows of left, top, width and height, in the same unit."""
    return np.array(boxes, dtype=np.float64).reshape(-1, 2, 2).cumsum(axis=1).reshape(-1, 4)


def to_box(edges: ArrayLike) -> tuple[float, float, float, float]:
    left, top, right, bottom = np.asarray(edges, dtype=np.float64).tolist()
    return left, top, right - left, bottom - top


def hull(edges: Edges) -> Edges:
    """The one box around them all."""
    return np.hstack([edges[:, :2].min(axis=0), edges[:, 2:].max(axis=0)])


def from_centres(centres: NDArray[np.float64]) -> Edges:
    """From rows of centre x, centre y, width and height."""
    return np.hstack([centres[:, :2] - centres[:, 2:] / 2, centres[:, :2] + centres[:, 2:] / 2])


def to_centres(edges: Edges) -> NDArray[np.float64]:
    return np.hstack([(edges[:, :2] + edges[:, 2:]) / 2, edges[:, 2:] - edges[:, :2]])


def areas(edges: Edges) -> NDArray[np.float64]:
    return (edges[:, 2] - edges[:, 0]) * (edges[:, 3] - edges[:, 1])


def shared_spans(first: Edges, second: Edges) -> NDArray[np.float64]:
    """For each pair, the width and the height that they share. A negative value is the gap between them."""
    return np.minimum(first[:, None, 2:], second[None, :, 2:]) - np.maximum(first[:, None, :2], second[None, :, :2])


def intersections(first: Edges, second: Edges) -> Matrix:
    spans = np.maximum(shared_spans(first, second), 0)
    return spans[..., 0] * spans[..., 1]


def ious(first: Edges, second: Edges) -> Matrix:
    shared = intersections(first, second)
    union = areas(first)[:, None] + areas(second)[None] - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)


def protrusions(edges: Edges) -> Matrix:
    """[i, j] is how far box i sticks out of box j, on its worst side; at most 0 if it lies inside."""
    outward = edges * (-1, -1, 1, 1)
    return (outward[:, None] - outward[None]).max(axis=2)


def collision_depths(edges: Edges, may_hold: NDArray[np.bool_]) -> Matrix:
    """For each pair, the lesser side of their intersection; if one may hold the other, at most what sticks out."""
    depths = shared_spans(edges, edges).min(axis=2)
    depths = np.minimum(depths, np.where(may_hold, protrusions(edges), np.inf))
    depths = np.minimum(depths, depths.T).clip(min=0)
    np.fill_diagonal(depths, 0)
    return depths


def column_lines(edges: Edges) -> NDArray[np.float64]:
    """The left edge, the centre line and the right edge of each box."""
    return np.stack([edges[:, 0], (edges[:, 0] + edges[:, 2]) / 2, edges[:, 2]], axis=1)


def covered_area(edges: Edges) -> float:
    """The share of the canvas under at least one box."""
    edges = edges.clip(0, 1)
    xs, ys = np.sort(edges[:, 0::2], axis=None), np.sort(edges[:, 1::2], axis=None)
    in_columns = (edges[:, 0, None] <= xs[:-1]) & (xs[1:] <= edges[:, 2, None])
    in_rows = (edges[:, 1, None] <= ys[:-1]) & (ys[1:] <= edges[:, 3, None])
    return float((ys[1:] - ys[:-1]) @ (in_rows.T @ in_columns) @ (xs[1:] - xs[:-1]))


def widest_blank_band(edges: Edges) -> float:
    """The widest strip, across or down the whole canvas, that no box enters."""
    widest = 0.0
    for axis in (0, 1):
        reached = 0.0
        for start, end in [*sorted(edges[:, axis::2].clip(0, 1).tolist()), [1.0, 1.0]]:
            widest, reached = max(widest, start - reached), max(reached, end)
    return widest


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
