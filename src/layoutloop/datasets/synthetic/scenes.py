"""Procedural stand-ins for product photographs, each with a saliency map that errs as a real detector does."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageDraw, ImageFilter

_LONG_SIDE = 160
_CENTRED_SHARE = 0.35

Size = tuple[int, int]
Colour = tuple[int, ...]


@dataclass(frozen=True)
class Scene:
    picture: Image.Image
    subjects: Image.Image
    saliency: Image.Image


def draw_scene(rng: Generator, aspect: float) -> Scene:
    size = (round(_LONG_SIDE * min(aspect, 1)), round(_LONG_SIDE / max(aspect, 1)))
    picture, subjects = draw_ground(rng, size), Image.new("L", size)
    count = rng.choice([1, 2, 3], p=[0.65, 0.22, 0.13])
    # Most product photographs have their subject near the middle, which leaves only bands and corners free.
    is_centred = rng.random() < _CENTRED_SHARE
    centre = rng.normal(0.52, 0.07, 2) if is_centred else rng.uniform(0.2, 0.8, 2)
    for _ in range(count):
        side = np.sqrt(size[0] * size[1] * rng.uniform(0.2, 0.55) / count**0.8)
        stretch = np.sqrt(np.exp(rng.normal(0, 0.4)))
        cutout = draw_cutout(rng, (max(round(side * stretch), 8), max(round(side / stretch), 8)))
        corner = (round(centre[0] * size[0] - cutout.width / 2), round(centre[1] * size[1] - cutout.height / 2))
        picture.paste(cutout, corner, cutout)
        subjects.paste(255, corner, cutout)
        centre = rng.uniform(0.15, 0.85, 2) if rng.random() < 0.4 else (centre + rng.normal(0, 0.2, 2)).clip(0.1, 0.9)
    return Scene(picture, subjects, _detect(rng, subjects))


def draw_cutout(rng: Generator, size: Size) -> Image.Image:
    """A shaded object on a transparent ground: a box, a ball, a bottle or a blob."""
    width, height = size
    mask = Image.new("L", size)
    draw = ImageDraw.Draw(mask)
    match rng.integers(4):
        case 0:
            draw.rounded_rectangle((0, 0, width - 1, height - 1), min(size) * rng.uniform(0.02, 0.3), fill=255)
        case 1:
            draw.ellipse((0, 0, width - 1, height - 1), fill=255)
        case 2:
            draw.rounded_rectangle((0, height * rng.uniform(0.15, 0.3), width - 1, height - 1), width / 5, fill=255)
            draw.rectangle((width * 0.32, 0, width * 0.68, height / 2), fill=255)
        case _:
            angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
            radii = 0.43 + sum(0.035 * np.sin(lobes * angles + rng.uniform(0, 7)) for lobes in (2, 3, 5))
            outline = (0.5 + radii * np.stack([np.cos(angles), np.sin(angles)])).T * size
            draw.polygon(outline.ravel().tolist(), fill=255)
    body = _field(rng, size, cells=3, colour=_colour(rng), spread=30)
    band = rng.uniform(0.3, 0.6) * height
    ImageDraw.Draw(body).rectangle((width * rng.uniform(0, 0.3), band, width, band + height / 5), fill=_colour(rng))
    body.putalpha(mask)
    return body


def _colour(rng: Generator, saturation: float = 1.0) -> Colour:
    grey = rng.uniform(30, 240)
    return tuple(int(level) for level in (grey + saturation * rng.uniform(-90, 90, 3)).clip(0, 255))


def _stretched(levels: NDArray[np.float64], size: Size) -> Image.Image:
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)


def _field(rng: Generator, size: Size, cells: int, colour: Colour, spread: float) -> Image.Image:
    """Smooth noise around a colour: a gradient with two cells, a texture with many."""
    return _stretched(colour + spread * (rng.normal(size=(cells, cells, 1)) + 0.3 * rng.normal(size=3)), size)


def draw_ground(rng: Generator, size: Size) -> Image.Image:
    colour = _colour(rng, saturation=rng.uniform(0, 0.7))
    cells, spread = [(1, 0), (2, 30), (5, 20), (16, 14), (48, 12)][rng.integers(5)]
    ground = _field(rng, size, cells, colour, spread)
    draw = ImageDraw.Draw(ground, "RGBA")
    match rng.integers(6):
        case 0:  # a table top
            draw.rectangle((0, size[1] * rng.uniform(0.5, 0.85), *size), fill=(*_colour(rng, 0.4), 170))
        case 1:  # planks
            slant, tint = rng.uniform(-0.5, 0.5) * size[0], (*_colour(rng, 0.3), 60)
            for x in range(-size[0], 2 * size[0], int(rng.integers(8, 30))):
                draw.line((x, 0, x + slant, size[1]), fill=tint, width=3)
        case 2:  # lights out of focus
            for x, y, radius in rng.random((12, 3)) * (*size, 14):
                draw.circle((x, y), radius + 2, fill=(255, 255, 255, 40))
    return ground


def _detect(rng: Generator, subjects: Image.Image) -> Image.Image:
    """Soft outlines, uneven confidence inside the subjects, and haze on the ground."""
    outline = subjects.filter(ImageFilter.BoxBlur(rng.uniform(0.5, 7)))
    confidence = _stretched(rng.normal(rng.uniform(200, 280), 25, (5, 5)), subjects.size)
    haze = _stretched(rng.exponential(1 + 29 * rng.random() ** 2, (5, 5)), subjects.size)
    return ImageChops.lighter(ImageChops.multiply(outline, confidence), haze)
