"""Checks a finished poster for what a brand would not publish."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.adapting.parts import style_of
from layoutloop.adapting.scenery import Scenery
from layoutloop.adapting.template import is_hidden
from layoutloop.export.backgrounds import open_element
from layoutloop.export.colours import Colour, contrast
from layoutloop.export.cutouts import cutout
from layoutloop.export.drawing import missing_fonts_of, padded
from layoutloop.export.dressing import READABLE, Dressing, dressed
from layoutloop.export.fonts import Fonts
from layoutloop.export.lettering import HELD_SLACK, has_shape
from layoutloop.export.poster import layer_names
from layoutloop.export.roles import buttons, captions, logo_places, product_places
from layoutloop.grid.scale import safe_area
from layoutloop.kit.brand import Brand, anchor_shares, is_strip, least_type
from layoutloop.layout.geometry import Edges, areas, from_boxes, intersections, protrusions, shared_spans
from layoutloop.layout.photographs import frame_of, in_frame
from layoutloop.layout.records import COPY_ROLES, DOCUMENT, NO_STYLE, Anchor, Box, Canvas, Element, Layout
from layoutloop.layout.relations import numbered
from layoutloop.layout.saliency import Saliency, pixel_window
from layoutloop.layout.samples import Fault
from layoutloop.layout.structure import containers, held_by, turned, upright
from layoutloop.layout.svg_plugin import MISSING_FONTS
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import find_faults

ON_SUBJECT, UNFINISHED = "on_subject", "unfinished"
Habits = set[tuple[str, ...]]

_NEVER_MEANT = ("overflow", "keep_clear", "on_face", "cut_face", "on_focus", "cut_focus", "logo_anchor")
# In pixels.
_SLACK = 0.5
_OFF_CENTRE, _UNDER = 0.06, 0.3
_SUBJECT, _MOST_ON_SUBJECT = 0.5, 0.1
_BLEEDING = 0.98
_LEAST_HIERARCHY = 1.15
_ANCHORED = 0.04
# In sizes of the smallest type.
_LEAST_GAP_ACROSS, _LEAST_GAP_DOWN = 0.35, 0.14
_LEAST_PHOTO = 0.06
# In sizes of the type.
_MOST_OVERFLOW = 0.3
_SAMPLES = 2000


def inspect(work: Dressing, saliency: Saliency, brand: Brand) -> tuple[Fault, ...]:
    layout = work.layout
    shown, names = layout.pixel_edges, layer_names(layout)
    for place, text in work.texts.items():
        if not has_shape(layout.elements[place], layout.roles[place]):
            shown[place] = from_boxes(text.block)[0]
    shown = np.reshape(list(map(turned, shown, layout.elements)), (-1, 4))
    faults = [*placing_faults(work.result, shown), *_type_faults(work, names)]
    if layout.domain != DOCUMENT:
        faults += _edge_faults(layout, shown, names, brand)
        faults += _subject_faults(work, shown, names, saliency)
        faults += _button_faults(layout, shown, names, list(work.texts))
        faults += _gap_faults(work, shown, names)
        faults += _order_faults(work, shown, names)
        faults += _logo_faults(work, names, brand)
        faults += (Fault("off_brand", (), f"its {name} is not the kit's") for name in brand.differences(layout.canvas))
    return tuple(faults)


def habit_of(fault: Fault, layout: Layout) -> tuple[str, ...]:
    return fault.kind, *sorted(layout.roles[place] for place in fault.elements)


def habits_of(ad: Layout, fonts: Fonts, brand: Brand, rubric: RubricParams) -> Habits:
    """The faults that a team's own design has, by their kind and their roles. In its likes they are none."""
    ad = scenery.front if (scenery := Scenery.of(ad)) else ad
    faults = (*inspect(dressed(ad, fonts), np.zeros((1, 1), np.float32), brand), *find_faults(ad, rubric))
    return {habit_of(one, ad) for one in faults if one.kind not in _NEVER_MEANT}


