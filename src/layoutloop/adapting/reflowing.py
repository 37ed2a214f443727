"""Lays an ad out anew for a far shape: its picture beside or between its copy, in the ad's order and styles."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

from layoutloop.adapting.copyfitting import Fit, TooLong, fit_copy, fit_label, least_size, placed
from layoutloop.adapting.parts import (
    OUTWARDS,
    TOUCH,
    Kind,
    Part,
    area,
    around,
    centre,
    edges_of,
    holds,
    inked,
    mapped,
    overlap,
    restyled,
    shared,
    style_of,
)
from layoutloop.adapting.stretching import EXPENDABLE, mark_scale, omissions, small_canvas_boost
from layoutloop.errors import UserError
from layoutloop.export.drawing import ALIGNS, set_copy
from layoutloop.layout.geometry import Edges, hull
from layoutloop.layout.records import Element

# Costs, of which 0.1 is worth 10% of the type's size.
_WITHOUT_PICTURE, _WITHOUT_BUTTON, _A_LINE, _OFF_PICTURE = 1.1, 1.3, 0.07, 0.12
_LOGO_ON_BUTTON = 0.1
# Leaving copy out costs this many times as much on a canvas whose mean side has over so many pixels.
_ON_LARGE, _LARGE = 6, 600
_SCALES = (1.15, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4)
_HIERARCHY = 1.3
# Wider than the first, the picture stands beside the copy. Wider than the second, the copy has several columns.
_WIDE, _STRIP = 1.15, 3.0
_TALLEST_FRAME, _TALLEST_BEHIND, _LEAST_PICTURE = 0.56, 0.45, 0.24

Column = list[Part]
Spots = dict[Part, tuple[Edges, Fit | None]]


@dataclass(frozen=True)
class _Draft:
    """`picture` is where the pictures are, and `zone` the side of the canvas that has the headline."""

    cost: float
    scale: float
    spots: Spots
    picture: Edges | None
    zone: Edges


def in_reading_order(parts: Sequence[Part], is_rtl: bool) -> list[Part]:
    """By cutting along clear bands: across the page if there is one, and otherwise down it."""
    for axis, sign in ((1, 1), (0, -1 if is_rtl else 1)):
        spans = {part: np.sort(sign * part.edges[axis::2]) for part in parts}
        ordered = sorted(parts, key=lambda part: spans[part][0])
        for cut in range(1, len(ordered)):
            if max(spans[part][1] for part in ordered[:cut]) <= spans[ordered[cut]][0] + TOUCH:
                return [*in_reading_order(ordered[:cut], is_rtl), *in_reading_order(ordered[cut:], is_rtl)]
    return sorted(parts, key=lambda part: part.edges[1])


class Reflow:
    """`page` is the ad's size and `new` the canvas's. Nothing but pictures and grounds may leave `safe`.

    The `flow` is the copy, the logos and the rules between them. `riders` lie on the pictures, and `panels` carry copy.
    """

    def __init__(self, parts: list[Part], page: NDArray[np.float64], new: NDArray[np.float64], safe: Edges) -> None:
        self.page, self.new, self.whole = np.hstack([(0, 0), page]), new, np.hstack([(0, 0), new])
        parts = [_unbroken(part) for part in parts if not part.is_gone]
        texts = [part for part in parts if part.element.text]
        self.lead = max(texts, key=lambda part: (part.element.role == "headline", part.style.size), default=None)
        self.is_rtl = self.lead is not None and set_copy(self.lead.element).copy.is_rtl
        self.align = ALIGNS[self.lead.style.align or "left"] if self.lead else 0.5
        self.pictures = [part for part in parts if part.is_picture]
        # A photograph behind a cutout is only its ground.
        self.pictures = [one for one in self.pictures if not any(other.host is one for other in self.pictures)]
        self.is_rigid = any(one.kind is Kind.FIGURE for one in self.pictures)
        rest = [part for part in parts if part not in self.pictures]
        for picture in self.pictures:  # a shape behind a picture, and not behind the headline, goes where it does
            stage = picture.host
            if stage and stage in rest and self.lead and not overlap(stage.edges, self.lead.edges):
                picture.followers = [*picture.followers, stage.element, *stage.followers]
                rest.remove(stage)
        self.flow = in_reading_order([part for part in rest if self._flows(part, texts)], self.is_rtl)
        self.riders = [part for part in rest if self._rides(part)]
        hosts = [part.host for part in self.flow if part.host in rest and not self._is_ground(part.host)]
        self.panels = [part for part in rest if part in hosts]
        self.decor = [part for part in rest if part not in (*self.flow, *self.riders, *self.panels)]
        self.mean = math.sqrt(new.prod())
        boost = small_canvas_boost(page, new)
        self.target = min(boost * self.mean / math.sqrt(page.prod()), 1.15 * boost**2 * new[0] / page[0])
        gaps = [min(*one.edges[:2], *(page - one.edges[2:])) for one in self.flow if one.host in (None, *self.pictures)]
        share = float(np.clip(np.median(gaps or [0]) / page.min(), 0.055, 0.09))
        margin = min(share * self.mean, 0.085 * new[0], 0.12 * new[1])
        self.margin = margin
        self.safe = np.minimum((self.whole - margin * OUTWARDS) * OUTWARDS, safe * OUTWARDS) * OUTWARDS
        self._fit = cache(self._fitted)
        self.bands = (
            [] if new[0] > _STRIP * new[1] else [one for panel in self.panels[:] for one in self._band(panel, safe)]
        )

    def _band(self, panel: Part, safe: Edges) -> list[Element]:
        """A header or a footer stays one, with what it carries. The rest is laid out in the room that it leaves."""
        carried = [one for one in self.flow if one.host is panel]
        reaches = (panel.edges - self.page) * OUTWARDS >= -TOUCH
        sized = self._column(carried, min(self.target, self.new[1] / self.page[3] * 1.4), self.safe[2] - self.safe[0])
        if self.lead in carried or not (sized and reaches[::2].all() and reaches[1] != reaches[3]):
            return []
        side, air = 1 if reaches[1] else 3, float(np.clip(0.7 * _height(sized), 0.25 * self.margin, 0.6 * self.margin))
        inner = safe[side] - OUTWARDS[side] * (_height(sized) + 2 * air)
        zone, edges = self.safe.copy(), self.whole.copy()
        zone[1::2], edges[4 - side] = sorted((safe[side], inner)), inner
        self.whole[side], self.safe[side] = inner, inner - OUTWARDS[side] * 0.8 * self.margin
        self.flow = [one for one in self.flow if one not in carried]
        self.panels.remove(panel)
        spots = self._set(carried, sized, zone, align := self._own_align(carried[0]), spreads=False)
        return [*placed(panel, None, edges, self.target), *self._placed(spots, self.target, align)]

    def _is_ground(self, part: Part) -> bool:
        return (
            part.is_picture
            or any(holds(part.edges, one.edges) for one in self.pictures)
            or holds(part.edges, self.page)
        )

    def _flows(self, part: Part, texts: list[Part]) -> bool:
        """Copy and logos do, and so does a rule or a small ornament next to copy."""
        if part.element.text or part.element.role in ("logo", "picture") or any(one.text for one in part.followers):
            return part.kind is not Kind.FRAME
        near = any(
            shared(part.edges, one.edges)[0] > 0 and TOUCH > shared(part.edges, one.edges)[1] > -0.06 * self.page[3]
            for one in texts
        )
        is_small = part.size[1] < (0.01 if part.kind is Kind.PANEL else 0.05) * self.page[3]
        return near and is_small and holds(self.page - 2 * TOUCH * OUTWARDS, part.edges)

    def _rides(self, part: Part) -> bool:
        is_small = part.kind in (Kind.LABEL, Kind.MARK) and area(part.edges) < 0.1 * area(self.page)
        is_on = any(overlap(part.edges, one.edges) for one in self.pictures)
        is_in_stack = part.element.role in ("button", "headline") or (
            part.host
            and not part.host.is_picture
            and self.lead
            and part.host is self.lead.host
            and not self._is_ground(part.host)
        )
        return is_small and is_on and not is_in_stack

    def elements(self) -> list[Element]:
        best: tuple[float, _Draft] | None = None
        for loss, dropped, has_picture in self._omissions():
            if best and loss >= best[0] + 0.15:
                break
            flow = [part for part in self.flow if part not in dropped]
            for draft in self._drafts(flow, has_picture and bool(self.pictures)):
                if best is None or loss + draft.cost < best[0]:
                    best = loss + draft.cost, draft
        if best is None:
            if self.lead is None:
                raise UserError("the ad's parts do not fit on a canvas of this shape; choose a nearer size")
            raise TooLong(self.lead.element)
        return self._drawn(best[1])

    def _omissions(self) -> list[tuple[float, list[Part], bool]]:
        costs = {role: cost * (_ON_LARGE if self.mean > _LARGE else 1) for role, cost in EXPENDABLE.items()}
        steps = omissions(self.flow, {"ornament": 0.08, **costs, "button": _WITHOUT_BUTTON})
        options = [(cost, parts, True) for cost, parts in steps]
        options += [(cost + _WITHOUT_PICTURE, parts, False) for cost, parts in steps if self.pictures]
        return sorted(options, key=lambda option: option[0])

    def _drafts(self, flow: Column, has_picture: bool) -> Iterator[_Draft]:
        aspect = self.new[0] / self.new[1]
        riding = [one for one in flow if one in self.riders]
        if aspect >= _WIDE and self._scrims:  # the photograph loses them, and the ground takes their colour
            riding = [one for one in riding if one.element.role != "logo"]
        seatings = [riding, [one for one in riding if one.element.role != "logo"], []] if has_picture else [[]]
        for share, riders in product(_SCALES, dict.fromkeys(map(tuple, seatings))):
            scale, column = share * self.target, [one for one in flow if one not in riders]
            if aspect < _WIDE:
                drafts = [self._stacked(column, scale, has_picture)]
            else:
                widths = self._picture_widths() if has_picture else [0.0]
                plans = self._plans(column) if aspect > _STRIP else [[column]]
                drafts = [self._beside(plan, scale, width) for plan in plans for width in widths]
            for draft in drafts:
                if draft and (draft := self._with_riders(draft, riders)):
                    yield replace(
                        draft, cost=draft.cost + _OFF_PICTURE * (len(riding) - len(riders)) + self._type_cost(draft)
                    )

    def _type_cost(self, draft: _Draft) -> float:
        fits = {part: fit for part, (_, fit) in draft.spots.items() if fit}
        if self.lead is None:
            return -math.log(draft.scale / self.target)
        size, others = (
            fits[self.lead].size,
            [fit.size for part, fit in fits.items() if part.kind is Kind.COPY and part is not self.lead],
        )
        wanted = max((self.lead.style.size or 0) * self.target, least_size(self.lead.element, 0))
        weak = max(_HIERARCHY * max(others, default=0) / size - 1, 0)
        lines = sum(
            max(fit.lines - (2 if part is self.lead else 1), 0) * (3 if part.kind is Kind.LABEL else 1)
            for part, fit in fits.items()
        )
        small = -math.log(size / wanted) * (1 if size < wanted else 0.3)
        return 0.8 * small + 0.2 * abs(math.log(draft.scale / self.target)) + 2 * weak + _A_LINE * lines

    def _fitted(self, part: Part, scale: float, width: float, lines: int) -> Fit | None:
        if part.kind is Kind.COPY:
            return fit_copy(
                replace(part, lines=1 if part.element.role in ("price", "button") else 4),
                scale,
                width,
                self.new.min(),
                lines,
                _A_LINE,
            )
        if part.kind is Kind.LABEL:
            return fit_label(part, scale, width, self.new.min())
        if part.kind is Kind.PANEL:
            return Fit(0, width, max(scale * part.size[1], 1))
        own = mark_scale(part, scale)
        if own * part.size[0] > width and (
            part.element.role != "logo" or width / part.size[0] < 0.8 * mark_scale(part, 0)
        ):
            return None
        own = min(own, width / max(part.size[0], 1))
        return Fit(0, own * part.size[0], max(own * part.size[1], 1))

    def _column(
        self, column: Column, scale: float, width: float, lines: int = 2
    ) -> tuple[list[Fit], list[float]] | None:
        """Each part's size, and the gaps between them."""
        fits = [self._fit(part, scale, width, lines) for part in column]
        if None in fits:
            return None
        sized, gaps = [fit for fit in fits if fit], []
        em = (
            next((fit.size for part, fit in zip(column, sized, strict=True) if part is self.lead), 0)
            or 0.07 * self.mean
        )
        for first, second in pairwise(column):
            is_type = first.kind is second.kind is Kind.COPY and "small_print" not in (first.own.role, second.own.role)
            across, down = shared(first.edges, second.edges)
            own = scale * -down if across > 0 and self.flow.index(second) == self.flow.index(first) + 1 else 0.5 * em
            least, most = (0.12, 0.35) if is_type else (0.3, 0.55)
            if "logo" in (first.own.role, second.own.role):
                least = most = 0.5 if self.new[0] > _STRIP * self.new[1] else 0.7
            gaps.append(float(np.clip(own, least * em, most * em)))
        return sized, gaps

    def _set(
        self, column: Column, sized: tuple[list[Fit], list[float]], zone: Edges, align: float, *, spreads: bool
    ) -> Spots:
        """With room to spare, a logo and small print go to the ends, and the rest stays together in the middle."""
        fits, gaps = sized
        gaps, spots = [0.0, *gaps, 0.0], {}
        spare = zone[3] - zone[1] - _height(sized)
        ends = [one.element.role in ("logo", "small_print") and spreads for one in column]
        first = ends.index(False) if False in ends else 0
        last = len(ends) - ends[::-1].index(False) if False in ends else len(ends)
        gaps[first] += spare / 2
        gaps[last] += spare / 2
        top = zone[1]
        for part, fit, gap in zip(column, fits, gaps, strict=False):
            width = zone[2] - zone[0] if part.kind is Kind.COPY else fit.width
            left, top = zone[0] + align * (zone[2] - zone[0] - width), top + gap
            spots[part] = np.array([left, top, left + width, top + fit.height]), fit if fit.size else None
            top += fit.height
        return spots

    @property
    def _cluster(self) -> Edges:
        """The pictures. With a shape of their own, they take what follows them and lies on them along."""
        own = [one.edges for one in self.pictures]
        if not self.is_rigid:
            return hull(np.array(own)).clip(0, np.tile(self.page[2:], 2))
        badges = [one.edges for one in self.riders if one.element.role != "logo"]
        return hull(np.array([*own, *badges, *(inked(other) for one in self.pictures for other in one.followers)]))

    @property
    def _scrims(self) -> list[Element]:
        """What lay between the photograph and the headline."""
        lead = self.lead
        followers = lead.host.followers if lead and lead.host and lead.host.is_picture else []
        return [one for one in followers if lead and holds(edges_of(one), lead.edges)]

    @property
    def _bleeds(self) -> bool:
        return not self.is_rigid and bool((np.abs(self._cluster - self.page) <= TOUCH).sum() >= 2)

    @property
    def _aspect(self) -> float:
        width, height = self._cluster[2:] - self._cluster[:2]
        return float(width / height)

    def _shape_cost(self, picture: Edges) -> float:
        """Few photographs bear a very narrow crop."""
        aspect = (picture[2] - picture[0]) / (picture[3] - picture[1])
        return 0 if self.is_rigid else 0.5 * max(math.log(0.72 / aspect), math.log(aspect / 1.7), 0)

    def _stacked(self, column: Column, scale: float, has_picture: bool) -> _Draft | None:
        """The picture takes the height that the copy above and below it leaves."""
        safe, width = self.safe, self.safe[2] - self.safe[0]
        lines = 3 if self.new[0] < 0.4 * self.new[1] else 2
        if not has_picture:
            sized = self._column(column, scale, width, lines)
            if not sized or _height(sized) > safe[3] - safe[1]:
                return None
            return _Draft(0, scale, self._set(column, sized, safe, self.align, spreads=True), None, self.whole)
        cluster, gap = self._cluster, 1.15 * self.margin
        is_beside = (
            self.lead is not None and shared(self.lead.edges, cluster)[1] > 0 and not overlap(self.lead.edges, cluster)
        )
        count = (
            0
            if is_beside and self._bleeds
            else sum(
                centre(one.edges)[1] < (cluster[1] if is_beside else centre(cluster)[1])
                or (is_beside and one is column[0] and one.own.role == "logo")
                for one in column
            )
        )
        groups = column[:count], column[count:]
        above, below = (self._column(group, scale, width, lines) for group in groups)
        if above is None or below is None:
            return None
        outer = self.whole if self._bleeds else safe
        top = safe[1] + _height(above) + gap if groups[0] else outer[1]
        bottom = safe[3] - _height(below) - gap if groups[1] else outer[3]
        across = outer[2] - outer[0]
        height = min(bottom - top, across / (self._aspect if self.is_rigid else _TALLEST_FRAME))
        if height < min(_LEAST_PICTURE * self.new[1], 0.8 * across / self._aspect):
            return None
        spare, is_lead_above = bottom - top - height, self.lead in groups[0]
        # The copy's side takes what is spare, but for a part of it around a picture that floats.
        air = 0 if self._bleeds else spare / (2.5 if self.lead and self.lead.host in self.panels else 4)
        top += spare - air if is_lead_above else air
        picture = np.array([outer[0], top, outer[2], top + height])
        if self.is_rigid:
            picture = around(centre(picture), (height * self._aspect, height))
        spots: Spots = {}
        zones = (np.array([*safe[:3], top - gap]), np.array([safe[0], top + height + gap, *safe[2:]]))
        for group, sized, zone in zip(groups, (above, below), zones, strict=True):
            if group:
                align = self.align if self.lead in group else self._own_align(group[0])
                spots |= self._set(group, sized, zone, align, spreads=True)
        wanted = min(0.5 * self.new[1], across / (self._aspect if self.is_rigid else 0.7))
        cost = 0.9 * max(math.log(wanted / height), 0) + self._shape_cost(picture)
        side = np.array([*self.whole[:3], top] if is_lead_above else [0, top + height, *self.whole[2:]])
        return _Draft(cost, scale, spots, picture, side)

    def _own_align(self, part: Part) -> float:
        return float(np.digitize(centre(inked(part.own))[0] / self.page[2], (0.42, 0.58)) / 2)

    def _picture_widths(self) -> list[float]:
        height = self.whole[3] - self.whole[1] if self._bleeds else self.safe[3] - self.safe[1]
        if self.is_rigid:
            return [min(height * self._aspect, share * self.new[0]) for share in (0.48, 0.38)]
        return list(
            {min(share * self.new[0], aspect * height) for share, aspect in ((0.5, 1.7), (0.42, 1.35), (0.34, 1))}
        )

    def _plans(self, column: Column) -> list[list[Column]]:
        """The ways to divide a strip's copy into columns."""
        logos = [one for one in column if one.element.role == "logo"]
        buttons = [one for one in column if one.element.role == "button"]
        prices = [one for one in column if one.element.role == "price" or any(text.text for text in one.followers)]
        prices = [one for one in prices if one is not self.lead and one not in buttons]
        copy = [one for one in column if one not in (*logos, *buttons, *prices)]
        branded = [one for one in column if one in (*logos, *copy)]
        each = [[one] for one in (*prices, *buttons)]
        plans = [
            [column],
            [branded, *each],
            [branded, prices + buttons],
            [logos, copy, *each],
            [logos, copy, prices + buttons],
            [copy, *([one] for one in prices), logos + buttons],
        ]
        if any(one.host in self.panels and (not self.lead or one.host is not self.lead.host) for one in logos):
            plans = [plan for plan in plans if logos in plan]  # its own ground needs a column of its own
        return [
            list(map(list, plan)) for plan in dict.fromkeys(tuple(map(tuple, filter(None, plan))) for plan in plans)
        ]

    def _beside(self, plan: list[Column], scale: float, width: float) -> _Draft | None:
        zone, side, picture, cost = self.safe.copy(), self.whole.copy(), None, 0.0
        is_strip = self.new[0] > _STRIP * self.new[1]
        gap = (1.4 if is_strip else 1.1) * self.margin
        if is_strip:
            zone[::2] += 0.4 * self.margin * np.array([1, -1])
        if width:
            off = centre(self._cluster)[0] - (centre(inked(self.lead.own))[0] if self.lead else 0)
            is_beside = self.lead is not None and shared(self.lead.edges, self._cluster)[0] <= 0
            is_right = off > 0 if is_beside else self.is_rtl == is_strip
            picture = (self.whole if self._bleeds else self.safe).copy()
            picture[0 if is_right else 2] = picture[2] - width if is_right else picture[0] + width
            if self.is_rigid:
                picture = around(centre(picture), (width, width / self._aspect))
            zone[2 if is_right else 0] = picture[0] - gap if is_right else picture[2] + gap
            side[2 if is_right else 0] = picture[0 if is_right else 2]
            cost = 0.45 * math.log(max(self._picture_widths()) / width) + self._shape_cost(picture)
        main = next((one for one in plan if self.lead in one), plan[0] if plan else [])
        widths = []
        for column in plan:
            sized = None if column is main else self._column(column, scale, 0.4 * (zone[2] - zone[0]), 1)
            if sized is None and column is not main:
                return None
            widths.append(max(fit.width for fit in sized[0]) + 0.1 if sized else 0)
        rest = zone[2] - zone[0] - sum(widths) - gap * (len(plan) - 1)
        spots: Spots = {}
        left = zone[0]
        if len(plan) > 1 and rest > 0 and (free := self._column(main, scale, rest)):  # columns share what is spare
            more = min((rest - max(fit.width for fit in free[0]) - 1) / len(plan), 2 * gap)
            gap, rest = gap + max(more, 0), rest - max(more, 0) * (len(plan) - 1)
        cost += _LOGO_ON_BUTTON * any({"logo", "button"} == {one.own.role for one in column} for column in plan)
        for column, own in list(zip(plan, widths, strict=True))[:: -1 if self.is_rtl else 1]:
            options = (self._column(column, scale, own or rest, lines) for lines in (2, 1)) if rest > 0 else ()
            if not (sized := next((one for one in options if one and _height(one) <= zone[3] - zone[1]), None)):
                return None
            room = np.array([left, zone[1], left + (own or rest), zone[3]])
            spots |= self._set(column, sized, room, self.align if column is main else 0.5, spreads=not is_strip)
            left = room[2] + gap
            cost += is_strip * (column is main) * max(_height(sized) / (zone[3] - zone[1]) - 0.8, 0)
        return _Draft(cost, scale, spots, picture, side)

    def _with_riders(self, draft: _Draft, riders: Sequence[Part]) -> _Draft | None:
        """Each keeps its place on the picture, if it hides little of it and nothing else."""
        spots, picture = dict(draft.spots), draft.picture
        for part in riders:
            assert picture is not None
            size, cluster = picture[2:] - picture[:2], self._cluster
            scale = (
                size[0] / (cluster[2] - cluster[0])
                if self.is_rigid
                else min(draft.scale, 0.33 * size.min() / part.size.min())
            )
            if not (fit := self._fit(part, float(scale), 0.85 * size[0], 1)):
                return None
            own = np.array([fit.width, fit.height])
            if (
                own.prod() > 0.2 * size.prod()
                or own[1] > 0.5 * size[1]
                or (part.own.role == "logo" and own[1] > 0.2 * size[1])
            ):
                return None
            middle = centre(mapped(part.edges, cluster, picture))
            for axis, side in product((0, 1), (0, 2)):
                inset = part.edges[axis + side] - cluster[axis + side]
                is_near = abs(inset) < 0.15 * (cluster[axis + 2] - cluster[axis])
                if is_near and not self.is_rigid and part.size[axis] < 0.5 * (cluster[axis + 2] - cluster[axis]):
                    middle[axis] = picture[axis + side] + (inset / part.size[axis] + (1 - side) / 2) * own[axis]
            limits = self.safe + (0 if part.own.role == "logo" else 0.45 * self.margin) * OUTWARDS
            edges = around(middle.clip(limits[:2] + own / 2, limits[2:] - own / 2), own)
            for other, _ in spots.values():
                if (depths := shared(edges + 0.3 * self.margin * OUTWARDS, other)).min() > 0:
                    axis = int(depths.argmin())
                    edges[axis::2] += depths[axis] * np.sign(centre(edges) - centre(other))[axis]
            if not holds(limits, edges) or any(overlap(edges, other) for other, _ in spots.values()):
                return None
            spots[part] = edges, fit if fit.size else None
        return replace(draft, spots=spots)

    def _placed(self, spots: Spots, scale: float, align: float) -> list[Element]:
        elements, name = [], next(name for name, share in ALIGNS.items() if share == align)
        for part, (edges, fit) in spots.items():
            own = replace(part, element=restyled(part.element, align=name)) if part.kind is Kind.COPY else part
            elements += placed(own, fit, edges, scale)
        return elements

    def _drawn(self, draft: _Draft) -> list[Element]:
        elements = [*self.bands, *self._placed(draft.spots, draft.scale, self.align)]
        # Copy that lay on the photograph still does, unless that would leave only a sliver of it.
        is_behind = self.lead is not None and self.lead.host in self.pictures and self._bleeds
        if draft.picture is not None and is_behind and _TALLEST_BEHIND < self.new[0] / self.new[1] < _WIDE:
            draft = replace(draft, picture=self.whole)
        taken = [inked(one) for one in elements]
        if draft.picture is not None:
            for part in (*self.pictures, *(one for one in self.riders if one not in self.flow)):
                edges = mapped(
                    part.edges.clip(0, np.tile(self.page[2:], 2)) if self._bleeds else part.edges,
                    self._cluster,
                    draft.picture,
                )
                if part.kind is not Kind.FRAME:
                    edges = around(centre(edges), part.size * ((edges[2:] - edges[:2]) / part.size).min())
                if self.new[0] >= _WIDE * self.new[1]:
                    part = replace(part, followers=[one for one in part.followers if one not in self._scrims])
                if part.is_picture or not any(overlap(edges, one) for one in taken):
                    elements += placed(part, None, edges, min(draft.scale, self.target))
        for panel in self.panels:
            elements = _on_panel(self._panel(panel, draft), elements, draft)
        for part in self.decor:
            edges = self._decor(part, draft)
            is_free = not any(overlap(edges, one) for one in taken)
            if draft.picture is not None and not overlap(part.edges, self._cluster):
                is_free = is_free and not overlap(edges, draft.picture)
            if is_free or self._is_ground(part) or (self.lead and overlap(part.edges, self.lead.edges)):
                elements += placed(part, None, edges, draft.scale)
        return elements

    def _panel(self, panel: Part, draft: _Draft) -> list[Element]:
        """The headline's panel is the ground of all the copy. Any other stays under what it carried."""
        carried = [edges for part, (edges, _) in draft.spots.items() if part.host is panel]
        if not carried:
            return []
        bleeds = np.abs(panel.edges.clip(0, np.tile(self.page[2:], 2)) - self.page) <= TOUCH
        if self.lead and self.lead.host is panel:
            is_card = not bleeds.any() and not self._bleeds
            edges = draft.zone - is_card * 0.4 * self.margin * OUTWARDS
            if not is_card and not self._bleeds and draft.picture is not None:
                edges = edges - 0.5 * self.margin * OUTWARDS * (edges != self.whole)
            if is_card and self.new[0] <= _STRIP * self.new[1]:  # it is no higher than its copy needs
                snug = edges.copy()
                snug[1::2] = (hull(np.array(carried)) + 0.75 * self.margin * OUTWARDS)[1::2].clip(*edges[1::2])
                if all(holds(snug, own) or not overlap(snug, own) for own, _ in draft.spots.values()):
                    edges = snug
            shape = {"shape": "rectangle", "rotation": None} | ({} if is_card else {"radius": 0})
            panel = replace(panel, kind=Kind.PANEL, element=restyled(panel.element, **shape))
        else:
            if self.new[0] > _STRIP * self.new[1] and all(one.element.text for one in self.flow if one.host is panel):
                return []
            edges = hull(np.array(carried)) + 0.7 * self.margin * OUTWARDS
            others = [own for part, (own, _) in draft.spots.items() if part.host is not panel]
            others += [] if draft.picture is None or overlap(edges, draft.picture) else [draft.picture]
            for side in (1, 3, 0, 2) if bleeds.any() else ():
                wider = edges.copy()
                wider[side] = self.whole[side]
                if not any(overlap(wider, one) for one in others):
                    edges = wider
            if any(overlap(edges, one) for one in others):
                return []
        return placed(panel, None, edges, draft.scale)

    def _decor(self, part: Part, draft: _Draft) -> Edges:
        """It keeps its distance to the nearer edges. What spanned the ad spans the canvas."""
        scale = min(draft.scale, self.new.min() / self.page[2:].min() * 1.3)
        edges = np.zeros(4)
        for axis in (0, 1):
            before, after = part.edges[axis], self.page[axis + 2] - part.edges[axis + 2]
            if (part.kind is Kind.PANEL or part.is_picture) and part.size[axis] > 0.6 * self.page[axis + 2]:
                insets = np.minimum(scale * np.array([before, after]), 0.45 * self.margin)
                edges[axis::2] = insets[0], self.new[axis] - insets[1]
            else:
                share = 0.5 if abs(before - after) < 0.1 * self.page[axis + 2] else float(before > after)
                edges[axis::2] = scale * part.edges[axis::2] + share * (self.new[axis] - scale * self.page[axis + 2])
        return edges


def _on_panel(panel: list[Element], elements: list[Element], draft: _Draft) -> list[Element]:
    """A logo or a badge may now be on a panel that the ad has above it. It is raised, with what follows it."""
    top = max((style_of(one).layer or 0 for one in panel), default=0)
    on_it = [part for part, (edges, _) in draft.spots.items() if panel and overlap(edges, edges_of(panel[0]))]
    lifts = dict[str | None, int]()
    for part in on_it:
        own = (part.element, *part.followers)
        lift = top + 1 - min(style_of(one).layer or 0 for one in own)
        lifts |= {one.id: lift for one in own if lift > 0}
    raised = (
        restyled(one, layer=(style_of(one).layer or 0) + lifts[one.id]) if one.id in lifts else one for one in elements
    )
    return [*raised, *panel]


def _height(sized: tuple[list[Fit], list[float]]) -> float:
    return sum(fit.height for fit in sized[0]) + sum(sized[1])


def _unbroken(part: Part) -> Part:
    """The headline's own line breaks were for another width."""
    if part.element.role == "headline" and part.element.text and part.element.text == part.own.text:
        part.element = part.element.model_copy(update={"text": " ".join(part.element.text.splitlines())})
    return part
