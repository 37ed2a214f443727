"""How well the drawing branch learns people's taste from flat pictures: `python benchmarks/ratings.py FOLDER`.

FOLDER has `ratings.csv` (id, mean_rating) for the pictures in `rated/`, and `votes.csv` (better, worse) for those in
`compared/`. A training sees only verdicts, cut at its own pages' median rating. Each of three seeds makes five folds.
r is Pearson's, between the held-out log-odds and the mean ratings. A vote counts if neither page was trained on.
The baseline is the same probe on 32 x 32 pixels.
"""

import csv
import sys
from pathlib import Path

import numpy as np

from layoutloop.evaluator.comparisons import Values, compare
from layoutloop.evaluator.drawing import embed, fit_probe
from layoutloop.evaluator.processor import as_shown
from layoutloop.layout.pictures import pictures_in
from layoutloop.layout.samples import Label, Preference, flat_picture
from layoutloop.model_sets import TEMPLATE
from layoutloop.params.evaluator import EvaluatorParams

SEEDS, FOLDS = (0, 1, 2), 5


class Pages:
    """Each is encoded once."""

    def __init__(self, folder: Path) -> None:
        self.layouts = [flat_picture(path.stem, path) for path in pictures_in(folder)]
        self.rows = {one.id: row for row, one in enumerate(self.layouts)}
        pixels = np.array([np.ravel(as_shown(one, 32)) for one in self.layouts], dtype=float)
        self.features = {"pixels": pixels, "drawing": embed(EvaluatorParams.load(TEMPLATE).encoder, self.layouts)}

    def label(self, row: int, qualified: bool) -> Label:
        layout = self.layouts[row]
        return Label(str(row), "", "real", "train", layout, str(row), None, None, "human", "", qualified, (), ())

    def log_odds(self, name: str, labels: list[Label], pairs: list[Preference]) -> Values:
        layouts, comparisons = compare(labels, pairs)
        features = self.features[name]
        weights = fit_probe(features[[self.rows[one.id] for one in layouts]], comparisons)[0]
        return features @ weights[:-1] + weights[-1]

    def folds(self, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        order = np.random.default_rng(seed).permutation(len(self.layouts))
        return [(order[~np.isin(order, held)], held) for held in np.array_split(order, FOLDS)]


def correlation(pages: Pages, ratings: Values, name: str, count: int, seed: int) -> float:
    found = []
    for trained, held in pages.folds(seed):
        middle = np.median(ratings[rows := trained[:count]])
        log_odds = pages.log_odds(name, [pages.label(row, bool(ratings[row] > middle)) for row in rows], [])
        found.append(np.corrcoef(log_odds[held], ratings[held])[0, 1])
    return float(np.mean(found))


def votes_in_order(pages: Pages, votes: np.ndarray, name: str, seed: int) -> float:
    right = []
    for trained, held in pages.folds(seed):
        seen, unseen = (votes[np.isin(votes, rows).all(axis=1)] for rows in (trained, held))
        log_odds = pages.log_odds(name, [], [Preference(pages.label(a, True), pages.label(b, False)) for a, b in seen])
        right += (log_odds[unseen[:, 0]] > log_odds[unseen[:, 1]]).tolist()
    return float(np.mean(right))


def main(folder: Path) -> None:
    tables = (list(csv.reader((folder / name).read_text().splitlines()))[1:] for name in ("ratings.csv", "votes.csv"))
    rated, compared, means, pairs = (
        Pages(folder / "rated"),
        Pages(folder / "compared"),
        dict(next(tables)),
        next(tables),
    )
    ratings = np.array([float(means[one.id]) for one in rated.layouts])
    votes = np.array([[compared.rows[name] for name in pair] for pair in pairs])
    print("features | r from 50 verdicts | r from 240 | votes in order")
    for name in rated.features:
        columns = [[correlation(rated, ratings, name, count, seed) for seed in SEEDS] for count in (50, 240)]
        columns.append([votes_in_order(compared, votes, name, seed) for seed in SEEDS])
        print(name, *(f"{np.mean(one):.3f} ({min(one):.3f} to {max(one):.3f})" for one in columns), sep=" | ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
