"""Ours: a sample is revised by a designer's plain moves, so that alignment meets a style that the model lacks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.geometry import Edges, areas, covered_area, hull, intersections
from layoutloop.layout.records import Brief, Layout
from layoutloop.models import Judge

# For each group of boxes that lie on each other, which elements it has. From the top down.
Blocks = NDArray[np.bool_]

_MOSTLY_ON = 0.6
_MARGIN = 0.03
_GAPS = (0.005, 0.04)
_LARGEST_SCALE = 1.25
_MOST_MOVES = 3
_TRIES_A_ROUND = 6
# A layout that scores this is left as it is, which keeps the model's variety.
_GOOD_ENOUGH = 0.8
# A smaller gain is the judge's noise.
_LEAST_GAIN = 0.02


def _blocks(edges: Edges) -> Blocks:
    sizes = areas(edges)
    lies_on = (intersections(edges, edges) >= _MOSTLY_ON * sizes[:, None]) | np.eye(len(edges), dtype=bool)
    grounds = np.where(lies_on, sizes, -1).argmax(axis=1)
    distinct = np.unique(grounds)
    return distinct[np.argsort(edges[distinct, 1]), None] == grounds


def _line(edges: Edges, share: float) -> float:
    """Of their hull: 0 is its left edge, and 1 its right."""
    left, _, right, _ = hull(edges)
    return left + share * (right - left)


def _slide(edges: Edges, blocks: Blocks, rng: np.random.Generator) -> None:
    """One block or all, to any place across or down."""
    members = rng.choice(blocks) if rng.random() < 0.3 else blocks.any(axis=0)
    axis = int(rng.random() < 0.7)
    start, end = hull(edges[members])[axis::2]
    edges[members, axis::2] += _MARGIN + rng.random() * (1 - 2 * _MARGIN - end + start) - start


def _mirror(edges: Edges, _: Blocks, rng: np.random.Generator) -> None:
    """Left for right; or to the other end of the canvas, in the same reading order."""
    if rng.random() < 0.5:
        edges[:, ::2] = 1 - edges[:, 2::-2]
    else:
        edges[:, 1::2] += 1 - hull(edges)[1::2].sum()


def _align(edges: Edges, blocks: Blocks, rng: np.random.Generator) -> None:
    """Left, centre or right: on the line of one block, or on the canvas's."""
    share = rng.choice((0, 0.5, 1))
    on_canvas = 0.5 + (share - 0.5) * (1 - 2 * rng.uniform(_MARGIN, 3 * _MARGIN))
    target = on_canvas if rng.random() < 0.5 else _line(edges[rng.choice(blocks)], share)
    for block in blocks:
        edges[block, ::2] += target - _line(edges[block], share)


def _stack(edges: Edges, blocks: Blocks, rng: np.random.Generator) -> None:
    """Into one column, in which one block stays at its height."""
    kept, gap, top = rng.choice(blocks), rng.uniform(*_GAPS), 0.0
    height = edges[kept, 1].min()
    for block in blocks:
        edges[block, 1::2] += top - edges[block, 1].min()
        top = edges[block, 3].max() + gap
    edges[:, 1::2] += height - edges[kept, 1].min()
    _align(edges, blocks, rng)


def _scale(edges: Edges, _: Blocks, rng: np.random.Generator) -> None:
    """Everything, about a corner or the middle of one box."""
    box, share = rng.choice(edges), rng.choice((0, 0.5, 1))
    fixed = np.tile(box[:2] + share * (box[2:] - box[:2]), 2)
    edges[:] = fixed + (edges - fixed) * _LARGEST_SCALE ** rng.uniform(-1, 1)


def moved(layout: Layout, may_resize: bool, rng: np.random.Generator) -> Layout | None:
    """After a few random moves. None if it then has no room on its canvas."""
    edges, moves = layout.edges, [_slide, _mirror, _align, _stack, *[_scale] * may_resize]
    blocks = _blocks(edges)
    for number in rng.choice(len(moves), rng.integers(_MOST_MOVES) + 1, replace=False):
        moves[number](edges, blocks, rng)
    start, end = hull(edges).reshape(2, 2)
    if (end - start > 1).any():
        return None
    margin = np.minimum(_MARGIN, (1 - end + start) / 2)
    inwards = (margin - start).clip(min=0) - (end - 1 + margin).clip(min=0)
    return layout.placed(layout.elements, edges + np.tile(inwards, 2))


def revised(
    briefs: Sequence[Brief],
    layouts: Sequence[Layout],
    scores: NDArray[np.float64],
    least_areas: NDArray[np.float64],
    judge: Judge,
    rounds: int,
    rng: np.random.Generator,
) -> tuple[list[Layout], NDArray[np.float64]]:
    """Hill climbing: in each round a layout gives way to the best of a few moves. With the new scores.

    The briefs lock no box. Small boxes break fewer rules, so no layout may shrink below its least area.
    """
    layouts, scores = list(layouts), scores.copy()
    may_resize = [not any(one.size for one in brief.elements) for brief in briefs]
    for _ in range(rounds):
        rows = np.flatnonzero(scores < _GOOD_ENOUGH).repeat(_TRIES_A_ROUND)
        every = ((row, moved(layouts[row], may_resize[row], rng)) for row in rows)
        tries = [(row, one) for row, one in every if one and covered_area(one.edges) >= least_areas[row]]
        if not tries:
            break
        for (row, one), score in zip(tries, judge.score([one for _, one in tries]), strict=True):
            if score > scores[row] + _LEAST_GAIN:
                layouts[row], scores[row] = one, score
    return layouts, scores
