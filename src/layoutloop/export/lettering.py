"""Gives each text of a layout its size, its weight, its lines and its alignment."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from layoutloop.export.colours import BLACK
from layoutloop.export.fonts import Fonts
from layoutloop.export.poster import Box, Text
from layoutloop.export.roles import captions, copy_roles
from layoutloop.export.typesetting import SMALLEST_TYPE, Copy, copy_of
from layoutloop.layout.geometry import Edges, areas, column_lines
from layoutloop.layout.records import DOCUMENT, Align, Layout, Role
from layoutloop.layout.structure import Pairs, containers, held_by, stacked

GROUP_GAP = 0.07
HELD_SLACK = 0.002
ALIGNS: dict[Align, float] = {"left": 0.0, "centre": 0.5, "right": 1.0}
# Of a button's height, above and below its label. The second is for a label that would else be too small.
BUTTON_INSET, TIGHT_INSET = 0.26, 0.17

_BOLD: tuple[Role, ...] = ("headline", "price", "button")
_BELOW_HEADLINE, _STILL_A_HEADLINE, _DOCUMENT_BODY = 0.6, 0.3, 0.02
_NEARLY_THE_SAME = 1.2
_ALIGNED = 0.004


def copy_in_role(text: str | None, role: Role, fonts: Fonts) -> Copy:
    return copy_of(text or "", fonts.for_role(role), role in _BOLD)


def columns(layout: Layout) -> NDArray[np.intp]:
    """For each element, the stack that it is in."""
    edges = layout.edges
    return stack_of_each(edges, held_by(edges, containers(layout), HELD_SLACK))


def stack_of_each(edges: Edges, held: Pairs) -> NDArray[np.intp]:
    """A stack goes by the place of its first element."""
    if not len(edges):
        return np.zeros(0, dtype=np.intp)
    joined = stacked(edges, held, GROUP_GAP) | np.eye(len(edges), dtype=bool)
    return np.linalg.matrix_power(joined, len(edges)).argmax(axis=1)


def alignment_of(edges: NDArray[np.float64], usual: float | None = None) -> float:
    """The line that a stack's boxes share best. If several will do, the usual one, or else the nearest side."""
    lines = column_lines(edges)
    spreads = np.abs(lines - np.median(lines, axis=0)).mean(axis=0)
    preferred = int(np.digitize(lines[:, 1].mean(), (0.42, 0.58)) if usual is None else 2 * usual)
    return (preferred if spreads[preferred] <= spreads.min() + _ALIGNED else int(spreads.argmin())) / 2


def _alignment_in(stack: NDArray[np.float64], own: NDArray[np.float64], usual: float | None) -> float:
    """Where a stack has no one line, as in a template with boxes side by side, each text takes one that it shares."""
    shared = (np.abs(column_lines(stack) - column_lines(own[None])) <= _ALIGNED).sum(axis=0)
    align = alignment_of(stack, usual)
    if shared[int(2 * align)] == len(stack) or shared.max() == 1:
        return align
    return (int(2 * usual) if usual is not None and shared[int(2 * usual)] > 1 else int(shared.argmax())) / 2


def label_room(button: Box, copy: Copy) -> Box:
    """The part of a button that its label may take."""
    left, top, width, height = button

    def inside(share: float) -> Box:
        inset = share * min(width, height)
        return left + inset, top + inset, width - 2 * inset, height - 2 * inset

    return inside(BUTTON_INSET if copy.largest_size(*inside(BUTTON_INSET)[2:]) >= SMALLEST_TYPE else TIGHT_INSET)


def set_type(layout: Layout, fonts: Fonts, names: list[str]) -> tuple[dict[int, Text], dict[int, Role]]:
    """Each text and the role that it is set in, by the element's place and in reading order."""
    if not (roles := copy_roles(layout)):
        return {}, {}
    edges, given, look = layout.edges, layout.roles, layout.canvas.look
    held, stacks = held_by(edges, containers(layout), HELD_SLACK), columns(layout)
    is_alone = held[:, held.sum(axis=0) == 1].sum(axis=1) > 0
    roles = _with_evident_roles(roles, layout, is_alone)
    copies = {place: copy_in_role(layout.elements[place].text, role, fonts) for place, role in roles.items()}
    boxes = {place: layout.elements[place].box or (0, 0, 0, 0) for place in roles}
    boxes |= {place: label_room(boxes[place], copies[place]) for place in roles if given[place] == "button"}
    sizes = _hierarchy({place: copies[place].largest_size(*box[2:]) for place, box in boxes.items()}, roles, boxes)
    centred = {place for places in captions(layout, roles).values() for place in places} if look else set()
    usual, lettering = ALIGNS[look.align] if look and look.align else None, {}
    for place, box in boxes.items():
        size, copy = sizes[place], copies[place]
        if layout.domain == DOCUMENT and roles[place] != "headline":
            size, align = min(size, max(_DOCUMENT_BODY * layout.canvas.width, SMALLEST_TYPE)), float(copy.is_rtl)
        elif roles[place] == "button" or is_alone[place] or place in centred:
            align = 0.5
        else:
            align = _alignment_in(edges[stacks == stacks[place]], edges[place], usual)
        size = max(size, 0.01)
        lettering[place] = Text(names[place], box, copy, copy.balanced(box[2] / size + 1e-9), size, align, BLACK)
    return lettering, roles


def _with_evident_roles(roles: dict[int, Role], layout: Layout, is_alone: NDArray[np.bool_]) -> dict[int, Role]:
    """In a layout that was drawn without roles, the boxes say more than the order of the texts."""
    if layout.domain == DOCUMENT:
        return roles
    sizes, first = areas(layout.edges), next(iter(roles))
    guessed = [place for place, role in roles.items() if layout.roles[place] == "body" and role != "button"]
    if first in guessed and layout.canvas.look is None:
        largest = max(guessed, key=sizes.__getitem__)
        if sizes[first] < _STILL_A_HEADLINE * sizes[largest]:
            roles = roles | {first: "body", largest: "headline"}
    return roles | {place: "button" for place in guessed if is_alone[place] and roles[place] != "headline"}


def _hierarchy(largest: Mapping[int, float], roles: Mapping[int, Role], boxes: Mapping[int, Box]) -> dict[int, float]:
    """Plain copy stays below what the headline's box can hold, and one role's sizes that nearly agree become one.

    No size depends on the headline's words, so one template gives the same type for every row of a feed.
    """
    headline = max((boxes[place][3] for place, role in roles.items() if role == "headline"), default=np.inf)
    sizes, steps = {}, dict[Role, float]()
    for place in sorted(largest, key=largest.__getitem__):
        role, size = roles[place], largest[place]
        if role not in _BOLD:
            size = min(size, max(_BELOW_HEADLINE * headline, SMALLEST_TYPE))
        if not SMALLEST_TYPE <= steps.get(role, 0) <= size <= _NEARLY_THE_SAME * steps[role]:
            steps[role] = size
        sizes[place] = steps[role]
    return sizes
