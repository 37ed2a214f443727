"""How well the evaluator learns a house style from raw samples: `python benchmarks/taste.py [--labels SETTING...]`.

The starter generator lays out synthetic posters. Rules label them: one is qualified if it passes the rubric and follows
the style. Training labels are flipped at random, and test labels are not. "Boxes" are release 0.2.0's measurements.
"""

import argparse
from collections.abc import Callable, Sequence

import numpy as np
from house_styles import DEVELOPMENT, HELD_OUT

from layoutloop.datasets.synthetic.source import synthesise
from layoutloop.evaluator.comparisons import Values, compare
from layoutloop.evaluator.features import FeatureSet
from layoutloop.evaluator.geometry import Matrix, fit_trees
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.layout.records import TEXT, Layout
from layoutloop.layout.samples import Label, Preference
from layoutloop.model_sets import STARTER_MODELS, TEMPLATE
from layoutloop.params.data import SyntheticSource
from layoutloop.params.generator import SamplingParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import RuntimeParams
from layoutloop.rubric.criteria import RubricJudge
from layoutloop.training.runtime import Runtime

SEEDS, POOL, TESTED = (0, 1, 2), 2000, 1000
# Verdicts, pairs, and the share that is flipped.
SETTINGS = {"300": (300, 0, 0.02), "2000": (2000, 0, 0.02), "1000-noisy": (1000, 0, 0.15), "600-pairs": (0, 600, 0.02)}


def raw_posters() -> list[Layout]:
    drawn = synthesise("posters", SyntheticSource(kind="posters", count=2 * (POOL + TESTED), seed=77))
    with_copy = (one.layout.brief() for one in drawn if TEXT in one.layout.labels)
    briefs, rng = [next(with_copy) for _ in range(POOL + TESTED)], np.random.default_rng(0)
    generator = LayoutGenerator.load(STARTER_MODELS / "generator", Runtime.start(RuntimeParams.load(TEMPLATE)))
    return generator.generate(briefs, rng.choice(SamplingParams.load(TEMPLATE).temperatures, len(briefs)).tolist(), rng)


def labelled(layout: Layout, row: int, qualified: bool, brief: int | None = None) -> Label:
    known = (str(row), "", "synthetic", "train", layout, str(row if brief is None else brief), None, None)
    return Label(*known, label_source="rules", batch="style", qualified=bool(qualified), faults=(), answers=())


def draw_labels(
    pool: Sequence[Layout], truth: np.ndarray, setting: tuple[int, int, float], seed: int
) -> tuple[list[Label], list[Preference]]:
    (verdicts, pairs, flipped), rng = setting, np.random.default_rng(seed)
    rows = rng.permutation(len(pool))[:verdicts]
    labels = [labelled(pool[row], row, truth[row] != (rng.random() < flipped)) for row in rows]
    sides = zip(*(rng.choice(np.flatnonzero(truth == side), pairs) for side in (True, False)), strict=True)
    ordered = (pair[::-1] if rng.random() < flipped else pair for pair in sides)
    return labels, [Preference(labelled(pool[a], a, True), labelled(pool[b], b, False)) for a, b in ordered]


def balanced_accuracy(log_odds: Values, truth: np.ndarray) -> float:
    return float(np.mean([np.mean((log_odds[truth == side] > 0) == side) for side in (True, False)]))


def pair_accuracy(log_odds: Values, truth: np.ndarray) -> float:
    """Over every pair of a qualified and an unqualified layout. A tie counts as half."""
    return float((np.sign(log_odds[truth, None] - log_odds[None, ~truth]).mean() + 1) / 2)


class Benchmark:
    def __init__(self, layouts: list[Layout]) -> None:
        self.layouts, self.pool = layouts, layouts[:POOL]
        self.passes = RubricJudge(RubricParams.load(TEMPLATE)).score(layouts) > 0

    def truth(self, style: Callable[[Layout], bool]) -> list[np.ndarray]:
        """Of the pool, and of the test set."""
        return np.split(self.passes & np.array(list(map(style, self.layouts))), [POOL])

    def compare(self, matrices: dict[str, Matrix], settings: Sequence[str]) -> None:
        print("style | labels | the rubric alone", *matrices, "seeds", sep=" | ")
        for style in DEVELOPMENT + HELD_OUT:
            pool_truth, truth = self.truth(style)
            for name in settings:
                measure, figures = pair_accuracy if SETTINGS[name][1] else balanced_accuracy, []
                for seed in SEEDS:
                    labels, pairs = draw_labels(self.pool, pool_truth, SETTINGS[name], seed)
                    shown = [*labels, *(one for pair in pairs for one in (pair.better, pair.worse))]
                    rows, comparisons = list(dict.fromkeys(int(one.id) for one in shown)), compare(labels, pairs)[1]
                    learned = (
                        fit_trees(one[rows], comparisons)[0].inplace_predict(one[POOL:], predict_type="margin")
                        for one in matrices.values()
                    )
                    figures.append([measure(one, truth) for one in (self.passes[POOL:] - 0.5, *learned)])
                means, seeds = np.mean(figures, axis=0), " ".join(f"{one[-1]:.3f}" for one in figures)
                print(style.__name__, name, *(f"{mean:.3f}" for mean in means), seeds, sep=" | ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--labels", nargs="+", choices=SETTINGS, default=["300"])
    settings, layouts = parser.parse_args().labels, raw_posters()
    boxes = FeatureSet(sorted({label for one in layouts for label in one.labels}), sees_styles=False)
    sets = {"boxes": boxes, "geometry": FeatureSet.of(layouts)}
    Benchmark(layouts).compare({name: one.matrix(layouts) for name, one in sets.items()}, settings)
