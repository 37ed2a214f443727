"""Makes a raw candidate sound: tidy, with its pictures in shape, and true to its brief."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from layoutloop.designer.sizing import picture_aspects, with_aspect, with_sizes
from layoutloop.designer.tidying import tidy
from layoutloop.layout.conventions import PLAIN, Conventions
from layoutloop.layout.geometry import from_centres, to_centres
from layoutloop.layout.records import Brief, Layout
from layoutloop.repair.solver import try_repair


def mended(brief: Brief, suggested: Brief, raw: Layout, conventions: Conventions = PLAIN) -> Layout | None:
    """Tidied and repaired. The suggested sizes hold unless the brief's own constraints leave no way."""
    raw, repaired = conventions.with_roles(raw), partial(try_repair, conventions=conventions)

    def tidied(asked: Brief, layout: Layout) -> Layout | None:
        return repaired(asked, tidy(asked, layout, conventions))

    if suggested != brief and (layout := tidied(suggested, raw)):
        return layout
    if not picture_aspects(brief):
        return tidied(brief, raw)
    if layout := tidied(shaped := with_picture_shapes(brief, raw), resized(shaped, raw)):
        return layout
    # A size relation may need a picture at another scale, which only a repair without its shape can find.
    loose = repaired(brief, raw)
    return loose and repaired(shaped := with_picture_shapes(brief, loose), resized(shaped, loose))


def with_picture_shapes(brief: Brief, layout: Layout) -> Brief:
    """Locks each picture's size: its own aspect, at the area that the layout gave it."""
    room, boxes = (brief.canvas.width, brief.canvas.height), np.reshape([one.box for one in layout.elements], (-1, 4))
    areas = boxes[:, 2:].clip(min=1).prod(axis=1).tolist()
    return with_sizes(
        brief, {place: with_aspect(areas[place], aspect, room) for place, aspect in picture_aspects(brief).items()}
    )


def resized(brief: Brief, layout: Layout) -> Layout:
    """With the brief's sizes, each around the centre that its box had."""
    centres, page = to_centres(layout.edges), np.array([brief.canvas.width, brief.canvas.height])
    for place, element in enumerate(brief.elements):
        if element.size:
            centres[place, 2:] = element.size / page
    return brief.answered([*brief.elements, *layout.elements[len(brief.elements) :]], from_centres(centres))


def as_answer_to(brief: Brief, layouts: Sequence[Layout]) -> list[Layout]:
    """On the brief's own canvas, and with its own elements: no preview, and no size or role that it did not ask for."""
    answers = []
    for layout in layouts:
        own = [
            asked.model_copy(update={"box": placed.box})
            for asked, placed in zip(brief.elements, layout.elements, strict=False)
        ]
        added = (one.model_copy(update={"role": None}) for one in layout.elements[len(own) :])
        answers.append(layout.model_copy(update={"canvas": brief.canvas, "elements": (*own, *added)}))
    return answers
