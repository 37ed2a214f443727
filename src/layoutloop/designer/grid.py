"""Sets a brief on a plain typographic grid: the logo, then the copy in reading order, and products in even cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from layoutloop.designer.brand import is_strip
from layoutloop.designer.divisions import INWARDS, Division, clear_of, safe_area, within, zone_gap
from layoutloop.designer.inspection import anchor_shares
from layoutloop.designer.sizing import SPARE, Size, TypeScale, with_aspect
from layoutloop.export.cutouts import cutout
from layoutloop.export.lettering import ALIGNS
from layoutloop.export.roles import captions, logo_places, product_places
from layoutloop.layout.geometry import Edges, areas, from_boxes, hull, shared_spans, to_box
from layoutloop.layout.records import DOCUMENT, Box, Look, Role
from layoutloop.layout.relations import numbered

Boxes = dict[int, Box]

# Above each role, in sizes of the subline's type. A button stands closer to its price.
_GAPS: dict[Role, float] = {
    "headline": 0.4,
    "subline": 0.5,
    "body": 0.4,
    "price": 0.95,
    "button": 1.0,
    "small_print": 0.9,
}
_BUTTON_AFTER_PRICE = 0.55
_OFFER: tuple[Role, ...] = ("price", "button")
_LARGEST_HEADLINE, _SMALLER_HEADLINES = 1.15, (0.72, 0.5)
_MOST_LINES, _SHORT_WORDS = 3, 7
# In characters, and in ems.
_SHORT_PRICE, _ORPHAN = 12, 1.2
_LEAST_BAND = 0.15
_WIDE_ROOM, _LOOSE_ROOM = 1.7, 0.25
_ONE_ROW_BONUS, _MOST_IN_A_ROW, _CELL_FILL, _PRODUCT_FILL = 1.7, 5, 0.88, 0.94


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
    def _captions(self) -> dict[int, list[int]]:
        found = captions(self.scale.brief, self.scale.roles)
        return {one: [text for text in found.get(one, ()) if text in self._free] for one in self.products}

    @cached_property
    def copy(self) -> list[int]:
        aside = {text for texts in self._captions.values() for text in texts}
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

    def _clear(self, area: Edges, *more: Box) -> Edges:
        brief = self.scale.brief
        area = clear_of(area, from_boxes(brief.canvas.keep_clear or ()), zone_gap(brief.canvas, self.margin))
        locked = [one.box for one in brief.elements if one.box and one.box != self.band]
        return clear_of(area, from_boxes([*locked, *more]), self.margin / 2)

    def settings(self, division: Division) -> Iterator[Setting]:
        """None where the copy does not fit at the least size of type."""
        start = float(self.scale.is_rtl)
        aligns = [ALIGNS[self._look.align]] if self._look.align else [start, 0.5, 1 - start]
        if is_strip(self.scale.brief.canvas):
            yield from self._strips(self._clear(division.copy), aligns[0])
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
                            moved = self._column(rooms, align, down, headline, True) or {}
                            yield Setting(moved | logos, headline, align, oddness + 0.3, fill)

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
        room, shares = self._clear(division.copy), (align, float(bool(lower & set(self.logos))))
        size = to_box(room)[2:]
        sizes = {place: self.scale.logo(place, (size[0] / len(self.logos), size[1])) for place in self.logos}
        if self._look.logo:
            room, shares = safe_area(self.scale.brief.canvas, self.margin), anchor_shares(self._look.logo)
        row = _in_row(sizes, self.margin / 2)
        row = _placed(_mirrored(row) if shares[0] == 1 else row, room, *shares)
        if row and (self._clear(taken := hull(from_boxes(list(row.values())))) != taken).any():
            return _placed(row, self._clear(room), *shares)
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
        return self._clear(room)

    def _stack(
        self,
        places: Sequence[int],
        headline: float,
        width: float,
        align: float,
        is_even: bool,
        *,
        is_tight: bool = False,
    ) -> Boxes | None:
        """From the origin down. None if a word is too wide, or the headline breaks into too many lines."""
        roles, unit = self.scale.roles, self.scale.type_size("subline", headline) * (0.3 if is_tight else 1)
        boxes, top, last = Boxes(), 0.0, None
        for place in places:
            across, down = self.scale.box(place, headline, width, is_even=is_even, is_tight=is_tight)
            if across > width + 1e-6 or self._is_choppy(place, headline, width):
                return None
            if last is not None:
                top += unit * (_BUTTON_AFTER_PRICE if (last, roles[place]) == _OFFER else _GAPS[roles[place]])
            boxes[place], top, last = (0, top, across, down), top + down, roles[place]
        widest = max((box[2] for box in boxes.values()), default=0)
        return {place: (align * (widest - box[2]), *box[1:]) for place, box in boxes.items()}

    def _is_choppy(self, place: int, headline: float, width: float) -> bool:
        """More lines read well only if they are more than a word or two each. Copy that must stay may need them."""
        element, role = self.scale.brief.elements[place], self.scale.roles[place]
        matters = element.optional or (role in ("headline", "price") and headline >= 1.5 * self.scale.least)
        if element.size or not matters:
            return False
        measure = width / self.scale.type_size(role, headline) / SPARE
        lines = self.scale.copies[place].wrap(measure)
        most = _MOST_LINES + max(int(measure / _SHORT_WORDS) - (role != "headline"), 0)
        if (role == "price" and len(element.text or "") <= _SHORT_PRICE) or (
            len(lines) > 1 and lines[-1].width < _ORPHAN
        ):
            most = 1
        return len(lines) > max(most, sum(line.ends_paragraph for line in lines))

    def _parts(self) -> tuple[list[int], list[int], list[int]]:
        """The message, the offer and the small print. The offer is the prices and buttons that end the copy."""
        roles = self.scale.roles
        small = [place for place in self.copy if roles[place] == "small_print"]
        message = [place for place in self.copy if place not in small]
        offer: list[int] = []
        while len(message) > 1 and roles[message[-1]] in _OFFER:
            offer.insert(0, message.pop())
        return message, offer, small

    def _column(
        self, rooms: Sequence[Edges], align: float, down: float, headline: float, is_even: bool = False
    ) -> Boxes | None:
        """With two rooms, the offer and the small print take the second."""
        message, offer, small = self._parts()
        groups = [self.copy] if len(rooms) == 1 else [message, offer + small]
        boxes = Boxes()
        for places, room in zip(groups, rooms, strict=True):
            width, height = to_box(room)[2:]
            stack = self._stack(places, headline, width, align, is_even)
            if stack is None or _extent(stack)[1] > height or (not places and len(rooms) > 1):
                return None
            spare = height - _extent(stack)[1]
            if len(rooms) == 1 and small and places != small and down == 0.5 and spare > 2.5 * self.margin:
                foot = {place: stack.pop(place) for place in small}
                boxes |= _placed(foot, room, align, 1)
                room = room - (0, 0, 0, _extent(foot)[1] + self.margin / 2)
            boxes |= _placed(stack, room, align, down)
        return boxes

    def _two_columns(
        self, rooms: Sequence[Edges], align: float, down: float, headline: float, is_even: bool = False
    ) -> Boxes | None:
        """The offer stands beside the message, on its last line, and the small print below both."""
        (message, offer, small), (width, height) = self._parts(), to_box(rooms[0])[2:]
        right = self._stack(offer, headline, 0.4 * width, 1, is_even)
        if not right:
            return None
        left = self._stack(message, headline, width - _extent(right)[0] - self.margin, 0, is_even)
        foot = self._stack(small, headline, width, 0, is_even)
        if not left or foot is None:
            return None
        upper = max(_extent(left)[1], _extent(right)[1])
        lower = upper + bool(foot) * (
            _GAPS["small_print"] * self.scale.type_size("subline", headline) + _extent(foot)[1]
        )
        if lower > height:
            return None
        area = np.array([0, 0, width, upper])
        boxes = _placed(left, area, 0, float(upper == _extent(left)[1]) / 2) | _placed(right, area, 1, 1)
        boxes |= _placed(foot, np.array([0, 0, width, lower]), 0, 1)
        return _placed(_mirrored(boxes) if align else boxes, rooms[0], align, down)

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
        (message, offer, small), (width, height) = self._parts(), to_box(room)[2:]
        gap, is_rtl = self.margin * (1.1 if is_tight else 1.6), self.scale.is_rtl
        logos = _in_row({place: self.scale.logo(place, (width / 5, height)) for place in self.logos}, gap)
        start = _extent(logos)[0] + gap if logos else 0.0
        foot = self._stack(small, headline, width - start, 0, is_even)
        stacks = [
            self._stack(places, headline, width, 0.5, is_even, is_tight=is_tight)
            for places in ([offer] if is_stacked else [[one] for one in offer])
        ]
        if foot is None or None in stacks:
            return None
        area, boxes = np.array([start, 0, width, height - _extent(foot)[1]]), Boxes()
        for stack in filter(None, reversed(stacks)):
            boxes |= _placed(stack, area, 1, 0.5)
            area[2] -= _extent(stack)[0] + gap
        lead = self._stack(message, headline, max(area[2] - area[0], 1), abs(align - is_rtl), is_even, is_tight=True)
        if (
            lead is None
            or area[2] < area[0]
            or any(_extent(one or {})[1] > area[3] for one in (lead, *stacks))
            or _extent(logos)[1] > height
        ):
            return None
        boxes |= _placed(lead, area, abs(align - is_rtl), 0.5) | _placed(
            foot, np.array([start, 0, width, height]), 0, 1
        )
        is_logo_last = self._look.logo is not None and self._look.logo.endswith("right") != is_rtl
        if is_logo_last:
            boxes = _moved(boxes, -start, 0)
        boxes |= _placed(logos, np.array([0, 0, width, height]), float(is_logo_last), 0.5)
        return _moved(_mirrored(boxes, width) if is_rtl else boxes, *room[:2])

    def product_cells(self, division: Division, taken: Boxes, headline: float) -> tuple[Boxes, int] | None:
        """The products with their captions, and the number of rows. Each row shares a base line."""
        area = within(division.picture, safe_area(self.scale.brief.canvas, self.margin))
        area, count = self._clear(area, *taken.values()), len(self.products)
        if (room := area[2:] - area[:2]).min() < self.scale.least:
            return None

        def cell_side(columns: int) -> float:
            bonus = _ONE_ROW_BONUS if columns == count <= _MOST_IN_A_ROW else 1 if count % columns == 0 else 0.8
            return float(bonus * min(room[0] / columns, 0.8 * room[1] / -(-count // columns)))

        columns = max(range(1, count + 1), key=cell_side)
        rows = -(-count // columns)
        cell, fill = room / (columns, rows), _CELL_FILL if count > 1 else _PRODUCT_FILL
        for size in self.scale.headlines(min(0.75 * headline, 0.3 * cell.min())):
            texts = [
                self._stack(places, size, fill * cell[0], 0.5, True, is_tight=True)
                for places in self._captions.values()
            ]
            below = max(_extent(one or {})[1] for one in texts)
            if None not in texts and below < 0.45 * cell[1]:
                break
        else:
            return None
        gap = 0.2 * size if below else 0.0
        space = (fill * cell[0], fill * (cell[1] - below - gap))
        sizes = [self._product_size(place, space, count > 1) for place in self.products]
        tallest, boxes = max(height for _, height in sizes), Boxes()
        pitch = min(
            cell[0], max(width for width, _ in (*sizes, *(_extent(one or {}) for one in texts))) / fill + self.margin
        )
        for number, (place, (across, down), text) in enumerate(zip(self.products, sizes, texts, strict=True)):
            row, column = divmod(number, columns)
            column = min(columns, count - row * columns) - 1 - column if self.scale.is_rtl else column
            middle = (area[0] + area[2]) / 2 + pitch * (column - (min(columns, count - row * columns) - 1) / 2)
            base = area[1] + cell[1] * (row + 0.5) + (tallest - below - gap) / 2
            boxes[place] = (middle - across / 2, base - down, across, down)
            boxes |= _moved(text or {}, middle - _extent(text or {})[0] / 2, base + gap)
        return boxes, rows

    def _product_size(self, place: int, space: Size, is_one_of_several: bool) -> Size:
        """Several have about the same area, so that none outweighs the others."""
        element = self.scale.brief.elements[place]
        assert element.image is not None
        area = space[0] * min(space[1], 1.1 * space[0]) if is_one_of_several else np.inf
        return element.size or with_aspect(area, cutout(element.image).aspect, space)


def _extent(boxes: Boxes) -> Size:
    if not boxes:
        return 0.0, 0.0
    lefts, tops, widths, heights = zip(*boxes.values(), strict=True)
    return max(map(sum, zip(lefts, widths, strict=True))) - min(lefts), max(
        map(sum, zip(tops, heights, strict=True))
    ) - min(tops)


def _moved(boxes: Boxes, right: float, down: float) -> Boxes:
    return {place: (float(box[0] + right), float(box[1] + down), box[2], box[3]) for place, box in boxes.items()}


def _placed(boxes: Boxes, room: Edges, across: float, down: float) -> Boxes:
    """As one block, at those shares of the room that is spare."""
    if not boxes:
        return {}
    corner = room[:2] + (room[2:] - room[:2] - _extent(boxes)) * (across, down)
    return _moved(boxes, *(corner - np.min([box[:2] for box in boxes.values()], axis=0)))


def _mirrored(boxes: Boxes, width: float = 0.0) -> Boxes:
    return {place: (width - box[0] - box[2], *box[1:]) for place, box in boxes.items()}


def _in_row(sizes: dict[int, Size], gap: float) -> Boxes:
    boxes, left = Boxes(), 0.0
    for place, (width, height) in sizes.items():
        boxes[place], left = (left, -height / 2, width, height), left + width + gap
    return boxes
