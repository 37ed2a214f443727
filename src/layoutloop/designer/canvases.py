"""Makes a brief's canvas ready: finds its subject, and crops the picture around it to the canvas's shape."""

import hashlib
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from layoutloop.layout.pictures import encode_picture, open_picture, picture_bytes
from layoutloop.layout.records import Canvas
from layoutloop.vision.preprocessing import CanvasPreprocessor

Window = tuple[float, float, float, float]

_SAME_SHAPE = 0.005
_PREVIEW_SIDE = 160
_PLACES = 41
_ROOM_FOR_COPY = 0.3
# A subject that just touches the frame looks cut off.
_AIR = 0.06
_QUALITY = 95


def crop_window(saliency: Image.Image, picture_size: tuple[int, int], aspect: float) -> Window:
    """The largest window of that aspect, as shares of the picture. It holds the subject, with room beside it for copy.

    A subject that is too large for the window loses its foot rather than its head.
    """
    kept = aspect / (picture_size[0] / picture_size[1])
    axis, length = (0, kept) if kept < 1 else (1, 1 / kept)
    profile = np.asarray(saliency.resize((_PREVIEW_SIDE, _PREVIEW_SIDE)), dtype=np.float64) / 255
    profile = np.where(profile > 0.3, profile, 0).mean(axis=axis) + 1e-6
    places, cumulative = np.linspace(0, 1, len(profile) + 1), np.concatenate([[0], profile.cumsum()]) / len(profile)

    def salient(start: np.ndarray, span: float) -> np.ndarray:
        return np.interp(start + span, places, cumulative) - np.interp(start, places, cumulative)

    starts, band = np.linspace(0, 1 - length, _PLACES), _ROOM_FOR_COPY * length
    shown = salient(starts + _AIR * length, (1 - 2 * _AIR) * length)
    first, last = salient(starts, band), salient(starts + length - band, band)
    crowding = np.minimum(first, last + 0.1 * band * axis) / band
    off_centre = np.abs(starts + length / 2 - 0.5)
    start = float(starts[(shown / shown.max() - 1.2 * crowding - 0.02 * off_centre).argmax()])
    return (start, 0, start + length, 1) if axis == 0 else (0, start, 1, start + length)


def _cut(picture: Image.Image, window: Window, size: tuple[int, int]) -> Image.Image:
    left, top, right, bottom = (min(share, 1) * side for share, side in zip(window, 2 * picture.size, strict=True))
    return picture.resize(size, Image.Resampling.LANCZOS, (left, top, right, bottom))


def _scaled(canvas: Canvas, long_side: float) -> tuple[int, int]:
    scale = long_side / max(canvas.width, canvas.height)
    return max(round(scale * canvas.width), 1), max(round(scale * canvas.height), 1)


@dataclass
class Framer:
    """It remembers the last picture's subject, since one brief often comes at several sizes."""

    preprocessor: CanvasPreprocessor
    _last: dict[bytes, tuple[bytes, str]] = field(default_factory=dict)

    def with_saliency(self, canvas: Canvas) -> Canvas:
        if canvas.image is None or canvas.saliency is not None:
            return canvas
        key = hashlib.sha256(picture_bytes(canvas.image)).digest()
        if key not in self._last:
            saliency, method = self.preprocessor.saliency(self.preprocessor.open(canvas.image, "RGB"))
            self._last = {key: (encode_picture(saliency), method)}
        return canvas.model_copy(update=dict(zip(("saliency", "saliency_method"), self._last[key], strict=True)))

    def framed(self, canvas: Canvas) -> Canvas:
        """A mask covers the whole picture, and is cropped with it."""
        canvas, aspect = self.with_saliency(canvas), canvas.width / canvas.height
        if canvas.image is None or canvas.saliency is None:
            return canvas
        picture = open_picture(canvas.image)
        if abs(np.log(aspect * picture.height / picture.width)) < _SAME_SHAPE:
            return canvas
        saliency = open_picture(canvas.saliency, "L")
        window = crop_window(saliency, picture.size, aspect)
        own_side = max((window[2] - window[0]) * picture.width, (window[3] - window[1]) * picture.height)
        cropped = _cut(picture, window, _scaled(canvas, min(own_side, max(canvas.width, canvas.height))))
        pictures = {
            "image": encode_picture(cropped, "JPEG", quality=_QUALITY, subsampling=0),
            "saliency": encode_picture(_cut(saliency, window, _scaled(canvas, _PREVIEW_SIDE))),
        }
        return canvas.model_copy(update=pictures)


def preview_for(canvas: Canvas, picture_side: int) -> Canvas:
    """Large enough for a model that sees a picture of that side."""
    return preview(canvas, max(_PREVIEW_SIDE, 2 * picture_side))


def preview(canvas: Canvas, long_side: int) -> Canvas:
    """With pictures that are small and quick to open: models and the rubric open them for every candidate."""

    def small(name: str, mode: str) -> bytes | None:
        if (picture := getattr(canvas, name)) is None:
            return None
        opened = open_picture(picture, mode)
        opened.thumbnail((long_side, long_side))
        return encode_picture(opened, "BMP")

    return canvas.model_copy(update={"image": small("image", "RGB"), "saliency": small("saliency", "L")})
