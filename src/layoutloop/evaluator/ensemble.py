"""Stacking: the evaluator's log-odds as a weighted sum of its branches', with weights from held-out labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize

from layoutloop.evaluator.comparisons import Comparisons, Values
from layoutloop.evaluator.drawing import DrawingBranch
from layoutloop.evaluator.features import Effects
from layoutloop.evaluator.geometry import GeometryBranch
from layoutloop.evaluator.likeness import LikenessBranch
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import is_flat

VLM, GEOMETRY, DRAWING, LIKENESS = "vlm", "geometry", "drawing", "likeness"

Branch = GeometryBranch | DrawingBranch | LikenessBranch

_KINDS: dict[str, type[Branch]] = {GEOMETRY: GeometryBranch, DRAWING: DrawingBranch, LIKENESS: LikenessBranch}
# A further branch must lower the summed held-out loss by this much. Less is within chance, and not worth its time.
_LEAST_GAIN = 4.0
_MOST_WEIGHT = 3.0
# Of each verdict.
_FEWEST_FOR_THE_BAR, _FEWEST_TO_WEIGH = 5, 20
_EMPTY_LAYOUT = -10.0


@dataclass(frozen=True)
class Stack:
    """A branch without a weight is not used."""

    weights: dict[str, float]
    shift: float

    def log_odds(self, of_branch: Callable[[str], Values]) -> Values:
        return self.shift + np.sum([weight * of_branch(name) for name, weight in self.weights.items()], axis=0)


def _weighted(held_out: Mapping[str, Values], names: Sequence[str], comparisons: Comparisons) -> Stack:
    columns = np.column_stack([held_out[name] for name in names])
    inputs = np.column_stack([columns, np.ones(len(columns))])

    def loss(line: Values) -> tuple[float, Values]:
        return comparisons.loss(inputs @ line), comparisons.derivatives(inputs @ line)[0] @ inputs

    bounds = [*[(0, _MOST_WEIGHT)] * len(names), (None, None)]
    *weights, shift = minimize(loss, np.append(np.ones(len(names)), 0), jac=True, bounds=bounds).x.tolist()
    # Pairs say nothing of where the bar is, so without both verdicts it goes midway between their two sides.
    if comparisons.rarer_verdicts < _FEWEST_FOR_THE_BAR and len(paired := comparisons.paired_rows):
        shift = -float(np.mean(columns[paired] @ weights))
    return Stack(dict(zip(names, weights, strict=True)), shift)


def fit_stack(held_out: Mapping[str, Values], comparisons: Comparisons) -> Stack:
    """Starts with the first branch, and adds each that helps. A branch is NaN in the rows that it trained on."""
    first, *others = held_out
    stack, known = (
        _weighted(held_out, [first], comparisons),
        {name: np.nan_to_num(one) for name, one in held_out.items()},
    )
    for name in others:
        rows = ~np.isnan(np.sum([held_out[one] for one in (*stack.weights, name)], axis=0))
        fair = comparisons.among(rows)
        if not rows.all() and fair.rarer_verdicts < _FEWEST_TO_WEIGH:
            continue
        # Both are fitted on the same rows, so that the gain is the branch's own.
        narrower, wider = (_weighted(known, [*stack.weights, *more], fair) for more in ([], [name]))
        before, after = (fair.loss(one.log_odds(known.__getitem__)) for one in (narrower, wider))
        if before - after > _LEAST_GAIN:
            stack = wider
    return stack


@dataclass(frozen=True)
class Ensemble:
    """`branches` are those beside the vision-language model."""

    branches: Mapping[str, Branch]
    stack: Stack

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> "Ensemble":
        branches = {name: _KINDS[name].load(folder, own) for name, own in settings["branches"].items()}
        return cls(branches, Stack(settings["weights"], settings["shift"]))

    def save(self, folder: Path) -> dict[str, Any]:
        """Returns the settings for `load`."""
        used = {name: branch.save(folder) for name, branch in self.branches.items() if name in self.stack.weights}
        return {"branches": used, "weights": self.stack.weights, "shift": self.stack.shift}

    def log_odds(
        self, layouts: Sequence[Layout], of_vlm: Callable[[Sequence[Layout]], Values], effects: Sequence[Effects] = ()
    ) -> Values:
        """Each layout's list in `effects` gets those of its features. The drawing branch has none to name.

        The vision-language model has no say on a flat picture.
        """
        has_boxes = np.array([bool(one.elements) for one in layouts], dtype=bool)
        is_judged = has_boxes | np.array(list(map(is_flat, layouts)), dtype=bool)

        def of_branch(name: str) -> Values:
            found, branch = np.zeros(len(layouts)), self.branches.get(name)
            waiting = is_judged if branch else has_boxes
            if effects and isinstance(branch, GeometryBranch | LikenessBranch):
                rows, waiting = np.flatnonzero(has_boxes).tolist(), waiting & ~has_boxes
                for row, one in zip(rows, branch.explained([layouts[row] for row in rows]), strict=True):
                    found[row] = one.log_odds
                    effects[row].extend((feature, self.stack.weights[name] * own) for feature, own in one.effects)
            if rows := np.flatnonzero(waiting).tolist():
                found[rows] = (branch.log_odds if branch else of_vlm)([layouts[row] for row in rows])
            return found

        return np.where(is_judged, self.stack.log_odds(of_branch), _EMPTY_LAYOUT)
