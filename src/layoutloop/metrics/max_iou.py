"""Max IoU: how closely generated layouts match real ones with the same labels."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from layoutloop.layout.geometry import ious
from layoutloop.layout.records import Layout


def _best_matching(scores: np.ndarray) -> np.ndarray:
    return scores[linear_sum_assignment(scores, maximize=True)]


def _by_labels(layouts: Sequence[Layout]) -> dict[tuple[str, ...], list[np.ndarray]]:
    groups = defaultdict(list)
    for layout in layouts:
        if layout.elements:
            groups[tuple(sorted(layout.labels))].append(layout.edges[np.argsort(layout.labels)])
    return groups


def max_iou(generated: Sequence[Layout], real: Sequence[Layout]) -> tuple[float | None, float]:
    """The mean score of the best one-to-one matching, and the share of `generated` that found a match."""
    references, matched = _by_labels(real), []
    for labels, group in _by_labels(generated).items():
        if labels not in references:
            continue
        same_label, others = np.equal.outer(labels, labels), np.concatenate(references[labels])
        scores = [
            [
                _best_matching(pair * same_label).mean()
                for pair in np.hsplit(ious(edges, others), len(references[labels]))
            ]
            for edges in group
        ]
        matched += _best_matching(np.array(scores)).tolist()
    return (float(np.mean(matched)) if matched else None), len(matched) / max(len(generated), 1)


def diversity(first: Sequence[Layout], second: Sequence[Layout]) -> float | None:
    """One less the Max IoU of two answers to each brief: 0 if a model always gives the same answer."""
    likeness = [max_iou([one], [other])[0] for one, other in zip(first, second, strict=True)]
    defined = [value for value in likeness if value is not None]
    return 1 - float(np.mean(defined)) if defined else None
