"""Sizes that suit a brief's copy and pictures. One number, the headline's size of type, sets all the others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from layoutloop.export.cutouts import cutout
from layoutloop.export.fonts import Fonts
from layoutloop.export.lettering import BUTTON_INSET, IN_ELLIPSE, TIGHT_INSET, copy_in_role, has_shape
from layoutloop.export.roles import captions, copy_roles
from layoutloop.export.typesetting import SMALLEST_TYPE, Copy, extent
from layoutloop.kit.brand import Brand, is_strip, least_type, mean_side
from layoutloop.layout.geometry import INWARDS, Edges, clear_of, from_boxes
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import NO_STYLE, Brief, Canvas, Element, Role, Style

Size = tuple[float, float]

# So that rounding cannot push a word to the next line.
SPARE = 1.004

# A role's type has the least size until the headline is this many times as large, and then grows at this rate.
_SCALE: dict[Role, tuple[float, float]] = {
    **{"headline": (1, 1), "subline": (1.5, 0.25), "body": (1.5, 0.19)},
    **{"price": (0.9, 0.42), "button": (1.3, 0.21), "small_print": (2.3, 0.06)},
}
_ONE_LINE: tuple[Role, ...] = ("button", "price")
_LEAST_HEADLINE, _EASY_TYPE, _SHRINK = 1.25, 0.0165, 0.95
# A bold headline is this share of the canvas's mean side and so many pixels more, or that share of a strip's height.
_BOLD, _BOLD_PIXELS, _BOLD_ON_A_STRIP = 0.088, 5, 0.34
# In ems, beside a label. In heights of the label, the widest that a circle holds.
_LABEL_PADDING, _TIGHT_PADDING, _WIDEST_IN_A_CIRCLE = 1.2, 0.6, 3.2
# The side of a square of the logo's area: of the mean side, in pixels on a small canvas, and of a strip's height.
_LOGO, _SMALL_LOGO, _STRIP_LOGO, _TALLEST_LOGO = 0.1, 40, 0.5, 0.85
_SPANNING, _FAR_SHAPE = 0.6, 0.8
_GROUPS = {"subline": "headline", "body": "headline", "price": "button"}
# Across and down, in sizes of the subline's type; then in margins. On a strip, in margins and in shares.
_BETWEEN_GROUPS, _IN_A_GROUP, _BESIDE_A_PHOTO, _ON_A_STRIP = (1.3, 0.8), (0.6, 0.35), 0.8, (1.45, 0.4)


def whole_area(canvas: Canvas) -> Edges:
    return np.array([0, 0, canvas.width, canvas.height], dtype=np.float64)


def safe_area(canvas: Canvas, margin: float) -> Edges:
    """Inside the margins, and out of the zones that span the canvas or nearly so."""
    zones = from_boxes(canvas.keep_clear or ())
    spanning = zones[((zones[:, 2:] - zones[:, :2]) / (canvas.width, canvas.height)).max(axis=1) > _SPANNING]
    return clear_of(whole_area(canvas) + margin * INWARDS, spanning, 0.0 if is_strip(canvas) else margin / 4)


def aspect_of(element: Element) -> float | None:
    """That its box must have, for its picture's sake. A photo fills any box."""
    style = element.style or NO_STYLE
    if element.image is None:
        return None
    if style.shape == "ellipse":
        return 1.0
    if style.crop and not (element.guide and element.role == "photo"):
        return style.crop[2] / style.crop[3]
    if element.role == "photo" and style.fit != "contain":
        return None
    is_trimmed = style.trim or (style.trim is None and element.role != "photo" and style.fit != "cover")
    return cutout(element.image).aspect if is_trimmed else float(np.divide(*picture_size(element.image)))


def with_aspect(area: float, aspect: float, room: Size) -> Size:
    width = min(math.sqrt(area * aspect), room[0], room[1] * aspect)
    return width, width / aspect


def text_box(copy: Copy, size: float, measure: float, *, is_even: bool = True) -> Size:
    """Even lines take longer to find, and are as many."""
    across, down = extent((copy.balanced if is_even else copy.wrap)(measure / size / SPARE))
    return SPARE * size * across, SPARE * size * down


