"""Crops each photograph to its frame: around its subject and faces, and clear of what lies on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.adapting.parts import edges_of, inked, mapped, restyled, style_of
from layoutloop.export.backgrounds import open_element
from layoutloop.layout.geometry import Edges, from_boxes
from layoutloop.layout.photographs import rounded
from layoutloop.layout.pictures import Picture, picture_size
from layoutloop.layout.records import Box, Canvas, Element
from layoutloop.layout.saliency import saliency_map
from layoutloop.params.data import CanvasParams, Dinov2
from layoutloop.processes import without_collections
from layoutloop.vision.faces import find_faces
from layoutloop.vision.preprocessing import CanvasPreprocessor

_MAP, _GRID, _STEPS = 40, 24, 15
_ZOOMS = (1.0, 1.12, 1.25, 1.45, 1.7)
_SHARP_SCALE, _SAME_SHAPE = 1.5, 0.01
# Around a face, in its own size: hair, ears and chin.
_HEAD = np.array([-0.2, -0.4, 0.2, 0.2])
# A crop needs the subject's place and the large faces, but no outline.
_SURVEYED_SIDE, _FACE_PIXELS = 400, 280**2
_HEADROOM = 0.06  # of the crop


@dataclass(frozen=True)
class Subject:
    """`levels` is a saliency map in 0..1, and `faces` are in the picture's pixels."""

    levels: NDArray[np.float64]
    faces: tuple[Box, ...]


Survey = Callable[[Picture], Subject]


