"""Sorts past ads into looks, and tells what recurs in a look from what one ad alone has."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from statistics import median
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from layoutloop.adapting.parts import (
    Kind,
    Part,
    area,
    centre,
    edges_of,
    has_shape,
    holds,
    inked,
    is_effect,
    parts_of,
    shared,
    style_of,
)
from layoutloop.export.backgrounds import open_element
from layoutloop.export.colours import from_hex, hex_colour
from layoutloop.layered.layers import painted
from layoutloop.layout.photographs import rounded
from layoutloop.layout.pictures import Picture, encode_picture
from layoutloop.layout.records import PHOTO, Brief, Element, Layout, Look, Role, Style

Item = TypeVar("Item")

PICTURES = ("photo", "picture")
_SCENERY, _ORNAMENT = ("ornament", "container", *PICTURES), "ornament-"

_NAMES = {
    **{name: name for name in ("white", "black", "grey", "teal", "orange", "pink", "purple")},
    **{
        "navy": "#14234B",
        "cream": "#F5EEDC",
        "yellow": "#FFD933",
        "red": "#C82828",
        "blue": "#2050D0",
        "sky": "#B4D7F0",
    },
    **{"green": "#3C965A", "forest": "#143C2D", "mint": "#C3E6CD", "brown": "#6E462D", "wine": "#5A1428"},
}
_SAME_COLOUR = 40  # as a distance in sRGB
_COVERING = 0.95
# Beside a look with this many ads, one ad alone is an exception.
_ESTABLISHED = 5
# The mean difference of two thumbnails. A free-form shape is drawn anew for each box.
_SAME_PICTURE, _SAME_FORM = 0.025, 0.1
# Of a look's ads: a shape recurs in this share, a picture in half, and a wordmark in nearly all.
_SOME, _NEARLY_ALL = 0.25, 0.8
_LONGEST_WORDMARK, _WORDMARK_BAND, _THIN = 30, 0.15, 6


def grouped(items: Sequence[Item], are_alike: Callable[[Item, Item], bool]) -> list[list[Item]]:
    """The largest group first."""
    groups: list[list[Item]] = []
    for item in items:
        if own := next((group for group in groups if are_alike(group[0], item)), None):
            own.append(item)
        else:
            groups.append([item])
    return sorted(groups, key=len, reverse=True)


def shape_of(ad: Brief) -> int:
    """Equal for canvases whose shapes differ by little."""
    return round(8 * math.log(ad.canvas.width / ad.canvas.height))


def is_covering(element: Element, ad: Layout) -> bool:
    page = np.array([0, 0, ad.canvas.width, ad.canvas.height])
    return bool(shared(edges_of(element), page).clip(0).prod() >= _COVERING * area(page))


def is_shape(element: Element) -> bool:
    """Drawn in the ad, even if the reader had to keep it as a picture."""
    return element.image is None or (element.label not in (*PICTURES, "logo") and element.role not in PICTURES)


def ornament_name(element: Element) -> str | None:
    """It is the same in all ads of a look."""
    return str(element.id).rstrip("+") if str(element.id).startswith(_ORNAMENT) else None


def _shown(elements: Sequence[Element], ground: str | None) -> str | None:
    """The colour of the topmost that hides the others, or None for a photograph."""
    for one in sorted(elements, key=lambda one: style_of(one).layer or 0):
        if one.role == PHOTO:
            ground = None
        elif one.role == "container" and one.image is not None:  # a gradient, or a free-form shape
            *colour, alpha = (255 * _thumbnail(one.image)[6:10, 6:10].mean(axis=(0, 1))).round().astype(int).tolist()
            ground = hex_colour(colour) if alpha == 255 else ground
        elif (style := style_of(one)).fill and style.opacity in (None, 1):
            ground = style.fill
    return ground


def ground_of(ad: Layout) -> str | None:
    return _shown([one for one in ad.elements if is_covering(one, ad)], (ad.canvas.look or Look()).ground)


def ground_behind(text: Element, ad: Layout) -> str | None:
    middle = np.tile(centre(inked(text)), 2)
    below = (one for one in ad.elements if (style_of(one).layer or 0) <= (style_of(text).layer or 0))
    return _shown([one for one in below if holds(edges_of(one), middle)], ground_of(ad))


class _Traits(NamedTuple):
    ad: Layout
    colours: tuple[str | None, ...]
    font: str | None


def _traits(ad: Layout) -> _Traits:
    """The ground, and the headline's ink, own ground and font."""
    texts = [one for one in ad.elements if one.text]
    if not (lead := max(texts, key=lambda one: (one.role == "headline", style_of(one).size or 0), default=None)):
        return _Traits(ad, (ground_of(ad), None, None), None)
    return _Traits(ad, (ground_of(ad), style_of(lead).colour, ground_behind(lead, ad)), style_of(lead).font)


