"""The trained models of a workspace, as one tool."""

import logging
import os
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
from pydantic import ValidationError

from layoutloop.designer.candidates import as_answer_to, mended, resized, with_picture_shapes
from layoutloop.designer.canvases import Framer, preview_for
from layoutloop.designer.ranking import distinct, rank
from layoutloop.designer.sizing import suggest_sizes, with_sizes
from layoutloop.errors import UserError, explain
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.export.finishing import finish, pixel_size
from layoutloop.export.fonts import Fonts, is_installed
from layoutloop.export.poster import Poster
from layoutloop.layout.files import Kind
from layoutloop.layout.records import Brief, Layout
from layoutloop.layout.samples import Fault
from layoutloop.model_sets import ModelSet
from layoutloop.models import LAYOUT_MODELS, LayoutModel, Refiner
from layoutloop.params.data import CanvasParams
from layoutloop.params.design import MOST_CANDIDATES, DesignParams
from layoutloop.params.training import RuntimeParams
from layoutloop.processes import usable_cores
from layoutloop.repair.proofs import require_possible
from layoutloop.repair.solver import refuse
from layoutloop.rubric.criteria import find_faults
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.training.runtime import Runtime
from layoutloop.vision.preprocessing import CanvasPreprocessor
from layoutloop.vlm.description import require_known

log = logging.getLogger(__name__)

_CANDIDATES_AN_OPTION = 4
_MOST_ELEMENTS = 100
_MOST_FACTORS = 3
_MOST_FAILED_REPAIRS = 6


@dataclass(frozen=True)
class Factor:
    """A property that moved the reward's log-odds by `effect`. `elements` are the places of those that decide it."""

    property: str
    value: float | None
    effect: float
    elements: tuple[int, ...]


@dataclass(frozen=True)
class Score:
    """`reward` and `qualified` are the evaluator's, and `faults` the rubric's, so they may disagree."""

    reward: float
    qualified: bool
    faults: tuple[Fault, ...]
    reasoning: dict[str, str] | None = None
    factors: tuple[Factor, ...] = ()


def _record(kind: type[Kind], given: Brief | dict[str, Any]) -> Kind:
    try:
        return kind.model_validate(dict(given))
    except ValidationError as error:
        raise UserError(explain(error)) from error


def _require_within_reach(brief: Brief, model: LayoutModel) -> None:
    pixel_size(brief.canvas)
    if objection := model.objection(brief):
        raise UserError(f"{brief.id}: {objection}")


def _previewed(brief: Brief, model: LayoutModel) -> Brief:
    return brief.model_copy(update={"canvas": preview_for(brief.canvas, model.picture_side)})


