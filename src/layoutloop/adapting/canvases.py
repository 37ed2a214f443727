"""Makes a brief's canvas ready: finds its subject and its faces, and turns its picture into an element and back."""

import hashlib
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from layoutloop.adapting.cropping import Subject, Survey, with_own_map
from layoutloop.errors import UserError
from layoutloop.export.backgrounds import open_background
from layoutloop.layout.geometry import from_boxes, to_box
from layoutloop.layout.photographs import flattened, frame_of, in_frame, with_boxes_moved, with_picture
from layoutloop.layout.pictures import Picture, encode_picture, open_picture, picture_bytes, picture_size
from layoutloop.layout.records import NO_STYLE, PHOTO, Brief, Canvas, Element, Layout, Style
from layoutloop.layout.saliency import Saliency
from layoutloop.vision.faces import find_faces
from layoutloop.vision.preprocessing import CanvasPreprocessor

_PREVIEW_SIDE, _SEEN_SIDE = 160, 400
_SAME_SHAPE, _MAP_SIDE = 0.005, 128
_REMEMBERED = 8


@dataclass
class Surveyor:
    """It remembers the last few pictures, since one brief often comes at several sizes."""

    preprocessor: CanvasPreprocessor
    _last: dict[bytes, dict[str, Any]] = field(default_factory=dict)

    def surveyed(self, canvas: Canvas) -> Canvas:
        """With a saliency map and faces, unless it has its own."""
        _require_focus_on_picture(canvas)
        if canvas.image is None or (canvas.saliency is not None and canvas.faces is not None):
            return canvas
        key = hashlib.sha256(picture_bytes(canvas.image) + picture_bytes(canvas.saliency or b"")).digest()
        if key not in self._last:
            picture, found = open_background(canvas.image), dict[str, Any]()
            if canvas.saliency is None:
                saliency, method = self.preprocessor.saliency(self.preprocessor.shrunk(picture.copy()))
                found = {"saliency": encode_picture(saliency), "saliency_method": method}
            else:
                saliency = open_picture(canvas.saliency, "L")
            scale = round(picture_size(canvas.image)[0] / picture.width)
            faces = tuple(tuple(scale * length for length in face) for face in find_faces(picture, saliency))
            self._last = dict(list(self._last.items())[1 - _REMEMBERED :]) | {key: found | {"faces": faces}}
        own = {} if canvas.faces is None else {"faces": canvas.faces}
        return canvas.model_copy(update=self._last[key] | own)

    def survey_of(self, canvas: Canvas) -> Survey:
        """For the pictures of one poster. That of its canvas has the canvas's own map and faces."""

        @cache
        def survey(picture: Picture) -> Subject:
            own = self.surveyed(canvas if picture == canvas.image else Canvas(width=1, height=1, image=picture))
            return with_own_map(survey, own)(picture)

        return survey


def _require_focus_on_picture(canvas: Canvas) -> None:
    if canvas.focus is None:
        return
    if canvas.image is None:
        raise UserError("`focus` is a part of the background picture; give the canvas an `image`, or use `keep_clear`")
    (left, top, across, down), (width, height) = canvas.focus, picture_size(canvas.image)
    if min(across, down) <= 1 or left >= width or top >= height or left + across <= 0 or top + down <= 0:
        raise UserError(
            f"`focus` marks nothing; give [left, top, width, height] in the picture's {width} x {height} pixels"
        )


def has_shape_of(canvas: Canvas) -> bool:
    """Whether its picture has."""
    width, height = picture_size(canvas.image or b"")
    return bool(abs(np.log(canvas.width / canvas.height * height / width)) < _SAME_SHAPE)


def without_panel(canvas: Canvas) -> Canvas:
    """A result of 0.2.0 has its panel painted into its picture. At another shape, only the photograph is of use."""
    if canvas.image is None or canvas.photo is None or canvas.crop or has_shape_of(canvas):
        return canvas
    part = from_boxes(canvas.photo)[0].clip(0, np.tile(picture_size(canvas.image), 2)).round()
    if (part[2:] <= part[:2]).any():
        raise UserError("the canvas's `photo` marks no part of its picture; leave it out")
    picture = encode_picture(open_picture(canvas.image).crop(tuple(part)))
    return with_boxes_moved(canvas, 1, -part[:2]).model_copy(update={"image": picture, "photo": None, "saliency": None})