def _in_one_look(first: _Traits, second: _Traits) -> bool:
    return first.font == second.font and all(
        math.dist(from_hex(one), from_hex(other)) < _SAME_COLOUR if one and other else one == other
        for one, other in zip(first.colours, second.colours, strict=True)
    )


def looks_of(ads: Sequence[Layout]) -> dict[str, list[Layout]]:
    """The commonest first, each named for its ground. An exception is in none."""
    groups, looks = grouped([_traits(ad) for ad in ads], _in_one_look), dict[str, list[Layout]]()
    for group in (group for group in groups if len(group) > 1 or len(groups[0]) < _ESTABLISHED):
        ground, name = group[0].colours[0], PHOTO
        if ground:
            name = min(_NAMES, key=lambda name: math.dist(ImageColor.getrgb(_NAMES[name]), from_hex(ground)))
        number = sum(other.partition("-")[0] == name for other in looks)
        looks[f"{name}-{number + 1}" if number else name] = [one.ad for one in group]
    return looks


def look_of(ad: Layout, looks: Mapping[str, Sequence[Layout]]) -> str | None:
    return next((name for name, ads in looks.items() if _in_one_look(_traits(ads[0]), _traits(ad))), None)


@lru_cache(maxsize=4096)
def _thumbnail(picture: Picture) -> NDArray[np.float64]:
    return (
        np.asarray(open_element(picture).convert("RGBA").convert("RGBa").resize((16, 16), Image.Resampling.BOX)) / 255
    )


def _are_alike(first: Element, second: Element) -> bool:
    if bool(first.text) != bool(second.text):
        return False
    if first.image is not None and second.image is not None:
        difference = np.abs(_thumbnail(first.image) - _thumbnail(second.image)).mean()
        return bool(difference < (_SAME_FORM if is_shape(first) and is_shape(second) else _SAME_PICTURE))

    def form(one: Element) -> object:
        style, sides = style_of(one), (one.box or ())[2:]
        is_thin = not one.text and max(sides) > _THIN * min(sides)
        return one.image, style.fill, style.outline and style.outline.colour, style.shape == "ellipse", is_thin

    return form(first) == form(second)


def _parts(ad: Layout) -> list[Part]:
    """An ornament that follows another part counts as one too."""
    parts = parts_of(ad)
    for part in parts[:]:
        loose = [one for one in part.followers if one.role == "ornament" and not is_effect(one)]
        part.followers = [one for one in part.followers if one not in loose]
        parts += [Part(one, one, Kind.MARK, edges_of(one)) for one in loose]
    return parts


def of_the_brand(name: str, ads: Sequence[Layout]) -> list[Layout]:
    """One look's ads without their stickers. A shape or a picture that recurs has an `ornament_name`."""
    ads = _with_wordmark(ads)
    parts = [_parts(ad) for ad in ads]
    owners = {part: ad for ad, own in zip(ads, parts, strict=True) for part in own}
    shapes, recurring = Counter(map(shape_of, ads)), dict[Part, int]()
    drawn = [part for part in owners if not part.own.text or has_shape(part.own)]
    groups = grouped(drawn, lambda one, other: _are_alike(one.own, other.own))
    for number, group in enumerate(groups):
        having = Counter({owners[part].id: shape_of(owners[part]) for part in group}.values())
        is_usual = having.total() > max((_SOME if is_shape(group[0].own) else 0.5) * len(ads), 1)
        is_usual |= any(count > max(shapes[shape] / 2, 2) for shape, count in having.items())
        if is_usual or (len(ads) == 1 and (is_shape(group[0].own) or group[0].own.role == "logo")):
            recurring |= dict.fromkeys(group, number)
    logos = {recurring[part] for part in recurring if part.own.role == "logo"}
    usual = median(sum(part.own.role in PICTURES and part not in recurring for part in own) for own in parts)
    roles = [_roles(ad, own, recurring, logos, usual) for ad, own in zip(ads, parts, strict=True)]
    scenery = {part for own in roles for part, role in own.items() if part in recurring and role in _SCENERY}
    ornaments = sorted({recurring[part] for part in scenery})
    kept = []
    for ad, own in zip(ads, roles, strict=True):
        elements, met = {one.id: one for part in own for one in part.followers}, Counter[int]()
        for part, role in own.items():
            changes = {"role": role, "label": "logo" if role == "logo" else part.own.label}
            if part in scenery:
                changes["id"] = f"{_ORNAMENT}{ornaments.index(recurring[part]) + 1}" + "+" * met[recurring[part]]
                met[recurring[part]] += 1
            elements[part.own.id] = next(one for one in ad.elements if one.id == part.own.id).model_copy(update=changes)
        canvas = ad.canvas.model_copy(update={"look": Look(name=name).over(ad.canvas.look)})
        in_order = tuple(elements[one.id] for one in ad.elements if one.id in elements)
        kept.append(ad.model_copy(update={"canvas": canvas, "elements": in_order}))
    return kept


