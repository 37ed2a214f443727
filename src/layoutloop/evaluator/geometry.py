"""The geometry branch: gradient-boosted trees on a layout's measurements. A few hundred labels suffice for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xgboost
from numpy.typing import NDArray

from layoutloop.evaluator.comparisons import Comparisons, Mask, Values
from layoutloop.evaluator.features import Explained, FeatureSet
from layoutloop.layout.records import Layout

Matrix = NDArray[np.float32]

# In each direction.
MOST_EFFECTS = 3

_FILE = "geometry.json"
# `gamma` is the least gain of a split. Among a thousand features, chance alone gives smaller ones.
_TREES = {"max_depth": 3, "eta": 0.2, "gamma": 4, "max_bin": 128, "base_score": 0, "nthread": 1}
_MOST_ROUNDS, _PATIENCE = 300, 8
_EXPLAINED_AT_ONCE = 64


class _Boosting:
    """A training on some of the rows, round by round."""

    def __init__(self, matrix: Matrix, comparisons: Comparisons, rows: Mask) -> None:
        self._rows, self._comparisons = rows, comparisons.among(rows)
        self._trained, self._others = (xgboost.DMatrix(matrix[side], nthread=1) for side in (rows, ~rows))
        self.booster = xgboost.Booster(_TREES, [self._trained, self._others])
        self.log_odds = np.zeros(len(matrix))

    def advance(self) -> None:
        first, second = (one[self._rows] for one in self._comparisons.derivatives(self.log_odds))
        self.booster.boost(self._trained, self.booster.num_boosted_rounds(), grad=first, hess=second)
        for side, matrix in ((self._rows, self._trained), (~self._rows, self._others)):
            if side.any():
                self.log_odds[side] = self.booster.predict(matrix, output_margin=True)


def fit_trees(matrix: Matrix, comparisons: Comparisons) -> tuple[xgboost.Booster, Values]:
    """With each row's cross-validated log-odds. There are as many rounds as give the least held-out loss."""
    folds = [(held_out, _Boosting(matrix, comparisons, ~held_out)) for held_out in comparisons.folds()]
    least, rounds, best = np.inf, 0, np.zeros(len(matrix))
    for done in range(1, _MOST_ROUNDS + 1):
        log_odds = np.zeros(len(matrix))
        for held_out, boosting in folds:
            boosting.advance()
            log_odds[held_out] = boosting.log_odds[held_out]
        if (loss := comparisons.loss(log_odds)) < least:
            least, rounds, best = loss, done, log_odds
        elif done - rounds == _PATIENCE:
            break
    whole = _Boosting(matrix, comparisons, np.ones(len(matrix), bool))
    for _ in range(rounds):
        whole.advance()
    return whole.booster, best


@dataclass(frozen=True)
class GeometryBranch:
    features: FeatureSet
    booster: xgboost.Booster

    @classmethod
    def fit(cls, layouts: Sequence[Layout], comparisons: Comparisons) -> tuple["GeometryBranch", Values]:
        features = FeatureSet.of(layouts)
        booster, held_out = fit_trees(features.matrix(layouts), comparisons)
        return cls(features, booster), held_out

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> "GeometryBranch":
        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray((folder / _FILE).read_bytes()))
        return cls(FeatureSet(settings["classes"], settings.get("sees_styles", False)), booster)

    def save(self, folder: Path) -> dict[str, Any]:
        """Returns the settings for `load`."""
        (folder / _FILE).write_bytes(self.booster.save_raw("json"))
        return {"classes": list(self.features.classes), "sees_styles": self.features.sees_styles}

    def log_odds(self, layouts: Sequence[Layout]) -> Values:
        return self.booster.inplace_predict(self.features.matrix(layouts), predict_type="margin").astype(float)

    def explained(self, layouts: Sequence[Layout]) -> Iterator[Explained]:
        """An effect is a SHAP value: how far a feature moved the log-odds from those of an average labelled layout."""
        for start in range(0, len(layouts), _EXPLAINED_AT_ONCE):
            measured = [self.features.features(one) for one in layouts[start : start + _EXPLAINED_AT_ONCE]]
            matrix = np.array([one.row for one in measured])
            log_odds = self.booster.inplace_predict(matrix, predict_type="margin").tolist()
            effects = self.booster.predict(xgboost.DMatrix(matrix, nthread=1), pred_contribs=True)[:, :-1]
            for features, own, moved in zip(measured, log_odds, effects, strict=True):
                columns = np.flatnonzero(moved)
                columns = columns[moved[columns].argsort(kind="stable")].tolist()
                named = sorted({*columns[:MOST_EFFECTS], *columns[-MOST_EFFECTS:]})
                yield Explained(own, [(features[column], float(moved[column])) for column in named])
