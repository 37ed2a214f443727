"""A layout as people see it: one form for each thing that records may say in two ways, and a small sketch in colour."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.export.backgrounds import open_background, open_element
from layoutloop.export.colours import Colour, from_hex, luminance
from layoutloop.export.drawing import ALIGNS
from layoutloop.export.faces import REGULAR
from layoutloop.export.lettering import is_button_of, lone_containers
from layoutloop.export.roles import copy_roles
from layoutloop.layout.geometry import Edges, areas, from_boxes, intersections, to_centres
from layoutloop.layout.photographs import crop_around, frame_of
from layoutloop.layout.pictures import Picture, file_state, open_picture, picture_size
from layoutloop.layout.records import NO_STYLE, PHOTO, Element, Layout, Role, Style
from layoutloop.layout.saliency import pixel_window
from layoutloop.layout.structure import photos, upright

Values = NDArray[np.float64]
Opener = Callable[[Picture], Image.Image]

SIDE = 64
TINY = 1e-4
LUMA = (0.299, 0.587, 0.114)
HUES = ("lightness", "redness", "yellowness")
TYPEFACE = "typeface"
# An element's own colour is its ink, or else its picture's mean, or else its fill.
OF_THE_STYLE = (
    *("type size against the canvas", "type size against the headline", "fullness"),
    *("weight", "capitals", "italics", "tracking", "alignment", TYPEFACE),
    *(*HUES, *(f"{hue} behind" for hue in HUES), "contrast", "contrast of the shape", "roundness", "rotation"),
    "uncropped share of the picture",
    *("share on the photograph", "distance from the photograph's middle", "hidden share"),
)

_TO_HUES = np.array([LUMA, (1, -1, 0), (0.5, 0.5, -1)]).T / 255
_SHAPE_KEYS = ("shape", "radius", "fill", "opacity", "outline")
# Other copy on a shape of its own is a button.
_ON_SHAPES = ("headline", "price")
_LOWEST = -(10**6)


@dataclass(frozen=True)
class Scene:
    """`places` has each element's places in the record. `is_ground` marks the photographs and the scenery.

    `colours` and `saliency` cover the canvas, without the other elements. `styles` has a row for each element.
    """

    layout: Layout
    places: list[tuple[int, ...]]
    is_ground: NDArray[np.bool_]
    colours: Values | None
    saliency: Values | None
    styles: Values

    @classmethod
    def of_boxes(cls, layout: Layout) -> "Scene":
        """What evaluators up to release 0.2.0 see: the boxes, on a picture that fills the canvas."""
        count, image, saliency = len(layout.elements), layout.canvas.image, layout.canvas.saliency
        colours = None if image is None else _plane(image, "RGB", *file_state(image))
        levels = None if saliency is None else _plane(saliency, "L", *file_state(saliency))
        return cls(layout, [(at,) for at in range(count)], np.zeros(count, bool), colours, levels, np.empty((count, 0)))

    @classmethod
    def of(cls, given: Layout) -> "Scene":
        layout, places = in_one_form(given)
        seen = upright(layout)
        styles, edges, is_photo = [one.style or NO_STYLE for one in layout.elements], seen.edges, photos(layout)
        order = np.lexsort((-areas(edges), ~is_photo, np.array([style.layer or 0 for style in styles])))
        heights = np.argsort(order)
        shares = intersections(edges, edges) / areas(edges).clip(min=TINY**2)[:, None]
        under = shares * (heights[:, None] < heights[None])
        is_ornament = [one.role == "ornament" and bool(one.style and one.style.layer) for one in layout.elements]
        is_ground = is_photo | (np.array(is_ornament) & under.any(axis=1))
        is_opaque = [bool(one.image or style.fill) for one, style in zip(layout.elements, styles, strict=True)]
        colours, backdrop = _sketch(seen, places, order, is_ground)
        columns = [_type_of(layout), colours, np.array(list(map(_form_of, layout.elements)))]
        columns += [_to_photograph(edges, shares, is_photo), (under * is_opaque).max(axis=1)]
        return cls(seen, places, is_ground & ~is_ground.all(), backdrop, _saliency(given), np.column_stack(columns))


def _ground_of(layout: Layout) -> Colour:
    return from_hex((layout.canvas.look and layout.canvas.look.ground) or "#FFFFFF")


def ground_hues(layout: Layout) -> Values:
    return np.array(_ground_of(layout)) @ _TO_HUES


@lru_cache(maxsize=256)
def _plane(picture: Picture, mode: str, *_state: int) -> Values:
    """A brief's candidates share their pictures."""
    return np.asarray(open_picture(picture, mode).resize((SIDE, SIDE), Image.Resampling.BILINEAR)) / 255


