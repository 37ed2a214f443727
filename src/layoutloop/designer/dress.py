"""The first step: a brief in each look that it may have, with the styles that no box decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from layoutloop.adapting.canvases import canvas_photo, has_shape_of, on_canvas
from layoutloop.adapting.contents import fill
from layoutloop.adapting.copyfitting import TooLong
from layoutloop.adapting.cropping import Survey
from layoutloop.adapting.parts import Kind, Part, parts_of, restyled, style_of
from layoutloop.adapting.template import Template
from layoutloop.designer.buttons import WholeButtons
from layoutloop.errors import UserError
from layoutloop.export.drawing import copy_in_style
from layoutloop.export.dressing import is_dressed
from layoutloop.export.fonts import Fonts
from layoutloop.export.palette import Pictures
from layoutloop.export.poster import layer_names
from layoutloop.export.roles import buttons, copy_roles, logo_places, product_places
from layoutloop.grid.plans import applies_to
from layoutloop.grid.scale import TypeScale, aspect_of, logo_size, safe_area
from layoutloop.kit.brand import Brand, anchor_shares, is_strip
from layoutloop.kit.looks import LOOKS
from layoutloop.layout.conventions import Conventions
from layoutloop.layout.geometry import from_boxes, to_box
from layoutloop.layout.records import DOCUMENT, NO_STYLE, Align, Brief, Element, Layout, Look, Style

_LONGEST_BADGE, _LEAST_FOR_CAPITALS = 10, 70


def variants(brief: Brief) -> Iterator[list[int]]:
    """The places of all its elements, and then with one optional one fewer each: small print and later ones first."""
    pairs, elements = buttons(brief), brief.elements
    blank = {place for place, one in enumerate(elements) if one.optional and one.text == "" and not one.image}
    optional = [place for place, one in enumerate(elements) if one.optional and place not in blank]
    optional.sort(key=lambda place: (brief.roles[place] != "small_print", -place))
    for count in range(len(optional) + 1):
        gone = {*blank, *optional[:count]}
        gone |= {place for pair in pairs.items() if gone & set(pair) for place in pair}
        if (places := [place for place in range(len(elements)) if place not in gone]) or not count:
            yield places


def with_only(brief: Brief, places: Sequence[int]) -> Brief:
    gone = {place: name for place, name in enumerate(layer_names(brief)) if place not in places}
    ids = {brief.elements[place].id for place in gone} - {None}
    return brief.model_copy(
        update={
            "elements": tuple(brief.elements[place] for place in places),
            "relations": tuple(one for one in brief.relations if not {one.subject, one.object} & ids),
            "left_out": (*brief.left_out, *gone.values()),
        }
    )


@dataclass(frozen=True, eq=False)
class Outfit:
    """A brief in one look. In `scale.brief` a button is one element, and the canvas's picture is the last."""

    scale: TypeScale
    buttons: WholeButtons

    @property
    def brief(self) -> Brief:
        return self.scale.brief

    @property
    def has_canvas_photo(self) -> bool:
        return self.buttons.given.canvas.image is not None

    def answer(self, layout: Layout) -> Layout:
        """From a layout of `brief`, one of the brief as it was given."""
        if self.has_canvas_photo:
            layout = on_canvas(layout, len(self.brief.elements) - 1, self.buttons.given.canvas)
        return self.buttons.answer(layout)


@dataclass(frozen=True, eq=False)
class AdOutfit(Outfit):
    """In the styles of a past ad, with its ornaments and its logo. It has an element for each of `parts`."""

    template: Template
    parts: list[Part]

    @property
    def has_canvas_photo(self) -> bool:
        return False

    def answer(self, layout: Layout) -> Layout:
        elements = []
        for part, one in zip(self.parts, layout.elements, strict=False):
            edges, one = from_boxes(one.box or ())[0], one.model_copy(update={"guide": None})
            scale = (style_of(one).size or 0) / (part.style.size or 1) or self.scale.guides_scale
            elements += part.with_followers(one, edges, scale)
        return self.in_order(self.template.assembled(elements, self.buttons.brief, layout.canvas.look))

    def in_order(self, design: Layout) -> Layout:
        """The brief's own elements first, each under its own id. The design must have them all."""
        others, own, given = list(design.elements), list[Element](), self.buttons.given
        for asked in self.buttons.brief.elements:
            if not (found := _holder(asked, others)):
                raise TooLong(asked)
            others.remove(found)
            own.append(found.model_copy(update={"id": asked.id}))
        taken = {one.id for one in given.elements}
        others = [one.model_copy(update={"id": f"{one.id}+"}) if one.id in taken else one for one in others]
        return self.buttons.answer(design.model_copy(update={"elements": (*own, *others), "left_out": given.left_out}))


