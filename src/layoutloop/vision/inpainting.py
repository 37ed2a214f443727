"""Chooses what to erase from a finished poster: its elements, and decoys, whose scars look the same."""

import cv2
import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.geometry import Edges
from layoutloop.layout.saliency import pixel_window

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Window = tuple[slice, slice]

# Shadows and glows reach beyond an element's box, by about this share of the picture's longer side.
_HALO = 0.012
_PLACES_TRIED = 24
_OVERLAP_COST, _SUBJECT_COST = 3, 6
# Of 255. The subject is what reaches this and half of the map's peak, as in `subject_boxes`.
_FAINTEST_SUBJECT = 25


def element_mask(edges: Edges, shape: tuple[int, ...]) -> Mask:
    mask = np.zeros(shape[:2], dtype=np.uint8)
    for box in edges:
        mask[pixel_window(box, shape)] = 1
    return _with_halo(mask).astype(bool)


def _with_halo(mask: Pixels) -> Pixels:
    reach = 2 * max(round(_HALO * max(mask.shape)), 1) + 1
    return cv2.dilate(mask, np.ones((reach, reach), np.uint8)).astype(np.uint8)


def with_decoys(mask: Mask, picture: Pixels, saliency: Pixels, copies: int, rng: np.random.Generator) -> Mask:
    """Adds copies of each region of `mask` where a designer might have put it: on calm ground off the subject.

    A copy that fits nowhere beside the subject is left out.
    """
    subject = saliency > max(saliency.max() / 2, _FAINTEST_SUBJECT)
    # A generator of its own, so that a copy which must look further moves no other copy.
    spare_rng = rng.spawn(1)[0]
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    detail = np.minimum(np.hypot(*(cv2.Sobel(grey, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))) / 60, 1)
    detail += _SUBJECT_COST / 255 * saliency
    count, regions, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    erased, (rows, columns) = mask.copy(), mask.shape
    for region in sorted(range(1, count), key=lambda region: -stats[region, cv2.CC_STAT_AREA]) * copies:
        left, top, width, height = stats[region, :4]
        shape = regions[top : top + height, left : left + width] == region
        windows = []
        for _ in range(_PLACES_TRIED):
            x = rng.choice([left, columns - width - left, rng.integers(columns - width + 1)])
            y = rng.choice([top, rows - height - top, rng.integers(rows - height + 1)], p=[0.1, 0.2, 0.7])
            windows.append(np.s_[y : y + height, x : x + width])
        place = _calmest(windows, shape, detail, erased)
        # What lies on an element is erased anyway.
        if (subject[place] & ~mask[place])[shape].any():
            if not (free := _windows_beside(subject, height, width, spare_rng)):
                continue
            place = _calmest(free, shape, detail, erased)
        erased[place] |= shape
    return erased


def _calmest(windows: list[Window], shape: Mask, detail: NDArray[np.floating], erased: Mask) -> Window:
    return min(windows, key=lambda window: detail[window][shape].mean() + _OVERLAP_COST * erased[window][shape].mean())


def _windows_beside(subject: Mask, height: int, width: int, rng: np.random.Generator) -> list[Window]:
    """Some of all the places where a rectangle of this size keeps a halo's width from the subject."""
    sums = cv2.integral(_with_halo(subject.astype(np.uint8)))
    touched = sums[height:, width:] - sums[:-height, width:] - sums[height:, :-width] + sums[:-height, :-width]
    corners = np.argwhere(touched == 0)
    chosen = rng.choice(corners, _PLACES_TRIED) if len(corners) else corners
    return [np.s_[y : y + height, x : x + width] for y, x in chosen]


def inpaint_telea(picture: Pixels, mask: Mask) -> Pixels:
    """Telea's fast marching, at half the size: it is four times as quick there, and fills wide holes as well."""
    size = (max(picture.shape[1] // 2, 2), max(picture.shape[0] // 2, 2))
    hole = cv2.dilate(cv2.resize(mask.astype(np.uint8), size), np.ones((3, 3), np.uint8))
    # Were the whole picture one hole, nothing would be painted over, so the elements go first.
    small = cv2.resize(np.where(mask[..., None], 128, picture).astype(np.uint8), size, interpolation=cv2.INTER_AREA)
    filled = cv2.resize(cv2.inpaint(small, hole, 3, cv2.INPAINT_TELEA), picture.shape[1::-1])
    return np.where(mask[..., None], filled, picture)
