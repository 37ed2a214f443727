"""What readers give: records as their files have them, before any is mended or rejected."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from layoutloop.layout.pictures import Picture
from layoutloop.layout.records import DOCUMENT, POSTER, Layout, Role
from layoutloop.layout.samples import Reject, Split, Verdict
from layoutloop.params.data import FileSource

BAD_PICTURE = "a missing or unreadable picture"
UNKNOWN_CLASS = "a box of an unknown class"
NO_CLASS = "a box without a class"
VERDICT = "a verdict"

Group = str | int | float

_BRACKETS = re.compile(r"[\[\]()]")
_BETWEEN_NUMBERS = re.compile(r"\s*[,;]\s*|\s+")
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+")
_COPY_ATTRIBUTES = ("text", "transcription", "copy", "content")
_IGNORING_FLAGS = ("iscrowd", "is_crowd", "ignore")
_ERASED = re.compile(r"_mask\d+$")


class Unusable(Exception):
    """Rejects one record. `reason` names the kind of fault, so that rejects can be counted by it."""

    def __init__(self, reason: str, detail: object = "") -> None:
        super().__init__(reason)
        self.reason, self.detail = reason, str(detail)[:400]

    def of(self, file: str, record: str) -> Reject:
        # JSON can hold half of a surrogate pair, and Parquet cannot.
        file, record, detail = (text.encode(errors="replace").decode() for text in (file, record, self.detail))
        return Reject(file, record, self.reason, detail)


class RawBox(NamedTuple):
    """`label` is the file's own class name or number. A width or height is negative if the corners are reversed.

    `rotation` is in degrees about the box's centre.
    """

    label: str
    left: float
    top: float
    width: float
    height: float
    text: str | None = None
    image: Picture | None = None
    id: str | None = None
    role: Role | None = None
    rotation: float = 0.0


@dataclass(frozen=True)
class Pictures:
    """`missing` says why a record lacks the picture that it should have.

    A picture that `may_be_stretched` was derived from the record's own, and need not have its shape.
    """

    image: Picture | None = None
    shows_elements: bool = False
    maps: tuple[Picture, ...] = ()
    missing: str | None = None
    may_be_stretched: bool = False


@dataclass
class RawLayout:
    """`name` is what split lists call it, and `keys` are what any other copy of its poster would be known by too.

    Without a `size` it has that of its picture. A source's own validation split is called calibration here.
    A bare canvas is meant to have no boxes. `drawn_on` is the picture under the boxes, even if it is not to be kept.
    `design` is the dressed record that the boxes were taken from.
    """

    file: str
    id: str
    split: Split | None
    size: tuple[float, float] | None
    boxes: list[RawBox]
    pictures: Pictures = Pictures()
    domain: str = POSTER
    name: str | None = None
    keys: tuple[str, ...] = ()
    verdict: Verdict | None = None
    is_bare: bool = False
    drawn_on: Picture | None = None
    in_fractions: bool = False
    group: Group | None = None
    faults: Any = None
    design: Layout | None = None


Read = RawLayout | Reject


@dataclass(frozen=True)
class Reading:
    """A source being read. `location` is its folder or its one file, and `counts` gets what is passed over.

    `is_output` tells the files that the command itself writes, which are no part of the source.
    `notes` say why files were passed over, for the error that follows if nothing is left.
    """

    source: FileSource
    location: Path
    counts: Counter[str] = field(default_factory=Counter)
    is_output: Callable[[Path], bool] = lambda _: False
    notes: list[str] = field(default_factory=list)

    @property
    def root(self) -> Path:
        """The folder that holds the pictures. A lone file in `annotations/` or `csv/` has them one level up."""
        if self.location.is_dir():
            return self.location
        folder = self.location.absolute().parent
        return folder.parent if folder.name.lower() in ("annotation", "annotations", "csv") else folder

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.location).as_posix() if self.location.is_dir() else path.name

    def wants_pictures(self, by_default: bool = True) -> bool:
        return by_default if self.source.pictures is None else self.source.pictures != "ignore"

    def put_on(self, raw: RawLayout, found: Pictures) -> RawLayout:
        """Gives the record its source's domain and the picture that its boxes were drawn on."""
        raw.domain = self.source.domain or POSTER
        raw.drawn_on = found.image
        if raw.size is None and found.image is None:
            raise Unusable("no picture to take its size from", found.missing)
        # The picture of a document's page is its content, not a background.
        if self.wants_pictures(by_default=raw.domain != DOCUMENT):
            raw.pictures = found
        return raw

    def class_of(self, number: str, name: str) -> str:
        """What the source's `classes` know a numbered class by."""
        return number if number in self.source.classes and name not in self.source.classes else name


