"""Moves several boxes as one block. Boxes go by their element's place, and lengths are in pixels."""

from layoutloop.designer.sizing import Size
from layoutloop.layout.geometry import Edges
from layoutloop.layout.records import Box

Boxes = dict[int, Box]


def size_of(boxes: Boxes) -> Size:
    if not boxes:
        return 0.0, 0.0
    (left, top), own = _corner(boxes), boxes.values()
    return max(box[0] + box[2] for box in own) - left, max(box[1] + box[3] for box in own) - top


def _corner(boxes: Boxes) -> tuple[float, float]:
    return min(box[0] for box in boxes.values()), min(box[1] for box in boxes.values())


def moved(boxes: Boxes, right: float, down: float) -> Boxes:
    return {place: (float(box[0] + right), float(box[1] + down), box[2], box[3]) for place, box in boxes.items()}


def placed(boxes: Boxes, room: Edges, across: float, down: float) -> Boxes:
    """At those shares of the room that is spare."""
    if not boxes:
        return {}
    (left, top, right, bottom), (width, height), (x, y) = room.tolist(), size_of(boxes), _corner(boxes)
    return moved(boxes, left + (right - left - width) * across - x, top + (bottom - top - height) * down - y)


def mirrored(boxes: Boxes, width: float = 0.0) -> Boxes:
    return {place: (width - box[0] - box[2], *box[1:]) for place, box in boxes.items()}


def in_row(sizes: dict[int, Size], gap: float) -> Boxes:
    boxes, left = Boxes(), 0.0
    for place, (width, height) in sizes.items():
        boxes[place], left = (left, -height / 2, width, height), left + width + gap
    return boxes