def in_one_form(layout: Layout) -> tuple[Layout, list[tuple[int, ...]]]:
    """The canvas's picture becomes a photo, a label and its filled underlay one element, and all copy has its role."""
    canvas = layout.canvas
    elements: dict[tuple[int, ...], Element] = {(place,): one for place, one in enumerate(layout.elements)}
    for inner, outer in lone_containers(layout).items():
        label, plate = layout.elements[inner], layout.elements[outer]
        style, shape = label.style or NO_STYLE, plate.style or NO_STYLE
        if label.text and not style.fill and (shape.fill or shape.outline) and is_button_of(plate, label):
            style = style.model_copy(update={key: getattr(shape, key) for key in _SHAPE_KEYS})
            del elements[inner,], elements[outer,]
            elements[inner, outer] = label.model_copy(update={"box": plate.box, "style": style})
    found = dict(sorted(elements.items()))
    if canvas.image is not None:
        frame, crop = frame_of(canvas)
        style = Style(crop=crop, fill=canvas.backdrop, layer=_LOWEST)
        found[()] = Element(label=PHOTO, role="photo", box=frame, image=canvas.image, style=style)
    # Tables keep no relations, so a role may not depend on them.
    bare = canvas.model_copy(update={"image": None, "saliency": None})
    layout = layout.model_copy(update={"canvas": bare, "elements": tuple(found.values()), "relations": ()})
    buttons: dict[int, Role] = {
        place: "button"
        for place, role in copy_roles(layout).items()
        if (one := layout.elements[place]).role is None and one.style and one.style.fill and role not in _ON_SHAPES
    }
    layout = _with_roles(layout, buttons)
    return _with_roles(layout, copy_roles(layout)), list(found)


def _with_roles(layout: Layout, roles: dict[int, Role]) -> Layout:
    elements = (one.model_copy(update={"role": roles.get(at, one.role)}) for at, one in enumerate(layout.elements))
    return layout.model_copy(update={"elements": tuple(elements)})


def _type_of(layout: Layout) -> Values:
    side = math.sqrt(layout.canvas.width * layout.canvas.height)
    sizes = [one.style.size if one.text and one.style and one.style.size else 0 for one in layout.elements]
    headlines = (size for size, role in zip(sizes, layout.roles, strict=True) if role == "headline")
    headline, found = max(headlines, default=0) or max(sizes), np.full((len(sizes), 9), np.nan)
    for place in np.flatnonzero(sizes):
        one, size = layout.elements[place], sizes[place]
        assert one.style and one.box and one.text
        style, area = one.style, max(one.box[2] * one.box[3], 1)
        found[place] = (
            *(size / side, size / headline, one.copy_length * size**2 / area, (style.weight or REGULAR) / 1000),
            *(bool(style.uppercase), bool(style.italic), style.tracking or 0, ALIGNS[style.align or "left"]),
            zlib.crc32(PurePath(style.font or "").name.lower().encode()) / 2**32,  # any number that tells it apart
        )
    return found


def _form_of(element: Element) -> tuple[float, float, float]:
    if element.style is None or element.box is None:
        return np.nan, np.nan, np.nan
    style, side = element.style, max(min(element.box[2:]), 1)
    roundness = 1 if style.shape == "ellipse" else min(2 * (style.radius or 0) / side, 1)
    shown = np.nan if element.image is None else areas(_crop_of(element)[None])[0]
    return roundness, abs(math.remainder(style.rotation or 0, 360)) / 90, shown


def _to_photograph(edges: Edges, shares: Values, is_photo: NDArray[np.bool_]) -> Values:
    """The distance is to the largest one's middle, and is 1 at its edge."""
    found = np.full((len(edges), 2), np.nan)
    found[:, 0] = (shares * is_photo).max(axis=1)
    if is_photo.any():
        centres = to_centres(edges)
        largest = centres[(areas(edges) * is_photo).argmax()]
        found[:, 1] = (2 * np.abs(centres[:, :2] - largest[:2]) / largest[2:].clip(min=TINY)).max(axis=1)
    found[is_photo] = np.nan
    return found


