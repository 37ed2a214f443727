"""YOLO's labels, a text file for each picture, as Ultralytics, Darknet, Roboflow and the labelling tools write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from layoutloop.datasets.readers.annotation_files import annotation_files
from layoutloop.datasets.readers.picture_folders import OWN_FOLDERS, PictureFolders, read_one_per_picture
from layoutloop.datasets.readers.raw import (
    UNKNOWN_CLASS,
    RawBox,
    RawLayout,
    Read,
    Reading,
    Unusable,
    box_around,
    identifier,
    numbers_in,
)
from layoutloop.errors import UserError
from layoutloop.layout.text_files import numbered_lines, open_text

_CLASS_LISTS = ("*.names", "classes.txt", "_darknet.labels", "labels.txt")
_LABEL_START = re.compile(rb"(\xef\xbb\xbf)?\s*\d[\d.]*[ \t,]+-?[\d.]")
# A corner of a turned box may lie off the picture, but no fraction is larger than this.
_LARGEST_FRACTION = 2


@dataclass(frozen=True)
class _Classes:
    """With `has_keypoints`, the numbers after a box are a pose, and not an outline."""

    names: dict[str, str] = field(default_factory=dict)
    has_keypoints: bool = False


def read_yolo(reading: Reading) -> Iterator[Read]:
    if reading.location.is_file():
        raise UserError(f"{reading.location} is a file; the format yolo reads the folder of the labels and pictures")
    folders, classes_in = PictureFolders(reading, reading.root, OWN_FOLDERS), cache(_classes_in)
    pictures = {Path(name).stem.lower() for name in folders.pictures()}
    # Beside the labels lie lists of classes and of pictures, and notes.
    paths = [path for path in annotation_files(reading, ".txt") if path.stem.lower() in pictures or _has_labels(path)]
    if not paths:
        reading.notes.append("none of its .txt files has lines of a class number and a box")

    def fill(path: Path, raw: RawLayout) -> str:
        classes, raw.in_fractions = classes_in(path.parent, reading.location), True
        raw.boxes = [_box(number, line, classes, reading) for number, line in numbered_lines(path)]
        return ""

    yield from read_one_per_picture(folders, paths, fill)


def _has_labels(path: Path) -> bool:
    if not path.is_file() or any(map(path.match, _CLASS_LISTS)):
        return False
    with path.open("rb") as file:
        return bool(_LABEL_START.match(file.read(1000)))


def _classes_in(folder: Path, root: Path) -> _Classes:
    """From the nearest folder that names any: exports that were put side by side may number theirs differently."""

    def matching(*patterns: str) -> list[Path]:
        found = (path for pattern in patterns for path in sorted(folder.glob(pattern)))
        return [path for path in found if not path.name.startswith((".", "~$"))]

    described = {path: classes for path in matching("*.yaml", "*.yml") if (classes := _described(path))}
    found = described or {path: _listed(path) for path in matching(*_CLASS_LISTS)}
    if not found:
        return _Classes() if folder == root else _classes_in(folder.parent, root)
    (first, classes), *others = found.items()
    if other := next((path for path, rival in others if rival.names != classes.names), None):
        raise UserError(f"{first} and {other} name the classes differently; remove the one that is out of date")
    return classes


def _listed(path: Path) -> _Classes:
    return _Classes({str(number): line.strip().lower() for number, (_, line) in enumerate(numbered_lines(path))})


def _described(path: Path) -> _Classes | None:
    """From Ultralytics' data.yaml. Every value is read as text, so that a class may be called `no` or `null`."""
    try:
        with open_text(path) as file:
            content = YAML(typ="base").load(file)
    except (YAMLError, RecursionError) as error:
        raise UserError(f"{path} is not valid YAML ({' '.join(str(error).split())}); mend or remove it") from error
    names = content.get("names") if isinstance(content, dict) else None
    if not isinstance(names, dict | list):
        return None
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    named = {identifier(number): name.strip().lower() for number, name in pairs if isinstance(name, str)}
    return _Classes(named, "kpt_shape" in content)


def _box(line_number: int, line: str, classes: _Classes, reading: Reading) -> RawBox:
    """A centre and a size, perhaps with a confidence or a track's id; or the points of an outline or a turned box."""
    words = line.split()
    # A tool that follows its user's locale writes decimal commas.
    numbers = numbers_in([word.replace(",", ".") for word in words[1:]])
    is_box = len(numbers) in (4, 5) or (classes.has_keypoints and len(numbers) > 4)
    if len(numbers) < 4 or not identifier(words[0]).isdecimal():
        raise Unusable("a line that is no class number and box", f"line {line_number}: {line.strip()}")
    numbers = numbers[:4] if is_box else numbers[: len(numbers) // 2 * 2]
    if max(map(abs, numbers)) > _LARGEST_FRACTION:
        raise Unusable("a box that is not in fractions of its picture", f"line {line_number}: {line.strip()}")
    number = identifier(words[0])
    if not (label := reading.class_of(number, classes.names.get(number, ""))):
        raise Unusable(UNKNOWN_CLASS, f"no data.yaml, classes.txt or .names file names the class {number}")
    if is_box:
        x, y, width, height = numbers
        return RawBox(label, x - width / 2, y - height / 2, width, height)
    inside = [min(max(number, 0), 1) for number in numbers]
    return box_around(label, inside[::2], inside[1::2])
