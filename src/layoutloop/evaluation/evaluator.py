"""The evaluator's accuracy on a test set with as many qualified as unqualified layouts in each task."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layoutloop.errors import UserError
from layoutloop.evaluator.comparisons import compare, deciding, thinned
from layoutloop.evaluator.features import FeatureSet
from layoutloop.evaluator.geometry import fit_trees
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import TASKS, Layout
from layoutloop.layout.samples import OWN_ADS, Label, Preference
from layoutloop.metrics.statistics import calibration_error, reliability, share_interval
from layoutloop.models import Judge
from layoutloop.reasoning.explanation import BAR, verdict_in
from layoutloop.store.spool import Spool
from layoutloop.store.tables import LABELS, distinct, read_pairs

_FEWEST_LABELS, _MOST_POINTS, _MOST_WRITTEN = 20, 6, 100


def balanced(labels: Iterable[Label], seed: int) -> Spool[Label]:
    """In each task, all of the rarer verdict and as many of the other, drawn at random."""
    spool, groups = Spool(labels), defaultdict(list)
    for row in np.random.default_rng(seed).permutation(len(spool)):
        label = spool[row]
        groups[label.layout.task, label.qualified].append(row)
    pairs = (pair for task in TASKS for pair in zip(groups[task, True], groups[task, False], strict=False))
    return Spool(spool[row] for pair in pairs for row in pair)


def balanced_test_set(table: Path, seed: int) -> list[Label]:
    """Empty only if there are test pairs instead, or a team's ads are too few to hold one out."""
    labels = list(balanced(LABELS.read(table, split="test"), seed))
    if labels or any(read_pairs(table, split="test")) or distinct(table, "batch") == {OWN_ADS}:
        return labels
    raise UserError("the test labels are of one class only in every task; raise sample.test_briefs")


def worst_mistakes(labels: Sequence[Label], scores: NDArray[np.float64], count: int) -> dict[bool, list[int]]:
    """By the label's verdict, the rows that the evaluator got wrong, the surest first."""
    verdicts = np.array([label.qualified for label in labels])
    wrong = [int(row) for row in np.argsort(-np.abs(scores - verdicts)) if (scores[row] > 0.5) != verdicts[row]]
    return {verdict: [row for row in wrong if verdicts[row] == verdict][:count] for verdict in (False, True)}


def judge_report(labels: Sequence[Label], judge: Judge) -> dict[str, Any]:
    """A layout that the judge gave no verdict on counts as wrong."""
    scores = judge.score([label.layout for label in labels])
    unanswered, wrong = np.isnan(scores), [not label.qualified for label in labels]
    return {
        "accuracy": evaluator_report(labels, np.where(unanswered, wrong, scores))["accuracy"],
        "unanswered": int(unanswered.sum()),
    }


def marks_alone(training: Sequence[Label], test: Sequence[Label]) -> float | None:
    """The accuracy of one threshold on the strongest mark, set on `training`: how much the picture gives away."""
    if not test or not all(label.rendering for label in chain(training, test)):
        return None

    def accuracies(labels: Sequence[Label]) -> NDArray[np.float64]:
        strongest = np.array([np.asarray(open_picture(label.rendering or b""))[..., 0].max() for label in labels])
        return ((strongest <= np.arange(256)[:, None]) == [label.qualified for label in labels]).mean(axis=1)

    return float(accuracies(test)[accuracies(training).argmax()])


def evaluator_report(labels: Sequence[Label], scores: NDArray[np.float64]) -> dict[str, Any]:
    """A task without labels has no accuracy."""
    verdicts, tasks = np.array([label.qualified for label in labels]), np.array([label.layout.task for label in labels])
    right = (scores > 0.5) == verdicts
    groups = {str(task): right[tasks == task] for task in TASKS} | {"overall": right}
    return {
        "label_source": "+".join(sorted({label.label_source for label in labels})),
        "ece": calibration_error(scores, verdicts) if labels else None,
        "reliability": reliability(scores, verdicts),
        "accuracy": {name: share_interval(group)["mean"] for name, group in groups.items()},
        "interval": {name: share_interval(group) for name, group in groups.items()},
        "layouts": {name: len(group) for name, group in groups.items()},
    }


def prose_agreement(
    labels: Sequence[Label], scores: NDArray[np.float64], write: Callable[[Layout], dict[str, str]]
) -> dict[str, float | None]:
    """How often the evaluator's own prose ends with the verdict of its score. Writing is slow, so it is a sample."""
    rows = [row for row, label in enumerate(labels) if label.layout.elements]
    rows = rows[:: len(rows) // _MOST_WRITTEN + 1]
    agrees = [verdict_in(write(labels[row].layout)) == (scores[row] >= BAR) for row in rows]
    return {"layouts": len(rows), **share_interval(np.array(agrees, dtype=bool))}


def _share_above_zero(margins: NDArray[np.float64]) -> dict[str, float | None]:
    """Every second tie counts."""
    return share_interval((margins > 0) | (margins == 0) & (np.cumsum(margins == 0) % 2 == 0))


def pairs_report(pairs: Sequence[Preference], judge: Judge) -> dict[str, Any]:
    """The share that it puts in the right order."""
    layouts, comparisons = compare([], pairs)
    return {"pairs": len(pairs), **_share_above_zero(comparisons.margins(judge.score(layouts)))}


def learning_curve(table: Path, test: Sequence[Label], seed: int) -> list[dict[str, Any]]:
    """The geometry branch's test accuracy, refitted on all of the training briefs, on half of them, and so on."""
    labels, pairs = Spool(LABELS.read(table, split="train")), Spool(read_pairs(table, split="train"))
    layouts, comparisons = compare(deciding(labels, pairs), thinned(pairs))
    test_layouts, tested = compare(test, list(read_pairs(table, split="test")))
    features = FeatureSet.of(layouts)
    matrix, test_matrix = features.matrix(layouts), features.matrix(test_layouts)
    order = np.random.default_rng(seed).permutation(comparisons.briefs.max() + 1)
    points = []
    for halvings in range(_MOST_POINTS):
        rows = order[comparisons.briefs] < len(order) >> halvings
        if len(known := comparisons.of(rows)) < _FEWEST_LABELS:
            break
        margins = tested.margins(fit_trees(matrix[rows], known)[0].inplace_predict(test_matrix, predict_type="margin"))
        points.append({"labels": len(known), **_share_above_zero(margins)})
    return points[::-1]
