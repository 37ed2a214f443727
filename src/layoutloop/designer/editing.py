"""After an edit to a brief, candidates that keep an earlier layout's crop and move its boxes as little as they can."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from layoutloop.designer.candidates import Background, Candidate, Proposer, Variant
from layoutloop.designer.canvases import preview
from layoutloop.designer.mending import repaired
from layoutloop.designer.sizing import button_around, picture_aspects, text_box, with_aspect, with_sizes
from layoutloop.export.dressing import dressed
from layoutloop.export.lettering import columns, copy_in_role, has_shape
from layoutloop.layout.geometry import from_boxes, to_box
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import Box, Brief, Canvas, Layout

_SHRINKS = (1.0, 0.9, 0.8, 0.7)
# Of a text's growth: the share that its stack gives way upwards.
_UPWARDS = (0.0, 0.5, 1.0)
_COMPARED = (48, 48)


def matches(brief: Brief, earlier: Layout) -> dict[int, int]:
    """Each element's place in the earlier layout: by its id, or its words, or its turn among those of its kind."""
    pairs: dict[int, int] = {}
    for field in ("id", "text", None):
        ours, theirs = (
            [
                getattr(one, field) if field else one.id is None and (one.label, role)
                for one, role in zip(record.elements, record.roles, strict=True)
            ]
            for record in (brief, earlier)
        )
        for (place, key), (other, their_key) in product(enumerate(ours), enumerate(theirs)):
            if key and key == their_key and place not in pairs and other not in pairs.values():
                pairs[place] = other
    return dict(sorted(pairs.items()))


def distance(layout: Layout, earlier: Layout) -> float:
    """How far the edges have moved in all, in shares of the canvas. An element that is gone counts 1."""
    pairs = matches(layout, earlier)
    moves = layout.edges[list(pairs)] - earlier.edges[list(pairs.values())]
    return float(np.abs(moves).sum() + len(earlier.elements) - len(pairs))


def same_background(backgrounds: Sequence[Background], earlier: Canvas) -> list[Background]:
    """Those that look most like the earlier canvas. They are drawn anew, since the picture may have been changed."""
    if earlier.image is None or backgrounds[0].draft.image is None:
        return list(backgrounds)

    def pixels(canvas: Canvas) -> np.ndarray:
        assert canvas.image is not None
        return np.asarray(open_picture(canvas.image).resize(_COMPARED), dtype=float)

    wanted = pixels(preview(earlier, 240))
    differences = np.array([np.abs(pixels(one.draft) - wanted).mean() for one in backgrounds])
    return [one for one, difference in zip(backgrounds, differences, strict=True) if difference == differences.min()]


def edited(proposer: Proposer, backgrounds: Sequence[Background], earlier: Layout) -> Iterator[Candidate]:
    """None if the brief has a new element, which only a fresh layout can place."""
    work = dressed(earlier, proposer.fonts)
    for variant, background in product(proposer.variants, backgrounds[:1]):
        given, pairs = variant.buttons.given, matches(variant.buttons.given, earlier)
        if len(pairs) < len(given.elements):
            continue
        before = variant.buttons.joined(given.placed(given.elements, earlier.edges[list(pairs.values())]))
        texts = {
            place: work.texts.get(pairs[own])
            for place, own in enumerate(variant.buttons.places)
            if given.elements[own].text != earlier.elements[pairs[own]].text
        }
        for shrink, upwards in product(_SHRINKS, _UPWARDS) if texts else [(1.0, 0.0)]:
            boxes = _refitted(variant, before)
            for place, text in texts.items():
                if text is not None and place in variant.scale.roles:
                    own = variant.brief.elements[place].style
                    size = (own and own.size) or max(shrink * text.size, variant.scale.least)
                    boxes = _reset(variant, before, boxes, place, size, text.align, background, upwards)
            brief = with_sizes(variant.brief, {place: box[2:] for place, box in enumerate(boxes)})
            moved = brief.answered(
                brief.elements, from_boxes(boxes) / np.tile([brief.canvas.width, brief.canvas.height], 2)
            )
            if layout := repaired(brief, moved, proposer.conventions):
                yield Candidate(variant, background, {}, proposer.conventions, layout)


def _refitted(variant: Variant, before: Layout) -> list[Box]:
    """A new picture stands in the middle of the old one's box."""
    boxes = [to_box(edges) for edges in before.pixel_edges]
    for place, aspect in picture_aspects(variant.brief).items():
        left, top, width, height = boxes[place]
        across, down = with_aspect(np.inf, aspect, (width, height))
        boxes[place] = left + (width - across) / 2, top + (height - down) / 2, across, down
    return boxes


def _reset(
    variant: Variant,
    before: Layout,
    boxes: list[Box],
    place: int,
    size: float,
    align: float,
    background: Background,
    upwards: float,
) -> list[Box]:
    """With one text's box made anew for its words. The rest of its stack makes room."""
    (left, top, width, height), role, stacks = boxes[place], variant.scale.roles[place], columns(before)
    room = to_box(background.division.copy)
    copy = copy_in_role(element := variant.brief.elements[place], role, variant.scale.fonts)
    beside = [
        box[0] - left - size
        for box in boxes
        if box[0] >= left + width and box[1] < top + height and top < box[1] + box[3]
    ]
    across, down = text_box(copy, size, max(min([room[2], *beside]), width))
    if has_shape(element, role):
        across, down = button_around((across, down), size, element.style)
        look = variant.brief.canvas.look
        align = {"left": 0.0, "right": 1.0}.get(str(look and look.align), 0.5)
    growth, moved = down - height, []
    for other, box in enumerate(boxes):
        shift = growth * (float(box[1] > top) - upwards) if stacks[other] == stacks[place] else 0
        moved.append((box[0], box[1] + shift, *box[2:]))
    moved[place] = left + align * (width - across), moved[place][1], across, down
    return moved
