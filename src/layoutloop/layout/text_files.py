"""Opens users' text files, and streams JSON files that are too large to load whole."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, RawIOBase, TextIOWrapper
from itertools import repeat
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from layoutloop.errors import UserError

LONGEST_RECORD = 2**24  # characters

_SPACE, _COMMA = re.compile(r"\s*"), re.compile(r"\s*,\s*")
_decode = json.JSONDecoder().raw_decode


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
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from error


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
    with open_text(path) as file:
        window = _Window(file, path)
        if window.take("{"):
            for _ in window.members("}"):
                key = window.value()
                window.expect(":")
                if window.take("["):
                    yield from zip(repeat(str(key)), window.items())
                else:
                    window.value()
        else:
            window.expect("[")
            yield from zip(repeat(None), window.items())
        if window.peek():
            raise window.error("more follows its end")


class _Window:
    """Holds at least `LONGEST_RECORD` characters of what comes next, so the standard decoder sees whole values."""

    def __init__(self, file: TextIO, path: Path) -> None:
        self.file, self.path = file, path
        self.text, self.position, self.lines_before, self.ended = "", 0, 0, False

    def peek(self) -> str:
        while True:
            self.position = _SPACE.match(self.text, self.position).end()  # type: ignore[union-attr]
            if self.ended or len(self.text) - self.position >= LONGEST_RECORD:
                return self.text[self.position : self.position + 1]
            more = self.file.read(LONGEST_RECORD)
            self.lines_before += self.text.count("\n", 0, self.position)
            self.text, self.position, self.ended = self.text[self.position :] + more, 0, not more

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self.position += found
        return found

    def expect(self, mark: str) -> None:
        if not self.take(mark):
            raise self.error(f"expecting '{mark}'" if self.peek() else "it ends too soon")

    def members(self, closing: str) -> Iterator[None]:
        """Stops before each member of a list or an object, for the caller to read it."""
        if self.take(closing):
            return
        yield
        while self.take(","):
            yield
        self.expect(closing)

    def items(self) -> Iterator[Any]:
        """The values of a list. The inner loop spares millions of them the steps that only the window's end needs."""
        for _ in self.members("]"):
            yield self.value()
            last_start = len(self.text) - (1 if self.ended else LONGEST_RECORD)
            while (comma := _COMMA.match(self.text, self.position)) and comma.end() <= last_start:
                self.position = comma.end()
                yield self._decoded()

    def value(self) -> Any:
        self.peek()
        return self._decoded()

    def _decoded(self) -> Any:
        try:
            value, self.position = _decode(self.text, self.position)
        except json.JSONDecodeError as error:
            self.position = error.pos
            beyond = "" if self.ended else f", or a record is over {LONGEST_RECORD:,} characters"
            raise self.error(error.msg + beyond) from error
        except (RecursionError, ValueError) as error:
            raise self.error("brackets are nested too deeply, or a number is too long") from error
        return value

    def error(self, cause: str) -> UserError:
        line = self.lines_before + self.text.count("\n", 0, self.position) + 1
        return UserError(f"{self.path} is not valid JSON (line {line}: {cause}); export or download it again")
