"""How a layout's elements belong together: which container holds which, and which are stacked in a column."""

import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.geometry import (
    Edges,
    areas,
    from_boxes,
    from_centres,
    protrusions,
    shared_spans,
    to_box,
    to_centres,
)
from layoutloop.layout.records import COPY_ROLES, NO_STYLE, Brief, Element, Layout

Pairs = NDArray[np.bool_]

_UPRIGHT = 20  # degrees


def is_turned(element: Element) -> bool:
    """So far that its box no longer says where it is."""
    style = element.style or NO_STYLE
    return abs(((style.rotation or 0) + 90) % 180 - 90) > _UPRIGHT and style.shape != "ellipse"


def turned(edges: Edges, element: Element) -> Edges:
    """The upright box around a part of the element, in pixels, once that is turned about the element's centre."""
    if not (is_turned(element) and element.box and element.style):
        return edges
    angle = np.radians(element.style.rotation or 0)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    (middle, size), (pivot, _) = to_centres(np.vstack([edges, from_boxes(element.box)])).reshape(2, 2, 2)
    return from_centres(np.hstack([pivot + rotation @ (middle - pivot), np.abs(rotation) @ size])[None])[0]


def upright(layout: Layout) -> Layout:
    """To be measured, and not drawn: each turned box gives way to the upright one around it."""
    if not any(map(is_turned, layout.elements)):
        return layout
    elements = (
        one.model_copy(update={"box": to_box(turned(from_boxes(one.box)[0], one))}) if one.box else one
        for one in layout.elements
    )
    return layout.model_copy(update={"elements": tuple(elements)})


def containers(brief: Brief) -> NDArray[np.bool_]:
    return np.array([role == "container" for role in brief.roles], dtype=bool)


def photos(brief: Brief) -> NDArray[np.bool_]:
    return np.array([role == "photo" for role in brief.roles], dtype=bool)


def copy_boxes(brief: Brief) -> NDArray[np.bool_]:
    """By their roles, whether or not their words are known."""
    return np.array([role in COPY_ROLES for role in brief.roles], dtype=bool)


def layered_by_style(brief: Brief) -> Pairs:
    """Pairs whose styles say that one is meant to lie on the other: an ornament behind it, or a badge on a picture."""
    styles, roles = [one.style or NO_STYLE for one in brief.elements], np.array(brief.roles)
    layers = np.array([np.nan if one.layer is None else one.layer for one in styles], dtype=float)
    is_badge = np.array([bool(one.fill and (one.shape == "ellipse" or one.rotation)) for one in styles], dtype=bool)
    pairs = (roles == "ornament")[:, None] & (layers[:, None] <= layers) | np.outer(is_badge, roles == "picture")
    return pairs | pairs.T


def held_by(edges: Edges, may_hold: NDArray[np.bool_], slack: float) -> Pairs:
    """[i, j] says that j holds i, which may stick out by `slack`. `may_hold` is by element or by pair."""
    return (protrusions(edges) <= slack) & may_hold & ~np.eye(len(edges), dtype=bool)


def stacked(edges: Edges, held: Pairs, gap: float) -> Pairs:
    """Pairs on the same container, or on none, that share half of the narrower one's width, at most `gap` apart."""
    ground = np.where(held.any(axis=1), np.where(held, areas(edges)[None], np.inf).argmin(axis=1), -1)
    spans, widths = shared_spans(edges, edges), edges[:, 2] - edges[:, 0]
    in_column = spans[..., 0] >= np.minimum(widths[:, None], widths[None]) / 2
    return in_column & (spans[..., 1] >= -gap) & (ground[:, None] == ground[None]) & ~np.eye(len(edges), dtype=bool)
