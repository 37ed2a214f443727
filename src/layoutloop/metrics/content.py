"""Metrics of boxes against the picture under them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.layout.geometry import Edges
from layoutloop.layout.pictures import Picture, open_picture
from layoutloop.layout.records import Canvas

Plane = NDArray[np.float32]
Pixels = NDArray[np.uint8]
Size = tuple[int, int]

# On the 0-255 scale: far below the faintest real edge, and above what rounding leaves on a flat picture.
_FLAT = 0.01


@dataclass(frozen=True)
class Ground:
    """A canvas decoded at a protocol's size. Layouts on one canvas can share it, and what follows from it."""

    size: Size
    picture: Pixels | None
    saliency: Pixels | None

    @classmethod
    def of(cls, canvas: Canvas, size: Size) -> "Ground":
        def decoded(picture: Picture | None, mode: str) -> Pixels | None:
            if picture is None:
                return None
            return np.asarray(open_picture(picture, mode).resize(size, Image.Resampling.BICUBIC))

        return cls(size, decoded(canvas.image, "RGB"), decoded(canvas.saliency, "L"))

    def _corners(self, edges: Edges) -> list[list[int]]:
        scale = 2 * self.size
        return [
            [round(min(max(edge, 0), 1) * side) for edge, side in zip(box, scale, strict=True)]
            for box in edges.tolist()
        ]

    def _under(self, edges: Edges, without: Edges | None = None) -> tuple[slice, Pixels]:
        """The rows that the boxes reach, and their mask on those rows."""
        boxes, mask = self._corners(edges), np.zeros(self.size[::-1], dtype=np.uint8)
        for level, corners in ((1, boxes), (0, [] if without is None else self._corners(without))):
            for left, top, right, bottom in corners:
                mask[top:bottom, left:right] = level
        rows = slice(min((box[1] for box in boxes), default=0), max((box[3] for box in boxes), default=0))
        return rows, mask[rows]

    def occlusion_and_use(self, edges: Edges) -> tuple[float, float | None]:
        """The mean saliency under the boxes, and the share of what is not salient that they cover."""
        assert self.saliency is not None
        rows, mask = self._under(edges)
        pixels = cv2.countNonZero(mask) if mask.size else 0
        hidden = cv2.sumElems(self.saliency[rows] * mask)[0] if pixels else 0
        free = 255 * self.saliency.size - cv2.sumElems(self.saliency)[0]
        return hidden / (255 * max(pixels, 1)), (255 * pixels - hidden) / free if free else None

    def unreadability(self, texts: Edges, underlays: Edges) -> float:
        """Edge strength as a share of the picture's strongest. A flat picture has none, where RALF divides 0 by 0."""
        rows, mask = self._under(texts, underlays)
        if not mask.any():
            return 0.0
        gradient, strongest = self._gradient
        return cv2.mean(gradient[rows], mask)[0] / strongest if strongest > _FLAT else 0.0

    @cached_property
    def _gradient(self) -> tuple[Plane, float]:
        assert self.picture is not None
        gradient = _sobel(cv2.cvtColor(self.picture.astype(np.float32), cv2.COLOR_RGB2GRAY))
        return gradient, float(gradient.max())


def _sobel(grey: np.ndarray) -> Plane:
    """Not by cv2.magnitude, whose last bits depend on where the arrays lie in memory."""
    across, down = (np.asarray(cv2.Sobel(grey, cv2.CV_32F, *order), np.float32) for order in ((1, 0), (0, 1)))
    return np.sqrt(np.square(across, out=across) + np.square(down, out=down))


def text_complexities(picture: Picture, texts: Edges) -> list[float]:
    """R_com's terms: the mean edge strength inside each text box, on the 0-255 scale and at the picture's own size."""
    grey = np.asarray(open_picture(picture).convert("L"))
    complexities = []
    for corners in texts.clip(0, 1) * np.tile(grey.shape[::-1], 2):
        # Rounded first: a whole number of pixels must not lose one to its trip through fractions.
        left, top, width, height = np.round([*corners[:2], *corners[2:] - corners[:2]], 6).astype(int)
        crop = grey[top : top + height, left : left + width]
        if min(crop.shape) >= 3:
            complexities.append(float(_sobel(crop)[1:-1, 1:-1].mean(dtype=np.float64)))
    return complexities
