"""Draws shaped glyphs as pixels, without hinting, so that they are as wide as they were measured."""

import math
from io import BytesIO

import uharfbuzz as hb
from PIL import Image

from layoutloop.export.colours import Colour
from layoutloop.export.shaping import Glyph, Run


def draw_run(picture: Image.Image, run: Run, x: float, baseline: float, size: float, colour: Colour) -> None:
    """`x` is its left end. All three lengths are in pixels."""
    face, (above, below) = run.style.face, run.ink()
    left, right = max(math.floor(x - size), 0), min(math.ceil(x + size * (run.width + 1)), picture.width)
    top = max(math.floor(baseline - size * above) - 1, 0)
    bottom = min(math.ceil(baseline + size * below) + 1, picture.height)
    if right <= left or bottom <= top:
        return
    area, scale = (right - left, bottom - top), size / face.units_an_em
    outlines = hb.RasterDraw()
    outlines.extents = hb.RasterExtents(left, -bottom, *area, 0)
    for glyph in run.glyphs:
        # HarfBuzz's y points up.
        transform = (scale, 0, 0, scale, x + size * glyph.x, size * glyph.y - baseline)
        if face.has_colour:
            _paint(picture, face.font, glyph, transform, colour)
        else:
            outlines.transform = transform
            outlines.draw_glyph(face.font, glyph.id)
    drawn = outlines.render()
    picture.paste(colour, (left, top), Image.frombytes("L", area, drawn.buffer, "raw", "L", drawn.extents.stride, -1))


def _paint(picture: Image.Image, font: hb.Font, glyph: Glyph, transform: tuple[float, ...], colour: Colour) -> None:
    """A glyph of a colour font: a bitmap, or layers of outlines."""
    extents, (scale, *_, x, y) = font.get_glyph_extents(glyph.id), transform
    if not extents or not extents.width:
        return
    left, top = round(x + scale * extents.x_bearing), -round(y + scale * extents.y_bearing)
    area = max(round(scale * extents.width), 1), max(round(-scale * extents.height), 1)
    if left >= picture.width or left + area[0] <= 0:
        return
    if bitmap := font.get_glyph_color_png(glyph.id).data:
        content = Image.open(BytesIO(bitmap)).convert("RGBA").resize(area, Image.Resampling.LANCZOS)
    else:
        left, top, area = left - 1, top - 1, (area[0] + 2, area[1] + 2)
        painter = hb.RasterPaint()
        painter.transform = transform
        painter.foreground = hb.Color(red=colour[0], green=colour[1], blue=colour[2], alpha=255)
        painter.extents = hb.RasterExtents(left, -top - area[1], *area, 0)
        painter.paint_glyph(font, glyph.id)
        drawn = painter.render()
        content = Image.frombytes("RGBA", area, drawn.buffer, "raw", "BGRa", drawn.extents.stride, -1)
    picture.paste(content.convert("RGB"), (left, top), content)