def surveyor(params: CanvasParams, threads: int) -> Survey:
    """It remembers the last pictures, since one often comes at several sizes. The model loads with the first."""

    @lru_cache(maxsize=8)
    def survey(picture: Picture, changed: int) -> Subject:
        opened = open_element(picture)
        small = opened.reduce(max(max(opened.size) // _SURVEYED_SIDE, 1)).convert("RGB")
        saliency = _saliency(small, params, threads)
        scale = picture_size(picture)[0] / small.width
        faces = tuple(rounded(scale * face) for face in from_boxes(find_faces(small, saliency, _FACE_PIXELS)))
        return Subject(np.asarray(saliency.resize((_MAP, _MAP), Image.Resampling.BOX)) / 255, faces)

    return lambda picture: survey(picture, picture.stat().st_mtime_ns if isinstance(picture, Path) else 0)


def with_own_map(survey: Survey, canvas: Canvas) -> Survey:
    """A canvas's own saliency map says where its picture's subject is."""
    if canvas.saliency is None:
        return survey
    own = Subject(saliency_map(canvas, (_MAP, _MAP)).astype(np.float64), canvas.faces or ())
    return lambda picture: own if picture == canvas.image else survey(picture)


def _saliency(picture: Image.Image, params: CanvasParams, threads: int) -> Image.Image:
    if not isinstance(params.saliency, Dinov2):
        return CanvasPreprocessor(params, threads).saliency(picture)[0]
    with without_collections():
        from layoutloop.vision.saliency import ROUGH, dinov2_saliency, load_dinov2  # torch takes seconds to load

        load_dinov2(params.saliency)
    levels = dinov2_saliency(params.saliency, picture, threads, detail=ROUGH)
    return Image.fromarray((255 * levels).round().astype(np.uint8))


def cropped(photo: Element, above: Sequence[Element], page: Edges, survey: Survey) -> Element:
    """The crop that it has is the designer's. It stays if it still has the frame's shape, and otherwise guides."""
    assert photo.image is not None
    frame, size, own = edges_of(photo), np.array(picture_size(photo.image)), style_of(photo).crop
    aspect = (frame[2] - frame[0]) / max(frame[3] - frame[1], 1e-6)
    if own and abs(np.log(own[2] / own[3] / aspect)) < _SAME_SHAPE:
        return photo
    subject = survey(photo.image)
    faces = subject.faces if photo.faces is None else photo.faces
    boxes = from_boxes(faces)
    kept = from_boxes(photo.focus) if photo.focus else boxes + _HEAD * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    kept = kept.clip(0, np.tile(size, 2))
    points, weights = _points(subject, size, kept, own)
    widest = min(size[0], size[1] * aspect)
    zooms = [zoom for zoom in _ZOOMS if zoom == 1 or (frame[2] - frame[0]) * zoom / widest <= _SHARP_SCALE]
    steps = np.stack(np.meshgrid(*2 * [np.linspace(0, 1, _STEPS)]), axis=-1).reshape(-1, 2)
    worth = np.pad(_worth(photo, above, page), 1)
    middle = weights @ points
    extent = 3.5 * np.sqrt(weights @ (points - middle) ** 2)
    rows = np.flatnonzero((subject.levels > 0.5).sum(axis=1))
    crown = rows[0] / _MAP * size[1] if len(rows) and rows[0] else size[1]  # unless the picture cuts it
    best = []
    for zoom in zooms:
        sides = np.array([widest, widest / aspect]) / zoom
        corners = np.unique((steps * (size - sides)).round(), axis=0).clip(0, np.maximum(size - sides, 0))
        cells = np.floor((points - corners[:, None]) / sides * _GRID).clip(-1, _GRID).astype(int) + 1
        scores = worth[cells[..., 1], cells[..., 0]] @ weights
        crops = np.hstack([corners, corners + sides])
        scores -= (
            ((kept[:, :2] < crops[:, None, :2] - 1) | (kept[:, 2:] > crops[:, None, 2:] + 1)).any(axis=2).sum(axis=1)
        )
        scores -= 0.12 * np.abs((corners + sides / 2 - middle) / sides).sum(axis=1)
        scores -= 0.2 * ((corners[:, 1] - max(crown - _HEADROOM * sides[1], 0)) / (_HEADROOM * sides[1])).clip(0, 1)
        # A small subject is brought nearer.
        scores += 0.7 * min((extent / sides).max(), 0.55) - 0.22 * (zoom - 1)
        best.append((float(scores.max()), rounded(crops[scores.argmax()])))
    return restyled(photo, crop=max(best)[1], fit="cover").model_copy(update={"faces": faces or None})


def _points(subject: Subject, size: NDArray[np.int_], kept: Edges, own: Box | None) -> tuple[Edges, Edges]:
    """Where the subject is, and how much each place would be missed. Without a face, its top stands for its head."""
    cells = np.argwhere(np.ones_like(subject.levels))[:, ::-1]
    points, weights = (cells + 0.5) / _MAP * size, cv2.dilate(subject.levels, np.ones((3, 3))).ravel() ** 2
    if subject.levels.sum() < 2:  # no subject
        weights = np.exp(-8 * ((points / size - 0.5) ** 2).sum(axis=1))
    rows = points[weights > weights.max() / 4, 1]
    weights = weights * np.interp(points[:, 1], (rows.min(), rows.max() + 1), (1.25, 0.75))

    def inside(edges: Edges) -> NDArray[np.bool_]:
        return np.asarray(((points >= edges[:2]) & (points <= edges[2:])).all(axis=1))

    if own:
        weights *= np.where(inside(from_boxes(own)[0]), 1, 0.3)
    total = weights.sum()
    for edges in kept:
        weights += inside(edges) * 1.5 * total / len(kept) / max(inside(edges).sum(), 1)
    matter = weights > weights[weights > 0].mean() / 20
    return points[matter], weights[matter] / weights[matter].sum()


def _worth(photo: Element, above: Sequence[Element], page: Edges) -> NDArray[np.float64]:
    """How well each cell of the frame shows the subject: not at all under copy, and less towards the edge."""
    steps = (np.arange(_GRID) + 0.5) / _GRID
    x, y = np.meshgrid(steps, steps)
    is_round = style_of(photo).shape == "ellipse"
    depth = 0.5 - (np.hypot(x - 0.5, y - 0.5) if is_round else np.maximum(abs(x - 0.5), abs(y - 0.5)))
    worth = np.interp(depth, (-0.02, 0, 0.08, 0.5), (0, 0.6, 0.95, 1))

    def under(edges: Edges) -> NDArray[np.bool_]:
        left, top, right, bottom = mapped(edges, edges_of(photo), np.array([0, 0, 1, 1]))
        return (x > left) & (x < right) & (y > top) & (y < bottom)

    for one in above:
        if one.text or one.role == "logo" or style_of(one).fill:
            opacity = style_of(one).opacity
            worth[under(inked(one))] *= 1 - 0.85 * (1 if one.text or opacity is None else opacity)
    return worth * under(page)
