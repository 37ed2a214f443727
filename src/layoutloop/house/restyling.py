"""Carries the team's edits of the kit into a past ad. Whatever they left alone stays as that ad has it."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from PIL import Image

from layoutloop.adapting.parts import (
    Kind,
    area,
    centre,
    edges_of,
    has_shape,
    in_line,
    is_effect,
    moved,
    overlap,
    parts_of,
    restyled,
    style_of,
)
from layoutloop.export.backgrounds import open_element
from layoutloop.export.colours import contrast, from_hex
from layoutloop.export.cutouts import cutout
from layoutloop.export.dressing import READABLE
from layoutloop.house.kits import fill_of
from layoutloop.house.looks import ground_behind, is_covering, is_shape, ornament_name
from layoutloop.kit.brand import OF_A_SHAPE, Brand
from layoutloop.layout.pictures import Picture, encode_picture, picture_bytes
from layoutloop.layout.records import NO_STYLE, Element, Layout, Look, Outline, Role, Style

_NEAR = 12  # levels, within which a drawn shape's pixel has a colour
_TALLEST_LOGO = 1.6  # times the ad's own

Swaps = Mapping[str, str]


def with_edits(ad: Layout, learned: Brand, kit: Brand) -> Layout:
    original, inked = ad, set[str | None]()
    swaps = {old: new for name, old in learned.colours if old and (new := getattr(kit.colours, name)) and new != old}
    look, gone = Look(**dict(kit.colours)).over(ad.canvas.look), set[str | None]()
    if learned.colours.ground in swaps:  # a gradient would hide it
        pictured = (one for one in ad.elements if one.role == "container" and is_covering(one, ad))
        gone |= {one.id for one in pictured if one.image and open_element(one.image).mode == "RGB"}
    else:
        look = look.model_copy(update={"ground": (ad.canvas.look or look).ground})
    removed = learned.ornaments.keys() - kit.ornaments.keys()
    elements = {one.id: _recoloured(one, swaps) for one in ad.elements}
    for part in parts_of(ad):
        members = [one for one in (part.own, *part.followers) if not is_effect(one)]
        plate = next((one.id for one in members if not one.text and has_shape(one)), None)
        for one in members:
            if (name := ornament_name(one) or "") in removed:
                gone |= {one.id, *(other.id for other in part.followers if is_effect(other) and one is part.own)}
            elif name in learned.ornaments:
                old, new = learned.ornaments[name], kit.ornaments[name]
                elements[one.id] = _changed(elements[one.id], _edits(old, new, swaps))
                if new.image and not _same_pictures([new.image], [old.image]):
                    elements[one.id] = _showing(elements[one.id], new.image)
            edits = _edits(_style_for(one, learned), _style_for(one, kit), swaps)
            inked |= {one.id} if "colour" in edits else set()
            if plate and one.text and not has_shape(elements[one.id]):
                of_plate = {key: edits.pop(key) for key in OF_A_SHAPE if key in edits and key != "padding"}
                elements[plate] = _changed(elements[plate], of_plate)
            elements[one.id] = _changed(elements[one.id], edits)
    kept = [one for name, one in elements.items() if name not in gone]
    if kit.logos and (kit.logo.least_width or not _same_pictures(kit.logos, learned.logos)):
        kept = [_as_logo(one, kit, look, ad.canvas.width) if one.role == "logo" else one for one in kept]
    ad = ad.model_copy(update={"canvas": ad.canvas.model_copy(update={"look": look}), "elements": tuple(kept)})
    ad = _readable(ad, original, inked, [*filter(None, (look.ink, look.ground)), "#000000", "#FFFFFF"])
    if kit.order and kit.order != learned.order:
        ad = _reordered(ad, kit.order)
    return _relayered(ad, kit.layers) if kit.layers and kit.layers != learned.layers else ad


def _readable(ad: Layout, original: Layout, inked: set[str | None], inks: Sequence[str]) -> Layout:
    """Copy that an edit has left on a ground like its own colour takes the first ink that shows there.

    The elements `inked` keep the colour that the team gave them.
    """

    def shown(ink: str | None, text: Element, layout: Layout) -> float:
        ground = ground_behind(text, layout)
        return contrast(from_hex(ink), [from_hex(ground)]) if ink and ground else math.inf

    before, elements = {one.id: one for one in original.elements}, []
    for one in ad.elements:
        if one.text and one.id not in inked:
            old = before[one.id]
            if shown(style_of(one).colour, one, ad) < min(shown(style_of(old).colour, old, original), READABLE):
                one = restyled(one, colour=next(ink for ink in inks if shown(ink, one, ad) >= READABLE))
        elements.append(one)
    return ad.model_copy(update={"elements": tuple(elements)})


def _same_pictures(first: Sequence[Picture | None], second: Sequence[Picture | None]) -> bool:
    return [one and picture_bytes(one) for one in first] == [one and picture_bytes(one) for one in second]


def _style_for(element: Element, kit: Brand) -> Style:
    style = kit.styles.get(element.role or "ornament", NO_STYLE)
    if not element.text:
        return style
    font = kit.fonts.get(element.role or "body") or kit.fonts.get("default")
    return style.over(kit.styles.get("default")).model_copy(update={"font": font})


def _swapped(value: Any, swaps: Swaps) -> Any:
    if isinstance(value, Outline):
        return value.model_copy(update={"colour": swaps.get(value.colour, value.colour)})
    return swaps.get(value, value) if isinstance(value, str) else value


def _edits(old: Style, new: Style, swaps: Swaps) -> dict[str, Any]:
    """Beyond what follows from the kit's colours."""
    given = ((key, getattr(new, key)) for key in Style.model_fields)
    edits = {key: value for key, value in given if value is not None and value != _swapped(getattr(old, key), swaps)}
    return ({"baseline": None} if edits.keys() & {"font", "line_height"} else {}) | edits


