"""After an edit to a brief, its earlier layout is proposed again. The boxes then move as little as they can."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from layoutloop.adapting.canvases import canvas_photo
from layoutloop.adapting.copyfitting import measured
from layoutloop.adapting.parts import restyled, style_of
from layoutloop.designer.dress import AdOutfit, Outfit
from layoutloop.designer.fit import Fitter
from layoutloop.export.dressing import dress
from layoutloop.grid.scale import safe_area
from layoutloop.layout.conventions import Conventions
from layoutloop.layout.geometry import from_boxes, shared_spans
from layoutloop.layout.pictures import picture_bytes
from layoutloop.layout.records import Brief, Element, Layout

_SHRINKS = (1.0, 0.9, 0.8, 0.7)


def matches(brief: Brief, earlier: Layout) -> dict[int, int]:
    """Each element's place in the earlier layout: by its id, or its words, or its turn among those of its kind."""
    pairs: dict[int, int] = {}
    for field in ("id", "text", None):
        ours, theirs = (
            [getattr(one, field) if field else one.id is None and (one.label, role) for one, role in own]
            for own in (zip(record.elements, record.roles, strict=True) for record in (brief, earlier))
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


def edited(outfit: Outfit, earlier: Layout, conventions: Conventions) -> Iterator[Fitter]:
    """With new copy at its earlier size, and then smaller. None if an element is new, or taller than the canvas."""
    if (before := _counterparts(outfit, dress(earlier, outfit.scale.fonts))) is None:
        return
    asked, edges = list(outfit.brief.elements), from_boxes([one.box for one in before if one.box])
    changed = [place for place, (one, then) in enumerate(zip(asked, before, strict=True)) if one.text != then.text]
    kept = [place for place, then in enumerate(before) if place not in changed and _has_picture_of(asked[place], then)]
    for place in (place for place, one in enumerate(asked) if one.role == "photo" and not one.box):
        crop = {key: getattr(style_of(before[place]), key) if place in kept else None for key in ("crop", "fill")}
        asked[place] = restyled(asked[place], **crop).model_copy(update={"box": before[place].box})
    for place in (place for place in changed if not outfit.scale.is_label(place)):
        edges[place, ::2] = _room_of(place, edges, outfit, style_of(before[place]).align)
    rough = outfit.brief.answered(asked, edges / np.tile([earlier.canvas.width, earlier.canvas.height], 2))
    for shrink in _SHRINKS if changed else (1.0,):
        elements = list(asked)
        for place, one in enumerate(asked):
            then, is_resized = style_of(before[place]), one.box and one.box[2:] != (before[place].box or ())[2:]
            if one.text and not is_resized and (one.guide or not style_of(one).size):
                size = max(shrink * (then.size or 0), outfit.scale.least) if place in changed else then.size
                padding = then.padding if place in kept and not one.guide else style_of(one).padding
                one = restyled(one, size=size, align=style_of(one).align or then.align, padding=padding)
                elements[place] = one.model_copy(update={"guide": None})
        scale = replace(outfit.scale, brief=outfit.brief.model_copy(update={"elements": tuple(elements)}))
        copy = [(elements[at], style_of(elements[at]).size, np.ptp(edges[at, ::2])) for at in changed]
        if all(measured(one, size, wide).height < earlier.canvas.height for one, size, wide in copy if size):
            yield Fitter(scale, rough, conventions, kept, snaps=False)


def _counterparts(outfit: Outfit, earlier: Layout) -> list[Element] | None:
    """For each element of the outfit, the earlier one."""
    if isinstance(outfit, AdOutfit):
        return None if any(part.lead_in for part in outfit.parts) else [part.own for part in outfit.parts]
    given, pairs = outfit.buttons.given, matches(outfit.buttons.given, earlier)
    if len(pairs) < len(given.elements) or outfit.has_canvas_photo != (earlier.canvas.image is not None):
        return None
    own = earlier.model_copy(update={"elements": tuple(earlier.elements[other] for other in pairs.values())})
    before = list(outfit.buttons.joined(own).elements)
    return [*before, canvas_photo(earlier.canvas, fills=True)] if outfit.has_canvas_photo else before


def _has_picture_of(element: Element, other: Element) -> bool:
    return element.image is None or picture_bytes(element.image) == picture_bytes(other.image or b"")


def _room_of(place: int, edges: np.ndarray, outfit: Outfit, align: str | None) -> np.ndarray:
    """A text's left and right, widened up to the margins or to what stands beside it."""
    canvas, own = outfit.brief.canvas, edges[place]
    margin, spans = outfit.scale.brand.margin_on(canvas), shared_spans(own[None], edges)[0]
    row = safe_area(canvas, margin)
    for other in edges[(spans[:, 0] < 0) & (spans[:, 1] > 0)]:
        side = 0 if other[0] < own[0] else 2
        row[side] = max(row[0], other[2] + margin / 2) if side == 0 else min(row[2], other[0] - margin / 2)
    spare = np.maximum([own[0] - row[0], row[2] - own[2]], 0)
    return own[::2] + {"left": (0, spare[1]), "right": (-spare[0], 0)}.get(str(align), spare.min() * np.array([-1, 1]))
