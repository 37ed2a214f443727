"""The geometry that the criteria judge, measured once for the rubric and for the reasoning."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.geometry import collision_depths, column_lines, shared_spans, widest_blank_band
from layoutloop.layout.records import DOCUMENT, TEXT, Layout
from layoutloop.layout.saliency import saliency_map, saliency_under
from layoutloop.layout.structure import held_by, stacked, underlays
from layoutloop.params.labels import RubricParams

_FEWEST_TO_SCATTER = 3
_WIDEST_INDENT = 0.1
_NARROWEST_COLUMN = 0.25
_SAME_WIDTH = 0.005
_CAPTIONED = ["table", "list", "figure"]


@dataclass(frozen=True)
class Measures:
    """Arrays are indexed by element."""

    collisions: NDArray[np.float64]
    saliency: NDArray[np.float64]
    unused_underlays: NDArray[np.bool_]
    offsets: NDArray[np.float64]
    nearest_gaps: NDArray[np.float64]
    blank_band: float

    @property
    def scatter(self) -> float:
        """The median gap from an element to its nearest neighbour. Fewer than three cannot be scattered."""
        return float(np.median(self.nearest_gaps)) if len(self.nearest_gaps) >= _FEWEST_TO_SCATTER else 0.0


def measure(layout: Layout, params: RubricParams) -> Measures:
    """For a layout with at least one element."""
    edges, is_underlay = layout.edges, underlays(layout)
    held = held_by(edges, is_underlay, params.overlap)
    gaps = (-shared_spans(edges, edges).min(axis=2)).clip(min=0)
    np.fill_diagonal(gaps, 1)
    has_map = layout.canvas.saliency is not None
    return Measures(
        collisions=collision_depths(edges, is_underlay),
        saliency=saliency_under(edges, saliency_map(layout.canvas)) if has_map else np.zeros(len(edges)),
        unused_underlays=is_underlay & ~held[~is_underlay].any(axis=0),
        offsets=_offsets(layout, held, params.group_gap),
        nearest_gaps=gaps.min(axis=1),
        blank_band=widest_blank_band(edges),
    )


def _offsets(layout: Layout, held: NDArray[np.bool_], group_gap: float) -> NDArray[np.float64]:
    """How far each element is from lining up with any of its group, on the left, centre or right; 0 if it is alone.

    In a document only running text must line up, and with its whole column. Where the column's left edge is near,
    that edge is the one to meet, unless the text is centred on a table, list or figure that it adjoins. Justified text
    must meet the boxes of its own width, and not merely an indented list.
    """
    edges, labels = layout.edges, np.array(layout.labels)
    lines = column_lines(edges)
    distances = np.abs(lines[:, None] - lines[None])
    group = stacked(edges, held, group_gap)
    if layout.domain != DOCUMENT:
        return np.nan_to_num(_nearest(distances.min(axis=2), group), posinf=0)
    column = stacked(edges, held, 1)
    from_left = _nearest(distances[..., 0], column)
    from_centre = _nearest(distances[..., 1], group & np.isin(labels, _CAPTIONED)[None])
    from_any = np.nan_to_num(_nearest(distances.min(axis=2), column), posinf=0)
    widths = edges[:, 2] - edges[:, 0]
    justified = (np.abs(widths[:, None] - widths[None]) < _SAME_WIDTH) & (widths > _NARROWEST_COLUMN)
    from_justified = _nearest(distances[..., 0], column & justified)
    offsets = np.select(
        [from_justified < _WIDEST_INDENT, from_left < _WIDEST_INDENT],
        [from_justified, np.minimum(from_left, from_centre)],
        from_any,
    )
    return offsets * (labels == TEXT)


def _nearest(distances: NDArray[np.float64], among: NDArray[np.bool_]) -> NDArray[np.float64]:
    return np.where(among, distances, np.inf).min(axis=1)
