"""The trained models of a workspace, as one tool."""

import logging
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
from pydantic import ValidationError

from layoutloop.adapting.canvases import canvas_photo, on_canvas, photos_of, preview_for, without_panel
from layoutloop.adapting.resizing import drawable
from layoutloop.adapting.scenery import Scenery
from layoutloop.batching import Queue
from layoutloop.designer.briefs import in_known_classes, require_on_canvas
from layoutloop.designer.dress import Dresser
from layoutloop.designer.editing import distance
from layoutloop.designer.filter import Filter
from layoutloop.designer.finisher import Finisher
from layoutloop.designer.fit import with_crops
from layoutloop.designer.judge import best
from layoutloop.designer.propose import GRID, Sampler
from layoutloop.designer.refine import refined
from layoutloop.designer.scoring import Score, Scorer
from layoutloop.designer.search import Search
from layoutloop.errors import UserError, explain
from layoutloop.export.backgrounds import open_background
from layoutloop.export.drawing import pixel_size
from layoutloop.export.dressing import is_all_dressed
from layoutloop.export.palette import palette_for
from layoutloop.export.poster import layer_names
from layoutloop.house.house import unnamed
from layoutloop.inspection.faults import missing_fonts
from layoutloop.kit.brand import NO_BRAND, Brand
from layoutloop.layout.files import Kind
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import Brief, Layout, Look
from layoutloop.layout.relations import violations
from layoutloop.models import LAYOUT_MODELS, LayoutModel, Refiner
from layoutloop.params.design import MOST_CANDIDATES
from layoutloop.params.training import RuntimeParams
from layoutloop.repair.proofs import Impossible
from layoutloop.store import paths
from layoutloop.training.runtime import Runtime

log = logging.getLogger(__name__)

_MOST_ELEMENTS, _MOST_ENLARGED = 100, 4
# Options, and a team's own taste, need more to choose from.
_AN_OPTION, _FOR_A_TEAM = 4, 32


def _record(kind: type[Kind], given: Brief | dict[str, Any]) -> Kind:
    try:
        return kind.model_validate(dict(given))
    except ValidationError as error:
        raise UserError(explain(error)) from error


def _as_answer_to(brief: Brief, names: Sequence[str], layout: Layout) -> Layout:
    """With the brief's own elements: no label, size or role that it did not ask for. `names` are `left_out`'s."""
    gone = layout.left_out[len(brief.left_out) :]
    asked = [one for one, name in zip(brief.elements, names, strict=True) if name not in gone]
    own = [
        one.model_copy(update={"box": placed.box, "style": placed.style, "faces": placed.faces})
        for one, placed in zip(asked, layout.elements, strict=False)
    ]
    return layout.model_copy(update={"id": brief.id, "elements": (*own, *layout.elements[len(own) :])})


