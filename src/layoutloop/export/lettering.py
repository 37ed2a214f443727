"""Gives each text of a layout its size, its weight, its lines and its alignment."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from layoutloop.export.colours import BLACK
from layoutloop.export.fonts import Fonts
from layoutloop.export.poster import Box, Text
from layoutloop.export.roles import copy_places
from layoutloop.export.typesetting import SMALLEST_TYPE, copy_of
from layoutloop.layout.geometry import column_lines
from layoutloop.layout.records import DOCUMENT, Layout
from layoutloop.layout.structure import containers, held_by, stacked

GROUP_GAP = 0.07
HELD_SLACK = 0.002

_BELOW_HEADLINE, _STILL_A_HEADLINE, _DOCUMENT_BODY = 0.72, 0.55, 0.02
_NEARLY_THE_SAME = 1.2
_ALIGNED = 0.004
_BUTTON_INSET = 0.2


def columns(layout: Layout) -> NDArray[np.int32]:
    """For each element, the number of the stack that it is in."""
    if not layout.elements:
        return np.zeros(0, dtype=np.int32)
    held = held_by(layout.edges, containers(layout), HELD_SLACK)
    return connected_components(stacked(layout.edges, held, GROUP_GAP))[1]


def alignment_of(edges: NDArray[np.float64]) -> float:
    """The line that a stack's boxes share best. If several will do, the nearest side of the canvas decides."""
    lines = column_lines(edges)
    spreads = np.abs(lines - np.median(lines, axis=0)).mean(axis=0)
    nearest_side = int(np.digitize(lines[:, 1].mean(), (0.42, 0.58)))
    return (nearest_side if spreads[nearest_side] <= spreads.min() + _ALIGNED else int(spreads.argmin())) / 2


def set_type(layout: Layout, fonts: Fonts, names: list[str]) -> dict[int, Text]:
    """By the element's place. The headline is bold, as is a button, or a text alone on a container."""
    roles, given = layout.roles, {place: layout.elements[place].box for place in copy_places(layout)}
    boxes = {place: _label_room(box) if roles[place] == "button" else box for place, box in given.items() if box}
    if not boxes:
        return {}
    held, stacks = held_by(layout.edges, containers(layout), HELD_SLACK), columns(layout)
    is_alone = held[:, held.sum(axis=0) == 1].sum(axis=1) > 0
    is_alone |= np.array(roles) == "button"
    texts = {place: layout.elements[place].text or "" for place in boxes}
    plain = {place: copy_of(texts[place], fonts, False).largest_size(*box[2:]) for place, box in boxes.items()}
    # In a layout that was drawn without regard to the order of its texts, the first may be small print.
    headline, largest = next(iter(boxes)), max(plain, key=plain.__getitem__)
    if roles[headline] != "headline" and plain[headline] < _STILL_A_HEADLINE * plain[largest]:
        headline = largest
    is_body = {place: layout.domain == DOCUMENT and roles[place] != "headline" for place in boxes}
    is_bold = {place: not is_body[place] and (place == headline or bool(is_alone[place])) for place in boxes}
    copies = {place: copy_of(texts[place], fonts, is_bold[place]) for place in boxes}
    sizes = _hierarchy({place: copies[place].largest_size(*box[2:]) for place, box in boxes.items()}, headline)
    lettering, body = {}, max(_DOCUMENT_BODY * layout.canvas.width, SMALLEST_TYPE)
    for place, box in boxes.items():
        size = max(min(sizes[place], body if is_body[place] else np.inf), 0.01)
        lines = copies[place].balanced(box[2] / size + 1e-9)
        align = 0 if is_body[place] else 0.5 if is_alone[place] else alignment_of(layout.edges[stacks == stacks[place]])
        lettering[place] = Text(names[place], box, copies[place], lines, size, align, BLACK)
    return lettering


def _label_room(button: Box) -> Box:
    left, top, width, height = button
    inset = _BUTTON_INSET * min(width, height)
    return left + inset, top + inset, width - 2 * inset, height - 2 * inset


def _hierarchy(largest: Mapping[int, float], headline: int) -> dict[int, float]:
    """The others stay well below the headline, and sizes that nearly agree become one."""
    sizes, step = {headline: largest[headline]}, 0.0
    for place in sorted(largest.keys() - {headline}, key=largest.__getitem__):
        size = min(largest[place], max(_BELOW_HEADLINE * largest[headline], SMALLEST_TYPE))
        step = step if size <= _NEARLY_THE_SAME * step and step >= SMALLEST_TYPE else size
        sizes[place] = step
    return sizes