def _holder(asked: Element, elements: Sequence[Element]) -> Element | None:
    """The one that has its content."""
    same = [one for one in elements if (one.text == asked.text if asked.text else one.image == asked.image)]
    return min(same, key=lambda one: one.role != asked.role, default=None)


@dataclass(frozen=True)
class Dresser:
    """With `has_own_type`, the kit or the options name fonts or styles, and a look then brings none of its own."""

    fonts: Fonts
    brand: Brand
    conventions: Conventions
    has_own_type: bool
    may_frame: bool

    def looks(self, brief: Brief, rng: np.random.Generator) -> list[Look]:
        """Each with all its colours, in the order in which to try them."""
        look, pictures = brief.canvas.look or Look(), Pictures.of(brief)
        lead = next((brief.elements[place].style for place in copy_roles(brief)), None)
        look = Look(align=lead and lead.align).over(look)
        free = (one for one in brief.elements if one.text and not is_dressed(one))
        if look.name is not None and look.name not in LOOKS:
            raise UserError(f"{brief.id}: there is no look '{look.name}'; use one of {', '.join(LOOKS)}")
        if brief.domain == DOCUMENT or not any(free):
            return [look.over(pictures.palette(look).look)]
        looks = []
        for name in [look.name] if look.name else rng.permutation(list(LOOKS)).tolist():
            is_free = not (look.ground or look.ink or look.accent)
            palette = pictures.first_suited(LOOKS[name].palettes(pictures.hue)) if is_free else None
            looks.append(look.over(Look(name=name).over((palette or pictures.palette(look)).look)))
        return looks

    def outfit(self, brief: Brief, look: Look, *, is_aligned: bool = True) -> Outfit:
        """Unless `is_aligned`, the boxes that are proposed decide the alignment of the copy."""
        canvas = brief.canvas
        if look.name:
            roles = copy_roles(brief)
            is_rtl = (
                copy_in_style(brief.elements[next(iter(roles))].text or "", NO_STYLE, self.fonts).is_rtl if roles else 0
            )
            usual: Align = "right" if is_rtl and LOOKS[look.name].align == "left" else LOOKS[look.name].align
            is_placed = any(brief.elements[place].box for place in roles)
            look = look.over(Look(align=usual if is_aligned and not is_placed else None))
            brief = Brand(styles=self._styles(brief, look)).styled(brief, self.conventions)
        whole = WholeButtons(brief.model_copy(update={"canvas": canvas.model_copy(update={"look": look})}), self.fonts)
        brief, roles = whole.brief, copy_roles(whole.brief)
        elements = [
            one.model_copy(update={"role": roles.get(at, brief.roles[at])}) for at, one in enumerate(brief.elements)
        ]
        scale = TypeScale(brief, self.fonts, self.brand)
        for place in (place for place in roles if look.align and not (scale.is_label(place) or elements[place].box)):
            elements[place] = restyled(elements[place], align=style_of(elements[place]).align or look.align)
        for place in logo_places(brief)[:1] if look.logo else ():
            elements[place] = self._anchored(elements[place], brief, look)
        if canvas.image is not None:
            is_composed = any(one.box for one in elements if one.text) and all(elements[one].box for one in roles)
            is_fixed = not (self.may_frame and applies_to(brief)) or (is_composed and has_shape_of(canvas))
            elements.append(canvas_photo(canvas, fills=is_fixed))
        bare = canvas.model_copy(update={"look": look, "image": None, "saliency": None, "frame": None, "crop": None})
        working = brief.model_copy(update={"canvas": bare, "elements": tuple(elements)})
        return Outfit(TypeScale(working, self.fonts, self.brand), whole)

    def _styles(self, brief: Brief, look: Look) -> dict[str, Style]:
        """None if a font lacks a letter. A price is a badge only if it is short, free, and has a picture to lie on."""
        styles, roles = dict(LOOKS[str(look.name)].styles), copy_roles(brief)
        own = ((brief.elements[place], styles[role]) for place, role in roles.items())
        if self.has_own_type or not all(_is_written_in(one.text or "", style, self.fonts) for one, style in own):
            return {}
        if brief.canvas.height < _LEAST_FOR_CAPITALS:
            styles["button"] = styles["button"].model_copy(update={"uppercase": None, "tracking": None})
        prices = [brief.elements[place] for place, role in roles.items() if role == "price"]
        related = {name for one in brief.relations for name in (one.subject, one.object) if name}
        is_free = all(
            one.copy_length <= _LONGEST_BADGE and not (one.box or one.size or one.id in related) for one in prices
        )
        pictures = len(product_places(brief)) + (brief.canvas.image is not None)
        if styles["price"].shape and is_free and len(prices) == pictures == 1 and not is_strip(brief.canvas):
            return styles | {"price": Style(fill=look.accent).over(styles["price"])}
        return styles | {"price": styles["price"].model_copy(update={"shape": None})}

    def _anchored(self, logo: Element, brief: Brief, look: Look) -> Element:
        """A strip has only its two ends."""
        assert look.logo is not None
        canvas, shares = brief.canvas, np.array(anchor_shares(look.logo))
        safe = safe_area(canvas, self.brand.margin_on(canvas))
        room = to_box(safe)[2] / (4 if is_strip(canvas) else 1), to_box(safe)[3]
        size = logo.size or logo_size(aspect_of(logo) or 1, canvas, self.brand, room)
        shares = np.array([shares[0] == 1, 0.5]) if is_strip(canvas) else shares
        left, top = (safe[:2] + shares * (safe[2:] - safe[:2] - size)).tolist()
        return logo.model_copy(update={"box": logo.box or (left, top, *size), "size": None})

    def in_ad(self, brief: Brief, ad: Layout, survey: Survey) -> AdOutfit:
        """Each part has its box in the ad as its guide. What the brief locks or styles holds."""
        whole, template = WholeButtons(brief, self.fonts), Template(ad, survey)
        fill(parts := parts_of(template.ad), whole.brief)
        parts = [part for part in parts if not part.is_gone]
        elements = [
            one.element.model_copy(update={"box": None, "guide": None if one.lead_in else one.own.box}) for one in parts
        ]
        for place, part in enumerate(parts):
            if part.lead_in:  # it has no guide, so its size is not the ad's either
                elements[place] = restyled(elements[place], size=None, padding=None)
            elif part.kind is Kind.FRAME:
                elements[place] = restyled(elements[place], crop=None, fit="cover")
        free, ids = list(elements), {one.id for one in whole.brief.elements}
        elements = [one.model_copy(update={"id": f"{one.id}+"}) if one.id in ids else one for one in elements]
        for asked in whole.brief.elements:
            if found := _holder(asked, [one for one in free if one.has_content]):
                place = free.index(found)
                own = {"id": asked.id or found.id, "box": asked.box, "size": asked.size}
                style, guide = style_of(asked).over(found.style), None if style_of(asked).size else found.guide
                elements[place] = found.model_copy(update={**own, "style": style, "guide": guide})
                free[place] = Element(label=found.label)
        for place in (at for at, one in enumerate(elements) if one.role == "logo" and self.brand.logo.anchor):
            elements[place] = self._anchored(elements[place], brief, self.brand.look)
        size = {"width": brief.canvas.width, "height": brief.canvas.height, "keep_clear": brief.canvas.keep_clear}
        canvas = template.ad.canvas.model_copy(update=size | {"guide": (ad.canvas.width, ad.canvas.height)})
        working = whole.brief.model_copy(update={"canvas": canvas, "elements": tuple(elements)})
        drawn = [place for place, part in enumerate(parts) if part.kind is Kind.LABEL and part.followers]
        return AdOutfit(TypeScale(working, self.fonts, self.brand, drawn), whole, template, parts)


def _is_written_in(text: str, style: Style, fonts: Fonts) -> bool:
    faces = copy_in_style(text, style, fonts).faces
    return all(face.typeface == style.font or face.has_colour for face in faces)
