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
from layoutloop.datasets.readers.raw import BAD_PICTURE, Pictures, RawLayout, Reading, Unusable
from layoutloop.errors import UserError, explain
from layoutloop.layout.pictures import UnreadablePicture, picture_size
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Reject, Split, Verdict
from layoutloop.params.data import Pinned

# A box may overshoot its canvas by this share of the canvas, and is then cut to it.
_OVERSHOOT = 0.02


@dataclass(frozen=True)
class Cleaned:
    """The layout's canvas is still blank. `pictures` are what is to be put on it."""

    file: str
    split: Split | None
    layout: Layout
    pictures: Pictures
    keys: tuple[str, ...]
    verdict: Verdict | None


def cleaned(reading: Reading, element_limits: Mapping[str, int]) -> Iterator[Cleaned | Reject]:
    """One result for each layout read. `reading.counts` gets that number, and those of the boxes that were mended."""
    source, reader, ids = reading.source, READERS[reading.source.format], Counter[str]()
    classes = _Classes(class_map(reader.classes or {}, source.classes), is_closed=reader.classes is not None)
    listed = read_split_lists(source.splits.path) if isinstance(source.splits, Pinned) else None
    for raw in reader.read(reading):
        reading.counts["read"] += 1
        if isinstance(raw, Reject):
            yield raw
            continue
        ids[raw.id] += 1
        name, mended = raw.id if ids[raw.id] == 1 else f"{raw.id}#{ids[raw.id]}", list[str]()
        try:
            split = _listed_split(raw, listed) if listed is not None else raw.split if source.splits == "own" else None
            pictures = _as_set(raw.pictures, source.pictures)
            layout = _layout(name, raw, classes, element_limits, mended)
        except Unusable as fault:
            yield fault.of(raw.file, raw.id)
            continue
        if mended:
            reading.counts.update(mended)
        keys = tuple(hashlib.sha256(ascii(key).encode()).hexdigest()[:32] for key in raw.keys)
        verdict = replace(raw.verdict, credit=source.credit) if raw.verdict and source.credit else raw.verdict
        yield Cleaned(raw.file, split, layout, pictures, keys, verdict)
    if unmatched := sorted(source.classes.keys() - classes.met - {*(reader.classes or ())}):
        met = ", ".join(sorted(classes.met)[:20])
        raise UserError(f"{source.path} has no class '{unmatched[0]}' to rename; its classes are {met}")


@dataclass(frozen=True)
class _Classes:
    labels: dict[str, str | None]
    is_closed: bool
    met: set[str] = field(default_factory=set)

    def label_of(self, name: str) -> str | None:
        self.met.add(name)
        if self.is_closed and name not in self.labels:
            raise Unusable("a box of an unknown class", f"'{name}'; the source's `classes` can name it")
        return self.labels.get(name, name)


def _listed_split(raw: RawLayout, listed: Mapping[str, Split]) -> Split:
    if raw.name not in listed:
        raise Unusable("no place in the split lists", raw.name or "")
    return listed[raw.name or ""]


def _as_set(pictures: Pictures, setting: str | None) -> Pictures:
    if setting is None:
        return pictures
    return Pictures() if setting == "ignore" else replace(pictures, shows_elements=setting == "erase")


def _layout(name: str, raw: RawLayout, classes: _Classes, limits: Mapping[str, int], mended: list[str]) -> Layout:
    labelled = [(label, box) for box in raw.boxes if (label := classes.label_of(box.label)) is not None]
    mended += ["boxes_of_dropped_classes"] * (len(raw.boxes) - len(labelled))
    if not labelled and not raw.is_bare:
        raise Unusable("no boxes")
    try:
        limit = limits[raw.domain]
    except KeyError:
        raise Unusable("a domain that is not its source's", f"'{raw.domain}'; set the source's `domain`") from None
    if len(labelled) > limit:
        raise Unusable(f"more than {limit} elements", len(labelled))
    width, height = _size(raw)
    # People judged such a layout as far as it showed on its canvas, and leaving the canvas may be its very fault.
    overshoot = _OVERSHOOT if raw.verdict is None else math.inf
    elements: list[dict[str, Any]] = []
    for label, (_, left, top, across, down, text, image, key) in labelled:
        if not (0 <= left < left + across <= width and 0 <= top < top + down <= height):
            given = f"{label} at {left:g}, {top:g}, {across:g} x {down:g} on {width:g} x {height:g}"
            spans = _on_canvas(left, across, width, overshoot, given), _on_canvas(top, down, height, overshoot, given)
            mended += ["boxes_with_reversed_corners"] * (across < 0 or down < 0)
            mended += ["boxes_cut_to_the_canvas"] * (spans[0][2] or spans[1][2])
            (left, across, _), (top, down, _) = spans
        elements.append({"id": key, "label": label, "box": (left, top, across, down), "text": text, "image": image})
    try:
        return Layout(id=name, domain=raw.domain, canvas={"width": width, "height": height}, elements=elements)
    except ValidationError as error:
        raise Unusable("a record that is no layout", explain(error)) from error


def _size(raw: RawLayout) -> tuple[float, float]:
    if raw.size is not None:
        return raw.size
    if raw.pictures.image is None:
        raise Unusable("a canvas without a size", raw.pictures.missing or "")
    try:
        return picture_size(raw.pictures.image)
    except UnreadablePicture as error:
        raise Unusable(BAD_PICTURE, error) from error


def _on_canvas(start: float, length: float, side: float, overshoot: float, given: str) -> tuple[float, float, bool]:
    """The start and the length along one side, and whether they were cut."""
    low, high = sorted((start, start + length))
    if low < -overshoot * side or high > (1 + overshoot) * side:
        raise Unusable("a box far outside the canvas", given)
    is_cut = low < 0 or high > side
    if length and overshoot == math.inf and (high <= 0 or low >= side):
        return (0 if high <= 0 else side - 1), 1, True
    if length < 0 or is_cut:
        start, length = max(low, 0), min(high, side) - max(low, 0)
    if length <= 0:
        raise Unusable("a box without area", given)
    return start, length, is_cut
