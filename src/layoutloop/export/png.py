"""A poster as pixels, and as a PNG, JPEG or WebP file."""

import math
from collections.abc import Callable

from PIL import Image, ImageDraw

from layoutloop.export.colours import Colour
from layoutloop.export.compression import encode_jpeg, encode_png, encode_webp
from layoutloop.export.poster import Box, Layer, Panel, Photo, Poster

# Type is drawn at this size or more and then reduced, since hinting would widen small type past its box.
_UNHINTED_SIZE = 96
_SMOOTH_CORNERS = 3


def render(poster: Poster) -> Image.Image:
    picture = Image.new("RGB", poster.size)
    for layer in poster.layers:
        draw(picture, layer)
    return picture


def png(poster: Poster, most_bytes: int | None = None) -> bytes:
    return encode_png(render(poster), poster.dpi, most_bytes)


def jpeg(poster: Poster, most_bytes: int | None = None) -> bytes:
    return encode_jpeg(render(poster), poster.dpi, most_bytes)


def webp(poster: Poster, most_bytes: int | None = None) -> bytes:
    return encode_webp(render(poster), poster.dpi, most_bytes)


def draw(picture: Image.Image, layer: Layer) -> None:
    left, top, width, height = layer.box
    if isinstance(layer, Photo):
        shown = _visible(picture, layer.box)
        if shown[2] > shown[0] and shown[3] > shown[1] and min(width, height) > 0:
            scale = layer.picture.width / width
            part = [(edge - start) * scale for edge, start in zip(shown, (left, top, left, top), strict=True)]
            first, second, third, fourth = (
                min(max(edge, 0), side) for edge, side in zip(part, 2 * layer.picture.size, strict=True)
            )
            size = (shown[2] - shown[0], shown[3] - shown[1])
            content = layer.picture.resize(size, Image.Resampling.LANCZOS, (first, second, third, fourth))
            picture.paste(content, shown[:2], content if content.mode == "RGBA" else None)
    elif isinstance(layer, Panel):

        def outline(pen: ImageDraw.ImageDraw, x: int, y: int, scale: int) -> None:
            corners = [scale * edge for edge in (left - x, top - y, left + width - x, top + height - y)]
            pen.rounded_rectangle(corners, scale * layer.corner, round(255 * layer.opacity))

        _paint(picture, layer.box, layer.colour, _SMOOTH_CORNERS if layer.radius else 1, outline)
    else:

        def letters(pen: ImageDraw.ImageDraw, x: int, y: int, scale: int) -> None:
            for start, baseline, face, run in layer.runs():
                font = face.at(max(scale * layer.size, 1))
                pen.text((scale * (start - x), scale * (baseline - y)), run, 255, font, anchor="ls")

        left, top, width, height = layer.block
        reach = (left - layer.size, top - layer.size, width + 2 * layer.size, height + 2 * layer.size)
        _paint(picture, reach, layer.colour, min(math.ceil(_UNHINTED_SIZE / layer.size), 8), letters)


def _visible(picture: Image.Image, box: Box) -> tuple[int, int, int, int]:
    left, top, width, height = box
    right, bottom = min(round(left + width), picture.width), min(round(top + height), picture.height)
    return max(round(left), 0), max(round(top), 0), right, bottom


def _paint(
    picture: Image.Image,
    box: Box,
    colour: Colour,
    scale: int,
    shape: Callable[[ImageDraw.ImageDraw, int, int, int], None],
) -> None:
    """`shape` draws a mask, `scale` times as fine as the picture, whose corner is at the place it is given."""
    left, top, right, bottom = _visible(picture, (box[0] - 1, box[1] - 1, box[2] + 2, box[3] + 2))
    if right > left and bottom > top:
        mask = Image.new("L", (scale * (right - left), scale * (bottom - top)))
        shape(ImageDraw.Draw(mask), left, top, scale)
        picture.paste(colour, (left, top), mask.reduce(scale))
