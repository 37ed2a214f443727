"""Which of a brief's texts is its headline, and which are on buttons."""

from layoutloop.export.typesetting import cleaned
from layoutloop.layout.records import UNDERLAY, Brief
from layoutloop.layout.relations import numbered

TITLE = "title"


def copy_places(brief: Brief) -> list[int]:
    """The elements that have copy. The headline is first: a title, or else the first that is on no button."""
    places = [place for place, element in enumerate(brief.elements) if cleaned(element.text or "")]
    on_buttons = buttons(brief).values()
    return sorted(places, key=lambda place: (brief.labels[place] != TITLE, place in on_buttons))


def buttons(brief: Brief) -> dict[int, int]:
    """Each underlay that a relation puts under exactly one element, with that element."""
    pairs = {
        pair for one, name, other in numbered(brief) if name == "overlaps" for pair in ((one, other), (other, one))
    }
    under = [(one, other) for one, other in sorted(pairs) if brief.labels[one] == UNDERLAY != brief.labels[other]]
    return {one: other for one, other in under if [first for first, _ in under].count(one) == 1}
