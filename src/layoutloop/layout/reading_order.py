"""The order in which a person reads a layout: down each column, and an underlay after what it holds."""

import numpy as np

from layoutloop.layout.geometry import intersections
from layoutloop.layout.records import UNDERLAY, Layout

# Neighbours in annotated pages often overlap by a hair, which must not fuse their rows or columns.
_SLACK = 0.01

_Boxes = list[list[float]]


def reading_order(layout: Layout) -> list[int]:
    edges, labels = layout.edges, layout.labels
    foreground = _read([index for index, label in enumerate(labels) if label != UNDERLAY], edges.tolist())
    shared = intersections(edges, edges[foreground])
    ranks: dict[int, tuple[float, ...]] = {index: (rank, 0) for rank, index in enumerate(foreground)}
    for index, label in enumerate(labels):
        if label == UNDERLAY:
            held = np.flatnonzero(shared[index])
            ranks[index] = (held[-1] if held.size else len(labels), 1, *edges[index])
    return sorted(ranks, key=ranks.__getitem__)


def _read(indices: list[int], boxes: _Boxes) -> list[int]:
    if len(indices) < 2:
        return indices
    parts = _cut(indices, boxes, axis=0)
    if len(parts) == 1:
        parts = []
        for band in _cut(indices, boxes, axis=1):
            # A gap that happens to cross all columns does not end them.
            if parts and len(_cut(parts[-1] + band, boxes, axis=0)) > 1:
                parts[-1] += band
            else:
                parts.append(band)
    if len(parts) == 1:
        first, *rest = sorted(indices, key=lambda index: (boxes[index][1], boxes[index]))
        parts = [[first], rest]
    return [index for part in parts for index in _read(part, boxes)]


def _cut(indices: list[int], boxes: _Boxes, axis: int) -> list[list[int]]:
    """Splits the boxes wherever a clear line runs between them."""
    parts: list[list[int]] = []
    reached = -np.inf
    for index in sorted(indices, key=lambda index: (boxes[index][axis], boxes[index])):
        if boxes[index][axis] >= reached - _SLACK:
            parts.append([])
        parts[-1].append(index)
        reached = max(reached, boxes[index][axis + 2])
    return parts
