"""A poster as pixels, and as a PNG, JPEG or WebP file."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.export.compression import encode_jpeg, encode_png, encode_webp
from layoutloop.export.glyphs import draw_run
from layoutloop.export.poster import Box, Layer, Panel, Photo, Poster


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
        _fill(picture, layer)
    else:
        for x, baseline, run in layer.runs():
            draw_run(picture, run, x, baseline, layer.size, layer.colour)


def _visible(picture: Image.Image, box: Box) -> tuple[int, int, int, int]:
    left, top, width, height = box
    right, bottom = min(round(left + width), picture.width), min(round(top + height), picture.height)
    return max(round(left), 0), max(round(top), 0), right, bottom


def _fill(picture: Image.Image, panel: Panel) -> None:
    """A pixel is covered by as much as its centre lies inside the outline, so edges and corners are smooth."""
    x, y, width, height = panel.box
    left, top, right, bottom = _visible(picture, (x - 1, y - 1, width + 2, height + 2))
    if right <= left or bottom <= top:
        return
    # How far each column and each row lies inside the nearer edge.
    across = width / 2 - np.abs(np.arange(left, right) + 0.5 - x - width / 2)
    down = height / 2 - np.abs(np.arange(top, bottom) + 0.5 - y - height / 2)

    def levels(depth: NDArray[np.float64]) -> NDArray[np.uint8]:
        return np.rint(255 * panel.opacity * (depth + 0.5).clip(0, 1)).astype(np.uint8)

    mask, radius = np.minimum.outer(levels(down), levels(across)), panel.corner
    rows, columns = down < radius, across < radius
    mask[np.ix_(rows, columns)] = levels(radius - np.hypot.outer(radius - down[rows], radius - across[columns]))
    picture.paste(panel.colour, (left, top), Image.fromarray(mask))
