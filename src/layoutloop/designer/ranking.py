"""Orders a brief's reviewed candidates. Their failures come first; then the evaluator and the costs rank them.

No reward is over 1 and no cost is negative. So most candidates are known to lose before they are scored.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from layoutloop.designer.candidates import Candidate
from layoutloop.designer.editing import distance
from layoutloop.designer.reviewing import Review
from layoutloop.layout.geometry import ious
from layoutloop.layout.records import Layout
from layoutloop.models import Judge

_ALIKE = 0.5
# The cost of each trait that an option shares with an earlier one.
_REPEATED = 0.6
_BEST_REWARD = 1.0


class Standing(NamedTuple):
    """A sort key, the best first. Of those with equal failures, a lower `tier` wins whatever its `loss`."""

    failures: int
    tier: int
    loss: float


class Ranked(NamedTuple):
    review: Review
    standing: Standing


@dataclass
class Ranker:
    """With a `team_weight` the rewards are a team's own taste, which overrules costs and the rubric."""

    judge: Judge
    team_weight: float | None
    prefers_samples: bool
    _rewards: dict[Candidate, float] = field(default_factory=dict)

    def best(self, reviews: Sequence[Review], count: int) -> list[Review]:
        """Distinct ones, the best first. Each is taken to have the best reward, until that would get it chosen."""
        while True:
            ranked = sorted((Ranked(one, self._standing(one)) for one in reviews), key=lambda one: one.standing)
            chosen = distinct(ranked, count)
            if not (asked := [one for one in chosen if one.candidate not in self._rewards]):
                return chosen
            # Each round scores as many more as all before it, so that there are few rounds.
            others = [one for one, _ in ranked if one.candidate not in self._rewards and one not in asked]
            asked += others[: len(self._rewards)]
            rewards = self.judge.score([one.layout for one in asked]).tolist()
            self._rewards.update(zip((one.candidate for one in asked), rewards, strict=True))

    def could_beat(self, leader: Review, least_cost: float, *, is_sample: bool) -> bool:
        """Whether a candidate that costs at least so much could."""
        return self._weighed(0, 0, least_cost, _BEST_REWARD, is_sample) < self._standing(leader)

    def _standing(self, review: Review) -> Standing:
        reward, is_sample = self._rewards.get(review.candidate, _BEST_REWARD), review.candidate.sample is not None
        return self._weighed(review.failures, review.faults, review.cost, reward, is_sample)

    def _weighed(self, failures: int, faults: int, cost: float, reward: float, is_sample: bool) -> Standing:
        is_fallback = self.prefers_samples and not is_sample
        if self.team_weight is None:
            return Standing(failures, 2 * faults + is_fallback, cost - reward)
        return Standing(failures, int(is_fallback), faults + cost - self.team_weight * reward)


def most_like(earlier: Layout, reviews: Sequence[Review], count: int) -> list[Review]:
    """The nearest to it of those with the fewest failures, and then good ones that differ."""
    nearest_first = sorted(reviews, key=lambda one: (one.failures, distance(one.layout, earlier)))
    return distinct([Ranked(one, Standing(one.failures, one.faults, one.cost)) for one in nearest_first], count)


def distinct(ranked: Sequence[Ranked], count: int) -> list[Review]:
    """The first, and good ones that are unlike all before them; if too few are, the least alike."""
    reviews = [one.review for one in ranked]

    def likeness(one: Layout, other: Layout) -> float:
        if one.labels != other.labels:
            return 0.0
        return float(ious(one.edges, other.edges).diagonal().mean()) if one.elements else 1.0

    def demerit(row: int) -> tuple[float, int, int, float]:
        review, (failures, tier, loss) = ranked[row]
        pairs = (pair for other in kept for pair in zip(review.traits, reviews[other].traits, strict=False))
        return alike[row], failures, tier, loss + _REPEATED * sum(own == its for own, its in pairs)

    kept, alike = [0], np.full(len(ranked), _ALIKE)
    while len(kept) < count:
        alike = np.maximum(alike, [likeness(one.layout, reviews[kept[-1]].layout) for one in reviews])
        alike[kept] = 1
        if alike.min() > 1 - 1e-6:
            break
        kept.append(min(range(len(ranked)), key=demerit))
    return [reviews[row] for row in kept]
