"""What readers give: records as their files have them, before any is mended or rejected."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from layoutloop.layout.pictures import Picture
from layoutloop.layout.records import POSTER
from layoutloop.layout.samples import Reject, Split, Verdict
from layoutloop.params.data import FileSource

BAD_PICTURE = "a missing or unreadable picture"

_BRACKETS = re.compile(r"[\[\]()]")
_BETWEEN_NUMBERS = re.compile(r"\s*[,;]\s*|\s+")
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+")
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
    """`label` is the file's own class name or number. A width or height is negative if the corners are reversed."""

    label: str
    left: float
    top: float
    width: float
    height: float
    text: str | None = None
    image: Picture | None = None
    id: str | None = None


@dataclass(frozen=True)
class Pictures:
    """`missing` says why a record lacks the picture that it should have."""

    image: Picture | None = None
    shows_elements: bool = False
    maps: tuple[Picture, ...] = ()
    missing: str | None = None


@dataclass
class RawLayout:
    """`name` is what split lists call it, and `keys` are what any other copy of its poster would be known by too.

    Without a `size` it has that of its picture. A source's own validation split is called calibration here.
    A bare canvas is meant to have no boxes.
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


Read = RawLayout | Reject


@dataclass(frozen=True)
class Reading:
    """A source being read. `location` is its folder or its one file, and `counts` gets what is passed over.

    `is_output` tells the files that the command itself writes, which are no part of the source.
    """

    source: FileSource
    location: Path
    counts: Counter[str] = field(default_factory=Counter)
    is_output: Callable[[Path], bool] = lambda _: False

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


def box_of(label: str, numbers: Any, convention: Literal["xywh", "xyxy"] = "xywh") -> RawBox:
    left, top, third, fourth = four_numbers(numbers)
    return RawBox(label, left, top, *((third, fourth) if convention == "xywh" else (third - left, fourth - top)))


def four_numbers(value: Any) -> tuple[float, ...]:
    """From a list, or from its text in any brackets."""
    parts = _BETWEEN_NUMBERS.split(_BRACKETS.sub("", value).strip()) if isinstance(value, str) else value
    try:
        numbers = tuple(map(float, parts))
    except (TypeError, ValueError, OverflowError):
        numbers = ()
    if len(numbers) != 4 or not math.isfinite(sum(numbers)):
        raise Unusable("a box that is not four numbers", repr(value))
    return numbers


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
