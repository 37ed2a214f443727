"""Adverts in many house styles and at all ad sizes. The grid lays each out, by its house's plan and in its look."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from layoutloop.datasets.synthetic import blocks
from layoutloop.datasets.synthetic.scenes import draw_cutout, draw_ground
from layoutloop.export.drawing import ALIGNS, INSTALLED
from layoutloop.grid.plans import Composer, Plan, Setting, is_roomy, side_of
from layoutloop.grid.scale import TypeScale, whole_area
from layoutloop.kit.brand import NO_BRAND, is_strip, mean_side
from layoutloop.kit.looks import LOOKS
from layoutloop.layout.geometry import INWARDS, Edges, from_boxes, hull
from layoutloop.layout.photographs import rounded
from layoutloop.layout.pictures import encode_picture, picture_size
from layoutloop.layout.records import PHOTO, TEXT, UNDERLAY, Brief, Canvas, Element, Layout, Look, Role, Style

_SIZES = {
    **{(1080, 1080): 18, (1080, 1350): 9, (1080, 1920): 11, (1200, 628): 14, (1920, 1080): 3, (300, 250): 10},
    **{(728, 90): 9, (970, 250): 3, (320, 50): 6, (320, 100): 2, (160, 600): 8, (300, 600): 4, (0, 0): 12},
}
# For each role: the share of adverts that have it, and its usual number of letters.
_COPY: dict[Role, tuple[float, int]] = {
    **{"headline": (1, 21), "subline": (0.7, 34), "body": (0.08, 60)},
    **{"price": (0.62, 6), "button": (0.85, 9), "small_print": (0.45, 30)},
}
_GUIDED, _WITH_SIDE, _WITH_ZONES = 0.4, 0.2, 0.35
_MOST_ELEMENTS, _PICTURES, _PICTURE_SIDE = 16, 400, 48
_CALM_SHARE, _LEAD = 0.42, 1.6


@dataclass(frozen=True)
class _House:
    """`trimmings` are the shapes that its adverts have besides their contents."""

    plan: Plan
    look: Look
    styles: dict[Role, Style]
    products: int
    has_photo: bool
    logo: bytes
    trimmings: tuple[str, ...]


def draw_advert(rng: Generator) -> Layout:
    """Some have guides: the boxes of another advert of their house, as a team's past ads give them."""
    is_guided = rng.random() < _GUIDED
    while True:
        house = _house(rng, is_guided)
        guide = _advert(rng, house, _canvas(rng, is_usual=True)) if is_guided else None
        is_same_size = guide and rng.random() < 0.2
        canvas = (
            Canvas(width=guide.canvas.width, height=guide.canvas.height) if guide and is_same_size else _canvas(rng)
        )
        advert = _advert(rng, house, canvas, is_free=not is_guided)
        is_sound = advert and len(advert.elements) <= _MOST_ELEMENTS and np.abs(advert.edges - 0.5).max() < 0.5001
        if advert and is_sound and (guide or not is_guided):
            break
    guides = {one.id: one.box for one in guide.elements} if guide else {}
    elements = tuple(one.model_copy(update={"guide": guides.get(one.id)}) for one in advert.elements)
    canvas = advert.canvas.model_copy(update={"guide": guide and (guide.canvas.width, guide.canvas.height)})
    return advert.model_copy(update={"canvas": canvas, "elements": elements})


def _house(rng: Generator, is_guided: bool) -> _House:
    """A built-in look, with another's price and at times another alignment."""
    name, other = rng.choice(list(LOOKS), 2).tolist()
    align = rng.choice([LOOKS[name].align, "left", "centre", "right"], p=[0.7, 0.12, 0.06, 0.12])
    palette = LOOKS[name].palettes((rng.random(), 0.6))[rng.integers(2)]
    look, styles = palette.look.model_copy(update={"name": name}), dict(LOOKS[name].styles)
    styles["price"] = Style(shape="ellipse" if rng.random() < 0.15 else None).over(LOOKS[other].styles["price"])
    for role, style in styles.items():
        is_label = role == "button" or style.shape
        own = Style(fill=look.accent, colour=look.ground, align="centre") if is_label else Style(align=align)
        styles[role] = style.over(own).over(Style(colour=look.ink, weight=700 if is_label else 400))
    is_round = is_guided and rng.random() < 0.15
    styles["photo"] = Style(shape="ellipse" if is_round else None)
    products = int(rng.choice([0, 1, 2, 3, 4, 6], p=[0.78, 0.15, 0.02, 0.025, 0.015, 0.01]))
    has_photo = rng.random() < {0: 0.96, 1: 0.12}.get(products, 0)
    shares = {"panel": 0.2, "bar": 0.15, "stage": 0.15, "corner": 0.15, "rule": 0.2, "border": 0.1}
    trimmings = tuple(one for one, share in shares.items() if is_guided and rng.random() < share)
    return _House(Plan.drawn(rng), look, styles, products, has_photo, _logo(int(rng.integers(40))), trimmings)


