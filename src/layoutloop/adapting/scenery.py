"""A design's shadows, frames and other ornaments that lie behind its elements. They are in nothing's way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

from layoutloop.export.dressing import is_dressed
from layoutloop.layered.layers import EFFECT, SHADOW, hull, shared_edges
from layoutloop.layout.files import Kind
from layoutloop.layout.records import Element, Layout

Finding = TypeVar("Finding", bound=Any)


def _is_behind(one: Element, other: Element) -> bool:
    return bool(one.layer < other.layer and one.box and other.box and shared_edges(hull(one.box), hull(other.box)))


@dataclass(frozen=True)
class Scenery(Generic[Kind]):
    """`places` are those of the elements in front of it."""

    whole: Kind
    places: list[int]

    @classmethod
    def of(cls, record: Kind) -> Self | None:
        related = {name for one in record.relations for name in (one.subject, one.object) if name}

        def is_scenery(one: Element) -> bool:
            if one.role != "ornament" or one.box is None or one.id in related or not is_dressed(one):
                return False
            return one.label == EFFECT or any(_is_behind(one, other) for other in record.elements)

        places = [place for place, one in enumerate(record.elements) if not is_scenery(one)]
        return cls(record, places) if 0 < len(places) < len(record.elements) else None

    @property
    def front(self) -> Kind:
        return self.whole.model_copy(update={"elements": tuple(self.whole.elements[place] for place in self.places)})

    def put_back(self, layout: Layout) -> Layout:
        """Into an answer to `front`. A shadow moves as its owner has."""
        before, after = ({f"{one.id}{SHADOW}": one.box for one in part.elements} for part in (self.whole, layout))
        elements = list(layout.elements)
        for place, one in enumerate(self.whole.elements):
            if place not in self.places and one.box:
                left, top, width, height = one.box
                if (then := before.get(str(one.id))) and (now := after.get(str(one.id))):
                    left, top = left + (now[0] - then[0]), top + (now[1] - then[1])
                elements.insert(place, one.model_copy(update={"box": (left, top, width, height)}))
        return layout.model_copy(update={"elements": tuple(elements)})

    def renumbered(self, findings: Sequence[Finding]) -> tuple[Finding, ...]:
        """Faults or factors of `front`, with their `elements` as places in the whole."""
        return tuple(replace(one, elements=tuple(self.places[at] for at in one.elements)) for one in findings)
