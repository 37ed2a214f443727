"""The fourth step: finishes each fitted layout, and measures it against the table of criteria."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from layoutloop.adapting.canvases import photos_of, subject_map, with_map
from layoutloop.adapting.cropping import Survey
from layoutloop.adapting.parts import holds, style_of
from layoutloop.adapting.scenery import Scenery
from layoutloop.designer.dress import AdOutfit, Outfit
from layoutloop.designer.judge import Candidate
from layoutloop.export.dressing import Dressing, dressed
from layoutloop.export.fonts import Fonts
from layoutloop.export.lettering import has_shape
from layoutloop.export.roles import logo_places
from layoutloop.grid.plans import band_of, side_of
from layoutloop.grid.scale import TypeScale
from layoutloop.inspection.costs import Amounts, amounts_of, unlikeness
from layoutloop.inspection.faults import Habits, habit_of, inspect, is_at, on_panels
from layoutloop.kit.brand import Brand, anchor_shares
from layoutloop.layout.geometry import from_boxes, hull
from layoutloop.layout.records import CORNERS, Layout, Look
from layoutloop.params.design import Costs
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import find_faults
from layoutloop.rubric.table import OF_PHOTOGRAPH, is_hard, weight_of


@dataclass(frozen=True)
class Filter:
    """For one brief, whose own look is `asked`."""

    fonts: Fonts
    brand: Brand
    rubric: RubricParams
    habits: Habits
    costs: Costs
    survey: Survey
    asked: Look

    def dressed(self, layout: Layout) -> Dressing:
        brand = self.brand
        return dressed(brand.bordered(layout), self.fonts, has_fixed_inks=brand.has_fixed_inks)

    @cached_property
    def _ads_amounts(self) -> dict[str | None, Amounts]:
        return {}

    def candidate(self, layout: Layout, outfit: Outfit) -> Candidate:
        """What the outfit's past ad has itself is no fault, and costs nothing."""
        whole = self.dressed(layout)
        work = self.dressed(scenery.front) if (scenery := Scenery.of(layout)) else whole
        saliency, brand = subject_map(layout, self.survey), self.brand
        faults = [*inspect(work, saliency, brand), *find_faults(with_map(work.layout, saliency), self.rubric)]
        faults = [one for one in faults if habit_of(one, work.layout) not in self.habits]
        amounts, look = amounts_of(whole, outfit.scale, saliency, self.survey), outfit.brief.canvas.look or Look()
        if isinstance(outfit, AdOutfit):
            usual = self._amounts_of_ad(outfit.template.ad)
            amounts = {name: max(amount - usual.get(name, 0), 0) for name, amount in amounts.items()}
            amounts["unusual_look"] = unlikeness(whole.result, outfit.template.ad)
        own = self._look_of(whole)
        # A plate or a second ink is legible, but is not the look. A photograph may choose an ink that is not given.
        given, aside = work.layout.elements, on_panels(work.layout)
        bare = (at for at in work.texts if not (has_shape(given[at], work.roles[at]) or style_of(given[at]).colour))
        inks = {work.texts[place].colour for place in bare if place not in aside}
        failures = sum(2 * weight_of(one.kind) for one in faults if is_hard(one.kind)) + work.plates
        inks = (inks | ({work.palette.ink} if self.asked.ink else set())) - {work.palette.accent}
        failures += (len(inks) > 1) + bool(look.side and own.side != look.side)
        costs = Counter({name: getattr(self.costs, name) * amount for name, amount in amounts.items()})
        canvas = whole.result.canvas.model_copy(update={"look": (whole.result.canvas.look or Look()).over(own)})
        own_cost = costs.total() - sum(costs[name] for name in (*OF_PHOTOGRAPH, "left_out"))
        soft = len({one.elements for one in faults if not is_hard(one.kind)})
        if (band := band_of(outfit.brief)) is not None:
            soft += sum(not holds(band, from_boxes(work.texts[at].block)[0]) for at in work.texts)
        return Candidate(whole.result.model_copy(update={"canvas": canvas}), failures, soft, costs.total(), own_cost)

    def _amounts_of_ad(self, ad: Layout) -> Amounts:
        if ad.id not in self._ads_amounts:
            scale, bare = TypeScale(ad, self.fonts, self.brand), np.zeros((1, 1), np.float32)
            own = {"panel": 1.0, "small_headline": 0.0, "left_out": 0.0}
            self._ads_amounts[ad.id] = amounts_of(self.dressed(ad), scale, bare, None) | own
        return self._ads_amounts[ad.id]

    def _look_of(self, work: Dressing) -> Look:
        """The headline's side; and in a look's first poster, the logo's corner if the copy is flush with it."""
        layout, brand = work.layout, self.brand
        pictures = [
            one.box for one in (*photos_of(layout), *layout.elements) if one.box and one.role in ("photo", "picture")
        ]
        side = logo = None
        for text in list(work.texts.values())[:1] if pictures else ():
            side = side_of(from_boxes(text.block)[0], hull(from_boxes(pictures)), layout.canvas)
        corners = [one for one in CORNERS if anchor_shares(one)[0] in (text.align for text in work.texts.values())]
        for place in logo_places(layout)[:1] if not self.asked.name else ():
            logo = next((one for one in corners if is_at(layout.pixel_edges[place], one, layout.canvas, brand)), None)
        return Look(side=side, logo=logo)