def _roles(
    ad: Layout, parts: list[Part], recurring: dict[Part, int], logos: set[int], usual: float
) -> dict[Part, Role]:
    """Of the parts that stay. The look's ads have a `usual` number of pictures of their own."""
    pictures = [part for part in parts if part.own.role in PICTURES and recurring.get(part) not in logos]
    pictures.sort(key=lambda part: (part in recurring, -area(part.edges)))
    has_logo, roles = any(recurring.get(part) in logos for part in parts), dict[Part, Role]()
    for part in parts:
        own, role = part.own, part.own.role or "ornament"
        carries = any(one.host is part and one.own.has_content for one in parts)
        if recurring.get(part) in logos:
            roles[part] = "logo"
        elif part in pictures[1:] and part in recurring:
            roles[part] = "container" if carries else "ornament"
        elif part in pictures:
            if pictures.index(part) < max(usual, 1) or area(part.edges) > area(pictures[0].edges) / 3:
                roles[part] = role
        elif part in recurring or role == "headline" or (own.text and not has_shape(own)):
            roles[part] = role
        elif own.text:  # the only price or button may be rare
            if role in ("price", "button") and own.image is None and ad.roles.count(role) == 1:
                roles[part] = role
        elif role == "logo":  # in another colour
            aspects = (one.size[0] / one.size[1] for one, number in recurring.items() if number in logos)
            if not has_logo and any(abs(math.log(one * part.size[1] / part.size[0])) < 0.1 for one in aspects):
                roles[part] = role
        elif carries:
            is_scenery = not pictures and own.image and is_covering(own, ad) and open_element(own.image).mode == "RGB"
            roles[part] = "photo" if is_scenery and usual else "container"
    return roles


def _with_wordmark(ads: Sequence[Layout]) -> Sequence[Layout]:
    """Without a logo, a few words that nearly all of them have at the top or the foot are one."""

    def may_be(one: Element, ad: Layout) -> bool:
        is_short = 0 < len(one.text or "") <= _LONGEST_WORDMARK and not str(one.text).endswith(".")
        is_at_edge = abs(centre(edges_of(one))[1] / ad.canvas.height - 0.5) > 0.5 - _WORDMARK_BAND
        return is_short and is_at_edge and one.role not in ("headline", "price", "button")

    def as_logo(one: Element) -> Element:
        left, top, right, bottom = inked(one) + 0.1 * (style_of(one).size or 0) * np.array([-1, -1, 1, 1])
        image = encode_picture(painted([one], (left, top, right, bottom), 3))
        style, box = Style(fit="contain", layer=style_of(one).layer), rounded(np.array([left, top, right, bottom]))
        return Element(id=one.id, label="logo", role="logo", box=box, image=image, style=style)

    words = Counter(one.text for ad in ads for one in ad.elements if may_be(one, ad))
    text, count = next(iter(words.most_common(1)), (None, 0))
    if count < max(_NEARLY_ALL * len(ads), 3) or 2 * sum("logo" in ad.roles for ad in ads) > len(ads):
        return ads
    return [
        ad.model_copy(update={"elements": tuple(as_logo(one) if one.text == text else one for one in ad.elements)})
        for ad in ads
    ]
