"""A poster as pixels, and as a PNG, JPEG or WebP file."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

from layoutloop.export.compression import encode_jpeg, encode_png, encode_webp
from layoutloop.export.glyphs import draw_run
from layoutloop.export.poster import Box, Layer, Photo, Poster, Shape, Text, Window, visible

_CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])


def render(poster: Poster, *, clear: bool = False) -> Image.Image:
    """With `clear` it is in RGBA, and transparent where it has no layer."""
    picture = Image.new("RGBA" if clear else "RGB", poster.size)
    for layer in poster.layers:
        draw(picture, layer)
    return _premultiplied(picture).convert("RGBA") if clear else picture


def _premultiplied(sheet: Image.Image) -> Image.Image:
    """Drawing on a clear sheet leaves its colours so."""
    return Image.frombytes("RGBa", sheet.size, sheet.tobytes())


def png(poster: Poster, most_bytes: int | None = None) -> bytes:
    return encode_png(render(poster), poster.dpi, most_bytes)


def jpeg(poster: Poster, most_bytes: int | None = None) -> bytes:
    return encode_jpeg(render(poster), poster.dpi, most_bytes)


def webp(poster: Poster, most_bytes: int | None = None) -> bytes:
    return encode_webp(render(poster), poster.dpi, most_bytes)


def draw(picture: Image.Image, layer: Layer) -> None:
    if layer.rotation:
        _draw_turned(picture, layer)
    elif isinstance(layer, Text):
        for x, baseline, run in layer.runs():
            draw_run(picture, run, x, baseline, layer.size, layer.colour)
    else:
        if isinstance(layer, Photo):
            _paste(picture, layer)
        elif layer.colour and (window := visible(_grown(layer.box, 1), picture.size)):
            picture.paste(layer.colour, window[:2], Image.fromarray(_cover(layer, window, layer.opacity)))
        if layer.outline and (window := visible(_grown(layer.box, layer.outline[1] / 2 + 1), picture.size)):
            outer, inner = (_cover(layer, window, 1, side * layer.outline[1] / 2) for side in (1, -1))
            picture.paste(layer.outline[0], window[:2], Image.fromarray(outer - inner))


def _draw_turned(picture: Image.Image, layer: Layer) -> None:
    """Upright on a clear sheet, as far as the picture can show it."""
    if isinstance(layer, Text):
        inked = _grown(layer.block, layer.size * (1 + abs(layer.copy.baseline)))
    else:
        inked = _grown(layer.box, 2 + (layer.outline[1] if layer.outline else 0))
    cos, sin = math.cos(math.radians(layer.rotation)), math.sin(math.radians(layer.rotation))
    back, centre = np.array([[cos, sin], [-sin, cos]]), np.add(layer.box[:2], np.divide(layer.box[2:], 2))
    seen = (_CORNERS * picture.size - centre) @ back.T + centre
    start = np.floor(np.maximum(seen.min(axis=0) - 2, inked[:2]))
    size = np.ceil(np.minimum(seen.max(axis=0) + 2, np.add(inked[:2], inked[2:])) - start)
    turned = (start + _CORNERS * size - centre) @ back + centre
    if size.min() < 1 or not (window := visible((*turned.min(axis=0), *np.ptp(turned, axis=0)), picture.size)):
        return
    sheet = Image.new("RGBA", (int(size[0]), int(size[1])))
    draw(sheet, replace(layer, box=(layer.box[0] - start[0], layer.box[1] - start[1], *layer.box[2:]), rotation=0))
    matrix = np.column_stack([back, back @ (window[:2] - centre) + centre - start]).ravel().tolist()
    area = window[2] - window[0], window[3] - window[1]
    smoothing = Image.Resampling.BICUBIC if isinstance(layer, Text) else Image.Resampling.BILINEAR
    content = _premultiplied(sheet).transform(area, Image.Transform.AFFINE, matrix, smoothing).convert("RGBA")
    picture.paste(content.convert("RGB"), window[:2], content)


def _paste(picture: Image.Image, photo: Photo) -> None:
    if not (window := visible(photo.shown, picture.size)):
        return
    content = photo.pixels(window)
    mask = content.getchannel("A") if content.mode == "RGBA" else None
    if photo.is_round or photo.opacity < 1:
        cover = Image.fromarray(_cover(photo, window, photo.opacity))
        mask = ImageChops.multiply(mask, cover) if mask else cover
    picture.paste(content.convert("RGB"), window[:2], mask)


def _grown(box: Box, by: float) -> Box:
    return box[0] - by, box[1] - by, box[2] + 2 * by, box[3] + 2 * by


def _cover(shape: Shape, window: Window, opacity: float, grown: float = 0.0) -> NDArray[np.uint8]:
    """A pixel is covered by as much as its centre lies inside the outline, so edges and corners are smooth."""
    x, y, width, height = shape.box
    # How far each column and each row lies from the centre.
    across = np.abs(np.arange(window[0], window[2]) + 0.5 - x - width / 2)
    down = np.abs(np.arange(window[1], window[3]) + 0.5 - y - height / 2)

    def levels(depth: NDArray[np.floating]) -> NDArray[np.uint8]:
        return np.rint(255 * opacity * (depth + grown + 0.5).clip(0, 1)).astype(np.uint8)

    if shape.is_ellipse and min(width, height) >= 1:
        across, down = (2 * (one + 1e-3).astype(np.float32) for one in (across / width, down / height))
        reach = np.sqrt(np.add.outer(down**2, across**2))  # several times as fast as hypot
        return levels((1 - reach) * reach / np.sqrt(np.add.outer((2 * down / height) ** 2, (2 * across / width) ** 2)))
    across, down, radius = width / 2 - across, height / 2 - down, shape.corner
    mask = np.minimum.outer(levels(down), levels(across))
    if radius or not grown:
        rows, columns = down < radius, across < radius
        mask[np.ix_(rows, columns)] = levels(radius - np.hypot.outer(radius - down[rows], radius - across[columns]))
    return mask
