"""What both alignments rank by: the evaluator's log-odds, less a cost for each kind of fault."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logit

from layoutloop.adapting.parts import restyled, style_of
from layoutloop.designer.buttons import label_box
from layoutloop.errors import UserError
from layoutloop.export.drawing import INSTALLED
from layoutloop.layout.geometry import areas, covered_area, from_boxes, intersections
from layoutloop.layout.photographs import crop_around, in_frame
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import UNDERLAY, Element, Layout
from layoutloop.layout.relations import violations
from layoutloop.layout.structure import photos
from layoutloop.models import Judge
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import PreferenceParams
from layoutloop.rubric.criteria import find_faults

_SUREST = 1e-12
# Times the rubric's least size. A model's samples scatter around its winners, which must not lie on that limit.
_SPARE = 1.15


def area_of(layout: Layout) -> float:
    """Without its photographs, which take whatever room is left."""
    return covered_area(edges) if len(edges := layout.edges[~photos(layout)]) else 0.0


def _on_subject(layout: Layout, photo: Element) -> float:
    """The greatest share of any copy but a badge that lies on its `focus`, under the crop that spares it most."""
    assert photo.image and photo.box and photo.focus
    copy = from_boxes([one.box for one in layout.elements if one.text and one.box and style_of(one).shape != "ellipse"])
    size, focus, frame = np.array(picture_size(photo.image)), *from_boxes([photo.focus, photo.box])
    sides = np.array(crop_around(None, tuple(size), max(photo.box[2], 1) / max(photo.box[3], 1))[2:])
    corners = np.linspace(focus[2:] - sides, focus[:2], 3).clip(0, size - sides)
    subjects = np.vstack([in_frame([photo.focus], photo.box, (*corner, *sides)) for corner in corners])
    shown = subjects.clip(np.tile(frame[:2], 2), np.tile(frame[2:], 2))
    return float((intersections(shown, copy) / areas(copy).clip(min=1)).max(axis=1, initial=0).min())


def _own_photos(layout: Layout) -> list[Element]:
    """Those that the model places by itself. What lies on one in a past ad does so on purpose."""
    return [one for one in layout.elements if one.role == "photo" and one.image and not one.guide]


def _as_returned(layout: Layout) -> Layout:
    """By `generate`: a button is a label on a plate, and the photograph is the canvas's, which decides the task."""
    elements, plates, canvas = list(layout.elements), [], layout.canvas
    if canvas.image is None and (own := _own_photos(layout)):
        canvas = canvas.model_copy(update={"image": own[0].image})
    for place, one in enumerate(layout.elements):
        if one.role == "button" and one.text and one.style and (one.style.fill or one.style.outline):
            with suppress(UserError):  # a label that no installed font has cannot be measured
                box = label_box(restyled(one, size=None, padding=None), INSTALLED)
                elements[place] = one.model_copy(update={"box": box})
                plates.append(Element(label=UNDERLAY, box=one.box))
    return layout.model_copy(update={"canvas": canvas, "elements": (*elements, *plates)})


@dataclass(frozen=True)
class Rated:
    """`score` is the evaluator's probability, and `cost` that of its faults. Layouts are ranked by `merit`."""

    layout: Layout
    score: float
    cost: float
    merit: float
    area: float

    @property
    def reward(self) -> float:
        return self.score - self.cost


@dataclass(frozen=True)
class Reward:
    judge: Judge
    rubric: RubricParams
    params: PreferenceParams

    @cached_property
    def _stricter(self) -> RubricParams:
        area, height = self.rubric.smallest_area * _SPARE**2, self.rubric.smallest_height * _SPARE
        return self.rubric.model_copy(update={"smallest_area": area, "smallest_height": height})

    def cost(self, layout: Layout) -> float:
        """A team labels repaired layouts, so its evaluator may never have seen the faults of raw ones."""
        if not self.params.fault_cost:
            return 0.0
        kinds = {fault.kind for fault in find_faults(_as_returned(layout), self._stricter)}
        # A photograph that the model places has no saliency map.
        if any(_on_subject(layout, one) > self.rubric.occlusion for one in _own_photos(layout) if one.focus):
            kinds.add("occlusion")
        return self.params.fault_cost * (len(kinds) + any(violations(layout)))

    def keeps_area(self, area: float, usual: float) -> bool:
        """Small boxes break fewer rules, and large ones leave no blank."""
        return min(area, usual) >= self.params.least_area * max(area, usual)

    def merit(self, score: float) -> float:
        """The log-odds, which also tell poor layouts apart, on the scale that the score has at one half.

        All scores within `tie` of 1 count alike: what orders those is the evaluator's quirks, which lead off the data.
        """
        return float(logit(min(max(score, _SUREST), max(1 - self.params.tie - _SUREST, 0.5)))) / 4

    def rate(self, layouts: Sequence[Layout]) -> list[Rated]:
        scores = self.judge.score(layouts).tolist() if layouts else []
        return [
            Rated(one, score, cost, self.merit(score) - cost, area_of(one))
            for one, score, cost in zip(layouts, scores, map(self.cost, layouts), strict=True)
        ]
