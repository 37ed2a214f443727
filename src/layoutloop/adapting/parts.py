"""Reads an ad's structure off its boxes: what moves as one, what lies on what, and what room each text has."""

import re
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layoutloop.adapting.outlines import is_free_form, sliced
from layoutloop.export.drawing import ALIGNS, padded, set_copy
from layoutloop.layout.geometry import Edges, from_boxes, to_box
from layoutloop.layout.photographs import rounded
from layoutloop.layout.records import NO_STYLE, Element, Layout, Style
from layoutloop.layout.structure import is_turned, turned

FIELD = re.compile(r"\{[^{}]+\}")
OUTWARDS = np.array([-1, -1, 1, 1])
# In pixels: edges that are nearer than this coincide.
TOUCH = 2.0

_EFFECT = re.compile(r".* (shadow|outline)( \d+)?")
# Shares of the canvas's side, and of its area.
_SPANNING, _TAG_WIDTH, _BAR_WIDTH, _SMALL_SHAPE, _LARGE_PICTURE = 0.6, 0.4, 0.8, 0.1, 0.04
_ECHO, _RULE = 0.45, 12


class Kind(Enum):
    COPY = auto()  # it wraps, and is as high as its lines
    LABEL = auto()  # a button, a badge or a tag, which is as large as its words need
    FRAME = auto()  # a photograph that takes any shape
    FIGURE = auto()  # a cutout or a round photograph, which keeps its shape
    PANEL = auto()  # a shape that stretches
    MARK = auto()  # a logo or an ornament, which only scales with the type


@dataclass(eq=False)
class Part:
    """`element` has the new contents, and `own` the ad's. `edges` are the ad's, around `lines` lines for copy.

    `followers` are shadows, scrims and the like, which move with it. `host` is the part that it lies on. `aspects` are
    the least and the most that a frame can have and still hold its photograph's subject.
    """

    own: Element
    element: Element
    kind: Kind
    edges: Edges
    lines: int = 1
    followers: list[Element] = field(default_factory=list)
    host: "Part | None" = None
    is_gone: bool = False
    lead_in: float = 0  # the gap above a part that the ad lacks
    aspects: tuple[float, float] = (0, np.inf)

    @property
    def style(self) -> Style:
        return style_of(self.element)

    @property
    def size(self) -> NDArray[np.float64]:
        return np.maximum(self.edges[2:] - self.edges[:2], 1e-6)

    @property
    def is_picture(self) -> bool:
        return self.kind in (Kind.FRAME, Kind.FIGURE) and self.element.image is not None

    def with_followers(self, element: Element, edges: Edges, scale: float) -> list[Element]:
        """`element` is its own, placed at `edges`. What follows a part that stretches keeps its distances."""
        if self.kind in (Kind.FIGURE, Kind.MARK):
            scale = float((edges[2] - edges[0]) / max(self.size[0], 1e-6))
            places = [mapped(edges_of(one), self.edges, edges) for one in self.followers]
        else:
            places = [edges + scale * (edges_of(one) - self.edges) for one in self.followers]
        elements = [element]
        for one, place in zip(self.followers, places, strict=True):
            elements.append(moved(one, place, scale))
            if is_effect(one) and self.style.shape != "ellipse" and not any(map(_is_drawn, self.followers)):
                blur = float(np.abs(edges_of(one) - self.edges).max())
                elements[-1] = sliced(one, elements[-1], (self.style.radius or 0) + 2 * blur, scale)
        return elements


def is_effect(element: Element) -> bool:
    """A shape's shadow or a picture's outline, which the reader keeps as a picture of its own."""
    return element.label == "effect" and element.image is not None and bool(_EFFECT.fullmatch(str(element.id)))


def _is_drawn(element: Element) -> bool:
    """A free-form shape. It stretches evenly, and so must its shadow."""
    return element.image is not None and not is_effect(element)


def style_of(element: Element) -> Style:
    return element.style or NO_STYLE


def restyled(element: Element, **changes: Any) -> Element:
    return element.model_copy(update={"style": style_of(element).model_copy(update=changes)})


def edges_of(element: Element) -> Edges:
    return from_boxes(element.box or ())[0]


def moved(element: Element, edges: Edges, scale: float) -> Element:
    edges = np.hstack([edges[:2], np.maximum(edges[2:], edges[:2])])
    return element.model_copy(update={"box": rounded(edges), "style": style_of(element).scaled(scale)})


