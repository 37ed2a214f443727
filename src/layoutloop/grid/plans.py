"""Lays a brief out by a plan: its picture above, between or beside its copy, with the headline as large as fits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from layoutloop.export.drawing import ALIGNS
from layoutloop.export.roles import captions, product_places
from layoutloop.grid.blocks import Boxes, NoRoom, Offer, Setter, in_cells, in_row, moved, size_of
from layoutloop.grid.scale import TypeScale, aspect_of, safe_area, whole_area
from layoutloop.kit.brand import is_strip
from layoutloop.layout.geometry import INWARDS, Edges, areas, clear_of, from_boxes, hull, to_box, within
from layoutloop.layout.records import DOCUMENT, NO_STYLE, Brief, Canvas, Layout, Part

# The aspects of the canvases on which copy may stand beside its picture, and above or below it.
_LEAST_BESIDE, _ALWAYS_BESIDE, _MOST_STACKED, _TOWER = 0.75, 1.3, 2.0, 0.45
# Of the canvas's height, and at last; and the picture's least aspect.
_PICTURE_HEIGHTS, _TALLEST_PICTURE = (0.5, 0.38, 0.15), 0.6
_GOOD_HEADLINE, _LEAST_BAND, _LEAST_ROOM = 0.68, 0.15, 0.1


class Plan(NamedTuple):
    """What the posters of one house share at every size. `share` is the picture's, of the width, beside the copy."""

    frame: Literal["bleed", "inset", "whole"]
    is_picture_first: bool
    is_beside: bool
    is_split: bool
    logo: Literal["header", "copy", "foot"]
    is_logo_centred: bool
    offer: Offer
    corner: tuple[int, int]
    share: float
    boldness: float
    air: float

    @classmethod
    def drawn(cls, rng: np.random.Generator, side: Part | None = None) -> "Plan":
        """`side` is the copy's."""
        plan = cls(
            ("bleed", "inset", "whole")[rng.choice(3, p=[0.5, 0.32, 0.18])],
            bool(rng.random() < 0.55),
            bool(rng.random() < 0.3),
            bool(rng.random() < 0.25),
            ("header", "copy", "foot")[rng.choice(3, p=[0.45, 0.47, 0.08])],
            bool(rng.random() < 0.2),
            ("column", "row", "beside")[rng.choice(3, p=[0.2, 0.4, 0.4])],
            (int(rng.random() < 0.8), int(rng.random() < 0.4)),
            *rng.uniform((0.47, 0.86, 1.0), (0.55, 1.06, 1.2)).tolist(),
        )
        if side is None:
            return plan
        is_last = side in ("right", "bottom")
        return plan._replace(is_picture_first=is_last, is_beside=side in ("left", "right"), is_split=False)


PLAIN_PLAN = Plan("bleed", True, False, False, "copy", False, "row", (1, 0), 0.47, 1.0, 1.0)


class Setting(NamedTuple):
    """`copy` is the part of the canvas that has the headline, and `picture` the part that has the pictures."""

    boxes: Boxes
    headline: float
    copy: Edges
    picture: Edges | None


def is_roomy(setting: Setting | None, scale: TypeScale, lead: float) -> bool:
    """Whether its headline is `lead` times the least type. If not, optional copy had better give way."""
    return setting is not None and setting.headline > lead * scale.least


def side_of(copy: Edges, picture: Edges, canvas: Canvas) -> Part:
    """On which the copy stands. On the picture, that is the side of the canvas to which it is nearest."""
    gaps = np.hstack([picture[:2] - copy[2:], copy[:2] - picture[2:]])
    if gaps.max() < -1:
        shares = (copy[:2] + copy[2:]) / 2 / (canvas.width, canvas.height) - 0.5
        gaps = np.hstack([-shares, shares])
    return ("left", "top", "right", "bottom")[int(gaps.argmax())]


def band_of(brief: Brief) -> Edges | None:
    """A large locked container, which is there for the free copy."""
    plates = from_boxes([one.box for one in brief.elements if one.box and one.role == "container"])
    return next(iter(plates[areas(plates) >= _LEAST_BAND * brief.canvas.width * brief.canvas.height]), None)


def applies_to(brief: Brief) -> bool:
    """Only a model can place an element that has no content, or choose elements."""
    free = (one for one in brief.elements if one.box is None)
    has_content = any(one.has_content for one in brief.elements)
    return has_content and all(one.has_content for one in free) and not brief.is_open and brief.domain != DOCUMENT


