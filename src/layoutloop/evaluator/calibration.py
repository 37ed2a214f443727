"""Platt scaling on held-out labels. DMPO's margin is a difference of probabilities, so they must mean what they say."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize

from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.layout.samples import Label

_FEWEST_OF_A_VERDICT, _AT_ONCE = 20, 1024
# A slope above zero keeps the order of the scores.
_SLOPES = (0.05, 20)


def platt(log_odds: NDArray[np.float64], qualified: NDArray[np.bool_]) -> tuple[float, float]:
    """The slope and the shift. Both verdicts weigh alike, as in training; the soft targets are Platt's own."""
    alike = np.where(qualified, qualified.sum(), (~qualified).sum())
    targets = np.where(qualified, alike + 1, 1) / (alike + 2)

    def loss(line: NDArray[np.float64]) -> float:
        scaled = line[0] * log_odds + line[1]
        return float(((np.logaddexp(0, scaled) - targets * scaled) / alike).sum())

    slope, shift = minimize(loss, (1.0, 0.0), bounds=(_SLOPES, (None, None))).x.tolist()
    return slope, shift


@torch.no_grad()
def calibrate(evaluator: LayoutEvaluator, labels: Sequence[Label]) -> dict[str, float] | None:
    """Folds the scaling into the head. With too few labels of either verdict it changes nothing, and returns None."""
    qualified = np.array([label.qualified for label in labels], dtype=bool)
    if min(qualified.sum(), (~qualified).sum()) < _FEWEST_OF_A_VERDICT:
        return None
    slope, shift = platt(
        np.concatenate(
            [
                evaluator.log_odds([label.layout for label in labels[start : start + _AT_ONCE]])
                for start in range(0, len(labels), _AT_ONCE)
            ]
        ),
        qualified,
    )
    head = evaluator.network.head
    head.weight.mul_(slope)
    head.bias.mul_(slope)[1] += shift
    return {"labels": len(labels), "slope": slope, "shift": shift}
