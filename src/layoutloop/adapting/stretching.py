"""The ad's own arrangement, on a canvas of a near shape. Its gaps and sizes are springs, and its alignments hold."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from layoutloop.adapting.copyfitting import Fit, TooLong, fit_copy, fit_label, mark_scale, placed
from layoutloop.adapting.parts import (
    TOUCH,
    Kind,
    Part,
    area,
    centre,
    copied,
    in_line,
    overlap,
    shared,
)
from layoutloop.adapting.scaling import EXPENDABLE, flatness, omissions, small_canvas_boost
from layoutloop.adapting.springs import Springs, Sum
from layoutloop.errors import UserError
from layoutloop.layout.geometry import Edges
from layoutloop.layout.records import Element

Size = NDArray[np.float64]

# How many times wider or taller a shape may be and still be near. A photograph that takes up the change allows more.
NEAR, NEAR_WITH_FRAME = 1.35, 2.05

_FRAME_ASPECTS, _LEAST_FAR_SCALE, _WIDER = (0.68, 2.1), 0.5, 1.15
_SLIGHT_CUT = 0.12  # of a frame's side: what a subject may lack at a far size
_A_LINE, _MOST_COST = 0.05, 0.6  # what a further line costs, and past what a new arrangement does better
# The least share of its side that a picture keeps, the lines that copy may add freely, and what more are worth in
# the largest type.
_ATTEMPTS = ((0.9, 1, 0.18), (0.85, 0, 0.35), (0.7, 0, 2.0))
_GROWTH = 0.45  # at 0.5, type would keep its share of the area
_RIGID, _TIED = 1e-5, 1e-2
# A gap of this share of the canvas gives as much as a photograph of that length. A smaller one gives far less.
_LOOSE = 0.25
_PICTURE_GIVE_AT_OWN_SHAPE = 0.005
# A gap may close as far as a picture may, or to this share of the canvas's shorter side.
_ENOUGH_GAP, _ENOUGH_MARGIN = 0.035, 0.06
# New copy keeps an em above a shape or a picture, or this share of the canvas's shorter side.
_UNDER_COPY = 0.025
_PUSHED = (0, 0.07, 0.14, 0.2)  # of its width
_LEAST_MARGIN = 11  # pixels


def stretched(parts: list[Part], page: Size, new: Size) -> list[Element] | None:
    """None if the shape is too far. Only a small canvas may leave out its small print."""
    ratio = new / page
    if (ratio == 1).all():
        return _drawn(*_Stretch(parts, page, new, 1).solved(), 1)
    change, plain = ratio.max() / ratio.min(), float(ratio.min())
    pictures = [one for one in parts if one.is_picture and not one.is_gone]
    main = max(pictures, key=lambda one: area(one.edges), default=None)
    has_frame = main is not None and main.kind is Kind.FRAME and plain > _LEAST_FAR_SCALE
    if change > (NEAR_WITH_FRAME if has_frame else NEAR):
        return None
    grounds = (one.host for one in parts if one.own.role == "headline" and one.host)
    bears_copy = any(one in pictures or one.host in pictures for one in grounds)  # bare, or on a card
    if bears_copy and ratio[0] > _WIDER * ratio[1]:
        return None  # it would come to lie on the subject
    wanted = plain * max(small_canvas_boost(page, new), 1)
    if ratio[0] > ratio[1] or change > NEAR:  # a slightly taller canvas keeps the margins at its sides
        wanted *= change**_GROWTH
    least, best = _MOST_COST, None
    steps = omissions(parts, {"small_print": EXPENDABLE["small_print"]} if plain < _LEAST_FAR_SCALE else {})
    for (loss, dropped), scale in product(steps, np.unique(np.linspace(plain, wanted, 4))[::-1].tolist()):
        if (cost := loss + 0.6 * np.log(wanted / scale)) >= least:
            continue
        shown = copied(parts)
        for part, twin in zip(parts, shown, strict=True):
            twin.is_gone |= part in dropped
        try:
            edges, fits = _Stretch(shown, page, new, scale).solved()
        except UserError:
            continue
        cost += flatness({part: fit.size for part, fit in fits.items()})
        cost += _A_LINE * sum(max(fit.lines - part.lines, 0) for part, fit in fits.items())
        if main:
            frame = edges[shown[parts.index(main)]]
            aspect = (frame[2] - frame[0]) / (frame[3] - frame[1])
            lack = 1 - min(aspect / max(main.aspects[0], 1e-6), main.aspects[1] / aspect, 1)
            if change > NEAR and (
                lack > _SLIGHT_CUT or not (bears_copy or _FRAME_ASPECTS[0] <= aspect <= _FRAME_ASPECTS[1])
            ):
                continue
            cost += max(np.log(area(main.edges) * plain**2 / area(frame)), 0) + lack
        if cost < least:
            least, best = cost, _drawn(edges, fits, scale)
    return best


def _drawn(edges: dict[Part, Edges], fits: dict[Part, Fit], scale: float) -> list[Element]:
    return [one for part in edges for one in placed(part, fits.get(part), edges[part], scale)]


@dataclass
class _Stretch:
    """`page` is the ad's size and `new` the canvas's. `scale` is the type's."""

    parts: list[Part]
    page: Size
    new: Size
    scale: float

    def __post_init__(self) -> None:
        self._neighbour, self._carrier = cache(self._find_neighbour), cache(self._find_carrier)

    def solved(self) -> tuple[dict[Part, Edges], dict[Part, Fit]]:
        shown = [part for part in self.parts if not part.is_gone]
        ratio, largest = self.new / self.page, max((part.style.size or 1 for part in shown), default=1)
        for least, free_lines, line_cost in _ATTEMPTS:
            fits = {
                part: self._label(part, pushes=least > _ATTEMPTS[-1][0]) for part in shown if part.kind is Kind.LABEL
            }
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
                return {part: edges[part] for part in shown}, fits
        if not fits:
            raise UserError("the ad's parts do not fit on a canvas of this shape; choose a nearer size")
        raise TooLong(max(fits, key=lambda part: fits[part].height - self.scale * part.size[1]).element)

    def _label(self, part: Part, *, pushes: bool) -> Fit:
        """If it `pushes`, a cutout beside it makes the room that it needs to stay on one line."""
        tried = (
            fit_label(part, self.scale, self._room(part, share), self.new.min())
            for share in (_PUSHED if pushes else (0,))
        )
        fits = []
        for fit in filter(None, tried):
            if fit.lines == 1:
                return fit
            fits.append(fit)
        if not fits:
            raise TooLong(part.element)
        return fits[0]

    def _room(self, label: Part, pushed: float) -> float:
        """It may grow as far as the nearest thing that is no copy."""
        left, right = (label.host.edges if label.host else np.hstack([(0, 0), self.page]))[::2]
        for other in self.parts:
            across, down = shared(label.edges, other.edges)
            if down > TOUCH >= across and other.kind is not Kind.COPY and not self._passes(label, other):
                given = pushed * other.size[0] * (other.kind is Kind.FIGURE)
                left = max(left, other.edges[2] - given) if other.edges[0] < label.edges[0] else left
                right = min(right, other.edges[0] + given) if other.edges[0] > label.edges[0] else right
        margin = min(label.edges[0] - left, right - label.edges[2], _ENOUGH_MARGIN * self.page.min())
        return float(
            max(right - left - 2 * max(margin, 0), label.size[0]) * max(self.new[0] / self.page[0], self.scale)
        )

    def _passes(self, one: Part, other: Part) -> bool:
        """A solid label with new words may grow onto a large, bare shape of another colour, rather than wrap."""
        label, shape = (one, other) if one.kind is Kind.LABEL else (other, one)
        is_bare = shape.own.role not in ("photo", "picture", "logo") and not shape.own.text
        is_bare = (
            is_bare
            and shape.size[1] > 3 * label.size[1]
            and not any(part.host is shape and part.own.text for part in self.parts if part.kind is Kind.COPY)
        )
        is_solid = label.kind is Kind.LABEL and label.style.fill not in (None, shape.style.fill)
        is_new = label.element.text != label.own.text
        return is_new and is_solid and is_bare and shared(label.edges, shape.edges)[1] > TOUCH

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
                # A label grows sideways, and may pass what is above or below it.
                axis = 1 if Kind.LABEL in (one.kind, other.kind) and gaps[1] > TOUCH else int(gaps.argmax())
                first, second = sorted((one, other), key=lambda part: centre(part.edges)[axis])
                kept = min(gaps[axis], least * gaps[axis], _ENOUGH_GAP * self.page.min())
                if axis == 1 and first.kind is Kind.COPY and second.kind is not Kind.COPY:
                    # It may now reach over what the ad's only neared.
                    is_new = first.element.text != first.own.text or not np.isclose(*(self.new / self.page))
                    kept = max(kept, is_new * min(first.style.size or 0, _UNDER_COPY * self.page.min()))
                if not (first.is_gone or second.is_gone or self._passes(first, second)):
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
            springs.pull(length, own * (np.sqrt(ratio.prod()) if part.kind is Kind.FIGURE else ratio.min()), give)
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
            if other is part or not lined[1 - axis] or (not lined[axis] and self._passes(part, other)):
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