def button_around(label: Size, size: float, style: Style | None = None, *, is_tight: bool = False) -> Size:
    """For a label of that size of type. An ellipse around a few letters is a circle."""
    if style and (style.padding is not None or style.shape == "ellipse"):
        left, top, right, bottom = style.padding or np.tile(label, 2) * (1 / IN_ELLIPSE - 1) / 2
        width, height = float(label[0] + left + right), float(label[1] + top + bottom)
        is_round = style.shape == "ellipse" and label[0] < _WIDEST_IN_A_CIRCLE * label[1]
        return (max(width, height),) * 2 if is_round else (width, height)
    height = label[1] + 2 * size * (1.2 * BUTTON_INSET / (1 - 2 * BUTTON_INSET) if not is_tight else 2 * TIGHT_INSET)
    return label[0] + 2 * (_TIGHT_PADDING if is_tight else _LABEL_PADDING) * size, height


def logo_size(aspect: float, canvas: Canvas, brand: Brand, room: Size) -> Size:
    usual = _LOGO * mean_side(canvas)
    side = min(_STRIP_LOGO * canvas.height, 2 * usual) if is_strip(canvas) else max(usual, min(_SMALL_LOGO, 2 * usual))
    width = with_aspect(side**2, aspect, (room[0], min(room[1], _TALLEST_LOGO * side)))[0]
    width = max(width, SPARE * brand.least_logo_width(aspect, canvas))
    return width, width / aspect


