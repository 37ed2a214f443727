"""The trained models of a workspace, as one tool."""

import logging
import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from pydantic import ValidationError

from layoutloop.designer.briefs import in_known_classes, require_on_canvas
from layoutloop.designer.buttons import WholeButtons
from layoutloop.designer.candidates import Proposer
from layoutloop.designer.canvases import cropped, preview_for
from layoutloop.designer.finisher import Finisher
from layoutloop.designer.inspection import missing_fonts
from layoutloop.designer.mending import loosened, mended, resized, with_picture_shapes, with_zones
from layoutloop.designer.photos import LonePhoto, with_faces, with_photo_on_canvas
from layoutloop.designer.ranking import Ranker
from layoutloop.designer.resizing import drawable
from layoutloop.designer.reviewing import Reviewer
from layoutloop.designer.scenery import Scenery
from layoutloop.designer.scoring import Score, Scorer
from layoutloop.designer.search import CANDIDATES_AN_OPTION, Search
from layoutloop.errors import UserError, explain
from layoutloop.export.backgrounds import open_background
from layoutloop.export.drawing import pixel_size
from layoutloop.export.dressing import is_all_dressed
from layoutloop.export.palette import palette_for
from layoutloop.export.roles import copy_roles
from layoutloop.kit.brand import NO_BRAND, Brand
from layoutloop.layout.files import Kind
from layoutloop.layout.photographs import frame_of
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import Brief, Layout, Look
from layoutloop.layout.relations import violations
from layoutloop.models import LAYOUT_MODELS, LayoutModel, Refiner
from layoutloop.params.design import MOST_CANDIDATES
from layoutloop.params.training import RuntimeParams
from layoutloop.repair.proofs import Impossible, require_possible
from layoutloop.repair.solver import refuse
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.description import require_known

log = logging.getLogger(__name__)

GRID = "grid"

_MOST_ELEMENTS = 100
_MOST_ENLARGED = 4


def _record(kind: type[Kind], given: Brief | dict[str, Any]) -> Kind:
    try:
        return kind.model_validate(dict(given))
    except ValidationError as error:
        raise UserError(explain(error)) from error


def _as_answer_to(brief: Brief, places: Sequence[int], layout: Layout) -> Layout:
    """With the brief's own elements: no label, size or role that it did not ask for."""
    own = [
        brief.elements[place].model_copy(update={"box": one.box, "style": one.style, "faces": one.faces})
        for place, one in zip(places, layout.elements, strict=False)
    ]
    added = (one.model_copy(update={"role": None}) for one in layout.elements[len(own) :])
    return layout.model_copy(update={"elements": (*own, *added)})


