"""The ad's own arrangement, on a canvas of a near shape. Its gaps and sizes are springs, and its alignments hold."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from layoutloop.adapting.copyfitting import Fit, TooLong, fit_copy, fit_label, least_size, placed
from layoutloop.adapting.parts import (
    TOUCH,
    Kind,
    Part,
    area,
    centre,
    copied,
    edges_of,
    in_line,
    overlap,
    shared,
    style_of,
)
from layoutloop.adapting.springs import Springs, Sum
from layoutloop.errors import UserError
from layoutloop.layout.geometry import Edges
from layoutloop.layout.records import Element

Size = NDArray[np.float64]

# How many times wider or taller a shape may be and still be near. A photograph that takes up the change allows more.
NEAR, NEAR_WITH_FRAME = 1.35, 2.05
# What a small canvas may leave out, in this order, and what each costs. A cost of 0.1 is worth 10% of the type's size.
EXPENDABLE = {"body": 0.12, "small_print": 0.16, "subline": 0.3}

_FRAME_ASPECTS, _LEAST_FAR_SCALE, _LARGE_CANVAS = (0.55, 2.1), 0.5, 1000
# The least share of its side that a picture keeps, the lines that copy may add freely, and what more are worth in
# the largest type.
_ATTEMPTS = ((0.9, 1, 0.18), (0.85, 0, 0.35), (0.7, 0, 2.0))
_RIGID, _TIED = 1e-5, 1e-2
# A gap of this share of the canvas gives as much as a photograph of that length. A smaller one gives far less.
_LOOSE = 0.25
_PICTURE_GIVE_AT_OWN_SHAPE = 0.005
# A gap may close as far as a picture may, or to this share of the canvas's shorter side.
_ENOUGH_GAP, _ENOUGH_MARGIN = 0.035, 0.06
# New copy keeps an em above a shape or a picture, or this share of the canvas's shorter side.
_UNDER_COPY = 0.025
# In pixels. A logo's size is the mean of its sides.
_LEAST_LOGO, _LEAST_MARGIN = 34, 11


def mark_scale(part: Part, scale: float) -> float:
    """A logo stays legible, and so do the texts of a badge."""
    if texts := [one for one in part.followers if one.text]:
        return max(scale, *(least_size(one, 0) / (style_of(one).size or 1) for one in texts))
    if part.element.role != "logo":
        return scale
    return max(scale, min(_LEAST_LOGO / np.sqrt(area(part.edges)), 1))


def stretched(parts: list[Part], page: Size, new: Size) -> list[Element] | None:
    """None if the shape is too far. Only a small canvas may leave copy out."""
    ratio = new / page
    if (ratio == 1).all():
        return _Stretch(parts, page, new, 1).elements()
    change, plain = ratio.max() / ratio.min(), float(ratio.min())
    main = max(
        (one for one in parts if one.is_picture and not one.is_gone), key=lambda one: area(one.edges), default=None
    )
    has_frame = main is not None and main.kind is Kind.FRAME and plain > _LEAST_FAR_SCALE
    if change > (NEAR_WITH_FRAME if has_frame else NEAR):
        return None
    wanted = plain * max(small_canvas_boost(page, new), 1) ** 0.5
    wanted *= change ** (0.35 if ratio[0] > ratio[1] else 0.25 if change > NEAR else 0)
    best: tuple[float, list[Element]] | None = None
    for (loss, dropped), scale in product(
        omissions(parts)[: None if plain < _LEAST_FAR_SCALE else 1], np.unique(np.linspace(plain, wanted, 3))[::-1]
    ):
        cost = loss + 0.6 * np.log(wanted / scale)
        if best and cost >= best[0]:
            continue
        shown = copied(parts)
        for part, twin in zip(parts, shown, strict=True):
            twin.is_gone |= part in dropped
        try:
            elements = _Stretch(shown, page, new, float(scale)).elements()
        except UserError:
            continue
        if main:
            edges = next(edges_of(one) for one in elements if one.id == main.own.id)
            aspect = (edges[2] - edges[0]) / (edges[3] - edges[1])
            if change > NEAR and not _FRAME_ASPECTS[0] <= aspect <= _FRAME_ASPECTS[1]:
                continue
            cost += max(np.log(area(main.edges) * plain**2 / area(edges)), 0)
        if best is None or cost < best[0]:
            best = cost, elements
    return best[1] if best else None


def small_canvas_boost(page: Size, new: Size) -> float:
    """Type on a small canvas is larger than its share."""
    return float((min(np.sqrt(new.prod()), _LARGE_CANVAS) / min(np.sqrt(page.prod()), _LARGE_CANVAS)) ** -0.3)


def omissions(parts: list[Part], costs: dict[str, float] = EXPENDABLE) -> list[tuple[float, list[Part]]]:
    """Ever more parts that may be left out, with what that costs. The largest type never is."""
    lead = max(parts, key=lambda part: (part.element.text and not part.is_gone and part.style.size) or 0, default=None)
    spare = [one for one in parts if one is not lead and not one.is_gone and one.element.optional is not False]
    spare = [one for one in spare if not any(other.text for other in one.followers)]
    steps: list[tuple[float, list[Part]]] = [(0.0, [])]
    for role, cost in costs.items():
        if found := [one for one in spare if one.element.role == role]:
            steps.append((steps[-1][0] + cost, steps[-1][1] + found))
    return steps


@dataclass
class _Stretch:
    """`page` is the ad's size and `new` the canvas's. `scale` is the type's."""

    parts: list[Part]
    page: Size
    new: Size
    scale: float

    def __post_init__(self) -> None:
        self._neighbour, self._carrier = cache(self._find_neighbour), cache(self._find_carrier)

    def elements(self) -> list[Element]:
        shown = [part for part in self.parts if not part.is_gone]
        ratio, largest = self.new / self.page, max((part.style.size or 1 for part in shown), default=1)
        for least, free_lines, line_cost in _ATTEMPTS:
            fits = {part: self._label(part) for part in shown if part.kind is Kind.LABEL}
            edges: dict[Part, Edges] | None = {part: part.edges * np.tile(ratio, 2) for part in shown}
            # The widths decide the lines, and those the heights.
            for has_heights in (False, True):
                if has_heights and edges:
                    for part in (one for one in shown if one.kind is Kind.COPY):
                        width, lines = (
                            edges[part][2] - edges[part][0],
                            part.lines + free_lines * (part.element.text != part.own.text),
                        )
                        cost = line_cost * (part.style.size or 1) / largest
                        if not (fit := fit_copy(part, self.scale, width, self.new.min(), lines, cost)):
                            raise TooLong(part.element)
                        fits[part] = fit
                    widths = {part: edges[part][2] - edges[part][0] for part in fits}
                else:
                    widths = {}
                edges = edges and self._solved(fits, widths, least)
            if edges:
                return [one for part in shown for one in placed(part, fits.get(part), edges[part], self.scale)]
        if not fits:
            raise UserError("the ad's parts do not fit on a canvas of this shape; choose a nearer size")
        raise TooLong(max(fits, key=lambda part: fits[part].height - self.scale * part.size[1]).element)

    def _label(self, part: Part) -> Fit:
        """It may grow as far as the nearest thing that is no copy."""
        left, right = (part.host.edges if part.host else np.hstack([(0, 0), self.page]))[::2]
        for other in self.parts:
            across, down = shared(part.edges, other.edges)
            if down > TOUCH >= across and other.kind is not Kind.COPY:
                left = max(left, other.edges[2]) if other.edges[0] < part.edges[0] else left
                right = min(right, other.edges[0]) if other.edges[0] > part.edges[0] else right
        margin = min(part.edges[0] - left, right - part.edges[2], _ENOUGH_MARGIN * self.page.min())
        widest = max(right - left - 2 * max(margin, 0), part.size[0]) * max(self.new[0] / self.page[0], self.scale)
        if not (fit := fit_label(part, self.scale, widest, self.new.min())):
            raise TooLong(part.element)
        return fit

    def _line(self, part: Part | None, axis: int, share: float) -> Sum:
        """Its start, its middle or its end. Without a part, the canvas's."""
        line = np.zeros(4 * len(self.parts) + 1)
        if part is None:
            line[-1] = share * self.new[axis]
        else:
            start = 4 * self.parts.index(part) + axis
            line[[start, start + 2]] = 1 - share, share
        return line

    def _at(self, part: Part | None, axis: int, share: float) -> float:
        """Where the ad has that line."""
        start, end = (0, self.page[axis]) if part is None else part.edges[axis::2]
        return float(start + share * (end - start))

    def _solved(self, fits: dict[Part, Fit], widths: dict[Part, float], least: float) -> dict[Part, Edges] | None:
        springs = Springs()
        for part in self.parts:
            for axis in (0, 1):
                self._size(springs, part, axis, fits.get(part), widths.get(part), least)
                self._place(springs, part, axis, least)
        for one, other in combinations(self.parts, 2):
            if not overlap(one.edges, other.edges) and (gaps := -shared(one.edges, other.edges)).max() >= -TOUCH:
                axis = int(gaps.argmax())
                first, second = sorted((one, other), key=lambda part: centre(part.edges)[axis])
                kept = min(gaps[axis], least * gaps[axis], _ENOUGH_GAP * self.page.min())
                if axis == 1 and first.kind is Kind.COPY and second.kind is not Kind.COPY:
                    is_new = first.element.text != first.own.text  # it may now reach over what the ad's only neared
                    kept = max(kept, is_new * min(first.style.size or 0, _UNDER_COPY * self.page.min()))
                if not (first.is_gone or second.is_gone):
                    springs.at_least(
                        self._line(second, axis, 0) - self._line(first, axis, 1),
                        max(self.scale * kept, min(kept, _LEAST_MARGIN / 2)),
                    )
        found = springs.solve()
        return None if found is None else dict(zip(self.parts, found.reshape(-1, 4), strict=True))

    def _stretches(self, part: Part, axis: int) -> bool:
        if part.kind is Kind.PANEL:  # a rule or a bare band keeps its thickness
            return part.size[axis] > _LOOSE * self.page[axis] or any(one.host is part for one in self.parts)
        return part.kind in (Kind.FRAME, Kind.FIGURE) or (part.kind is Kind.COPY and axis == 0)

    def _size(
        self, springs: Springs, part: Part, axis: int, fit: Fit | None, width: float | None, least: float
    ) -> None:
        length, own = self._line(part, axis, 1) - self._line(part, axis, 0), float(part.size[axis])
        ratio = self.new / self.page
        if part.is_gone and axis == 1 and (gaps := self._closing(part)):
            springs.pull(length, -self.scale * min(gaps), _RIGID)
        elif not self._stretches(part, axis) or (part.kind is Kind.COPY and width):
            wanted = (width or fit.width, fit.height)[axis] if fit else own * mark_scale(part, self.scale)
            springs.pull(length, wanted, _RIGID)
            springs.at_least(length, wanted)
        else:
            give = own**2 + 1
            if part.kind is not Kind.COPY and abs(np.log(ratio[0] / ratio[1])) < 0.01:
                give *= _PICTURE_GIVE_AT_OWN_SHAPE
            springs.pull(length, own * ratio.min(), give)
            springs.at_least(length, own * ratio.min() * (least if part.is_picture else 0.5))
            if part.kind is Kind.FIGURE and axis == 1:
                springs.pull(length - own / part.size[0] * (self._line(part, 0, 1) - self._line(part, 0, 0)), 0, _RIGID)

    def _closing(self, part: Part) -> list[float]:
        """The gaps to its near neighbours, of which one goes with it."""
        found = (self._neighbour(part, 1, side) for side in (0, 1))
        return [gap for other, share, gap in found if other and other is not part.host and gap < 2.5 * part.size[1]]

    def _find_neighbour(self, part: Part, axis: int, side: int) -> tuple[Part | None, int, float]:
        """The nearest edge beyond that side, as its part and its side, and the gap to it."""
        sign, edge = 2 * side - 1, self._at(part, axis, side)
        found: list[tuple[Part | None, int]] = [(part.host, side)]
        for other in self.parts:
            lined = in_line(part.edges, other.edges)
            if other is part or not lined[1 - axis]:
                continue
            if not lined[axis] and sign * (self._at(other, axis, 0.5) - self._at(part, axis, 0.5)) > 0:
                found += [(other, 1 - side)] * (
                    other.host is part.host or bool(self._carrier(other)) or other.is_picture
                )
            elif lined[axis] and area(other.edges) > area(part.edges):
                found += [(other, side)] * (sign * (self._at(other, axis, side) - edge) >= -TOUCH)
        gaps = ((one, share, sign * (self._at(one, axis, share) - edge)) for one, share in found)
        return min(gaps, key=lambda one: one[2])

    def _find_carrier(self, part: Part) -> Part | None:
        """The larger part whose edge it lies across, as a badge does a photograph's."""
        hosts, host = [], part.host
        while host:
            hosts.append(host)
            host = host.host
        larger = (one for one in self.parts if area(one.edges) > area(part.edges) and one not in hosts)
        crossed = [one for one in larger if overlap(one.edges, part.edges) and one.kind is not Kind.COPY]
        if not crossed and part.host and part.host.kind is Kind.FIGURE and part.kind is not Kind.COPY:
            return part.host
        return max(crossed, key=lambda one: shared(one.edges, part.edges).prod(), default=None)

    def _place(self, springs: Springs, part: Part, axis: int, least: float) -> None:
        carrier, is_rigid = self._carrier(part), not self._stretches(part, axis)
        is_pinned = False
        if carrier and carrier.kind is Kind.FIGURE and part.kind in (Kind.LABEL, Kind.MARK):
            share = (self._at(part, axis, 0.5) - carrier.edges[axis]) / carrier.size[axis]
            springs.pull(self._line(part, axis, 0.5) - self._line(carrier, axis, share), 0, 1)
            is_pinned = True
        elif carrier:
            for side in (0, 1):
                if part.edges[axis] + TOUCH < self._at(carrier, axis, side) < part.edges[axis + 2] - TOUCH:
                    share = 0.5 if part.kind in (Kind.LABEL, Kind.MARK) else 1 - side if side == 0 else 0
                    offset = self._at(part, axis, share) - self._at(carrier, axis, side)
                    springs.pull(
                        self._line(part, axis, share) - self._line(carrier, axis, side), self.scale * offset, 1
                    )
                    is_pinned = share == 0.5
        ties = [] if is_pinned else list(self._ties(part, axis, is_rigid))
        for other, share in ties:
            offset = self._at(part, axis, share) - self._at(other, axis, share)
            springs.pull(self._line(part, axis, share) - self._line(other, axis, share), self.scale * offset, _TIED)
        neighbours = [self._neighbour(part, axis, side) for side in (0, 1)]
        for side, (other, share, gap) in enumerate(neighbours):
            length = (2 * side - 1) * (self._line(other, axis, share) - self._line(part, axis, side))
            give = max(gap**2 * min(gap / (_LOOSE * self.page[axis]), 1) ** 2, _TIED) if gap > TOUCH else _RIGID
            # Beside a button or a logo, the wider gap is only what is left over.
            is_left_over = axis == 0 and is_rigid and (gap > 1.5 * neighbours[1 - side][2] > 0 or bool(ties))
            if is_left_over and gap < _ENOUGH_MARGIN * 1.5 * self.page.min():
                is_left_over = False
            if axis == 1 and (later := other if side else part) and (side == 0 or other is not part.host):
                gap += later.lead_in
            springs.pull(length, self.scale * gap, 1e9 if is_pinned or is_left_over else give)
            for wall in {part.host, None} if not part.is_gone else ():
                margin = (2 * side - 1) * (self._at(wall, axis, side) - self._at(part, axis, side))
                kept = min(margin, least * margin, _ENOUGH_MARGIN * self.page.min())
                inside = (2 * side - 1) * (self._line(wall, axis, side) - self._line(part, axis, side))
                if margin >= -TOUCH:
                    floor = min(margin, _LEAST_MARGIN) if wall is None and part.own.has_content else kept * self.scale
                    springs.at_least(inside, max(self.scale * kept, floor if margin > TOUCH else -np.inf))

    def _ties(self, part: Part, axis: int, is_rigid: bool) -> Iterator[tuple[Part | None, float]]:
        """The lines that it shares with others. What cannot stretch keeps only the one that most of them share."""
        others: list[Part | None] = [
            one
            for one in self.parts
            if one is not part
            and one is not part.host
            and not one.is_gone
            and (axis == 0 or shared(one.edges, part.edges)[0] <= TOUCH)
            and (self._stretches(one, axis) or (is_rigid and self.parts.index(one) < self.parts.index(part)))
        ]

        def sharing(share: float) -> list[Part | None]:
            # A stack that happens to be in the middle must still grow.
            middle = [part.host] if share == 0.5 and (axis == 0 or self._is_alone(part)) else []
            own = self._at(part, axis, share)
            return [one for one in (*others, *middle) if abs(self._at(one, axis, share) - own) <= TOUCH]

        shares = [max((0.5, 0.0, 1.0), key=lambda share: len(sharing(share)))] if is_rigid else [0.0, 0.5, 1.0]
        if not part.is_gone or axis == 0:
            yield from ((other, share) for share in shares for other in sharing(share))

    def _is_alone(self, part: Part) -> bool:
        return all(self._neighbour(part, 1, side)[0] is part.host for side in (0, 1))
