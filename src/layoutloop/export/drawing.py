"""From a dressed record to the layers of its poster. It decides nothing: a missing key has one plain meaning."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from layoutloop.errors import UserError
from layoutloop.export.backgrounds import open_background, open_element
from layoutloop.export.colours import from_hex
from layoutloop.export.cutouts import cutout
from layoutloop.export.faces import REGULAR
from layoutloop.export.fonts import Fonts, fonts_in_style, stand_in
from layoutloop.export.poster import Box, Layer, Panel, Photo, Poster, Text, layer_names
from layoutloop.export.typesetting import Copy, cleaned, copy_of
from layoutloop.layout.photographs import frame_of
from layoutloop.layout.pictures import Picture, picture_size
from layoutloop.layout.records import NO_STYLE, Align, Canvas, Element, Layout, Style

SIDES = (16, 8192)
ALIGNS: dict[Align, float] = {"left": 0.0, "centre": 0.5, "right": 1.0}
VALIGNS = {"top": 0.0, "middle": 0.5, "bottom": 1.0}
# In ems, as in office programs, whatever the font: the height of a line, and what is left of any under its baseline.
LINE_HEIGHT, DESCENT = 1.2, 0.2
INSTALLED = Fonts([])

_LEAST_BOLD = 600
# In pixels: of a box's numbers, and of a text at a square of its size for each character.
_FARTHEST, _MOST_TYPE = 10**6, 4 * SIDES[1] ** 2


def pixel_size(canvas: Canvas) -> tuple[int, int]:
    width, height = round(canvas.width), round(canvas.height)
    if min(width, height) < SIDES[0] or max(width, height) > SIDES[1]:
        raise UserError(f"the canvas is {width} x {height} pixels; give it sides of {SIDES[0]} to {SIDES[1]}")
    return width, height


def draw(layout: Layout, fonts: Fonts | None = None) -> Poster:
    """`fonts` may have the files of families that are not installed."""
    stacked: list[tuple[int, Layer]] = []
    for element, name in zip(layout.elements, layer_names(layout), strict=True):
        style = element.style or NO_STYLE
        if max(map(abs, element.box or (0,))) > _FARTHEST:
            raise UserError(f"the box of {name} reaches far past the canvas; give it in canvas pixels")
        if (style.size or 0) ** 2 * len(element.text or "") > _MOST_TYPE:
            raise UserError(f"{name} would cover the largest canvas many times over; give its style a smaller `size`")
        level, plate = style.layer or 0, style.plate
        if plate:
            stacked.append((level if plate.layer is None else plate.layer, plate_of(element, name)))
        stacked += [(level, layer) for layer in shapes_of(element, name)]
        if cleaned(element.text or ""):
            stacked.append((level, set_copy(element, fonts, name)))
    layers = [layer for _, layer in sorted(stacked, key=lambda pair: pair[0])]
    canvas = layout.canvas
    return Poster(pixel_size(canvas), [*background(canvas), *layers, *_border(canvas)], layout, canvas.dpi)


def missing_fonts(layout: Layout, fonts: Fonts | None = None) -> list[str]:
    return [*dict.fromkeys(name for one in layout.elements for name in missing_fonts_of(one, fonts))]


def missing_fonts_of(element: Element, fonts: Fonts | None = None) -> list[str]:
    """Those that its copy names, and for which there is not even a twin with the same letter widths."""
    names = _font_names(element.style) if element.style and element.text else ()
    return [name for name in names if not ((fonts or INSTALLED).family(name) or stand_in(name))]


def _font_names(style: Style) -> tuple[str, ...]:
    return tuple(filter(None, (style.font, *(style.fallback or ()))))


def copy_in_style(text: str, style: Style, fonts: Fonts | None = None) -> Copy:
    """Its letters alone, with the spacing of lines that suits them. Without a font, it takes the first of `fonts`."""
    weight = style.weight or REGULAR
    own = fonts_in_style(fonts or INSTALLED, _font_names(style), weight, bool(style.italic))
    return copy_of(text, own, weight >= _LEAST_BOLD, style.tracking or 0.0, bool(style.uppercase))


def set_copy(element: Element, fonts: Fonts | None = None, name: str = "") -> Text:
    """Its text in its style, inside its padding. What is too long runs over."""
    style = element.style or NO_STYLE
    assert element.box is not None and style.size is not None
    leading = style.line_height or LINE_HEIGHT
    baseline = leading - DESCENT if style.baseline is None else style.baseline
    copy = copy_in_style(element.text or "", style, fonts).spaced(leading, baseline)
    room = padded(element.box, style.padding)
    measure = math.inf if style.wrap == "nowrap" else room[2] / style.size + 1e-9
    lines = copy.balanced(measure) if style.wrap == "balance" else copy.wrap(measure)
    colour, rotation = from_hex(style.colour or "#000000"), style.rotation or 0.0
    align, valign = ALIGNS[style.align or "left"], VALIGNS[style.valign or "top"]
    return Text(name, _turned(room, element), copy, lines, style.size, align, colour, valign, rotation)


def shapes_of(element: Element, name: str) -> Iterator[Panel | Photo]:
    """Its fill and its picture. The outline goes with the last of them that takes the whole box."""
    style, box = element.style or NO_STYLE, element.box
    assert box is not None
    outline = (from_hex(style.outline.colour), style.outline.width) if style.outline else None
    form: dict[str, Any] = {"radius": style.radius or 0.0, "is_ellipse": style.shape == "ellipse"}
    form |= {"opacity": 1.0 if style.opacity is None else style.opacity, "rotation": style.rotation or 0.0}
    photo = None
    if element.image is not None:
        picture = cutout(element.image).picture if style.trim and not style.crop else open_element(element.image)
        crop = _in_pixels_of(picture, style.crop, element.image)
        room = padded(box, None if element.text and style.fit != "contain" else style.padding)
        aspect = cutout(element.image).aspect if style.trim and not style.crop else crop[2] / crop[3]
        if style.fit == "contain":
            room = contained(aspect, room)
        elif not style.crop and min(room[2:]) > 0:
            crop = contained(room[2] / room[3], crop)
        photo = Photo(name, _turned(room, element), picture, crop, **form)
        if np.allclose(room, box, atol=0.01):
            photo, outline = replace(photo, outline=outline), None
        elif style.fit == "contain":
            photo = replace(photo, radius=0.0, is_ellipse=False)
        else:
            photo = replace(photo, radius=max(photo.radius - (room[0] - box[0]), 0))
    if style.fill or outline:
        yield Panel(name, box, from_hex(style.fill) if style.fill else None, outline=outline, **form)
    if photo:
        yield photo


def _in_pixels_of(picture: Image.Image, crop: Box | None, image: Picture) -> Box:
    """A very large file is opened at a smaller size."""
    if crop is None:
        return 0, 0, *picture.size
    left, top, width, height = np.multiply(crop, np.tile(np.divide(picture.size, picture_size(image)), 2)).tolist()
    return left, top, width, height


def plate_of(element: Element, name: str) -> Panel:
    assert element.box is not None and element.style is not None and element.style.plate is not None
    plate = element.style.plate
    left, top, right, bottom = plate.reach
    box, rotation = _turned(padded(element.box, (-left, -top, -right, -bottom)), element), element.style.rotation
    return Panel(f"plate under {name}", box, from_hex(plate.fill), radius=plate.radius, rotation=rotation or 0.0)


def background(canvas: Canvas) -> list[Layer]:
    """The ground and the photograph."""
    size, look = pixel_size(canvas), canvas.look
    ground = Panel("background", (0, 0, *size), from_hex((look and look.ground) or "#FFFFFF"))
    if canvas.image is None:
        return [ground]
    picture = open_background(canvas.image)
    frame, crop = frame_of(canvas)
    if canvas.frame is None and canvas.crop is None:
        picture, crop = picture.resize(size), frame
    else:
        crop = _in_pixels_of(picture, crop, canvas.image)
    backdrop = [Panel("background", frame, from_hex(canvas.backdrop))] if canvas.backdrop else []
    return [ground, *backdrop, Photo("background", frame, picture, crop)]


def _border(canvas: Canvas) -> list[Panel]:
    """Four bars, so that in an editor no shape lies over the others."""
    if canvas.border is None:
        return []
    (across, down), width = pixel_size(canvas), canvas.border.width
    boxes = {
        "top": (0, 0, across, width),
        "bottom": (0, down - width, across, width),
        "left": (0, 0, width, down),
        "right": (across - width, 0, width, down),
    }
    return [Panel(f"border {side}", box, from_hex(canvas.border.colour)) for side, box in boxes.items()]


def padded(box: Box, padding: Box | None) -> Box:
    left, top, right, bottom = padding or (0, 0, 0, 0)
    return box[0] + left, box[1] + top, max(box[2] - left - right, 0), max(box[3] - top - bottom, 0)


def contained(aspect: float, box: Box) -> Box:
    """The largest box of that aspect in the middle of it."""
    width = min(box[2], box[3] * aspect)
    return box[0] + (box[2] - width) / 2, box[1] + (box[3] - width / aspect) / 2, width, width / aspect


def _turned(part: Box, element: Element) -> Box:
    """Where a part of an element goes when the element turns. It then turns about its own centre."""
    if not (element.box and element.style and element.style.rotation):
        return part
    angle = math.radians(element.style.rotation)
    x, y = (part[axis] + part[axis + 2] / 2 - element.box[axis] - element.box[axis + 2] / 2 for axis in (0, 1))
    right, down = x * math.cos(angle) - y * math.sin(angle) - x, x * math.sin(angle) + y * math.cos(angle) - y
    return part[0] + right, part[1] + down, part[2], part[3]