def box_of(label: str, numbers: Any, convention: Literal["xywh", "xyxy"] = "xywh") -> RawBox:
    left, top, third, fourth = four_numbers(numbers)
    return RawBox(label, left, top, *((third, fourth) if convention == "xywh" else (third - left, fourth - top)))


def box_around(label: str, xs: Iterable[float], ys: Iterable[float]) -> RawBox:
    xs, ys = list(xs), list(ys)
    return box_of(label, (min(xs), min(ys), max(xs), max(ys)), "xyxy")


def numbers_in(value: Any) -> tuple[float, ...]:
    """From a list, or from its text in any brackets. None at all if one of them is no finite number."""
    parts = _BETWEEN_NUMBERS.split(_BRACKETS.sub("", value).strip()) if isinstance(value, str) else value
    try:
        numbers = tuple(map(float, parts))
    except (TypeError, ValueError, OverflowError):
        return ()
    return numbers if math.isfinite(sum(numbers)) else ()


def four_numbers(value: Any) -> tuple[float, ...]:
    if len(numbers := numbers_in(value)) != 4:
        raise Unusable("a box that is not four numbers", repr(value))
    return numbers


def degrees_of(value: Any) -> float:
    if value is None or value == "":
        return 0.0
    if not (numbers := numbers_in([value.replace(",", ".") if isinstance(value, str) else value])):
        raise Unusable("a rotation that is no number", repr(value))
    return numbers[0]


def copy_in(attributes: Mapping[str, Any]) -> str | None:
    """From the attributes that a labelling tool keeps with a box, by their names in lower case."""
    given = (attributes.get(name) for name in _COPY_ATTRIBUTES)
    return next((str(value) for value in given if type(value) in (str, int, float) and value != ""), None)


def is_ignored(attributes: Mapping[str, Any]) -> bool:
    """Whether the box marks a crowd or a region to pass over, rather than an element."""
    flags = (attributes.get(name) for name in _IGNORING_FLAGS)
    return any(flag and identifier(flag).lower() in ("1", "true", "yes") for flag in flags)


def group_of(value: Any) -> Group | None:
    if value is not None and (type(value) not in (str, int, float) or value != value):
        raise Unusable("a group that is no text or number", repr(value))
    return None if value is None or not group_name(value) else value


def group_name(group: Group) -> str:
    """7, 7.0 and "7" are one group."""
    return unicodedata.normalize("NFC", group.strip()) if isinstance(group, str) else identifier(group)


def size_of(width: Any, height: Any) -> tuple[float, float] | None:
    if width is None and height is None:
        return None
    try:
        if 0 < float(width) < math.inf and 0 < float(height) < math.inf:
            return float(width), float(height)
    except (TypeError, ValueError, OverflowError):
        pass
    raise Unusable("a canvas without a size", f"{width!r} x {height!r}")


def identifier(value: Any) -> str:
    """An id or a class as text: 1, 1.0 and "1" are the same."""
    if type(value) is int:
        return str(value)
    text = str(value).strip()
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def picture_path(text: str) -> Path:
    return Path(text.strip().replace("\\", "/"))


def is_erased(file_name: str) -> bool:
    """CGL V2 names a picture whose elements were erased like `NAME_mask002.jpg`."""
    return bool(_ERASED.search(picture_path(file_name).stem))


def poster_name(file_name: str) -> str:
    return _ERASED.sub("", picture_path(file_name).stem)


def public_key(name: str, data_set: str) -> str:
    """CGL's names are unique anywhere. A number is a poster's only within its data set."""
    return f"{data_set}/{name}" if name.isdecimal() else name