def mapped(edges: Edges, old: Edges, new: Edges) -> Edges:
    """As `old` is mapped onto `new`."""
    stretch = (new[2:] - new[:2]) / np.maximum(old[2:] - old[:2], 1e-6)
    return (edges - np.tile(old[:2], 2)) * np.tile(stretch, 2) + np.tile(new[:2], 2)


def centre(edges: Edges) -> NDArray[np.float64]:
    return (edges[:2] + edges[2:]) / 2


def around(middle: NDArray[np.float64], size: Any) -> Edges:
    return np.hstack([middle - np.divide(size, 2), middle + np.divide(size, 2)])


def area(edges: Edges) -> float:
    return float(np.maximum(edges[2:] - edges[:2], 0).prod())


def shared(first: Edges, second: Edges) -> NDArray[np.float64]:
    """The width and the height that both have. A negative one is the gap between them."""
    return np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])


def in_line(first: Edges, second: Edges) -> NDArray[np.bool_]:
    """Whether they share columns, and whether they share rows. A hairline needs to share less."""
    thinner = np.minimum(first[2:] - first[:2], second[2:] - second[:2])
    return shared(first, second) >= np.minimum(TOUCH + 1e-6, thinner / 2)


def overlap(first: Edges, second: Edges) -> bool:
    return bool(in_line(first, second).all())


def holds(outer: Edges, inner: Edges) -> bool:
    return bool(((inner - outer) * OUTWARDS).max() <= TOUCH)


def has_shape(element: Element) -> bool:
    return bool(style_of(element).fill or style_of(element).outline or element.image)


def inked(element: Element) -> Edges:
    """The upright box around what shows of it."""
    edges = from_boxes(set_copy(element).block)[0] if element.text and not has_shape(element) else edges_of(element)
    return turned(edges, element)


def parts_of(ad: Layout) -> list[Part]:
    """From the bottom up. Every element needs an id."""
    page = np.array([0, 0, ad.canvas.width, ad.canvas.height])
    elements = sorted(ad.elements, key=lambda one: one.layer)
    parts = [Part(one, one, _kind(one, page), inked(one)) for one in elements]
    for part in sorted(parts, key=lambda one: not is_effect(one.own)):
        if part in parts and not part.own.text and part.own.role not in ("photo", "picture", "logo"):
            _attach(part, parts, page)
    for number, part in enumerate(parts):
        below = (one for one in parts[:number] if not one.own.text and one.own.role != "logo")
        part.host = min((one for one in below if holds(one.edges, part.edges)), key=_area, default=None)
        if part.host and part.host.kind is Kind.MARK and part.own.has_content:
            part.host.kind = Kind.FIGURE if part.host.style.shape == "ellipse" else Kind.PANEL
    rooms = {part: _room(part, parts, page) for part in parts if part.kind is Kind.COPY and not has_shape(part.own)}
    for part, room in rooms.items():
        text = set_copy(part.own)
        part.edges, part.lines = np.array([room[0], part.edges[1], room[2], part.edges[3]]), len(text.lines)
        # A field says nothing of the copy's length, but its box does.
        if FIELD.search(part.own.text or "") and (line := part.size[1] / part.lines):
            more = max(int((room[3] - room[1]) / line + 0.2) - part.lines, 0)
            part.edges[1::2] += more * line * np.array([-text.valign, 1 - text.valign])
            part.edges[1::2], part.lines = (
                part.edges[1::2].clip(*room[1::2]) if more else part.edges[1::2],
                part.lines + more,
            )
    return parts


def _area(part: Part) -> float:
    return area(part.edges)


def _kind(element: Element, page: Edges) -> Kind:
    style, edges = style_of(element), edges_of(element)
    shares = (edges[2:] - edges[:2]) / page[2:]
    if element.text:
        is_tag = element.role in ("button", "price") or (shares[0] < _TAG_WIDTH and len(set_copy(element).lines) == 1)
        is_label = has_shape(element) and (style.shape == "ellipse" or (is_tag and shares[0] < _BAR_WIDTH))
        return Kind.LABEL if is_label or is_turned(element) else Kind.COPY
    if element.role in ("photo", "picture") and element.image and shares.prod() > _LARGE_PICTURE:
        is_free = element.role == "photo" and style.shape != "ellipse" and not is_turned(element)
        return Kind.FRAME if is_free and not is_free_form(element) else Kind.FIGURE
    is_rigid = element.role == "logo" or style.shape == "ellipse" or is_turned(element)
    is_rule = max(edges[2:] - edges[:2]) > _RULE * min(edges[2:] - edges[:2]) and shares.max() > _SPANNING / 2
    is_backdrop = element.role == "container" or shares.min() > _BAR_WIDTH
    stretches = is_backdrop if element.image else shares.max() > _SPANNING
    return Kind.PANEL if (stretches or is_rule) and not is_rigid else Kind.MARK


