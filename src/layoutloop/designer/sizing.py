"""Suggests sizes that suit a brief's copy and pictures. Lengths are shares of the canvas's mean side."""

import math
from collections.abc import Mapping

import numpy as np

from layoutloop.export.fonts import Fonts
from layoutloop.export.roles import buttons, copy_places, product_places
from layoutloop.export.typesetting import SMALLEST_TYPE, Copy, copy_of, extent
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import Brief, Element

Size = tuple[float, float]

_HEADLINE_TYPE, _BODY_TYPE = (0.056, 0.115), (0.03, 0.046)
_LEAST_HIERARCHY = 1.6
_NARROWEST_MEASURE, _WIDEST_SHARE = 0.24, 0.86
_SHORT_LINE, _MOST_TEXT_AREA, _MOST_TEXT_HEIGHT = 4.5, 0.2, 0.4
_BUTTON_PADDING, _LOCKED_PADDING = (0.9, 0.5), 0.2
_LOGO_AREA, _PRODUCT_AREA = (0.006, 0.015), (0.14, 0.42)
# So that rounding in the fit cannot push a word to the next line.
_SPARE = 1.004


def picture_aspects(brief: Brief) -> dict[int, float]:
    """Of the pictures whose size the brief leaves free."""
    free = [(place, one.image) for place, one in enumerate(brief.elements) if not (one.box or one.size)]
    return {place: float(np.divide(*picture_size(image))) for place, image in free if image is not None}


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


def suggest_sizes(brief: Brief, fonts: Fonts, rng: np.random.Generator) -> dict[int, Size]:
    """In pixels. Each call draws another measure and scale of type, so that candidates differ in those too."""
    width, height = brief.canvas.width, brief.canvas.height
    unit, sizes = math.sqrt(width * height), dict[int, Size]()
    has_product = bool(products := product_places(brief))
    is_beside = has_product and width > 1.1 * height
    widest = min((0.44 if is_beside else _WIDEST_SHARE) * width, 1.05 * unit)
    measure = widest * (1.0 if has_product else max(min(rng.uniform(0.1, 1.25), 1), _NARROWEST_MEASURE * unit / widest))
    scale = rng.uniform(0.4 * has_product, 1)
    body = max(unit * float(np.interp(scale, (0, 1), _BODY_TYPE)), SMALLEST_TYPE * _SPARE)
    on_buttons = {text: underlay for underlay, text in buttons(brief).items()}
    for rank, place in enumerate(copy_places(brief)):
        is_button = brief.roles[place] == "button"
        copy = copy_of(brief.elements[place].text or "", fonts, not rank or is_button or place in on_buttons)
        if is_button:
            (across, down), _ = _block(copy, body, 0.8 * widest, brief)
            sizes[place] = min(across + 2 * _BUTTON_PADDING[0] * body, width), down + 2 * _BUTTON_PADDING[1] * body
        elif rank:
            size = body
            sizes[place], _ = _block(copy, size, 0.8 * widest if place in on_buttons else measure, brief)
        else:
            size = max(unit * float(np.interp(scale, (0, 1), _HEADLINE_TYPE)), _LEAST_HIERARCHY * body)
            while size > _LEAST_HIERARCHY * body and _is_choppy(copy, measure / size):
                size, measure = max(0.95 * size, _LEAST_HIERARCHY * body), min(1.1 * measure, widest)
            sizes[place], size = _block(copy, size, measure, brief)
            measure, body = (
                max(measure, sizes[place][0]),
                max(min(body, size / _LEAST_HIERARCHY), SMALLEST_TYPE * _SPARE),
            )
    for place, aspect in picture_aspects(brief).items():
        is_product = place in products
        area = width * height * rng.uniform(*(_PRODUCT_AREA if is_product else _LOGO_AREA))
        room = ((0.46, 0.84) if is_beside else (0.84, 0.58)) if is_product else (0.4, 0.25)
        sizes[place] = with_aspect(
            area / max(len(products) * is_product, 1), aspect, (room[0] * width, room[1] * height)
        )
    for inner, underlay in on_buttons.items():
        if plate := _locked_size(brief.elements[underlay]):
            inset = _LOCKED_PADDING * min(plate)
            room, shape = (plate[0] - 2 * inset, plate[1] - 2 * inset), picture_aspects(brief).get(inner)
            sizes[inner] = with_aspect(math.inf, shape, room) if shape else room
        elif size_inside := _locked_size(brief.elements[inner]) or sizes.get(inner):
            across, down = (
                side + 2 * padding * body for side, padding in zip(size_inside, _BUTTON_PADDING, strict=True)
            )
            sizes[underlay] = min(across, width), min(down, height)
    return sizes


def _locked_size(element: Element) -> Size | None:
    return element.box[2:] if element.box else element.size


def _is_choppy(headline: Copy, measure: float) -> bool:
    """Two lines always read well, and a third only if the lines are not mere words."""
    lines = headline.balanced(measure)
    return len(lines) > (3 if extent(lines)[0] > _SHORT_LINE else 2)


def _block(copy: Copy, size: float, measure: float, brief: Brief) -> tuple[Size, float]:
    """The box of the copy, and the size of type, which is smaller if the copy would take too much of the canvas."""
    width, height = brief.canvas.width, brief.canvas.height
    while True:
        across, down = (_SPARE * size * length for length in extent(copy.balanced(measure / size)))
        is_modest = across * down <= _MOST_TEXT_AREA * width * height and down <= _MOST_TEXT_HEIGHT * height
        is_spent = size <= SMALLEST_TYPE * _SPARE and (
            measure >= _WIDEST_SHARE * width or down <= _MOST_TEXT_HEIGHT * height
        )
        if (is_modest and across <= _WIDEST_SHARE * width) or is_spent:
            return (min(max(across, 1), width), min(down, height)), size
        size, measure = max(0.92 * size, SMALLEST_TYPE * _SPARE), min(1.15 * measure, _WIDEST_SHARE * width)
