"""Moves rough boxes as little as it can, until what nearly lines up does, and nothing is cramped or out of bounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from layoutloop.adapting.springs import Springs, Sum
from layoutloop.layout.geometry import Edges, areas, intersections, protrusions, shared_spans

# How much each kind of spring gives way, against 1 for an edge's pull to where it was proposed.
_RIGID, _IN_LINE, _AT_A_MARGIN, _GAP, _SLACK = 1e-8, 1e-5, 1e-3, 0.03, 1e4
# In shares of a box: so much of it lies on another only on purpose.
_MEANT, _LEAST_LABEL = 0.2, 0.2
_START, _MIDDLE, _END = 0.0, 0.5, 1.0
_STRIP, _BESIDE_A_FILLER = 3, 1.25


class Line(NamedTuple):
    """At `share` of a box. One that has no `owner` is the canvas's."""

    share: float
    value: float
    unknown: Sum
    owner: int | None = None


@dataclass(frozen=True)
class Settling:
    """Arrays have a row for each element, and lengths are in pixels.

    `sizes` are NaN along an axis on which a box stretches. `aligns` are NaN for all but plain copy. `may_lie_on` marks
    the pairs that may overlap, and `gaps` has the least room between any other two, across and down. `paddings` has
    that around a box on its card, and is NaN for other pairs. Only boxes that `may_bleed` leave `bounds`.
    A side that `bleeds` stays at the canvas's edge.
    Lines that are within `reach` of each other meet, and so do lines near `margins`.
    Only a box that `may_straddle` lies partly on another. What lies alone on one that `is_plate` goes to its middle.
    A price and a button (`is_offer`) that stand side by side move as one. A box that `fills` takes spare height.
    """

    rough: Edges
    sizes: NDArray[np.float64]
    aligns: NDArray[np.float64]
    is_locked: NDArray[np.bool_]
    may_bleed: NDArray[np.bool_]
    bleeds: NDArray[np.bool_]
    may_lie_on: NDArray[np.bool_]
    may_straddle: NDArray[np.bool_]
    is_plate: NDArray[np.bool_]
    is_offer: NDArray[np.bool_]
    is_picture: NDArray[np.bool_]
    fills: NDArray[np.bool_]
    gaps: NDArray[np.float64]
    paddings: NDArray[np.float64]
    least_stretch: float
    page: NDArray[np.float64]
    bounds: Edges
    margins: Edges
    reach: NDArray[np.float64]

    def solved(self) -> Edges | None:
        """None if the boxes do not fit in the order that they have."""
        across, down = self._along(0), self._along(1)
        if across is None or down is None:
            return None
        edges = np.stack([across[::2], down[::2], across[1::2], down[1::2]], axis=1)
        # The solver keeps a limit only to a fraction of a pixel.
        last = np.floor(1000 * (self.page - np.nan_to_num(self.sizes))).clip(min=0) / 1000
        edges = np.where(self.is_locked[:, None], edges, edges.clip(0, np.hstack([last, last])))
        edges[:, 2:] = np.where(np.isnan(self.sizes), edges[:, 2:], edges[:, :2] + self.sizes)
        return edges

    @cached_property
    def _spans(self) -> NDArray[np.float64]:
        return shared_spans(self.rough, self.rough)

    @cached_property
    def layered(self) -> NDArray[np.bool_]:
        """[i, j] says that i lies on the larger j, wholly or clearly in part."""
        sizes = areas(self.rough).clip(min=1)
        is_on = intersections(self.rough, self.rough) > _MEANT * sizes[:, None]
        is_whole = self.may_straddle[:, None] | self._inside
        return self._is_padded | is_on & is_whole & (self.may_lie_on | self.may_lie_on.T) & (sizes[:, None] < sizes)

    @cached_property
    def _is_padded(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.paddings[..., 0])

    @cached_property
    def _labels(self) -> dict[int, int]:
        held, sizes = self.layered & self._inside & self.is_plate, areas(self.rough)
        held &= (held.sum(axis=0) == 1) & (sizes[:, None] > _LEAST_LABEL * sizes) & ~self.is_locked[:, None]
        return {plate: label for label, plate in np.argwhere(held).tolist()}

    @cached_property
    def _partners(self) -> dict[int, int]:
        """The right one of each offer that stands in a row, by the left one."""
        offer, heights = self.is_offer & ~self.is_locked, self.rough[:, 3] - self.rough[:, 1]
        (across, down), middles = np.moveaxis(self._spans, 2, 0), self.rough[:, ::2].mean(axis=1)
        is_level = (down > 0.3 * np.minimum.outer(heights, heights)) & (across / self.page[0] < down / self.page[1])
        is_next = (
            np.outer(offer, offer) & (middles[:, None] < middles) & (-across < 2 * np.maximum.outer(heights, heights))
        )
        pairs = np.argwhere(is_level & is_next & (offer.sum() == 2) & self.reach.all())
        return {int(left): int(right) for left, right in pairs}

    @cached_property
    def _inside(self) -> NDArray[np.bool_]:
        return protrusions(self.rough) <= self.reach.max()

    def _along(self, axis: int) -> NDArray[np.float64] | None:
        """The start and the end of each box."""
        count, springs = len(self.rough), Springs()
        *unknowns, one = np.eye(2 * count + 1)
        starts, ends = np.array(unknowns[::2]), np.array(unknowns[1::2])
        for place, (start, end) in enumerate(zip(starts, ends, strict=True)):
            (first, last), size = self.rough[place, axis::2], self.sizes[place, axis]
            if self.is_locked[place]:
                springs.pull(start, first, _RIGID)
                springs.pull(end, last, _RIGID)
                continue
            share = _MIDDLE if axis or np.isnan(self.aligns[place]) else self.aligns[place]
            give = _SLACK if place in self._labels.values() else 0.5
            if np.isnan(size):
                springs.pull(start, first, 1)
                springs.pull(end, last, 1)
                springs.at_least(end - start, self.least_stretch * (last - first))
            else:
                springs.pull(start + share * (end - start), first + share * (last - first), give)
                springs.pull(end - start, size, _RIGID)
            rims = zip((start, end), (first, last), (0, self.page[axis]), self.bleeds[place, axis::2], strict=True)
            for side, value, rim, bleeds in rims:
                if bleeds and value == rim:
                    springs.pull(side, rim, _RIGID)
            low, high = (0, self.page[axis]) if self.may_bleed[place] else self.bounds[axis::2]
            springs.at_least(start, low)
            springs.at_least(-end, -high)
        for line, other, give in self._meeting(axis, starts, ends, one):
            springs.pull(line - other, 0, give)
        for left, right in self._partners.items():
            middles = (starts[left] + ends[left] - starts[right] - ends[right]) / 2
            gap = 1.5 * self.gaps[left, right, 0]
            springs.pull(middles if axis else starts[right] - ends[left], 0 if axis else gap, _IN_LINE)
        for trio in () if axis else self._even_trios():
            springs.pull(np.array([1, -2, 1]) @ (starts + ends)[trio], 0, _IN_LINE)
        if axis and self.page[0] > _STRIP * self.page[1] and self.reach.all():
            for stack in self._stacks():
                top, bottom = stack[self.rough[stack, 1].argmin()], stack[self.rough[stack, 3].argmax()]
                springs.pull(starts[top] + ends[bottom], self.page[1], _IN_LINE)
        for pair in combinations(range(count), 2):
            is_apart = bool({*pair} & {*self._labels.values()}) and not self.layered[np.ix_(pair, pair)].any()
            if not (is_apart or self.is_locked[list(pair)].all()):  # a label's plate keeps the others off
                self._keep_order(springs, axis, pair, starts, ends)
        return springs.solve()

    def _even_trios(self) -> Iterator[list[int]]:
        """Pictures in a row whose middles are nearly evenly spaced, from the left."""
        middles, is_picture = self.rough[:, ::2].mean(axis=1), self.is_picture & ~self.is_locked
        for trio in map(list, combinations([one for one in middles.argsort() if is_picture[one]], 3)):
            if self._spans[np.ix_(trio, trio)][..., 1].min() > 0 and np.ptp(np.diff(middles[trio])) < self.reach[0]:
                yield trio

    def _stacks(self) -> list[NDArray[np.intp]]:
        """Of the free boxes that do not bleed: those that stand above each other."""
        places = np.flatnonzero(~self.may_bleed & ~self.is_locked)
        across, down = np.moveaxis(self._spans[np.ix_(places, places)] / self.page, 2, 0)
        count, numbers = connected_components(across > down.clip(min=0) / _STRIP, directed=False)
        return [places[numbers == number] for number in range(count)]

    def _keep_order(self, springs: Springs, axis: int, pair: tuple[int, int], starts: Sum, ends: Sum) -> None:
        """Two boxes stay apart, or one stays on the other. Neighbours keep their gap as a box's size changes."""
        rough, spans = self.rough[:, axis::2], self._spans[pair]
        inner, outer = pair if self.layered[pair] else pair[::-1]
        if self.layered[inner, outer]:
            insets = np.array([rough[inner, 0] - rough[outer, 0], rough[outer, 1] - rough[inner, 1]])
            lengths = (starts[inner] - starts[outer], ends[outer] - ends[inner])
            if self._is_padded[inner, outer]:
                on_it, padding = self._is_padded[:, outer], self.paddings[inner, outer, axis]
                outermost = rough[inner] == (rough[on_it, 0].min(), rough[on_it, 1].max())
                for length, hugs in zip(lengths, outermost & (True, bool(axis)), strict=True):
                    springs.at_least(length, padding)
                    springs.pull(length, padding, _GAP if hugs else _SLACK)
                return
            if self._labels.get(outer) == inner:
                springs.pull(lengths[0] - lengths[1], 0, _RIGID)
            elif not self._inside[inner, outer]:
                springs.pull(lengths[insets.argmin()], insets.min(), _GAP)
            for length, inset in zip(lengths, insets, strict=True) if self._inside[inner, outer] else ():
                springs.at_least(length, min(max(inset, 0), self.gaps[inner, outer, axis]))
            return
        first, second = sorted(pair, key=lambda place: rough[place].sum())
        if (spans / self.page).argmin() == axis:
            length, least = starts[second] - ends[first], self.gaps[first, second, axis]
            springs.at_least(length, least)
            is_flow = not np.isnan(self.sizes[list(pair), axis]).all()
            if not is_flow and self.may_bleed[list(pair)].all() and -spans[axis] < self.reach[axis]:
                springs.pull(length, 0, _IN_LINE)  # a sliver of ground between a band and a photo is never meant
            is_room = axis == 0 and not np.isnan(self.aligns[list(pair)]).all()
            if spans[1 - axis] > 0 and is_flow and not is_room and not self._is_between(first, second, axis):
                if axis and self.fills[list(pair)].any():
                    springs.pull(length, _BESIDE_A_FILLER * least, _GAP)
                elif -spans[axis] < 0.08 * np.sqrt(self.page.prod()):
                    springs.pull(length, max(-spans[axis], least), _GAP)

    def _is_between(self, first: int, second: int, axis: int) -> bool:
        middles, shares = self.rough[:, axis::2].mean(axis=1), self._spans[..., 1 - axis] > 0
        is_between = (middles > self.rough[first, axis + 2]) & (middles < self.rough[second, axis])
        return bool((is_between & shares[first] & shares[second] & ~self.may_bleed).any())

    def _meeting(self, axis: int, starts: Sum, ends: Sum, one: Sum) -> Iterator[tuple[Sum, Sum, float]]:
        """A box of a fixed size has one line that meets another, and one that stretches has two."""
        length, is_free = self.page[axis], np.isnan(self.sizes[:, axis])
        own = [(_START, self.margins[axis]), (_END, self.margins[axis + 2])]
        known = [Line(share, value, value * one) for share, value in own + [(_MIDDLE, length / 2)] * (axis == 0)]
        for place in np.flatnonzero(self.may_bleed & is_free) if axis == 0 else ():  # the middle of what a photo leaves
            for value, edge, rim in (
                (self.rough[place, 0], starts[place], 0),
                (self.rough[place, 2], ends[place], length),
            ):
                known += [Line(_MIDDLE, (value + rim) / 2, (edge + rim * one) / 2)] * bool(
                    abs(value - rim) > length / 3
                )
        is_centred = axis and self.page[0] > _STRIP * length
        rims = [Line(_START, 0, 0 * one), Line(_END, length, length * one)]
        is_copy = ~np.isnan(self.aligns)
        for place in np.lexsort((-areas(self.rough), ~is_free, ~is_copy, ~self.is_locked)).tolist():
            if place in self._partners.values() or (is_centred and not self.may_bleed[place]):
                continue
            end = place if axis else self._partners.get(place, place)
            first, last = self.rough[place, axis], self.rough[end, axis + 2]
            shares = [self.aligns[place]] if is_copy[place] and axis == 0 else [_START, _MIDDLE, _END]
            lines = [
                Line(share, first + share * (last - first), starts[place] + share * (ends[end] - starts[place]), place)
                for share in shares
            ]
            groups = [lines[:1], lines[-1:]] if is_free[place] else [lines] * (place not in self._labels.values())
            if self.is_locked[place]:  # it says where the margin is
                known = [one for one in known if one.owner is not None or not self._nearest(lines, [one], axis)]
            for group in groups:
                others = [*known, *(rims if self.may_bleed[place] else ())]
                match = None if self.is_locked[place] else self._nearest(group, others, axis)
                if match:
                    yield match[0].unknown, match[1].unknown, _AT_A_MARGIN if match[1].owner is None else _IN_LINE
                    rest = [line for line in group if line is not match[0]] if axis else []
                    known += [match[0]._replace(value=match[1].value), *rest]
                else:
                    known += group

    def _nearest(self, lines: list[Line], others: list[Line], axis: int) -> tuple[Line, Line] | None:
        """Down the canvas, only boxes that stand side by side line up. Within a stack, lines draw from farther away."""
        best, match = self.reach[axis], None
        for line, other in ((line, other) for line in lines for other in others if line.share == other.share):
            distance, owner = abs(line.value - other.value), other.owner
            if owner is None and line.owner is not None and self.may_bleed[line.owner]:
                distance /= 2  # a sliver of ground beside a photo is never meant
            elif owner is not None and line.owner is not None:
                spans = self._spans[line.owner, owner]
                if spans.min() > 0 or (axis and (spans[0] > 0 or line.share == _START)):
                    continue
                if axis == 0 and spans[0] > 0 and not self.may_bleed[owner]:
                    distance = (0.5 if np.isnan(self.aligns[owner]) else 0.25) * distance - 1e-6
            if distance < best:
                best, match = distance, (line, other)
        return match
