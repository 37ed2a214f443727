"""Finds human faces, with the cascades that come with OpenCV."""

import math
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from layoutloop.layout.geometry import from_boxes, intersections
from layoutloop.layout.records import Box
from layoutloop.layout.saliency import pixel_window

_PIXELS, _SCALE_STEP = 400**2, 1.13
# Foliage and cloth give a few hits too, but they seldom lie on the subject.
_HITS_ON_A_SUBJECT, _HITS_ELSEWHERE, _SALIENT = 4, 12, 80
# Smaller ones are passers-by.
_LEAST_SHARE_OF_LARGEST = 0.4


@cache
def _cascade(name: str) -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(str(Path(cv2.__file__).with_name("data") / f"haarcascade_{name}.xml"))


def find_faces(picture: Image.Image, saliency: Image.Image) -> tuple[Box, ...]:
    """In the picture's pixels."""
    scale = min(math.sqrt(_PIXELS / (picture.width * picture.height)), 2)
    grey = np.asarray(picture.convert("L").resize([max(round(scale * side), 1) for side in picture.size]))
    levels, faces = np.asarray(saliency), list[Box]()
    for name, is_mirrored in (("frontalface_alt2", False), ("profileface", False), ("profileface", True)):
        seen = np.ascontiguousarray(grey[:, ::-1]) if is_mirrored else grey
        found, hits = _cascade(name).detectMultiScale2(seen, _SCALE_STEP, _HITS_ON_A_SUBJECT - 1)
        for (left, top, width, height), count in sorted(zip(map(tuple, found), hits, strict=True)):
            left = grey.shape[1] - left - width if is_mirrored else left
            box = (round(left / scale), round(top / scale), round(width / scale), round(height / scale))
            under = levels[pixel_window(from_boxes(box)[0] / np.tile(picture.size, 2), levels.shape)]
            is_sure = count >= _HITS_ELSEWHERE or under.mean() >= _SALIENT
            if is_sure and not intersections(from_boxes(box), from_boxes(faces)).any():
                faces.append(box)
    return tuple(face for face in faces if face[2] >= _LEAST_SHARE_OF_LARGEST * max(one[2] for one in faces))
