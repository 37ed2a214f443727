"""Continues a photograph's backdrop where its crop reaches past it. The photograph itself stays as it is."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.adapting.parts import OUTWARDS, restyled, style_of
from layoutloop.export.backgrounds import open_element
from layoutloop.export.colours import hex_colour
from layoutloop.layout.geometry import Edges, from_boxes
from layoutloop.layout.pictures import encode_picture, picture_size
from layoutloop.layout.records import Element, Layout

Sides = tuple[bool, ...]

CONTINUED = " backdrop"  # after its photograph's id

_SIDE = 192
# In levels: how much a flat side may vary, and how much a calm one may change towards its edge and along it.
_FLAT, _CALM, _GRADIENT = 3, 7, 45
# Shares of the picture: the strip that must be calm, and over how much a calm side and any other fade.
_STRIP, _SEAM, _FADE = 0.05, 0.05, 0.15


def backdrop_of(small: Image.Image) -> tuple[str, Sides, Sides]:
    """The colour of its border, the sides that have only that, and those that are calm: a wall or a sky."""
    pixels = np.asarray(small)
    turns = [np.rot90(pixels, turn) for turn in range(4)]  # each side in turn is the left
    strips = [one[:, : int(_STRIP * one.shape[1]) + 3].astype(int) for one in turns]
    red, green, blue = np.median(np.vstack([one[:, 0] for one in strips]), axis=0).astype(int).tolist()
    flat = ((np.abs(one[:, 0] - (red, green, blue)).max(axis=1) <= _FLAT).mean() > 0.995 for one in strips)
    calm = map(_is_calm, strips)
    return hex_colour((red, green, blue)), tuple(map(bool, flat)), tuple(calm)


def _is_calm(strip: NDArray[np.int_]) -> bool:
    """Whatever runs into the picture's edge there, a horizon or a shoulder, would smear."""
    is_smooth = strip.shape[1] > 2 and (np.abs(strip[:, 2:] - strip[:, :-2]).max(axis=2) <= _CALM).mean() > 0.94
    return bool(is_smooth and np.ptp(strip.mean(axis=1), axis=0).max() <= _GRADIENT)


def continuation(photo: Element, bounds: Edges, flat: Sides, calm: Sides) -> list[Element]:
    """A picture over the frame, in which the calm edges of `bounds` run on. A flat side needs only the fill.

    Any other would smear, so there the photograph fades into its own colour.
    """
    style = style_of(photo)
    assert photo.image is not None
    assert style.crop is not None
    is_past = (from_boxes(style.crop)[0] - bounds) * OUTWARDS > 0.5
    if not (is_past & ~np.array(flat)).any():
        return []
    size = np.maximum(np.multiply(style.crop[2:], _SIDE / np.sqrt(np.prod(style.crop[2:]))).round(), 1).astype(int)
    place = np.round((bounds - np.tile(style.crop[:2], 2)) * np.tile(size / style.crop[2:], 2)).astype(int)
    opened, own = open_element(photo.image), np.maximum(place[2:] - place[:2], 1)
    part = tuple((bounds * opened.width / picture_size(photo.image)[0]).clip(0, 2 * opened.size).tolist())
    small = np.asarray(opened.resize(tuple(own.tolist()), Image.Resampling.BOX, part).convert("RGB"), np.float32)
    x, y = (np.arange(size[axis]) - place[axis] for axis in (0, 1))

    def past(steps: NDArray[np.int_], axis: int) -> NDArray[np.float64]:
        sides = np.where(is_past[axis::2, None], [-steps, steps + 1 - own[axis]], -np.inf)
        return np.asarray(sides.max(axis=0) / own.min())

    if (is_past & ~np.array(calm)).any():
        pixels, fade = np.median(small, axis=(0, 1)), _FADE
    else:
        rim = int(_SEAM / 2 * own.min())  # the very edge is often darker
        blurred, fade = cv2.stackBlur(small, (2 * rim + 1,) * 2), _SEAM
        pixels = blurred[np.ix_(y.clip(rim, own[1] - 1 - rim), x.clip(rim, own[0] - 1 - rim))]
    distance = np.maximum.outer(past(y, 1), past(x, 0))[..., None] + 1.5 / own.min()
    alpha = 255 * (1 + np.cos(np.pi * (distance / fade).clip(-1, 0))) / 2
    picture = Image.fromarray(np.dstack([pixels * (alpha > 0), alpha]).round().astype(np.uint8))
    kept = style.model_copy(update={"crop": (0, 0, *picture.size), "fill": None})
    image = encode_picture(picture, compress_level=1)
    return [
        Element(id=f"{photo.id}{CONTINUED}", label="effect", role="ornament", box=photo.box, image=image, style=kept)
    ]


def without_continuations(ad: Layout) -> Layout:
    """For a result that serves as an ad. They belong to one crop of one photograph."""
    added = {f"{one.id}{CONTINUED}" for one in ad.elements if one.role == "photo"} & {one.id for one in ad.elements}
    kept = (one for one in ad.elements if one.id not in added)
    elements = (restyled(one, crop=None, fill=None) if f"{one.id}{CONTINUED}" in added else one for one in kept)
    return ad.model_copy(update={"elements": tuple(elements)})
