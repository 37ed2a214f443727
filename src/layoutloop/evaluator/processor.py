"""The dual-branch processor of Uni-Layout 4.3.1: a picture of a layout, and its geometry in words."""

from collections.abc import Collection, Iterable

from PIL import Image

from layoutloop.layout.records import Layout, Task
from layoutloop.render.blocks import WITHOUT_RED, colour_of, draw_blocks, spotlit
from layoutloop.render.marks import mark_plane
from layoutloop.vlm.description import describe_boxes, describe_canvas
from layoutloop.vlm.model import LayoutVLM

_QUESTIONS: dict[Task, str] = {
    "BFEF": "Judge this {} on a blank canvas.",
    "BCEF": "Judge this {} on its background.",
    "BFEC": "Judge this {} and its contents on a blank canvas.",
    "BCEC": "Judge this {} and its contents on its background.",
}
_BOXES = " Each element with its left, top, right and bottom: "
_ASK = ". Is it qualified?"


def visualise(layout: Layout, size: int, marks: Collection[str]) -> Image.Image:
    """The visualisation branch. Its red channel holds the marks, and nothing else."""
    blocks = draw_blocks(layout, (size, size), spotlit(layout.canvas, (size, size)), WITHOUT_RED)
    return Image.merge("RGB", [Image.fromarray(mark_plane(layout, marks, size)), *blocks.split()[1:]])


def geometry_prompt(vlm: LayoutVLM, layout: Layout) -> list[int]:
    """The geometry branch: the canvas, each label's colour in the picture, and the boxes."""
    question = vlm.text(_QUESTIONS[layout.task].format(layout.domain))
    legend = [token for label in sorted(set(layout.labels)) for token in vlm.text(_legend(label))]
    boxes = describe_boxes(vlm, layout)
    return [*question, *describe_canvas(vlm, layout), *legend, *vlm.text(_BOXES), *boxes, *vlm.text(_ASK)]


def prompt_phrases(domains: Iterable[str], labels: Iterable[str]) -> list[str]:
    questions = [question.format(domain) for domain in domains for question in _QUESTIONS.values()]
    return [*questions, *map(_legend, labels), _BOXES, _ASK]


def _legend(label: str) -> str:
    return f" Each {label} is {colour_of(label, WITHOUT_RED)}."
