"""Finds human faces, with the cascades that come with OpenCV: a coarse search, and a fine one around its hits."""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.layout.geometry import from_boxes, intersections
from layoutloop.layout.records import Box
from layoutloop.layout.saliency import pixel_window

Grey = NDArray[np.uint8]
# Left, top and side.
Square = NDArray[np.float64]
# A cascade, and whether it sees the picture mirrored.
View = tuple[str, bool]

_PIXELS, _SCALE_STEP = 400**2, 1.13
# The side of the cascades' window, in pixels.
_WINDOW = 20
# Most windows are small ones, so the coarse search tries fewer sizes of those.
_SMALLEST, _COARSE_STEP, _LARGE = 24.0, 1.3, 60
_AROUND_SUBJECT = np.ones((15, 15), np.uint8)
# The fine search zooms a coarse hit to this side, tries windows of these, and looks this share of it beyond its edges.
_FINE_SIDE, _FINE_SIDES, _FINE_REACH = 56, (36, 84), 0.35
_FRONT, _PROFILE = "frontalface_alt2", "profileface"
_VIEWS = ((_FRONT, False), (_PROFILE, False), (_PROFILE, True))
# Foliage and cloth give a few hits too, but they seldom lie on the subject.
_HITS_ON_A_SUBJECT, _HITS_ELSEWHERE, _SALIENT = {_FRONT: 4, _PROFILE: 7}, 12, 80
# Smaller ones are passers-by.
_LEAST_SHARE_OF_LARGEST = 0.4


@cache
def _cascade(name: str) -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(str(Path(cv2.__file__).with_name("data") / f"haarcascade_{name}.xml"))


def find_faces(picture: Image.Image, saliency: Image.Image, pixels: int = _PIXELS) -> tuple[Box, ...]:
    """In the picture's pixels. It is searched at a size of so many `pixels`."""
    scale = min(math.sqrt(pixels / (picture.width * picture.height)), 2)
    grey = np.asarray(picture.convert("L").resize([max(round(scale * side), 1) for side in picture.size]))
    levels, faces = np.asarray(saliency), list[Box]()
    places = _distinct(list(_coarse_hits(grey, levels)))
    for view in _VIEWS:
        found = (one for place in places for one in _fine_hits(grey, place, view))
        for (left, top, side), count in sorted(found, key=lambda one: -one[1]):
            box = (round(left / scale), round(top / scale), round(side / scale), round(side / scale))
            under = levels[pixel_window(from_boxes(box)[0] / np.tile(picture.size, 2), levels.shape)]
            is_sure = count >= _HITS_ELSEWHERE or under.mean() >= _SALIENT
            if is_sure and not intersections(from_boxes(box), from_boxes(faces)).any():
                faces.append(box)
    return tuple(face for face in faces if face[2] >= _LEAST_SHARE_OF_LARGEST * max(one[2] for one in faces))


def _coarse_hits(grey: Grey, saliency: Grey) -> Iterator[Square]:
    """Single windows that a cascade accepts. Profiles are sought only on the subject."""
    subject = cv2.dilate(cv2.resize((saliency >= _SALIENT).astype(np.uint8), grey.shape[::-1]), _AROUND_SUBJECT)
    left, top, width, height = cv2.boundingRect(subject)
    # A cascade rejects a flat window at once.
    masked = np.where(subject, grey, 0)[top : top + height, left : left + width]
    for view, seen, corner in zip(_VIEWS, (grey, masked, masked), ((0, 0), (left, top), (left, top)), strict=True):
        side = _SMALLEST
        while side <= min(seen.shape):
            for square, _ in _hits(seen, view, _WINDOW / side, (_WINDOW, _WINDOW), 1):
                yield np.add(square, (*corner, 0))
            side *= _COARSE_STEP if side < _LARGE else _SCALE_STEP


def _distinct(squares: list[Square]) -> list[Square]:
    """The mean of each cluster of like squares."""
    # OpenCV drops a cluster of one.
    boxes = [[round(left), round(top), round(side), round(side)] for left, top, side in 2 * squares]
    return [np.array(box[:3], dtype=np.float64) for box in cv2.groupRectangles(boxes, 1, 0.3)[0]]


def _fine_hits(grey: Grey, around: Square, view: View) -> Iterator[tuple[Square, int]]:
    side = around[2]
    left, top = (max(round(start - _FINE_REACH * side), 0) for start in around[:2])
    right, bottom = (round(start + (1 + _FINE_REACH) * side) for start in around[:2])
    part, fewest = grey[top:bottom, left:right], _HITS_ON_A_SUBJECT[view[0]]
    for square, count in _hits(part, view, _FINE_SIDE / side, _FINE_SIDES, fewest):
        yield np.add(square, (left, top, 0)), count


def _hits(grey: Grey, view: View, zoom: float, sides: tuple[int, int], fewest: int) -> Iterator[tuple[Square, int]]:
    """Each with the number of windows that agree on it. `sides` are the windows' least and greatest, after the zoom."""
    (name, is_mirrored), (least, most) = view, sides
    seen = cv2.resize(grey, None, fx=zoom, fy=zoom)
    found, counts = _cascade(name).detectMultiScale2(
        cv2.flip(seen, 1) if is_mirrored else seen, _SCALE_STEP, fewest - 1, 0, (least, least), (most, most)
    )
    for row, (left, top, side, _) in enumerate(found):
        count = counts[row] if fewest > 1 else 1  # OpenCV counts only where it groups
        yield np.array([seen.shape[1] - left - side if is_mirrored else left, top, side]) / zoom, count
