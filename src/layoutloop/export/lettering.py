"""Fills in the type of each text that has only a box: its font, its weight, its size and its alignment."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from layoutloop.export.drawing import ALIGNS, copy_in_style, padded
from layoutloop.export.faces import BOLD, REGULAR
from layoutloop.export.fonts import Fonts
from layoutloop.export.poster import Box
from layoutloop.export.roles import captions, copy_roles
from layoutloop.export.typesetting import SMALLEST_TYPE, Copy
from layoutloop.layout.geometry import areas, column_lines, from_boxes, to_box
from layoutloop.layout.records import DOCUMENT, LARGEST_TYPE, NO_STYLE, Align, Element, Layout, Role, Style
from layoutloop.layout.structure import containers, held_by, stacked

HELD_SLACK = 0.002
ALIGN_NAMES: dict[float, Align] = {share: name for name, share in ALIGNS.items()}
# Of a button's height, above and below its label. The second is for a label that would else be too small.
BUTTON_INSET, TIGHT_INSET = 0.26, 0.17
# Of an ellipse's sides: what its label may take.
IN_ELLIPSE = 0.68

_BOLD: tuple[Role, ...] = ("headline", "price", "button")
_BELOW_HEADLINE, _STILL_A_HEADLINE, _DOCUMENT_BODY = 0.6, 0.3, 0.02
_NEARLY_THE_SAME = 1.2
_ALIGNED, _GROUP_GAP = 0.004, 0.07
# In heights of a container: a label nearer to its end touches it, and one that is lower does not make it a button.
_TOUCHING, _LEAST_LABEL = 0.05, 0.4
_WEIGHTS = {is_bold: Style(weight=BOLD if is_bold else REGULAR) for is_bold in (False, True)}


def copy_in_role(element: Element, role: Role, fonts: Fonts) -> Copy:
    """In its style, as far as it has one."""
    style = element.style.over(_WEIGHTS[role in _BOLD]) if element.style else _WEIGHTS[role in _BOLD]
    copy = copy_in_style(element.text or "", style, fonts if style.font else fonts.for_role(role))
    if style.line_height is None:
        return copy
    return copy.spaced(style.line_height, copy.baseline + (style.line_height - copy.leading) / 2)


def has_shape(element: Element, role: Role) -> bool:
    """Whether its copy stands on a shape of its own."""
    return role == "button" or bool(element.style and (element.style.fill or element.style.outline))


def columns(layout: Layout) -> NDArray[np.intp]:
    """For each element, the stack that it is in. A stack goes by the place of its first element."""
    edges = layout.edges
    if not len(edges):
        return np.zeros(0, dtype=np.intp)
    joined = stacked(edges, held_by(edges, containers(layout), HELD_SLACK), _GROUP_GAP) | np.eye(len(edges), dtype=bool)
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


def label_room(button: Box, copy: Copy, style: Style | None = None) -> Box:
    """The part of a button or a badge that its label may take."""
    left, top, width, height = button
    if style and style.padding is not None:
        return padded(button, style.padding)
    if style and style.shape == "ellipse":
        across, down = ((1 - IN_ELLIPSE) / 2 * side for side in (width, height))
        return padded(button, (across, down, across, down))

    def inside(share: float) -> Box:
        inset = share * min(width, height)
        return left + inset, top + inset, width - 2 * inset, height - 2 * inset

    return inside(BUTTON_INSET if copy.largest_size(*inside(BUTTON_INSET)[2:]) >= SMALLEST_TYPE else TIGHT_INSET)


def lone_containers(layout: Layout) -> dict[int, int]:
    """For each element that is alone on a container, the smallest such container."""
    held, sizes = held_by(layout.edges, containers(layout), HELD_SLACK), areas(layout.edges)
    pairs = [(inner, outer) for inner, outer in np.argwhere(held & (held.sum(axis=0) == 1)).tolist()]
    return dict(sorted(pairs, key=lambda pair: -sizes[pair[1]]))


def is_button_of(container: Element, label: Element) -> bool:
    """Whether the container is the label's button, which then needs no shape of its own."""
    assert container.box is not None and label.box is not None
    return not container.has_content and label.box[3] >= _LEAST_LABEL * container.box[3]


