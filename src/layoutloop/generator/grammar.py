"""What may come next in an answer. Any path through it parses, and holds exactly the elements asked for."""

from collections import Counter, defaultdict
from collections.abc import Generator, Sequence

import numpy as np

from layoutloop.layout.records import Brief, Canvas, Element, Layout, content_key
from layoutloop.vlm.description import element_tokens
from layoutloop.vlm.model import LayoutVLM

Choices = Sequence[int] | np.ndarray


def answer_grammar(vlm: LayoutVLM, brief: Brief) -> Generator[Choices, int, Layout]:
    """Yields the allowed tokens, is sent the position of the chosen one among them, and returns the layout."""
    if brief.is_open:
        added = yield from _plan(vlm, brief)
        brief = brief.model_copy(update={"elements": (*brief.elements, *added)})
    else:
        yield [vlm.answer_start]

    tokens = element_tokens(vlm, brief)
    waiting = defaultdict(list)
    for position in sorted(range(len(tokens)), key=tokens.__getitem__):
        waiting[content_key(brief.elements[position])].append(position)
    bins = np.zeros((len(tokens), 4))
    while queues := [queue for queue in waiting.values() if queue]:
        position = queues[(yield [tokens[queue[-1]] for queue in queues])].pop()
        bins[position] = yield from _box(vlm, brief.canvas, brief.elements[position])
    yield [vlm.tokenizer.eos_token_id]
    return brief.answered(brief.elements, bins / (vlm.tokens.bins - 1))


def _box(vlm: LayoutVLM, canvas: Canvas, element: Element) -> Generator[Choices, int, list[int]]:
    """What the element locks leaves the model no choice, so that it places the later elements around it."""
    last, size = vlm.tokens.bins - 1, element.box[2:] if element.box else element.size
    sides = (canvas.width, canvas.height)
    spans = [min(max(round(length / side * last), 1), last) for length, side in zip(size or (0, 0), sides, strict=True)]
    edges = []
    for axis, ids in enumerate(vlm.coordinate_ids):
        first, final = 0, last - spans[axis]
        if element.box:
            first = final = min(max(round(element.box[axis] / sides[axis] * last), 0), final)
        edges.append(first + (yield ids[first : final + 1]))
    for axis, ids in enumerate(vlm.coordinate_ids):
        first = edges[axis] + spans[axis]
        edges.append(first + (yield ids[first : first + 1 if size else None]))
    return edges


def longest_answer(vlm: LayoutVLM, brief: Brief) -> int:
    if brief.is_open:
        return len(vlm.tokens.labels[brief.domain]) + 5 * vlm.tokens.limits[brief.domain] + 2
    return 5 * len(brief.elements) + 2


def _plan(vlm: LayoutVLM, brief: Brief) -> Generator[Choices, int, list[Element]]:
    """The model names how many of each label there will be, in order and never fewer than the brief lists."""
    listed = Counter(brief.labels)
    labels = sorted(vlm.tokens.labels[brief.domain])
    room = vlm.tokens.limits[brief.domain] - len(brief.elements)
    added: list[Element] = []
    while True:
        next_listed = next((place for place, label in enumerate(labels) if listed[label]), None)
        options = [
            (label, count)
            for label in labels[: None if next_listed is None else next_listed + 1]
            for count in range(max(listed[label], 1), listed[label] + room - len(added) + 1)
        ]
        may_end = next_listed is None and bool(added or brief.elements)
        choice = yield [vlm.element_ids[label][count - 1] for label, count in options] + [vlm.answer_start] * may_end
        if choice == len(options):
            return added
        label, count = options[choice]
        added += [Element(label=label)] * (count - listed[label])
        labels = labels[labels.index(label) + 1 :]
