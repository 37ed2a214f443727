"""Lays an ad out anew for a far shape: its picture beside or between its copy, in the ad's order and styles."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from layoutloop.adapting.backing import Draft, decor, under_copy, with_panel
from layoutloop.adapting.columns import A_LINE, Compositor, Spots
from layoutloop.adapting.copyfitting import TooLong, least_size, placed
from layoutloop.adapting.grouping import Groups
from layoutloop.adapting.parts import (
    OUTWARDS,
    Kind,
    Part,
    around,
    centre,
    holds,
    inked,
    mapped,
    overlap,
    restyled,
    shared,
)
from layoutloop.adapting.scaling import EXPENDABLE, flatness, omissions, small_canvas_boost
from layoutloop.errors import UserError
from layoutloop.export.drawing import ALIGNS
from layoutloop.layout.geometry import Edges
from layoutloop.layout.records import Element

# Costs, of which 0.1 is worth 10% of the type's size.
_WITHOUT_PICTURE, _WITHOUT_BUTTON, _OFF_PICTURE, _HOLE = 1.3, 1.5, 0.25, 1.6
# Leaving copy out costs this many times as much on a canvas whose mean side has over so many pixels.
_ON_LARGE, _LARGE = 6, 600
_SCALES = (1.3, 1.15, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4)
# Wider than the first, the picture stands beside the copy. Wider than the second, the copy has several columns.
_WIDE, _STRIP = 1.15, 3.0
_TALLEST_FRAME, _LEAST_PICTURE, _TO_THE_ENDS = 0.56, 0.24, 0.33
_NARROWER = 0.7  # a subject bears a cut at its sides better than one at its top
_CARD_ON_PICTURE = (0.45, 2.1)  # the canvas's aspects at which a card leaves enough of a photograph behind it


class Reflow:
    """`page` is the ad's size and `new` the canvas's. Nothing but pictures and grounds may leave `safe`."""

    def __init__(self, parts: list[Part], page: NDArray[np.float64], new: NDArray[np.float64], safe: Edges) -> None:
        self.ad = ad = Groups(parts, np.hstack([(0, 0), page]))
        self.new, self.whole, self.mean = new, np.hstack([(0, 0), new]), math.sqrt(new.prod())
        self.aspect, boost = new[0] / new[1], small_canvas_boost(page, new)
        self.is_strip = self.aspect > _STRIP
        self.target = min(boost * self.mean / math.sqrt(page.prod()), 1.33 * boost * new[0] / page[0])
        self.target *= 1.15 if self.is_strip else 1
        gaps = [min(*one.edges[:2], *(page - one.edges[2:])) for one in ad.flow if one.host in (None, *ad.pictures)]
        share = float(np.clip(np.median(gaps or [0]) / page.min(), 0.06, 0.09))
        self.margin = min(share * self.mean, 0.085 * new[0], 0.12 * new[1])
        self.gap = min(share * self.mean, 0.12 * new[1])  # from top to bottom, where a narrow canvas has more room
        inner = self.whole - np.tile([self.margin, self.gap], 2) * OUTWARDS
        self.safe = np.minimum(inner * OUTWARDS, safe * OUTWARDS) * OUTWARDS
        host = ad.lead and ad.lead.host
        self.cards = [one for one in ad.panels if not (self.is_strip or ad.sides_reached(one.edges).any())]
        if host in self.cards and host and host.host in ad.pictures:
            if _CARD_ON_PICTURE[0] < self.aspect < _CARD_ON_PICTURE[1]:
                host = host.host
            else:
                self.cards.remove(host)
        # Copy that lay on the photograph still does, if the whole canvas can hold its subject.
        least, most = host.aspects if host else (0, np.inf)
        self.is_behind = ad.bleeds and host in ad.pictures and _NARROWER * least <= self.aspect <= most
        self.padding = 0.7 * self.margin
        self.compositor, self.flow = Compositor(ad, new, self.cards, self.padding), [*ad.flow]
        self.bands = [] if self.is_strip else [one for panel in ad.panels[:] for one in self._band(panel, safe)]

    def _band(self, panel: Part, safe: Edges) -> list[Element]:
        """A header or a footer stays one, with what it carries. The rest is laid out in the room that it leaves."""
        carried, reaches = [one for one in self.flow if one.host is panel], self.ad.sides_reached(panel.edges)
        scale = min(self.target, 1.4 * self.new[1] / self.ad.page[3])
        column = self.compositor.column(carried, scale, self.safe[2] - self.safe[0])
        if self.ad.lead in carried or not (column and reaches[::2].all() and reaches[1] != reaches[3]):
            return []
        side, air = 1 if reaches[1] else 3, float(np.clip(0.7 * column.height, 0.25 * self.margin, 0.6 * self.margin))
        inner = safe[side] - OUTWARDS[side] * (column.height + 2 * air)
        zone, edges = self.safe.copy(), self.whole.copy()
        zone[1::2], edges[4 - side] = sorted((safe[side], inner)), inner
        self.whole[side], self.safe[side] = inner, inner - OUTWARDS[side] * 0.8 * self.margin
        self.flow = [one for one in self.flow if one not in carried]
        self.ad.panels.remove(panel)
        spots = column.spots(zone, align := self._own_align(carried[0]), spreads=False)
        return [*placed(panel, None, edges, self.target), *_placed(spots, self.target, align)]

    def elements(self) -> list[Element]:
        costs = {role: cost * (_ON_LARGE if self.mean > _LARGE else 1) for role, cost in EXPENDABLE.items()}
        steps = omissions(self.flow, {"ornament": 0.08, **costs, "button": _WITHOUT_BUTTON})
        options = [(cost, parts, bool(self.ad.pictures)) for cost, parts in steps]
        options += [(cost + _WITHOUT_PICTURE, parts, False) for cost, parts in steps if self.ad.pictures]
        best: Draft | None = None
        for loss, dropped, has_picture in sorted(options, key=lambda option: option[0]):
            if best and loss >= best.cost + 0.15:
                break
            for draft in self._drafts([part for part in self.flow if part not in dropped], has_picture):
                if best is None or loss + draft.cost < best.cost:
                    best = replace(draft, cost=loss + draft.cost)
        if best:
            return self._drawn(best)
        if self.ad.lead is None:
            raise UserError("the ad's parts do not fit on a canvas of this shape; choose a nearer size")
        raise TooLong(self.ad.lead.element)

    def _drafts(self, flow: list[Part], has_picture: bool) -> Iterator[Draft]:
        riding = [one for one in flow if one in self.ad.riders]
        badges = [one for one in riding if one.element.role != "logo"]
        lead = self.ad.lead
        is_in_flow = lead and lead.host in self.ad.pictures  # a logo that lay there with the copy goes where that does
        seatings = [badges if is_in_flow else riding, badges, []] if has_picture and not self.is_strip else [[]]
        for share, riders in product(_SCALES, dict.fromkeys(map(tuple, seatings))):
            scale, parts = share * self.target, [one for one in flow if one not in riders]
            if self.aspect < _WIDE:
                drafts = [self._stacked(parts, scale, has_picture)]
            else:
                widths = self._picture_widths() if has_picture else [0.0]
                drafts = [self._beside(plan, scale, width) for plan in self._plans(parts) for width in widths]
            for draft in drafts:
                if draft and (draft := self._with_riders(draft, riders)):
                    off = _OFF_PICTURE * (len(seatings[0]) - len(riders))
                    yield replace(draft, cost=draft.cost + off + self._type_cost(draft))

    def _type_cost(self, draft: Draft) -> float:
        lead, fits = self.ad.lead, {part: fit for part, (_, fit) in draft.spots.items() if fit}
        cost = 0.2 * abs(math.log(draft.scale / self.target))
        if lead is None:
            return cost
        small = math.log(max((lead.style.size or 0) * self.target, least_size(lead.element, 0)) / fits[lead].size)
        lines = sum(
            max(fit.lines - (2 if part is lead else 1), 0) * (4 if part.kind is Kind.LABEL else 1)
            for part, fit in fits.items()
        )
        sizes = {part: fit.size for part, fit in fits.items()}
        return cost + 0.8 * max(small, 0) + flatness(sizes) + A_LINE * lines

    def _shape_cost(self, width: float, height: float) -> float:
        """A frame that does not hold its subject cuts it, and few photographs bear a very narrow one."""
        if self.ad.is_rigid:
            return 0
        (least, most), aspect = self.ad.aspects, width / height
        cut = 1.5 * math.log(max(least / aspect, aspect / most, 1))
        return cut + 0.4 * math.log(max(0.7 / aspect, aspect / 1.7, 1))

    def _own_align(self, part: Part) -> float:
        return float(np.digitize(centre(inked(part.own))[0] / self.ad.page[2], (0.42, 0.58)) / 2)

    def _stacked(self, parts: list[Part], scale: float, has_picture: bool) -> Draft | None:
        """The picture takes the height that the copy above and below it leaves."""
        ad, safe, lines = self.ad, self.safe, 3 if self.aspect < 0.4 else 2
        if not has_picture:
            column = self.compositor.column(parts, scale, safe[2] - safe[0], lines)
            if not column or column.height > safe[3] - safe[1]:
                return None
            return Draft(0, scale, column.spots(safe, ad.align, spreads=True), None, self.whole, (safe,))
        if ad.lead and shared(ad.lead.edges, ad.cluster)[1] > 0 and not overlap(ad.lead.edges, ad.cluster):
            count = int(not ad.bleeds and parts[0].own.role == "logo")  # the copy stood beside the picture
        else:
            count = sum(centre(one.edges)[1] < centre(ad.cluster)[1] for one in parts)
        above, below = (
            self.compositor.column(one, scale, safe[2] - safe[0], lines) for one in (parts[:count], parts[count:])
        )
        if above is None or below is None:
            return None
        gap, outer = 0.9 * self.gap, self.whole if ad.bleeds else safe + ad.is_rigid * 0.5 * self.margin * OUTWARDS
        top = safe[1] + above.height + gap if above.parts else outer[1]
        bottom = safe[3] - below.height - gap if below.parts else outer[3]
        across, least = outer[2] - outer[0], ad.aspects[0] if ad.is_rigid else max(ad.aspects[0], _TALLEST_FRAME)
        height = min(bottom - top, across / least)
        if height < min(_LEAST_PICTURE * self.new[1], 0.8 * across / least):
            return None
        # What is spare goes evenly around the picture and the headline's copy. A picture that bleeds needs none.
        spare, is_lead_above = bottom - top - height, ad.lead in above.parts
        ends = _TO_THE_ENDS * max(spare - 2 * gap, 0) * (not ad.bleeds)  # so that the parts stay together
        safe, air = safe - np.array([0, ends, 0, ends]) * OUTWARDS, (spare - 2 * ends) / 3
        air *= not ad.bleeds or self.is_behind
        top += spare - ends - air if is_lead_above else ends + air
        width = across if ad.bleeds else min(across, height * ad.aspects[1])
        picture = around(np.array([centre(outer)[0], top + height / 2]), (width, height))
        zones = (np.array([*safe[:3], top - gap]), np.array([safe[0], top + height + gap, *safe[2:]]))
        spots = Spots()
        for column, zone, end in zip((above, below), zones, (0, 1), strict=True):
            if ad.lead in column.parts:
                spots |= column.spots(zone, ad.align, spreads=True)
            elif column.parts:
                align = ad.align if self.aspect < 0.4 and ad.align == 0.5 else self._own_align(column.parts[0])
                spots |= column.spots(zone, align, spreads=True, anchor=end)
        cost = 0.9 * math.log(max(min(0.5 * self.new[1], across / max(least, 0.7)) / height, 1))
        cost += self._shape_cost(width, height) + _HOLE * max(spare / self.new[1] - 0.12, 0)
        side = np.array([*self.whole[:3], top] if is_lead_above else [0, top + height, *self.whole[2:]])
        return Draft(cost, scale, spots, picture, side, zones)

    def _picture_widths(self) -> list[float]:
        height = self.whole[3] - self.whole[1] if self.ad.bleeds else self.safe[3] - self.safe[1]
        shapes = ((0.52, 1.7), (0.45, 1.35), (0.36, 1))
        most = self.ad.aspects[1]
        return sorted(
            {
                min(share * self.new[0], height * (most if self.ad.is_rigid else min(aspect, most)))
                for share, aspect in shapes
            }
        )

    def _plans(self, parts: list[Part]) -> list[list[list[Part]]]:
        """The ways to divide the copy into columns. Only a strip has several."""
        if not self.is_strip:
            return [[parts]]
        lead = self.ad.lead
        logos, buttons = ([one for one in parts if one.element.role == role] for role in ("logo", "button"))
        prices = [one for one in parts if one.element.role == "price" or any(text.text for text in one.followers)]
        prices = [one for one in prices if one is not lead and one not in buttons]
        copy = [one for one in parts if one not in (*logos, *buttons, *prices)]
        branded, each = [one for one in parts if one in (*logos, *copy)], [[one] for one in (*prices, *buttons)]
        plans = [
            [logos, copy, *each],
            [logos, copy, prices + buttons],
            [parts],
            [branded, *each],
            [branded, prices + buttons],
        ]
        if any(one.host in self.ad.panels and (not lead or one.host is not lead.host) for one in logos):
            plans = plans[:2]  # its own ground needs a column of its own
        distinct = dict.fromkeys(tuple(map(tuple, filter(None, plan))) for plan in plans)
        return [list(map(list, plan)) for plan in distinct]

    def _beside(self, plan: list[list[Part]], scale: float, width: float) -> Draft | None:
        ad, zone, side, picture, cost = self.ad, self.safe.copy(), self.whole.copy(), None, 0.0
        gap, fitted = (1.4 if self.is_strip else 0.85) * self.margin, self.compositor.column
        zone[::2] += self.is_strip * 0.8 * self.margin * np.array([1, -1])
        if width:
            off = centre(ad.cluster)[0] - (centre(inked(ad.lead.own))[0] if ad.lead else 0)
            is_beside = ad.lead is not None and shared(ad.lead.edges, ad.cluster)[0] <= 0
            near, far = (0, 2) if (off > 0 if is_beside else ad.is_rtl == self.is_strip) else (2, 0)
            picture = (self.whole if ad.bleeds else self.safe).copy()
            picture[near] = picture[far] + OUTWARDS[near] * width
            height = picture[3] - picture[1]
            if not ad.bleeds:
                picture = around(centre(picture), (width, height := min(height, width / max(ad.aspects[0], 0.1))))
            zone[far], side[far] = picture[near] + OUTWARDS[near] * gap, picture[near]
            cost = 0.45 * math.log(max(self._picture_widths()) / width) + self._shape_cost(width, height)
        main = next((one for one in plan if ad.lead in one), plan[0] if plan else [])
        others = [fitted(one, scale, 0.4 * (zone[2] - zone[0]), 1) for one in plan if one is not main]
        rest = zone[2] - zone[0] - sum(one.width + 0.1 + gap for one in others if one)
        if None in others or rest <= 0:
            return None
        if others and (free := fitted(main, scale, rest)):  # the columns share what is spare
            more = float(np.clip((rest - free.width - 1) / (len(plan) + 0.5), 0, 5 * gap))
            gap, rest = gap + more, rest - more * len(plan)
            zone[0] += more / 2
        widths = [one.width + 0.1 for one in others if one]
        widths.insert(plan.index(main) if plan else 0, rest)
        spots, lanes, left, room = Spots(), [], zone[0], zone[3] - zone[1]
        for parts, own in list(zip(plan, widths, strict=False))[:: -1 if ad.is_rtl else 1]:
            options = (fitted(parts, scale, own, lines) for lines in (2, 1))
            if not (column := next((one for one in options if one and one.height <= room), None)):
                return None
            lanes.append(np.array([left, zone[1], left + own, zone[3]]))
            spots |= column.spots(lanes[-1], ad.align if parts is main else 0.5, spreads=not self.is_strip)
            left += own + gap
            cost += (parts is main) * max(column.height / room - (0.8 if self.is_strip else 0.9), 0)
        return Draft(cost, scale, spots, picture, side, tuple(lanes))

    def _with_riders(self, draft: Draft, riders: Sequence[Part]) -> Draft | None:
        """Each keeps its place on the picture, if it hides little of it and nothing else."""
        spots, picture, cluster = dict(draft.spots), draft.picture, self.ad.cluster
        for part in riders:
            assert picture is not None
            size, usual, is_logo = picture[2:] - picture[:2], cluster[2:] - cluster[:2], part.own.role == "logo"
            scale = size[0] / usual[0] if self.ad.is_rigid else min(draft.scale, 0.33 * size.min() / part.size.min())
            if part.style.size:  # or its words fill it
                scale = max(scale, 0.85 * least_size(part.element, 0) / part.style.size)
            if not (fit := self.compositor.fit(part, float(scale), 0.85 * size[0], 1)):
                return None
            own = np.array([fit.width, fit.height])
            if own.prod() > 0.25 * size.prod() or own[1] > (0.2 if is_logo else 0.55) * size[1]:
                return None
            middle = centre(mapped(part.edges, cluster, picture))
            for axis, side in product((0, 1), (0, 2)) if not self.ad.is_rigid else ():
                inset = part.edges[axis + side] - cluster[axis + side]
                if abs(inset) < 0.15 * usual[axis] and part.size[axis] < 0.5 * usual[axis]:
                    middle[axis] = picture[axis + side] + (inset / part.size[axis] + (1 - side) / 2) * own[axis]
            limits = self.safe + (0 if is_logo else 0.45 * self.margin) * OUTWARDS
            edges = around(middle.clip(limits[:2] + own / 2, limits[2:] - own / 2), own)
            for other, _ in spots.values():
                if (depths := shared(edges + 0.3 * self.margin * OUTWARDS, other)).min() > 0:
                    axis = int(depths.argmin())
                    edges[axis::2] += depths[axis] * np.sign(centre(edges) - centre(other))[axis]
            if not holds(limits, edges) or any(overlap(edges, other) for other, _ in spots.values()):
                return None
            spots[part] = edges, fit if fit.size else None
        return replace(draft, spots=spots)

    def _drawn(self, draft: Draft) -> list[Element]:
        ad, marks = self.ad, [*self.bands, *_placed(draft.spots, draft.scale, self.ad.align)]
        elements = [*marks]
        if draft.picture is not None:
            picture = self.whole if self.is_behind else draft.picture
            for part in (*ad.pictures, *(one for one in ad.riders if one not in ad.flow)):
                edges = mapped(
                    part.edges.clip(0, np.tile(ad.page[2:], 2)) if ad.bleeds else part.edges, ad.cluster, picture
                )
                if part.kind is not Kind.FRAME:
                    edges = around(centre(edges), part.size * ((edges[2:] - edges[:2]) / part.size).min())
                if part.is_picture or not any(overlap(edges, inked(one)) for one in marks):
                    scale = min(draft.scale, self.target, ((edges[2:] - edges[:2]) / part.size).max())
                    if part.kind is Kind.FRAME and not ad.bleeds:  # its outline and its turned corners need room too
                        turn, outline = abs(math.sin(math.radians(part.style.rotation or 0))), part.style.outline
                        more = 0.7 * turn * (edges[2:] - edges[:2])[::-1] + scale * (outline.width if outline else 0)
                        edges = edges - np.tile(more / 2, 2) * OUTWARDS
                    elements += placed(part, None, edges, scale)
        for panel in ad.panels:
            is_patch = not (ad.lead and ad.lead.host is panel) and all(
                one.element.text for one in ad.flow if one.host is panel
            )
            under = under_copy(panel, ad, draft, self.whole, self.margin, self.padding * (panel in self.cards))
            if under is not None and not (self.is_strip and is_patch):
                elements = with_panel(panel, under, self.whole, draft, elements)
        return elements + decor(ad, draft, self.new, self.margin, marks)


def _placed(spots: Spots, scale: float, align: float) -> list[Element]:
    elements, name = [], next(name for name, share in ALIGNS.items() if share == align)
    for part, (edges, fit) in spots.items():
        own = replace(part, element=restyled(part.element, align=name)) if part.kind is Kind.COPY else part
        elements += placed(own, fit, edges, scale)
    return elements
