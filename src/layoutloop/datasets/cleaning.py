"""Mends a reader's records where that is safe, and rejects the others."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from layoutloop.datasets.locations import read_split_lists
from layoutloop.datasets.readers.classes import class_map
from layoutloop.datasets.readers.formats import READERS
from layoutloop.datasets.readers.frames import in_upright_pixels
from layoutloop.datasets.readers.raw import (
    BAD_PICTURE,
    UNKNOWN_CLASS,
    Group,
    Pictures,
    RawBox,
    RawLayout,
    Reading,
    Unusable,
)
from layoutloop.errors import UserError, explain
from layoutloop.layout.pictures import UnreadablePicture
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Reject, Split, Verdict
from layoutloop.params.data import Pinned

# A box may overshoot its canvas by this share of the canvas, and is then cut to it.
_OVERSHOOT = 0.02
TOO_MANY = "more than"
OFF_CANVAS = "a box far outside the canvas"
NO_BOXES = "no boxes"


@dataclass(frozen=True)
class Cleaned:
    """The layout's canvas is still blank. `pictures` are what is to be put on it."""

    file: str
    split: Split | None
    layout: Layout
    pictures: Pictures
    keys: tuple[str, ...]
    verdict: Verdict | None
    group: Group | None = None
    faults: Any = None
    design: Layout | None = None


def cleaned(reading: Reading, element_limits: Mapping[str, int]) -> Iterator[Cleaned | Reject]:
    """One result for each layout read. `reading.counts` gets that number, and those of the boxes that were mended."""
    source, reader, ids = reading.source, READERS[reading.source.format], Counter[str]()
    classes = _Classes(class_map(reader.classes or {}, source.classes), is_closed=reader.classes is not None)
    listed = read_split_lists(source.splits.path) if isinstance(source.splits, Pinned) else None
    for raw in reader.read(reading):
        if isinstance(raw, RawLayout) and not raw.boxes and not raw.is_bare:
            reading.counts["unannotated"] += 1
            continue
        reading.counts["read"] += 1
        if isinstance(raw, Reject):
            yield raw
            continue
        ids[raw.id] += 1
        name, mended = raw.id if ids[raw.id] == 1 else f"{raw.id}#{ids[raw.id]}", list[str]()
        try:
            split = _listed_split(raw, listed) if listed is not None else raw.split if source.splits == "own" else None
            boxes = classes.labelled(raw.boxes)
            mended += ["boxes_of_dropped_classes"] * (len(raw.boxes) - len(boxes))
            placed = in_upright_pixels(replace(raw, boxes=boxes), source)
            layout = _layout(name, placed, element_limits, mended)
        except UnreadablePicture as error:
            yield Unusable(BAD_PICTURE, error).of(raw.file, raw.id)
            continue
        except Unusable as fault:
            yield fault.of(raw.file, raw.id)
            continue
        if mended:
            reading.counts.update(mended)
        keys = tuple(hashlib.sha256(ascii(key).encode()).hexdigest()[:32] for key in raw.keys)
        verdict = replace(raw.verdict, credit=source.credit) if raw.verdict and source.credit else raw.verdict
        pictures = _as_set(placed.pictures, source.pictures)
        yield Cleaned(raw.file, split, layout, pictures, keys, verdict, raw.group, raw.faults, raw.design)
    unmatched = sorted(source.classes.keys() - classes.met - {*(reader.classes or ())})
    if unmatched and classes.met:
        met = ", ".join(sorted(classes.met)[:20])
        raise UserError(f"{source.path} has no class '{unmatched[0]}' to rename; its classes are {met}")


@dataclass(frozen=True)
class _Classes:
    labels: dict[str, str | None]
    is_closed: bool
    met: set[str] = field(default_factory=set)

    def labelled(self, boxes: list[RawBox]) -> list[RawBox]:
        """Those of the classes that are kept, under their labels."""
        labels = [self._label_of(box.label) for box in boxes]
        pairs = zip(boxes, labels, strict=True)
        return [box if label == box.label else box._replace(label=label) for box, label in pairs if label is not None]

    def _label_of(self, name: str) -> str | None:
        self.met.add(name)
        if self.is_closed and name not in self.labels:
            raise Unusable(UNKNOWN_CLASS, f"'{name}'; the source's `classes` can name it")
        return self.labels.get(name, name)


