"""Where a canvas shows its photograph, and the flat picture of that which models and the rubric read."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.layout.geometry import Edges, from_boxes, to_box
from layoutloop.layout.pictures import Picture, encode_picture, open_picture, picture_size
from layoutloop.layout.records import Box, Canvas, Element, Layout

MAP_SIDE = 160
_BAR_STEPS, _BAR_EDGE, _BAR_LEVELS = 128, 0.7, 9

Pictured = TypeVar("Pictured", Canvas, Element)


def frame_of(canvas: Canvas) -> tuple[Box, Box]:
    """The frame, and the crop that fills it. A frame without a crop shows the middle of the picture."""
    assert canvas.image is not None
    size, page = picture_size(canvas.image), (round(canvas.width), round(canvas.height))
    if canvas.frame is None and canvas.crop is None:
        stretch = np.tile(np.divide(page, size), 2)
        frame = (from_boxes(canvas.photo or (0, 0, *size))[0] * stretch).round()
        frame[2:] = np.maximum(frame[2:], frame[:2] + 1)
        return to_box(frame), to_box(frame / stretch)
    given = canvas.frame or (0, 0, *page)
    return given, canvas.crop or crop_around(None, size, given[2] / given[3])


def crop_around(kept: Edges | None, size: tuple[int, int], aspect: float) -> Box:
    """The largest of that aspect in a picture of that size, with `kept` as near to its middle as can be."""
    width = min(size[0], size[1] * aspect)
    sides = np.array([width, width / aspect])
    middle = np.divide(size, 2) if kept is None else (kept[:2] + kept[2:]) / 2
    corner = (middle - sides / 2).clip(0, np.maximum(size - sides, 0))
    return to_box(np.hstack([corner, corner + sides]))


def in_frame(boxes: Sequence[Box], frame: Box, crop: Box) -> Edges:
    """The edges, in the canvas's pixels, of boxes that are given in a picture's."""
    return (from_boxes(boxes) - np.tile(crop[:2], 2)) * np.tile(np.divide(frame[2:], crop[2:]), 2) + np.tile(
        frame[:2], 2
    )


def rounded(edges: Edges) -> Box:
    left, top, width, height = (round(length, 2) for length in to_box(edges))
    return left, top, max(width, 0.01), max(height, 0.01)


def with_boxes_moved(
    record: Pictured, scale: NDArray[np.float64] | float, shift: NDArray[np.floating] | float = 0
) -> Pictured:
    """Those that are in its picture's pixels."""

    def moved(box: Box) -> Box:
        return rounded((from_boxes(box).reshape(2, 2) * scale + shift).ravel())

    own = {"focus": record.focus and moved(record.focus), "faces": record.faces and tuple(map(moved, record.faces))}
    if isinstance(record, Canvas):
        return record.model_copy(
            update=own | {key: box and moved(box) for key, box in record if key in ("photo", "crop")}
        )
    style = record.style
    if style and style.crop:
        style = style.model_copy(update={"crop": moved(style.crop)})
    return record.model_copy(update={**own, "style": style})


def with_picture(record: Pictured, picture: Picture | None) -> Pictured:
    """With the same picture at another resolution."""
    part = (record.photo or record.crop) if isinstance(record, Canvas) else (record.style and record.style.crop)
    if picture is not None and record.image is not None and (part or record.focus or record.faces):
        record = with_boxes_moved(record, np.divide(picture_size(picture), picture_size(record.image)))
    return record.model_copy(update={"image": picture})


def scaled(layout: Layout, factor: float) -> Layout:
    """The same design on a larger or a smaller canvas."""

    def times(box: Box | None) -> Box | None:
        return box and tuple(np.multiply(box, factor).tolist())

    canvas = layout.canvas
    fields = {"width": factor * canvas.width, "height": factor * canvas.height, "frame": times(canvas.frame)}
    border = canvas.border and canvas.border.model_copy(update={"width": factor * canvas.border.width})
    elements = tuple(
        one.model_copy(update={"box": times(one.box), "style": one.style and one.style.scaled(factor)})
        for one in layout.elements
    )
    canvas = canvas.model_copy(update={**fields, "border": border})
    return layout.model_copy(update={"canvas": canvas, "elements": elements})


