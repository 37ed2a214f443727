"""Intervals, calibration and agreement."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

_Z_95 = 1.959964


def mean_interval(values: ArrayLike) -> dict[str, float | None]:
    """The mean with its 95% interval, by the normal approximation. For paired runs, pass their differences."""
    sample = np.asarray(values, dtype=np.float64)
    if len(sample) < 2:
        return {"mean": float(sample[0]) if len(sample) else None, "low": None, "high": None}
    mean, reach = float(sample.mean()), _Z_95 * float(sample.std(ddof=1)) / len(sample) ** 0.5
    return {"mean": mean, "low": mean - reach, "high": mean + reach}


def share_interval(hits: ArrayLike) -> dict[str, float | None]:
    """The share of true values with Wilson's 95% interval, which stays inside 0..1."""
    if not np.size(hits):
        return {"mean": None, "low": None, "high": None}
    test = binomtest(int(np.count_nonzero(hits)), np.size(hits))
    interval = test.proportion_ci(method="wilson")
    return {"mean": float(test.statistic), "low": float(interval.low), "high": float(interval.high)}


def cohens_kappa(pairs: ArrayLike) -> float | None:
    """Of two raters' yes-or-no verdicts, a row for each item. Undefined if chance alone makes them agree."""
    verdicts = np.reshape(pairs, (-1, 2)).astype(bool)
    if verdicts.all() or not verdicts.any():
        return None
    first, second = verdicts.mean(axis=0)
    return float(1 - (verdicts[:, 0] != verdicts[:, 1]).mean() / (first * (1 - second) + second * (1 - first)))


def calibration_error(probabilities: ArrayLike, outcomes: ArrayLike, bins: int = 10) -> float:
    """ECE of the probability of `qualified`, over bins of equal width."""
    predicted = np.asarray(probabilities, dtype=np.float64)
    residuals = predicted - np.asarray(outcomes, dtype=np.float64)
    per_bin = np.bincount(np.minimum((predicted * bins).astype(int), bins - 1), residuals)
    return float(np.abs(per_bin).sum() / len(predicted))