def _listed_split(raw: RawLayout, listed: Mapping[str, Split]) -> Split:
    if raw.name not in listed:
        raise Unusable("no place in the split lists", raw.name or "")
    return listed[raw.name or ""]


def _as_set(pictures: Pictures, setting: str | None) -> Pictures:
    if setting is None:
        return pictures
    return Pictures() if setting == "ignore" else replace(pictures, shows_elements=setting == "erase")


def _layout(name: str, raw: RawLayout, limits: Mapping[str, int], mended: list[str]) -> Layout:
    if not raw.boxes and not raw.is_bare:
        raise Unusable(NO_BOXES)
    try:
        limit = limits[raw.domain]
    except KeyError:
        raise Unusable("a domain that is not its source's", f"'{raw.domain}'; set the source's `domain`") from None
    boxes = [box for box in raw.boxes if box.width and box.height]
    if len(boxes) > limit:
        raise Unusable(f"{TOO_MANY} {limit} elements", len(boxes))
    assert raw.size is not None
    # People judged such a layout as far as it showed on its canvas, and leaving the canvas may be its very fault.
    overshoot = _OVERSHOOT if raw.verdict is None else math.inf
    elements = [
        {"id": box.id, "label": box.label, "role": box.role, "box": place, "text": box.text, "image": box.image}
        for box in boxes
        if (place := _place(box, raw.size, overshoot, mended))
    ]
    if raw.boxes and not elements:
        raise Unusable("no box with an area")
    mended += ["boxes_without_area"] * (len(raw.boxes) - len(elements))
    try:
        canvas = {"width": raw.size[0], "height": raw.size[1]}
        return Layout(id=name, domain=raw.domain, canvas=canvas, elements=elements)
    except ValidationError as error:
        raise Unusable("a record that is no layout", explain(error)) from error


def _place(box: RawBox, size: tuple[float, float], overshoot: float, mended: list[str]) -> tuple[float, ...] | None:
    """Upright and on the canvas. None if no area is left."""
    if box.rotation % 180:
        box = _upright_hull(box, size)
        mended.append("rotated_boxes")
    (label, left, top, across, down, *_), (width, height) = box, size
    if 0 <= left < left + across <= width and 0 <= top < top + down <= height:
        return left, top, across, down
    given = f"{label} at {left:g}, {top:g}, {across:g} x {down:g} on {width:g} x {height:g}"
    is_reversed = across < 0 or down < 0
    left, across, is_cut_across = _on_canvas(left, across, width, overshoot, given)
    top, down, is_cut_down = _on_canvas(top, down, height, overshoot, given)
    if across <= 0 or down <= 0:
        return None
    mended += ["boxes_with_reversed_corners"] * is_reversed
    mended += ["boxes_cut_to_the_canvas"] * (is_cut_across or is_cut_down)
    return left, top, across, down


def _upright_hull(box: RawBox, size: tuple[float, float]) -> RawBox:
    """While its centre is on the canvas, its corners may stand out by any length, and are cut off."""
    cos, sin = abs(math.cos(math.radians(box.rotation))), abs(math.sin(math.radians(box.rotation)))
    x, y = box.left + box.width / 2, box.top + box.height / 2
    across, down = abs(box.width) * cos + abs(box.height) * sin, abs(box.width) * sin + abs(box.height) * cos
    left, top, right, bottom = x - across / 2, y - down / 2, x + across / 2, y + down / 2
    if 0 <= x <= size[0] and 0 <= y <= size[1]:
        left, top, right, bottom = max(left, 0), max(top, 0), min(right, size[0]), min(bottom, size[1])
    left, top, across, down = (round(length, 2) + 0.0 for length in (left, top, right - left, bottom - top))
    return box._replace(left=left, top=top, width=across, height=down)


def _on_canvas(start: float, length: float, side: float, overshoot: float, given: str) -> tuple[float, float, bool]:
    """The start and the length along one side, and whether they were cut."""
    low, high = sorted((start, start + length))
    if low < -overshoot * side or high > (1 + overshoot) * side:
        raise Unusable(OFF_CANVAS, given)
    is_cut = low < 0 or high > side
    if length and overshoot == math.inf and (high <= 0 or low >= side):
        return (0 if high <= 0 else side - 1), 1, True
    if length < 0 or is_cut:
        start, length = max(low, 0), min(high, side) - max(low, 0)
    return start, length, is_cut
