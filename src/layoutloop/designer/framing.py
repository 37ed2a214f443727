"""Puts a photograph on a canvas: its scale, its crop, and the part of the canvas that it takes."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from layoutloop.designer.divisions import INWARDS, clear_of, whole_area, within
from layoutloop.errors import UserError
from layoutloop.export.backgrounds import open_background
from layoutloop.export.colours import Colour, as_hex, miniature
from layoutloop.layout.geometry import Edges, areas, from_boxes, hull, intersections
from layoutloop.layout.photographs import MAP_SIDE, flattened, inside_bars, rounded, with_boxes_moved
from layoutloop.layout.pictures import open_picture, picture_size
from layoutloop.layout.records import Canvas

_SAME_SHAPE = 0.005
DRAFT_SIDE = 240
_SUBJECT, _MINOR_SUBJECT = 0.45, 0.3
# Around a face, in its own size: hair, ears and chin.
_HEAD = np.array([-0.22, -0.42, 0.22, 0.2])
# In heights of a face. What lies lower may be cropped away.
_BUST, _FEWEST_FACE_PIXELS = 2.0, 22
# Without a face, the top of the subject stands for its head.
_TOP_SHARE, _TOP_WEIGHT, _BODY_WEIGHT = 0.35, 2.5, 0.2
_SIDE_WEIGHT, _FOOT_WEIGHT = 0.6, 0.5
_AIR, _NEARLY_ALL = 0.08, 0.85
_SHARP_SCALE, _MOST_ZOOM = 1.4, 2.5
_FLAT = 3


@dataclass(frozen=True, eq=False)
class Photograph:
    """A background and what is known of it. Lengths are its own pixels, and `given` has those of its file.

    One that was cut out of a larger one, `uncut`, has its top left at `origin` of that.
    """

    canvas: Canvas
    picture: Image.Image
    saliency: Image.Image
    given: Canvas
    uncut: "Photograph | None" = None
    origin: NDArray[np.float64] = field(default_factory=lambda: np.zeros(2))

    @classmethod
    def of(cls, canvas: Canvas) -> "Photograph":
        """Of a canvas that has a picture and its map. Black bars, or an earlier poster's panel, are cut off."""
        assert canvas.image is not None and canvas.saliency is not None
        picture, saliency = open_background(canvas.image), open_picture(canvas.saliency, "L")
        own = with_boxes_moved(canvas, np.divide(picture.size, picture_size(canvas.image)))
        uncut = cls(own, picture, _small_map(saliency, picture), canvas)
        if not (photo := own.photo or inside_bars(picture)):
            return uncut
        part = from_boxes(photo)[0].clip(0, np.tile(picture.size, 2)).round().astype(int)
        if (part[2:] <= part[:2]).any():
            raise UserError("the canvas's `photo` marks no part of its picture; leave it out")
        saliency, picture = saliency.resize(picture.size).crop(tuple(part)), picture.crop(tuple(part))
        return cls(with_boxes_moved(own, 1, -part[:2]), picture, _small_map(saliency, picture), canvas, uncut, part[:2])

    @property
    def size(self) -> NDArray[np.float64]:
        return np.array(self.picture.size, dtype=np.float64)

    @cached_property
    def small(self) -> Image.Image:
        return miniature(self.picture, 3 * DRAFT_SIDE)

    @cached_property
    def heads(self) -> Edges:
        faces = from_boxes(self.canvas.faces or ())
        return (faces + _HEAD * np.tile(faces[:, 2:] - faces[:, :2], 2)).clip(0, np.tile(self.size, 2))

    @cached_property
    def kept(self) -> Edges | None:
        """What every crop keeps: the focus, or else the heads."""
        if self.canvas.focus is not None:
            return from_boxes(self.canvas.focus)[0].clip(0, np.tile(self.size, 2))
        return hull(self.heads) if len(self.heads) else None

    @cached_property
    def points(self) -> NDArray[np.float64]:
        """Where the main subjects are: a row for each pixel of the map that lies on one."""
        levels = np.asarray(self.saliency) / 255
        regions, count = ndimage.label(levels > max(_SUBJECT * levels.max(), 0.2))
        masses = np.append(0, ndimage.sum_labels(levels**2, regions, np.arange(count) + 1))
        is_main = masses >= max(_MINOR_SUBJECT * masses.max(), 0.001 * levels.size)
        return (np.argwhere(is_main[regions])[:, ::-1] + 0.5) * self.size / levels.shape[::-1]

    @property
    def has_subject(self) -> bool:
        return bool(len(self.points)) or self.kept is not None

    @cached_property
    def subject(self) -> Edges:
        boxes = [] if self.kept is None else [self.kept]
        if len(self.points) and self.canvas.focus is None:
            boxes.append(np.quantile(self.points, (0.001, 0.999), axis=0).ravel())
        return hull(np.array(boxes)) if boxes else np.hstack([(0, 0), self.size])

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """How much each of the points would be missed."""
        heights = self.points[:, 1]
        if self.kept is None:
            return np.where(heights < np.interp(_TOP_SHARE, (0, 1), self.subject[1::2]), _TOP_WEIGHT, 1.0)
        if self.canvas.focus is not None:
            return np.full(len(heights), _BODY_WEIGHT)
        return np.where(heights < self.bust[3], 1.0, _BODY_WEIGHT)

    @property
    def bust(self) -> Edges:
        face = max(face[3] for face in self.canvas.faces or ())
        return (hull(self.heads) + face * np.array([-0.6, 0, 0.6, _BUST])).clip(0, np.tile(self.size, 2))

    @cached_property
    def backdrop(self) -> tuple[Colour, NDArray[np.bool_]]:
        """A studio's flat colour, and the sides on which the picture can be continued with it."""
        pixels = np.asarray(self.small).astype(int)
        sides = (pixels[:, 0], pixels[0], pixels[:, -1], pixels[-1])
        red, green, blue = np.median(np.vstack(sides), axis=0).astype(int).tolist()
        is_flat = [(np.abs(side - (red, green, blue)).max(axis=1) <= _FLAT).mean() > 0.995 for side in sides]
        return (red, green, blue), np.array(is_flat) & (self.has_subject and self.uncut is None)

    def framed(self, slot: Edges, target: Edges, *, may_scale: bool = True) -> "Frame":
        """It fills `slot`, with its subject as nearly in the middle of `target` as it can be.

        A subject that is too large loses its foot rather than its head.
        """
        # A zone may hide a little of the subject's foot.
        cleared = clear_of(target, from_boxes(self.canvas.keep_clear or ()))
        is_cut_below = self.subject[3] > _NEARLY_ALL * self.size[1]
        target = np.append(cleared[:3], target[3] if is_cut_below else (cleared[3] + target[3]) / 2)
        room, subject = np.maximum(target[2:] - target[:2], 1), self.subject
        is_open = self.backdrop[1] & may_scale
        covering = (slot[2:] - slot[:2]) / self.size
        least = float(np.where(is_open[:2] | is_open[2:], 0, covering).max())

        def fitting(box: Edges) -> float:
            return float(
                ((1 - _AIR * np.array([2, 1 if is_cut_below else 2])) * room / np.maximum(box[2:] - box[:2], 1)).min()
            )

        face = max((face[3] for face in self.canvas.faces or ()), default=np.inf)
        if self.canvas.focus is None and fitting(subject) * face < _FEWEST_FACE_PIXELS:
            subject = self.bust
        most = max(least, min(_SHARP_SCALE, _MOST_ZOOM * covering.max())) if may_scale else least
        scale = min(max(fitting(subject), least), most)
        corner = (target[:2] + target[2:] - scale * (subject[:2] + subject[2:])) / 2
        if scale * (subject[2] - subject[0]) > room[0] and len(self.points):
            corner[0] = (target[0] + target[2]) / 2 - scale * np.average(self.points[:, 0], weights=self.weights**2)
        corner[1] = max(corner[1], target[1] + 0.6 * _AIR * room[1] - scale * subject[1])
        if self.kept is not None:
            for area in (target, slot):
                corner = np.maximum(
                    np.minimum(corner, area[2:] - scale * self.kept[2:]), area[:2] - scale * self.kept[:2]
                )
        corner = np.where(is_open[2:], corner, np.maximum(corner, slot[2:] - scale * self.size))
        return Frame(self, slot, scale, np.where(is_open[:2], corner, np.minimum(corner, slot[:2])))

    def inset(self, area: Edges) -> "Frame":
        """As large in `area` as it can be with all of its subject."""
        room, needed = area[2:] - area[:2], np.minimum((1 + _AIR) * (self.subject[2:] - self.subject[:2]), self.size)
        size = np.minimum(room, self.size * (room / np.maximum(needed, 1)).min())
        corner = np.round(area[:2] + (room - size) / 2)
        slot = np.hstack([corner, corner + np.maximum(np.floor(size), 1)])
        return self.framed(slot, slot, may_scale=False)