def _attach(part: Part, parts: list[Part], page: Edges) -> None:
    """A shape that only serves another part follows it. A small one that carries copy makes one badge with it."""
    later = parts[parts.index(part) + 1 :]
    carried = [one for one in later if one.own.text and holds(part.edges, inked(one.own) - TOUCH * OUTWARDS)]

    def likeness(other: Part) -> float:
        both = float(shared(part.edges, other.edges).clip(0).prod())
        return both / max(area(part.edges) + area(other.edges) - both, 1e-6)

    if is_effect(part.own):  # its name need not be its owner's, which may be a group's or a label's
        owner = max((one for one in parts if not is_effect(one.own) and likeness(one)), key=likeness, default=None)
    elif carried and area(part.edges) < _SMALL_SHAPE * area(page) and part.size[0] < _TAG_WIDTH * page[2]:
        if len(carried) > 1 or has_shape(carried[0].own):
            part.kind, part.followers = Kind.MARK, [*part.followers, *(one.own for one in carried)]
            parts[:] = [one for one in parts if one not in carried]
            return
        owner = carried[0]
        owner.own = owner.element = _on_shape(owner.own, part.edges)
        owner.kind, owner.edges = Kind.LABEL, part.edges
    else:
        # What carries copy follows a picture only as a scrim over all of it.
        least = 0.95 if carried or part.size.min() > _BAR_WIDTH * page[2:].min() else _ECHO
        echoed = (one for one in parts if (one.is_picture or one.kind is Kind.LABEL) and likeness(one) > least)
        owner = max(echoed, key=likeness, default=None)
    if owner is not None:
        owner.followers += [part.own, *part.followers]
        parts.remove(part)


def _on_shape(text: Element, shape: Edges) -> Element:
    """Where it was, but with the shape's box."""
    inset = (from_boxes(padded(to_box(edges_of(text)), style_of(text).padding))[0] - shape) * -OUTWARDS
    return restyled(text, padding=tuple(inset.tolist())).model_copy(update={"box": to_box(shape)})


def keep_largest_text(badge: Part) -> None:
    """Of a badge that has several, for a canvas on which the others could not be read."""
    text = max((one for one in badge.followers if one.text), key=lambda one: (one.role == "price", style_of(one).size))
    badge.followers = [badge.element, *(one for one in badge.followers if not one.text)]
    badge.element, badge.kind = _on_shape(text, badge.edges), Kind.LABEL
    badge.own = badge.element.model_copy(update={"text": f"{text.text} "})  # so that it is set anew


def _room(part: Part, parts: list[Part], page: Edges) -> Edges:
    """Its box, short of whatever its ink does not touch. Copy that never wraps may take all the free width."""
    text, ink = set_copy(part.own), part.edges
    room, walls = from_boxes(text.box)[0], part.host.edges.clip(0, np.tile(page[2:], 2)) if part.host else page
    margins = np.tile(np.minimum(ink[:2] - walls[:2], walls[2:] - ink[2:]).clip(0, 0.04 * page[2:].min()), 2)
    if part.style.wrap == "nowrap":
        margin = min(ink[0] - walls[0], walls[2] - ink[2], 0.08 * page[2])
        room[::2] = ink[0] if text.align == 0 else walls[0] + margin, ink[2] if text.align == 1 else walls[2] - margin
    room = (np.minimum(room * OUTWARDS, (walls - margins * OUTWARDS) * OUTWARDS)) * OUTWARDS
    for other in parts:
        if other is not part and overlap(room, other.edges) and not overlap(ink, other.edges):
            axis = int(shared(ink, other.edges)[1] <= TOUCH)
            is_after = centre(other.edges)[axis] > centre(ink)[axis]
            gap = min(-shared(ink, other.edges)[axis], text.size / 2) * (1 - axis)
            room[axis + 2 * is_after] = other.edges[axis] - gap if is_after else other.edges[axis + 2] + gap
    if text.align == ALIGNS["centre"]:
        reach = min(centre(ink)[0] - room[0], room[2] - centre(ink)[0])
        room[::2] = centre(ink)[0] - reach, centre(ink)[0] + reach
    return np.maximum(room * OUTWARDS, ink * OUTWARDS) * OUTWARDS


def copied(parts: list[Part]) -> list[Part]:
    twins = {part: replace(part, followers=[*part.followers]) for part in parts}
    for twin in twins.values():
        twin.host = twin.host and twins[twin.host]
    return list(twins.values())