def _canvas(rng: Generator, *, is_usual: bool = False) -> Canvas:
    """Those of past ads are mostly the usual ones."""
    sizes = dict(list(_SIZES.items())[: 5 if is_usual and rng.random() < 0.85 else None])
    shares = np.array(list(sizes.values()))
    width, height = list(sizes)[rng.choice(len(shares), p=shares / shares.sum())]
    if not width:
        side, stretch = np.exp(rng.uniform((5.5, -0.6), (7.9, 0.7)))
        width, height = round(side * stretch), round(side / stretch)
    zones = None
    if rng.random() < (_WITH_ZONES if height > 1.6 * width > 1000 else 0.03) and width < 3 * height:
        top, bottom = (height * rng.uniform(0.06, 0.18, 2)).round().tolist()
        zones = [(0, 0, width, top), (0, height - bottom, width, bottom)][rng.random() < 0.15 :]
    return Canvas(width=width, height=height, keep_clear=zones)


@cache
def _logo(number: int) -> bytes:
    return encode_picture(draw_cutout(np.random.default_rng(number), (round(12 * np.exp(number / 19)), 12)))


@cache
def _cutout(number: int) -> bytes:
    rng = np.random.default_rng(number)
    aspect = float(np.exp(rng.uniform(-0.8, 0.8)))
    size = (round(_PICTURE_SIDE * min(aspect, 1)), round(_PICTURE_SIDE / max(aspect, 1)))
    return encode_picture(draw_cutout(rng, size))


@cache
def _photo(number: int) -> Element:
    """With its subject as its focus. Some subjects have a face, and some photographs have no subject."""
    rng = np.random.default_rng(number)
    aspect = rng.choice([1, 1.5, 0.67, 1.33, 0.75, 1.78, 2.6], p=[0.24, 0.3, 0.16, 0.1, 0.08, 0.08, 0.04])
    size = np.round(_PICTURE_SIDE * np.array([min(aspect, 1), 1 / max(aspect, 1)])).astype(int)
    picture, sides = (
        draw_ground(rng, tuple(size)),
        np.maximum(size * rng.uniform(0.15, 0.95) * rng.uniform(0.6, 1, 2), 6),
    )
    left, top = ((size - sides) * rng.beta((2, 3), (2, 2))).astype(int).tolist()
    focus = faces = None
    if rng.random() < 0.92:
        subject = draw_cutout(rng, (int(sides[0]), int(sides[1])))
        picture.paste(subject, (left, top), subject)
        focus, head = (left, top, *subject.size), min(subject.size) / 3
        faces = ((left + (subject.width - head) / 2, top, head, head),) if rng.random() < 0.25 else None
    image = encode_picture(picture, "JPEG", quality=70)
    return Element(id="photo", label=PHOTO, role="photo", image=image, focus=focus, faces=faces)


def _contents(rng: Generator, house: _House) -> list[Element]:
    elements = [Element(id="logo", label="logo", role="logo", image=house.logo)] if rng.random() < 0.8 else []
    if house.has_photo:
        elements.append(_photo(int(rng.integers(_PICTURES))).model_copy(update={"style": house.styles["photo"]}))
    for number in range(house.products):
        image = _cutout(int(rng.integers(_PICTURES)))
        elements.append(Element(id=f"product {number}", label="product", role="picture", image=image))
    for role, (share, letters) in _COPY.items():
        several = {"price": house.products if house.products > 1 else 1, "body": int(rng.choice([1, 1, 2, 3, 5, 9]))}
        for number in range(several.get(role, 1) * (rng.random() < share)):
            length = max(int(letters * np.exp(rng.normal(0, 0.42)) / several.get(role, 1) ** 0.5), 3)
            text = blocks.words(rng, length - 2)
            if role == "price":
                text = f"{'From ' * (length > 7)}${rng.integers(10 ** min(length // 2, 3))}{'.99' * (length % 4 == 2)}"
            elements.append(Element(id=f"{role} {number}", label=TEXT, role=role, text=text, style=house.styles[role]))
    return elements


