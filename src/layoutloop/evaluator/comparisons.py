"""Verdicts and pairs under one Bradley-Terry loss. A verdict compares its layout with a bar at log-odds 0."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from layoutloop.layout.records import Layout
from layoutloop.layout.samples import BY_SPOILING, OWN_ADS, Label, Preference
from layoutloop.params.evaluator import EvaluatorParams
from layoutloop.store.spool import Spool

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]
Item = TypeVar("Item", Label, Preference)

# As a row, it reads the 0 that is appended to the log-odds.
_BAR = -1
_FOLDS = 5
_MOST_LABELS = 10_000


@dataclass(frozen=True)
class Comparisons:
    """The layout in row `better` beats that in row `worse`. `briefs` has a number for each row's brief."""

    better: NDArray[np.intp]
    worse: NDArray[np.intp]
    weights: Values
    briefs: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def rarer_verdicts(self) -> int:
        return int(min((self.better == _BAR).sum(), (self.worse == _BAR).sum()))

    @property
    def paired_rows(self) -> NDArray[np.intp]:
        """Both rows of each pair."""
        is_pair = np.minimum(self.better, self.worse) != _BAR
        return np.concatenate([self.better[is_pair], self.worse[is_pair]])

    def among(self, rows: Mask) -> "Comparisons":
        """Those of these rows alone. The rows keep their numbers."""
        inside = np.append(rows, True)
        kept = inside[self.better] & inside[self.worse]
        return Comparisons(self.better[kept], self.worse[kept], self.weights[kept], self.briefs)

    def of(self, rows: Mask) -> "Comparisons":
        """As `among`, with the rows numbered anew."""
        kept, numbers = self.among(rows), np.append(np.cumsum(rows) - 1, _BAR)
        return Comparisons(numbers[kept.better], numbers[kept.worse], kept.weights, self.briefs[rows])

    def folds(self) -> Iterator[Mask]:
        """The held-out rows of each fold of a cross-validation. A brief's layouts stay together."""
        groups = self.briefs if np.ptp(self.briefs) else np.arange(len(self.briefs))  # one brief cannot be held out
        count = min(_FOLDS, len(names := np.unique(groups)))
        return (np.isin(groups, names[fold::count]) for fold in range(count))

    def margins(self, log_odds: Values) -> Values:
        padded = np.append(log_odds, 0)
        return padded[self.better] - padded[self.worse]

    def loss(self, log_odds: Values) -> float:
        """The weighted sum."""
        return float(self.weights @ np.logaddexp(0, -self.margins(log_odds)))

    def derivatives(self, log_odds: Values) -> tuple[Values, Values]:
        """Of the loss, by each row's log-odds: the first, and the second."""
        wrong, size = expit(-self.margins(log_odds)), len(log_odds) + 1

        def summed(rows: NDArray[np.intp], terms: Values) -> Values:
            return np.bincount(rows % size, self.weights * terms, size)[:-1].astype(float)

        curvature = wrong * (1 - wrong)
        first = summed(self.worse, wrong) - summed(self.better, wrong)
        return first, summed(self.worse, curvature) + summed(self.better, curvature)

    def logistic(self, inputs: Values, penalty: float) -> Values:
        """The weights of a logistic regression. The last input is constant, and its weight has no penalty."""
        penalties = np.append(np.full(inputs.shape[1] - 1, penalty), 0)

        def loss(weights: Values) -> tuple[float, Values]:
            log_odds = inputs @ weights
            slope = self.derivatives(log_odds)[0] @ inputs + penalties * weights
            return self.loss(log_odds) + penalties @ weights**2 / 2, slope

        return minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x


def is_held_out(label: Label, share: float) -> bool:
    """From the vision-language model. By its brief, so that siblings stay together and more labels move none."""
    return int(hashlib.sha256(label.sample_id.encode()).hexdigest()[:8], 16) < share * 2**32


def for_the_vlm(labels: Iterable[Label], params: EvaluatorParams) -> Spool[Label]:
    """Those that it trains or is checked on. There are none if too few are held out for it to earn a weight."""
    usable = Spool(label for label in labels if label.layout.elements and label.batch not in BY_SPOILING)
    held_out = Counter(label.qualified for label in usable if is_held_out(label, params.calibration_share))
    return Spool(()) if params.branches and min(held_out[True], held_out[False]) < params.vlm_minimum else usable


def deciding(labels: Sequence[Label], pairs: Sequence[Preference]) -> Sequence[Label]:
    """Any other labels or pairs overrule those that rules made of the team's ads."""
    others = Spool(label for label in labels if label.batch != OWN_ADS)
    return thinned(others if others or pairs else labels)


def thinned(items: Sequence[Item]) -> Sequence[Item]:
    """The branches hold their features in memory, and gain little from more labels than this."""
    if len(items) <= _MOST_LABELS:
        return items
    return Spool(items[row] for row in np.linspace(0, len(items) - 1, _MOST_LABELS, dtype=int))


def compare(labels: Sequence[Label], pairs: Sequence[Preference]) -> tuple[Spool[Layout], Comparisons]:
    """Each layout once, the verdicts' first and in order. Within a task both verdicts weigh alike.

    A label that was not accepted weighs only as much as people agreed on it.
    """
    rows: dict[str, int] = {}
    briefs: list[bytes] = []

    def distinct() -> Iterator[Layout]:
        for label in chain(labels, (one for pair in pairs for one in (pair.better, pair.worse))):
            if label.id not in rows:
                rows[label.id] = len(rows)
                briefs.append(hashlib.sha256(label.sample_id.encode()).digest())
                yield label.layout

    layouts = Spool(distinct())
    verdicts = [(rows[label.id], label.layout.task, label.qualified) for label in labels]
    counts = Counter((task, qualified) for _, task, qualified in verdicts)
    sides = [(row, _BAR) if qualified else (_BAR, row) for row, _, qualified in verdicts]
    sides += [(rows[pair.better.id], rows[pair.worse.id]) for pair in pairs]
    weights = [(1 + counts[task, not qualified] / counts[task, qualified]) / 2 for _, task, qualified in verdicts]
    agreements = [label.weight for label in labels] + [pair.better.weight for pair in pairs]
    better, worse = np.array(sides).T
    numbers = np.unique(briefs, return_inverse=True)[1]
    return layouts, Comparisons(better, worse, np.array(weights + [1.0] * len(pairs)) * agreements, numbers)