class Designer(Finisher):
    """Each model is loaded when it is first needed. The same brief and seed give the same result."""

    def __init__(self, workspace: Path, fonts: Sequence[str] = (), brand: Brand = NO_BRAND) -> None:
        super().__init__(workspace, fonts, brand)
        params = self._set.params
        self._sampling = {name: one.kind.sampling_in(params, for_design=True) for name, one in LAYOUT_MODELS.items()}
        self.runtime = Runtime.alone(RuntimeParams.load(params))
        self.scorer = Scorer(self, self._set, self.runtime)
        self._models: dict[str, LayoutModel] = {}

    def generate(self, brief: Brief | dict[str, Any], **choices: Any) -> Layout:
        """The best of the repaired candidates; or, if `raw`, one plain sample; or the one most `like` a layout."""
        return self.options(brief, 1, **choices)[0]

    def options(self, brief: Brief | dict[str, Any], keep: int, **choices: Any) -> list[Layout]:
        """Up to `keep` distinct layouts, the best first. There are fewer only if the brief leaves no more."""
        return list(self.queued(Queue(), brief, keep, **choices))

    def queued(
        self,
        queue: Queue,
        brief: Brief | dict[str, Any],
        keep: int,
        *,
        model: str | None = None,
        candidates: int | None = None,
        seed: int = 0,
        raw: bool = False,
        like: Layout | None = None,
    ) -> Iterator[Layout]:
        """Raw samples are drawn when the first is read, together with all others in the queue."""
        brief = drawable(_record(Brief, brief))
        choices: dict[str, Any] = {"model": model, "candidates": candidates, "seed": seed, "raw": raw, "like": like}
        if scenery := Scenery.of(brief):
            choices["like"] = behind.front if like and (behind := Scenery.of(like)) else like
            return map(scenery.put_back, self.queued(queue, scenery.front, keep, **choices))
        house, with_roles = self.house_for(brief), self.rubric.conventions(brief.domain).with_roles
        is_edit = house and like and (like.canvas.look or Look()).name in house.looks
        if kit := house and not is_edit and house.stand_in(with_roles(brief)):
            return map(unnamed, self.in_kit(kit).queued(queue, unnamed(brief), keep, **choices))
        if seed < 0:
            raise UserError(f"the seed is {seed}; give one from 0 up")
        team_weight = None if raw or not self.scorer.has_learned(brief) else self.params.team_weight
        usual = max(self.params.candidates, _AN_OPTION * keep, _FOR_A_TEAM if team_weight and not self.house else 0)
        count = keep if raw else candidates or min(usual, MOST_CANDIDATES)
        if not 1 <= keep <= count <= MOST_CANDIDATES:
            raise UserError(f"cannot keep {keep} of {count} candidates; draw 1 to {MOST_CANDIDATES}, and keep no more")
        if model not in (None, GRID, *LAYOUT_MODELS):
            raise UserError(f"there is no model '{model}'; use one of {', '.join(LAYOUT_MODELS)} or {GRID}")
        require_on_canvas(brief)
        brief = self._prepared(brief, like)
        search = self._search(brief, model, count, seed)
        if raw:
            made: Iterable[Layout] = search.raw(queue)
        else:
            found = search.candidates(keep, like and search.dresser.conventions.with_roles(like))
            nearest = like and min(found, key=lambda one: (one.failures, distance(one.layout, like)))
            found = [replace(one, failures=-1) if one is nearest else one for one in found]
            ranked = best(found, self.scorer.rewards, team_weight, keep)
            if team_weight and photos_of(brief) and not (like or self.house or self.scorer.passed(ranked[:1])):
                # Samples hardly differ in their crops, so a team that passes none may want a closer one.
                close = replace(self._search(brief, model, count, seed), crops_close=True).candidates(keep)
                ranked = best(found + self.scorer.passed(close), self.scorer.rewards, team_weight, keep)
            made = [one.layout for one in ranked]
        return (_as_answer_to(brief, layer_names(search.brief), one) for one in made)

    def _prepared(self, brief: Brief, like: Layout | None) -> Brief:
        """With the kit, the picture's subject and faces, and the look of the layout that it is to be like."""
        size, conventions = pixel_size(canvas := brief.canvas), self.rubric.conventions(brief.domain)
        if canvas.image and _MOST_ENLARGED**2 * math.prod(sides := picture_size(canvas.image)) < math.prod(size):
            log.warning("%s: its picture has only %d x %d pixels, and will be blurred", brief.id, *sides)
        if canvas.image and (missing := missing_fonts(open_background(canvas.image))):
            log.warning("%s: its picture %s", brief.id, missing)
        if like is not None:
            if (like.canvas.width, like.canvas.height) != (canvas.width, canvas.height):
                raise UserError(f"{brief.id}: the layout that it is to be like has another size; give it the same")
            look = (canvas.look or Look()).over(like.canvas.look or palette_for(like).look)
            canvas = canvas.model_copy(update={"look": look})
        canvas = self.surveyor.surveyed(self.brand.on(without_panel(canvas)))
        brief = self.brand.styled(self.brand.recoloured(brief), conventions).model_copy(update={"canvas": canvas})
        return self.brand.styled(self.brand.with_logo(brief, conventions), conventions)

    def _search(self, brief: Brief, model: str | None, count: int, seed: int) -> Search:
        conventions, survey = self.rubric.conventions(brief.domain), self.surveyor.survey_of(brief.canvas)
        house, sampler, leads = self.house_for(brief := conventions.with_roles(brief)), None, model is not None
        if (name := model or self._set.default_for(brief.domain, has_relations=bool(brief.relations))) != GRID:
            # Labels are no designs, so what an aligned model's evaluator saw does not count.
            data = self._set.manifest(LAYOUT_MODELS[name].aligned_from or LAYOUT_MODELS[name].folder)["data"]
            is_the_teams = "real" in data.values() and not (self.workspace / paths.LEARNED_KIT).exists()
            knows_designs = self._model(name).places_photos and not is_the_teams
            sampler = Sampler(name, self._model(name), self._sampling[name], knows_designs, survey)
            leads |= is_the_teams or house is not None
        look = brief.canvas.look or Look()
        return Search(
            brief=brief,
            dresser=Dresser(self.fonts, self.brand, conventions, self.has_own_type, self.params.grid or not sampler),
            house=house,
            sampler=sampler,
            is_chosen=model is not None,
            leads=leads,
            samples=count,
            filter=Filter(self.fonts, self.brand, self.rubric, self.habits, self.params.costs, survey, look),
            survey=survey,
            rng=np.random.default_rng([seed, zlib.crc32((brief.id or "").encode())]),
        )

    def refine(self, layout: Layout | dict[str, Any]) -> Layout:
        """Denoises, tidies and repairs. Sizes, styles and relations hold.

        A finished design may overlap and bleed on purpose, so it stays as it is rather than gain faults.
        """
        layout = _record(Layout, layout)
        is_sized = all(one.size in (None, one.box and one.box[2:]) for one in layout.elements)
        is_finished = is_all_dressed(layout) and is_sized and not any(violations(layout))
        if not is_finished or self.brand.differences(layout.canvas):
            return self._refined(layout)
        try:
            return min(self._refined(layout), layout, key=lambda one: len(self.faults(one)))
        except Impossible:
            return layout

    def _refined(self, layout: Layout) -> Layout:
        if scenery := Scenery.of(layout):
            return scenery.put_back(self.refine(scenery.front))
        if len(layout.elements) > _MOST_ELEMENTS:
            raise UserError(f"{layout.id}: it has {len(layout.elements)} elements, and the limit is {_MOST_ELEMENTS}")
        pixel_size(layout.canvas)
        layout = self.brand.styled(self.brand.recoloured(layout), conventions := self.rubric.conventions(layout.domain))
        canvas = self.surveyor.surveyed(self.brand.on(layout.canvas))
        if canvas.image is not None:
            photo = canvas_photo(canvas, fills=True)
            alone = Layout(canvas=canvas.model_copy(update={"image": None}), elements=[photo])
            canvas = on_canvas(with_crops(alone, self.surveyor.survey_of(canvas)), 0, canvas).canvas
        on_own = layout.model_copy(update={"canvas": canvas})
        made = refined(on_own, self.fonts, self.brand, conventions, self._denoised)
        return self.dress(_as_answer_to(layout, layer_names(layout), made), always_trims=True)

    def _denoised(self, brief: Brief, rough: Layout) -> Layout:
        name = self._set.default_for(brief.domain, has_relations=True)
        if not (brief.elements and issubclass(LAYOUT_MODELS[name].kind, Refiner)):
            log.info("%s: the diffusion model never saw its domain, so it is only tidied and repaired", brief.id)
            return rough
        model = self._model(name)
        if objection := model.objection(known := in_known_classes(brief, model.objection)):
            raise UserError(f"{brief.id}: {objection}")
        small = known.model_copy(update={"canvas": preview_for(brief.canvas, model.picture_side)})
        labelled = (
            one.model_copy(update={"box": own.box}) for one, own in zip(known.elements, rough.elements, strict=True)
        )
        rough = rough.model_copy(update={"elements": tuple(labelled)})
        return cast(Refiner, model).refine([small], [rough], self._sampling[name])[0]

    def score(self, layout: Layout | dict[str, Any], *, explain: bool = False) -> Score:
        return next(self.scorer.score(_record(Layout, layout), Queue(), explain=explain))

    def _model(self, name: str) -> LayoutModel:
        if name not in self._models:
            model = LAYOUT_MODELS[name]
            self._models[name] = model.kind.load(self._set.folder(model.folder), self.runtime)
        return self._models[name]
