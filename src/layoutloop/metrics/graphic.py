"""Metrics of boxes alone. docs/metrics.md gives each definition and its source."""

import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.geometry import Edges, areas, intersections, ious, to_centres

SMALLEST_AREA = 0.001

_STRICT = 1 - 2**-23


def pair_ious(edges: Edges) -> NDArray[np.float64]:
    return ious(edges, edges)[np.tri(len(edges), k=-1, dtype=bool)]


def underlay_coverage(edges: Edges, is_underlay: NDArray[np.bool_]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """UndL and UndS: the largest share of a foreground box that each underlay holds, and whether that is all of it."""
    foreground = edges[~is_underlay]
    coverage = (intersections(edges[is_underlay], foreground) / areas(foreground)).max(axis=1, initial=0)
    return coverage, coverage >= _STRICT


def line_distances(edges: Edges, *, clip_edges: bool) -> NDArray[np.float64]:
    """For each box, the least distance from one of its six lines to the same line of another box."""
    lines = np.hstack([edges.clip(0, 1) if clip_edges else edges, to_centres(edges)[:, :2]])
    distances = np.abs(lines[:, None] - lines[None]).min(axis=2)
    np.fill_diagonal(distances, 1)
    nearest = distances.min(axis=1)
    return np.where(nearest < 1, nearest, 0)


def overlap(edges: Edges) -> float:
    """The mean share of a box that lies under other boxes, each counted."""
    shared, own = intersections(edges, edges), areas(edges)
    np.fill_diagonal(shared, 0)
    return float(np.divide(shared.sum(axis=1), own, out=np.zeros_like(own), where=own > 0).mean())
