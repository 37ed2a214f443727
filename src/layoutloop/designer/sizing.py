"""Sizes that suit a brief's copy and pictures. One number, the headline's size of type, sets all the others."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from layoutloop.export.cutouts import cutout
from layoutloop.export.fonts import Fonts
from layoutloop.export.lettering import BUTTON_INSET, IN_ELLIPSE, TIGHT_INSET, copy_in_role, has_shape
from layoutloop.export.roles import buttons, copy_roles, product_places
from layoutloop.export.typesetting import SMALLEST_TYPE, Copy, extent
from layoutloop.kit.brand import Brand, is_strip, least_type, mean_side
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import NO_STYLE, Brief, Canvas, Element, Role, Style

Size = tuple[float, float]

# So that rounding in the fit cannot push a word to the next line.
SPARE = 1.004

# A role's type has the least size until the headline is this many times as large, and then grows at this rate.
# On a large poster the headline is then 2.5 times the subline; designers' story pages have a median of 2.2.
_SCALE: dict[Role, tuple[float, float]] = {
    **{"headline": (1, 1), "subline": (1.5, 0.3), "body": (1.5, 0.22)},
    **{"price": (0.9, 0.48), "button": (1.3, 0.27), "small_print": (2.3, 0.07)},
}
_ONE_LINE: tuple[Role, ...] = ("button", "price")
_LEAST_HEADLINE, _EASY_TYPE = 1.25, 0.019
# Of the canvas's mean side, and of a strip's height.
_BOLD_HEADLINE, _BOLD_STRIP_HEADLINE = 0.1, 0.34
_LABEL_PADDING, _TIGHT_PADDING = 1.1, 0.6
# In heights of the label.
_WIDEST_IN_A_CIRCLE = 3.2
# The side of a square of the logo's area: of the mean side, in pixels on a small canvas, and of a strip's height.
_LOGO, _SMALL_LOGO, _STRIP_LOGO, _TALLEST_LOGO = 0.11, 44, 0.62, 0.85
# A short, low line gets a wider box, which the rubric would otherwise call too small.
_LEAST_AREA, _LOW = 0.0027, 0.04
_PRODUCT_AREA, _PHOTO_ASPECT = (0.14, 0.42), 1.2
_NARROWEST_MEASURE, _MOST_COPY_HEIGHT, _SHRINK = 0.6, 0.8, 0.94


def aspect_of(element: Element) -> float | None:
    """That its box must have, for its picture's sake. A photo fills any box."""
    style = element.style or NO_STYLE
    if element.image is None:
        return None
    if style.crop:
        return style.crop[2] / style.crop[3]
    if style.shape == "ellipse":
        return 1.0
    if element.role == "photo" and style.fit != "contain":
        return None
    is_trimmed = style.trim or (style.trim is None and element.role != "photo" and style.fit != "cover")
    return cutout(element.image).aspect if is_trimmed else float(np.divide(*picture_size(element.image)))


def picture_aspects(brief: Brief) -> dict[int, float]:
    """Of the pictures whose size the brief leaves free."""
    free = {place: aspect_of(one) for place, one in enumerate(brief.elements) if not (one.box or one.size)}
    return {place: aspect for place, aspect in free.items() if aspect}


def with_aspect(area: float, aspect: float, room: Size) -> Size:
    width = min(math.sqrt(area * aspect), room[0], room[1] * aspect)
    return width, width / aspect


def with_sizes(brief: Brief, sizes: Mapping[int, Size]) -> Brief:
    """What the brief locks stays as it is."""
    elements = [
        element.model_copy(update={"size": sizes[place]})
        if place in sizes and not (element.box or element.size)
        else element
        for place, element in enumerate(brief.elements)
    ]
    return brief.model_copy(update={"elements": tuple(elements)})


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
    height = label[1] / (1 - 2 * (TIGHT_INSET if is_tight else BUTTON_INSET))
    return label[0] + 2 * max((_TIGHT_PADDING if is_tight else _LABEL_PADDING) * size, BUTTON_INSET * height), height


def logo_size(aspect: float, canvas: Canvas, brand: Brand, room: Size) -> Size:
    usual = _LOGO * mean_side(canvas)
    side = _STRIP_LOGO * canvas.height if is_strip(canvas) else max(usual, min(_SMALL_LOGO, 2 * usual))
    width = with_aspect(side**2, aspect, (room[0], min(room[1], _TALLEST_LOGO * side)))[0]
    width = max(width, SPARE * brand.least_logo_width(aspect, canvas))
    return width, width / aspect


