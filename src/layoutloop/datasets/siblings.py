"""Finds the samples that are variants of one poster, though no name and no `group` says so."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from layoutloop.datasets.crops import LEAST_CONTRAST, SAME, Spots, crops_among, spots_of
from layoutloop.layout.pictures import Picture, open_picture
from layoutloop.layout.records import Layout

_SIDE = 16
_ROWS_AT_ONCE = 512
_FEW = 12


@dataclass(frozen=True)
class Look:
    thumbnail: NDArray[np.uint8]
    spots: Spots


@dataclass(frozen=True)
class Marks:
    """What a sample is recognised by."""

    picture_key: str | None
    background: Look | None
    pictures: tuple[Look, ...]
    copy: frozenset[str]


@lru_cache(maxsize=64)
def _look(picture: Picture) -> Look:
    image = open_picture(picture)
    return Look(np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.BOX)).ravel(), spots_of(image))


def _text_key(text: str) -> str:
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))
    return letters and hashlib.sha256(letters.encode()).hexdigest()[:16]


def marks_of(layout: Layout, picture_key: str | None) -> Marks:
    image, elements = layout.canvas.image, zip(layout.elements, layout.roles, strict=True)
    return Marks(
        picture_key,
        None if image is None else _look(image),
        tuple(_look(one.image) for one, role in elements if one.image is not None and role != "logo"),
        frozenset(filter(None, (_text_key(one.text or "") for one in layout.elements))),
    )


def _same_pictures(thumbnails: Sequence[NDArray[np.uint8]]) -> NDArray[np.int64]:
    """The same number for pictures that differ only in size or compression; and -1 for a flat one."""
    if not thumbnails:
        return np.zeros(0, dtype=np.int64)
    unique, rows = np.unique(np.array(thumbnails), axis=0, return_inverse=True)
    levels = unique.astype(np.float32) / 255 - 0.5
    contrast = np.sqrt(levels.reshape(len(levels), _SIDE**2, 3).var(axis=1).mean(axis=1))
    squares, allowed = np.square(levels).sum(axis=1), levels.shape[1] * np.square(SAME * contrast)
    allowed[contrast < LEAST_CONTRAST] = -1
    pairs = [np.zeros((0, 2), dtype=np.int64)]
    for start in range(0, len(levels), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        distances = squares[part, None] + squares[None, start:] - 2 * levels[part] @ levels[start:].T
        pairs.append(start + np.argwhere(distances < np.minimum(allowed[part, None], allowed[None, start:])))
    first, second = np.vstack(pairs).T
    numbers = connected_components(coo_array((np.ones(len(first)), (first, second)), shape=(len(levels),) * 2))[1]
    return np.where(contrast < LEAST_CONTRAST, -1, numbers)[rows]


def _numberings(looks: Sequence[Look]) -> Iterator[list[int]]:
    """Numbers the pictures twice: first as `_same_pictures` does, then with crops and mirror images counted as one."""
    yield (numbers := _same_pictures([look.thumbnail for look in looks]).tolist())
    spots = {number: look.spots for number, look in zip(numbers, looks, strict=True) if number >= 0}
    joined, names = DisjointSet({*numbers}), list(spots)
    for one, other in crops_among(list(spots.values())):
        joined.merge(names[one], names[other])
    yield [joined[number] for number in numbers]


def _candidate_sets(marks: Mapping[int, Marks], numbers: list[int], grounds: list[int], most: int) -> list[list[int]]:
    """Rows that share a picture and copy, then those that share a background. A small set says most, and is first.

    `numbers` are those of the elements' pictures, and `grounds` those of the backgrounds.
    """
    owners = [row for row, one in marks.items() for _ in one.pictures]
    shown, beside = defaultdict[int, set[int]](set), defaultdict[str, set[frozenset[int]]](set)
    for row, number in zip(owners, numbers, strict=True):
        shown[row] |= {number} - {-1}
    for row, own in shown.items():
        for text in marks[row].copy:
            beside[text].add(frozenset(own))
    products, backgrounds = (defaultdict[object, list[int]](list) for _ in range(2))
    for row, own in shown.items():
        # "Shop now" stands beside many pictures, and tells nothing on its own.
        telling = sorted(text for text in marks[row].copy if len(beside[text]) <= most)
        for key in product(sorted(own), filter(None, (*telling, marks[row].copy))):
            products[key].append(row)
    for row, number in zip((row for row, one in marks.items() if one.background), grounds, strict=True):
        for name in (marks[row].picture_key, *[number] * (number >= 0)):
            backgrounds[name].append(row)
    return [rows for sets in (products, backgrounds) for rows in sorted(sets.values(), key=len) if len(rows) > 1]


def join_siblings(posters: DisjointSet, marks: Mapping[int, Marks], limit: int) -> None:
    """Never joins many different posters, be it through one stock picture or through a chain of several.

    Rows with the same copy count as one there, so that a design in thirty ad sizes stays together.
    """
    most = min(max(_FEW, len(marks) // 20), max(len(marks) // 4, 2), limit)
    members = {
        posters[row]: {one.copy if one.copy and posters.subset_size(row) == 1 else posters[row]}
        for row, one in marks.items()
    }
    pictures = _numberings([look for one in marks.values() for look in one.pictures])
    backgrounds = _numberings([one.background for one in marks.values() if one.background])
    for numbers, grounds in zip(pictures, backgrounds, strict=True):
        for rows in _candidate_sets(marks, numbers, grounds, min(most, _FEW)):
            if len(together := set().union(*(members[root] for root in {posters[row] for row in rows}))) <= most:
                for row in rows:
                    posters.merge(rows[0], row)
                members[posters[rows[0]]] = together
