"""The evaluator on finished posters: rewards for the ranking, and a verdict with its reasons for `score`."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from layoutloop.adapting.canvases import as_seen
from layoutloop.adapting.scenery import Scenery
from layoutloop.batching import Queue
from layoutloop.datasets.selection import FLAT, kind_of
from layoutloop.designer.briefs import in_known_classes, unknown_classes
from layoutloop.designer.finisher import Finisher
from layoutloop.designer.fit import with_crops
from layoutloop.designer.judge import Candidate
from layoutloop.errors import UserError
from layoutloop.evaluator.features import Effects
from layoutloop.evaluator.geometry import MOST_EFFECTS
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.export.blocks import photos_as_background
from layoutloop.export.dressing import is_all_dressed
from layoutloop.export.poster import Poster
from layoutloop.layout.records import POSTER, Brief, Layout
from layoutloop.layout.samples import Fault, is_flat
from layoutloop.model_sets import ModelSet
from layoutloop.reasoning.explanation import BAR, Factor, explanation, verdict_in
from layoutloop.reasoning.templates import has_teacher
from layoutloop.rubric.table import is_hard
from layoutloop.store import paths
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.description import objection_to, require_known

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Score:
    """`reward` is the evaluator's alone. To be `qualified`, a poster must also have no hard fault.

    `reasoning` is measured. `prose` is the evaluator's own, if a teacher taught it and it agrees with the verdict.
    """

    reward: float
    qualified: bool
    faults: tuple[Fault, ...]
    reasoning: dict[str, str] | None = None
    factors: tuple[Factor, ...] = ()
    prose: dict[str, str] | None = None


def _is_among(brief: Brief, kinds: Collection[str]) -> bool:
    """Flat pictures teach about any finished poster."""
    is_poster = brief.domain == POSTER and any(one.has_content for one in brief.elements)
    return kind_of(brief) in kinds or (FLAT in kinds and is_poster)


class Scorer:
    """It loads the evaluator when that is first needed."""

    def __init__(self, finisher: Finisher, models: ModelSet, runtime: Runtime) -> None:
        self._finisher, self._models, self._runtime = finisher, models, runtime
        self._warned_of = set[str]()

    @cached_property
    def evaluator(self) -> LayoutEvaluator:
        return LayoutEvaluator.load(self._models.folder(paths.EVALUATOR), self._runtime)

    def has_learned(self, brief: Brief) -> bool:
        """Whether the team's own labels taught the evaluator about briefs of this kind."""
        manifest = self._models.manifest(paths.EVALUATOR)
        if (kinds := manifest.get("taught", manifest.get("imported", {}).get("kinds"))) is None:
            return "human" in manifest["label_source"]  # up to 0.2.0, people's kinds were not listed
        return _is_among(brief, kinds)

    def _knows(self, layout: Layout) -> bool:
        kinds = self._models.manifest(paths.EVALUATOR).get("kinds")
        return not kinds or _is_among(layout, kinds)

    def rewards(self, posters: Sequence[Layout]) -> NDArray[np.float64]:
        """Of one brief's candidates, to rank them by. They are all alike if no label was of their kind."""
        if not any(map(self._knows, posters)):
            return np.full(len(posters), BAR)
        return self._rewards([self._as_seen(one)[0] for one in posters])

    def passed(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return list(compress(candidates, self.rewards([one.layout for one in candidates]) >= BAR))

    def score(self, layout: Layout, queue: Queue, *, explain: bool = False) -> Iterator[Score]:
        """It is worked out when it is read, in one batch with all others in the queue."""
        if is_flat(layout):
            if not self.evaluator.sees_flat:
                cure = "give it more verdicts with `layoutloop labels import --pictures`, or score the design's file"
                raise UserError(f"this evaluator has not learned from pictures; {cure}")
        elif not is_all_dressed(layout):
            self._in_known_classes(layout)  # refuses a misspelt class
        if not self._knows(layout) and (kind := kind_of(layout)) not in self._warned_of:
            self._warned_of.add(kind)
            log.warning("warning: the evaluator has learned from no %s, so its reward says little of one", kind)
        seen, places = self._as_seen(layout)
        rated = queue.add("rewards", self._explained, [seen])
        return (self._verdict(layout, places, reward, effects, explain) for reward, effects in rated)

    def _explained(self, seen: Sequence[Layout]) -> list[tuple[float, Effects]]:
        effects: list[Effects] = [[] for _ in seen]
        return list(zip(self._rewards(seen, effects).tolist(), effects, strict=True))

    def _verdict(self, layout: Layout, places: Sequence[int], reward: float, effects: Effects, explain: bool) -> Score:
        faults = () if is_flat(layout) else self._finisher.faults(layout)
        factors = [
            Factor(
                one.name,
                None if np.isnan(one.value) else round(one.value, 4),
                round(effect, 2),
                tuple(places[at] for at in one.elements),
            )
            for one, effect in sorted(effects, key=lambda one: -abs(one[1]))
            if effect
        ]
        soft = [one for one in faults if not is_hard(one.kind)]
        hard = [one for one in faults if one not in soft]
        score = Score(reward, reward >= BAR and not hard, faults, factors=tuple(factors[:MOST_EFFECTS]))
        if not explain:
            return score
        reasoning = explanation(layout, self.poster(layout), reward, factors, hard, soft)
        return replace(score, reasoning=reasoning, prose=self._prose(layout, score.qualified))

    def poster(self, layout: Layout) -> Poster | None:
        """None for a layout without contents, or with a fault that leaves it unfinished."""
        try:
            return self._finisher.finish(layout) if any(one.has_content for one in layout.elements) else None
        except UserError:
            return None

    def _prose(self, layout: Layout, qualified: bool) -> dict[str, str] | None:
        if not layout.elements or not has_teacher(self._models.manifest(paths.EVALUATOR)):
            return None
        prose = self.evaluator.explain(self._in_known_classes(layout)[0])
        return prose if verdict_in(prose) == qualified else None

    def _rewards(self, seen: Sequence[Layout], effects: Sequence[Effects] = ()) -> NDArray[np.float64]:
        if not self.evaluator.sees_styles:
            return self.evaluator.score(seen, effects=effects)
        return self.evaluator.score(seen, lambda layout: self._in_known_classes(layout)[0], effects)

    def _as_seen(self, layout: Layout) -> tuple[Layout, Sequence[int]]:
        """What the evaluator's branches are given, with the place of each element."""
        if not self.evaluator.sees_styles:
            return self._in_known_classes(layout)
        if layout.canvas.saliency is None and layout.elements:
            layout = layout.model_copy(update={"canvas": self._finisher.surveyor.surveyed(layout.canvas)})
        return layout, range(len(layout.elements))

    def _in_known_classes(self, layout: Layout) -> tuple[Layout, list[int]]:
        """As the vision-language model can read it, with the place of each element."""
        if scenery := Scenery.of(layout):
            known, places = self._in_known_classes(scenery.front)
            return known, [scenery.places[place] for place in places]
        surveyor, objection = self._finisher.surveyor, partial(objection_to, self.evaluator.vlm)
        layout = self._finisher.rubric.conventions(layout.domain).with_roles(layout)
        layout = with_crops(layout, surveyor.survey_of(layout.canvas))
        layout, places = photos_as_background(layout, unknown_classes(layout, objection))
        canvas = as_seen(surveyor.surveyed(layout.canvas))
        known = in_known_classes(layout.model_copy(update={"canvas": canvas}), objection)
        require_known(self.evaluator.vlm, known)
        return known, places
