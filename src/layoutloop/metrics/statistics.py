"""Intervals, calibration and agreement."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest, norm, t

_BINS = 10


def mean_interval(values: ArrayLike) -> dict[str, float | None]:
    """The mean with its 95% interval, by Student's t. For paired runs, pass their differences."""
    sample = np.asarray(values, dtype=np.float64)
    if len(sample) < 2:
        return {"mean": float(sample[0]) if len(sample) else None, "low": None, "high": None}
    mean, reach = float(sample.mean()), float(t.ppf(0.975, len(sample) - 1) * sample.std(ddof=1)) / len(sample) ** 0.5
    return {"mean": mean, "low": mean - reach, "high": mean + reach}


def share_interval(hits: ArrayLike) -> dict[str, float | None]:
    """The share of true values with Wilson's 95% interval, which stays inside 0..1."""
    if not np.size(hits):
        return {"mean": None, "low": None, "high": None}
    test = binomtest(int(np.count_nonzero(hits)), np.size(hits))
    interval = test.proportion_ci(method="wilson")
    return {"mean": float(test.statistic), "low": float(interval.low), "high": float(interval.high)}


def paired_share_interval(first: ArrayLike, second: ArrayLike) -> dict[str, float | None]:
    """The second share less the first, with Agresti and Min's 95% interval. It has a width even if all agree."""
    changes = np.asarray(second, dtype=np.float64) - np.asarray(first, dtype=np.float64)
    if not len(changes):
        return {"mean": None, "low": None, "high": None}
    gained, lost, count = (changes > 0).sum() + 0.5, (changes < 0).sum() + 0.5, len(changes) + 2
    centre = float(gained - lost) / count
    reach = float(norm.ppf(0.975) * np.sqrt(gained + lost - (gained - lost) ** 2 / count)) / count
    return {"mean": float(changes.mean()), "low": max(centre - reach, -1.0), "high": min(centre + reach, 1.0)}


def cohens_kappa(pairs: ArrayLike) -> float | None:
    """Of two raters' yes-or-no verdicts, a row for each item. Undefined if chance alone makes them agree."""
    verdicts = np.reshape(pairs, (-1, 2)).astype(bool)
    if verdicts.all() or not verdicts.any():
        return None
    first, second = verdicts.mean(axis=0)
    return float(1 - (verdicts[:, 0] != verdicts[:, 1]).mean() / (first * (1 - second) + second * (1 - first)))


def reliability(probabilities: ArrayLike, outcomes: ArrayLike) -> list[dict[str, float]]:
    """For each bin of equal width that holds any: the mean probability of `qualified`, and the share that are."""
    predicted, qualified = np.asarray(probabilities, dtype=np.float64), np.asarray(outcomes, dtype=np.float64)
    numbers = np.minimum((predicted * _BINS).astype(int), _BINS - 1)
    return [
        {"score": float(predicted[rows].mean()), "qualified": float(qualified[rows].mean()), "layouts": int(rows.sum())}
        for rows in (numbers == number for number in np.unique(numbers))
    ]


def calibration_error(probabilities: ArrayLike, outcomes: ArrayLike) -> float:
    """ECE: the mean distance of the reliability curve from the diagonal."""
    curve = reliability(probabilities, outcomes)
    gaps = [abs(point["score"] - point["qualified"]) for point in curve]
    return float(np.average(gaps, weights=[point["layouts"] for point in curve]))
