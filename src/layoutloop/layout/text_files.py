"""Opens users' text files, and streams JSON files that are too large to load whole."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from io import BufferedReader, RawIOBase, TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import ijson

from layoutloop.errors import UserError

LONGEST_RECORD = 2**24  # characters

_PIECE = 2**18
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_WHOLE_TOKENS = re.compile(rf'(?:[^"]*+{_STRING})*+(?:[^"]*,)?')
_STRING_OR_NAN = re.compile(rf"({_STRING})|NaN|-?Infinity")
_END_OF_LIST, _END_OF_OBJECT = ("end_array", None), ("end_map", None)

Event = tuple[str, Any]


class _Prefix(RawIOBase):
    """The first `size` bytes of a file."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file = file
        self._left = size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = self._file.read(min(len(buffer), self._left))
        buffer[: len(content)] = content
        self._left -= len(content)
        return len(content)


def size_now(path: Path) -> int | None:
    """None for a named pipe, and for whatever else is no regular file."""
    return path.stat().st_size if path.is_file() else None


@contextmanager
def open_text(path: Path, size: int | None = None) -> Iterator[TextIO]:
    """Stops after `size` bytes, by default those that it holds now: a command's own output may be added to it."""
    try:
        size = size_now(path) if size is None else size
        with path.open("rb") as file:
            content = file if size is None else BufferedReader(_Prefix(file, size))
            with TextIOWrapper(content, "utf-8-sig") as text:
                yield text
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        in_excel = ', which Excel calls "CSV UTF-8"' * (path.suffix.lower() in (".csv", ".tsv", ".txt"))
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8{in_excel}") from error


def numbered_lines(path: Path, size: int | None = None) -> Iterator[tuple[int, str]]:
    """The lines that are not blank."""
    with open_text(path, size) as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_RECORD + 1), ""), start=1):
            if len(line) > LONGEST_RECORD:
                raise UserError(f"{path}, line {number}: over {LONGEST_RECORD:,} characters; write one record a line")
            if line.strip():
                yield number, line


def json_items(path: Path) -> Iterator[tuple[str | None, Any]]:
    """In one pass, each item of the lists under the file's top-level keys, with its key: None if the file is a list."""
    read = 0  # since the last item

    def pieces(file: TextIO) -> Iterator[bytes]:
        nonlocal read
        rest = ""
        while more := file.read(_PIECE):
            if (read := read + len(more)) > LONGEST_RECORD + _PIECE:
                raise UserError(f"{path}: a record is over {LONGEST_RECORD:,} characters; make it smaller")
            text = rest + more
            end = _WHOLE_TOKENS.match(text).end()  # type: ignore[union-attr]
            yield _without_nan(text[:end])
            rest = text[end:]
        yield _without_nan(rest)

    with open_text(path) as file:
        events = ijson.basic_parse(ijson.from_iter(filter(None, pieces(file))))
        key, is_in_object = None, False
        try:
            for event, value in events:
                if event == "map_key":
                    key = value
                elif event == "start_array":
                    for start in iter(events.__next__, _END_OF_LIST):
                        yield key, _built(start, events)
                        read = 0
                elif is_in_object:
                    _built((event, value), events)
                elif not (is_in_object := event == "start_map"):
                    raise ijson.JSONError("it is neither a list nor an object")
        except (ijson.JSONError, RecursionError, ArithmeticError, SystemError) as error:  # the last: 4,300 digits
            words = "brackets are nested too deeply, or a number is too long"
            if isinstance(error, ijson.JSONError):
                words = " ".join(str(error).partition("(right here)")[0].split())
            raise UserError(f"{path} is not valid JSON ({words}); export or download it again") from error


def _without_nan(text: str) -> bytes:
    """Python writes NaN, which JSON lacks. As null it spoils one record, and not the file."""
    if "NaN" in text or "Infinity" in text:
        text = _STRING_OR_NAN.sub(lambda found: found[1] or "null", text)
    return text.encode()


def _built(start: Event, events: Iterator[Event]) -> Any:
    event, value = start
    if event == "start_map":
        return {key: _built(next(events), events) for _, key in iter(events.__next__, _END_OF_OBJECT)}
    if event == "start_array":
        return [_built(one, events) for one in iter(events.__next__, _END_OF_LIST)]
    return float(value) if type(value) is Decimal else value  # ijson's `use_float` refuses ids of over 63 bits
