"""How well the evaluator learns a house style: `python benchmarks/taste.py WORKSPACE [--styles SET] [--vlm]`.

WORKSPACE has run as far as `sample`. Its poster candidates are labelled by rules: one is qualified if it passes the
rubric and follows the style. Training labels are flipped at random, and test labels are not.

Without --vlm the vision-language model is left out, which is a hundred times as quick. With it, the whole evaluator is
trained as the stage does it, on 300 verdicts and with one seed.
"""

import argparse
from collections.abc import Callable, Sequence
from os import chdir

import numpy as np
from house_styles import DEVELOPMENT, HELD_OUT

from layoutloop.evaluator.comparisons import Values, compare, is_held_out
from layoutloop.evaluator.drawing import embed, fit_probe
from layoutloop.evaluator.ensemble import DRAWING, GEOMETRY, fit_stack
from layoutloop.evaluator.features import FeatureSet
from layoutloop.evaluator.geometry import fit_trees
from layoutloop.evaluator.training import new_evaluator, train_evaluator, with_ensemble
from layoutloop.layout.records import TEXT, Layout
from layoutloop.layout.samples import Candidate, Label, Preference
from layoutloop.params.evaluator import EvaluatorParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import RuntimeParams
from layoutloop.reasoning.templates import reason
from layoutloop.rubric.criteria import RubricJudge
from layoutloop.store import paths
from layoutloop.store.tables import CANDIDATES
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.model import LayoutVLM

SEEDS, POOL, TESTED = (0, 1, 2), 3000, 2000
# Verdicts, pairs, and the share that is flipped.
SETTINGS = {
    "300 verdicts": (300, 0, 0.02),
    "2,000 verdicts": (2000, 0, 0.02),
    "1,000, 15% flipped": (1000, 0, 0.15),
    "600 pairs": (0, 600, 0.02),
}


def posters(split: str, count: int) -> list[Candidate]:
    found = [
        one for one in CANDIDATES.read(paths.CANDIDATES, split=split, source="posters") if TEXT in one.layout.labels
    ]
    return [found[row] for row in np.random.default_rng(0).permutation(len(found))[:count]]


def labelled(candidate: Candidate, qualified: bool) -> Label:
    fields = vars(candidate) | {"rendering": None}
    return Label(**fields, label_source="rules", batch="style", qualified=bool(qualified), faults=(), answers=())


def draw_labels(
    pool: Sequence[Candidate], truth: np.ndarray, setting: tuple[int, int, float], seed: int
) -> tuple[list[Label], list[Preference]]:
    (verdicts, pairs, flipped), rng = setting, np.random.default_rng(seed)
    rows = rng.permutation(len(pool))[:verdicts]
    labels = [labelled(pool[row], truth[row] != (rng.random() < flipped)) for row in rows]
    sides = zip(*(rng.choice(np.flatnonzero(truth == side), pairs) for side in (True, False)), strict=True)
    ordered = (pair[::-1] if rng.random() < flipped else pair for pair in sides)
    return labels, [Preference(labelled(pool[a], True), labelled(pool[b], False)) for a, b in ordered]


def balanced_accuracy(log_odds: Values, truth: np.ndarray) -> float:
    return float(np.mean([np.mean((log_odds[truth == side] > 0) == side) for side in (True, False)]))


def pair_accuracy(log_odds: Values, truth: np.ndarray) -> float:
    """Over every pair of a qualified and an unqualified layout. A tie counts as half."""
    return float((np.sign(log_odds[truth, None] - log_odds[None, ~truth]).mean() + 1) / 2)


class Benchmark:
    def __init__(self) -> None:
        self.params, self.rubric = EvaluatorParams.load(), RubricParams.load()
        self.runtime = Runtime.start(RuntimeParams.load())
        self.pool, self.test = posters("train", POOL), posters("test", TESTED)
        self.layouts = [one.layout for one in (*self.pool, *self.test)]
        self.passes = RubricJudge(self.rubric).score(self.layouts) > 0

    def truth(self, style: Callable[[Layout], bool]) -> list[np.ndarray]:
        """Of the pool, and of the test set."""
        return np.split(self.passes & np.array(list(map(style, self.layouts))), [len(self.pool)])

    def branches(self, styles: Sequence[Callable[[Layout], bool]]) -> None:
        matrix, embedded = FeatureSet.of(self.layouts).matrix(self.layouts), embed(self.params.encoder, self.layouts)
        row_of, tested = {one.id: row for row, one in enumerate(self.pool)}, slice(len(self.pool), None)
        print("style | labels | the rubric alone | geometry | drawing | stacked | seeds")
        for style in styles:
            pool_truth, truth = self.truth(style)
            for name, setting in SETTINGS.items():
                measure, figures = pair_accuracy if setting[1] else balanced_accuracy, []
                for seed in SEEDS:
                    labels, pairs = draw_labels(self.pool, pool_truth, setting, seed)
                    shown = [*labels, *(one for pair in pairs for one in (pair.better, pair.worse))]
                    rows, comparisons = list(dict.fromkeys(row_of[one.id] for one in shown)), compare(labels, pairs)[1]
                    (trees, by_trees), (probe, by_probe) = (
                        fit_trees(matrix[rows], comparisons),
                        fit_probe(embedded[rows], comparisons),
                    )
                    log_odds = {
                        GEOMETRY: trees.inplace_predict(matrix[tested], predict_type="margin"),
                        DRAWING: embedded[tested] @ probe[:-1] + probe[-1],
                    }
                    stack = fit_stack({GEOMETRY: by_trees, DRAWING: by_probe}, comparisons)
                    judges = (self.passes[tested] - 0.5, *log_odds.values(), stack.log_odds(log_odds.__getitem__))
                    figures.append([measure(one, truth) for one in judges])
                means, seeds = np.mean(figures, axis=0), " ".join(f"{one[-1]:.3f}" for one in figures)
                print(style.__name__, name, *(f"{mean:.3f}" for mean in means), seeds, sep=" | ", flush=True)

    def whole(self, styles: Sequence[Callable[[Layout], bool]]) -> None:
        params, layouts = self.params, [one.layout for one in self.test]
        print("style | the vision-language model alone | the whole evaluator | its weights")
        for style in styles:
            pool_truth, truth = self.truth(style)
            labels, _ = draw_labels(self.pool, pool_truth, SETTINGS["300 verdicts"], SEEDS[0])
            reasoning = {label.id: reason(label, self.rubric).text for label in labels}
            evaluator = new_evaluator(
                LayoutVLM.load(paths.GENERATOR, self.runtime, to_train=True), reasoning.values(), []
            )
            trained, held_out = (
                [one for one in labels if is_held_out(one, params.calibration_share) == side] for side in (False, True)
            )
            train_evaluator(evaluator, trained, reasoning, params.train, params.lora_rank, held_out, params.patience)
            whole = with_ensemble(evaluator, labels, [], params)
            figures = (balanced_accuracy(one.score(layouts) - 0.5, truth) for one in (evaluator, whole))
            weights = whole.ensemble and whole.ensemble.stack.weights
            print(style.__name__, *(f"{one:.3f}" for one in figures), weights, sep=" | ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("workspace")
    parser.add_argument("--styles", choices=["development", "held-out", "all"], default="all")
    parser.add_argument("--vlm", action="store_true")
    options = parser.parse_args()
    chdir(options.workspace)
    chosen = {"development": DEVELOPMENT, "held-out": HELD_OUT, "all": DEVELOPMENT + HELD_OUT}[options.styles]
    (Benchmark.whole if options.vlm else Benchmark.branches)(Benchmark(), chosen)
