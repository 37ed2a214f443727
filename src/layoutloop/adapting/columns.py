"""Sets parts under one another, with gaps like the ad's."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from layoutloop.adapting.copyfitting import Fit, fit_copy, fit_label, mark_scale
from layoutloop.adapting.grouping import Groups
from layoutloop.adapting.parts import Kind, Part, shared
from layoutloop.layout.geometry import Edges

Spots = dict[Part, tuple[Edges, Fit | None]]

A_LINE = 0.09  # what one more costs, where 0.1 is worth 10% of the type's size
# The least and the most, in ems of the headline: between two texts, and between any other two parts.
_TYPE_GAPS, _PART_GAPS = (0.15, 0.4), (0.35, 0.6)


@dataclass(frozen=True)
class Column:
    """`gaps` are those before each part and after the last. What lies on a card is `insets` from the column's sides."""

    parts: list[Part]
    fits: list[Fit]
    gaps: list[float]
    insets: list[float]

    @property
    def width(self) -> float:
        return max(fit.width + 2 * inset for fit, inset in zip(self.fits, self.insets, strict=True))

    @property
    def height(self) -> float:
        return sum(fit.height for fit in self.fits) + sum(self.gaps)

    def spots(self, zone: Edges, align: float, *, spreads: bool, anchor: float = 0.5) -> Spots:
        """If it `spreads`, a logo and small print go to the ends. The rest stays together, at `anchor` between them."""
        gaps, spare, spots = np.array(self.gaps), zone[3] - zone[1] - self.height, Spots()
        if spreads and (inner := gaps[1:-1].sum()):  # the gaps open a little first
            more = min(0.35 * spare, 0.7 * inner)
            gaps[1:-1] *= 1 + more / inner
            spare -= more
        together = [
            place
            for place, part in enumerate(self.parts)
            if self.insets[place] or not (spreads and part.element.role in ("logo", "small_print"))
        ]
        gaps[min(together, default=0)] += anchor * spare
        gaps[max(together, default=-2) + 1] += (1 - anchor) * spare
        top = zone[1]
        for part, fit, gap, inset in zip(self.parts, self.fits, gaps, self.insets, strict=False):
            room = zone[2] - zone[0] - 2 * inset
            width = room if part.kind is Kind.COPY else fit.width
            left, top = zone[0] + inset + align * (room - width), top + gap
            spots[part] = np.array([left, top, left + width, top + fit.height]), fit if fit.size else None
            top += fit.height
        return spots


class Compositor:
    """For a canvas of the size `new`. The parts that lie on one of the `cards` keep `padding` from its edges."""

    def __init__(self, groups: Groups, new: NDArray[np.float64], cards: list[Part], padding: float) -> None:
        self._groups, self._new, self._cards, self._padding = groups, new, cards, padding
        self.fit = cache(self._fit)

    def _fit(self, part: Part, scale: float, width: float, lines: int) -> Fit | None:
        if part.kind is Kind.COPY:
            usual = 1 if part.element.role in ("price", "button") else 4
            return fit_copy(replace(part, lines=usual), scale, width, self._new.min(), lines, A_LINE)
        if part.kind is Kind.LABEL:
            tallest = min(0.68 * self._new[1], 0.42 * self._new[0])
            return fit_label(part, min(scale, tallest / part.size[1]), width, self._new.min())
        if part.kind is Kind.PANEL:
            return Fit(0, width, max(scale * part.size[1], 1))
        wanted = mark_scale(part, scale)
        own = min(wanted, width / max(part.size[0], 1))
        least = 0.8 * mark_scale(part, 0) if part.element.role == "logo" else wanted
        return Fit(0, own * part.size[0], max(own * part.size[1], 1)) if own >= min(least, wanted) else None

    def column(self, parts: list[Part], scale: float, width: float, lines: int = 2) -> Column | None:
        """`lines` is how many a text may have at no cost."""
        insets = [self._padding if part.host in self._cards else 0.0 for part in parts]
        tried = [self.fit(part, scale, width - 2 * inset, lines) for part, inset in zip(parts, insets, strict=True)]
        if len(fits := [fit for fit in tried if fit]) < len(parts):
            return None
        flow, sizes = self._groups.flow, {part: fit.size for part, fit in zip(parts, fits, strict=True)}
        em = (self._groups.lead and sizes.get(self._groups.lead)) or 0.07 * np.sqrt(self._new.prod())
        gaps = insets[:1]
        for (first, second), beside in zip(pairwise(parts), pairwise(insets), strict=True):
            roles, (across, down) = (first.own.role, second.own.role), shared(first.edges, second.edges)
            own = -scale * down / em if across > 0 and flow.index(second) == flow.index(first) + 1 else 0.5
            is_type = first.kind is second.kind is Kind.COPY and "small_print" not in roles
            gap = 0.65 if "logo" in roles else float(np.clip(own, *(_TYPE_GAPS if is_type else _PART_GAPS)))
            gaps.append(gap * em + (0 if first.host is second.host else sum(beside)))
        return Column(parts, fits, gaps + insets[-1:], insets)
