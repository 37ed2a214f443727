"""Crops each photograph to its frame: around its subject and faces, and clear of what lies on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.adapting.parts import OUTWARDS, edges_of, inked, mapped, restyled, style_of
from layoutloop.export.backgrounds import open_element
from layoutloop.layout.geometry import Edges, from_boxes
from layoutloop.layout.photographs import inside_bars, rounded
from layoutloop.layout.pictures import Picture, picture_size
from layoutloop.layout.records import Box, Canvas, Element
from layoutloop.layout.saliency import saliency_map
from layoutloop.params.data import CanvasParams, Dinov2
from layoutloop.processes import without_collections
from layoutloop.vision.faces import find_faces
from layoutloop.vision.preprocessing import CanvasPreprocessor

_MAP, _GRID, _STEPS = 40, 32, 11
_ZOOMS = (1.0, 1.12, 1.25, 1.45, 1.7)
_SHARP_SCALE, _SAME_SHAPE = 1.5, 0.01
_AIR = 0.015  # of the canvas: between the subject and what lies on its photograph
# Around a face, in its own size: hair, ears and chin.
_HEAD = np.array([-0.2, -0.4, 0.2, 0.2])
# A crop needs the subject's place and the large faces, but no outline.
_SURVEYED_SIDE, _FACE_PIXELS = 400, 280**2
# What it costs to lose `_MUCH` of a subject's outline, and to lose its top.
_CUT, _MUCH, _CUT_TOP = 0.45, 0.12, 0.25

Size = NDArray[np.float64]


@dataclass(frozen=True)
class Subject:
    """`levels` is a saliency map in 0..1 of what lies within `bounds`. `faces` are in the picture's pixels."""

    levels: NDArray[np.float64]
    faces: tuple[Box, ...]
    bounds: tuple[float, ...] = (0, 0, 1, 1)


Survey = Callable[[Picture], Subject]


