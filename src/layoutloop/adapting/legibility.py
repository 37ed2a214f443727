"""Keeps copy and logos as legible as the ad has them, on a new photograph or a new ground."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.adapting.parts import OUTWARDS, edges_of, holds, inked, mapped, moved, overlap, restyled, style_of
from layoutloop.export.colours import BLACK, LEAST_CONTRAST, WHITE, Colour, contrast, from_hex, hex_colour, luminance
from layoutloop.export.cutouts import cutout
from layoutloop.export.drawing import draw
from layoutloop.export.png import render
from layoutloop.layout.geometry import Edges
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Element, Layout, Plate, Style
from layoutloop.layout.saliency import pixel_window

_SIDE, _SCRIM_SIDE = 256, 128
_FAINTEST, _WORST_SHARE = 3.0, 0.05
_STRENGTHS = np.linspace(0, 0.92, 24)
# Shares of the photograph: how far a scrim fades, and how near to an edge copy must be for it to start there.
_FADE, _NEAR_EDGE = 0.3, 0.35

Pixels = NDArray[np.uint8]


def grounds(layout: Layout) -> dict[str, Pixels]:
    """By id, the colours behind each logo and each text that has no fill of its own."""
    canvas = layout.canvas
    scale = max(_SIDE / np.sqrt(canvas.width * canvas.height), 16 / min(canvas.width, canvas.height))
    bare = [moved(one, scale * edges_of(one), scale) for one in layout.elements if one.role != "logo"]
    small = canvas.model_copy(update={"width": scale * canvas.width, "height": scale * canvas.height, "border": None})
    elements = [restyled(one, outline=None).model_copy(update={"text": None}) for one in bare]
    pixels = np.asarray(render(draw(layout.model_copy(update={"canvas": small, "elements": elements}))))
    page = np.tile([canvas.width, canvas.height], 2)
    return {
        str(one.id): pixels[pixel_window(inked(one) / page, pixels.shape)].reshape(-1, 3)
        for one in layout.elements
        if (one.text and not style_of(one).fill) or (one.role == "logo" and one.image)
    }


def ink_of(element: Element) -> Colour:
    if element.text or element.image is None:
        return from_hex(style_of(element).colour or "#000000")
    pixels = np.asarray(cutout(element.image).small).reshape(-1, 4)
    solid = pixels[pixels[:, 3] >= pixels[:, 3].max() // 2, :3]
    red, green, blue = solid[np.argsort(luminance(solid), kind="stable")[len(solid) // 2]].tolist()
    return red, green, blue


def shown_contrast(ink: Colour, behind: Pixels) -> float:
    """Against all but the worst few pixels."""
    return contrast(ink, behind, _WORST_SHARE)


def median_colour(behind: Pixels) -> str:
    return hex_colour(np.median(behind, axis=0).astype(np.uint8))


def faint(layout: Layout, ad: Layout, in_ad: dict[str, Pixels]) -> list[tuple[Element, Pixels, float]]:
    """Each with what lies behind it, and the contrast that it needs. On a plain ground, the ad's own is enough."""
    found, behind, own = [], grounds(layout), {str(one.id): one for one in ad.elements}
    for element in (one for one in layout.elements if one.id in behind and not style_of(one).plate):
        name, needed = str(element.id), LEAST_CONTRAST
        if name in in_ad:
            usual = shown_contrast(ink_of(own[name]), in_ad[name])
            is_same_ground = np.abs(behind[name].mean(axis=0) - in_ad[name].mean(axis=0)).max() < 8
            needed = min(needed, 0.9 * usual if is_same_ground or not element.text else max(usual, _FAINTEST))
        if shown_contrast(ink_of(element), behind[name]) < needed:
            found.append((element, behind[name], needed))
    return found


