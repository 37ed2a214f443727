"""Fits new copy into an ad's styles: it wraps first, and then shrinks within a bound."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from layoutloop.adapting.parts import (
    Kind,
    Part,
    area,
    around,
    centre,
    edges_of,
    has_shape,
    is_effect,
    moved,
    restyled,
    style_of,
)
from layoutloop.errors import UserError
from layoutloop.export.drawing import ALIGNS, DESCENT, LINE_HEIGHT, copy_in_style, set_copy
from layoutloop.export.typesetting import SMALLEST_TYPE, Copy
from layoutloop.layout.geometry import Edges
from layoutloop.layout.records import Element, Style
from layoutloop.layout.structure import is_turned

# Of the ad's size, for copy and for a label. A badge may also grow.
LEAST_SHRINK, LEAST_LABEL_SHRINK, MOST_GROWTH = 0.7, 0.6, 1.3
MOST_MORE_LINES = 4

_STEP, _SHORTEST_LINE = 0.05, 0.35
_FEW_LINES = 3  # body copy that has no more is balanced too
_LEAST_SIZES = {"headline": 16, "price": 14}
_LEAST_OF_SHORT_SIDE, _MOST_OF_SHORT_SIDE = 0.014, 0.27
# In ems: the room beside a button's label, and the height of its capitals.
_LEAST_PADDING, _MOST_PADDING, _CAPITALS = 0.7, 1.3, 0.75
# How far towards its edge the words in an ellipse may reach, and those in a star.
_IN_ELLIPSE, _IN_PICTURE = 0.77, 0.68
_LOOSEST_LINES = 1.5  # ems
_LEAST_LOGO = 34  # pixels, as the mean of its sides


class TooLong(UserError):
    def __init__(self, element: Element) -> None:
        words = " ".join((element.text or "").split())
        shown = words if len(words) <= 40 else f"{words[:39]}…"
        role = (element.role or "text").replace("_", " ")
        super().__init__(f"the {role} '{shown}' does not fit, even in the smallest type that the ad allows; shorten it")


class Fit(NamedTuple):
    """The size of the type, and of the whole part. `measure` is the width of a label's lines.

    It `has_hole` if a line before the last is far shorter than the others.
    """

    size: float
    width: float
    height: float
    lines: int = 1
    measure: float | None = None
    has_hole: bool = False


@lru_cache(maxsize=256)
def _copy(text: str, style: Style) -> Copy:
    return copy_in_style(text, style)


def measured(element: Element, size: float, width: float = math.inf) -> Fit:
    style = style_of(element)
    lines = _copy(element.text or "", style).wrap(width / size)
    height = len(lines) * size * _line_height(element, len(lines))
    widest = max(line.width for line in lines)
    has_hole = any(line.width < _SHORTEST_LINE * widest and not line.ends_paragraph for line in lines[1:])
    return Fit(size, size * widest, height, len(lines), has_hole=has_hole)


def _line_height(element: Element, lines: int) -> float:
    """An ad of one line says nothing of what keeps two apart. Arabic, say, needs more than the usual."""
    style = style_of(element)
    own, needed = style.line_height or LINE_HEIGHT, _copy(element.text or "", style).leading
    return max(own, min(needed, _LOOSEST_LINES)) if lines > 1 and needed > LINE_HEIGHT else own


def mark_scale(part: Part, scale: float) -> float:
    """A logo stays legible, and so do the texts of a badge."""
    if texts := [one for one in part.followers if one.text]:
        return max(scale, *(least_size(one, 0) / (style_of(one).size or 1) for one in texts))
    if part.element.role != "logo":
        return scale
    return max(scale, min(_LEAST_LOGO / np.sqrt(area(part.edges)), 1))


def least_size(element: Element, short_side: float) -> float:
    """Type that the ad itself has smaller stays so."""
    least = max(_LEAST_SIZES.get(element.role or "", SMALLEST_TYPE), _LEAST_OF_SHORT_SIDE * short_side)
    least = min(least, max(_MOST_OF_SHORT_SIDE * (short_side or math.inf), SMALLEST_TYPE))
    return min(least, style_of(element).size or least)


def _sizes(element: Element, scale: float, bound: float, short_side: float) -> list[float]:
    """From the largest down."""
    least, size = least_size(element, short_side), (style_of(element).size or 0) * scale
    return list(dict.fromkeys(max(size * share, least) for share in np.arange(1, bound - _STEP / 2, -_STEP).tolist()))


def _insets(part: Part, scale: float) -> Edges:
    return scale * np.array((has_shape(part.own) and part.style.padding) or (0, 0, 0, 0), dtype=float)


def fit_copy(
    part: Part, scale: float, width: float, short_side: float, free_lines: int, line_cost: float
) -> Fit | None:
    """Each line's height past `free_lines` is worth shrinking the type by the share `line_cost`."""
    if part.element.text == part.own.text and scale == 1 and abs(width - part.size[0]) < 0.1:
        return Fit(part.style.size or 0, width, float(part.size[1]), part.lines)
    insets = _insets(part, scale).reshape(2, 2).sum(axis=0)
    sizes = _sizes(part.element, scale, LEAST_SHRINK, short_side)
    fits = (measured(part.element, size, width - insets[0] + 0.01) for size in sizes)
    most = part.lines if part.element.role in ("price", "button") else max(part.lines + MOST_MORE_LINES, free_lines)
    best = min(
        (one for one in fits if one.width <= width - insets[0] + 0.01 and one.lines <= most),
        key=lambda one: (one.has_hole, line_cost * max(one.lines * one.size - free_lines * sizes[0], 0) - one.size),
        default=None,
    )
    if best is None or not has_shape(part.own):
        return best
    # A band keeps the air that the ad has around its lines.
    spare = max(scale * (part.size[1] - set_copy(part.own).block[3]), insets[1])
    return best._replace(width=best.width + insets[0], height=max(best.height + spare, scale * part.size[1]))


