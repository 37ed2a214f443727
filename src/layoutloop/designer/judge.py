"""The last step: orders the finished candidates. Hard faults come first; then the evaluator and the costs rank them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.geometry import ious
from layoutloop.layout.records import Layout, Look

_ALIKE = 0.5
# The cost of each trait that an option shares with an earlier one.
_REPEATED = 0.6


@dataclass(frozen=True, eq=False)
class Candidate:
    """A finished poster. `failures` weigh its hard faults, and `faults` count its soft ones.

    `own_cost` is the part of `cost` that its photograph does not cause.
    """

    layout: Layout
    failures: int
    faults: int
    cost: float
    own_cost: float = 0.0

    @property
    def traits(self) -> tuple[object, ...]:
        """What options should differ in."""
        look = self.layout.canvas.look or Look()
        return look.name, look.ground, look.side


class Standing(NamedTuple):
    """A sort key, the best first."""

    failures: int
    faults: int
    loss: float


def best(
    candidates: Sequence[Candidate],
    rewards: Callable[[Sequence[Layout]], NDArray[np.float64]],
    team_weight: float | None,
    count: int,
) -> list[Candidate]:
    """Distinct ones, the best first. With a `team_weight` the rewards are a team's taste, and overrule soft faults.

    No reward is over 1, so a single winner is sought only among those that could be it.
    """

    def standing(one: Candidate, reward: float) -> Standing:
        if team_weight is None:
            return Standing(one.failures, one.faults, one.cost - reward)
        return Standing(one.failures, 0, one.faults + one.cost - team_weight * reward)

    waiting, ranked = sorted(candidates, key=lambda one: standing(one, 1)), list[tuple[Standing, Candidate]]()
    while waiting and (count > 1 or not ranked or standing(waiting[0], 1) < ranked[0][0]):
        size = len(waiting) if count > 1 else len(ranked) + 1
        batch, waiting = waiting[:size], waiting[size:]
        scores = rewards([one.layout for one in batch]).tolist()
        ranked += [(standing(one, reward), one) for one, reward in zip(batch, scores, strict=True)]
        ranked.sort(key=lambda pair: pair[0])
    return distinct(ranked, count)


def distinct(ranked: Sequence[tuple[Standing, Candidate]], count: int) -> list[Candidate]:
    """The first, and good ones that are unlike all before them in their boxes or their look."""
    candidates = [one for _, one in ranked]

    def likeness(one: Candidate, other: Candidate) -> float:
        first, second = one.layout, other.layout
        if first.labels != second.labels or one.traits[:2] != other.traits[:2]:
            return 0.0
        return float(ious(first.edges, second.edges).diagonal().mean()) if first.elements else 1.0

    def demerit(row: int) -> tuple[int, float, int, float]:
        (failures, faults, loss), one = ranked[row]
        pairs = (pair for other in kept for pair in zip(one.traits, candidates[other].traits, strict=True))
        return failures, alike[row], faults, loss + _REPEATED * sum(own == its for own, its in pairs)

    kept, alike = [0], np.full(len(ranked), _ALIKE)
    while len(kept) < count:
        alike = np.maximum(alike, [likeness(one, candidates[kept[-1]]) for one in candidates])
        alike[kept] = 1
        if not len(others := np.flatnonzero(alike < 1 - 1e-6)):
            break
        kept.append(min(others.tolist(), key=demerit))
    return [candidates[row] for row in kept]
