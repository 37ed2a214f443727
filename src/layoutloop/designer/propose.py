"""The second step: rough boxes for each outfit, from a model, from the grid, or from an earlier layout."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from layoutloop.adapting.canvases import on_canvas, preview_for
from layoutloop.adapting.cropping import Survey, cropped
from layoutloop.adapting.guides import as_seen
from layoutloop.batching import Queue
from layoutloop.designer.briefs import in_known_classes
from layoutloop.designer.dress import AdOutfit, Outfit
from layoutloop.errors import UserError
from layoutloop.grid.plans import Composer, Plan, applies_to
from layoutloop.grid.scale import whole_area
from layoutloop.layout.geometry import to_box
from layoutloop.layout.records import Brief, Canvas, Element, Layout, Look
from layoutloop.models import LayoutModel

GRID = "grid"


class Proposal(NamedTuple):
    """`layout` is one of the outfit's brief."""

    outfit: Outfit
    layout: Layout
    made_by: str | None


def from_grid(outfits: Sequence[Outfit], rng: np.random.Generator) -> list[Proposal]:
    """Each by a plan of its own. None where the copy does not fit."""
    proposals = []
    for outfit in (one for one in outfits if applies_to(one.brief)):
        plan = Plan.drawn(rng, (outfit.brief.canvas.look or Look()).side)
        lower = {one.subject for one in outfit.brief.relations if one.relation in ("bottom", "below")}
        is_logo_low = any(one.role == "logo" and one.id in lower for one in outfit.brief.elements)
        composer = Composer(outfit.scale, plan._replace(logo="foot") if is_logo_low else plan)
        if setting := composer.setting():
            proposals.append(Proposal(outfit, composer.layout(setting), GRID))
    return proposals


@dataclass(frozen=True)
class Sampler:
    """A model that `knows_designs` sees roles and styles, and places the photograph.

    Any other sees what it learned from: the brief's own classes, on a picture that fills the canvas.
    """

    name: str
    model: LayoutModel
    sampling: Any
    knows_designs: bool
    survey: Survey
    _memory: dict[object, Any] = field(default_factory=dict)

    def objection(self, outfit: Outfit) -> str | None:
        return self.model.objection(self._seen(outfit)[0])

    def proposals(self, outfits: Sequence[Outfit], rng: np.random.Generator, queue: Queue) -> Iterator[Proposal]:
        """One sample for each, drawn when it is first read."""
        views = [self._seen(one)[0] for one in outfits]
        if objection := next(filter(None, map(self.model.objection, views)), None):
            raise UserError(f"{outfits[0].brief.id}: {objection}")
        asked = list(zip(views, rng.spawn(len(views)), strict=True))
        return map(self._proposal, outfits, queue.add(self.name, self._drawn, asked))

    def _drawn(self, asked: Sequence[tuple[Brief, np.random.Generator]]) -> list[Layout]:
        return self.model.generate([brief for brief, _ in asked], self.sampling, [rng for _, rng in asked])

    def _proposal(self, outfit: Outfit, sample: Layout) -> Proposal:
        seen, photo = self._seen(outfit)
        placed = zip(outfit.brief.elements, sample.elements[: len(seen.elements)], strict=False)
        own = [one.model_copy(update={"box": other.box}) for one, other in placed]
        elements = (*own, *filter(None, [photo]), *sample.elements[len(own) :])
        return Proposal(outfit, Layout(**{**dict(outfit.brief), "elements": elements, "complete": False}), self.name)

    def _seen(self, outfit: Outfit) -> tuple[Brief, Element | None]:
        """The brief for the model; and the photograph, if that is its canvas."""
        if outfit not in self._memory:
            self._memory[outfit] = self._view(outfit)
        return self._memory[outfit]

    def _view(self, outfit: Outfit) -> tuple[Brief, Element | None]:
        brief, photo, knows_designs = outfit.brief, None, self.knows_designs and applies_to(outfit.brief)
        elements, canvas = list(brief.elements), brief.canvas
        knows_designs |= self.knows_designs and isinstance(outfit, AdOutfit)
        if outfit.has_canvas_photo and (not knows_designs or elements[-1].box == to_box(whole_area(canvas))):
            photo, canvas = self._background(elements.pop(), outfit)
        if knows_designs:
            elements = [self._small(one) for one in elements]
        else:
            given = outfit.buttons.brief.elements if not isinstance(outfit, AdOutfit) else elements
            elements = [
                one.model_copy(update={"role": own.role, "style": None})
                for one, own in zip(elements, given, strict=True)
            ]
        seen = brief.model_copy(update={"canvas": canvas, "elements": tuple(elements)})
        return in_known_classes(seen, self.model.objection), photo

    def _small(self, element: Element) -> Element:
        if element.image is None:
            return element
        key = (element.image, element.role, element.focus, element.style and element.style.crop)
        if key not in self._memory:
            self._memory[key] = as_seen(element, self.survey)
        small = {one: getattr(self._memory[key], one) for one in ("label", "image", "focus", "faces")}
        return element.model_copy(update=small)

    def _background(self, photo: Element, outfit: Outfit) -> tuple[Element, Canvas]:
        """All outfits share it, and so share one pass of the model's image encoder."""
        if "background" not in self._memory:
            whole = whole_area(outfit.brief.canvas)
            photo = cropped(photo.model_copy(update={"box": photo.box or to_box(whole)}), (), whole, self.survey)
            alone = Layout(canvas=outfit.brief.canvas, elements=[photo])
            canvas = on_canvas(alone, 0, outfit.buttons.given.canvas).canvas
            self._memory["background"] = photo, preview_for(canvas, self.model.picture_side)
        return self._memory["background"]
