"""Metrics of boxes alone, Max IoU and diversity among them. docs/metrics.md gives each definition and its source."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from layoutloop.layout.geometry import Edges, areas, intersections, ious, to_centres
from layoutloop.layout.records import Layout

SMALLEST_AREA = 0.001

_STRICT = 1 - 2**-23
_PAIRS_AT_ONCE = 2**20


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


def _best_matching(scores: np.ndarray) -> np.ndarray:
    return scores[linear_sum_assignment(scores, maximize=True)]


def _by_labels(layouts: Sequence[Layout]) -> dict[tuple[str, ...], list[np.ndarray]]:
    groups = defaultdict(list)
    for layout in layouts:
        if layout.elements:
            groups[tuple(sorted(layout.labels))].append(layout.edges[np.argsort(layout.labels)])
    return groups


def max_iou(generated: Sequence[Layout], real: Sequence[Layout]) -> tuple[float | None, float]:
    """The mean score of the best one-to-one matching, and the share of `generated` that found a match."""
    matched = matched_ious(generated, real)
    return (float(np.mean(matched)) if matched else None), len(matched) / max(len(generated), 1)


def matched_ious(generated: Sequence[Layout], real: Sequence[Layout]) -> list[float]:
    references, matched = _by_labels(real), []
    for labels, group in _by_labels(generated).items():
        if labels not in references:
            continue
        same_label, others = np.equal.outer(labels, labels), references[labels]
        step = max(_PAIRS_AT_ONCE // same_label.size, 1)
        batches = [np.concatenate(others[start : start + step]) for start in range(0, len(others), step)]
        scores = [
            [
                _best_matching(pair * same_label).mean()
                for batch in batches
                for pair in np.hsplit(ious(edges, batch), len(batch) // len(labels))
            ]
            for edges in group
        ]
        matched += _best_matching(np.array(scores)).tolist()
    return matched


def diversity(first: Sequence[Layout], second: Sequence[Layout]) -> float | None:
    """One less the Max IoU of two answers to each brief: 0 if a model always gives the same answer."""
    likeness = [max_iou([one], [other])[0] for one, other in zip(first, second, strict=True)]
    defined = [value for value in likeness if value is not None]
    return 1 - float(np.mean(defined)) if defined else None
