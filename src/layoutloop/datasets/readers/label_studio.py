"""Label Studio's exports JSON and JSON-MIN: a list of tasks, whose regions are in per cent of their picture."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from layoutloop.datasets.readers.annotation_files import annotation_files, named_split
from layoutloop.datasets.readers.picture_folders import OWN_FOLDERS, PictureFolders
from layoutloop.datasets.readers.raw import (
    NO_CLASS,
    Pictures,
    RawBox,
    RawLayout,
    Read,
    Reading,
    Unusable,
    box_around,
    degrees_of,
    four_numbers,
    identifier,
    poster_name,
    size_of,
)
from layoutloop.layout.pictures import PICTURE_SUFFIXES
from layoutloop.layout.text_files import json_items

Fields = dict[str, Any]

_LABEL_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "labels")


def read_label_studio(reading: Reading) -> Iterator[Read]:
    folders = PictureFolders(reading, reading.root, OWN_FOLDERS)
    for path in annotation_files(reading, ".json"):
        file, split, tasks = reading.name_of(path), named_split(reading, path), 0
        for task in _tasks(path):
            tasks += 1
            record = f"{file[: -len(path.suffix)]}/{identifier(task.get('id', tasks))}"
            try:
                yield _layout(task, reading, folders, RawLayout(file, record, split, None, []))
            except Unusable as fault:
                yield fault.of(file, record)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                yield Unusable("a task that is not as Label Studio writes it", repr(error)).of(file, record)
        if not tasks:
            reading.notes.append(f"{file} is no list of tasks")


def _tasks(path: Path) -> Iterator[Fields]:
    """JSON-MIN has a row for each annotation, of which a task's latest is kept."""
    rows = defaultdict[str, list[Fields]](list)
    for key, task in json_items(path):
        if key is not None or not isinstance(task, dict) or not {"id", "data"} & task.keys():
            break
        if isinstance(task.get("data"), dict) or "id" not in task:
            yield task
        else:
            rows[identifier(task["id"])].append(task)
    for annotations in rows.values():
        yield max(annotations, key=lambda row: str(row.get("updated_at") or row.get("created_at") or ""))


def _layout(task: Fields, reading: Reading, folders: PictureFolders, raw: RawLayout) -> RawLayout:
    is_whole = isinstance(task.get("data"), dict)
    regions = _regions(task) if is_whole else _minimal_regions(task)
    drawn = [region for region in regions if region.keys() & {"height", "radiusX", "points"}]
    reading.counts.update("regions_that_are_no_boxes" for region in regions if region not in drawn)
    if not drawn:
        return raw
    if len({(region.get("to_name"), region.get("item_index")) for region in drawn}) > 1:
        raise Unusable("boxes on several pictures")
    raw.size = size_of(drawn[0].get("original_width"), drawn[0].get("original_height"))
    raw.boxes, raw.in_fractions = [_box(region, raw.size) for region in drawn], True
    if (address := _picture_address(task["data"] if is_whole else task, drawn[0])) is None:
        return reading.put_on(raw, Pictures(missing="its task names no picture"))
    raw.name = poster_name(address)
    return reading.put_on(raw, folders.find(address, raw.file.split("/")[:-1]))


def _regions(task: Fields) -> list[Fields]:
    """Of the ground truth, or else of the latest annotation. Drafts and a model's predictions are never read."""
    submitted = [
        one for one in task.get("annotations") or task.get("completions") or () if not one.get("was_cancelled")
    ]
    ranked = sorted(submitted, key=lambda one: (bool(one.get("ground_truth")), str(one.get("updated_at") or "")))
    # A region's box, its class and its transcription may be separate results with one id.
    regions = defaultdict[object, Fields](dict)
    for position, result in enumerate((ranked[-1].get("result") or ()) if ranked else ()):
        value = result.get("value") or {}
        if value.keys() & {"x", "points", "rle"}:
            regions[result.get("id") or position] |= {**result, **value}
    return list(regions.values())


def _minimal_regions(task: Fields) -> list[Fields]:
    """JSON-MIN has a list for each control of the form. Those of the OCR template run in parallel."""
    lists = [value for value in task.values() if isinstance(value, list)]
    shapes = [item for value in lists for item in value if isinstance(item, dict) and "original_width" in item]
    regions = [shape for shape in shapes if shape.keys() & {*_LABEL_KEYS}] or shapes
    copies = task.get("transcription")
    copies = [copies] if isinstance(copies, str) else copies
    if not copies or not regions:
        return regions
    if len(copies) != len(regions):
        raise Unusable("texts without their places", "JSON-MIN does not tie them to boxes; export as JSON")
    return [{**region, "text": copy} for region, copy in zip(regions, copies, strict=True)]


def _picture_address(data: Fields, region: Fields) -> str | None:
    for given in (data.get(region.get("to_name", "")), data.get("image"), data.get("ocr")):
        address = given[region.get("item_index") or 0] if isinstance(given, list) else given
        if isinstance(address, str):
            return address
    texts = (value for value in data.values() if isinstance(value, str))
    return next((text for text in texts if any(suffix in text.lower() for suffix in PICTURE_SUFFIXES)), None)


def _box(region: Fields, size: tuple[float, float] | None) -> RawBox:
    names = next((region[key] for key in _LABEL_KEYS if region.get(key)), None)
    if not names:
        raise Unusable(NO_CLASS, f"region {region.get('id', '')}")
    label, copy = str(names[0]).strip().lower(), region.get("text")
    text = "\n".join(map(str, copy)) if isinstance(copy, list) else copy
    if "points" in region:
        xs, ys = ([float(point[axis]) / 100 for point in region["points"]] for axis in (0, 1))
        return box_around(label, xs, ys)._replace(text=text or None)
    rotation = degrees_of(region.get("rotation"))
    if "radiusX" in region:
        x, y, across, down = four_numbers([region.get(key) for key in ("x", "y", "radiusX", "radiusY")])
        left, top, width, height = x - across, y - down, 2 * across, 2 * down
    else:
        left, top, width, height = four_numbers([region.get(key) for key in ("x", "y", "width", "height")])
        if rotation:
            if size is None:
                raise Unusable("a canvas without a size", "a rotated region needs its original_width")
            # It turns clockwise about its first corner, and in pixels, where per cent across and down differ.
            cos, sin, aspect = math.cos(math.radians(rotation)), math.sin(math.radians(rotation)), size[0] / size[1]
            left += (width * cos - height / aspect * sin - width) / 2
            top += (width * aspect * sin + height * cos - height) / 2
    return RawBox(label, left / 100, top / 100, width / 100, height / 100, text or None, rotation=rotation)
