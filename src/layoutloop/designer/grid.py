"""Sets a brief on a plain typographic grid: the logo, and then the copy in reading order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from layoutloop.designer.blocks import Boxes, in_row, mirrored, moved, placed, size_of
from layoutloop.designer.divisions import INWARDS, Division, clear_of, safe_area, zone_gap
from layoutloop.designer.inspection import anchor_shares
from layoutloop.designer.sizing import TypeScale
from layoutloop.designer.stacking import GAPS, OFFER, Stacker
from layoutloop.export.drawing import ALIGNS
from layoutloop.export.roles import captions, logo_places, product_places
from layoutloop.kit.brand import is_strip
from layoutloop.layout.geometry import Edges, areas, from_boxes, hull, shared_spans, to_box
from layoutloop.layout.records import DOCUMENT, Box, Look
from layoutloop.layout.relations import numbered

_LARGEST_HEADLINE, _SMALLER_HEADLINES = 1.15, (0.72, 0.5)
_LEAST_BAND = 0.15
# Of the safe area. Copy goes on a photograph that leaves less beside it.
_LEAST_BESIDE = 0.1
_TILED = 0.8
_WIDE_ROOM, _LOOSE_ROOM = 1.7, 0.25


@dataclass(frozen=True)
class Setting:
    """One way to set the copy and the logo. `oddness` is 0 for the usual way. `fill` is its share of the room."""

    boxes: Boxes
    headline: float
    align: float
    oddness: float
    fill: float


@dataclass(frozen=True)
class Grid:
    """`boldness` scales the largest headline that is tried."""

    scale: TypeScale
    boldness: float = 1.0

    @cached_property
    def stacker(self) -> Stacker:
        return Stacker(self.scale)

    @cached_property
    def _free(self) -> set[int]:
        return {place for place, one in enumerate(self.scale.brief.elements) if one.box is None}

    @cached_property
    def logos(self) -> list[int]:
        """And badges, which stand in the same row."""
        brief = self.scale.brief
        badges = [place for place, role in enumerate(brief.roles) if role == "ornament" and brief.elements[place].image]
        return [place for place in (*logo_places(brief), *badges) if place in self._free]

    @cached_property
    def band(self) -> Box | None:
        """A large locked container that is there for the free copy."""
        brief = self.scale.brief
        plates = (one for one, role in zip(brief.elements, brief.roles, strict=True) if role == "container")
        least = _LEAST_BAND * brief.canvas.width * brief.canvas.height
        return next((one.box for one in plates if one.box and one.box[2] * one.box[3] >= least), None)

    @cached_property
    def products(self) -> list[int]:
        brief = self.scale.brief
        return [place for place in product_places(brief) if place in self._free and brief.elements[place].image]

    @cached_property
    def captions(self) -> dict[int, list[int]]:
        found = captions(self.scale.brief, self.scale.roles)
        return {one: [text for text in found.get(one, ()) if text in self._free] for one in self.products}

    @cached_property
    def copy(self) -> list[int]:
        aside = {text for texts in self.captions.values() for text in texts}
        return [place for place in self.scale.roles if place in self._free - aside - {*self.logos, *self.products}]

    @property
    def applies(self) -> bool:
        """Only a model can place an element that has no content, or choose elements."""
        brief, known = self.scale.brief, {*self.scale.roles, *self.logos, *self.products}
        has_content = any(one.has_content for one in brief.elements)
        return has_content and self._free <= known and not brief.is_open and brief.domain != DOCUMENT

    @cached_property
    def margin(self) -> float:
        return self.scale.brand.margin_on(self.scale.brief.canvas)

    @property
    def _look(self) -> Look:
        return self.scale.brief.canvas.look or Look()

    def clear(self, area: Edges, *more: Box) -> Edges:
        """What is left of it beside the zones, the locked boxes and `more`."""
        brief = self.scale.brief
        area = clear_of(area, from_boxes(brief.canvas.keep_clear or ()), zone_gap(brief.canvas, self.margin))
        return clear_of(area, from_boxes([*self._obstacles, *more]), self.margin / 2)

    @cached_property
    def _obstacles(self) -> list[Box]:
        """The locked boxes. Photos that lie side by side count as one."""
        brief = self.scale.brief
        locked = [(one.box, role) for one, role in zip(brief.elements, brief.roles, strict=True) if one.box]
        photos = from_boxes([box for box, role in locked if role == "photo"])
        if len(photos) > 1 and areas(photos).sum() >= _TILED * areas(hull(photos)[None])[0]:
            photos = hull(photos)[None]
        safe = safe_area(brief.canvas, self.margin)
        beside = (to_box(one) for one in photos if self.has_room_in(clear_of(safe, one[None])))
        return [*beside, *(box for box, role in locked if role != "photo" and box != self.band)]

    def has_room_in(self, beside_photograph: Edges) -> bool:
        room, safe = areas(np.array([beside_photograph, safe_area(self.scale.brief.canvas, self.margin)]))
        return bool(room >= _LEAST_BESIDE * safe)

    def settings(self, division: Division) -> Iterator[Setting]:
        """None where the copy does not fit at the least size of type."""
        start = float(self.scale.is_rtl)
        aligns = [ALIGNS[self._look.align]] if self._look.align else [start, 0.5, 1 - start]
        if is_strip(self.scale.brief.canvas):
            yield from self._strips(self.clear(division.copy), aligns[0])
            return
        for align in aligns:
            logos = self._logo_row(division, align)
            rooms = [self._beside_logo(room, logos) for room in (division.copy, division.offer) if room is not None]
            oddness = 0 if align == start else 0.6 if align == 0.5 else 1.0
            is_wide = len(rooms) == 1 and to_box(rooms[0])[2] > _WIDE_ROOM * to_box(rooms[0])[3] and align == start
            for form in (self._column, *([self._two_columns] if is_wide else [])):
                for headline in self._fitting(partial(form, rooms, align, 0.5), bool(self.copy)):
                    boxes = form(rooms, align, 0.5, headline, True) or {}
                    fill = self._fill(boxes, rooms)
                    yield Setting(boxes | logos, headline, align, oddness + 0.3 * (form != self._column), fill)
                    if form == self._column and len(rooms) == 1 and boxes and self._is_loose(boxes, rooms[0]):
                        for down in (0, 1):
                            shifted = self._column(rooms, align, down, headline, True) or {}
                            yield Setting(shifted | logos, headline, align, oddness + 0.3, fill)

    def _fitting(self, setting_at: Callable[[float], Boxes | None], is_varied: bool) -> list[float]:
        """The largest headline that fits, and smaller ones for a team that likes them so."""
        sizes = self.scale.headlines(_LARGEST_HEADLINE * self.boldness * self.scale.bold_headline)
        if setting_at(sizes[-1]) is None:
            return []
        largest = next(size for size in sizes if setting_at(size) is not None)
        smaller = (share * largest for share in _SMALLER_HEADLINES if is_varied)
        return [largest, *(size for size in smaller if size >= sizes[-1] and setting_at(size) is not None)]

    def _fill(self, boxes: Boxes, rooms: Sequence[Edges]) -> float:
        if not boxes:
            return 1.0
        used = areas(hull(from_boxes(list(boxes.values())))[None])[0]
        return float(used / areas(hull(np.array(rooms))[None])[0])

    def _is_loose(self, boxes: Boxes, room: Edges) -> bool:
        return sum(box[3] for box in boxes.values()) < (1 - 2 * _LOOSE_ROOM) * (room[3] - room[1])

    def _logo_row(self, division: Division, align: float) -> Boxes:
        """At the look's anchor, or else at the top of the copy's room. A relation may ask for the bottom."""
        lower = {one for one, name, _ in numbered(self.scale.brief) if name in ("bottom", "below")}
        lower |= {other for _, name, other in numbered(self.scale.brief) if name == "above"}
        room, shares = self.clear(division.copy), (align, float(bool(lower & set(self.logos))))
        size = to_box(room)[2:]
        sizes = {place: self.scale.logo(place, (size[0] / len(self.logos), size[1])) for place in self.logos}
        if self._look.logo:
            room, shares = safe_area(self.scale.brief.canvas, self.margin), anchor_shares(self._look.logo)
        row = in_row(sizes, self.margin / 2)
        row = placed(mirrored(row) if shares[0] == 1 else row, room, *shares)
        if row and (self.clear(taken := hull(from_boxes(list(row.values())))) != taken).any():
            return placed(row, self.clear(room), *shares)
        return row

    def _beside_logo(self, room: Edges, logos: Boxes) -> Edges:
        """Copy stands above or below a logo, so that the two share their edge."""
        room = room.copy()
        locked = [self.scale.brief.elements[place].box for place in logo_places(self.scale.brief)]
        for logo in from_boxes([*logos.values(), *filter(None, locked)]) - 0.6 * self.margin * INWARDS:
            if shared_spans(room[None], logo[None]).min() > 0:
                side = 1 if logo[1] + logo[3] < room[1] + room[3] else 3
                room[side] = np.clip(logo[4 - side], room[1], room[3])
                own = logo + 0.6 * self.margin * INWARDS
                room[::2] = np.where(np.abs(own[::2] - room[::2]) < self.margin / 2, own[::2], room[::2])
        return self.clear(room)

    @cached_property
    def _parts(self) -> tuple[list[int], list[int], list[int]]:
        """The message, the offer and the small print. The offer is the prices and buttons that end the copy."""
        roles = self.scale.roles
        small = [place for place in self.copy if roles[place] == "small_print"]
        message = [place for place in self.copy if place not in small]
        offer: list[int] = []
        while len(message) > 1 and roles[message[-1]] in OFFER:
            offer.insert(0, message.pop())
        return message, offer, small

    def _column(
        self, rooms: Sequence[Edges], align: float, down: float, headline: float, is_even: bool = False
    ) -> Boxes | None:
        """With two rooms, the offer and the small print take the second."""
        message, offer, small = self._parts
        groups = [self.copy] if len(rooms) == 1 else [message, offer + small]
        boxes = Boxes()
        for places, room in zip(groups, rooms, strict=True):
            width, height = to_box(room)[2:]
            stack = self.stacker.stack(places, headline, width, align, is_even)
            if stack is None or size_of(stack)[1] > height or (not places and len(rooms) > 1):
                return None
            spare = height - size_of(stack)[1]
            if len(rooms) == 1 and small and places != small and down == 0.5 and spare > 2.5 * self.margin:
                foot = {place: stack.pop(place) for place in small}
                boxes |= placed(foot, room, align, 1)
                room = room - (0, 0, 0, size_of(foot)[1] + self.margin / 2)
            boxes |= placed(stack, room, align, down)
        return boxes

    def _two_columns(
        self, rooms: Sequence[Edges], align: float, down: float, headline: float, is_even: bool = False
    ) -> Boxes | None:
        """The offer stands beside the message, on its last line, and the small print below both."""
        (message, offer, small), (width, height) = self._parts, to_box(rooms[0])[2:]
        right = self.stacker.stack(offer, headline, 0.4 * width, 1, is_even)
        if not right:
            return None
        left = self.stacker.stack(message, headline, width - size_of(right)[0] - self.margin, 0, is_even)
        foot = self.stacker.stack(small, headline, width, 0, is_even)
        if not left or foot is None:
            return None
        upper = max(size_of(left)[1], size_of(right)[1])
        lower = upper + bool(foot) * (
            GAPS["small_print"] * self.scale.type_size("subline", headline) + size_of(foot)[1]
        )
        if lower > height:
            return None
        area = np.array([0, 0, width, upper])
        boxes = placed(left, area, 0, float(upper == size_of(left)[1]) / 2) | placed(right, area, 1, 1)
        boxes |= placed(foot, np.array([0, 0, width, lower]), 0, 1)
        return placed(mirrored(boxes) if align else boxes, rooms[0], align, down)

    def _strips(self, room: Edges, align: float) -> Iterator[Setting]:
        """Tight gaps and a tight button only where the headline would else be no larger than the rest."""
        for is_tight in (False, True):
            largest = 0.0
            for is_stacked in (False, True):
                row = partial(self._row, room, align, is_stacked, is_tight)
                for headline in self._fitting(row, is_varied=False):
                    largest = max(largest, headline)
                    yield Setting(row(headline, True) or {}, headline, align, is_stacked + 0.3 * is_tight, 1.0)
            if largest > 1.3 * self.scale.least:
                return

    def _row(
        self, room: Edges, align: float, is_stacked: bool, is_tight: bool, headline: float, is_even: bool = False
    ) -> Boxes | None:
        """The logo, the message and the offer side by side. The small print goes below the message and the offer."""
        (message, offer, small), (width, height) = self._parts, to_box(room)[2:]
        gap, is_rtl = self.margin * (1.1 if is_tight else 1.6), self.scale.is_rtl
        logos = in_row({place: self.scale.logo(place, (width / 5, height)) for place in self.logos}, gap)
        start = size_of(logos)[0] + gap if logos else 0.0
        foot = self.stacker.stack(small, headline, width - start, 0, is_even)
        stacks = [
            self.stacker.stack(places, headline, width, 0.5, is_even, is_tight=is_tight)
            for places in ([offer] if is_stacked else [[one] for one in offer])
        ]
        if foot is None or None in stacks:
            return None
        area, boxes = np.array([start, 0, width, height - size_of(foot)[1]]), Boxes()
        for stack in filter(None, reversed(stacks)):
            boxes |= placed(stack, area, 1, 0.5)
            area[2] -= size_of(stack)[0] + gap
        lead = self.stacker.stack(
            message, headline, max(area[2] - area[0], 1), abs(align - is_rtl), is_even, is_tight=True
        )
        if (
            lead is None
            or area[2] < area[0]
            or any(size_of(one or {})[1] > area[3] for one in (lead, *stacks))
            or size_of(logos)[1] > height
        ):
            return None
        boxes |= placed(lead, area, abs(align - is_rtl), 0.5) | placed(foot, np.array([start, 0, width, height]), 0, 1)
        is_logo_last = self._look.logo is not None and self._look.logo.endswith("right") != is_rtl
        if is_logo_last:
            boxes = moved(boxes, -start, 0)
        boxes |= placed(logos, np.array([0, 0, width, height]), float(is_logo_last), 0.5)
        return moved(mirrored(boxes, width) if is_rtl else boxes, *room[:2])
