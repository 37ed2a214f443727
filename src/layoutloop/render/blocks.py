"""A layout as coloured blocks on its background, with a colour for each label."""

import textwrap
import zlib
from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from layoutloop.layout.photographs import flattened
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import UNDERLAY, Canvas, Layout
from layoutloop.layout.saliency import saliency_map

Palette = dict[str, tuple[int, int, int]]

_LABELS = ("text", "underlay", "logo", "embellishment", "product", "title", "list", "table", "figure")

BRIGHT: Palette = {
    "yellow": (250, 205, 30),
    "cyan": (30, 200, 215),
    "pink": (250, 130, 190),
    "blue": (60, 110, 240),
    "grey": (130, 130, 130),
    "orange": (245, 140, 40),
    "purple": (150, 100, 220),
    "teal": (20, 140, 130),
    "green": (70, 180, 90),
}
# For the evaluator's pictures, in which red is kept for marks.
WITHOUT_RED: Palette = {
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "cyan": (0, 255, 255),
    "azure": (0, 128, 255),
    "teal": (0, 128, 128),
    "mint": (0, 255, 128),
    "dark green": (0, 128, 0),
    "navy": (0, 0, 128),
    "turquoise": (0, 192, 192),
}


def colour_of(label: str, palette: Palette) -> str:
    place = _LABELS.index(label) if label in _LABELS else zlib.crc32(label.encode())
    return list(palette)[place % len(palette)]


_GROUND_BRIGHTNESS = 0.3


def spotlit(canvas: Canvas, size: tuple[int, int]) -> Image.Image:
    """The picture dimmed, with its subjects lit: a small model learns from this what carries over to photographs."""
    if canvas.image is None:
        return Image.new("RGB", size)
    picture = open_picture(canvas.image).resize(size, Image.Resampling.BILINEAR)
    if canvas.saliency is None:
        return picture
    light = 255 * saliency_map(canvas, size)[..., None]
    return Image.fromarray(
        (_GROUND_BRIGHTNESS * np.asarray(picture) + (1 - _GROUND_BRIGHTNESS) * light).astype(np.uint8)
    )


_SMALLEST_TYPE = 7

PixelBox = tuple[int, int, int, int]


def pixel_boxes(layout: Layout, size: tuple[int, int]) -> list[PixelBox]:
    """First and last pixel each way, as Pillow draws rectangles."""
    corners = (layout.edges.clip(0, 1) * (*size, *size)).round().astype(int).tolist()
    return [(left, top, max(right - 1, left), max(bottom - 1, top)) for left, top, right, bottom in corners]


def draw_blocks(
    layout: Layout,
    size: tuple[int, int],
    ground: Image.Image | None = None,
    palette: Palette = BRIGHT,
    colours: Palette | None = None,
    write_any_script: Callable[[Image.Image, str, PixelBox], bool] = lambda *_: False,
) -> Image.Image:
    """Draws on `ground` if given, else on the layout's background or on white. `colours` are some labels' own.

    `write_any_script` takes the copy that is not ASCII, and says whether it drew it.
    """
    if ground is None:
        background = flattened(layout.canvas).image
        ground = Image.new("RGB", size, "white") if background is None else open_picture(background).resize(size)
    draw = ImageDraw.Draw(ground, "RGBA")
    boxed = zip(layout.elements, pixel_boxes(layout, size), strict=True)
    for element, box in sorted(boxed, key=lambda pair: (pair[0].label != UNDERLAY, pair[0].label, pair[1])):
        colour = (colours or {}).get(element.label) or palette[colour_of(element.label, palette)]
        opacity = 150 if element.image is None else 40
        draw.rectangle(box, fill=(*colour, opacity), outline=colour, width=1 + max(size) // 400)
        if element.image is not None:
            content = open_picture(element.image, "RGBA").resize((box[2] - box[0] + 1, box[3] - box[1] + 1))
            ground.paste(content, box[:2], content)
        if element.text and (element.text.isascii() or not write_any_script(ground, element.text, box)):
            _write(draw, element.text, box)
    return ground


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _write(draw: ImageDraw.ImageDraw, text: str, box: PixelBox) -> None:
    """In the largest type that fits, or as a rule where none would be legible or the font lacks its letters."""
    width, height = box[2] - box[0], box[3] - box[1]
    centre = (box[0] + width / 2, box[1] + height / 2)
    size = int(min(height / 1.15, (width * height / (0.5 * len(text))) ** 0.5))
    while size >= _SMALLEST_TYPE and text.isascii():
        lines = textwrap.wrap(text, max(int(width / (0.47 * size)), 1), break_long_words=False)
        if len(lines) * size * 1.15 <= height and all(_font(size).getlength(line) <= width for line in lines):
            draw.text(centre, "\n".join(lines), "black", _font(size), anchor="mm", spacing=0, align="center")
            return
        size = int(size * 0.92)
    draw.line((box[0] + 1, centre[1], box[2] - 1, centre[1]), fill=(0, 0, 0, 110))