@dataclass(frozen=True)
class TypeScale:
    """A style's `size` holds. In an element with a guide it is the guide's, and holds only against the headline's."""

    brief: Brief
    fonts: Fonts
    brand: Brand
    on_drawn_shapes: Sequence[int] = ()  # copy whose shape, such as a star, is a picture that follows it

    @cached_property
    def roles(self) -> dict[int, Role]:
        """Of the copy, in reading order."""
        return copy_roles(self.brief)

    @cached_property
    def copies(self) -> dict[int, Copy]:
        return {place: copy_in_role(self.brief.elements[place], role, self.fonts) for place, role in self.roles.items()}

    @cached_property
    def least(self) -> float:
        return max(least_type(self.brief.canvas), _EASY_TYPE * mean_side(self.brief.canvas))

    @cached_property
    def bold_headline(self) -> float:
        canvas = self.brief.canvas
        usual = _BOLD * mean_side(canvas) + _BOLD_PIXELS
        return min(_BOLD_ON_A_STRIP * canvas.height, 1.25 * usual) if is_strip(canvas) else usual

    @cached_property
    def guides_headline(self) -> float | None:
        """The size of type that the others have their guides' sizes beside."""
        own = (self.brief.elements[place] for place in self.roles)
        return next((one.style.size for one in own if one.guide and one.style), None)

    @cached_property
    def guides_scale(self) -> float:
        """How many times as large as in the guide's ad the type may be here. A far shape has room for more."""
        canvas = self.brief.canvas
        if canvas.guide is None:
            return 1.0
        own = Canvas(width=canvas.guide[0], height=canvas.guide[1])
        is_far = abs(math.log(canvas.width / canvas.height * own.height / own.width)) > _FAR_SHAPE
        boldest = TypeScale(Brief(canvas=own), self.fonts, self.brand).bold_headline
        return self.bold_headline / boldest * (1.25 if is_far or mean_side(canvas) < mean_side(own) / 2 else 1)

    @cached_property
    def captions(self) -> set[int]:
        return {place for places in captions(self.brief, self.roles).values() for place in places}

    def is_label(self, place: int) -> bool:
        is_shaped = place in self.roles and has_shape(self.brief.elements[place], self.roles[place])
        return is_shaped or place in self.on_drawn_shapes

    def headlines(self, largest: float) -> list[float]:
        """The sizes to try, from the largest down to the least that still leads the other copy."""
        own = (self.brief.elements[place] for place, role in self.roles.items() if role == "headline")
        given = [max(one.style.size, self.least) for one in own if one.style and one.style.size and not one.guide]
        has_plain = bool({"subline", "body", "small_print"} & set(self.roles.values()))
        largest, least = min([largest, *given]), self.least * (_LEAST_HEADLINE if has_plain else 1)
        steps = max(math.ceil(math.log(least / largest, _SHRINK)), 0)
        return [*(largest * _SHRINK**step for step in range(steps)), least]

    def type_size(self, role: Role, headline: float) -> float:
        start, rate = _SCALE[role]
        return min(self.least + rate * max(headline - start * self.least, 0), headline)

    def usual_gaps(self, roles: Sequence[str], headline: float) -> NDArray[np.float64]:
        """The room that each pair has in an airy poster, across and down. Copy that is read together has less."""
        canvas, unit = self.brief.canvas, self.type_size("subline", headline)
        margin, groups = self.brand.margin_on(canvas), np.array([_GROUPS.get(one, one) for one in roles])
        gaps = np.tile(unit * np.array(_BETWEEN_GROUPS), (len(roles), len(roles), 1))
        gaps[groups[:, None] == groups] = unit * np.array(_IN_A_GROUP)
        gaps[np.logical_or.outer(groups == "photo", groups == "photo")] = np.maximum(
            _BESIDE_A_PHOTO * margin, (0, 1.3 * unit)
        )
        if is_strip(canvas):
            gaps[groups[:, None] != groups, 0] = _ON_A_STRIP[0] * margin
            gaps[..., 1] *= _ON_A_STRIP[1]
        for place in self.captions & {*range(len(roles))}:
            gaps[place] = gaps[:, place] = 0
        return gaps

    def size_of(self, place: int, headline: float) -> float:
        element = self.brief.elements[place]
        size = (element.style or NO_STYLE).size
        if size and element.guide and self.guides_headline:
            return max(size * headline / self.guides_headline, least_type(self.brief.canvas))
        return size or self.type_size(self.roles[place], headline)

    def set(self, place: int, headline: float, measure: float, *, is_even: bool = True) -> tuple[float, Size, Size]:
        """A text's size of type, its lines' extent and its box. It is wider than `measure` only if a word is."""
        element, copy, size = self.brief.elements[place], self.copies[place], self.size_of(place, headline)
        style, is_free = element.style or NO_STYLE, bool(element.guide) or not (element.style and element.style.size)
        measure = math.inf if style.wrap == "nowrap" and not element.guide else measure
        if element.guide and self.is_label(place) and style.size:
            return self._as_guided(element, copy, size, measure)
        if style.padding is not None and not element.guide:
            lines = text_box(copy, size, measure - style.padding[0] - style.padding[2])
            return size, lines, button_around(lines, size, style)
        if not self.is_label(place):
            return size, (lines := text_box(copy, size, measure, is_even=is_even)), lines
        if style.shape == "ellipse":
            lines = text_box(copy, size, min(IN_ELLIPSE * measure, max(3.3, 1.6 * copy.width(copy.text) ** 0.5) * size))
            return size, lines, button_around(lines, size, style)
        if is_free and self.roles[place] in _ONE_LINE:
            size = max(min(size, measure / (SPARE * copy.width(copy.text) + 2 * _LABEL_PADDING + 0.01)), self.least)
        is_tight = size < 1.15 * SMALLEST_TYPE
        lines = text_box(copy, size, measure - 2 * size * (_TIGHT_PADDING if is_tight else _LABEL_PADDING))
        return size, lines, button_around(lines, size, is_tight=is_tight)

    def _as_guided(self, element: Element, copy: Copy, size: float, measure: float) -> tuple[float, Size, Size]:
        """It has its guide's shape. A badge grows both ways for its words, and a button grows wider."""
        assert element.guide is not None and element.style is not None and element.style.size is not None
        width, height = (side * size / element.style.size for side in element.guide[2:])
        if element.style.shape == "ellipse" or width < 1.3 * height:
            lines = text_box(copy, size, IN_ELLIPSE * width)
            growth = max(math.hypot(lines[0] / width, lines[1] / height) / 0.85, 1)
            return size, lines, (growth * width, growth * height)
        lines = text_box(copy, size, measure - 2 * _TIGHT_PADDING * size)
        width = min(max(width, lines[0] + 2 * size), max(measure, lines[0] + 2 * _TIGHT_PADDING * size))
        return size, lines, (width, max(height, lines[1] + 0.5 * size))

    def box(self, place: int, headline: float, measure: float) -> Size:
        """Of a text, a logo or an ornament."""
        element, canvas = self.brief.elements[place], self.brief.canvas
        if element.size:
            return element.size
        if place in self.roles:
            return self.set(place, headline, measure, is_even=False)[2]
        return logo_size(aspect_of(element) or 1, canvas, self.brand, (measure, canvas.height))
