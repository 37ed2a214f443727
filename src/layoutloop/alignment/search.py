"""The expert of expert iteration (Anthony et al. 2017): a search by a designer's plain moves.

It meets a style that the model never draws. A style is the same for all briefs, so they share the edits that paid.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from layoutloop.adapting.parts import style_of
from layoutloop.alignment.reward import Rated, Reward, area_of
from layoutloop.layout.geometry import Edges, areas, clear_of, hull, intersections
from layoutloop.layout.records import Layout
from layoutloop.layout.structure import photos

# For each group of boxes that lie on each other, which elements it has. From the top down.
Blocks = NDArray[np.bool_]
# The seeds of its moves. A seed gives the same move on every layout.
Edit = tuple[int, ...]

_MOSTLY_ON = 0.6
_MARGIN, _BESIDE_A_FRAME, _LEAST_FRAME = 0.03, 0.04, 0.3
_GAPS = (0.005, 0.04)
_LARGEST_SCALE = 1.4
_ROUNDS, _TRIES_A_ROUND, _REUSED_SHARE = 8, 3, 0.6
# A smaller gain is the judge's noise.
_LEAST_GAIN = 0.05


def _blocks(edges: Edges) -> Blocks:
    sizes = areas(edges)
    lies_on = (intersections(edges, edges) >= _MOSTLY_ON * sizes[:, None]) | np.eye(len(edges), dtype=bool)
    grounds = np.where(lies_on, sizes, -1).argmax(axis=1)
    distinct = np.unique(grounds)
    return distinct[np.argsort(edges[distinct, 1]), None] == grounds


def _one_of(blocks: Blocks, rng: np.random.Generator) -> Blocks:
    """It takes one random number, however many there are."""
    return blocks[int(rng.random() * len(blocks))]


def _line(edges: Edges, share: float) -> float:
    """Of their hull: 0 is its left edge, and 1 its right."""
    left, _, right, _ = hull(edges)
    return left + share * (right - left)


def _slide(edges: Edges, blocks: Blocks, rng: np.random.Generator) -> None:
    """One block or all, to any place across or down."""
    members = _one_of(blocks, rng) if rng.random() < 0.3 else blocks.any(axis=0)
    axis = int(rng.random() < 0.7)
    start, end = hull(edges[members])[axis::2]
    edges[members, axis::2] += _MARGIN + rng.beta(0.5, 0.5) * (1 - 2 * _MARGIN - end + start) - start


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
    target = on_canvas if rng.random() < 0.5 else _line(edges[_one_of(blocks, rng)], share)
    for block in blocks:
        edges[block, ::2] += target - _line(edges[block], share)


def _stack(edges: Edges, blocks: Blocks, rng: np.random.Generator) -> None:
    """Into one column, in which one block stays at its height."""
    kept, gap, top = _one_of(blocks, rng), rng.uniform(*_GAPS), 0.0
    height = edges[kept, 1].min()
    for block in blocks:
        edges[block, 1::2] += top - edges[block, 1].min()
        top = edges[block, 3].max() + gap
    edges[:, 1::2] += height - edges[kept, 1].min()
    _align(edges, blocks, rng)


def _scale(edges: Edges, blocks: Blocks, rng: np.random.Generator) -> None:
    """Everything, about a corner or the middle of one block. Width and height scale apart."""
    box, share = hull(edges[_one_of(blocks, rng)]), rng.choice((0, 0.5, 1))
    fixed = np.tile(box[:2] + share * (box[2:] - box[:2]), 2)
    edges[:] = fixed + (edges - fixed) * np.tile(_LARGEST_SCALE ** rng.uniform(-1, 1, 2), 2)


_MOVES = (_slide, _mirror, _align, _stack, _scale)


def _frame_beside(layout: Layout, frame: Edges, boxes: Edges) -> Edges:
    """The largest room that they leave. It bleeds if the frame did."""
    page = np.array([layout.canvas.width, layout.canvas.height])
    inset = max((np.minimum(frame[:2], 1 - frame[2:]) * page).min(), 0) / page
    whole = np.hstack([inset, 1 - inset])
    rooms = np.array([clear_of(whole, one, _BESIDE_A_FRAME) for one in (hull(boxes)[None], boxes)])
    return rooms[areas(rooms).argmax()]


def edited(layout: Layout, edit: Edit, *, may_resize: bool) -> Layout | None:
    """A lone photograph makes way for all but badges, and several stay. None if that leaves either too little room."""
    every, movable = layout.edges, ~photos(layout)
    if not len(edges := every[movable]):
        return None
    for seed in edit:
        if (move := _MOVES[seed % len(_MOVES)]) is not _scale or may_resize:
            move(edges, _blocks(edges), np.random.default_rng(seed))
    start, end = hull(edges).reshape(2, 2)
    if (end - start > 1).any():
        return None
    margin = np.minimum(_MARGIN, (1 - end + start) / 2)
    every[movable] = edges + np.tile((margin - start).clip(min=0) - (end - 1 + margin).clip(min=0), 2)
    is_beside = movable & [style_of(one).shape != "ellipse" for one in layout.elements]
    if (~movable).sum() == 1 and is_beside.any():
        least = min(areas(every[~movable])[0], _LEAST_FRAME)
        every[~movable] = _frame_beside(layout, every[~movable][0], every[is_beside])
        if areas(every[~movable])[0] < least:
            return None
    return layout.placed(layout.elements, every)


def _drawn_edit(paid: Sequence[Edit], weights: NDArray[np.float64], rng: np.random.Generator) -> Edit:
    is_reused = len(paid) > 0 and rng.random() < _REUSED_SHARE
    known = paid[rng.choice(len(paid), p=weights / weights.sum())] if is_reused else ()
    return (*known, *rng.integers(2**32, size=rng.integers(2) + (not is_reused)).tolist())


def improved(winners: Sequence[Rated], reward: Reward, rng: np.random.Generator) -> list[Rated]:
    """Hill climbing. One that ties with the best possible is left as it is, which keeps the model's variety."""
    best, gains = list(winners), dict[Edit, float]()
    enough = reward.merit(1) - reward.params.tie
    for number in range(_ROUNDS):
        paid, weights, tries = list(gains), np.square(list(gains.values())), []
        for row in [row for row, one in enumerate(best) if one.merit < enough] * _TRIES_A_ROUND:
            edit = _drawn_edit(paid, weights, rng)
            # Resizing is the last resort, or it would ride along with the moves that pay.
            new = edited(best[row].layout, edit, may_resize=2 * number >= _ROUNDS)
            is_like = new and reward.keeps_area(area_of(new), winners[row].area)
            # The evaluator takes most of the time, so it sees none that has more faults.
            if new and is_like and reward.cost(new) <= best[row].cost:
                tries.append((row, edit, new))
        for (row, edit, _), one in zip(tries, reward.rate([new for *_, new in tries]), strict=True):
            if one.merit > best[row].merit + _LEAST_GAIN:
                gains[edit] = gains.get(edit, 0) + max(one.score - best[row].score, _LEAST_GAIN)
                best[row] = one
    return best
