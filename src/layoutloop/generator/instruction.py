"""The instruction of Uni-Layout Eq. 2, and the answer that it asks for."""

from collections.abc import Iterable
from dataclasses import replace

from layoutloop.layout.pictures import open_picture, picture_size
from layoutloop.layout.records import Brief, Layout, Task
from layoutloop.render.blocks import spotlit
from layoutloop.vlm import description
from layoutloop.vlm.description import describe_boxes, describe_canvas, element_tokens, number
from layoutloop.vlm.model import LayoutVLM, TokenizedExample

_TASKS: dict[Task, str] = {
    "BFEF": "Lay out a {} on a blank canvas.",
    "BCEF": "Lay out a {} on this background.",
    "BFEC": "Lay out a {} on a blank canvas, with the given contents.",
    "BCEC": "Lay out a {} on this background, with the given contents.",
}
_CONTENTS = ". Contents, each after its length or aspect: "
_ELEMENTS = ". Elements, as the last of each kind: "
_PLACE = ". Give each element with its left, top, right and bottom."
_CHOOSE = ". Name the last element of each kind, then give each with its left, top, right and bottom."


def instruction_phrases(domains: Iterable[str]) -> list[str]:
    tasks = [task.format(domain) for domain in domains for task in _TASKS.values()]
    return [*tasks, _CONTENTS, _ELEMENTS, _PLACE, _CHOOSE, *description.PHRASES]


def prompt_for(vlm: LayoutVLM, brief: Brief, copy_tokens: int) -> TokenizedExample:
    """Task, background attributes, element contents, element attributes and output format; the picture goes beside."""
    ids = [*vlm.text(_TASKS[brief.task].format(brief.domain)), *describe_canvas(vlm, brief)]
    listed = sorted(zip(element_tokens(vlm, brief), brief.elements, strict=True), key=lambda pair: pair[0])
    if contents := [(token, element) for token, element in listed if element.has_content]:
        ids += vlm.text(_CONTENTS)
    for token, element in contents:
        if element.image is not None:
            width, height = picture_size(element.image)
            ids += [token, *number(vlm, 10 * width / height)]
        else:
            ids += [token, *number(vlm, element.copy_length), *vlm.text(f" {element.text}")[:copy_tokens]]
    if brief.elements:
        ids += [*vlm.text(_ELEMENTS), *_last_of_each_kind(vlm, brief)]
    ids += vlm.text(_CHOOSE if brief.is_open else _PLACE)

    if brief.canvas.image is not None:
        size = (vlm.picture_size, vlm.picture_size)
        return vlm.tokenize(ids, open_picture(brief.canvas.image) if vlm.true_colours else spotlit(brief.canvas, size))
    product = next((element.image for _, element in reversed(contents) if element.image is not None), None)
    return vlm.tokenize(ids, None if product is None else open_picture(product))


def example_for(vlm: LayoutVLM, layout: Layout, copy_tokens: int, *, is_open: bool) -> TokenizedExample:
    """The layout as the answer to its own brief. An open brief lists no elements, so the answer begins with them."""
    plan = _last_of_each_kind(vlm, layout) if is_open else []
    answer = [*plan, vlm.answer_start, *describe_boxes(vlm, layout), vlm.tokenizer.eos_token_id]
    return replace(prompt_for(vlm, layout.brief(with_elements=not is_open), copy_tokens), answer=answer)


def _last_of_each_kind(vlm: LayoutVLM, brief: Brief) -> list[int]:
    labels = brief.labels
    return [vlm.element_ids[label][labels.count(label) - 1] for label in sorted(set(labels))]
