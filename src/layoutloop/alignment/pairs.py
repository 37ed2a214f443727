"""Online preference pairs (Uni-Layout Eq. 6): answers to a brief from the model as it is now, ranked by the reward."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from torch import Tensor

from layoutloop.alignment.reward import Rated, Reward, area_of
from layoutloop.alignment.search import improved
from layoutloop.layout.records import Brief, Layout

# Of the logarithm of a sample's weight, for each unit of its area's logarithm.
_TILTS = np.linspace(-20, 20, 81)
_SMALLEST_AREA = 1e-6


@dataclass(frozen=True)
class Pair:
    """Two layouts as their model encodes them, the gap between their rewards, and their number of elements."""

    chosen: Any
    rejected: Any
    delta: float
    elements: int = 0


class Policy(Protocol):
    """A model under alignment."""

    def draw(self, briefs: Sequence[Brief], rng: np.random.Generator) -> list[Layout]: ...

    def encode(self, layout: Layout) -> Any: ...

    def collate(self, pairs: Sequence[Pair], seed: int) -> dict[str, Tensor]:
        """Rows are the chosen layouts, then the rejected ones."""


def _balanced(best: Sequence[Sequence[Rated]], wanted: float, rng: np.random.Generator) -> list[Rated]:
    """One of each brief's equally good samples, drawn so that together they cover about the area `wanted`."""
    areas = np.full((len(best), max(map(len, best))), np.nan)
    for row, own in enumerate(best):
        areas[row, : len(own)] = [one.area for one in own]
    keys = _TILTS[:, None, None] * np.log(areas.clip(min=_SMALLEST_AREA)) + rng.gumbel(size=areas.shape)
    choices = np.nanargmax(keys, axis=2)
    misses = np.abs(areas[np.arange(len(best)), choices].sum(axis=1) - wanted)
    return [own[place] for own, place in zip(best, choices[misses.argmin()], strict=True)]


def sample_pairs(
    policy: Policy, reward: Reward, layouts: Sequence[Layout], rng: np.random.Generator
) -> list[tuple[float, Pair | None]]:
    """For the brief of each layout, its samples' mean reward, and its best against its worst unless they tie."""
    if not layouts:
        return []
    # Each lists its elements, since on an open brief a model could win by drawing fewer.
    params, briefs = reward.params, [layout.brief() for layout in layouts]
    count = params.samples_per_brief
    drawn = reward.rate(policy.draw([brief for brief in briefs for _ in range(count)], rng))
    groups, best = [drawn[start : start + count] for start in range(0, len(drawn), count)], []
    for group in groups:
        usual = float(np.median([one.area for one in group]))
        allowed = [one for one in group if reward.keeps_area(one.area, usual)] or group
        best.append([one for one in allowed if one.merit >= max(each.merit for each in allowed) - params.tie])
    # Alignment drifts towards larger or smaller boxes, so the winners lean as far to the other side of the data.
    drift = sum(one.area for one in drawn) / count - (real := sum(map(area_of, layouts)))
    winners = _balanced(best, real - drift, rng)
    if params.expert_iteration:
        winners = improved(winners, reward, rng)

    def pair(winner: Rated, group: Sequence[Rated]) -> Pair | None:
        loser = min(group, key=lambda one: one.merit)
        if winner.merit - loser.merit <= params.tie:
            return None
        sides = (policy.encode(one.layout) for one in (winner, loser))
        return Pair(next(sides), next(sides), max(winner.reward - loser.reward, 0), len(winner.layout.elements))

    return [
        (sum(one.reward for one in group) / count, pair(winner, group))
        for winner, group in zip(winners, groups, strict=True)
    ]