def surveyor(params: CanvasParams, threads: int) -> Survey:
    """It remembers pictures, since one often comes in several rows or sizes. The model loads with the first."""

    @lru_cache(maxsize=256)
    def survey(picture: Picture, changed: int) -> Subject:
        opened = open_element(picture)
        small = opened.reduce(max(max(opened.size) // _SURVEYED_SIDE, 1)).convert("RGB")
        bounds = from_boxes(inside_bars(small) or (0, 0, *small.size))[0].round()
        scale = picture_size(picture)[0] / small.width
        saliency = _saliency(shown := small.crop(bounds.tolist()), params, threads)
        faces = scale * (from_boxes(find_faces(shown, saliency, _FACE_PIXELS)) + np.tile(bounds[:2], 2))
        levels = np.asarray(saliency.resize((_MAP, _MAP), Image.Resampling.BOX)) / 255
        return Subject(levels, tuple(map(rounded, faces)), tuple(np.divide(bounds, 2 * small.size).tolist()))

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
    frame, whole, own = edges_of(photo), np.array(picture_size(photo.image)), style_of(photo).crop
    shape = np.maximum(frame[2:] - frame[:2], 1e-6)
    if own and abs(np.log(own[2] / own[3] * shape[1] / shape[0])) < _SAME_SHAPE:
        return photo
    subject = survey(photo.image)
    faces = subject.faces if photo.faces is None else photo.faces
    boxes, bounds = from_boxes(faces), np.multiply(subject.bounds, np.tile(whole, 2))
    kept = from_boxes(photo.focus) if photo.focus else boxes + _HEAD * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    origin, size = np.tile(bounds[:2], 2), bounds[2:] - bounds[:2]
    kept, guide = (kept - origin).clip(0, np.tile(size, 2)), from_boxes(own)[0] - origin if own else None
    crop = _best_crop(subject, size, shape, kept, guide, _worth(photo, above, page))
    return restyled(photo, crop=rounded(crop + origin), fit="cover").model_copy(update={"faces": faces or None})


def _best_crop(subject: Subject, size: Size, shape: Size, kept: Edges, own: Edges | None, worth: Edges) -> Edges:
    """For a frame of that `shape`."""
    points, weights = _points(subject, size, kept, own)
    outline = _outline(subject.levels)
    is_top = outline[:, 1] < outline[:, 1].min(initial=1) + 1.5 / _MAP
    middle = weights @ points
    extent = 3.5 * np.sqrt(weights @ (points - middle) ** 2)
    largest, worth = shape * (size / shape).min(), np.pad(worth, 1)
    hidden = np.interp(worth / max(worth.max(), 1e-6), (0, 0.3, 0.7), (1, 0.8, 0))

    def at(table: Edges, places: Edges, starts: list[Size], sides: Size) -> Edges:
        """By top, left and place: the table's cell that the place falls in."""
        x, y = (
            np.floor((places[:, axis] - starts[axis][:, None]) / sides[axis] * _GRID).clip(-1, _GRID).astype(int) + 1
            for axis in (0, 1)
        )
        return table.take(y[:, None] * len(table) + x)

    best = -np.inf, np.hstack([(0, 0), largest])
    for zoom in (zoom for zoom in _ZOOMS if zoom == 1 or shape[0] * zoom / largest[0] <= _SHARP_SCALE):
        sides = largest / zoom
        starts = [np.unique(np.linspace(0, spare, _STEPS)) for spare in (size - sides).clip(0)]
        corners = np.stack(np.meshgrid(*starts), axis=-1)
        crops = np.dstack([corners, corners + sides])
        losses = at(hidden, outline * size, starts, sides)
        lost = losses.sum(axis=-1) / max(len(outline), 1)
        scores = at(worth, points, starts, sides) @ weights - _CUT * np.sqrt(np.minimum(lost / _MUCH, 1))
        scores -= _CUT_TOP * losses[..., is_top].sum(axis=-1) / max(is_top.sum(), 1)
        scores -= ((kept - crops[:, :, None]) * OUTWARDS > 1).any(axis=-1).sum(axis=-1)
        off_centre = np.abs((corners + sides / 2 - middle) / sides)
        scores -= 0.12 * off_centre.sum(axis=-1) + 1.2 * off_centre[..., 0] ** 2
        # A small subject is brought nearer.
        scores += 0.7 * min((extent / sides).max(), 0.55) - 0.22 * max(zoom - 1, 0)
        if scores.max() > best[0]:
            best = scores.max(), crops.reshape(-1, 4)[scores.argmax()]
    return best[1]


def _outline(levels: NDArray[np.float64]) -> Edges:
    """Points just around the subject, in 0..1.

    Where the picture itself cuts it there are none, since a crop may as well cut there. The top is spared even so.
    """
    firm = (levels > 0.4).astype(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(firm)
    areas = np.append(0, stats[1:, cv2.CC_STAT_AREA])
    firm &= (areas > 0.2 * areas.max())[labels]
    is_cut = np.array([side.mean() > 0.08 for side in (firm[:, 0], firm[0], firm[:, -1], firm[-1])])
    ring = cv2.dilate(firm, np.ones((3, 3))) - firm
    ring[0] |= firm[0]
    points = (np.argwhere(ring)[:, ::-1] + 0.5) / _MAP
    depths = np.hstack([points, 1 - points])
    return points[~((depths < (0.2, 0, 0.2, 0.35)) & is_cut).any(axis=1)]


def _points(subject: Subject, size: Size, kept: Edges, own: Edges | None) -> tuple[Edges, Edges]:
    """Where the subject is, and how much each place would be missed. Without a face, its top stands for its head."""
    cells = np.argwhere(np.ones_like(subject.levels))[:, ::-1]
    points, weights = (cells + 0.5) / _MAP * size, cv2.dilate(subject.levels, np.ones((3, 3))).ravel() ** 2
    if subject.levels.sum() < 2:  # no subject
        weights = np.exp(-8 * ((points / size - 0.5) ** 2).sum(axis=1))
    rows = points[weights > weights.max() / 4, 1]
    weights = weights * np.interp(points[:, 1], (rows.min(), rows.max() + 1), (1.25, 0.75))

    def inside(edges: Edges) -> NDArray[np.bool_]:
        return np.asarray(((points >= edges[:2]) & (points <= edges[2:])).all(axis=1))

    if own is not None:
        weights *= np.where(inside(own), 1, 0.3)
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
            worth[under(inked(one) + _AIR * min(page[2:]) * OUTWARDS)] *= 1 - 0.85 * (
                1 if one.text or opacity is None else opacity
            )
    return worth * under(page)
