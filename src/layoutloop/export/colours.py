"""Measures colours: a picture's most striking one, and contrast as WCAG 2 defines it."""

import colorsys
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

Colour = tuple[int, int, int]

WHITE: Colour = (255, 255, 255)
BLACK: Colour = (0, 0, 0)
LEAST_CONTRAST = 4.5

# A little more, since each format's renderer scales the picture in its own way.
_AIMED_CONTRAST = LEAST_CONTRAST + 0.15
_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(np.float32)
_SWATCHES, _NEAR = 12, 24
_NEUTRAL = 0.12


def luminance(colours: ArrayLike) -> NDArray[np.float32]:
    return _LINEAR[np.asarray(colours, dtype=np.uint8)] @ np.array([0.2126, 0.7152, 0.0722], dtype=np.float32)


def contrast(ink: Colour, behind: ArrayLike, spared: float = 0.0) -> float:
    """Against the worst of the pixels, once the share `spared` of still worse ones is left out."""
    ratios = (luminance(ink) + 0.05) / (luminance(behind) + 0.05)
    ratios = np.maximum(ratios, 1 / ratios)
    return float(np.quantile(ratios, spared) if spared else ratios.min())


def miniature(picture: Image.Image, side: int = 64) -> Image.Image:
    """By default, as much of it as its colours are measured on."""
    small = picture.copy()
    small.thumbnail((side, side))
    return small


def _opaque(picture: Image.Image) -> NDArray[np.uint8]:
    pixels = np.asarray(miniature(picture).convert("RGBA")).reshape(-1, 4)
    return pixels[pixels[:, 3] >= pixels[:, 3].max() // 2, :3]


def striking_colour(picture: Image.Image) -> Colour:
    """The one that stands out most: both vivid and common."""
    opaque = _opaque(picture)
    swatches = Image.fromarray(opaque[None]).quantize(_SWATCHES, Image.Quantize.MAXCOVERAGE).convert("RGB")
    colours, counts = np.unique(np.asarray(swatches)[0], axis=0, return_counts=True)
    best = colours[((np.ptp(colours, axis=1) / 255) ** 2 * counts**0.5).argmax()]
    # The commonest pixel near it, so that a logo's flat colour comes back exactly.
    pixels, counts = np.unique(opaque, axis=0, return_counts=True)
    distances = np.abs(pixels.astype(int) - best).max(axis=1)
    red, green, blue = pixels[np.lexsort((distances, -counts, distances > distances.min() + _NEAR))[0]].tolist()
    return red, green, blue


def chroma(colour: Colour) -> float:
    return (max(colour) - min(colour)) / 255


def hue_and_saturation(colour: Colour) -> tuple[float, float]:
    hue = colorsys.rgb_to_hls(*(level / 255 for level in colour))[0]
    return hue, float(np.interp(chroma(colour), (0, _NEUTRAL, 0.5), (0, 0.3, 0.7)))


def shade(accent: tuple[float, float], lightness: float, vividness: float = 1.0) -> Colour:
    red, green, blue = (
        round(255 * level) for level in colorsys.hls_to_rgb(accent[0], lightness, accent[1] * vividness)
    )
    return red, green, blue


def tone(picture: Image.Image) -> float:
    """The median luminance of what is opaque in it."""
    return float(np.median(luminance(_opaque(picture))))


def first_readable(inks: Sequence[Colour], behind: NDArray[np.uint8]) -> Colour | None:
    """The first that has the contrast against every pixel, and against what scaling may mix from them."""
    levels = luminance(behind)
    darkest, lightest = float(levels.min()) + 0.05, float(levels.max()) + 0.05
    least = LEAST_CONTRAST if darkest == lightest else _AIMED_CONTRAST
    for ink in inks:
        own = float(luminance(ink)) + 0.05
        if max(darkest / own, own / lightest) >= least:
            return ink
    return None


def hex_colour(colour: Iterable[int]) -> str:
    """Without its alpha."""
    return "#" + bytes(colour)[:3].hex().upper()


def from_hex(code: str) -> Colour:
    red, green, blue = bytes.fromhex(code.removeprefix("#"))
    return red, green, blue
