"""The frame that a record's boxes are in: pixels or fractions, on its picture as stored or as EXIF turns it."""

from dataclasses import replace

from PIL import Image

from layoutloop.datasets.readers.raw import Pictures, RawBox, RawLayout, Unusable
from layoutloop.layout.pictures import (
    QUARTER_TURNS,
    Picture,
    encode_picture,
    open_picture,
    picture_orientation,
    picture_size,
    stored_size,
)
from layoutloop.layout.records import Canvas
from layoutloop.params.data import FileSource

FRACTIONS = "boxes in fractions of the canvas"
TURNED_BY_EXIF = "a picture that EXIF turns against its record"
TURNED = "a picture that is turned against its canvas"
OTHER_SHAPE = "a picture of another shape than its record"

Size = tuple[float, float]

# If no box reaches past this on a canvas of real pixels, all of them are fractions.
_LARGEST_FRACTION, _SMALLEST_CANVAS = 2, 16
# Enough for rounding, and for CGL V2's 350 x 520 beside CGL's 513 x 750.
_ASPECT_TOLERANCE = 0.03
# By EXIF's orientation: whether x and whether y is mirrored, after a quarter turn has swapped them.
_MIRRORED = {2: (1, 0), 3: (1, 1), 4: (0, 1), 5: (0, 0), 6: (1, 0), 7: (1, 1), 8: (0, 1)}


def in_upright_pixels(raw: RawLayout, source: FileSource) -> RawLayout:
    """With its size, and with its boxes in the pixels of the picture as a viewer shows it."""
    picture = raw.drawn_on or raw.pictures.image
    orientation = picture_orientation(picture) if picture and source.boxes_on else 1
    size = _size(raw, picture, source, orientation)
    if raw.in_fractions or source.units == "fractions":
        raw = replace(raw, boxes=[_scaled(box, *size) for box in raw.boxes])
    elif source.units is None and min(size) >= _SMALLEST_CANVAS and _are_fractions(raw.boxes):
        raise Unusable(
            FRACTIONS, f"all lie within {_LARGEST_FRACTION} pixels of the corner of {size[0]:g} x {size[1]:g}"
        )
    if source.boxes_on != "stored" or orientation == 1:
        return replace(raw, size=size)
    upright = size[::-1] if orientation in QUARTER_TURNS else size
    maps = tuple(_turned_map(one, orientation, size) for one in raw.pictures.maps)
    boxes = [_turned_box(box, orientation, upright) for box in raw.boxes]
    return replace(raw, size=upright, boxes=boxes, pictures=replace(raw.pictures, maps=maps))


def _size(raw: RawLayout, picture: Picture | None, source: FileSource, orientation: int) -> Size:
    """Of the frame that the boxes were drawn in. Some tools state one frame's size, and draw in the other."""
    if picture is None:
        if raw.size is None:
            raise Unusable("a canvas without a size", raw.pictures.missing or "")
        return raw.size
    if raw.size is not None and orientation not in QUARTER_TURNS:
        return raw.size
    frame = stored_size(picture) if source.boxes_on == "stored" else picture_size(picture)
    if raw.size is None:
        return frame
    return raw.size[::-1] if _is_turned(raw.size, frame) else raw.size


def _are_fractions(boxes: list[RawBox]) -> bool:
    reaches = (max(box.left, box.top, box.left + box.width, box.top + box.height) for box in boxes)
    return all(reach <= _LARGEST_FRACTION for reach in reaches) and any(box.width and box.height for box in boxes)


def _scaled(box: RawBox, width: float, height: float) -> RawBox:
    # Files round their fractions, and that noise would count as overshoot.
    pixels = (box.left * width, box.top * height, box.width * width, box.height * height)
    left, top, across, down = (round(length, 2) + 0.0 for length in pixels)
    return box._replace(left=left, top=top, width=across, height=down)


def _turned_box(box: RawBox, orientation: int, upright: Size) -> RawBox:
    if orientation in QUARTER_TURNS:
        box = box._replace(left=box.top, top=box.left, width=box.height, height=box.width)
    mirrors_x, mirrors_y = _MIRRORED[orientation]
    return box._replace(
        left=round(upright[0] - box.left - box.width, 6) if mirrors_x else box.left,
        top=round(upright[1] - box.top - box.height, 6) if mirrors_y else box.top,
    )


def _turned_map(saliency: Picture, orientation: int, stored: Size) -> Picture:
    """A map lies as the boxes do, unless its own EXIF or its shape says otherwise."""
    if picture_orientation(saliency) != 1 or _is_turned(stored, stored_size(saliency)):
        return saliency
    levels = open_picture(saliency, "L")
    flips = (Image.Transpose.TRANSPOSE, Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM)
    for flip, applies in zip(flips, (orientation in QUARTER_TURNS, *_MIRRORED[orientation]), strict=True):
        levels = levels.transpose(flip) if applies else levels
    return encode_picture(levels)


def _is_turned(size: Size, other: Size) -> bool:
    aspect = size[0] / size[1]
    return abs(aspect - 1) > 0.05 and abs(aspect * other[0] / other[1] - 1) < 0.01


def require_same_shape(canvas: Canvas, pictures: Pictures) -> None:
    """Stretching a picture of another shape over the canvas would put the boxes where nobody drew them."""
    if pictures.image is None:
        return
    width, height = picture_size(pictures.image)
    sizes = f"the record says {canvas.width:g} x {canvas.height:g}, and the picture is {width} x {height}"
    is_other = abs(canvas.width / canvas.height * height / width - 1) > _ASPECT_TOLERANCE
    if _is_turned((canvas.width, canvas.height), (width, height)):
        raise Unusable(TURNED_BY_EXIF if picture_orientation(pictures.image) in QUARTER_TURNS else TURNED, sizes)
    if is_other and not pictures.may_be_stretched:
        raise Unusable(OTHER_SHAPE, sizes)
