"""What each element of a poster is for: the roles and the order of its copy, its buttons, and its products."""

import re
import unicodedata

from layoutloop.export.typesetting import cleaned
from layoutloop.layout.records import COPY_ROLES, DOCUMENT, Brief, Role
from layoutloop.layout.relations import numbered

_LONGEST_PRICE = 16
# More plain texts than this are a list, whose first is no subline.
_MOST_WITH_A_SUBLINE = 2


def copy_roles(brief: Brief) -> dict[int, Role]:
    """The elements that have copy, in reading order. A plain text takes the role that its place and words suggest."""
    given, labels = brief.roles, buttons(brief).values()
    roles: dict[int, Role] = {
        place: "button" if place in labels else given[place] if given[place] in COPY_ROLES else "body"
        for place, element in enumerate(brief.elements)
        if cleaned(element.text or "")
    }
    if brief.domain == DOCUMENT:
        return roles
    plain = [place for place, role in roles.items() if role == "body"]
    if plain and "headline" not in roles.values():
        roles[plain.pop(0)] = "headline"
    plain = [place for place in plain if brief.elements[place].role is None]
    prices = [place for place in plain if _is_price(brief.elements[place].text or "")]
    last_button = max((place for place, role in roles.items() if role == "button"), default=len(given))
    if plain and plain[-1] > last_button > plain[0] and plain[-1] not in prices:
        roles[plain.pop()] = "small_print"
    # A guessed price or subline keeps its place in the brief.
    roles = dict(sorted(roles.items(), key=lambda item: COPY_ROLES.index(item[1])))
    others = [place for place in plain if place not in prices]
    if 0 < len(others) <= _MOST_WITH_A_SUBLINE and "subline" not in roles.values():
        roles[others[0]] = "subline"
    return roles | dict.fromkeys(prices, "price")


def _is_price(text: str) -> bool:
    has_currency = any(unicodedata.category(letter) == "Sc" for letter in text)
    return has_currency and len(text.strip()) <= _LONGEST_PRICE and bool(re.search(r"\d", text))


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
    return [
        place for place, role in enumerate(brief.roles) if role in ("picture", "photo") and brief.domain != DOCUMENT
    ]


def logo_places(brief: Brief) -> list[int]:
    return [place for place, role in enumerate(brief.roles) if role == "logo" and brief.elements[place].image]


def captions(brief: Brief, roles: dict[int, Role]) -> dict[int, list[int]]:
    """Of each of several products: the copy that is `below` it alone, or else its price, if each has one."""
    products = product_places(brief)
    if len(products) < 2:
        return {}
    below = {(one, other) for one, name, other in numbered(brief) if name == "below" and other in products}
    own = {place: [other for one, other in below if one == place] for place in roles}
    related = {product: [place for place in roles if own[place] == [product]] for product in products}
    if all(related.values()):
        return related
    prices = sorted(place for place, role in roles.items() if role == "price")
    return {one: [price] for one, price in zip(products, prices, strict=True)} if len(prices) == len(products) else {}