class Designer:
    """Each model is loaded when it is first needed. The same brief and seed give the same result."""

    def __init__(self, workspace: Path, font: str | None = None) -> None:
        self.workspace, self._set = workspace, ModelSet.at(workspace)
        params = self._set.params
        self.params = DesignParams.load(params)
        self._sampling = {name: one.kind.sampling_in(params, for_design=True) for name, one in LAYOUT_MODELS.items()}
        self.rubric, canvases = load_rubric(workspace, params), CanvasParams.load(params).seen_from(workspace)
        if font is not None and not is_installed(font):
            raise UserError(f"the font '{font}' is not installed; install it, or give the path of its file")
        chosen = [] if font is None else [str(Path(font).absolute()) if Path(font).is_file() else font]
        self.fonts = Fonts([*chosen, *self.params.fonts], workspace)
        self.runtime = Runtime.start(RuntimeParams.load(params))
        self._framer = Framer(CanvasPreprocessor(canvases, threads=usable_cores()))
        self._models: dict[str, LayoutModel] = {}

    @classmethod
    def load(cls, workspace: str | os.PathLike[str] = ".", font: str | None = None) -> "Designer":
        """Outside any workspace, the starter models. `font` is a family or a file, tried before `design.fonts`."""
        return cls(Path(workspace).expanduser().absolute(), font)

    def generate(
        self,
        brief: Brief | dict[str, Any],
        *,
        model: str | None = None,
        candidates: int | None = None,
        seed: int = 0,
        raw: bool = False,
    ) -> Layout:
        """The best of the repaired candidates; or, if `raw`, one plain sample."""
        return self.options(brief, 1, model=model, candidates=candidates, seed=seed, raw=raw)[0]

    def options(
        self,
        brief: Brief | dict[str, Any],
        keep: int,
        *,
        model: str | None = None,
        candidates: int | None = None,
        seed: int = 0,
        raw: bool = False,
    ) -> list[Layout]:
        """Up to `keep` distinct layouts, the best first. There are fewer only if the brief leaves no more."""
        brief = _record(Brief, brief)
        if seed < 0:
            raise UserError(f"the seed is {seed}; give one from 0 up")
        count = (
            keep
            if raw
            else candidates or min(max(self.params.candidates, _CANDIDATES_AN_OPTION * keep), MOST_CANDIDATES)
        )
        if not 1 <= keep <= count <= MOST_CANDIDATES:
            raise UserError(f"cannot keep {keep} of {count} candidates; draw 1 to {MOST_CANDIDATES}, and keep no more")
        name = model or self._set.default_for(brief.domain)
        if name not in LAYOUT_MODELS:
            raise UserError(f"there is no model '{name}'; use one of {', '.join(LAYOUT_MODELS)}")
        chosen = self._model(name)
        _require_within_reach(brief, chosen)
        conventions = self.rubric.conventions(brief.domain)
        if not raw:
            require_known(self._evaluator.vlm, brief)
            require_possible(brief, conventions)
        brief = brief.model_copy(update={"canvas": self._framer.framed(brief.canvas)})
        small = conventions.with_roles(previewed := _previewed(brief, chosen))
        rng = np.random.default_rng([seed, zlib.crc32((brief.id or "").encode())])
        if chosen.reads_copy:
            asked = [small] * count
        else:
            asked = [with_sizes(small, suggest_sizes(small, self.fonts, rng)) for _ in range(count)]
        drawn = chosen.generate(asked, self._sampling[name], rng)
        if raw:
            return as_answer_to(
                brief,
                [resized(with_picture_shapes(one, layout), layout) for one, layout in zip(asked, drawn, strict=True)],
            )
        sound: list[Layout] = []
        for tried, pair in enumerate(zip(asked, drawn, strict=True), start=1):
            sound += filter(None, [mended(small, *pair, conventions)])
            if not sound and tried == min(count, _MOST_FAILED_REPAIRS):
                refuse(brief, conventions)
        rewards = self._evaluator.score(as_answer_to(previewed, sound)).tolist()  # as `score` would see them
        ranked = rank(sound, rewards, self.rubric, self.fonts, self.params.costs, self._team_weight)
        return as_answer_to(brief, distinct(ranked, keep))

    def refine(self, layout: Layout | dict[str, Any]) -> Layout:
        """Denoises, tidies and repairs. An element's `size` and the layout's relations hold; any box may move."""
        layout = _record(Layout, layout)
        if len(layout.elements) > _MOST_ELEMENTS:
            raise UserError(f"{layout.id}: it has {len(layout.elements)} elements, and the limit is {_MOST_ELEMENTS}")
        unlocked = tuple(element.model_copy(update={"box": None}) for element in layout.elements)
        brief = Brief(**{**dict(layout), "elements": unlocked, "complete": False})
        require_possible(brief, conventions := self.rubric.conventions(layout.domain))
        brief = brief.model_copy(update={"canvas": self._framer.framed(brief.canvas)})
        if unlocked and issubclass(LAYOUT_MODELS[name := self._set.default_for(layout.domain)].kind, Refiner):
            model = self._model(name)
            _require_within_reach(brief, model)
            shaped = with_picture_shapes(_previewed(brief, model), layout)
            layout = cast(Refiner, model).refine([shaped], [resized(shaped, layout)], self._sampling[name])[0]
        elif unlocked:
            log.info("%s: the diffusion model never saw its domain, so it is only tidied and repaired", layout.id)
        refined = mended(brief, brief, resized(brief, layout), conventions) or refuse(brief, conventions)
        return as_answer_to(brief, [refined])[0]

    def score(self, layout: Layout | dict[str, Any], *, explain: bool = False) -> Score:
        layout = _record(Layout, layout)
        require_known(self._evaluator.vlm, layout)
        layout = layout.model_copy(update={"canvas": self._framer.with_saliency(layout.canvas)})
        reward = float(self._evaluator.score([layout])[0])
        reasoning = self._evaluator.explain(layout) if explain else None
        effects = self._evaluator.ensemble.effects(layout) if self._evaluator.ensemble else []
        factors = tuple(
            Factor(one.name, None if np.isnan(one.value) else round(one.value, 4), round(effect, 2), one.elements)
            for one, effect in effects[:_MOST_FACTORS]
        )
        return Score(reward, reward >= 0.5, find_faults(layout, self.rubric), reasoning, factors)

    def finish(self, layout: Layout) -> Poster:
        """`layoutloop.export` has the writers: `png.png`, `svg.svg` and `slides.pptx`."""
        return finish(self.rubric.conventions(layout.domain).with_roles(layout), self.fonts)

    @cached_property
    def _team_weight(self) -> float | None:
        manifest = self._set.manifest(paths.EVALUATOR)
        return self.params.team_weight if "imported" in manifest or "human" in manifest["label_source"] else None

    @cached_property
    def _evaluator(self) -> LayoutEvaluator:
        return LayoutEvaluator.load(self._set.folder(paths.EVALUATOR), self.runtime)

    def _model(self, name: str) -> LayoutModel:
        if name not in self._models:
            model = LAYOUT_MODELS[name]
            self._models[name] = model.kind.load(self._set.folder(model.folder), self.runtime)
        return self._models[name]
