"""Makes a brief's canvas ready: finds its subject and its faces, and crops it where no copy decides the crop."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from layoutloop.designer.divisions import divisions, whole_area
from layoutloop.designer.framing import Photograph, has_shape_of
from layoutloop.errors import UserError
from layoutloop.export.backgrounds import open_background
from layoutloop.layout.geometry import from_boxes
from layoutloop.layout.photographs import flattened, with_picture
from layoutloop.layout.pictures import encode_picture, open_picture, picture_bytes, picture_size
from layoutloop.layout.records import Canvas
from layoutloop.vision.faces import find_faces
from layoutloop.vision.preprocessing import CanvasPreprocessor

_PREVIEW_SIDE, _SEEN_SIDE = 160, 400
_CROWDING = 0.3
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


def cropped(canvas: Canvas) -> Canvas:
    """A surveyed canvas, whose picture fills it at the least scale, with room beside the subject for copy."""
    if canvas.image is None or canvas.crop or (not canvas.frame and has_shape_of(canvas, picture_size(canvas.image))):
        return canvas
    photograph, whole = Photograph.of(canvas), whole_area(canvas)
    if canvas.frame and not np.allclose(slot := from_boxes(canvas.frame)[0], whole):
        return photograph.framed(slot, slot, may_scale=False).canvas()
    frames = {photograph.framed(whole, one.picture, may_scale=False): one.copy for one in divisions(canvas, 0)}
    best = min(frames, key=lambda frame: frame.loss + _CROWDING * frame.share_in(frames[frame]))
    if canvas.focus is not None and best.loss >= 1 and not canvas.frame:
        best = photograph.inset(whole)
    return best.canvas()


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