def legible(layout: Layout, ad: Layout, in_ad: dict[str, Pixels]) -> Layout:
    """A photograph is shaded behind its copy. Elsewhere, copy takes another of the ad's inks, and a logo a plate."""
    shades: dict[tuple[str, Colour], dict[str, float]] = {}
    plain = layout
    for _ in range(3):
        if not (weak := faint(layout, ad, in_ad)):
            break
        elements = {str(one.id): one for one in plain.elements}
        for element, behind, needed in weak:
            name, ink = str(element.id), ink_of(element)
            if photo := _photo_under(element, plain.elements):
                shade = _shade_for(ink, ad)
                mixes = (np.rint(behind + share * (np.array(shade) - behind)).astype(np.uint8) for share in _STRENGTHS)
                enough = [shown_contrast(ink, mix) >= 1.1 * needed for mix in mixes]
                more = _STRENGTHS[enough.index(True) if any(enough) else -1]
                strengths = shades.setdefault((str(photo.id), shade), {})
                strengths[name] = min(1 - (1 - strengths.get(name, 0)) * (1 - more), _STRENGTHS[-1])
            elif element.text:
                inks = [ink_of(one) for one in ad.elements if one.text]
                best = max(inks, key=lambda one: shown_contrast(one, behind))
                if shown_contrast(best, behind) < needed:
                    best = max((WHITE, BLACK), key=lambda one: shown_contrast(one, behind))
                elements[name] = restyled(element, colour=hex_colour(best))
            else:
                fill = median_colour(in_ad[name]) if name in in_ad else None
                if fill is None or contrast(ink, [from_hex(fill)]) < needed:
                    fill = hex_colour(_shade_for(ink, ad))
                reach = 0.25 * min(edges_of(element)[2:] - edges_of(element)[:2])
                elements[name] = restyled(element, plate=Plate(fill=fill, reach=(reach,) * 4, radius=reach / 2))
        plain = plain.model_copy(update={"elements": tuple(elements.values())})
        shaded = list(plain.elements)
        for (name, shade), strengths in shades.items():
            wanted = [(inked(elements[one]), strength) for one, strength in strengths.items()]
            shaded.insert([one.id for one in shaded].index(name) + 1, _scrim(elements[name], shade, wanted))
        layout = plain.model_copy(update={"elements": tuple(shaded)})
    return layout


def _photo_under(element: Element, elements: Sequence[Element]) -> Element | None:
    """Unless something solid lies between them."""
    ink, ordered = inked(element), sorted(elements, key=lambda one: one.layer)
    for other in reversed(ordered[: [one.id for one in ordered].index(element.id)]):
        if other.role == "photo" and overlap(edges_of(other), ink):
            return other
        if style_of(other).fill and style_of(other).opacity in (None, 1) and holds(edges_of(other), ink):
            break
    return None


def _shade_for(ink: Colour, ad: Layout) -> Colour:
    ground = from_hex((ad.canvas.look and ad.canvas.look.ground) or "#FFFFFF")
    return (
        ground
        if contrast(ink, [ground]) > 1.5 * LEAST_CONTRAST
        else max((BLACK, WHITE), key=lambda one: contrast(ink, [one]))
    )


def _scrim(photo: Element, shade: Colour, wanted: list[tuple[Edges, float]]) -> Element:
    """A picture in the photograph's frame. It has each strength behind that box, and fades away from it."""
    steps, alpha = (np.arange(_SCRIM_SIDE) + 0.5) / _SCRIM_SIDE, np.zeros((_SCRIM_SIDE, _SCRIM_SIDE))
    for box, strength in wanted:
        edges = mapped(box, edges_of(photo), np.array([0, 0, 1, 1])) + 0.01 * OUTWARDS
        edges = np.where(np.abs(edges - (0, 0, 1, 1)) < _NEAR_EDGE, (0, 0, 1, 1), edges)
        if edges[1] == 0 or edges[3] == 1:  # a band looks meant, and a patch does not
            edges[::2] = (0, 1) if edges[3] - edges[1] < 0.6 else edges[::2]
        across, down = (np.maximum(edges[axis] - steps, steps - edges[axis + 2]).clip(0, _FADE) for axis in (0, 1))
        alpha = np.maximum(
            alpha, strength * np.outer(*(np.cos(one / _FADE * np.pi / 2) ** 2 for one in (down, across)))
        )
    picture = Image.new("RGBA", alpha.shape, shade)
    picture.putalpha(Image.fromarray(np.rint(255 * alpha).astype(np.uint8)))
    form = {key: value for key, value in style_of(photo) if key in ("shape", "radius", "rotation", "layer")}
    style = Style(**form, crop=(0, 0, *picture.size))
    name = f"{photo.id} scrim {hex_colour(shade)[1:]}"
    return Element(id=name, label="effect", role="ornament", box=photo.box, image=encode_picture(picture), style=style)