@dataclass(frozen=True)
class Composer:
    """Copy that is flush right is set flush left on the canvas's mirror image."""

    scale: TypeScale
    plan: Plan

    def setting(self) -> Setting | None:
        """None if the copy does not fit at the least size of type."""
        canvas, plan = self.scale.brief.canvas, self.plan
        aspect, forms = canvas.width / canvas.height, list[Callable[[Setter], Setting]]()
        slivers = forms[:]
        if is_strip(canvas):
            forms = [lambda setter, wide=wide: self._strip(setter, wide) for wide in (3 * plan.share, 1.0)]  # type: ignore[misc]
        elif not self._pictures:
            forms = [lambda setter: self._in_column(setter, self._room, None)]
        else:
            shares = (plan.share, plan.share - 0.1, 0.3) if aspect >= _LEAST_BESIDE else ()
            beside = [lambda setter, share=share: self._beside(setter, share) for share in shares]
            heights = _PICTURE_HEIGHTS if aspect <= _MOST_STACKED else ()
            stacked = [lambda setter, share=share: self._stacked(setter, share) for share in heights]
            is_beside = aspect >= _ALWAYS_BESIDE or (plan.is_beside and aspect > 0.95)
            first, second = (beside, stacked) if is_beside else (stacked, beside)
            forms, slivers = [*first[:2], *second[:2]], [*beside[2:], *stacked[2:]]
        best = None
        for number, form in enumerate(forms):
            found = self._largest(form)
            if found and (best is None or found.headline > (1.12 + 0.05 * number) * best.headline):
                best = found
            if best and best.headline >= _GOOD_HEADLINE * self.scale.bold_headline:
                break
        best = best or next(filter(None, map(self._largest, slivers)), None)
        return best and self._mirrored(self._with_badges(best))

    def layout(self, setting: Setting) -> Layout:
        brief = self.scale.brief
        elements = [
            one.model_copy(update={"box": one.box or setting.boxes[at]}) for at, one in enumerate(brief.elements)
        ]
        return Layout(**{**dict(brief), "elements": elements})

    def _largest(self, form: Callable[[Setter], Setting]) -> Setting | None:
        sizes = self.scale.headlines(self.plan.boldness * self.scale.bold_headline)
        tightness, found = 0.35 if is_strip(self.scale.brief.canvas) else 1.0, None
        low, high, middle = 0, len(sizes) - 1, 0
        while low <= high:
            try:
                found, high = (
                    form(Setter(self.scale, sizes[middle], self._align % 1, self.plan.offer, tightness)),
                    middle - 1,
                )
            except NoRoom:
                low = middle + 1
            middle = (low + high) // 2
        return found

    @cached_property
    def _align(self) -> float:
        styles = (self.scale.brief.elements[place].style or NO_STYLE for place in self.scale.roles)
        return ALIGNS[next((one.align for one in styles if one.align), "left")]

    def _flipped(self, edges: Edges) -> Edges:
        width = self.scale.brief.canvas.width
        return edges[..., [2, 1, 0, 3]] * (-1, 1, -1, 1) + (width, 0, width, 0) if self._align == 1 else edges

    def _mirrored(self, setting: Setting) -> Setting:
        boxes = {place: to_box(self._flipped(from_boxes(box)[0])) for place, box in setting.boxes.items()}
        picture = None if setting.picture is None else self._flipped(setting.picture)
        return Setting(boxes, setting.headline, self._flipped(setting.copy), picture)

    @cached_property
    def _margin(self) -> float:
        return self.plan.air * self.scale.brand.margin_on(self.scale.brief.canvas)

    @cached_property
    def _free(self) -> list[int]:
        return [place for place, one in enumerate(self.scale.brief.elements) if one.box is None]

    @cached_property
    def _pictures(self) -> dict[int, list[int]]:
        """Each with its captions. A photograph that has products on it is their ground."""
        brief, found = self.scale.brief, captions(self.scale.brief, self.scale.roles)
        places = [place for place in product_places(brief) if place in self._free]
        places = [place for place in places if brief.roles[place] == "picture"] or places
        return {place: [text for text in found.get(place, ()) if text in self._free] for place in places}

    @cached_property
    def _badges(self) -> list[int]:
        """Round prices, which lie on the picture."""
        brief = self.scale.brief
        if len(self._pictures) != 1 or is_strip(brief.canvas):
            return []
        prices = [place for place, role in self.scale.roles.items() if role == "price" and place in self._free]
        return [place for place in prices if (brief.elements[place].style or NO_STYLE).shape == "ellipse"][:1]

    @cached_property
    def _parts(self) -> tuple[list[int], list[int], list[int], list[int]]:
        """The logos with any ornaments, the message, the offer and the small print."""
        roles, aside = self.scale.roles, {*self._badges, *(text for own in self._pictures.values() for text in own)}
        logos = [one for one in self._free if one not in roles and one not in product_places(self.scale.brief)]
        copy = [place for place in roles if place in self._free and place not in aside]
        small = [place for place in copy if roles[place] == "small_print"]
        message, offer = [place for place in copy if place not in small], list[int]()
        while len(message) > 1 and roles[message[-1]] in ("price", "button"):
            offer.insert(0, message.pop())
        return logos, message, offer, small

    @cached_property
    def _safe(self) -> Edges:
        return self._flipped(safe_area(self.scale.brief.canvas, self._margin))

    @cached_property
    def _band(self) -> Edges | None:
        return None if (band := band_of(self.scale.brief)) is None else self._flipped(band)

    @cached_property
    def _obstacles(self) -> Edges:
        """The locked boxes, but for a band and for photos that leave no room beside them."""
        locked = [one for one in self.scale.brief.elements if one.box]
        photos = self._flipped(from_boxes([one.box for one in locked if one.box and one.role == "photo"]))
        photos = hull(photos)[None] if len(photos) else photos
        room, safe = areas(np.array([clear_of(self._safe, photos), self._safe]))
        others = self._flipped(from_boxes([one.box for one in locked if one.box and one.role != "photo"]))
        others = others if self._band is None else others[(others != self._band).any(axis=1)]
        return np.vstack([photos if room >= _LEAST_ROOM * safe else photos[:0], others])

    def _cleared(self, area: Edges) -> Edges:
        zones = self._flipped(from_boxes(self.scale.brief.canvas.keep_clear or ()))
        return clear_of(clear_of(area, zones), self._obstacles, 0.6 * self._margin)

    @cached_property
    def _room(self) -> Edges:
        return self._cleared(
            self._safe if self._band is None else within(self._band + 0.6 * self._margin * INWARDS, self._safe)
        )

    @property
    def _is_framed(self) -> bool:
        """Whether one photograph fills the pictures' part of the canvas."""
        elements = [self.scale.brief.elements[place] for place in self._pictures]
        return len(elements) == 1 and not aspect_of(elements[0]) and not elements[0].size

    @property
    def _bleeds(self) -> bool:
        return self._is_framed and (self.plan.frame != "inset" or is_strip(self.scale.brief.canvas))

    def _with_pictures(self, setter: Setter, boxes: Boxes, copy: Edges, area: Edges | None) -> Setting:
        whole = whole_area(self.scale.brief.canvas)
        grounds = (one for one in product_places(self.scale.brief) if one in self._free and one not in self._pictures)
        ground = whole if area is None else np.where(np.isclose(area, self._safe), whole, area)
        boxes = boxes | dict.fromkeys(grounds, to_box(ground))
        if area is not None and self._is_framed:
            is_whole = self.plan.frame == "whole" and not is_strip(self.scale.brief.canvas)
            area = area if is_whole else clear_of(area, self._obstacles, 0.6 * self._margin)
            if (area[2:] - area[:2]).min() < self.scale.least:
                raise NoRoom
            boxes |= dict.fromkeys(self._pictures, to_box(whole if is_whole else area))
        elif area is not None:
            boxes |= in_cells(setter, self._pictures, self._cleared(area))
        return Setting(boxes, setter.headline, copy, area)

    def _in_column(self, setter: Setter, room: Edges, area: Edges | None) -> Setting:
        """With room to spare, the logo and the small print go to the ends."""
        (logos, message, offer, small), (width, height) = self._parts, to_box(room)[2:]
        is_logo_last = self.plan.logo == "foot"
        groups = [[] if is_logo_last else logos, message + offer, small + logos * is_logo_last]
        head, body, foot = (setter.column(places, width) for places in groups)
        above, below = (size_of(one)[1] + setter.unit if one else 0.0 for one in (head, foot))
        if (spare := height - above - size_of(body)[1] - below) < 0:
            raise NoRoom
        boxes = head | moved(body, 0, above + spare / 2) | moved(foot, 0, height - size_of(foot)[1])
        return self._with_pictures(setter, moved(boxes, *room[:2]), room, area)

    def _beside(self, setter: Setter, share: float) -> Setting:
        whole, is_first = whole_area(self.scale.brief.canvas), self.plan.is_picture_first
        area, room = (whole if self._bleeds else self._safe).copy(), self._safe.copy()
        cut, gap = round(whole[2] * (share if is_first else 1 - share)), (1 if self._bleeds else 0.8) * self._margin
        area[2 if is_first else 0], room[0 if is_first else 2] = cut, cut + gap if is_first else cut - gap
        return self._in_column(setter, self._cleared(room) if self._band is None else self._room, area)

    def _stacked(self, setter: Setter, share: float) -> Setting:
        """The picture takes the height that the copy leaves, which must be `share` of the canvas's."""
        (logos, message, offer, small), plan, room = self._parts, self.plan, self._room
        whole, width = whole_area(self.scale.brief.canvas), room[2] - room[0]
        if self._band is not None:
            return self._in_column(setter, room, clear_of(whole if self._bleeds else self._safe, self._band[None]))
        is_tower = whole[2] < _TOWER * whole[3]
        if (plan.is_split or (is_tower and plan.logo == "header")) and offer:
            groups = [message, offer + small]
        else:
            groups = [[], message + offer + small] if plan.is_picture_first else [message + offer + small, []]
        if plan.logo == "foot":
            groups[1] = groups[1] + logos
        else:
            at = int(plan.logo == "copy" and not groups[0])
            groups[at] = logos + groups[at]
        header = Setter(self.scale, setter.headline, 0.5) if plan.is_logo_centred and groups[0] == logos else setter
        top, bottom = header.column(groups[0], width), setter.column(groups[1], width)
        area, gap = (whole if self._bleeds else self._safe).copy(), (0.85 if self._bleeds else 0.65) * self._margin
        lift = 0.25 * self._margin * (groups[0] == logos and room[1] <= self._margin)  # a header sits in its band
        area[1] = room[1] - lift + size_of(top)[1] + min(gap, room[1] - lift) if top else area[1]
        area[3] = room[3] - size_of(bottom)[1] - gap if bottom else area[3]
        across, down = area[2:] - area[:2]
        tallest = across / (_TALLEST_PICTURE if self._is_framed else 0.8)
        if down < min(share * (self._safe[3] - self._safe[1] + self._margin), 0.9 * tallest):
            raise NoRoom
        spare = max(down - tallest, 0) / max(sum(len(one) > len(logos) for one in groups), 1)
        above, below = (spare * (len(one) > len(logos)) for one in groups)
        area[1::2] += above, -below
        boxes = moved(top, room[0], room[1] - lift + above / 2)
        boxes |= moved(bottom, room[0], room[3] - size_of(bottom)[1] - below / 2)
        copy = room.copy()
        copy[3 if set(message) & set(top) else 1] = area[1] - gap if set(message) & set(top) else area[3] + gap
        return self._with_pictures(setter, boxes, copy, area)

    def _strip(self, setter: Setter, wide: float) -> Setting:
        """The logo, the message and the offer side by side. `wide` is the aspect of the picture's part."""
        (logos, message, offer, small), whole = self._parts, whole_area(self.scale.brief.canvas)
        slack = 1.4 if wide > 1 else 0.9  # the narrow picture is the last resort, and all else then closes up too
        inset = (slack - 1) * self._margin, -0.3 * self._margin * (wide <= 1)
        room, area, gap = self._safe + np.tile(inset, 2) * INWARDS, None, slack * self._margin
        if self._pictures:
            area, is_first = (whole if self._bleeds else self._safe).copy(), self.plan.is_picture_first
            length = round(min(wide * (area[3] - area[1]), 0.3 * whole[2]))
            area[2 if is_first else 0] = area[0] + length if is_first else area[2] - length
            room[0 if is_first else 2] = area[2] + gap if is_first else area[0] - gap
        room = self._cleared(room)
        (width, height), centred = to_box(room)[2:], Setter(self.scale, setter.headline, 0.5, tightness=0.35)
        first = in_row([setter.alone(place, width / 4) for place in logos], gap)
        ends = [setter.alone(place, width / 2) for place in offer]
        last = in_row(ends, 0.8 * gap)
        if len(ends) > 1 and (self.plan.offer == "column" or size_of(last)[0] > 0.36 * width):
            stack = centred.column(offer, max(size_of(one)[0] for one in ends))
            last = stack if size_of(stack)[1] <= height else last
        if (measure := width - sum(size_of(one)[0] + gap for one in (first, last) if one)) < 3 * setter.headline:
            raise NoRoom
        middle = Setter(self.scale, setter.headline, setter.align, tightness=setter.tightness)
        row = in_row([first, middle.column(message + small, measure), last], gap)
        if size_of(row)[1] > height:
            raise NoRoom
        return self._with_pictures(setter, moved(row, room[0], room[1] + (height - size_of(row)[1]) / 2), room, area)

    def _with_badges(self, setting: Setting) -> Setting:
        """On a corner of the picture, and over its edge where that is not the canvas's."""
        for place in self._badges:
            assert setting.picture is not None
            size, corner = np.array(self.scale.box(place, setting.headline, np.inf)), np.array(self.plan.corner)
            picture = setting.picture if self._is_framed else from_boxes(setting.boxes[next(iter(self._pictures))])[0]
            limits = self._safe - 0.35 * self._margin * INWARDS
            picture = within(picture - min(0.15 * size.min(), 0.4 * self._margin) * INWARDS, limits)
            left, top = (picture[:2] + corner * (picture[2:] - picture[:2] - size)).tolist()
            setting.boxes[place] = (left, top, *size.tolist())
        return setting
