"""An element's own picture, without its empty border."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy import ndimage

from layoutloop.export.colours import Colour, luminance
from layoutloop.layout.pictures import Picture, open_picture

# A fainter pixel is the tail of a shadow.
_LEAST_ALPHA = 8
_SHADOW, _SOFT = 150, 30
_SMALL = 128
_LEAST_CONTRAST, _MOST_LOST = 2.0, 0.3
_FLAT = 6


@dataclass(frozen=True, eq=False)
class Cutout:
    picture: Image.Image

    @property
    def aspect(self) -> float:
        return self.picture.width / self.picture.height

    @cached_property
    def small(self) -> Image.Image:
        small = self.picture.copy()
        small.thumbnail((_SMALL, _SMALL))
        return small

    @cached_property
    def _outline(self) -> NDArray[np.uint8]:
        pixels = np.asarray(self.small)
        is_solid = pixels[..., 3] >= pixels[..., 3].max() // 2
        return pixels[is_solid & ~ndimage.binary_erosion(is_solid), :3]

    @cached_property
    def own_ground(self) -> Colour | None:
        """The flat colour around a logo that was saved without transparency."""
        pixels, colour = np.asarray(self.small).astype(int), np.median(self._outline, axis=0).astype(int)
        is_flat = np.quantile(np.abs(self._outline - colour), 0.9) <= _FLAT
        has_content = np.abs(pixels[..., :3] - colour).max() > 10 * _FLAT
        return (
            (int(colour[0]), int(colour[1]), int(colour[2]))
            if pixels[..., 3].min() == 255 and is_flat and has_content
            else None
        )

    def lost_on(self, behind: ArrayLike) -> float:
        """The share of its outline that is too like the lighter or the darker of those pixels."""
        if self.own_ground is not None:
            return 0.0
        grounds = np.quantile(luminance(behind), (0.1, 0.9))[:, None]
        ratios = (luminance(self._outline) + 0.05) / (grounds + 0.05)
        return float((np.maximum(ratios, 1 / ratios) < _LEAST_CONTRAST).mean(axis=1).max())

    def shows_on(self, behind: ArrayLike) -> bool:
        return self.lost_on(behind) <= _MOST_LOST


def cutout(picture: Picture) -> Cutout:
    """Every candidate asks for it, so it is kept until its file changes."""
    if isinstance(picture, Path) and picture.is_file():
        return _trimmed(picture.absolute(), picture.stat().st_mtime_ns)
    return _trimmed(picture, 0)


@lru_cache(maxsize=20)
def _trimmed(picture: Picture, changed: int) -> Cutout:
    opened = open_picture(picture, "RGBA")
    alpha = np.asarray(opened.getchannel("A")).astype(np.int16)
    bands = [rows for (rows,) in ndimage.find_objects(ndimage.label(alpha.max(axis=1) >= _LEAST_ALPHA)[0])]
    # A soft shadow that lies apart from a product would leave it small, and high in its box.
    if (
        len(bands) > 1
        and (last := alpha[bands[-1].start - 1 :]).max() < _SHADOW
        and np.diff(last, axis=0).max() < _SOFT
    ):
        alpha[bands[-1].start :] = 0
    return Cutout(opened.crop(Image.fromarray(alpha >= _LEAST_ALPHA).getbbox()))