def content_faults(work: Dressing) -> Iterator[Fault]:
    """No other layout would mend these, so they do not count against a candidate."""
    names = layer_names(work.layout)
    for place, text in work.texts.items():
        family, lacking = text.copy.fonts.lacking(" ".join(text.copy.text.split()), text.copy.is_bold)
        if lacking:
            words = dict.fromkeys(word for word in text.copy.text.split() if any(one in word for one in lacking))
            cause = f"{family} lacks {' '.join(lacking)}; give a font file that has them"
            yield Fault("off_font", (place,), f"{names[place]} has another face in '{' '.join(words)}', since {cause}")
    for place, element in enumerate(work.elements):
        style = element.style or NO_STYLE
        for font in missing_fonts_of(element, work.fonts):
            yield Fault(
                "missing_font", (place,), f"{names[place]} is set in another font, since '{font}' is not installed"
            )
        if element.image is None:
            continue
        if missing := missing_fonts(cutout(element.image).picture if style.trim else open_element(element.image)):
            yield Fault("missing_font", (place,), f"{names[place]} {missing}")
        if style.trim and style.plate:
            cure = "give it with a transparent ground, in colours that show here"
            yield Fault("on_card", (place,), f"{names[place]} needs its white ground, and so is on a card; {cure}")


def missing_fonts(picture: Image.Image) -> str | None:
    """What to say of an SVG whose text was set in another font than its own."""
    if not (fonts := picture.info.get(MISSING_FONTS)):
        return None
    cure = "convert its text to outlines, or install the font"
    return f"is an SVG with text in {' and '.join(map(repr, fonts))}, which is not installed; {cure}"


def with_ids(findings: Iterable[Any], layout: Layout) -> list[dict[str, Any]]:
    """The fields of a score's faults or factors, and the `ids` of their elements."""
    return [{**vars(one), "ids": [layout.elements[place].id for place in one.elements]} for one in findings]


def placing_faults(layout: Layout, shown: Edges) -> Iterator[Fault]:
    """Those that even a layout without contents can have."""
    canvas, names = layout.canvas, layer_names(layout)
    photos = [place for place, role in enumerate(layout.roles) if role == "photo"]
    for place in _touching(upright(layout).pixel_edges, from_boxes(canvas.keep_clear or ())):
        if place not in photos:
            yield Fault("keep_clear", (place,), f"{names[place]} is in a zone that is to be kept clear")
    if canvas.image is not None:
        frame, crop = frame_of(canvas)
        if (share := frame[2] * frame[3] / (canvas.width * canvas.height)) < _LEAST_PHOTO:
            yield Fault(
                "small_photo", (), f"the photograph takes {share:.0%} of the canvas; give a `focus` to crop it to"
            )
        yield from _face_faults(canvas, frame, crop, shown, dict(enumerate(names)), ())
    layers = [one.layer for one in layout.elements]
    for place in photos:
        if (photo := layout.elements[place]).box and photo.style and photo.style.crop:
            above = {other: name for other, name in enumerate(names) if layers[other] > layers[place]}
            is_scrim = protrusions(layout.pixel_edges)[place] <= _SLACK  # it shades all of the photo alike
            above = {other: name for other, name in above.items() if layout.elements[other].text or not is_scrim[other]}
            yield from _face_faults(
                photo, padded(photo.box, photo.style.padding), photo.style.crop, shown, above, (place,)
            )


def _face_faults(
    marked: Canvas | Element, frame: Box, crop: Box, shown: Edges, above: dict[int, str], own: tuple[int, ...]
) -> Iterator[Fault]:
    """`above` names the elements that lie higher than the photograph."""
    for what, boxes in (("the focus", [marked.focus] if marked.focus else []), ("a face", marked.faces or ())):
        if not boxes:
            continue
        edges, slot, kind = in_frame(boxes, frame, crop), from_boxes(frame), what.split()[1]
        for place in _touching(shown, edges.clip(np.tile(slot[:, :2], 2), np.tile(slot[:, 2:], 2))):
            if place in above:
                yield Fault(f"on_{kind}", (place,), f"{above[place]} covers {what}")
        if (protrusions(np.vstack([edges, slot]))[:-1, -1] > 2 * _SLACK).any():
            yield Fault(f"cut_{kind}", own, f"the crop cuts {what}")


def _touching(edges: Edges, others: Edges) -> list[int]:
    return np.flatnonzero((shared_spans(edges, others).min(axis=2) > _SLACK).any(axis=1)).tolist()


