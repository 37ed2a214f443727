"""Crops each photograph to its frame: around its subject and faces, and clear of what lies on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.adapting.parts import OUTWARDS, centre, edges_of, holds, inked, overlap, restyled, style_of
from layoutloop.export.backgrounds import open_element
from layoutloop.export.colours import hex_colour
from layoutloop.layout.geometry import Edges, areas, from_boxes, hull
from layoutloop.layout.photographs import inside_bars, rounded
from layoutloop.layout.pictures import Picture, file_state, picture_size
from layoutloop.layout.records import Box, Canvas, Element
from layoutloop.layout.saliency import saliency_map
from layoutloop.params.data import CanvasParams
from layoutloop.vision.faces import find_faces
from layoutloop.vision.preprocessing import CanvasPreprocessor

Values = NDArray[np.float64]

_MAP, _STEPS = 40, 15
_ZOOMS, _CLOSE = np.array([1, 1.12, 1.28, 1.5, 1.8, 2.4]), 1.4
# The share of a frame that a flat backdrop may fill on one side, and what all of a frame would cost.
_FLAT_REACH, _CONTINUED = 0.47, 0.35
_FLAT = 3  # levels
_SHARP_SCALE, _SAME_SHAPE, _FEWEST_FACE_PIXELS = 1.5, 0.01, 22
_AIR = 0.015  # of the canvas: between the subject and what lies on its photograph
_WITH_AIR = 1.08  # times the subject's side
# Around a face, in its own size: hair, ears and chin.
_HEAD = np.array([-0.22, -0.42, 0.22, 0.2])
# A crop needs the subject's place and the large faces, but no outline.
_SURVEYED_SIDE, _FACE_PIXELS = 400, 280**2
# Clockwise from the right, and what a cut through the subject costs there. Without a face, its top stands for its head.
_DIRECTIONS = np.array([(np.cos(angle), np.sin(angle)) for angle in np.radians(np.arange(0, 360, 30))])
_CUT_COSTS = np.interp(_DIRECTIONS[:, 1], (-1, -0.5, 0, 1), (0.5, 0.25, 0.18, 0.1))
# By how far a point lies inside the frame, in its shorter side: the share of that cost.
_DEPTHS, _CUT_SHARES = (-2, -0.1, -0.03, 0.015, 0.08), (2.5, 1, 0.8, 0.25, 0)


@dataclass(frozen=True, eq=False)
class Subject:
    """`levels` is a square saliency map in 0..1 of what lies within `bounds`. `faces` are in the picture's pixels.

    A studio's flat `backdrop` can be continued past the picture on the sides that are `flat`. Any other would smear.
    """

    levels: Values
    faces: tuple[Box, ...]
    bounds: tuple[float, ...] = (0, 0, 1, 1)
    backdrop: str | None = None
    flat: tuple[bool, ...] = (False,) * 4

    @cached_property
    def mask(self) -> NDArray[np.uint8]:
        """Without its specks."""
        _, labels, stats, _ = cv2.connectedComponentsWithStats((self.levels > 0.4).astype(np.uint8))
        areas = np.append(0, stats[1:, cv2.CC_STAT_AREA])
        return (areas > max(0.2 * areas.max(), 1)).take(labels.astype(int)).astype(np.uint8)

    @cached_property
    def is_cut(self) -> NDArray[np.bool_]:
        """For each side, whether the picture's edge runs through it."""
        return np.array([np.rot90(self.mask, turn)[:, 0].mean() > 0.08 for turn in range(4)])

    @cached_property
    def outline(self) -> tuple[Values, Values]:
        """Its farthest point in each direction, in 0..1, and what cutting that off costs.

        Where the picture itself cuts the subject, a crop may as well. The top is spared even so.
        """
        mask, is_cut = self.mask, self.is_cut
        rows, columns = np.nonzero(mask)
        points = (np.column_stack([columns, rows]) + 0.5) / len(mask)
        if mask[: len(mask) * 2 // 3, [0, -1]].any(axis=0).all():  # a scene from side to side has only a middle
            return points.mean(axis=0, keepdims=True), _CUT_COSTS.max(keepdims=True)
        is_near = (np.hstack([points, 1 - points]) < (0.2, 0, 0.2, 0.3)) & is_cut
        is_near[:, ::2] &= mask[rows][:, [0, -1]] > 0  # a head above a body that is cut still counts
        points = points[~is_near.any(axis=1)]
        if not len(points):
            return np.empty((0, 2)), np.empty(0)
        faces_cut = (np.hstack([-_DIRECTIONS, _DIRECTIONS]) > 0.6) & is_cut
        # Of a straight edge, the middle is taken.
        reaches = points @ _DIRECTIONS.T - 1e-3 * ((points - points.mean(axis=0)) ** 2).sum(axis=1, keepdims=True)
        farthest = points[reaches.argmax(axis=0)] + _DIRECTIONS / 2 / len(mask)
        return farthest, _CUT_COSTS * np.where(faces_cut.any(axis=1), 0.4, 1)


Survey = Callable[[Picture], Subject]


def surveyor(params: CanvasParams, threads: int) -> Survey:
    """It remembers pictures, since one often comes in several rows or sizes. The model loads with the first."""

    @lru_cache(maxsize=256)
    def survey(picture: Picture, *_state: int) -> Subject:
        small, bare = _miniature(picture)
        bounds = np.multiply(bare.bounds, 2 * small.size).round()
        saliency = CanvasPreprocessor(params, threads, "rough").saliency(shown := small.crop(bounds.tolist()))[0]
        faces = from_boxes(find_faces(shown, saliency, _FACE_PIXELS)) + np.tile(bounds[:2], 2)
        faces *= picture_size(picture)[0] / small.width
        levels = np.asarray(saliency.resize((_MAP, _MAP), Image.Resampling.BOX)) / 255
        return replace(bare, levels=levels, faces=tuple(map(rounded, faces)))

    return lambda picture: survey(picture, *file_state(picture))


def with_own_map(survey: Survey, canvas: Canvas) -> Survey:
    """A canvas's own saliency map says where its picture's subject is."""
    if canvas.saliency is None or canvas.image is None:
        return survey
    bare, whole = _miniature(canvas.image)[1], Image.fromarray(saliency_map(canvas, (4 * _MAP, 4 * _MAP)).astype("f"))
    levels = whole.resize((_MAP, _MAP), Image.Resampling.BOX, tuple(np.multiply(bare.bounds, 4 * _MAP).tolist()))
    own = replace(bare, levels=np.asarray(levels, np.float64), faces=canvas.faces or ())
    return lambda picture: own if picture == canvas.image else survey(picture)


def _miniature(picture: Picture) -> tuple[Image.Image, Subject]:
    """And what is known without a model: the part inside any black bars, and the backdrop."""
    opened, levels = open_element(picture), np.zeros((_MAP, _MAP))
    small = opened.reduce(max(max(opened.size) // _SURVEYED_SIDE, 1)).convert("RGB")
    sides = [np.rot90(np.asarray(small), turn)[:, 0].astype(int) for turn in range(4)]
    colour = np.median(np.vstack(sides), axis=0).astype(int).tolist()
    flat = tuple(bool((np.abs(one - colour).max(axis=1) <= _FLAT).mean() > 0.995) for one in sides)
    if not all(flat) and (inside := inside_bars(small)):  # a carton on white has straight sides too
        return small, Subject(levels, (), tuple((from_boxes(inside)[0].round() / (2 * small.size)).tolist()))
    if opened.mode != "RGB":
        return small, Subject(levels, ())
    return small, Subject(levels, (), backdrop=hex_colour(colour), flat=flat)


def cropped(
    photo: Element, above: Sequence[Element], page: Edges, survey: Survey, *, is_close: bool = False
) -> Element:
    """The crop that it has is the designer's, and stays if it still has the frame's shape.

    A new one may reach past the picture where its backdrop is flat, and `style.fill` then continues that.
    """
    assert photo.image is not None
    frame, own = edges_of(photo), style_of(photo).crop
    shape = np.maximum(frame[2:] - frame[:2], 1e-6)
    if own and abs(np.log(own[2] / own[3] * shape[1] / shape[0])) < _SAME_SHAPE:
        return photo
    scene = _Scene(photo, survey(photo.image), is_close=is_close)
    window = frame.clip(0, np.tile(page[2:], 2)) if overlap(frame, page) else frame
    boxes, strengths, is_bare = _covers(above, window, _AIR * min(page[2:]))
    corner = np.tile(frame[:2], 2)
    crop = scene.best_crop(shape, window - corner, boxes - corner, strengths, is_bare)
    is_past = ((crop - np.hstack([(0, 0), scene.size])) * OUTWARDS).max() > 0.01
    fill = scene.subject.backdrop if is_past else style_of(photo).fill
    photo = restyled(photo, crop=rounded(crop + scene.origin), fit="cover", fill=fill)
    return photo.model_copy(update={"faces": scene.faces or None})


def held_aspects(photo: Element, survey: Survey) -> tuple[float, float]:
    """The least and the most of a frame in which `cropped` cuts nothing off its heads, or else off its subject."""
    assert photo.image is not None
    scene = _Scene(photo, survey(photo.image))
    box = hull(scene.kept) if len(scene.kept) else scene.box
    needed, is_cut = (_WITH_AIR * (box[2:] - box[:2])).clip(1, scene.size), scene.subject.is_cut
    if not len(scene.kept):  # a subject that the picture cuts may lose more
        needed *= np.where([is_cut[0] or is_cut[2], is_cut[3]], 0.7, 1)
    largest = scene.size / (1 - 0.8 * (scene.reach[:2] + scene.reach[2:]))
    return float(needed[0] / largest[1]), float(largest[0] / needed[1])


def _covers(above: Sequence[Element], window: Edges, air: float) -> tuple[Edges, Values, NDArray[np.bool_]]:
    """What lies on the photograph: its boxes, how much each hides, and whether it is bare copy or a logo."""
    found: list[tuple[Edges, float, bool]] = []
    for one in sorted(above, key=lambda one: not style_of(one).fill):
        style = style_of(one)
        is_seen = (one.text or one.role in ("logo", "picture") or style.fill) and overlap(edges_of(one), window)
        if is_seen and overlap(ink := inked(one), window) and not holds(ink, window):
            strength = 1 if one.text or style.opacity is None else style.opacity
            if not any(holds(box, ink) and other == 1 and not is_bare for box, other, is_bare in found):
                box = (ink + air * OUTWARDS).clip(np.tile(window[:2], 2), np.tile(window[2:], 2))
                found.append((box, strength, not style.fill))
    boxes, strengths, are_bare = zip(*found, strict=True) if found else ((), (), ())
    return np.reshape(boxes, (-1, 4)), np.array(strengths, float), np.array(are_bare, bool)


class _Scene:
    """A photograph's subject, in the pixels of the part that lies inside its bars. That begins at `origin`.

    `reach` is the share of a frame that may lie past the picture, on each side.
    """

    def __init__(self, photo: Element, subject: Subject, *, is_close: bool = False) -> None:
        assert photo.image is not None
        bounds = np.multiply(subject.bounds, 2 * picture_size(photo.image))
        self.origin, self.size = np.tile(bounds[:2], 2), bounds[2:] - bounds[:2]
        self.is_round, self.is_close = style_of(photo).shape == "ellipse", is_close
        self.faces = subject.faces if photo.faces is None else photo.faces
        faces = from_boxes(self.faces)
        kept = from_boxes(photo.focus) if photo.focus else faces + _HEAD * np.tile(faces[:, 2:] - faces[:, :2], 2)
        self.kept = (kept - self.origin).clip(0, np.tile(self.size, 2))
        # From the least that a crop must hold to the most: the largest face, all faces, and all heads.
        bare = (faces[np.argsort(-areas(faces))] - self.origin).clip(0, np.tile(self.size, 2))
        self._musts = [hull(one) for one in (*(() if photo.focus else (bare[:1], bare)), self.kept) if len(one)]
        self._lines = np.linspace(0, self.size, len(subject.levels) + 1).T
        own = style_of(photo).crop
        shown = from_boxes(own)[0] - self.origin if own else np.hstack([(0, 0), self.size])
        is_detail = ((shown[2:] - shown[:2]) / self.size).max() < 0.8  # of which the designer chose one part
        if is_detail and (subject.mask * self._cells(shown)).sum() < subject.mask.sum() / 2:
            subject = replace(subject, levels=subject.levels * self._cells(shown))
        self.subject, self.reach = subject, _FLAT_REACH * np.array(subject.flat)
        self.reach *= subject.mask.any() or len(self.kept) > 0
        self.points, self.costs = subject.outline[0] * self.size, subject.outline[1]
        self.mass = subject.mask / max(subject.mask.sum(), 1)
        if len(self.kept):  # the rest of a person may be cut
            corners = self.kept[:, [0, 1, 2, 1, 0, 3, 2, 3]].reshape(-1, 2)
            self.points = np.vstack([self.points, corners])
            self.costs = np.append(0.3 * self.costs, np.full(len(corners), 0.4 / len(self.kept)))
            heads = sum(map(self._cells, self.kept), np.zeros_like(self.mass))
            self.mass = 0.6 * self.mass + heads / max(heads.sum(), 1e-6)
        self.box = hull(np.tile(self.points, 2)) if len(self.points) else np.tile(centre(shown), 2)

    def _shares(self, starts: Values, ends: Values, axis: int) -> Values:
        """How much of each of the map's columns or rows lies between them."""
        lines = self._lines[axis]
        return (
            np.maximum(np.minimum(ends[..., None], lines[1:]) - np.maximum(starts[..., None], lines[:-1]), 0) / lines[1]
        )

    def _cells(self, box: Edges) -> Values:
        return np.outer(*(self._shares(box[axis], box[axis + 2], axis) for axis in (1, 0)))

    def _sides(self, shape: Values) -> tuple[Values, Values]:
        """The zooms that fill the frame and stay sharp, and the crop's size at each."""
        largest = shape * (self.size / shape).min()
        if self.is_close:
            return np.array([_CLOSE]), largest[None] / _CLOSE
        least = (largest * np.maximum(1 - self.reach[:2] - self.reach[2:], 0.02) / self.size).max()
        needed = np.maximum(self.box[2:] - self.box[:2], 1)
        zooms = _ZOOMS[(_ZOOMS == 1) | (shape[0] * _ZOOMS / largest[0] <= _SHARP_SCALE)]
        if least < 1 - 1e-6:  # below 1, the backdrop is continued. One zoom fills the frame's other side exactly
            smaller = np.append(
                (largest / needed).min() * np.array([0.55, 0.7, 0.82, 0.93]), (largest / self.size).min()
            )
            zooms = np.unique(np.append(zooms, np.append(smaller, smaller[-1] ** 0.5).clip(least, 1)))
        return zooms, largest / zooms[:, None]

    def _starts(self, sides: Values, axis: int) -> Values:
        """By zoom: where a crop may begin. All of them hold as much of the heads or the focus as any can."""
        (first, last), side = self.box[axis::2], sides[:, axis]
        low, high = -self.reach[axis] * side, self.size[axis] - (1 - self.reach[axis + 2]) * side
        for start, end in (one[axis::2] for one in self._musts):
            # What is too large loses its hair rather than its chin.
            cut = start + (0.5, 0.8)[axis] * (end - side - start)
            low, high = np.minimum(end - side, cut).clip(low, high), np.maximum(start, cut).clip(low, high)
        centred = (first + last - side) / 2
        play = np.abs(last - first - side) / 2 + 0.1 * side
        ends = (np.minimum(np.maximum(centred + sign * play, low), high) for sign in (-1, 0, 1))
        before, middle, after = (one[:, None] for one in ends)
        return np.hstack([before + (after - before) * np.linspace(0, 1, _STEPS), middle])

    def best_crop(
        self, shape: Values, window: Edges, covers: Edges, strengths: Values, is_bare: NDArray[np.bool_]
    ) -> Edges:
        """For a frame of that `shape`, of which `window` is on the canvas. Costs go by zoom, top and left."""
        zooms, sides = self._sides(shape)
        scales, starts = shape[0] / sides[:, 0], [self._starts(sides, axis) for axis in (0, 1)]
        half, middle = np.maximum(window[2:] - window[:2], 1e-6) / 2, centre(window)

        def in_frame(places: Values, axis: int) -> Values:
            """By zoom, start and place."""
            return (places - starts[axis][..., None]) * scales[:, None, None]

        x, y = (np.abs(in_frame(self.points[:, axis], axis) - middle[axis]).astype("f") for axis in (0, 1))
        if self.is_round:
            depths = 0.5 - 0.5 * np.sqrt((x / half[0])[:, None] ** 2 + (y / half[1])[:, :, None] ** 2)
            costs = np.interp(depths, _DEPTHS, _CUT_SHARES) @ self.costs
        else:
            x, y = (
                np.interp((half[axis] - one) / 2 / half.min(), _DEPTHS, _CUT_SHARES) for axis, one in enumerate((x, y))
            )
            costs = np.maximum(x[:, None], y[:, :, None]) @ self.costs

        boxes = np.vstack([window, covers]) / scales[:, None, None]
        across, down = (
            self._shares(own[:, None] + boxes[..., axis, None], own[:, None] + boxes[..., axis + 2, None], axis)
            for axis, own in enumerate(starts)
        )
        across = across.swapaxes(-1, -2)
        costs += np.einsum("zbyx,b->zyx", down @ self.mass @ across, np.append(-0.7, 1.5 * strengths))
        if is_bare.any():  # a logo hides little, but must not touch the subject either
            down, across = down[:, 1:][:, is_bare], across[:, 1:][:, is_bare]
            cells = (boxes[..., 2:] - boxes[..., :2]).prod(axis=-1)[:, 1:][:, is_bare] / self._lines[:, 1].prod()
            touched = down @ self.subject.mask.astype(float) @ across / np.maximum(cells, 1e-6)[..., None, None]
            costs += 0.45 * np.minimum(4 * touched, 1).sum(axis=1)

        # The subject belongs in the middle of what is free, and a small one is brought nearer.
        weights = np.append(1, -strengths) * (boxes[0, :, 2:] - boxes[0, :, :2]).prod(axis=1)
        middles = (boxes[0, :, :2] + boxes[0, :, 2:]) / 2 * scales[0]
        free = weights @ middles / weights.sum() if weights.sum() > 0.05 * weights[0] else middle
        x, y = (np.abs(in_frame(centre(self.box)[axis], axis)[..., 0] - free[axis]) / 2 / half[axis] for axis in (0, 1))
        costs += (0.4 * x + 3 * x**2)[:, None] + (0.15 * y)[:, :, None]
        extents = ((self.box[2:] - self.box[:2]) * scales[:, None] / 2 / half).max(axis=1)
        x, y = (
            (np.maximum(-one, 0) + np.maximum(one + sides[:, axis, None] - self.size[axis], 0)) / sides[:, axis, None]
            for axis, one in enumerate(starts)
        )
        costs += _CONTINUED * (x[:, None] + y[:, :, None])
        by_zoom = 0.25 * np.log(zooms).clip(0) - 0.9 * np.minimum(extents, 0.58)
        if self.faces:
            by_zoom += 0.5 * np.log(_FEWEST_FACE_PIXELS / max(one[3] for one in self.faces) / scales).clip(0)
        for must in self._musts:
            by_zoom += 10 * (must[2:] - must[:2] > sides + 1e-6).any(axis=1)
        zoom, top, left = np.unravel_index((costs + by_zoom[:, None, None]).argmin(), costs.shape)
        corner = np.array([starts[0][zoom, left], starts[1][zoom, top]])
        return np.hstack([corner, corner + sides[zoom]])
