"""Which of a brief's texts is its headline, which are on buttons, and which pictures are its products."""

from layoutloop.export.typesetting import cleaned
from layoutloop.layout.records import DOCUMENT, Brief
from layoutloop.layout.relations import numbered


def copy_places(brief: Brief) -> list[int]:
    """The elements that have copy. The headline is first: by its role, or else the first that can be one."""
    places = [place for place, element in enumerate(brief.elements) if cleaned(element.text or "")]
    roles, on_buttons = brief.roles, buttons(brief).values()

    def order(place: int) -> tuple[bool, bool, bool]:
        role = roles[place]
        return role != "headline", role == "small_print", role == "button" or place in on_buttons

    return sorted(places, key=order)


def buttons(brief: Brief) -> dict[int, int]:
    """Each container that a relation puts under exactly one element, with that element."""
    pairs = {
        pair for one, name, other in numbered(brief) if name == "overlaps" for pair in ((one, other), (other, one))
    }
    roles = brief.roles
    under = [(one, other) for one, other in sorted(pairs) if roles[one] == "container" != roles[other]]
    return {one: other for one, other in under if [first for first, _ in under].count(one) == 1}


def product_places(brief: Brief) -> list[int]:
    """The pictures that a design is about. A document's figures are not."""
    return [place for place, role in enumerate(brief.roles) if role == "picture" and brief.domain != DOCUMENT]