def _advert(rng: Generator, house: _House, canvas: Canvas, *, is_free: bool = False) -> Layout | None:
    """Small print and then the subline give way where they would leave the headline small."""
    elements, plan = _contents(rng, house), house.plan
    if is_free and house.has_photo:
        plan = _suited(plan, next(one for one in elements if one.role == "photo"), canvas, rng)
    for spared in ("", "small_print", "body", "subline"):
        elements = [one for one in elements if one.role != spared]
        scale = TypeScale(Brief(canvas=canvas, elements=elements), INSTALLED, NO_BRAND)
        setting = Composer(scale, plan).setting()
        if is_roomy(setting, scale, _LEAD) or (setting and rng.random() < 0.3):
            break
    if setting is None:
        return None
    placed = _trimmings(house, scale, setting)
    for place, one in enumerate(elements):
        style = Style(layer=1 if one.role == "photo" else 3, fit=None if one.text else "contain").over(one.style)
        if one.text:
            size = round(scale.set(place, setting.headline, setting.boxes[place][2] + 1, is_even=False)[0], 2)
            own = Style(size=size, wrap="balance", valign="middle", line_height=scale.copies[place].leading, layer=4)
            style = own.over(style)
        elif one.role == "photo":
            style = style.model_copy(update={"fit": "cover"})
        placed.append(one.model_copy(update={"box": rounded(from_boxes(setting.boxes[place])[0]), "style": style}))
    look = house.look
    if setting.picture is not None and is_free and rng.random() < _WITH_SIDE:
        look = Look(side=side_of(setting.copy, setting.picture, canvas)).over(look)
    return Layout(canvas=canvas.model_copy(update={"look": look}), elements=placed)


def _suited(plan: Plan, photo: Element, canvas: Canvas, rng: Generator) -> Plan:
    """Copy lies on a photograph only beside its subject, and a tall subject stands beside the copy."""
    assert photo.image is not None
    size, page = np.array(picture_size(photo.image)), np.array([canvas.width, canvas.height])
    subject = from_boxes(photo.focus or (*(size / 2), 0, 0))[0]
    sides, aspect = subject[2:] - subject[:2], page[0] / page[1]
    plan = plan._replace(is_beside=bool(rng.random() < (0.65 if sides[1] > 1.2 * sides[0] else 0.12)))
    axis = 0 if aspect >= 1.3 or (plan.is_beside and aspect > 0.95) else 1
    zoom = 1.15 * (page / size).max() / page[axis]
    before, after = zoom * subject[axis], zoom * (size[axis] - subject[axis + 2])
    if zoom * sides[axis] < 1 - _CALM_SHARE and max(before, after) > _CALM_SHARE and rng.random() < 0.6:
        return plan._replace(frame="whole", is_picture_first=bool(after > before), is_split=False, logo="copy")
    return plan._replace(frame="bleed") if plan.frame == "whole" else plan


def _trimmings(house: _House, scale: TypeScale, setting: Setting) -> list[Element]:
    canvas, boxes = scale.brief.canvas, setting.boxes
    whole, margin = whole_area(canvas), NO_BRAND.margin_on(canvas)
    edges = {scale.brief.elements[place].id: from_boxes(box)[0] for place, box in boxes.items()}
    headline, radius = edges["headline 0"], 0.1 * min(mean_side(canvas), 2 * whole[2:].min())
    shapes: dict[str, Edges] = {"border": whole + 0.4 * margin * INWARDS}
    shapes["corner"] = np.tile(whole[2:] * (1 - np.array(house.plan.corner)), 2) - radius * INWARDS
    left = headline[0] + ALIGNS[house.styles["headline"].align or "left"] * (headline[2] - headline[0] - radius)
    shapes["rule"] = np.array([left, headline[1] - 0.25 * margin, left + radius, headline[1] - 0.15 * margin])
    on_panel = [own for own in edges.values() if ((own - setting.copy) * INWARDS).min() > -0.3 * margin]
    if house.plan.frame == "whole" and on_panel:
        shapes["panel"] = hull(np.array(on_panel)) - 0.5 * margin * INWARDS
    else:
        shapes["panel"] = (setting.copy - house.plan.air * margin * 1.4 * INWARDS * [1, 0.7, 1, 0.7]).clip(
            0, np.tile(whole[2:], 2)
        )
    if "logo" in edges:
        bar, axis = whole.copy(), int(not is_strip(canvas))
        others = np.array([own for name, own in edges.items() if name != "logo"])
        bar[axis + 2] = edges["logo"][axis + 2] + 0.4 * margin
        shapes |= {"bar": bar} if (others[:, axis] > bar[axis + 2]).all() else {}
    if own := [own for name, own in edges.items() if name in ("photo", "product 0") and house.products < 2]:
        shapes["stage"] = own[-1] - 0.3 * margin * INWARDS
    elements = []
    for name in (one for one in house.trimmings if one in shapes):
        is_panel = name in ("panel", "bar")
        style = Style(fill=house.look.ground if is_panel else house.look.accent, layer=2 * is_panel)
        style = Style(shape="ellipse" if name == "corner" else None, opacity=0.1 if name == "border" else None).over(
            style
        )
        label, role = (UNDERLAY, "container") if is_panel else ("embellishment", "ornament")
        box = rounded(shapes[name].clip(0, np.tile(whole[2:], 2)))
        elements.append(Element(id=name, label=label, role=role, box=box, style=style))
    return elements
