"""An element's own picture, without its empty border or its white ground."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy import ndimage

from layoutloop.export.colours import Colour, luminance, miniature
from layoutloop.export.grounds import is_paper, lifted
from layoutloop.layout.pictures import Picture, file_state, open_picture

# A fainter pixel is the tail of a shadow.
_LEAST_ALPHA = 8
_SHADOW, _SOFT = 150, 30
_SMALL = 128
_SAME_GROUND = 4
_LEAST_CONTRAST, _MOST_LOST, _MOST_LOST_OF_A_PRODUCT = 2.0, 0.3, 0.9
_PALE = 200


@dataclass(frozen=True, eq=False)
class Cutout:
    """`own_ground` is the plain colour that it was saved on."""

    picture: Image.Image
    own_ground: Colour | None = None

    @property
    def aspect(self) -> float:
        return self.picture.width / self.picture.height

    @cached_property
    def small(self) -> Image.Image:
        return miniature(self.picture, _SMALL)

    @cached_property
    def _outline(self) -> NDArray[np.uint8]:
        pixels = np.asarray(self.small)
        is_solid = pixels[..., 3] >= pixels[..., 3].max() // 2
        return pixels[is_solid & ~ndimage.binary_erosion(is_solid), :3]

    @cached_property
    def _is_opaque(self) -> bool:
        return bool(np.asarray(self.small)[..., 3].min() > _SHADOW)

    @cached_property
    def _pieces(self) -> int:
        return int(ndimage.label(np.asarray(self.small)[..., 3] > _SHADOW, np.ones((3, 3)))[1])

    def card_on(self, behind: NDArray[np.uint8], *, is_logo: bool) -> Colour | None:
        """Its white ground, where it cannot do without, as when it is as dark as what lies behind it.

        A product that falls into pieces has lost a white part.
        """
        ground = self.own_ground
        if ground is None or not is_paper(ground) or np.abs(behind.astype(int) - ground).max() <= _SAME_GROUND:
            return None
        if self._is_opaque or (not is_logo and self._pieces > 1):
            return ground
        is_lost = self.lost_on(behind) > (_MOST_LOST if is_logo else _MOST_LOST_OF_A_PRODUCT)
        return ground if is_lost and np.median(behind) < _PALE else None

    def lost_on(self, behind: ArrayLike) -> float:
        """The share of its outline that is too like the lighter or the darker of those pixels."""
        if self.own_ground is not None and self._is_opaque:
            return 0.0
        grounds = np.quantile(luminance(behind), (0.1, 0.9))[:, None]
        ratios = (luminance(self._outline) + 0.05) / (grounds + 0.05)
        return float((np.maximum(ratios, 1 / ratios) < _LEAST_CONTRAST).mean(axis=1).max())

    def shows_on(self, behind: ArrayLike) -> bool:
        return self.lost_on(behind) <= _MOST_LOST


def cutout(picture: Picture) -> Cutout:
    """Every candidate asks for it, so it is kept until its file changes."""
    return _trimmed(picture, *file_state(picture))


@lru_cache(maxsize=20)
def _trimmed(picture: Picture, *_state: int) -> Cutout:
    opened, ground = lifted(open_picture(picture, "RGBA"))
    alpha = np.asarray(opened.getchannel("A")).astype(np.int16)
    bands = [rows for (rows,) in ndimage.find_objects(ndimage.label(alpha.max(axis=1) >= _LEAST_ALPHA)[0])]
    # A soft shadow that lies apart from a product would leave it small, and high in its box.
    if (
        len(bands) > 1
        and (last := alpha[bands[-1].start - 1 :]).max() < _SHADOW
        and np.diff(last, axis=0).max() < _SOFT
    ):
        alpha[bands[-1].start :] = 0
    return Cutout(opened.crop(Image.fromarray(alpha >= _LEAST_ALPHA).getbbox()), ground)