def _sketch(
    layout: Layout, places: list[tuple[int, ...]], order: NDArray[np.intp], is_ground: NDArray[np.bool_]
) -> tuple[Values, Values]:
    """Paints all but the type from the bottom up. Returns each element's colours and contrasts, and the bare ground."""
    edges = layout.edges
    sheet, backdrop = (np.full((SIDE, SIDE, 3), _ground_of(layout), dtype=float) for _ in range(2))
    found = np.full((len(edges), 8), np.nan)
    for place in order:
        element, window = layout.elements[place], pixel_window(edges[place], sheet.shape)
        style, behind, own = element.style or NO_STYLE, sheet[window], None
        opacity = 1 if style.opacity is None else style.opacity
        if style.fill and (element.text or element.image is None):
            own = np.array(from_hex(style.fill), dtype=float)
            found[place, 7] = _contrast(own, behind)
        elif style.plate:
            behind = np.array([[from_hex(style.plate.fill)]], dtype=float)
        painted = behind + opacity * (from_hex(style.fill) - behind) if style.fill else behind
        if element.image is not None:
            opener = open_element if places[place] else open_background
            pixels = _shown(element.image, opener, _crop_of(element), edges[place])
            alpha = opacity * pixels[..., 3:] / 255
            own = np.average(pixels[..., :3].reshape(-1, 3), 0, alpha.ravel() + TINY)
            painted = painted + alpha * (pixels[..., :3] - painted)
        if element.text and style.colour:
            own, behind = np.array(from_hex(style.colour), dtype=float), painted
        if own is not None:
            found[place, :7] = *(own @ _TO_HUES), *(behind.mean(axis=(0, 1)) @ _TO_HUES), _contrast(own, behind)
        sheet[window] = painted
        if is_ground[place]:
            backdrop[window] = painted
    return found, backdrop / 255


def _contrast(colour: Values, behind: Values) -> float:
    """WCAG's ratio, against all but the worst tenth of the pixels."""
    ratios = ((luminance(colour) + 0.05) / (luminance(behind) + 0.05)).ravel()
    return float(np.sort(np.maximum(ratios, 1 / ratios))[len(ratios) // 10])


def _crop_of(element: Element) -> Edges:
    """As shares of its picture."""
    assert element.image is not None and element.box is not None
    style = element.style or NO_STYLE
    if not style.crop and (style.fit or ("cover" if element.role == "photo" else "contain")) == "contain":
        return np.array([0.0, 0, 1, 1])
    size = _size(element.image, *file_state(element.image))
    crop = style.crop or crop_around(None, size, max(element.box[2], 1) / max(element.box[3], 1))
    return from_boxes(crop)[0] / np.tile(size, 2)


@lru_cache(maxsize=256)
def _size(picture: Picture, *_state: int) -> tuple[int, int]:
    """Finding a PNG's orientation decodes it."""
    return picture_size(picture)


@lru_cache(maxsize=256)
def _thumbnail(picture: Picture, opener: Opener, *_state: int) -> Image.Image:
    """The openers keep what finishing a poster has decoded already."""
    opened = opener(picture)
    return opened.reduce(max(max(opened.size) // (2 * SIDE), 1)).convert("RGBA")


def _shown(picture: Picture, opener: Opener, crop: Edges, edges: Edges) -> Values:
    """In RGBA, the sketch's pixels of a box that shows that crop."""
    small, (rows, columns) = _thumbnail(picture, opener, *file_state(picture)), pixel_window(edges, (SIDE, SIDE))
    size = len(range(SIDE)[columns]), len(range(SIDE)[rows])
    inside = (edges.clip(0, 1).reshape(2, 2) - edges[:2]) / (edges[2:] - edges[:2]).clip(min=TINY)
    extent = ((crop[:2] + inside * (crop[2:] - crop[:2])) * small.size).ravel().tolist()
    part = small.transform((SIDE, SIDE), Image.Transform.EXTENT, extent)
    return np.asarray(part.resize(size, Image.Resampling.BOX), dtype=float)


def _saliency(layout: Layout) -> Values:
    """Without a map, nothing is known to be a subject."""
    canvas, found = layout.canvas, np.zeros((SIDE, SIDE))
    if canvas.saliency is None:
        return found
    if canvas.image is None or not (canvas.frame or canvas.crop):
        return _plane(canvas.saliency, "L", *file_state(canvas.saliency))
    frame, crop = from_boxes(frame_of(canvas)) / np.tile([(canvas.width, canvas.height), picture_size(canvas.image)], 2)
    found[pixel_window(frame, found.shape)] = _shown(canvas.saliency, open_picture, crop, frame)[..., 0] / 255
    return found
