"""Sets texts one below the other, with the gaps that their roles call for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from layoutloop.designer.blocks import Boxes
from layoutloop.designer.sizing import SPARE, TypeScale
from layoutloop.layout.records import Role

# Above each role, in sizes of the subline's type. A button stands closer to its price.
GAPS: dict[Role, float] = {
    "headline": 0.4,
    "subline": 0.5,
    "body": 0.4,
    "price": 0.95,
    "button": 1.0,
    "small_print": 0.9,
}
_BUTTON_AFTER_PRICE = 0.55
OFFER: tuple[Role, ...] = ("price", "button")
_MOST_LINES, _SHORT_WORDS = 3, 7
# In characters, and in ems.
_SHORT_PRICE, _ORPHAN = 12, 1.2


@dataclass(frozen=True)
class Stacker:
    """It remembers each stack, since the grid asks for the same one in every alignment and on both sides."""

    scale: TypeScale
    _known: dict[tuple[object, ...], Boxes | None] = field(default_factory=dict)

    def stack(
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
        key = (tuple(places), headline, width, is_even, is_tight)
        if key not in self._known:
            self._known[key] = self._flush_left(*key)
        if (boxes := self._known[key]) is None:
            return None
        widest = max((box[2] for box in boxes.values()), default=0)
        return {place: (align * (widest - box[2]), *box[1:]) for place, box in boxes.items()}

    def _flush_left(
        self, places: Sequence[int], headline: float, width: float, is_even: bool, is_tight: bool
    ) -> Boxes | None:
        roles, unit = self.scale.roles, self.scale.type_size("subline", headline) * (0.3 if is_tight else 1)
        boxes, top, last = Boxes(), 0.0, None
        for place in places:
            across, down = self.scale.box(place, headline, width, is_even=is_even, is_tight=is_tight)
            if across > width + 1e-6 or self._is_choppy(place, headline, width):
                return None
            if last is not None:
                top += unit * (_BUTTON_AFTER_PRICE if (last, roles[place]) == OFFER else GAPS[roles[place]])
            boxes[place], top, last = (0, top, across, down), top + down, roles[place]
        return boxes

    def _is_choppy(self, place: int, headline: float, width: float) -> bool:
        """More lines read well only if they are more than a word or two each. Copy that must stay may need them."""
        element, role = self.scale.brief.elements[place], self.scale.roles[place]
        matters = element.optional or (role in ("headline", "price") and headline >= 1.5 * self.scale.least)
        if element.size or not matters:
            return False
        measure = width / self.scale.size_of(place, headline) / SPARE
        lines = self.scale.copies[place].wrap(measure)
        most = _MOST_LINES + max(int(measure / _SHORT_WORDS) - (role != "headline"), 0)
        if (role == "price" and len(element.text or "") <= _SHORT_PRICE) or (
            len(lines) > 1 and lines[-1].width < _ORPHAN
        ):
            most = 1
        return len(lines) > max(most, sum(line.ends_paragraph for line in lines))