def _room(element: Element, role: Role, copy: Copy, container: Element | None) -> Box:
    style, box = element.style or NO_STYLE, element.box
    assert box is not None
    if container and container.box and style.padding is None and not (style.fill or style.outline):
        own, outer = from_boxes([box, container.box])
        is_touching = min(own[0] - outer[0], outer[2] - own[2]) < _TOUCHING * min(container.box[2:])
        if is_button_of(container, element) and (is_touching or role == "button"):
            inner = from_boxes(label_room(container.box, copy, container.style))[0]
            return to_box(own.clip(np.tile(inner[:2], 2), np.tile(inner[2:], 2)))
    return label_room(box, copy, style) if has_shape(element, role) else padded(box, style.padding)


def _below(length: float) -> float:
    """Rounded so that what fitted still does."""
    return math.floor(length * 10_000) / 10_000


def type_styles(layout: Layout, fonts: Fonts) -> tuple[dict[int, Style], dict[int, Role]]:
    """For each text, the type that suits its box and its role. They go by the element's place, in reading order."""
    if not (roles := copy_roles(layout)):
        return {}, {}
    elements, edges, given, look = layout.elements, layout.edges, layout.roles, layout.canvas.look
    stacks, under = columns(layout), {place: elements[other] for place, other in lone_containers(layout).items()}
    roles = _with_evident_roles(roles, layout, set(under))
    copies = {place: copy_in_role(elements[place], role, fonts) for place, role in roles.items()}
    rooms = {place: _room(elements[place], given[place], copies[place], under.get(place)) for place in roles}
    own = {place: elements[place].style or NO_STYLE for place in roles}
    largest = {place: own[place].size or copies[place].largest_size(*rooms[place][2:]) for place in roles}
    sizes = _hierarchy(largest, roles, rooms)
    centred = {place for places in captions(layout, roles).values() for place in places} if look else set()
    usual, styles = ALIGNS[look.align] if look and look.align else None, {}
    for place, role in roles.items():
        size, copy = sizes[place], copies[place]
        if layout.domain == DOCUMENT and role != "headline":
            size, align = min(size, max(_DOCUMENT_BODY * layout.canvas.width, SMALLEST_TYPE)), float(copy.is_rtl)
        elif has_shape(elements[place], role) or place in under or place in centred:
            align = 0.5
        else:
            align = _alignment_in(edges[stacks == stacks[place]], edges[place], usual)
        font, *fallback = copy.fonts.names_for(copy.faces)
        padding = (from_boxes(rooms[place])[0] - layout.pixel_edges[place]) * (1, 1, -1, -1)
        styles[place] = Style(
            font=font,
            fallback=None if own[place].font else fallback or None,
            weight=BOLD if role in _BOLD else REGULAR,
            size=min(max(_below(size), 0.01), LARGEST_TYPE),
            align=ALIGN_NAMES[align],
            valign="middle",
            line_height=own[place].line_height or round(copy.leading, 5),
            baseline=round(copy.baseline, 5),
            wrap="balance",
            padding=tuple(_below(side + 1e-9) for side in padding) if np.abs(padding).max() > 1e-6 else None,
        )
    return styles, roles


def _with_evident_roles(roles: dict[int, Role], layout: Layout, alone: set[int]) -> dict[int, Role]:
    """In a layout that was drawn without roles, the boxes say more than the order of the texts."""
    if layout.domain == DOCUMENT:
        return roles
    sizes, first = areas(layout.edges), next(iter(roles))
    guessed = [place for place, role in roles.items() if layout.roles[place] == "body" and role != "button"]
    if first in guessed and layout.canvas.look is None:
        largest = max(guessed, key=sizes.__getitem__)
        if sizes[first] < _STILL_A_HEADLINE * sizes[largest]:
            roles = roles | {first: "body", largest: "headline"}
    return roles | {place: "button" for place in guessed if place in alone and roles[place] != "headline"}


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
