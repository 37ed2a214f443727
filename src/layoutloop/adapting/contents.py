"""Puts a brief's copy and pictures in the places that an ad has for them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from layoutloop.adapting.parts import FIELD, Kind, Part, area, edges_of, has_shape, is_effect, restyled, style_of
from layoutloop.errors import UserError
from layoutloop.export.backgrounds import open_element
from layoutloop.export.drawing import set_copy
from layoutloop.export.typesetting import cleaned
from layoutloop.layout.geometry import to_box
from layoutloop.layout.records import CLASS_ROLES, COPY_ROLES, Brief, Element, Role

# Where the ad has no place for a role, one of these will do.
_AKIN: dict[Role, tuple[Role, ...]] = {
    "subline": ("body",),
    "body": ("subline",),
    "photo": ("picture",),
    "picture": ("photo",),
}
# The size of copy that the ad has no style for, against its headline's.
_SIZES: dict[Role, float] = {"price": 0.7, "button": 0.4, "small_print": 0.27}
_PLAIN_SIZE = 0.42
# Around a cutout in a photograph's frame, as a share of that.
_AIR, _AIR_IN_ELLIPSE = 0.08, 0.16


def fill(parts: list[Part], brief: Brief) -> None:
    """By id, and then by role. A new headline makes a new ad, in which no old price or claim may stay."""
    slots = {str(one.id): one for part in parts for one in (part.own, *part.followers) if one.has_content}
    slots = {name: one for name, one in slots.items() if not is_effect(one)}
    given = list(_contents(brief))
    taken = {str(one.id): one for one in given if one.id in slots and bool(one.text) == bool(slots[one.id].text)}
    waiting = [one for one in given if not any(one is other for other in taken.values())]
    ranked = sorted(slots.values(), key=lambda one: (-(style_of(one).size or 0), -area(edges_of(one))))
    for is_exact in (True, False):
        for one in waiting[:]:
            roles = (one.role,) if is_exact else _AKIN.get(one.role or "body", ())
            free = (slot for slot in ranked if slot.id not in taken and bool(slot.text) == bool(one.text))
            if slot := next((slot for slot in free if slot.role in roles), None):
                taken[str(slot.id)] = one
                waiting.remove(one)
    has_copy = any(one.text for one in given)
    is_new = any(slots[name].role == "headline" for name in taken) or any(one.role == "headline" for one in waiting)

    def filled(slot: Element) -> Element | None:
        if slot.id in taken:
            return _with_contents(slot, taken[slot.id])
        is_stale = slot.text and ((is_new and slot.role != "button") or (has_copy and FIELD.search(slot.text)))
        return None if is_stale or slot.id in brief.left_out else slot

    for part in parts:
        element, had_copy = filled(part.own), any(one.text for one in part.followers)
        part.element, part.followers = element or part.own, [*filter(None, map(filled, part.followers))]
        part.is_gone = element is None or (had_copy and not any(one.text for one in part.followers))
        if part.style.trim and not part.style.fill and part.element.image != part.own.image:
            part.followers = [one for one in part.followers if not is_effect(one)]  # of another outline
    for part in parts:  # a card or a band that has lost all its copy
        carried = [one for one in parts if one.host is part]
        if carried and not part.own.has_content and part.host is not None and all(one.is_gone for one in carried):
            part.is_gone = True
    for one in waiting:
        if not one.text:
            raise UserError(f"the ad has no place for a further {one.role}; leave it out, or add one to the ad")
        parts.append(_new_part(one, parts))


def _contents(brief: Brief) -> Iterator[Element]:
    """Each with a role. Texts that have none are the headline, the subline and body copy, in their order."""
    canvas = brief.canvas
    if canvas.image is not None:
        yield Element(label="photo", role="photo", image=canvas.image, focus=canvas.focus, faces=canvas.faces)
    plain: list[Role] = [role for role in ("headline", "subline") if role not in brief.roles]
    on_plates = {name for one in brief.relations if one.relation == "overlaps" for name in (one.subject, one.object)}
    for one in brief.elements:
        if cleaned(one.text or ""):
            role = one.role or ("headline" if CLASS_ROLES.get(one.label) == "headline" else None)
            role = role or ("button" if one.id and one.id in on_plates else plain.pop(0) if plain else "body")
            yield one.model_copy(update={"role": role})
        elif one.image is not None:
            yield one.model_copy(update={"role": one.role or CLASS_ROLES.get(one.label, "picture")})


def _with_contents(slot: Element, given: Element) -> Element:
    if given.text:
        return slot.model_copy(update={"text": given.text, "optional": given.optional})
    assert given.image is not None
    if given.image == slot.image:
        return slot
    slot = slot.model_copy(update={"image": given.image, "focus": given.focus, "faces": given.faces})
    if slot.role == "photo" and style_of(slot).fit != "contain":
        if not is_cutout(given):
            return restyled(slot, crop=None, fit="cover", trim=None)
        air = (_AIR_IN_ELLIPSE if style_of(slot).shape == "ellipse" else _AIR) * min(to_box(edges_of(slot))[2:])
        slot = restyled(slot, padding=(air,) * 4)
    return restyled(slot, crop=None, fit="contain", trim=True)


def is_cutout(element: Element) -> bool:
    assert element.image is not None
    picture = open_element(element.image)
    return picture.mode == "RGBA" and bool((np.asarray(picture.getchannel("A").reduce(4)) < 128).mean() > 0.1)


def _new_part(given: Element, parts: list[Part]) -> Part:
    """Under the last copy in the headline's column that is read before it. It starts with no height."""
    texts = [one for one in parts if one.kind is Kind.COPY and not has_shape(one.own)]
    if not texts:
        raise UserError(f"the ad has no copy whose style the {given.role} could take; leave it out")
    lead = max(texts, key=lambda one: one.style.size or 0)
    role, size = given.role or "body", lead.style.size or 0
    earlier = COPY_ROLES[: COPY_ROLES.index(role) + 1] if role in COPY_ROLES else COPY_ROLES
    column = [one for one in parts if one.own.text and one.host is lead.host and one.own.role in earlier]
    column = [one for one in column if one.edges[0] < lead.edges[2] and one.edges[2] > lead.edges[0]]
    last = max([lead, *column], key=lambda one: one.edges[3])
    model = lead if role == "price" else next((one for one in texts if one.own.role in ("subline", "body")), lead)
    size *= _SIZES.get(role, _PLAIN_SIZE)
    changes: dict[str, Any] = {
        "size": size,
        "padding": None,
        "wrap": "wrap",
        "valign": "top",
        "align": lead.style.align,
    }
    if model is lead and role not in ("price", "button"):  # a headline's face is seldom made for running text
        plain = min((one.style for one in parts if one.own.text), key=lambda style: style.size or 0)
        changes |= {"font": plain.font, "fallback": plain.fallback, "weight": 400}
        changes |= dict.fromkeys(("uppercase", "italic", "tracking", "line_height", "baseline"))
    edges = np.array([lead.edges[0], last.edges[3] + 0.5, lead.edges[2], last.edges[3] + 0.5])
    name = next(
        name
        for number in range(len(parts) + 1)
        if (name := f"{given.id or role}{'+' * number}") not in [one.own.id for one in parts]
    )
    element = restyled(model.own, **changes).model_copy(
        update={"id": name, "role": role, "text": given.text, "box": to_box(edges)}
    )
    if role != "button":
        return Part(
            element.model_copy(update={"text": " "}), element, Kind.COPY, edges, host=lead.host, lead_in=0.4 * size
        )
    ink = set_copy(lead.own).colour
    label = "#FFFFFF" if sum(ink) < 384 else "#000000"
    element = restyled(element, fill=lead.style.colour or "#000000", colour=label, radius=0.2 * size, weight=700)
    edges[::2] = edges[0] + set_copy(lead.own).align * (edges[2] - edges[0] - 6 * size) + np.array([0, 6 * size])
    return Part(
        element.model_copy(update={"text": " "}), element, Kind.LABEL, edges, host=lead.host, lead_in=0.8 * size
    )
