"""Coloured blocks in true colours, with the copy in any script: what a model that can read is shown."""

import logging
from collections.abc import Collection, Sequence
from functools import cache

from PIL import Image

from layoutloop.errors import UserError
from layoutloop.export.colours import BLACK
from layoutloop.export.drawing import SIDES, background, shapes_of
from layoutloop.export.fonts import Fonts
from layoutloop.export.png import draw, render
from layoutloop.export.poster import Poster, Text
from layoutloop.export.typesetting import MOST_CHARACTERS, copy_of
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Canvas, Layout
from layoutloop.render.blocks import BRIGHT, Palette, PixelBox, draw_blocks

log = logging.getLogger(__name__)

_SMALLEST_TYPE, _BACKGROUND_SIDE = 3, 640
_CHECKED_LAYOUTS, _MOST_MISSING = 500, 0.01


def draw_with_copy(layout: Layout, size: tuple[int, int], palette: Palette = BRIGHT) -> Image.Image:
    return draw_blocks(layout, size, palette=palette, write_any_script=_write)


def photos_as_background(layout: Layout, unknown: Collection[str]) -> tuple[Layout, list[int]]:
    """For a model that never saw those classes: their photos and their styled ornaments go into the canvas's picture.

    Also the places of the elements that stay.
    """
    canvas, elements = layout.canvas, layout.elements
    painted = [
        place
        for place, (one, role) in enumerate(zip(elements, layout.roles, strict=True))
        if one.label in unknown and one.image and (role == "photo" or (role == "ornament" and one.style))
    ]
    size = round(canvas.width), round(canvas.height)
    if not 0 < len(painted) < len(elements) or min(size) < SIDES[0] or max(size) > SIDES[1]:
        return layout, list(range(len(elements)))
    painted.sort(key=lambda place: elements[place].layer)
    picture = render(
        Poster(size, [*background(canvas), *(one for at in painted for one in shapes_of(elements[at], ""))])
    )
    picture.thumbnail((_BACKGROUND_SIDE, _BACKGROUND_SIDE))
    flat = Canvas(width=canvas.width, height=canvas.height, image=encode_picture(picture, "JPEG", quality=90))
    places = [place for place in range(len(elements)) if place not in painted]
    others = tuple(elements[place] for place in places)
    return layout.model_copy(update={"canvas": flat, "elements": others, "relations": ()}), places


def require_fonts(layouts: Sequence[Layout]) -> None:
    """For a sample of their copy, since a model would otherwise train for days on lines."""
    sample = (layouts[row] for row in range(0, len(layouts), len(layouts) // _CHECKED_LAYOUTS + 1))
    texts, errors = [one.text for layout in sample for one in layout.elements if one.text], []
    for text in (text for text in texts if not text.isascii()):
        try:
            copy_of(text[:MOST_CHARACTERS], _fonts(), False)
        except UserError as missing:
            errors.append(missing)
    if len(errors) > _MOST_MISSING * len(texts):
        raise UserError(
            f"the evaluator could not be shown {len(errors) / len(texts):.0%} of the copy: {errors[0]}, or set "
            "generator.true_colours to false"
        )


@cache
def _fonts() -> Fonts:
    return Fonts([])


@cache
def _warn_once(message: str) -> None:
    log.warning("warning: a model is shown a line in place of a text, since %s", message)


def _write(picture: Image.Image, text: str, box: PixelBox) -> bool:
    width, height = box[2] - box[0], box[3] - box[1]
    try:
        copy = copy_of(text[:MOST_CHARACTERS], _fonts(), False)
    except UserError as missing:  # one rare character in a data set must not end a training
        _warn_once(str(missing))
        return False
    if not copy.text or not min(width, height) or (size := copy.largest_size(width, height)) < _SMALLEST_TYPE:
        return False
    draw(picture, Text("", (*box[:2], width, height), copy, copy.balanced(width / size + 1e-9), size, 0.5, BLACK))
    return True
