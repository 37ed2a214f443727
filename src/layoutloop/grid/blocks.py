"""Sets copy and logos as blocks: in a column, in a row, or as captions under products. Lengths are in pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from layoutloop.grid.scale import SPARE, Size, TypeScale, aspect_of, with_aspect
from layoutloop.layout.geometry import Edges
from layoutloop.layout.records import NO_STYLE, Box, Element, Role

# By the element's place in the brief.
Boxes = dict[int, Box]
# Where the price and the button stand: under each other, side by side, or beside the message.
Offer = Literal["column", "row", "beside"]

# Above each role, in sizes of the subline's type.
_GAPS: dict[Role, float] = {"headline": 0.4, "subline": 0.4, "body": 0.4, "price": 0.8, "button": 0.9}
_GAP, _AFTER_PRICE, _AFTER_LOGO = 0.85, 0.5, 1.05
_MOST_LINES, _SHORT_LABEL = 3, 14
_CELL_FILL, _LONGEST_PHOTO, _MOST_IN_A_ROW = 0.88, 2.0, 5


def size_of(boxes: Boxes) -> Size:
    """Of a block that starts at the origin."""
    own = boxes.values()
    return max((box[0] + box[2] for box in own), default=0.0), max((box[1] + box[3] for box in own), default=0.0)


def moved(boxes: Boxes, right: float, down: float) -> Boxes:
    return {place: (float(box[0] + right), float(box[1] + down), box[2], box[3]) for place, box in boxes.items()}


def in_row(blocks: Sequence[Boxes], gap: float) -> Boxes:
    """On one centre line."""
    row, left, tallest = Boxes(), 0.0, max((size_of(one)[1] for one in blocks), default=0)
    for block in filter(None, blocks):
        row |= moved(block, left, (tallest - size_of(block)[1]) / 2)
        left += size_of(block)[0] + gap
    return row


class NoRoom(Exception):
    pass


@dataclass(frozen=True)
class Setter:
    """At one size of the headline. `align` is 0 for flush left and 0.5 for centred."""

    scale: TypeScale
    headline: float
    align: float = 0.0
    offer: Offer = "column"
    tightness: float = 1.0

    @property
    def is_desperate(self) -> bool:
        """At the least size, any lines will do."""
        return self.headline <= self.scale.headlines(self.scale.least)[-1]

    @property
    def unit(self) -> float:
        return self.tightness * self.scale.type_size("subline", self.headline)

    def alone(self, place: int, width: float) -> Boxes:
        """As wide as its content."""
        scale = self.scale
        across, down = scale.box(place, self.headline, width)
        role, element = scale.roles.get(place), scale.brief.elements[place]
        if role in ("headline", "price", "button") and not element.size and not self.is_desperate:
            lines = scale.copies[place].wrap(width / scale.size_of(place, self.headline) / SPARE)
            is_short = role != "headline" and element.copy_length <= _SHORT_LABEL
            if is_short and (element.style or NO_STYLE).shape != "ellipse":
                is_choppy = down > 1.01 * scale.box(place, self.headline, math.inf)[1]
            else:
                most = _MOST_LINES + (width < 5.5 * self.headline) + element.copy_length // 45
                is_choppy = len(lines) > max(most, sum(line.ends_paragraph for line in lines))
            if is_choppy:
                raise NoRoom
        if across > width + 1e-6:
            raise NoRoom
        return {place: (0, 0, across, down)}

    def column(self, places: Sequence[int], width: float) -> Boxes:
        """Plain copy has the whole width as its room."""
        roles = [self.scale.roles.get(place, "logo") for place in places]
        block, waiting, last = Boxes(), list(zip(places, roles, strict=True)), None
        while waiting:
            role = waiting[0][1]
            gap = _AFTER_LOGO if last == "logo" else _AFTER_PRICE if last == "price" else _GAPS.get(role, _GAP)
            row = self._next_row(waiting, width)
            top = size_of(block)[1] + (gap * self.unit if block else 0)
            block |= moved(row, self.align * (width - size_of(row)[0]), top)
            waiting = [one for one in waiting if one[0] not in row]
            last = role if len(row) == 1 or role == "logo" else "button"
        return block

    def _next_row(self, waiting: list[tuple[int, Role]], width: float) -> Boxes:
        (place, role), roles, gap = waiting[0], [role for _, role in waiting], 0.9 * self.unit
        if role == "logo":
            logos = [one for one, own in waiting if own == "logo"]
            return in_row([self.alone(one, (width + gap) / len(logos) - gap) for one in logos], gap)
        offer = [one for one, own in waiting if own in ("price", "button")]
        if self.offer == "beside" and role == "headline" and offer and not self.align and width > 22 * self.unit:
            inner = Setter(self.scale, self.headline, 0.5)
            wide = max(size_of(inner.alone(one, 0.36 * width))[0] for one in offer)
            message = [one for one, own in waiting if own in ("headline", "subline", "body")]
            left, right = (
                Setter(self.scale, self.headline).column(message, width - wide - gap),
                inner.column(offer, wide),
            )
            height = max(size_of(left)[1], size_of(right)[1])
            left, right = moved(left, 0, height - size_of(left)[1]), moved(right, 0, height - size_of(right)[1])
            return left | moved(right, width - wide, 0)
        if self.offer != "column" and roles[:2] == ["price", "button"]:
            row = in_row([self.alone(one, width) for one in offer[:2]], gap)
            if size_of(row)[0] <= width:
                return row
        _, _, across, down = self.alone(place, width)[place]
        is_rigid = self.scale.is_label(place) or self.scale.brief.elements[place].size
        return {place: (0, 0, across if is_rigid else width, down)}


def in_cells(setter: Setter, captions: dict[int, list[int]], area: Edges) -> Boxes:
    """Products in even cells, each with its captions. Those of a row share a base line."""
    scale, count, room = setter.scale, len(captions), area[2:] - area[:2]
    if room.min() < scale.least:
        raise NoRoom

    def cell_side(columns: int) -> float:
        bonus = 1.7 if columns == count <= _MOST_IN_A_ROW else 1 if count % columns == 0 else 0.8
        return float(bonus * min(room[0] / columns, 0.8 * room[1] / -(-count // columns)))

    columns = max(range(1, count + 1), key=cell_side)
    cell, fill = room / (columns, -(-count // columns)), _CELL_FILL if count > 1 else 1.0
    size = max(min(0.75 * setter.headline, 0.22 * cell.min()), scale.least)
    texts = [Setter(scale, size, 0.5, tightness=0.3).column(one, fill * cell[0]) for one in captions.values()]
    below = max(size_of(one)[1] + 0.2 * size if one else 0 for one in texts)
    if below > cell[1] / 2:
        raise NoRoom
    space = (fill * cell[0], fill * (cell[1] - below))
    sizes = [_product_size(scale.brief.elements[place], space, count > 1) for place in captions]
    tallest, boxes = max(height for _, height in sizes), Boxes()
    for number, (place, (across, down), text) in enumerate(zip(captions, sizes, texts, strict=True)):
        row, column = divmod(number, columns)
        in_this_row = min(columns, count - row * columns)
        middle = (area[0] + area[2]) / 2 + cell[0] * (column - (in_this_row - 1) / 2)
        base = area[1] + cell[1] * (row + 0.5) + (tallest - below) / 2
        boxes[place] = (middle - across / 2, base - down, across, down)
        boxes |= moved(text, middle - fill * cell[0] / 2, base + 0.2 * size)
    return boxes


def _product_size(element: Element, space: Size, is_one_of_several: bool) -> Size:
    """Several have about the same area, so that none outweighs the others."""
    if not (aspect := aspect_of(element)):
        return element.size or (min(space[0], _LONGEST_PHOTO * space[1]), min(space[1], _LONGEST_PHOTO * space[0]))
    area = space[0] * min(space[1], 1.1 * space[0]) if is_one_of_several else np.inf
    return element.size or with_aspect(area, aspect, space)
