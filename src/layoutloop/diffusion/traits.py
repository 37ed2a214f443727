"""Ours: what the model knows of an element besides its class. All are 0 for an element of which nothing is known."""

import math
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from layoutloop.export.drawing import ALIGNS, copy_in_style
from layoutloop.layout.geometry import Edges, clear_of, from_boxes, hull, to_centres
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import NO_STYLE, Brief, Canvas, Element, Part, Role

_ROLES, _SIDES = get_args(Role), get_args(Part)
_OF_COPY, _OF_PICTURE, _OF_GUIDE = 6, 12, 13
TRAITS = len(_ROLES) + 2 + _OF_COPY + _OF_PICTURE + _OF_GUIDE + 6 + len(_SIDES)

# In ems: a letter of an unknown font, and a usual text.
_LETTER, _USUAL_TEXT = 0.55, 10
_USUAL_SIDE = 600


def traits_of(brief: Brief) -> NDArray[np.float32]:
    """A row for each element. The canvas's own traits stand in every row."""
    canvas, shared = brief.canvas, _of_canvas(brief.canvas)
    rows = [
        [*_of_kind(one), *_of_copy(one), *_of_picture(one), *_of_guide(one, canvas), *shared] for one in brief.elements
    ]
    return np.array(rows, dtype=np.float32).reshape(-1, TRAITS)


def _of_kind(element: Element) -> list[float]:
    style = element.style or NO_STYLE
    is_label = element.text and (element.role == "button" or style.fill or style.outline)
    return [*(2.0 * (element.role == role) for role in _ROLES), bool(is_label), 2.0 * (style.shape == "ellipse")]


def _of_copy(element: Element) -> list[float]:
    """Its length and its longest word's, which decide its lines; and its alignment."""
    if not (words := (element.text or "").split()):
        return [0.0] * _OF_COPY
    style, longest = element.style or NO_STYLE, max(words, key=len)
    ems = _LETTER * element.copy_length
    if style.font:
        ems = copy_in_style(element.text or "", style).wrap(math.inf)[0].width if "\n" not in str(element.text) else ems
    length, word = math.log(max(ems, 0.5) / _USUAL_TEXT), ems * len(longest) / len(" ".join(words))
    aligns = (2.0 * (style.align == name) for name in ALIGNS)
    return [2 * length, min(ems / _USUAL_TEXT, 6), min(word, 12) / 3, *aligns]


def _of_picture(element: Element) -> list[float]:
    """Its shape, and where its subject and its faces are."""
    if element.image is None:
        return [0.0] * _OF_PICTURE
    size = picture_size(element.image)

    def place(boxes: Edges) -> list[float]:
        return [1.0, *(4 * (hull(boxes) / np.tile(size, 2)).clip(0, 1) - 2)] if len(boxes) else [0.0] * 5

    marks = (from_boxes(boxes or ()) for boxes in (element.focus and [element.focus], element.faces))
    return [1.0, 2 * math.log(size[0] / size[1]), *(value for boxes in marks for value in place(boxes))]


def _of_guide(element: Element, canvas: Canvas) -> list[float]:
    """Where the guide's canvas has nearly this one's shape, its box can be taken as it is."""
    if element.guide is None or canvas.guide is None:
        return [0.0] * _OF_GUIDE
    edges = (from_boxes(element.guide) / np.tile(canvas.guide, 2)).clip(0, 1)
    geometry, own = 2 * to_centres(edges)[0] - 1, math.log(canvas.guide[0] / canvas.guide[1])
    change = math.log(canvas.width / canvas.height) - own
    nearness, sides = math.exp(-((change / 0.35) ** 2)), np.log((edges[0, 2:] - edges[0, :2]).clip(min=0.01))
    return [1.0, 2 * own, nearness, *(3 * geometry), *(3 * nearness * geometry), *(sides + 1.5)]


def _of_canvas(canvas: Canvas) -> list[float]:
    """Its size, since type has a least size in pixels; what its clear zones take; and the side that has the copy."""
    whole = np.array([0, 0, canvas.width, canvas.height])
    taken = np.abs(clear_of(whole, from_boxes(canvas.keep_clear or ())) - whole) / np.tile(whole[2:], 2)
    side = canvas.look and canvas.look.side
    sides = np.log(whole[2:] / _USUAL_SIDE)
    return [*sides, *(10 * taken), *(2.0 * (side == one) for one in _SIDES)]