def _type_faults(work: Dressing, names: list[str]) -> Iterator[Fault]:
    for place, text in work.texts.items():
        if text.size < least_type(work.layout.canvas) - 0.01:
            cure = "shorten it, make it optional, or give it more room"
            yield Fault("illegible", (place,), f"{names[place]} fits its box only at {int(text.size)} px; {cure}")
        element = work.layout.elements[place]
        if element.style is None or element.box is None:
            continue
        if max(np.subtract(text.block[2:], element.box[2:])) > _MOST_OVERFLOW * text.size:
            yield Fault(
                "overflow", (place,), f"{names[place]} runs over its box; shorten it, or give it a smaller `size`"
            )
        if element.style.colour and (ratio := _usual_contrast(text.colour, work.under(text.block))) < READABLE:
            yield Fault("faint_copy", (place,), f"{names[place]} has a contrast of only {ratio:.1f}:1 on its ground")
    for place in (place for place in work.texts if is_hidden(work.result.elements[place], work.result)):
        yield Fault("hidden_copy", (place,), f"{names[place]} lies behind another element; give it a higher `layer`")
    for first, second in combinations(work.texts, 2):
        if _touching(from_boxes(work.texts[first].block), from_boxes(work.texts[second].block)):
            yield Fault("colliding_copy", (first, second), f"{names[first]} and {names[second]} run into each other")


