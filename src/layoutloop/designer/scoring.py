"""The evaluator on finished posters: rewards for the ranking, and a verdict with its reasons for `score`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from layoutloop.designer.briefs import in_known_classes, unknown_classes
from layoutloop.designer.canvases import as_seen
from layoutloop.designer.finisher import Finisher
from layoutloop.designer.photos import with_crop
from layoutloop.designer.scenery import Scenery
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.export.blocks import photos_as_background
from layoutloop.layout.records import Brief, Layout
from layoutloop.layout.samples import Fault
from layoutloop.model_sets import ModelSet
from layoutloop.store import paths
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.description import objection_to, require_known

_MOST_FACTORS = 3


@dataclass(frozen=True)
class Factor:
    """A property that moved the reward's log-odds by `effect`. `elements` are the places of those that decide it."""

    property: str
    value: float | None
    effect: float
    elements: tuple[int, ...]


@dataclass(frozen=True)
class Score:
    """`reward` and `qualified` are the evaluator's, and `faults` the rubric's and the poster's. They may disagree."""

    reward: float
    qualified: bool
    faults: tuple[Fault, ...]
    reasoning: dict[str, str] | None = None
    factors: tuple[Factor, ...] = ()


class Scorer:
    """It loads the evaluator when that is first needed."""

    def __init__(self, finisher: Finisher, models: ModelSet, runtime: Runtime) -> None:
        self._finisher, self._models, self._runtime = finisher, models, runtime

    @cached_property
    def evaluator(self) -> LayoutEvaluator:
        return LayoutEvaluator.load(self._models.folder(paths.EVALUATOR), self._runtime)

    def has_learned(self, brief: Brief) -> bool:
        """Whether the team's own labels or designs taught the evaluator about briefs of this kind."""
        manifest = self._models.manifest(paths.EVALUATOR)
        return "imported" in manifest or "human" in manifest["label_source"]

    def rewards(self, posters: Sequence[Layout]) -> NDArray[np.float64]:
        """Each one's probability of being qualified, whatever faults it has."""
        fronts = (scenery.front if (scenery := Scenery.of(one)) else one for one in posters)
        return self.evaluator.score([self._as_judged(one)[0] for one in fronts])

    def score(self, layout: Layout, *, explain: bool = False) -> Score:
        if scenery := Scenery.of(layout):
            score = self.score(scenery.front, explain=explain)
            return replace(score, faults=scenery.renumbered(score.faults), factors=scenery.renumbered(score.factors))
        known, places = self._as_judged(layout)
        reward = float(self.evaluator.score([known])[0])
        reasoning = self.evaluator.explain(known) if explain else None
        effects = self.evaluator.ensemble.effects(known) if self.evaluator.ensemble else []
        factors = tuple(
            Factor(
                one.name,
                None if np.isnan(one.value) else round(one.value, 4),
                round(effect, 2),
                tuple(places[at] for at in one.elements),
            )
            for one, effect in effects[:_MOST_FACTORS]
        )
        return Score(reward, reward >= 0.5, self._finisher.faults(layout), reasoning, factors)

    def _as_judged(self, layout: Layout) -> tuple[Layout, list[int]]:
        """In the classes that the evaluator knows, with the place of each element."""
        surveyor, objection = self._finisher.surveyor, partial(objection_to, self.evaluator.vlm)
        layout = self._finisher.rubric.conventions(layout.domain).with_roles(layout)
        cropped_photos = tuple(with_crop(one, surveyor) for one in layout.elements)
        layout = layout.model_copy(update={"elements": cropped_photos})
        layout, places = photos_as_background(layout, unknown_classes(layout, objection))
        canvas = as_seen(surveyor.surveyed(layout.canvas))
        known = in_known_classes(layout.model_copy(update={"canvas": canvas}), objection)
        require_known(self.evaluator.vlm, known)
        return known, places