def without_frame(layout: Layout) -> Layout:
    return layout.model_copy(update={"canvas": flattened(layout.canvas)})


def flattened(canvas: Canvas, side: float = 640, picture: Image.Image | None = None) -> Canvas:
    """With a picture and a map that cover the whole canvas. `side` is the most that the picture's mean side may be.

    `picture` is the canvas's own at any resolution, if it is open already.
    """
    if canvas.image is None or (canvas.frame is None and canvas.crop is None):
        return canvas
    (frame, crop), page = frame_of(canvas), np.array([canvas.width, canvas.height])
    slot, whole = from_boxes(frame)[0], in_frame([(0, 0, *picture_size(canvas.image))], frame, crop)[0]

    def composed(source: Image.Image, shrink: float, ground: str, backdrop: str | None) -> Image.Image:
        size = np.maximum(np.round(shrink * page), 1).astype(int)
        stretch, sheet = np.tile(size / page, 2), Image.new(source.mode, tuple(size), ground)
        window, placed = np.round(slot * stretch).clip(0, np.tile(size, 2)).astype(int), whole * stretch
        sheet.paste(backdrop or ground, tuple(window))
        shown = placed.clip(np.tile(window[:2], 2), np.tile(window[2:], 2)).round().astype(int)
        if (shown[2:] > shown[:2]).all():
            shares = ((shown - np.tile(placed[:2], 2)) / np.tile(placed[2:] - placed[:2], 2)).clip(0, 1)
            part = tuple(shares * np.tile(source.size, 2))
            sheet.paste(
                source.resize(tuple(shown[2:] - shown[:2]), Image.Resampling.LANCZOS, part, 3), tuple(shown[:2])
            )
        return sheet

    mean_side, ground = np.sqrt(page.prod()), (canvas.look and canvas.look.ground) or "white"
    sheet = composed(picture or open_picture(canvas.image), min(side / mean_side, 1), ground, canvas.backdrop)
    levels = None
    if canvas.saliency is not None:
        levels = composed(open_picture(canvas.saliency, "L"), MAP_SIDE / mean_side, "black", None)
    stretch, is_full = sheet.size / page, (slot[:2] <= 0).all() and (slot[2:] >= page).all()
    return with_boxes_moved(canvas, np.divide(frame[2:], crop[2:]) * stretch, whole[:2] * stretch).model_copy(
        update={
            "image": encode_picture(sheet, "BMP"),
            "saliency": levels and encode_picture(levels, "BMP"),
            "photo": None if is_full else rounded(slot * np.tile(stretch, 2)),
            **dict.fromkeys(("frame", "crop", "backdrop")),
        }
    )


def inside_bars(picture: Image.Image) -> Box | None:
    """Of a picture that was padded on two opposite sides. A bar ends along a straight line, unlike a backdrop."""
    small = np.asarray(picture.resize((_BAR_STEPS, _BAR_STEPS), Image.Resampling.BOX)).astype(int)
    differs = np.abs(small - small[0, 0]).max(axis=2) > _BAR_LEVELS
    for axis in (0, 1):
        shares = differs.mean(axis=axis)
        if len(inside := np.flatnonzero(shares)) < _BAR_STEPS / 4:
            continue
        first, last = inside[0] + 1, inside[-1] - 1
        if first > 2 and abs(first + last + 1 - _BAR_STEPS) <= 2 and shares[[first, last]].min() > _BAR_EDGE:
            edges = np.array([0, 0, *picture.size], dtype=np.float64)
            edges[axis::2] = np.array([first, last + 1]) * picture.size[axis] / _BAR_STEPS
            return to_box(edges)
    return None
