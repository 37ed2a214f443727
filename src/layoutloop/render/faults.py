"""A layout with its faults in red dashed lines, as in Uni-Layout's Figure 2."""

from collections import defaultdict
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Fault
from layoutloop.render.blocks import PixelBox, draw_blocks, pixel_boxes

RED = (230, 20, 20)

_LONG_SIDE = 1000
_DASH, _GAP, _WEIGHT, _CLEARANCE, _CAPTION = 14, 8, 4, 6, 18


def draw_faults(layout: Layout, faults: Sequence[Fault], poster: Image.Image | None = None) -> Image.Image:
    """On the poster, or else on its boxes. A fault's elements share a frame, and one without any frames the canvas."""
    scale = _LONG_SIDE / max(layout.canvas.width, layout.canvas.height)
    width, height = (max(round(scale * side), 4 * _CLEARANCE) for side in (layout.canvas.width, layout.canvas.height))
    picture = (
        poster.resize((width, height), Image.Resampling.LANCZOS) if poster else draw_blocks(layout, (width, height))
    )
    boxes = pixel_boxes(layout, (width, height))
    kinds = defaultdict[PixelBox, list[str]](list)
    for fault in faults:
        lefts, tops, rights, bottoms = zip(
            *[boxes[place] for place in fault.elements] or [(0, 0, width, height)], strict=True
        )
        start = (max(min(edges) - _CLEARANCE, _WEIGHT) for edges in (lefts, tops))
        end = (min(max(edges) + _CLEARANCE, side - _WEIGHT) for edges, side in ((rights, width), (bottoms, height)))
        left, top, right, bottom = *start, *end
        kinds[left, top, right, bottom].append(fault.kind.replace("_", " "))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(_CAPTION)
    for (left, top, right, bottom), names in kinds.items():
        for x in range(left, right, _DASH + _GAP):
            for y in (top, bottom):
                draw.line((x, y, min(x + _DASH, right), y), RED, _WEIGHT)
        for y in range(top, bottom, _DASH + _GAP):
            for x in (left, right):
                draw.line((x, y, x, min(y + _DASH, bottom)), RED, _WEIGHT)
        caption = ", ".join(names)
        corner = (
            max(min(left, width - font.getlength(caption)), 0),
            top - _CAPTION - _CLEARANCE if top > 2 * _CAPTION else top + _CLEARANCE,
        )
        draw.text(corner, caption, RED, font, stroke_width=2, stroke_fill="white")
    return picture
