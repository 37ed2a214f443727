"""Accuracy against the number of labels, by how they are chosen: `python benchmarks/choosing.py`.

It uses the candidates and the house styles of taste.py, and the evaluator's geometry branch. A verdict is looked up
once its layout is chosen. Both ways share a random first batch.
"""

from itertools import pairwise

import numpy as np
from house_styles import DEVELOPMENT, HELD_OUT
from scipy.special import expit
from taste import SEEDS, Benchmark, balanced_accuracy, labelled, raw_posters

from layoutloop.evaluator.comparisons import Values, compare
from layoutloop.evaluator.features import FeatureSet
from layoutloop.evaluator.geometry import Matrix, fit_trees
from layoutloop.labeling.choosing import choose
from layoutloop.model_sets import TEMPLATE
from layoutloop.params.labels import PeopleParams

TOTALS, FLIPPED, UNSURE_SHARE = (100, 200, 400), 0.02, 0.5


def curve(
    benchmark: Benchmark, matrix: Matrix, truths: list[np.ndarray], seed: int, unsure_share: float
) -> list[float]:
    pool, rng, pool_factor = benchmark.pool, np.random.default_rng(seed), PeopleParams.load(TEMPLATE).pool
    verdicts, known = truths[0] != (rng.random(len(pool)) < FLIPPED), rng.permutation(len(pool))[: TOTALS[0]].tolist()

    def fitted() -> Values:
        comparisons = compare([labelled(pool[row], row, verdicts[row]) for row in known], [])[1]
        return fit_trees(matrix[known], comparisons)[0].inplace_predict(matrix, predict_type="margin")

    log_odds = [fitted()]
    for before, after in pairwise(TOTALS):
        count = after - before
        offered = rng.permutation(np.setdiff1d(np.arange(len(pool)), known))[: count * pool_factor]
        tasks = [pool[row].task for row in offered]
        known += offered[choose(tasks, expit(log_odds[-1][offered]), count, round(unsure_share * count), rng)].tolist()
        log_odds.append(fitted())
    return [balanced_accuracy(one[len(pool) :], truths[1]) for one in log_odds]


if __name__ == "__main__":
    benchmark = Benchmark(raw_posters())
    matrix = FeatureSet.of(benchmark.layouts).matrix(benchmark.layouts)
    truths = [benchmark.truth(style) for style in DEVELOPMENT + HELD_OUT]
    at_random, actively = (
        np.array([curve(benchmark, matrix, truth, seed, share) for truth in truths for seed in SEEDS])
        for share in (0, UNSURE_SHARE)
    )
    for total, plain, active in zip(TOTALS, at_random.T, actively.T, strict=True):
        wins = f"ahead in {(active > plain).sum()} of {len(plain)} runs, and behind in {(active < plain).sum()}"
        print(f"{total} labels: {plain.mean():.3f} at random, {active.mean():.3f} with active learning; {wins}")
