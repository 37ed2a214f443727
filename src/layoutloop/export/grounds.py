"""Lifts a logo or a product off the plain ground that it was saved on."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from layoutloop.export.colours import Colour, chroma

Mask = NDArray[np.bool_]
Levels = NDArray[np.float32]

# Shapes are found at this size at most.
_SIDE = 640
# Differences, in levels: within a flat ground, to something on it, and to what is no shadow.
_FLAT, _INK, _DEEP = 6, 20, 110
_LEAST_FLAT_SHARE = 0.6
_PALE, _NEUTRAL = 215, 0.1
# On a colour, a mark that spans less of the picture has a margin, and is no tile.
_LEAST_OF_A_TILE = 0.3
# An outline of about five levels gives this difference between two blurs. A soft shadow gives less, for its depth.
_FAINT_EDGE, _OF_ITS_DEPTH = 1.0, 0.03
# In pixels: how far a strong edge blurs, and JPEG rings around it.
_RINGING = 6
_CONVEX = 0.85
_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)


def lifted(picture: Image.Image) -> tuple[Image.Image, Colour | None]:
    """An RGBA picture, and its plain ground if it has one.

    A white or off-white ground becomes transparent, unless pale parts would go with it. Any other may be a part of a
    logo, and stays.
    """
    small = np.asarray(_small(picture))
    border = np.vstack([small[0], small[-1], small[:, 0], small[:, -1]])
    red, green, blue, _ = np.median(border, axis=0).astype(int).tolist()
    ground = red, green, blue
    offsets = _distance(border[:, :3], ground)
    if small[1:-1, 1:-1, 3].min(initial=255) < 255 or (offsets <= _FLAT).mean() < _LEAST_FLAT_SHARE:
        return picture, None
    noise = float(np.quantile(offsets[offsets <= _FLAT], 0.95)) + 2
    distance = _distance(cv2.blur(small, (3, 3))[..., :3], ground)
    if distance.max() <= noise + _FLAT:
        return picture, None
    left, top, width, height = cv2.boundingRect((distance > noise).astype(np.uint8))
    whole = np.array(small.shape[1::-1])
    middle, size = np.array([left + width / 2, top + height / 2]), np.array([width, height])
    if not is_paper(ground) and (size / whole).max() >= _LEAST_OF_A_TILE:
        return picture, ground if (offsets <= _FLAT).mean() > 0.9 else None
    reach = size / 2 + (2 if is_paper(ground) else size.max() / 4)
    box = (np.array([middle - reach, middle + reach]) / whole).clip(0, 1) * picture.size
    picture = picture.crop(tuple(box.round().ravel()))
    if is_paper(ground):
        ink = _ink(pixels := np.asarray(_small(picture))[..., :3], ground)
        if not _has_pale_parts(pixels, ink, ground, noise):
            return _unmixed(picture, ink, ground, noise), ground
    return picture, ground


def is_paper(ground: Colour) -> bool:
    """White, off-white or light grey."""
    return min(ground) >= _PALE and chroma(ground) <= _NEUTRAL


def _small(picture: Image.Image) -> Image.Image:
    return picture.reduce(-(-max(picture.size) // _SIDE))


def _distance(pixels: NDArray[np.generic], ground: Colour) -> Levels:
    return np.maximum.reduce([np.abs(pixels[..., at].astype(np.float32) - level) for at, level in enumerate(ground)])


def _grown(mask: Mask, steps: int) -> Mask:
    return cv2.dilate(mask.astype(np.uint8), None, iterations=steps) > 0  # type: ignore[call-overload]


def _darkening(pixels: NDArray[np.uint8], ground: Colour) -> Levels:
    """In luma, which JPEG keeps far better than colour."""
    return (np.array(ground, dtype=np.float32) - pixels) @ _LUMA


def _unmixed(picture: Image.Image, ink: Mask, ground: Colour, noise: float) -> Image.Image:
    """The body is opaque. Its rim and its shadow are translucent, so on its own ground it looks as it did."""
    body = cv2.resize(255 * _without_counters(ink).astype(np.uint8), picture.size) > 127
    rim, pixels = 1 + max(picture.size) // _SIDE, np.asarray(picture)[..., :3]
    distance, darkening = _distance(pixels, ground), _darkening(pixels, ground)
    is_near, behind = _grown(body, rim), np.array(ground, dtype=np.float32)
    cover = distance / np.maximum(ndimage.maximum_filter(distance, 4 * rim + 1), _INK)
    alpha = np.where(is_near, np.where(_grown(~body, rim), cover, 1), (darkening > noise) * darkening / max(ground))
    colours = is_near[..., None] * (behind + (pixels - behind) / np.maximum(alpha, 1 / 255)[..., None])
    unmixed = Image.fromarray(np.dstack([colours, 255 * alpha]).clip(0, 255).round().astype(np.uint8))
    unmixed.info = picture.info
    return unmixed


def _ink(pixels: NDArray[np.uint8], ground: Colour) -> Mask:
    """What is deep in colour or has a sharp outline, unlike a shadow."""
    distance = _distance(pixels, ground)
    is_edge = ndimage.morphological_gradient(distance, 3) > 2 * _INK
    ink = ndimage.binary_fill_holes(is_edge | (distance > _DEEP)) & (distance > _INK)
    return ndimage.binary_propagation(ink & (distance > 3 * _INK), mask=ink) & (
        ndimage.binary_opening(ink, iterations=2) | (2 * distance > ndimage.maximum_filter(distance, 5))
    )


def _has_pale_parts(pixels: NDArray[np.uint8], ink: Mask, ground: Colour, noise: float) -> bool:
    """Whether there is a faint outline beside the ink. A shadow that lies apart below it does not count."""
    sharp, soft = (ndimage.gaussian_filter(np.abs(_darkening(pixels, ground)), sigma) for sigma in (1, 3))
    is_faint = (sharp - soft > _FAINT_EDGE + _OF_ITS_DEPTH * sharp) & (sharp > noise)
    is_faint &= ~_grown(ndimage.binary_fill_holes(ink), _RINGING)
    bands = ndimage.label((sharp > noise + _FLAT).any(axis=1))[0]
    if ink.any():
        is_faint[bands > bands[ink.any(axis=1)].max()] = False
    return bool(not ink.any() or is_faint.sum() > max(ink.shape) / 4)


def _without_counters(ink: Mask) -> Mask:
    """The holes of letters show the ground. A label, or white lettering on a shape, does not."""
    body = ndimage.binary_fill_holes(ink)
    parts, total = ndimage.label(body)[0], body.sum()
    for number, window in enumerate(ndimage.find_objects(parts), 1):
        part = parts[window] == number
        inside = part & ~ink[window]
        holes = cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        are_convex = all(cv2.contourArea(one) >= _CONVEX * cv2.contourArea(cv2.convexHull(one)) for one in holes)
        has_islands = (ndimage.binary_fill_holes(inside) != inside).any()
        if len(holes) <= 2 and are_convex and not has_islands and part.sum() < total / 2:
            body[window] &= ~inside
    return body