def fit_label(part: Part, scale: float, widest: float, short_side: float) -> Fit | None:
    """A button grows with its words. A badge keeps its shape, and its words shrink before it grows much."""
    element, own = part.element, part.style.size or 0
    sizes = _sizes(element, scale, LEAST_LABEL_SHRINK, short_side)
    if element.text == part.own.text and sizes[0] == own * scale and scale * part.size[0] <= widest:
        return Fit(sizes[0], *(scale * part.size).tolist())
    if is_turned(element):
        own_fit = fitted_in_place(moved(element, scale * edges_of(element), scale), short_side)
        return Fit(style_of(own_fit).size or 0, *(scale * part.size).tolist())
    shapes = (part.own, *(one for one in part.followers if not is_effect(one)))
    reach = _IN_ELLIPSE if any(style_of(one).shape == "ellipse" for one in shapes) else None
    if any(one.image for one in shapes) and part.size[0] < 2 * part.size[1]:
        reach = _IN_PICTURE
    options: list[tuple[float, Fit]] = []
    for size in sizes:
        whole = measured(element, size)
        for share in (1, 0.75, 0.6, 0.45):
            text = measured(element, size, share * whole.width + 0.01)
            cost = 1 - size / sizes[0] + (0.25 if reach else 0.5) * (text.lines - whole.lines)
            if reach:
                ink = (text.width, text.height - text.height / text.lines + _CAPITALS * size)
                grown = max(float(np.hypot(*(ink / part.size))) / reach, scale)
                width, height = (grown * part.size).tolist()
                cost += 1.5 * (grown / scale - 1)
                if grown > MOST_GROWTH * max(scale, sizes[0] / own):
                    continue
            else:
                usual = (part.size[0] - measured(part.own, own).width) / 2 / own
                is_square = part.size[0] < 1.5 * part.size[1]
                padding = size * float(np.clip(usual, _LEAST_PADDING, _LEAST_PADDING if is_square else _MOST_PADDING))
                width = max(min(max(scale * part.size[0], text.width + 2 * padding), widest), 0)
                width = max(width, text.width + 2 * _LEAST_PADDING * size)
                air = (
                    min(part.size[1] / own - whole.height / whole.lines / size, 0.8) * size
                    if not part.lead_in
                    else size
                )
                height = max(scale * part.size[1], text.height + max(air, 0))
                cost += is_square * 1.5 * (width / scale / part.size[0] - 1)
            if width <= widest + 0.01:
                options.append((cost, Fit(size, width, height, text.lines, text.width)))
    return min(options, default=(0, None))[1]


def fitted_in_place(element: Element, short_side: float) -> Element:
    """For copy whose box cannot change."""
    element = restyled(element, wrap="wrap")
    for size in _sizes(element, 1, LEAST_LABEL_SHRINK, short_side):
        text = set_copy(smaller := restyled(element, size=size))
        if text.fits or (len(text.lines) == 1 and text.block[2] <= text.box[2]):
            return smaller
    raise TooLong(element)


def placed(part: Part, fit: Fit | None, edges: Edges, scale: float) -> list[Element]:
    """The part's elements at those edges."""
    element, is_same = part.element, part.element.text == part.own.text
    if part.kind in (Kind.FIGURE, Kind.MARK) or (part.kind is Kind.LABEL and fit and fit.measure is None):
        scale = float((edges[2] - edges[0]) / max(part.size[0], 1e-6))
    if is_turned(element):
        own = edges_of(element)
        element = moved(element, around(centre(edges), scale * (own[2:] - own[:2])), scale)
        return part.with_followers(restyled(element, size=fit.size) if fit else element, edges, scale)
    if fit and is_same and fit.size == part.style.size and np.allclose(edges, part.edges, atol=0.1):
        return [element, *part.followers]
    element, usual = moved(element, edges, scale), part.style.line_height or LINE_HEIGHT
    if fit and (more := _line_height(element, fit.lines) - usual):
        element = restyled(
            element, line_height=usual + more, baseline=(part.style.baseline or usual - DESCENT) + more / 2
        )
    if fit and part.kind is Kind.COPY:
        is_as_before = is_same and fit.size == part.style.size and np.allclose(edges[::2], part.edges[::2], atol=1)
        is_balanced = (element.role != "body" or fit.lines <= _FEW_LINES) and not is_as_before
        wrap = "balance" if is_balanced or part.style.wrap == "balance" else "wrap"
        left, top, right, bottom = _insets(part, scale).tolist()
        align = ALIGNS[part.style.align or "left"]  # boxes are rounded, which must not break a line that just fits
        element = restyled(
            element, size=fit.size, wrap=wrap, padding=(left - align / 10, top, right - (1 - align) / 10, bottom)
        )
    elif fit and fit.measure is not None:
        side = (fit.width - fit.measure) / 2 - 0.5
        element = restyled(element, size=fit.size, wrap="balance", padding=(side, 0, side, 0), valign="middle")
        element = restyled(element, align="centre")
    if part.style.radius and 2 * part.style.radius >= part.size.min() - 1:  # a pill stays one
        element = restyled(element, radius=float(min(edges[2:] - edges[:2])) / 2)
    return part.with_followers(element, edges, scale)
