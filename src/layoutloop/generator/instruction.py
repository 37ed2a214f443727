"""The instruction of Uni-Layout Eq. 2, and the answer that it asks for."""

from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

import numpy as np

from layoutloop.layout.files import Kind
from layoutloop.layout.geometry import clear_of, from_boxes, hull
from layoutloop.layout.pictures import open_picture, picture_size
from layoutloop.layout.records import CLASS_ROLES, Brief, Element, Layout, Role, Task
from layoutloop.render.blocks import spotlit
from layoutloop.vlm import description
from layoutloop.vlm.description import ROLE_MARK, describe_boxes, describe_canvas, element_tokens, number
from layoutloop.vlm.model import LayoutVLM, TokenizedExample

_TASKS: dict[Task, str] = {
    "BFEF": "Lay out a {} on a blank canvas.",
    "BCEF": "Lay out a {} on this background.",
    "BFEC": "Lay out a {} on a blank canvas, with the given contents.",
    "BCEC": "Lay out a {} on this background, with the given contents.",
}
_FREE = ". Room: "
_CONTENTS = ". Contents, each after its length or aspect: "
_ELEMENTS = ". Elements, as the last of each kind: "
_PLACE = ". Give each element with its left, top, right and bottom."
_CHOOSE = ". Name the last element of each kind, then give each with its left, top, right and bottom."


def class_of(element: Element) -> str:
    """Its label, and its role if that is not the label's usual one, as in `text|headline`."""
    is_usual = element.role in (None, CLASS_ROLES.get(element.label), element.label)
    return element.label if is_usual else f"{element.label}{ROLE_MARK}{element.role}"


def knows_roles(vlm: LayoutVLM) -> bool:
    return any(ROLE_MARK in label for label in vlm.element_ids)


def in_classes(vlm: LayoutVLM, brief: Kind) -> Kind:
    """With the classes for labels, as far as the model has them."""
    known = vlm.tokens.labels.get(brief.domain, ())
    elements = (
        one.model_copy(update={"label": own}) if (own := class_of(one)) in known else one for one in brief.elements
    )
    return brief.model_copy(update={"elements": tuple(elements)})


def in_labels(layout: Layout, asked: Brief) -> Layout:
    """The answer to `asked` in classes. An element that the model added gets its class's role."""
    elements = [
        one.model_copy(update={"box": own.box}) for one, own in zip(asked.elements, layout.elements, strict=False)
    ]
    for one in layout.elements[len(elements) :]:
        label, _, role = one.label.rpartition(ROLE_MARK)
        elements.append(
            one.model_copy(update={"label": label, "role": role}) if role in get_args(Role) and label else one
        )
    return layout.model_copy(update={"elements": tuple(elements)})


def instruction_phrases(domains: Iterable[str]) -> list[str]:
    tasks = [task.format(domain) for domain in domains for task in _TASKS.values()]
    return [*tasks, _CONTENTS, _ELEMENTS, _PLACE, _CHOOSE, *description.PHRASES]


def prompt_for(vlm: LayoutVLM, brief: Brief, copy_tokens: int) -> TokenizedExample:
    """Task, background attributes, element contents, element attributes and output format; the picture goes beside."""
    ids = [*vlm.text(_TASKS[brief.task].format(brief.domain)), *describe_canvas(vlm, brief)]
    if knows_roles(vlm) and (zones := brief.canvas.keep_clear):
        page = np.tile([brief.canvas.width, brief.canvas.height], 2)
        ids += [*vlm.text(_FREE), *vlm.box(clear_of(np.array([0, 0, 1.0, 1]), from_boxes(zones) / page))]
    listed = sorted(zip(element_tokens(vlm, brief), brief.elements, strict=True), key=lambda pair: pair[0])
    if contents := [(token, element) for token, element in listed if element.has_content]:
        ids += vlm.text(_CONTENTS)
    for token, element in contents:
        if element.image is not None:
            width, height = picture_size(element.image)
            ids += [token, *number(vlm, 10 * width / height)]
            for boxes in (element.focus and [element.focus], element.faces) if knows_roles(vlm) else ():
                ids += vlm.box(hull(from_boxes(boxes)) / (width, height, width, height)) if boxes else []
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
    layout = in_classes(vlm, layout)
    plan = _last_of_each_kind(vlm, layout) if is_open else []
    answer = [*plan, vlm.answer_start, *describe_boxes(vlm, layout), vlm.tokenizer.eos_token_id]
    return replace(prompt_for(vlm, layout.brief(with_elements=not is_open), copy_tokens), answer=answer)


def _last_of_each_kind(vlm: LayoutVLM, brief: Brief) -> list[int]:
    labels = brief.labels
    return [vlm.element_ids[label][labels.count(label) - 1] for label in sorted(set(labels))]