@dataclass(frozen=True)
class TypeScale:
    brief: Brief
    fonts: Fonts
    brand: Brand

    @cached_property
    def roles(self) -> dict[int, Role]:
        return copy_roles(self.brief)

    @cached_property
    def copies(self) -> dict[int, Copy]:
        return {place: copy_in_role(self.brief.elements[place], role, self.fonts) for place, role in self.roles.items()}

    @cached_property
    def least(self) -> float:
        return max(least_type(self.brief.canvas), _EASY_TYPE * mean_side(self.brief.canvas))

    @property
    def bold_headline(self) -> float:
        canvas = self.brief.canvas
        return _BOLD_STRIP_HEADLINE * canvas.height if is_strip(canvas) else _BOLD_HEADLINE * mean_side(canvas)

    @property
    def is_rtl(self) -> bool:
        return any(copy.is_rtl for copy in list(self.copies.values())[:1])

    def headlines(self, largest: float) -> list[float]:
        """The sizes to try, from the largest down to the least that still leads the other copy."""
        styles = (self.brief.elements[place].style for place, role in self.roles.items() if role == "headline")
        largest = min([largest, *(max(style.size, self.least) for style in styles if style and style.size)])
        has_plain = bool({"subline", "body", "small_print"} & set(self.roles.values()))
        least = self.least * (_LEAST_HEADLINE if has_plain else 1)
        steps = max(math.ceil(math.log(least / largest, _SHRINK)), 0)
        return [*(largest * _SHRINK**step for step in range(steps)), least]

    def type_size(self, role: Role, headline: float) -> float:
        start, rate = _SCALE[role]
        return min(self.least + rate * max(headline - start * self.least, 0), headline)

    def size_of(self, place: int, headline: float) -> float:
        return (self.brief.elements[place].style or NO_STYLE).size or self.type_size(self.roles[place], headline)

    def box(self, place: int, headline: float, measure: float, *, is_even: bool = True, is_tight: bool = False) -> Size:
        """It is wider than `measure` only if a word is, or a button."""
        element = self.brief.elements[place]
        if element.size:
            return element.size
        copy, size, style = self.copies[place], self.size_of(place, headline), element.style or NO_STYLE
        measure = math.inf if style.wrap == "nowrap" else measure
        if style.padding is not None or (style.shape == "ellipse" and has_shape(element, self.roles[place])):
            room = measure - style.padding[0] - style.padding[2] if style.padding else IN_ELLIPSE * measure
            return button_around(text_box(copy, size, room), size, style)
        if not has_shape(element, self.roles[place]):
            width, height = text_box(copy, size, measure, is_even=is_even)
            canvas = self.brief.canvas
            least = _LEAST_AREA * canvas.width * canvas.height / height if height < _LOW * canvas.height else 0
            return max(width, min(least, measure)), height
        on_one_line = measure / (SPARE * copy.width(copy.text) + 2 * _LABEL_PADDING + 0.01)
        size = style.size or (max(min(size, on_one_line), self.least) if self.roles[place] in _ONE_LINE else size)
        is_tight = (is_tight or size == self.least) and size < 1.25 * SMALLEST_TYPE
        padding = 2 * size * (_TIGHT_PADDING if is_tight else _LABEL_PADDING)
        return button_around(text_box(copy, size, measure - padding), size, is_tight=is_tight)

    def logo(self, place: int, room: Size) -> Size:
        element = self.brief.elements[place]
        return element.size or logo_size(aspect_of(element) or 1, self.brief.canvas, self.brand, room)

    def suggest(self, room: Size, rng: np.random.Generator) -> dict[int, Size]:
        """For a model that places given sizes. Each call draws another scale and measure for copy that `room` holds."""
        brief, canvas = self.brief, self.brief.canvas
        page = (canvas.width, canvas.height)
        measure = room[0] * (rng.uniform(0.3, 0.5) if is_strip(canvas) else rng.uniform(_NARROWEST_MEASURE, 1))
        for headline in self.headlines(self.bold_headline * rng.uniform(0.55, 1.1)):
            sizes = {place: self.box(place, headline, measure, is_even=False) for place in self.roles}
            heights = [height for _, height in sizes.values()] or [0.0]
            is_low = (max(heights) if is_strip(canvas) else sum(heights) / _MOST_COPY_HEIGHT) <= room[1]
            if is_low and all(width <= room[0] for width, _ in sizes.values()):
                break
            measure = min(measure / _SHRINK, room[0])
        sizes = {place: self.box(place, headline, measure) for place in self.roles}
        products = product_places(brief)
        photos = {place: _PHOTO_ASPECT for place in products if brief.elements[place].role == "photo"}
        for place, aspect in (photos | picture_aspects(brief)).items():
            if place in products:
                shares = (0.46, 0.84) if canvas.width > 1.1 * canvas.height else (0.84, 0.5)
                area = page[0] * page[1] * rng.uniform(*_PRODUCT_AREA) / len(products)
                sizes[place] = with_aspect(area, aspect, (shares[0] * page[0], shares[1] * page[1]))
            else:
                sizes[place] = self.logo(place, room)
        for plate, inner in buttons(brief).items():
            outer, own = (
                one.box[2:] if one.box else one.size for one in (brief.elements[plate], brief.elements[inner])
            )
            if outer and inner in sizes:
                inset = 2 * TIGHT_INSET * min(outer)
                sizes[inner] = with_aspect(
                    math.inf, sizes[inner][0] / sizes[inner][1], (outer[0] - inset, outer[1] - inset)
                )
            elif inside := own or sizes.get(inner):
                sizes[plate] = inside[0] + 0.5 * min(inside), inside[1] + 0.5 * min(inside)
        return {place: (min(max(width, 1), page[0]), min(height, page[1])) for place, (width, height) in sizes.items()}