def _usual_contrast(ink: Colour, behind: NDArray[np.uint8]) -> float:
    """Against all but the worst tenth of the pixels."""
    return contrast(ink, behind[:: len(behind) // _SAMPLES + 1], spared=0.1)


def _edge_faults(layout: Layout, shown: Edges, names: list[str], brand: Brand) -> Iterator[Fault]:
    """A band, an ornament, a photo or a large picture may run off the canvas."""
    size = np.array([layout.canvas.width, layout.canvas.height])
    gaps, least = np.hstack([shown[:, :2], size - shown[:, 2:]]).min(axis=1), brand.least_margin_on(layout.canvas)
    spans = ((shown[:, 2:] - shown[:, :2]) / size).max(axis=1)
    for place, (element, role) in enumerate(zip(layout.elements, layout.roles, strict=True)):
        is_content = element.has_content or place in buttons(layout)
        may_bleed = not element.text and role != "logo" and (role in ("ornament", "photo") or spans[place] > _BLEEDING)
        if is_content and not may_bleed and gaps[place] < least - _SLACK:
            where = "runs off the canvas" if gaps[place] < -_SLACK else f"is {abs(gaps[place]):.0f} px from the edge"
            yield Fault("margin", (place,), f"{names[place]} {where}, and the margin is {least:.0f} px")


def _subject_faults(work: Dressing, shown: Edges, names: list[str], saliency: Saliency) -> Iterator[Fault]:
    layout = work.layout
    shares = shown / np.tile([layout.canvas.width, layout.canvas.height], 2)
    for place in (place for place in (*work.texts, *logo_places(layout)) if place not in on_panels(layout)):
        if (hidden := (saliency[pixel_window(shares[place], saliency.shape)] > _SUBJECT).mean()) > _MOST_ON_SUBJECT:
            yield Fault(ON_SUBJECT, (place,), f"{hidden:.0%} of {names[place]} lies on the picture's subject")


def _button_faults(layout: Layout, shown: Edges, names: list[str], texts: list[int]) -> Iterator[Fault]:
    edges = layout.pixel_edges
    for plate, label in buttons(layout).items():
        if label not in texts:
            continue
        off = np.abs((shown[label] - edges[plate]).reshape(2, 2).mean(axis=0)) / (
            edges[plate, 2:] - edges[plate, :2] + 1
        )
        if off.max() > _OFF_CENTRE or protrusions(np.array([shown[label], edges[plate]]))[0, 1] > _SLACK:
            yield Fault("loose_label", (label, plate), f"{names[label]} is not in the middle of its button")
        for other in texts:
            if other != label and intersections(shown[[other]], edges[[plate]])[0, 0] > 0.1 * areas(shown)[other]:
                yield Fault("loose_label", (other, plate), f"{names[other]} lies on the button of {names[label]}")


def _gap_faults(work: Dressing, shown: Edges, names: list[str]) -> Iterator[Fault]:
    """Lines of type bring their own leading, copy may lie on a product on purpose, and photos may adjoin."""
    layout, em = work.layout, min((text.size for text in work.texts.values()), default=0)
    edges, logos, products = shown.copy(), logo_places(layout), product_places(layout)
    for plate, label in buttons(layout).items():
        edges[label] = edges[plate]
    gaps, plain = -shared_spans(edges, edges), {place for place, role in work.roles.items() if role != "button"}
    for one, other in combinations([*work.texts, *logos, *products], 2):
        (across, down), is_type = gaps[one, other], {one, other} <= plain
        if max(across, down) < -_SLACK:
            is_cramped = not is_type and other not in products
        else:
            is_cramped = across < _LEAST_GAP_ACROSS * em and down < (-_SLACK if is_type else _LEAST_GAP_DOWN * em)
        if is_cramped and not layout.roles[one] == layout.roles[other] == "photo":
            yield Fault("cramped", (one, other), f"{names[one]} and {names[other]} have no room between them")


def on_panels(layout: Layout) -> list[int]:
    """The elements that lie on a container that is no button."""
    held = held_by(layout.edges, containers(layout), HELD_SLACK)
    held[:, list(buttons(layout))] = False
    return np.flatnonzero(held.any(axis=1)).tolist()


def _order_faults(work: Dressing, shown: Edges, names: list[str]) -> Iterator[Fault]:
    """A guessed role counts only where we laid out the copy. A relation overrules roles, and a badge has no turn."""
    layout, roles = work.layout, work.roles
    aside = {place for places in captions(layout, roles).values() for place in places}
    aside |= {one for one in work.texts if roles[one] == "price" and style_of(layout.elements[one]).shape == "ellipse"}
    related = [
        {one, other} for one, name, other in numbered(layout) if name in ("above", "below", "left_of", "right_of")
    ]
    is_ours = bool(layout.canvas.look and layout.canvas.look.model_dump(exclude={"ground"}, exclude_none=True))
    for product, (first, *_) in captions(layout, roles).items() if is_ours else ():
        (left, _, right, foot), own = shown[product], shown[first]
        if abs(own[::2].sum() - left - right) > _UNDER * (right - left) or own[1] < foot - _SLACK:
            yield Fault("out_of_order", (product, first), f"{names[first]} does not stand under {names[product]}")
    ordered = [one for one in work.texts if one not in aside and (is_ours or layout.roles[one] == roles[one] != "body")]
    if not ordered:
        return
    is_rtl, top = work.texts[ordered[0]].copy.is_rtl, shown[ordered[0], 1]
    for first, later in combinations(ordered, 2):
        is_footnote = roles[later] == "small_print" and roles[first] in ("price", "button") and is_strip(layout.canvas)
        if {first, later} in related or is_footnote:
            continue
        one, other = shown[first], shown[later]
        is_beside = (other[2] <= one[0] if is_rtl else other[0] >= one[2]) and other[3] > top
        is_below = other[1] + other[3] >= 2 * one[3] or other[1] >= one[3] - _SLACK
        if not (is_beside or is_below) and (is_ours or COPY_ROLES.index(roles[first]) < COPY_ROLES.index(roles[later])):
            yield Fault("out_of_order", (first, later), f"{names[later]} is read before {names[first]}")
            break
    if roles[ordered[0]] == "headline":
        for place in ordered[1:]:
            is_plain = roles[place] in ("subline", "body", "small_print")
            if is_plain and work.texts[ordered[0]].size < _LEAST_HIERARCHY * work.texts[place].size:
                yield Fault("weak_headline", (ordered[0], place), f"{names[place]} is about as large as the headline")
                break


def _logo_faults(work: Dressing, names: list[str], brand: Brand) -> Iterator[Fault]:
    layout = work.layout
    for number, place in enumerate(logo_places(layout)):
        image, box = layout.elements[place].image, layout.elements[place].box
        assert image is not None and box is not None
        logo = cutout(image)
        width, least = min(box[2], box[3] * logo.aspect), brand.least_logo_width(logo.aspect, layout.canvas)
        keeps_ground = logo.own_ground and not (work.elements[place].style or NO_STYLE).trim
        if not (keeps_ground or logo.shows_on(work.logo_grounds[place])):
            yield Fault("faint_logo", (place,), f"{names[place]} is hard to see against what lies behind it")
        if width < least - _SLACK:
            yield Fault("small_logo", (place,), f"{names[place]} is {width:.0f} px wide, and needs {least:.0f}")
        wanted = brand.logo.anchor
        if wanted and not number and not is_at(layout.pixel_edges[place], wanted, layout.canvas, brand):
            yield Fault("logo_anchor", (place,), f"{names[place]} is not at the {wanted.replace('_', ' ')}")


def is_at(edges: Edges, anchor: Anchor, canvas: Canvas, brand: Brand) -> bool:
    """A strip has only its two ends."""
    safe, (across, down) = safe_area(canvas, brand.margin_on(canvas)), anchor_shares(anchor)
    shares = np.array([across == 1, 0.5] if is_strip(canvas) else [across, down], dtype=float)
    offsets = (1 - shares) * (edges[:2] - safe[:2]) + shares * (edges[2:] - safe[2:])
    if is_strip(canvas):
        offsets[1] = 0
    return bool(np.abs(offsets).max() <= _ANCHORED * max(canvas.width, canvas.height))