def _changed(element: Element, edits: dict[str, Any]) -> Element:
    if element.image is not None and is_shape(element):  # a free-form shape
        if edits.keys() & {"shape", "radius"}:
            element = restyled(element, fill=fill_of(element), crop=None, fit=None).model_copy(update={"image": None})
        elif "fill" in edits:
            element = _recoloured(element, {str(fill_of(element)): edits["fill"]}, keeps_style=True)
            edits = {key: value for key, value in edits.items() if key != "fill"}
    return restyled(element, **edits)


def _recoloured(element: Element, swaps: Swaps, *, keeps_style: bool = False) -> Element:
    if swaps and element.image is not None and is_shape(element):
        pixels = np.array(open_element(element.image))
        before = pixels[..., :3].astype(int)
        for old, new in swaps.items():
            pixels[np.abs(before - from_hex(old)).max(axis=-1) <= _NEAR, :3] = from_hex(new)
        element = element.model_copy(update={"image": encode_picture(Image.fromarray(pixels), compress_level=1)})
    colours = {key: _swapped(getattr(style_of(element), key), swaps) for key in ("colour", "fill", "outline")}
    return element if keeps_style else restyled(element, **colours)


def _showing(element: Element, picture: Picture) -> Element:
    return restyled(element, crop=None, fit="contain", trim=True).model_copy(update={"image": picture})


def _as_logo(element: Element, kit: Brand, look: Look, across: float) -> Element:
    """About as large as the ad's, and at the same side."""
    picture = min(kit.logos, key=lambda one: cutout(one).lost_on([from_hex(look.ground or "#FFFFFF")]))
    edges, aspect = edges_of(element), cutout(picture).aspect
    width = min(math.sqrt(area(edges) * aspect), _TALLEST_LOGO * (edges[3] - edges[1]) * aspect)
    width, (x, y) = max(width, kit.logo.least_width), centre(edges)
    side = 0.5 if abs(x / across - 0.5) < 0.05 else float(x > across / 2)
    left, height = edges[0] + side * (edges[2] - edges[0] - width), width / aspect
    return moved(_showing(element, picture), np.array([left, y - height / 2, left + width, y + height / 2]), 1)


def _reordered(ad: Layout, order: Sequence[Role]) -> Layout:
    """The copy in the headline's column changes places, and the gaps stay."""
    parts = parts_of(ad)
    if not (lead := next((one for one in parts if one.own.role == "headline"), None)):
        return ad
    column = [one for one in parts if in_line(one.edges, lead.edges)[0] and one.host is lead.host]
    pictures = [one.edges for one in parts if one.is_picture and one is not lead.host]
    column = [one for one in column if not one.own.text or not any(overlap(one.edges, edges) for edges in pictures)]
    column = sorted((one for one in column if one.kind is not Kind.PANEL), key=lambda one: one.edges[1])
    others = [place for place, one in enumerate(column) if one.own.role not in order]
    first = max((place + 1 for place in others if place < column.index(lead)), default=0)
    stack = column[first : min((place for place in others if place >= first), default=len(column))]
    stack = [one for one in stack if one.own.role != "small_print" or order[-1] != "small_print"]
    gaps = [after.edges[1] - before.edges[3] for before, after in pairwise(stack)]
    top, shifts = stack[0].edges[1] if stack else 0, dict[str | None, float]()
    for part, gap in zip(sorted(stack, key=lambda one: order.index(one.own.role)), [*gaps, 0], strict=False):
        shifts |= {one.id: top - part.edges[1] for one in (part.own, *part.followers)}
        top += part.size[1] + gap
    elements = (moved(one, edges_of(one) + shifts.get(one.id, 0) * np.array([0, 1, 0, 1]), 1) for one in ad.elements)
    return ad.model_copy(update={"elements": tuple(elements)})


def _relayered(ad: Layout, layers: Sequence[Role]) -> Layout:
    """A part whose role is not listed keeps its place."""
    parts = parts_of(ad)
    listed = iter(sorted((one for one in parts if one.own.role in layers), key=lambda one: layers.index(one.own.role)))
    names = [
        one.id
        for part in (next(listed) if one.own.role in layers else one for one in parts)
        for one in sorted((part.own, *part.followers), key=lambda one: style_of(one).layer or 0)
    ]
    return ad.model_copy(update={"elements": tuple(restyled(one, layer=names.index(one.id)) for one in ad.elements)})
