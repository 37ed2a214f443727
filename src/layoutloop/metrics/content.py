"""Metrics of boxes against the picture under them."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from layoutloop.layout.geometry import Edges
from layoutloop.layout.pictures import Picture, open_picture

Plane = NDArray[np.floating]
Mask = NDArray[np.bool_]
Size = tuple[int, int]


def resized(picture: Picture, mode: str, size: Size) -> Plane:
    return np.asarray(open_picture(picture, mode).resize(size, Image.Resampling.BICUBIC), dtype=np.float32) / 255


def box_mask(edges: Edges, size: Size) -> Mask:
    mask = np.zeros(size[::-1], dtype=bool)
    for left, top, right, bottom in np.rint(edges.clip(0, 1) * (*size, *size)).astype(int).tolist():
        mask[top:bottom, left:right] = True
    return mask


def mean_under(plane: Plane, mask: Mask) -> float:
    return float(plane[mask].mean(dtype=np.float64)) if mask.any() else 0.0


def _sobel(grey: Plane) -> Plane:
    return np.hypot(ndimage.sobel(grey, 0, mode="mirror"), ndimage.sobel(grey, 1, mode="mirror"))


def relative_gradient(picture: Picture, size: Size) -> Plane:
    """Edge strength as a share of the picture's strongest. A flat picture has none, where RALF divides 0 by 0."""
    red, green, blue = np.moveaxis(resized(picture, "RGB", size), -1, 0)
    gradient = _sobel(0.299 * red + 0.587 * green + 0.114 * blue)
    return gradient / gradient.max() if gradient.max() > 0 else gradient


def text_complexities(picture: Picture, texts: Edges) -> list[float]:
    """R_com's terms: the mean edge strength inside each text box, on the 0-255 scale and at the picture's own size."""
    grey = np.asarray(open_picture(picture).convert("L"), dtype=np.float32)
    complexities = []
    for corners in texts.clip(0, 1) * np.tile(grey.shape[::-1], 2):
        # Rounded first: a whole number of pixels must not lose one to its trip through fractions.
        left, top, width, height = np.round([*corners[:2], *corners[2:] - corners[:2]], 6).astype(int)
        crop = grey[top : top + height, left : left + width]
        if min(crop.shape) >= 3:
            complexities.append(float(_sobel(crop)[1:-1, 1:-1].mean(dtype=np.float64)))
    return complexities
