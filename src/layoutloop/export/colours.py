"""Takes a poster's colours from its picture, and finds an ink that can be read on it (WCAG 2)."""

import colorsys

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

Colour = tuple[int, int, int]

WHITE: Colour = (255, 255, 255)
BLACK: Colour = (0, 0, 0)
LEAST_CONTRAST = 4.5

# A little more, since each format's renderer scales the picture in its own way.
_AIMED_CONTRAST = LEAST_CONTRAST + 0.15
_SPARE_CONTRAST = 0.3
_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(np.float32)
_SWATCHES = 12
_NEUTRAL = 0.12


def luminance(colours: ArrayLike) -> NDArray[np.float32]:
    return _LINEAR[np.asarray(colours, dtype=np.uint8)] @ np.array([0.2126, 0.7152, 0.0722], dtype=np.float32)


def contrast(ink: Colour, behind: ArrayLike) -> float:
    """Against the worst of the pixels."""
    ratios = (luminance(ink) + 0.05) / (luminance(behind) + 0.05)
    return float(np.maximum(ratios, 1 / ratios).min())


def _opaque(picture: Image.Image) -> NDArray[np.uint8]:
    small = picture.copy()
    small.thumbnail((64, 64))
    pixels = np.asarray(small.convert("RGBA")).reshape(-1, 4)
    return pixels[pixels[:, 3] >= pixels[:, 3].max() // 2, :3]


def hue_and_saturation(picture: Image.Image) -> tuple[float, float]:
    """Of the colour that stands out most: one both vivid and common."""
    swatches = Image.fromarray(_opaque(picture)[None]).quantize(_SWATCHES, Image.Quantize.MAXCOVERAGE).convert("RGB")
    colours, counts = np.unique(np.asarray(swatches)[0] / 255, axis=0, return_counts=True)
    chroma = np.ptp(colours, axis=1)
    best = int((chroma**2 * counts**0.5).argmax())
    return colorsys.rgb_to_hls(*colours[best])[0], float(np.interp(chroma[best], (0, _NEUTRAL, 0.5), (0, 0.3, 0.7)))


def shade(accent: tuple[float, float], lightness: float, vividness: float = 1.0) -> Colour:
    red, green, blue = (
        round(255 * level) for level in colorsys.hls_to_rgb(accent[0], lightness, accent[1] * vividness)
    )
    return red, green, blue


def tone(picture: Image.Image) -> float:
    """The median luminance of what is opaque in it."""
    return float(np.median(luminance(_opaque(picture))))


def underlay_colour(accent: tuple[float, float], against: float) -> Colour:
    """Deep against a light tone and pale against a dark one, and far enough from grey to carry white or dark type."""
    is_deep = against > 0.14
    shades = [shade(accent, lightness) for lightness in (np.linspace(0.42, 0.1, 9) if is_deep else (0.68, 0.76, 0.9))]
    ink, least = (WHITE, 5.5) if is_deep else (BLACK, 9.0)
    return next((colour for colour in shades if contrast(ink, colour) >= least), shades[-1])


def ink_for(accent: tuple[float, float], behind: NDArray[np.uint8]) -> tuple[Colour, Colour, float]:
    """The ink; and the colour and the least opacity of a veil under it, which is 0 where none is needed."""
    levels = luminance(behind)
    # A veil keeps the pixels' order of lightness nearly as it is, so the extremes stand for all.
    extremes = behind[(levels <= np.quantile(levels, 0.02)) | (levels >= np.quantile(levels, 0.98))]
    extremes = extremes[np.unique(extremes.astype(np.int32) @ (65536, 256, 1), return_index=True)[1]]
    dark = shade(accent, 0.1, 0.6)
    pairs = [(WHITE, shade(accent, 0.06, 0.6)), (dark, WHITE), (BLACK, WHITE)]
    pairs = pairs[1:] + pairs[:1] if np.median(levels) > 0.25 else pairs
    # Haze on a dark picture, or shade on a light one, shows far more than a veil of its own tone.
    for opacity in np.linspace(0, 1, 21).tolist():
        for ink, veil in pairs[: 1 if opacity else None]:
            veiled = np.rint((1 - opacity) * extremes + opacity * np.array(veil))
            is_one_sided = np.ptp(np.sign(luminance(veiled) - luminance(ink))) == 0
            if is_one_sided and contrast(ink, veiled) >= _AIMED_CONTRAST + _SPARE_CONTRAST * (opacity > 0):
                return ink, veil, opacity
    raise AssertionError("an opaque veil gives every contrast")


def as_hex(colour: Colour) -> str:
    return bytes(colour).hex().upper()
