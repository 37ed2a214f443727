"""Continues a photograph's background past its edges, for a frame that would otherwise cut its subject."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.layout.geometry import Edges

# In pixels: the longer side at which the blurred background is made, and its widest blur there.
_SMALL, _FAR = 96, 14
_LONGEST_FADE, _SHORTEST_FADE = 0.08, 0.025  # of the frame's longer side


def extended(picture: Image.Image, levels: NDArray[np.float64], crop: Edges, size: tuple[int, int]) -> Image.Image:
    """What `crop` shows, at `size`. Outside the picture, its mirror image goes out of focus before the subject recurs.

    `levels` is the picture's saliency map.
    """
    inside, zoom = crop.clip(0, np.tile(picture.size, 2)), np.tile(size / (crop[2:] - crop[:2]), 2)
    left, top, right, bottom = np.rint((inside - np.tile(crop[:2], 2)) * zoom).astype(int).tolist()
    sharp = picture.resize((right - left, bottom - top), Image.Resampling.BICUBIC, tuple(inside.tolist()))
    subject = Image.fromarray(levels.astype(np.float32)).resize(
        sharp.size, Image.Resampling.NEAREST, tuple((inside / np.tile(picture.size, 2) * len(levels)).tolist())
    )
    pixels, is_subject = np.asarray(sharp.convert("RGB")), np.asarray(subject) > 0.2
    pads = np.array([(top, size[1] - bottom), (left, size[0] - right)])
    shrink = _SMALL / max(size)
    ground = _ground(pixels, is_subject, [max(round(shrink * side), 1) for side in sharp.size])
    within, margins = ground.shape[:2], np.rint(shrink * pads).astype(int)
    ground = np.pad(ground, (*margins, (0, 0)), "edge")
    # The blur grows with the distance from the picture, so that its edge leaves no streaks.
    outside = np.pad(np.zeros(within, np.uint8), margins, constant_values=1)
    far = (cv2.distanceTransform(outside, cv2.DIST_L2, 3) / _FAR).clip(0, 1)
    soft = cv2.blendLinear(cv2.GaussianBlur(ground, (0, 0), 2), cv2.GaussianBlur(ground, (0, 0), _FAR), 1 - far, far)
    blurred = cv2.resize(soft.round().astype(np.uint8), size)

    def sharpness(axis: int, start: int, end: int) -> NDArray[np.float32]:
        taken = np.flatnonzero(is_subject.any(axis=axis))
        clear = (taken[0], end - start - taken[-1]) if len(taken) else (np.inf, np.inf)
        before, after = np.clip(0.8 * np.array(clear), _SHORTEST_FADE * max(size), _LONGEST_FADE * max(size))
        shares = np.interp(np.arange(size[axis]), (start - before, start, end, end + after), (0, 1, 1, 0))
        return (shares**2).astype(np.float32)

    shares = np.outer(sharpness(1, top, bottom), sharpness(0, left, right))
    mirrored = np.pad(pixels, (*pads, (0, 0)), "symmetric")
    return Image.fromarray(cv2.blendLinear(mirrored, blurred, shares, 1 - shares))


def _ground(pixels: NDArray[np.uint8], is_subject: NDArray[np.bool_], size: list[int]) -> NDArray[np.float32]:
    """Small, out of focus, and without the subject or any small thing."""
    colours = cv2.medianBlur(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), 9).astype(np.float32)
    is_ground = 1 - cv2.dilate(cv2.resize(is_subject.astype(np.uint8), size), np.ones((5, 5))).astype(np.float32)
    # Sums of the background's colours and of their weights. The wider blur counts only where the subject was.
    weighted = np.dstack([colours, np.ones_like(is_ground)]) * (is_ground[..., None] + 1e-6)
    sums = cv2.GaussianBlur(weighted, (0, 0), 2) + 0.05 * cv2.GaussianBlur(weighted, (0, 0), 8)
    return np.asarray(sums[..., :3] / sums[..., 3:], np.float32)