@dataclass(frozen=True, eq=False)
class Frame:
    """The photograph is scaled, and has its top left at `corner` of the canvas. Only what lies in `slot` shows."""

    photograph: Photograph
    slot: Edges
    scale: float
    corner: NDArray[np.float64]

    @property
    def is_full(self) -> bool:
        return bool((self.slot == whole_area(self.photograph.canvas)).all())

    def _placed(self, edges: Edges) -> Edges:
        return self.scale * edges + np.concatenate([self.corner, self.corner])

    @cached_property
    def _points(self) -> NDArray[np.float64]:
        """The subject's, as a row of x and a row of y."""
        return self.scale * np.ascontiguousarray(self.photograph.points.T) + self.corner[:, None]

    def share_in(self, area: Edges) -> float:
        """Of the subject, by its weights."""
        x, y = self._points
        inside = (x >= area[0]) & (x <= area[2]) & (y >= area[1]) & (y <= area[3])
        return float(self.photograph.weights @ inside / max(self.photograph.weights.sum(), len(x), 1))

    @cached_property
    def loss(self) -> float:
        """The share of the subject that is cut off, and 1 more for a head or the focus. A zone hides a little too."""
        photograph, everywhere = self.photograph, np.inf * -INWARDS
        zones = from_boxes(photograph.canvas.keep_clear or ())
        loss = (
            self.share_in(everywhere) - 0.8 * self.share_in(self.slot) - 0.2 * self.share_in(clear_of(self.slot, zones))
        )
        if photograph.canvas.focus is None and len(photograph.points):
            # A cut through an arm shows far more than one below the waist.
            x, y = self._points
            is_beside = (x < self.slot[0]) | (x > self.slot[2])
            loss += _SIDE_WEIGHT * float((is_beside & (y < self.slot[3])).mean())
        if photograph.kept is None and photograph.has_subject:
            # Any part of it may be an animal's face.
            top, bottom = self._placed(photograph.subject)[1::2]
            loss += _FOOT_WEIGHT * max((bottom - self.slot[3]) / max(bottom - top, 1), 0)
        if photograph.kept is not None:
            kept = self._placed(np.vstack([photograph.kept, photograph.heads]))
            shown, hidden = intersections(kept, self.slot[None])[:, 0], intersections(kept, zones).sum(axis=1)
            loss += float((shown < 0.98 * areas(kept)).any() + (hidden / np.maximum(areas(kept), 1)).max() / 3)
        return max(loss, 0.0)

    @property
    def subject_share(self) -> float:
        """Of the canvas, by the subject's box."""
        shown = intersections(self._placed(self.photograph.subject)[None], self.slot[None])[0, 0]
        return float(shown / areas(whole_area(self.photograph.canvas)[None])[0])

    @property
    def softness(self) -> float:
        """0 where the photograph has pixels enough."""
        return max(float(np.log(self.scale / _SHARP_SCALE)), 0.0)

    def canvas(self) -> Canvas:
        """With the uncut picture, its frame and its crop."""
        photograph, given = self.photograph, self.photograph.given
        assert given.image is not None
        size, whole = (photograph.uncut or photograph).size, np.hstack([(0, 0), photograph.size])
        crop = (self.slot - np.tile(self.corner, 2)) / self.scale
        if self.is_full and np.abs(self._placed(whole) - self.slot).max() < _SAME_SHAPE * self.slot.max():
            crop = whole
        is_inside = np.abs(within(crop, whole) - crop).max() * self.scale < 0.5
        crop = (within(crop, whole) if is_inside else crop) + np.tile(photograph.origin, 2)
        fields = {"frame": rounded(self.slot), "crop": rounded(crop * np.tile(picture_size(given.image) / size, 2))}
        backdrop = None if is_inside else f"#{as_hex(photograph.backdrop[0])}"
        return given.model_copy(update={**fields, "backdrop": backdrop, "photo": None})

    def draft(self) -> Canvas:
        """Small and flat."""
        uncut = self.photograph.uncut or self.photograph
        return flattened(self.canvas(), DRAFT_SIDE, uncut.small, uncut.saliency)


def _small_map(saliency: Image.Image, picture: Image.Image) -> Image.Image:
    return saliency.resize([max(round(MAP_SIDE / max(picture.size) * side), 1) for side in picture.size])


def has_shape_of(canvas: Canvas, picture: tuple[int, int]) -> bool:
    return bool(abs(np.log(canvas.width / canvas.height * picture[1] / picture[0])) < _SAME_SHAPE)
