"""The geometry that the criteria judge, measured once for the rubric and for the reasoning."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.geometry import collision_depths, column_lines, intersections, shared_spans, widest_blank_band
from layoutloop.layout.records import Layout
from layoutloop.layout.saliency import saliency_map, saliency_under
from layoutloop.layout.structure import Pairs, containers, copy_boxes, held_by, layered_by_style, photos, stacked
from layoutloop.params.labels import RubricParams

_FEWEST_TO_SCATTER = 3
_WIDEST_INDENT = 0.1
_NARROWEST_COLUMN = 0.25
_SAME_WIDTH = 0.005
# No accident puts two boxes this exactly in line.
_ON_PURPOSE = 0.004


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
    conventions, params = params.conventions(layout.domain), params.in_domain(layout.domain)
    layout = conventions.with_roles(layout)
    edges, is_container = layout.edges, containers(layout)
    may_hold, may_overlap = conventions.may_hold(layout), conventions.may_overlap(layout.labels)
    may_overlap = may_overlap | layered_by_style(layout)
    held = held_by(edges, may_hold, params.overlap)
    carried = held | (may_overlap & (intersections(edges, edges) > 0))
    gaps = (-shared_spans(edges, edges).min(axis=2)).clip(min=0)
    np.fill_diagonal(gaps, 1)
    has_map = layout.canvas.saliency is not None
    is_plain = ~photos(layout)  # a photo is the ground of what lies on it, and may bleed
    offsets = _OFFSETS[conventions.alignment_in(layout.domain)](layout, held, params)
    return Measures(
        collisions=collision_depths(edges, may_hold) * ~may_overlap * np.outer(is_plain, is_plain),
        saliency=saliency_under(edges, saliency_map(layout.canvas)) * is_plain if has_map else np.zeros(len(edges)),
        unused_underlays=conventions.must_hold(layout) & ~carried[~is_container].any(axis=0),
        offsets=offsets * is_plain * ~_placed_by_design(layout),
        nearest_gaps=gaps.min(axis=1),
        blank_band=widest_blank_band(edges),
    )


def _placed_by_design(layout: Layout) -> NDArray[np.bool_]:
    """Styled boxes that are exactly in line with another or with the page's centre; and badges and ornaments."""
    edges, is_styled = layout.edges, np.array([one.style is not None for one in layout.elements])
    lines = np.stack([edges[:, 1::2].mean(axis=1), edges[:, 3]], axis=1)
    is_level = np.abs(lines[:, None] - lines[None]).min(axis=2) < _ON_PURPOSE
    is_beside = (is_level & (shared_spans(edges, edges)[..., 0] <= 0)).any(axis=1)
    is_loose = [
        role == "ornament" or bool(one.style and one.style.shape == "ellipse")
        for one, role in zip(layout.elements, layout.roles, strict=True)
    ]
    nearest = _nearest(_line_distances(layout).min(axis=2), ~np.eye(len(edges), dtype=bool))
    is_in_line = np.minimum(nearest, np.abs(edges[:, ::2].mean(axis=1) - 0.5)) < _ON_PURPOSE / 4
    return is_styled & (is_beside | is_in_line | is_loose)


def _line_distances(layout: Layout) -> NDArray[np.float64]:
    """For each pair, between their left edges, their centre lines and their right edges."""
    lines = column_lines(layout.edges)
    return np.abs(lines[:, None] - lines[None])


def _group_offsets(layout: Layout, held: Pairs, params: RubricParams) -> NDArray[np.float64]:
    """How far each element is from lining up with any of its group, on any line; 0 if it is alone."""
    group = stacked(layout.edges, held, params.group_gap)
    return np.nan_to_num(_nearest(_line_distances(layout).min(axis=2), group), posinf=0)


def _column_offsets(layout: Layout, held: Pairs, params: RubricParams) -> NDArray[np.float64]:
    """Only running text must line up, and with its whole column.

    Where the column's left edge is near, that edge is the one to meet, unless the text is centred on a table, list or
    figure that it adjoins. Justified text must meet the boxes of its own width, and not merely an indented list.
    """
    edges, roles, distances = layout.edges, np.array(layout.roles), _line_distances(layout)
    group, column = stacked(edges, held, params.group_gap), stacked(edges, held, 1)
    from_left = _nearest(distances[..., 0], column)
    from_centre = _nearest(distances[..., 1], group & (roles == "picture")[None])
    from_any = np.nan_to_num(_nearest(distances.min(axis=2), column), posinf=0)
    widths = edges[:, 2] - edges[:, 0]
    justified = (np.abs(widths[:, None] - widths[None]) < _SAME_WIDTH) & (widths > _NARROWEST_COLUMN)
    from_justified = _nearest(distances[..., 0], column & justified)
    offsets = np.select(
        [from_justified < _WIDEST_INDENT, from_left < _WIDEST_INDENT],
        [from_justified, np.minimum(from_left, from_centre)],
        from_any,
    )
    return offsets * (roles == "body")


def _copy_offsets(layout: Layout, held: Pairs, params: RubricParams) -> NDArray[np.float64]:
    """Only copy must line up: with the copy of its group, or with another box that it adjoins and nearly meets.

    A text that is exactly in line with anything on the page, or with the page's centre, was put there on purpose.
    """
    edges, is_copy, distances = layout.edges, copy_boxes(layout), _line_distances(layout).min(axis=2)
    group = stacked(edges, np.zeros_like(held), params.group_gap)
    from_copy = _nearest(distances, group & is_copy[None])
    from_other = _nearest(distances, group & ~is_copy[None] & (shared_spans(edges, edges)[..., 1] <= params.overlap))
    is_meant = np.isfinite(from_copy) | (from_other < _WIDEST_INDENT)
    from_page = np.minimum(
        _nearest(distances, ~np.eye(len(edges), dtype=bool)), np.abs(edges[:, ::2].mean(axis=1) - 0.5)
    )
    return np.where(is_copy & is_meant & (from_page >= _ON_PURPOSE), np.minimum(from_copy, from_other), 0)


_OFFSETS = {"groups": _group_offsets, "columns": _column_offsets, "copy": _copy_offsets}


def _nearest(distances: NDArray[np.float64], among: NDArray[np.bool_]) -> NDArray[np.float64]:
    return np.where(among, distances, np.inf).min(axis=1)
