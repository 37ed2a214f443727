"""Reads a COCO file, or CGL's variant of it, in one pass. Only five numbers a box stay in memory."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from layoutloop.datasets.readers.raw import (
    UNKNOWN_CLASS,
    RawBox,
    Unusable,
    copy_in,
    degrees_of,
    four_numbers,
    identifier,
    is_ignored,
)
from layoutloop.errors import UserError
from layoutloop.layout.text_files import json_items


@dataclass(frozen=True, slots=True)
class Image:
    id: str
    file_name: str | None
    width: Any
    height: Any
    group: Any = None


@dataclass
class CocoFile:
    path: Path
    images: dict[str, Image] = field(default_factory=dict)
    categories: dict[str, str] = field(default_factory=dict)
    ignored_regions: int = 0
    _numbers: defaultdict[str, "array[float]"] = field(default_factory=lambda: defaultdict(lambda: array("d")))
    _category_ids: dict[str, int] = field(default_factory=dict)
    _texts: dict[tuple[str, int], str] = field(default_factory=dict)
    _rotations: dict[tuple[str, int], float] = field(default_factory=dict)
    _faults: dict[str, Unusable] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "CocoFile":
        content, groups = cls(path), 0
        for heading, entry in json_items(path):
            key = str(heading).lower()
            if key == "annotations":
                # CGL has a list for each image, in the order of the images.
                for annotation in entry if isinstance(entry, list) else (entry,):
                    content._add_box(annotation, groups if isinstance(entry, list) else None)
                groups += 1
            elif key == "images":
                name = content._id_of(entry, key, content.images)
                content.images[name] = Image(name, *map(entry.get, ("file_name", "width", "height", "group")))
            elif key == "categories":
                content._add_category(entry)
        return content

    @property
    def is_annotated(self) -> bool:
        return bool(self._numbers)

    def _id_of(self, entry: Any, key: str, earlier: dict[str, Any]) -> str:
        if not isinstance(entry, dict) or entry.get("id") is None:
            raise UserError(f"{self.path}, {key} entry {len(earlier) + 1}: it has no id; give it one")
        if (name := identifier(entry["id"])) in earlier:
            raise UserError(f"{self.path}: several {key} have the id {name}; give each its own")
        return name

    def _add_category(self, entry: Any) -> None:
        name = str(entry.get("name") or "").strip().lower() if isinstance(entry, dict) else ""
        # VIA repeats its categories, which is harmless while they agree.
        if not name or self.categories.get(identifier(entry.get("id"))) != name:
            self.categories[self._id_of(entry, "categories", self.categories)] = name

    def _add_box(self, annotation: Any, position: int | None) -> None:
        if not isinstance(annotation, dict) or (annotation.get("image_id") is None and position is None):
            raise UserError(f"{self.path}: an annotation has no image_id: {str(annotation)[:80]}; give it one")
        image = f"\0{position}" if annotation.get("image_id") is None else identifier(annotation["image_id"])
        numbers, categories = self._numbers[image], self._category_ids
        # CVAT keeps a box's rotation and its team's own fields here.
        given = annotation.get("attributes")
        attributes = {name.lower(): value for name, value in given.items()} if isinstance(given, dict) else {}
        if is_ignored(annotation) or (attributes and is_ignored(attributes)):
            self.ignored_regions += 1
            return
        try:
            box = four_numbers(annotation.get("bbox"))
            rotation = degrees_of(attributes.get("rotation", annotation.get("rotation")))
        except Unusable as fault:
            self._faults[image] = fault.with_traceback(None)
            return
        if isinstance(text := annotation.get("text"), str) or (attributes and (text := copy_in(attributes))):
            self._texts[image, len(numbers)] = text
        if rotation:
            self._rotations[image, len(numbers)] = rotation
        numbers.append(categories.setdefault(identifier(annotation.get("category_id")), len(categories)))
        numbers.extend(box)

    def pages(self) -> Iterator[tuple[Image, list[RawBox] | Unusable]]:
        """Each image with its boxes, and then each image that only annotations name."""
        labels = [self.categories.get(category) for category in self._category_ids]
        for position, image in enumerate(self.images.values()):
            key = image.id if image.id in self._numbers else f"\0{position}"
            yield image, self._faults.get(key) or self._boxes(key, labels)
        for key in self._numbers:
            if key not in self.images and not (key[:1] == "\0" and int(key[1:]) < len(self.images)):
                yield Image(key.lstrip("\0"), None, None, None), Unusable("boxes of an image that is not listed")

    def _boxes(self, key: str, labels: list[str | None]) -> list[RawBox] | Unusable:
        numbers, boxes = self._numbers.get(key, ()), []
        for start in range(0, len(numbers), 5):
            number, left, top, width, height = numbers[start : start + 5]
            if not (label := labels[int(number)]):
                return Unusable(UNKNOWN_CLASS, f"category_id {list(self._category_ids)[int(number)]}")
            text, rotation = self._texts.get((key, start)), self._rotations.get((key, start), 0.0)
            boxes.append(RawBox(label, left, top, width, height, text, rotation=rotation))
        return boxes
