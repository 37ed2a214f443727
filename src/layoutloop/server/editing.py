"""Changes a finished design as a person asks. Whatever is not in the way stays exactly where it is."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from layoutloop.adapting.cropping import Survey
from layoutloop.adapting.parts import (
    OUTWARDS,
    Kind,
    Part,
    edges_of,
    has_shape,
    holds,
    inked,
    mapped,
    moved,
    overlap,
    parts_of,
    restyled,
    shared,
    style_of,
)
from layoutloop.adapting.template import Template
from layoutloop.errors import UserError
from layoutloop.export.colours import BLACK, first_readable, from_hex, hex_colour
from layoutloop.export.cutouts import cutout
from layoutloop.export.drawing import ALIGNS, pixel_size, set_copy
from layoutloop.house.kits import colours_of
from layoutloop.house.restyling import with_edits
from layoutloop.kit.brand import Brand, Colours, Logo, anchor_shares, is_strip
from layoutloop.layout.geometry import Edges, from_boxes, hull
from layoutloop.layout.photographs import rounded
from layoutloop.layout.pictures import picture_bytes, picture_size
from layoutloop.layout.records import TEXT, Anchor, Box, Brief, Canvas, Element, Layout, Look, Style
from layoutloop.layout.samples import Fault
from layoutloop.server.schemas import Change, Content, Kit

_GAP = 0.01  # of the canvas's shorter side, beside a box that is pushed aside


class Ad(Template):
    """The ad that a design came from."""

    def _may_be_faint(self, layout: Layout) -> bool:
        """A person may have chosen any colour."""
        return True

    def faults_of(self, layout: Layout) -> Iterator[Fault]:
        for reason in self.faults(layout):
            places = (place for place, one in enumerate(layout.elements) if f" {one.id} " in f" {reason} ")
            yield Fault("unlike_the_ad", tuple(places), reason)

    def with_badges(self, design: Layout, contents: Mapping[str, Content], locked: Collection[str]) -> Layout:
        """A badge or a button that was emptied comes back as the ad has it, once it has copy again."""
        known = {*(one.id for one in design.elements), *design.left_out}
        if not (wanted := {name for name, one in contents.items() if one.text} - known):
            return design
        kit = kit_of(design).model_copy(update={"headline_font": None, "font": None})
        ad = in_kit(self.adapt(size=pixel_size(design.canvas)), kit, {})
        badges = (_members(part, ad) for part in parts_of(ad) if part.kind is not Kind.COPY)
        back = [one for own in badges if wanted & {x.id for x in own} for one in own if one.id not in known]
        return _with_room(design, design.model_copy(update={"elements": (*design.elements, *back)}), wanted, locked)


def _with(design: Layout, changed: Sequence[Element]) -> Layout:
    own = {one.id: one for one in changed}
    return design.model_copy(update={"elements": tuple(own.get(one.id, one) for one in design.elements)})


def _page(design: Layout) -> Edges:
    return np.array([0, 0, design.canvas.width, design.canvas.height])


def _is_plain(element: Element) -> bool:
    return bool(element.text) and not has_shape(element)


def _anchor(element: Element) -> Edges:
    """The point that stays as its copy grows, twice over, so that it adds to edges."""
    edges, shares = inked(element), (ALIGNS[style_of(element).align or "left"], 0) if _is_plain(element) else 0.5
    return np.tile(edges[:2] + shares * (edges[2:] - edges[:2]), 2)


def _onto(page: Edges, edges: Edges) -> Edges:
    """The least shift that brings them onto the page."""
    return np.tile((page[:2] - edges[:2]).clip(min=0) + (page[2:] - edges[2:]).clip(max=0), 2)


def changed(design: Layout, name: str, change: Change, locked: Collection[str]) -> Layout:
    """What belongs to the element goes with it: its shadow, its badge, and whatever lies on a panel."""
    old = next(one for one in design.elements if one.id == name)
    new = _restyled(old, change.style, _page(design)) if change.style else old
    new = _reboxed(new, change.box) if change.box else new
    if old.image and (crop := style_of(new).crop) and crop != (before := style_of(old).crop):
        # A flat backdrop may have been continued past the picture.
        shown = from_boxes([(0, 0, *picture_size(old.image)), *filter(None, [before])])
        new = restyled(new, crop=_within(_as_edges(crop), hull(shown)))
    parts, start, end = parts_of(design), edges_of(old), edges_of(new)
    part = _part_of(name, parts)
    scale, riders = float(((end[2:] - end[:2]) / (start[2:] - start[:2]).clip(min=1e-6)).min()), list[Element]()
    if new.box != old.box and (part.own.id == name or not change.style):
        carried = [one for one in parts if _lies_on(one, part) and not part.is_picture and np.isclose(scale, 1)]
        riders = [one for own in (part, *carried) for one in _members(own, design) if one.id != name]
    riders = [moved(one, mapped(edges_of(one), start, end), scale) for one in riders]
    return _with_room(design, _with(design, [new, *riders]), [name], locked)


def _restyled(element: Element, style: Style, page: Edges) -> Element:
    """Larger type takes a larger box. Another face stays within the box."""
    if element.text and style.size and (size := style_of(element).size):
        scale, anchor = style.size / size, _anchor(element)
        edges = anchor + scale * (edges_of(element) - anchor)
        if has_shape(element):
            edges = _as_edges(_within(edges, page))
        else:
            edges[::2] = edges[::2].clip(0, page[2])
            text = set_copy(moved(element, edges, scale))
            edges[3] += max(text.block[3] - text.box[3], 0)
        element = moved(element, edges + _onto(page, edges), scale)
    face = {"baseline": None, "fallback": None} if style.font else {}
    return _fitted(restyled(element, **face | {key: value for key, value in style if value is not None}), element)


def _as_edges(box: Box) -> Edges:
    return from_boxes(box)[0]


def _fitted(element: Element, earlier: Element) -> Element:
    """Its copy shrinks until it runs over its box no further than the earlier did."""
    if not element.text or (text := set_copy(element)).fits:
        return element
    then = set_copy(earlier)
    room = np.multiply(text.box[2:], np.maximum(np.divide(then.block[2:], np.maximum(then.box[2:], 1)), 1))
    size = min(text.size, max(text.copy.largest_size(*room), 1))
    return restyled(element, size=size, wrap="wrap" if style_of(element).wrap == "nowrap" else style_of(element).wrap)


def _reboxed(element: Element, box: Box) -> Element:
    """Type grows with its box, and a frame shows more or less of its photograph."""
    assert element.box is not None
    ratio, style = np.divide(box[2:], np.maximum(element.box[2:], 1e-6)), style_of(element)
    if np.allclose(ratio, 1):
        return element.model_copy(update={"box": box})
    new = _fitted(moved(element, _as_edges(box), float(np.sqrt(ratio.prod()))), element)
    if element.role == "photo" and style.crop and style.fit != "contain":
        return restyled(new, crop=(*style.crop[:2], *(ratio * style.crop[2:]).tolist()))
    return new


def _within(edges: Edges, bounds: Edges) -> Box:
    """In the same shape."""
    size = (edges[2:] - edges[:2]).clip(min=1e-3)
    half = size * min(((bounds[2:] - bounds[:2]) / size).min(), 1) / 2
    edges = np.tile((edges[:2] + edges[2:]) / 2, 2) + OUTWARDS * np.tile(half, 2)
    return rounded(edges + _onto(bounds, edges))


def _members(part: Part, design: Layout) -> list[Element]:
    """As the design has them."""
    names = {one.id for one in (part.own, *part.followers)}
    return [one for one in design.elements if one.id in names]


def _part_of(name: str, parts: Sequence[Part]) -> Part:
    return next(part for part in parts if name in (one.id for one in (part.own, *part.followers)))


def _lies_on(part: Part, host: Part) -> bool:
    return part.host is not None and (part.host is host or _lies_on(part.host, host))


def _with_room(before: Layout, design: Layout, movers: Collection[str], locked: Collection[str]) -> Layout:
    """Copy or a logo that a mover has come to cover goes to the nearest free place, and may push others in turn."""
    then, now = ({one.id: one for one in layout.elements} for layout in (before, design))
    groups = {part: _members(part, design) for part in parts_of(design)}
    groups = {part: own for part, own in groups.items() if any(one.text or one.role == "logo" for one in own)}
    edges = {part: part.edges if part.kind is not Kind.COPY else inked(part.own) for part in groups}
    page, names = _page(design), {part: {one.id for one in own} for part, own in groups.items()}
    pushing = [part for part in groups if names[part] & {*movers}]
    fixed, gap = [part for part in groups if names[part] & {*movers, *locked}], _GAP * page[2:].min()

    def collide(one: Part, at: Edges, other: Part) -> bool:
        pair = [then.get(part.own.id) for part in (one, other)]
        was_meant = pair[0] and pair[1] and shared(inked(pair[0]), inked(pair[1])).min() > gap
        return overlap(at, edges[other]) and not was_meant

    for pusher in pushing:  # the list grows meanwhile
        for part in [one for one in groups if one not in fixed and collide(one, edges[one], pusher)]:
            own, bounds = edges[part], hull(np.array([page, edges[part]]))
            shifts = [
                np.tile(np.eye(2)[side % 2], 2) * (edges[other][side] - own[side - 2] + gap * OUTWARDS[side])
                for other in fixed
                for side in range(4)
            ]
            free = [
                one
                for one in shifts
                if holds(bounds, own + one) and not any(collide(part, own + one, x) for x in fixed)
            ]
            if free:
                shift = min(free, key=lambda one: np.abs(one).sum())
                now |= {one.id: moved(one, edges_of(one) + shift, 1) for one in groups[part]}
                edges[part] = own + shift
                fixed.append(part)
                pushing.append(part)
    return _with(design, list(now.values()))


def _shifted(design: Layout, shifts: Mapping[str, Edges], locked: Collection[str]) -> Layout:
    parts, elements = parts_of(design), list[Element]()
    for name, shift in shifts.items():
        elements += [moved(one, edges_of(one) + shift, 1) for one in _members(_part_of(name, parts), design)]
    return _with_room(design, _with(design, elements), shifts, locked) if shifts else design


def kit_of(design: Layout) -> Kit:
    look, fonts = design.canvas.look or Look(), {one.role: style_of(one).font for one in design.elements if one.text}
    colours = look.model_dump(include={*Colours.model_fields}) if look.ink else colours_of([design])
    plain = next((font for role, font in fonts.items() if role not in ("headline", "price")), None)
    return Kit.model_construct(**colours, headline_font=fonts.get("headline"), font=plain)


def in_kit(design: Layout, kit: Kit, files: Mapping[str, str]) -> Layout:
    """`files` has those of the fonts that are not installed."""
    own = Colours(**kit_of(design).model_dump(include={*Colours.model_fields}))
    colours = {key: getattr(kit, key) or value for key, value in own}
    ground = np.array([from_hex(colours["ground"] or "#FFFFFF")], np.uint8)
    shown = [picture_bytes(one.image) for one in design.elements if one.role == "logo" and one.image]
    logo = min(filter(None, (kit.logo, kit.light_logo)), key=lambda one: cutout(one).lost_on(ground), default=None)
    new_logo = logo if shown and logo not in shown else None
    if new_logo or colours != dict(own):
        inks = [from_hex(one) for one in (colours["ink"], "#FFFFFF") if one]
        colours["ink"] = hex_colour(first_readable(inks, ground) or BLACK)
        wordmarks = [one for one in design.elements if one.role == "logo" and one.text and new_logo]
        # An ink that was asked for holds even where it is faint, and on a photograph, where copy has its own.
        lead = next((style_of(one).colour for one in design.elements if one.role == "headline"), None)
        asked = [one.id for one in design.elements if kit.ink and _is_plain(one) and style_of(one).colour == lead]
        design = with_edits(design, Brand(colours=own), Brand(colours=colours, logo=Logo(dark=new_logo)))
        design = _with(design, [*(restyled(x, colour=kit.ink) for x in design.elements if x.id in asked), *wordmarks])
    fonts = ((one, kit.headline_font if one.role in ("headline", "price") else kit.font) for one in design.elements)
    styles = ((one, Style(font=files.get(font, font))) for one, font in fonts if font and one.text)
    return _with(design, [_restyled(one, style, _page(design)) for one, style in styles if one.role != "logo"])


def with_logo_at(design: Layout, anchor: Anchor, margin: float, locked: Collection[str]) -> Layout:
    safe, shares = _page(design) - margin * OUTWARDS, np.array(anchor_shares(anchor), dtype=float)
    shares[1] = 0.5 if is_strip(design.canvas) else shares[1]
    logos = [(str(one.id), inked(one)) for one in design.elements if one.role == "logo"][:1]
    shifts = {name: (safe - own).reshape(2, 2) for name, own in logos}
    return _shifted(design, {name: np.tile(a + shares * (b - a), 2) for name, (a, b) in shifts.items()}, locked)


def refilled(
    design: Layout,
    contents: Mapping[str, Content],
    canvas: Canvas,
    survey: Survey,
    locked: Collection[str],
    *,
    is_ad: bool,
) -> Layout:
    """With other contents, or on another canvas. The design is its own template. What was left out stays out."""
    gone = [name for name, one in contents.items() if not (one.text or one.image)]
    elements = {one.id: one for one in design.elements if one.text and one.id not in gone}
    for name, one in contents.items():
        if name not in (*gone, *design.left_out):
            elements[name] = Element(id=name, label=TEXT if one.text else one.role, **dict(one))
    brief = Brief(id=design.id, canvas=canvas, elements=list(elements.values()), left_out=gone)
    # An ad's boxes say how much room its copy has. A model's only fit the copy that they were made for.
    tight = [one for one in design.elements if not is_ad and one.id in contents and _is_plain(one)]
    made = Template(_with(design, list(map(_unboxed, tight))), survey).adapt(brief)
    made = _with(made, [_boxed(one) for one in made.elements if one.id in (other.id for other in tight)])
    if accent := (design.canvas.look or Look()).accent:  # for a new button, which would be black or white
        ink = first_readable([(255, 255, 255)], np.array([from_hex(accent)], np.uint8)) or BLACK
        new = (one for one in made.elements if one.role == "button" and one.id not in (x.id for x in design.elements))
        made = _with(made, [restyled(one, fill=accent, colour=hex_colour(ink)) for one in new])
    left_out = [name for name in (*design.left_out, *made.left_out) if name not in gone]
    before, page = {one.id: one for one in design.elements}, _page(made)
    held = (one for one in made.elements if one.id in locked and one.id in before and one.role != "photo")
    shifts = {str(one.id): (one, _anchor(before[one.id]) - _anchor(one)) for one in held}
    back = {name: shift + _onto(page, inked(one) + shift) for name, (one, shift) in shifts.items()}
    kept = _shifted(made, {name: shift for name, shift in back.items() if np.abs(shift).max() > 0.05}, locked)
    if not is_ad and _is_disturbed(made, kept, locked):
        raise UserError("the locked boxes leave the new contents no place in this design; lay it out again")
    return kept.model_copy(update={"left_out": tuple(left_out), "made_by": design.made_by or made.made_by})


def _is_disturbed(free: Layout, kept: Layout, locked: Collection[str]) -> bool:
    """Whether locked boxes, back in their places, have pushed other copy aside or come to lie on a photograph."""
    photos = [edges_of(one) for one in free.elements if one.role == "photo"]
    return any(
        any(overlap(inked(new), photo) and not overlap(inked(old), photo) for photo in photos)
        if new.id in locked
        else bool(new.text) and new.box != old.box
        for old, new in zip(free.elements, kept.elements, strict=True)
    )


def _unboxed(element: Element) -> Element:
    """With the lines that it has, as copy that may take all the free width."""
    lines = "\n".join(line.text.strip() for line in set_copy(element).lines)
    return restyled(element, wrap="nowrap").model_copy(update={"text": f"{lines} "})


def _boxed(element: Element) -> Element:
    """No wider than its lines, but for what keeps rounding from breaking one."""
    return moved(restyled(element, padding=None), inked(element) + 0.04 * OUTWARDS, 1)
