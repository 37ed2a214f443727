"""The parts of a prompt that describe a canvas and its elements, for the generator and the evaluator alike."""

from collections import Counter
from collections.abc import Sequence

from layoutloop.errors import UserError
from layoutloop.layout.reading_order import reading_order
from layoutloop.layout.records import Brief, Element, Layout, content_key
from layoutloop.layout.saliency import saliency_map, subject_boxes
from layoutloop.vlm.model import LayoutVLM

_ASPECT, _SUBJECTS = " Canvas aspect, in tenths: ", ". Subjects: "
PHRASES = (_ASPECT, _SUBJECTS)
_MOST_SUBJECTS = 3
ROLE_MARK = "|"


def number(vlm: LayoutVLM, value: float) -> Sequence[int]:
    return vlm.text(str(min(round(value), 99)))


def describe_canvas(vlm: LayoutVLM, brief: Brief) -> list[int]:
    canvas = brief.canvas
    ids = [*vlm.text(_ASPECT), *number(vlm, 10 * canvas.width / canvas.height)]
    if canvas.saliency is not None:
        ids += vlm.text(_SUBJECTS)
        for box in subject_boxes(saliency_map(canvas, (64, 64)), _MOST_SUBJECTS):
            ids += vlm.box(box)
    return ids


def element_tokens(vlm: LayoutVLM, brief: Brief, order: Sequence[int] | None = None) -> list[int]:
    """Each element's token. Its index counts up with the content, so a brief's order changes nothing.

    Interchangeable elements count down along `order`: each token then tells the model how many are still to come.
    """
    require_known(vlm, brief)
    elements: Sequence[Element] = brief.elements
    backwards = reversed(range(len(elements)) if order is None else order)
    used: Counter[str] = Counter()
    tokens = [0] * len(elements)
    for position in sorted(backwards, key=lambda position: content_key(elements[position])):
        label = elements[position].label
        tokens[position] = vlm.element_ids[label][used[label]]
        used[label] += 1
    return tokens


def describe_boxes(vlm: LayoutVLM, layout: Layout) -> list[int]:
    """In reading order, each element's token and its four coordinates."""
    order, edges = reading_order(layout), layout.edges
    tokens = element_tokens(vlm, layout, order)
    return [token for position in order for token in (tokens[position], *vlm.box(edges[position]))]


def objection_to(vlm: LayoutVLM, brief: Brief) -> str | None:
    """Why the model cannot take the brief, with the cure."""
    if brief.domain not in vlm.tokens.labels:
        return f"the model never saw the domain '{brief.domain}'; train it on a source that has it"
    known, limit = vlm.tokens.labels[brief.domain], vlm.tokens.limits[brief.domain]
    if unknown := sorted(set(brief.labels) - set(known)):
        plain = ", ".join(one for one in known if ROLE_MARK not in one)
        return f"the model never saw the label '{unknown[0]}'; use one of {plain}"
    if len(brief.elements) > limit:
        return f"it has {len(brief.elements)} elements, and the model places {limit}; remove some"
    return None


def require_known(vlm: LayoutVLM, brief: Brief) -> None:
    if objection := objection_to(vlm, brief):
        raise UserError(f"{brief.id}: {objection}")
