"""How a layout's elements belong together: which underlay holds which, and which are stacked in a column."""

import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.geometry import Edges, areas, protrusions, shared_spans
from layoutloop.layout.records import UNDERLAY, Layout

Pairs = NDArray[np.bool_]


def underlays(layout: Layout) -> NDArray[np.bool_]:
    return np.array([label == UNDERLAY for label in layout.labels], dtype=bool)


def held_by(edges: Edges, is_underlay: NDArray[np.bool_], slack: float) -> Pairs:
    """[i, j] says that underlay j holds element i, which may stick out by `slack`."""
    return (protrusions(edges) <= slack) & is_underlay[None] & ~np.eye(len(edges), dtype=bool)


def stacked(edges: Edges, held: Pairs, gap: float) -> Pairs:
    """Pairs on the same underlay, or on none, that share half of the narrower one's width, at most `gap` apart."""
    ground = np.where(held.any(axis=1), np.where(held, areas(edges)[None], np.inf).argmin(axis=1), -1)
    spans, widths = shared_spans(edges, edges), edges[:, 2] - edges[:, 0]
    in_column = spans[..., 0] >= np.minimum(widths[:, None], widths[None]) / 2
    return in_column & (spans[..., 1] >= -gap) & (ground[:, None] == ground[None]) & ~np.eye(len(edges), dtype=bool)