class Designer(Finisher):
    """Each model is loaded when it is first needed. The same brief and seed give the same result."""

    def __init__(self, workspace: Path, fonts: Sequence[str] = (), brand: Brand = NO_BRAND) -> None:
        super().__init__(workspace, fonts, brand)
        params = self._set.params
        self._sampling = {name: one.kind.sampling_in(params, for_design=True) for name, one in LAYOUT_MODELS.items()}
        self.runtime = Runtime.alone(RuntimeParams.load(params))
        self.scorer = Scorer(self, self._set, self.runtime)
        self._models: dict[str, LayoutModel] = {}

    def generate(
        self,
        brief: Brief | dict[str, Any],
        *,
        model: str | None = None,
        candidates: int | None = None,
        seed: int = 0,
        raw: bool = False,
        like: Layout | None = None,
    ) -> Layout:
        """The best of the repaired candidates; or, if `raw`, one plain sample; or the one most `like` a layout."""
        return self.options(brief, 1, model=model, candidates=candidates, seed=seed, raw=raw, like=like)[0]

    def options(
        self,
        brief: Brief | dict[str, Any],
        keep: int,
        *,
        model: str | None = None,
        candidates: int | None = None,
        seed: int = 0,
        raw: bool = False,
        like: Layout | None = None,
    ) -> list[Layout]:
        """Up to `keep` distinct layouts, the best first. There are fewer only if the brief leaves no more."""
        brief = drawable(_record(Brief, brief))
        if scenery := Scenery.of(brief):
            like = behind.front if like and (behind := Scenery.of(like)) else like
            made = self.options(scenery.front, keep, model=model, candidates=candidates, seed=seed, raw=raw, like=like)
            return list(map(scenery.put_back, made))
        if seed < 0:
            raise UserError(f"the seed is {seed}; give one from 0 up")
        usual = min(max(self.params.candidates, CANDIDATES_AN_OPTION * keep), MOST_CANDIDATES)
        count = keep if raw else candidates or usual
        if not 1 <= keep <= count <= MOST_CANDIDATES:
            raise UserError(f"cannot keep {keep} of {count} candidates; draw 1 to {MOST_CANDIDATES}, and keep no more")
        name = model or self._set.default_for(brief.domain)
        if name not in LAYOUT_MODELS:
            raise UserError(f"there is no model '{name}'; use one of {', '.join(LAYOUT_MODELS)}")
        require_on_canvas(brief)
        conventions = self.rubric.conventions(brief.domain)
        brief = self.brand.styled(self.brand.recoloured(brief), conventions)
        if photo := LonePhoto.of(brief, conventions):
            brief, like = with_photo_on_canvas(brief, conventions), like and with_photo_on_canvas(like, conventions)
        brief = self._prepared(brief, like)
        known = in_known_classes(conventions.with_roles(brief), self._model(name).objection)
        known = known.model_copy(update={"elements": tuple(with_faces(one, self.surveyor) for one in known.elements)})

        def result(places: Sequence[int], layout: Layout, made_by: str | None) -> Layout:
            layout = _as_answer_to(brief, places, layout).model_copy(update={"made_by": made_by})
            return self._result(photo.put_back(layout, places) if photo else layout)

        proposer = Proposer(known, self.fonts, self.brand, conventions, self.params.grid and not raw, seed)
        rng = np.random.default_rng([seed, zlib.crc32((brief.id or "").encode())])
        if raw:
            return [result(*one, name) for one in proposer.raw(self._model(name), self._sampling[name], count, rng)]
        require_known(self.scorer.evaluator.vlm, known)
        # A model that was asked for, or that learned from real designs, leads. The grid is then only its fallback.
        # Labels are no designs, so what an aligned model's evaluator saw does not count.
        designs = LAYOUT_MODELS[name].aligned_from or LAYOUT_MODELS[name].folder
        leads = model is not None or "real" in self._set.manifest(designs)["data"].values()
        reviewer = Reviewer(self.rubric, self.fonts, self.brand, self.params.costs)
        ranker = Ranker(
            self.scorer.evaluator, self.params.team_weight if self.scorer.has_learned(brief) else None, leads
        )
        search = Search(proposer, reviewer, ranker, self._model(name), self._sampling[name], count, rng)
        chosen = search.best(keep) if like is None else search.most_like(like, keep)
        edited_by = like.made_by if like else None
        makers = (edited_by if one.candidate.is_edit else name if one.candidate.sample else GRID for one in chosen)
        return [result(one.candidate.variant.places, one.layout, by) for one, by in zip(chosen, makers, strict=True)]

    def _result(self, layout: Layout) -> Layout:
        """Dressed, and with its photograph's frame and crop."""
        if (canvas := layout.canvas).image is not None:
            frame, crop = frame_of(canvas)
            canvas = canvas.model_copy(update={"frame": frame, "crop": crop, "photo": None})
        return self.dress(layout.model_copy(update={"canvas": canvas}), always_trims=True)

    def _prepared(self, brief: Brief, like: Layout | None) -> Brief:
        """With the kit, the picture's subject and faces, and the colours of its look."""
        size = pixel_size(canvas := brief.canvas)
        if canvas.image and _MOST_ENLARGED**2 * math.prod(sides := picture_size(canvas.image)) < math.prod(size):
            log.warning("%s: its picture has only %d x %d pixels, and will be blurred", brief.id, *sides)
        if canvas.image and (missing := missing_fonts(open_background(canvas.image))):
            log.warning("%s: its picture %s", brief.id, missing)
        if like is not None:
            if (like.canvas.width, like.canvas.height) != (canvas.width, canvas.height):
                raise UserError(f"{brief.id}: the layout that it is to be like has another size; give it the same")
            look = (canvas.look or Look()).over(like.canvas.look or palette_for(like).look)
            canvas = canvas.model_copy(update={"look": look})
        conventions = self.rubric.conventions(brief.domain)
        brief = brief.model_copy(update={"canvas": self.surveyor.surveyed(self.brand.on(canvas))})
        brief = self.brand.styled(self.brand.with_logo(brief, conventions), conventions)
        look = palette_for(known := conventions.with_roles(brief), accent_from_logo=True).look.over(brief.canvas.look)
        for place in list(copy_roles(known))[:1]:
            look = Look(align=(style := brief.elements[place].style) and style.align).over(look)
        return brief.model_copy(update={"canvas": brief.canvas.model_copy(update={"look": look})})

    def refine(self, layout: Layout | dict[str, Any]) -> Layout:
        """Denoises, tidies and repairs. Sizes, styles and relations hold.

        A finished design may overlap and bleed on purpose, so it stays as it is rather than gain faults.
        """
        layout = _record(Layout, layout)
        is_sized = all(one.size in (None, one.box and one.box[2:]) for one in layout.elements)
        if (
            not (is_all_dressed(layout) and is_sized)
            or any(violations(layout))
            or self.brand.differences(layout.canvas)
        ):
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
        unlocked = loosened(layout, conventions.with_roles(layout).roles, self.fonts)
        canvas = cropped(self.surveyor.surveyed(self.brand.on(layout.canvas)))
        given = Brief(**{**dict(layout), "canvas": canvas, "elements": unlocked, "complete": False})
        require_possible(with_zones(given), conventions)
        name, known = self._set.default_for(layout.domain), conventions.with_roles(given)
        can_denoise = bool(unlocked) and issubclass(LAYOUT_MODELS[name].kind, Refiner)
        whole = WholeButtons(in_known_classes(known, self._model(name).objection) if can_denoise else known, self.fonts)
        brief, rough = whole.brief, whole.joined(layout)
        if can_denoise:
            if objection := (model := self._model(name)).objection(brief):
                raise UserError(f"{brief.id}: {objection}")
            small = brief.model_copy(update={"canvas": preview_for(canvas, model.picture_side)})
            shaped = with_picture_shapes(small, rough)
            rough = cast(Refiner, model).refine([shaped], [resized(shaped, rough)], self._sampling[name])[0]
        elif unlocked:
            log.info("%s: the diffusion model never saw its domain, so it is only tidied and repaired", layout.id)
        refined = mended(brief, brief, resized(brief, rough), conventions, self.brand.margin_on(canvas))
        answer = whole.answer(refined or refuse(with_zones(brief), conventions))
        return self._result(_as_answer_to(layout, range(len(unlocked)), answer.model_copy(update={"canvas": canvas})))

    def score(self, layout: Layout | dict[str, Any], *, explain: bool = False) -> Score:
        return self.scorer.score(_record(Layout, layout), explain=explain)

    def _model(self, name: str) -> LayoutModel:
        if name not in self._models:
            model = LAYOUT_MODELS[name]
            self._models[name] = model.kind.load(self._set.folder(model.folder), self.runtime)
        return self._models[name]
