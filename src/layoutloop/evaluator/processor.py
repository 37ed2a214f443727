"""The dual-branch processor of Uni-Layout 4.3.1: a picture of a layout, and its geometry in words."""

import math
from collections.abc import Collection

from PIL import Image

from layoutloop.errors import UserError
from layoutloop.export.blocks import draw_with_copy
from layoutloop.export.drawing import INSTALLED, SIDES, draw
from layoutloop.export.dressing import dress, is_all_dressed
from layoutloop.export.png import render
from layoutloop.layout.photographs import scaled, without_frame
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.reading_order import reading_order
from layoutloop.layout.records import Layout, Task
from layoutloop.layout.samples import is_flat
from layoutloop.render.blocks import BRIGHT, WITHOUT_RED, Palette, colour_of, draw_blocks, spotlit
from layoutloop.render.marks import mark_plane
from layoutloop.vlm.description import describe_boxes, describe_canvas, element_tokens
from layoutloop.vlm.model import LayoutVLM

_QUESTIONS: dict[Task, str] = {
    "BFEF": "Judge this {} on a blank canvas.",
    "BCEF": "Judge this {} on its background.",
    "BFEC": "Judge this {} and its contents on a blank canvas.",
    "BCEC": "Judge this {} and its contents on its background.",
}
_BOXES = " Each element with its left, top, right and bottom: "
_COPY = " Each text after its element: "
_ASK = ". Is it qualified?"
_MOST_COPY_TOKENS = 96
_LONGEST_ASPECT = 4


def _palette(marks: Collection[str], true_colours: bool) -> Palette:
    return BRIGHT if true_colours and not marks else WITHOUT_RED


def as_shown(layout: Layout, size: int) -> Image.Image | None:
    """The flat picture or the finished poster, stretched to a square. None if no poster can be made of the layout."""
    if is_flat(layout) and layout.canvas.image is not None:
        return open_picture(layout.canvas.image).resize((size, size))
    if not any(one.has_content for one in layout.elements):
        return None
    sides = layout.canvas.width, layout.canvas.height
    factor = min(max(2 * size / math.sqrt(math.prod(sides)), SIDES[0] / min(sides)), 1)
    try:
        return render(draw(scaled(dress(layout, INSTALLED), factor))).resize((size, size))
    except UserError:  # such as copy that no font has
        return None


def visualise(
    layout: Layout, size: int, marks: Collection[str], true_colours: bool = False, *, sees_styles: bool = True
) -> Image.Image:
    """The visualisation branch. With marks, or without true colours, its red channel holds the marks alone.

    In true colours a finished design is shown as it is, and any other layout as blocks.
    """
    palette, layout = _palette(marks, true_colours), without_frame(layout)
    if true_colours and sees_styles and is_all_dressed(layout) and (poster := as_shown(layout, size)):
        blocks = poster
    elif true_colours:  # drawn in the canvas's shape, so that the copy wraps as it will on the poster
        aspect = min(max(layout.canvas.width / layout.canvas.height, 1 / _LONGEST_ASPECT), _LONGEST_ASPECT)
        shape = (round(size * max(aspect, 1)), round(size / min(aspect, 1)))
        blocks = draw_with_copy(layout, shape, palette).resize((size, size))
    else:
        blocks = draw_blocks(layout, (size, size), spotlit(layout.canvas, (size, size)), palette)
    if palette is BRIGHT:
        return blocks
    return Image.merge("RGB", [Image.fromarray(mark_plane(layout, marks, size)), *blocks.split()[1:]])


def geometry_prompt(vlm: LayoutVLM, layout: Layout, marks: Collection[str] = ()) -> list[int]:
    """The geometry branch: the canvas, each label's colour in the picture, and the boxes."""
    question, palette = vlm.text(_QUESTIONS[layout.task].format(layout.domain)), _palette(marks, vlm.true_colours)
    legend = [token for label in sorted(set(layout.labels)) for token in vlm.text(_legend(label, palette))]
    boxes, copy = describe_boxes(vlm, layout), _describe_copy(vlm, layout) if vlm.true_colours else []
    return [*question, *describe_canvas(vlm, layout), *legend, *vlm.text(_BOXES), *boxes, *copy, *vlm.text(_ASK)]


def _describe_copy(vlm: LayoutVLM, layout: Layout) -> list[int]:
    """Small print is illegible in a model's picture."""
    order, ids = reading_order(layout), []
    tokens = element_tokens(vlm, layout, order)
    for place in order:
        if text := layout.elements[place].text:
            ids += [tokens[place], *vlm.text(f" {text}")[:_MOST_COPY_TOKENS]]
    return [*vlm.text(_COPY), *ids] if ids else []


def prompt_phrases(vlm: LayoutVLM, marks: Collection[str]) -> list[str]:
    questions = [question.format(domain) for domain in vlm.tokens.labels for question in _QUESTIONS.values()]
    legends = [_legend(label, _palette(marks, vlm.true_colours)) for label in vlm.element_ids]
    return [*questions, *legends, _BOXES, _ASK, *[_COPY] * vlm.true_colours]


def _legend(label: str, palette: Palette) -> str:
    return f" Each {label} is {colour_of(label, palette)}."