def canvas_photo(canvas: Canvas, *, fills: bool = False) -> Element:
    """The canvas's picture as an element. It is locked if it has a frame or a crop, or if it `fills` the canvas."""
    box, crop = canvas.frame, canvas.crop
    if crop or (has_shape_of(canvas) and (canvas.photo or (fills and not box))):
        box, crop = frame_of(canvas)
    box, style = box or ((0, 0, canvas.width, canvas.height) if fills else None), Style(crop=crop, fill=canvas.backdrop)
    return Element(
        label=PHOTO, role="photo", image=canvas.image, focus=canvas.focus, faces=canvas.faces, box=box, style=style
    )


def on_canvas(layout: Layout, place: int, given: Canvas) -> Layout:
    """With the photo at `place` as the picture of the `given` canvas again."""
    photo, style = layout.elements[place], layout.elements[place].style or NO_STYLE
    assert photo.box is not None
    frame = (*photo.box[:2], *(max(side, 1) for side in photo.box[2:]))
    own = {"frame": frame, "crop": style.crop, "backdrop": style.fill, "photo": None, "look": layout.canvas.look}
    elements = layout.elements[:place] + layout.elements[place + 1 :]
    return layout.model_copy(update={"canvas": given.model_copy(update=own), "elements": elements})


def photos_of(layout: Brief) -> list[Element]:
    """With the canvas's picture, which comes first."""
    own = [] if layout.canvas.image is None else [canvas_photo(layout.canvas, fills=True)]
    return [*own, *(one for one in layout.elements if one.role == "photo" and one.image)]


def subject_map(layout: Layout, survey: Survey) -> Saliency:
    """Over the whole canvas: where its photos show their subjects."""
    canvas, levels = layout.canvas, np.zeros((_MAP_SIDE, _MAP_SIDE), np.float32)
    steps = (np.arange(_MAP_SIDE) + 0.5) / _MAP_SIDE * np.array([[canvas.width], [canvas.height]])
    for photo in photos_of(layout):
        assert photo.image is not None and photo.box is not None
        subject, size = survey(photo.image), np.tile(picture_size(photo.image), 2)
        crop = (photo.style and photo.style.crop) or (0, 0, size[0], size[1])
        bounds, frame = in_frame([to_box(size * subject.bounds)], photo.box, crop)[0], from_boxes(photo.box)[0]
        cells = np.floor(
            (steps - bounds[:2, None]) / (bounds[2:] - bounds[:2])[:, None].clip(min=1e-6) * len(subject.levels)
        )
        shown = (steps >= frame[:2, None]) & (steps <= frame[2:, None]) & (cells >= 0) & (cells < len(subject.levels))
        x, y = cells.astype(int)
        levels[np.ix_(shown[1], shown[0])] = subject.levels[np.ix_(y[shown[1]], x[shown[0]])]
    return levels


def with_map(layout: Layout, levels: Saliency) -> Layout:
    """For the rubric, to which only the canvas's picture has a subject."""
    if layout.canvas.image is None:
        return layout
    saliency = encode_picture(Image.fromarray(np.rint(255 * levels).astype(np.uint8)), "BMP")
    return layout.model_copy(update={"canvas": layout.canvas.model_copy(update={"saliency": saliency})})


def as_seen(canvas: Canvas) -> Canvas:
    """By the models and the rubric, which know no frame."""
    if canvas.image is None or not (canvas.frame or canvas.crop):
        return canvas
    picture = open_background(canvas.image)
    return flattened(canvas, _SEEN_SIDE, picture.reduce(max(min(picture.size) // _SEEN_SIDE, 1)))


def preview_for(canvas: Canvas, picture_side: int) -> Canvas:
    """Large enough for a model that sees a picture of that side."""
    return preview(canvas, max(_PREVIEW_SIDE, 2 * picture_side))


def preview(canvas: Canvas, long_side: int) -> Canvas:
    """With pictures that are small and quick to open: models and the rubric open them for every candidate."""
    canvas = as_seen(canvas)

    def small(name: str, mode: str) -> bytes | None:
        if (picture := getattr(canvas, name)) is None:
            return None
        opened = open_picture(picture, mode)
        opened.thumbnail((long_side, long_side))
        return encode_picture(opened, "BMP")

    return with_picture(canvas, small("image", "RGB")).model_copy(update={"saliency": small("saliency", "L")})
