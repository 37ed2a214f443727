"""Finds the pictures that are crops or mirror images of one another.

Like spots in two pictures suggest how one lies on the other. They are crops of one picture if they then look the same
wherever they overlap.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

_LONG_SIDE, _VIEW, _PATCH, _COMPARED = 160, 32, 4, 12  # pixels
_SPOTS, _NEIGHBOURS, _LEAST_MATCHES = 48, 8, 3
_PATCH_REACH = 2  # times a spot's size
_SLACK = 3.0  # pixels, at `_LONG_SIDE`
# Of one picture and of the other, the shares that the overlap must cover.
_MOST_OF_ONE, _SOME_OF_THE_OTHER = 0.5, 0.2
# In levels of 0 to 1. Pictures flatter than this cannot be told apart.
LEAST_CONTRAST = 0.02
# Two views are of one picture if they differ by less than this share of their contrast.
SAME = 0.15


@dataclass(frozen=True)
class Spots:
    """`places` has each spot's x, y and size in a picture of `size`, and `patches` the colours around it."""

    size: tuple[int, int]
    view: NDArray[np.uint8]
    places: NDArray[np.float32]
    patches: NDArray[np.uint8]

    def mirrored(self) -> "Spots":
        places = self.places * (-1, 1, 1) + (self.size[0], 0, 0)
        return Spots(self.size, self.view[:, ::-1], places.astype(np.float32), self.patches[:, :, ::-1])


def _part(picture: Image.Image, box: Sequence[float], side: int) -> NDArray[np.uint8]:
    return np.asarray(picture.resize((side, side), Image.Resampling.BILINEAR, tuple(box)))  # type: ignore[arg-type]


def spots_of(picture: Image.Image) -> Spots:
    scale = _LONG_SIDE / max(picture.size)
    width, height = (max(round(side * scale), 1) for side in picture.size)
    small = picture.resize((width, height), Image.Resampling.BILINEAR)
    sift = cv2.SIFT.create(0, 3, 0.005, 10, 1.6, True)  # without the usual shift, which a mirror would double
    found = {(one.pt[0] + 0.5, one.pt[1] + 0.5, one.size): one.response for one in sift.detect(np.asarray(small))}
    places, patches = list[tuple[float, float, float]](), []
    for x, y, size in sorted(found, key=lambda spot: (-found[spot] * spot[2], spot)):
        reach = min(_PATCH_REACH * size, _LONG_SIDE)
        if len(places) < _SPOTS and reach <= min(x, y, width - x, height - y):
            places.append((x, y, size))
            patches.append(_part(small, (x - reach, y - reach, x + reach, y + reach), _PATCH))
    return Spots(
        (width, height),
        _part(small, (0, 0, width, height), _VIEW),
        np.array(places, np.float32).reshape(-1, 3),
        np.array(patches, np.uint8).reshape(-1, _PATCH, _PATCH, 3),
    )


def _placement(first: NDArray[np.float32], second: NDArray[np.float32]) -> tuple[float, NDArray[np.float64]] | None:
    """The scale and the shift that take most of the first spots onto their matches, if enough agree."""
    one, other = np.triu_indices(len(first), 1)
    apart = [np.linalg.norm(spots[one, :2] - spots[other, :2], axis=1) + 1e-6 for spots in (first, second)]
    scales = (apart[1] / apart[0])[:, None, None]
    misses = second[:, :2] - second[one, None, :2] - scales * (first[:, :2] - first[one, None, :2])
    agreeing = (np.linalg.norm(misses, axis=2) < _SLACK) & (
        abs(np.log(second[:, 2] / first[:, 2] / scales[..., 0])) < 0.3
    )
    best = agreeing[agreeing.sum(axis=1).argmax()]
    if best.sum() < _LEAST_MATCHES:
        return None
    start, end = first[best, :2], second[best, :2]
    scale = float(np.sqrt(end.var(axis=0).sum() / (start.var(axis=0).sum() + 1e-6)))
    return (scale, end.mean(axis=0) - scale * start.mean(axis=0)) if scale else None


def _overlap_alike(first: Spots, second: Spots, scale: float, shift: NDArray[np.float64]) -> bool:
    in_second = np.array([np.maximum(shift, 0), np.minimum(scale * np.array(first.size) + shift, second.size)])
    boxes = [((in_second - shift) / scale / first.size).clip(0, 1), (in_second / second.size).clip(0, 1)]
    less, more = sorted(float((box[1] - box[0]).clip(0).prod()) for box in boxes)
    if less < _SOME_OF_THE_OTHER or more < _MOST_OF_ONE:
        return False
    # A small part of a view has few pixels, and would differ from a sharper one.
    side = min(_COMPARED, max(round(_VIEW * min((box[1] - box[0]).min() for box in boxes) / 2.5), _PATCH))
    one, other = (
        _part(Image.fromarray(spots.view), (_VIEW * box).ravel(), side).reshape(-1, 3) / 255
        for spots, box in zip((first, second), boxes, strict=True)
    )
    contrast = min(np.sqrt(levels.var(axis=0).mean()) for levels in (one, other))
    return bool(contrast >= LEAST_CONTRAST and np.sqrt(np.square(one - other).mean()) < SAME * contrast)


def crops_among(pictures: Sequence[Spots]) -> Iterator[tuple[int, int]]:
    """Pairs of places in `pictures`. An index of all spots spares comparing each picture with every other."""
    owners = np.repeat(np.arange(len(pictures)), [len(one.places) for one in pictures])
    if len(set(owners)) < 2:
        return
    places = np.vstack([one.places for one in pictures])
    patches = np.vstack([one.patches for one in pictures]).reshape(len(owners), -1).astype(np.float32)
    cv2.setRNGSeed(0)
    index, count = cv2.flann.Index(patches, {"algorithm": 1, "trees": 4}), min(_NEIGHBOURS, len(owners))
    for number, picture in enumerate(pictures):
        for own in (picture, picture.mirrored()) if len(picture.places) else ():
            asked = own.patches.reshape(len(own.places), -1).astype(np.float32)
            matches = defaultdict[int, dict[int, int]](dict)
            for spot, nearest in enumerate(index.knnSearch(asked, count, params={"checks": 32})[0].tolist()):
                for row in nearest:
                    matches[owners[row]].setdefault(spot, row)
            for other, rows in matches.items():
                if other != number and len(rows) >= _LEAST_MATCHES:
                    placement = _placement(own.places[list(rows)], places[list(rows.values())])
                    if placement and _overlap_alike(own, pictures[other], *placement):
                        yield number, int(other)
