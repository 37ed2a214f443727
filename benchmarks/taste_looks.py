"""A taste in colour, type or crop, from 300 verdicts on finished posters: `python benchmarks/taste_looks.py PHOTO...`.

The starter makes five options for each brief. Two thirds of the photographs are for training. Each of three seeds takes
60 of their briefs, whose options rules label by the taste, with 2% flipped. The other photographs are the test: first
their options, and then the poster that `generate` picks with the new evaluator. No layout model is aligned.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from taste import SEEDS, balanced_accuracy, labelled
from taste_posters import briefs_on

from layoutloop import Designer
from layoutloop.designer.judge import Candidate
from layoutloop.designer.scoring import Scorer
from layoutloop.designer.search import Search
from layoutloop.evaluator.comparisons import compare
from layoutloop.evaluator.ensemble import GEOMETRY, Ensemble, fit_stack
from layoutloop.evaluator.features import FeatureSet
from layoutloop.evaluator.geometry import GeometryBranch, fit_trees
from layoutloop.export.colours import from_hex, luminance
from layoutloop.labeling.importing import for_the_journal
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import Brief, Layout

BRIEFS, OPTIONS, FLIPPED = 60, 5, 0.02


def dark_ground(poster: Layout) -> bool:
    return bool(luminance(from_hex(poster.canvas.look.ground)) < 0.2)


def serif(poster: Layout) -> bool:
    return "Serif" in poster.elements[0].style.font


def capitals(poster: Layout) -> bool:
    """In the headline."""
    return bool(poster.elements[0].style.uppercase)


def tight_crop(poster: Layout) -> bool:
    """It shows at most 60% of the photograph."""
    return bool(np.prod(poster.canvas.crop[2:]) <= 0.6 * np.prod(picture_size(poster.canvas.image)))


class Posters:
    """A brief's candidates do not depend on the evaluator, so they are made once for every taste."""

    def __init__(self, photos: list[Path]) -> None:
        self.designer = Designer.load()
        tested, trained = briefs_on(photos[::3]), briefs_on([one for row, one in enumerate(photos) if row % 3])
        self.trained, self.tested = ([self._options(one) for one in briefs] for briefs in (trained, tested))
        survey = self.designer.surveyor.surveyed
        self.briefs = [one.model_copy(update={"canvas": survey(one.canvas)}) for one in tested]
        self.before, self._candidates = list(map(self.designer.generate, self.briefs)), {}

    def _options(self, brief: Brief) -> list[Layout]:
        return list(for_the_journal(self.designer.options(brief, OPTIONS), self.designer.surveyor.preprocessor))

    def generated(self) -> list[Layout]:
        """With the designer's evaluator as the team's."""
        search = Search.candidates

        def remembered(one: Search, *arguments: Any) -> list[Candidate]:
            if (key := (one.brief.id, one.crops_close)) not in self._candidates:
                self._candidates[key] = search(one, *arguments)
            return self._candidates[key]

        with patch.object(Search, "candidates", remembered), patch.object(Scorer, "has_learned", return_value=True):
            return list(map(self.designer.generate, self.briefs))


def measure(posters: Posters, tastes: list[Callable[[Layout], bool]]) -> None:
    pool, tested = ([one for options in side for one in options] for side in (posters.trained, posters.tested))
    briefs = np.array([row for row, options in enumerate(posters.trained) for _ in options])
    sets = FeatureSet(sorted({label for one in pool for label in one.labels}), sees_styles=False), FeatureSet.of(pool)
    matrices, scorer = [(one.matrix(pool), one.matrix(tested)) for one in sets], posters.designer.scorer
    print(len(pool), "options to label, and", len(tested), "to test, of", len(posters.tested), "briefs")
    is_latin = [one.elements[0].text.isascii() for one in posters.briefs]
    print("taste | options with it | accuracy from boxes | accuracy | generate before | after | in Latin copy | seeds")
    for taste in tastes:
        truth, figures = np.array(list(map(taste, tested))), []
        for seed in SEEDS:
            rng, accuracies = np.random.default_rng(seed), []
            rows = np.flatnonzero(np.isin(briefs, rng.permutation(len(posters.trained))[:BRIEFS]))
            labels = [labelled(pool[at], at, taste(pool[at]) != (rng.random() < FLIPPED), briefs[at]) for at in rows]
            comparisons = compare(labels, [])[1]
            for of_pool, of_test in matrices:
                trees, held_out = fit_trees(of_pool[rows], comparisons)
                stack = fit_stack({GEOMETRY: held_out}, comparisons)
                log_odds = {GEOMETRY: trees.inplace_predict(of_test, predict_type="margin")}
                accuracies.append(balanced_accuracy(stack.log_odds(log_odds.__getitem__), truth))
            ensemble = Ensemble({GEOMETRY: GeometryBranch(sets[1], trees)}, stack)
            scorer.evaluator = replace(scorer.evaluator, ensemble=ensemble, sees_styles=True)
            follows = np.array(list(map(taste, posters.generated())))
            figures.append([*accuracies, follows.mean(), follows[is_latin].mean()])
        boxes, accuracy, *after = np.mean(figures, axis=0)
        shares = truth.mean(), boxes, accuracy, np.mean(list(map(taste, posters.before))), *after
        seeds = " ".join(f"{one[1]:.2f}/{one[2]:.2f}" for one in figures)
        print(taste.__name__, *(f"{one:.3f}" for one in shares), seeds, sep=" | ", flush=True)


if __name__ == "__main__":
    measure(Posters(list(map(Path, sys.argv[1:]))), [dark_ground, serif, capitals, tight_crop])
