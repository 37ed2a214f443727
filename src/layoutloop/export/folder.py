"""The folder that a command writes to. Nothing lands outside it, and a command replaces only its own files."""

import hashlib
import json
import math
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock, Timeout
from PIL import Image, ImageDraw, ImageFont

from layoutloop.errors import UserError
from layoutloop.export.png import render
from layoutloop.export.poster import Poster
from layoutloop.layout.pictures import Picture, encode_picture, picture_size
from layoutloop.layout.records import Layout, Look

LISTING = "layouts.jsonl"

Command = Literal["generate", "refine", "score"]
# Posters, the listing and drawings are known by the command that wrote them.
FileKind = Command | Literal["sheet", "picture"]

_LEDGER = ".layoutloop-written"
_LOCK = ".layoutloop-lock"
_PARTIAL_FILE = ".layoutloop-file.partial"
_PARTIAL_LISTING = ".layoutloop-listing.partial"
_DRAWING_SUFFIX = ".faults"
_UNNAMED_DRAWING_SIDE = 1000
# For each format, the module that has a function of that name, and the file's suffix.
_WRITERS = {
    "png": ("png", "png"),
    "jpeg": ("png", "jpg"),
    "webp": ("png", "webp"),
    "svg": ("svg", "svg"),
    "pptx": ("slides", "pptx"),
}
_PLAIN_NAME = re.compile(r"\w([\w .+@=,()-]*[\w)])?")
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_LONGEST_NAME = 60
_CELL, _PAD, _COLUMNS = 420, 24, 4


def file_stem(name: str) -> str:
    """The name itself if every system takes it as one file's; otherwise what is harmless in it, with its hash."""
    if _PLAIN_NAME.fullmatch(name) and not _DEVICES.fullmatch(name) and len(name.encode()) <= 3 * _LONGEST_NAME:
        return name
    harmless = re.sub(r"\W+", "_", name).strip("_")[: _LONGEST_NAME // 2]
    return f"{harmless or 'id'}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def _set_aside(path: Path, cause: str = "was made or edited by someone else or another command") -> None:
    names = (path.with_suffix(f".old{number}{path.suffix}") for number in count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    print(f"{path} {cause}, and is kept as {kept.name}", file=sys.stderr)


class _Ledger:
    """What was written to a folder: a line of digest, kind and name for each file.

    An unnamed entry is a digest alone, as the first release wrote it. Its kind has to be inferred.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / _LEDGER
        self._has_listing = any(folder.glob(f"{LISTING}*"))
        self._entries: set[tuple[str, ...]] = set()
        self._last_kinds: dict[str, str] = {}
        for line in self._path.read_text("utf-8", "ignore").splitlines() if self._path.is_file() else ():
            self._remember(tuple(line.split(" ", 2)))

    def record(self, digest: str, kind: FileKind, name: str) -> None:
        if (digest, kind, name) not in self._entries or self._last_kinds[name] != kind:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"{digest} {kind} {name}\n")
            self._remember((digest, kind, name))

    def may_replace(self, name: str, digest: str, kind: FileKind) -> bool:
        """Only a file of the same kind, written under that name and unchanged since."""
        if name in self._last_kinds:
            return (digest, kind, name) in self._entries
        return kind != "score" and (digest,) in self._entries and not self._may_be_drawing(name)

    def is_poster(self, name: str) -> bool:
        """Edited or not. A contact sheet counts, and so does an unknown file beside a listing."""
        path = self._folder / name
        if not path.is_file():
            return False
        if name in self._last_kinds:
            return self._last_kinds[name] != "score"
        return self._has_listing or ((_digest(path),) in self._entries and not self._may_be_drawing(name))

    def _may_be_drawing(self, name: str) -> bool:
        """For an unnamed entry."""
        if self._has_listing or not name.endswith(".png"):
            return False
        return max(picture_size(self._folder / name)) == _UNNAMED_DRAWING_SIDE

    def _remember(self, entry: tuple[str, ...]) -> None:
        self._entries.add(entry)
        match entry:
            case (_, kind, name):
                self._last_kinds[name] = kind


class OutputFolder:
    """`layouts.jsonl` appears, whole, when the block ends. If no layout was added, an earlier one stays.

    One command writes to it at a time, and replaces only what the same command once wrote. Any other file that is in
    the way is kept under another name, except that a drawing gives way to a poster. `started` is the time at which
    the command began.
    """

    def __init__(self, folder: Path, inputs: Collection[Path], command: Command, started: float = math.inf) -> None:
        self.folder = folder
        self._started = started
        self._inputs = inputs
        self._command: Command = command
        self._stems: set[str] = set()
        self._drawings: set[str] = set()
        self._ids: set[str | None] = set()
        self._has_renamed_drawings = False
        self._partial = folder / _PARTIAL_LISTING
        if command != "score":
            self._target(LISTING)

    def __enter__(self) -> Self:
        with self._writing(), ExitStack() as stack:
            self.folder.mkdir(parents=True, exist_ok=True)
            try:  # the system frees the lock when its process ends, however that happens
                stack.enter_context(FileLock(self.folder / _LOCK, blocking=False))
            except Timeout:
                raise UserError(
                    f"another layoutloop command is writing to {self.folder}; wait for it to end, or choose another "
                    "folder"
                ) from None
            self._partial.unlink(missing_ok=True)
            self._ledger = _Ledger(self.folder)
            self._lock = stack.pop_all()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._lock:
            if self._ids and failure is None:
                with self._writing():
                    self._keep_other_records()
                    self._put(self._partial, LISTING, self._command)
                print(self.folder / LISTING)

    def add(self, layout: Layout, poster: Poster | None, formats: Sequence[str], most_bytes: int | None = None) -> None:
        """`most_bytes` caps each PNG, JPEG and WebP file. If one format fails, no file is written."""
        stem = self._stem(str(layout.id)) if formats else None
        files = {}
        for name in formats:  # python-pptx and the font subsetter are slow to import
            module, suffix = _WRITERS[name]
            self._target(f"{stem}.{suffix}")
            export = getattr(import_module(f"layoutloop.export.{module}"), name)
            files[f"{stem}.{suffix}"] = export(poster, most_bytes) if module == "png" else export(poster)
        for name, content in files.items():
            self._write(name, content, self._command)
        line = json.dumps(self._record(layout), ensure_ascii=False)
        with self._writing(), self._partial.open("a", encoding="utf-8") as listing:
            listing.write(f"{line}\n")
        self._ids.add(layout.id)

    def add_drawing(self, name: str, picture: Image.Image) -> None:
        """As `ID.png`, or as `ID.faults.png` where a poster has that name."""
        plain = self._stem(name)
        stem = plain
        with self._writing():
            while self._ledger.is_poster(f"{stem}.png") or stem.casefold() in self._drawings:
                stem += _DRAWING_SUFFIX
        self._write(f"{stem}.png", encode_picture(picture, compress_level=1), "score")
        self._drawings.add(stem.casefold())
        if stem != plain and not self._has_renamed_drawings:
            print(f"the posters in {self.folder} are kept; drawings of them are named like {stem}.png", file=sys.stderr)
            self._has_renamed_drawings = True

    def add_sheet(self, name: str, posters: Sequence[Poster]) -> None:
        pictures = [render(poster) for poster in posters]
        for picture in pictures:
            picture.thumbnail((_CELL, _CELL), Image.Resampling.LANCZOS)
        across, down = pictures[0].width + _PAD, pictures[0].height + 2 * _PAD
        size = (_PAD + across * min(len(pictures), _COLUMNS), _PAD + down * -(-len(pictures) // _COLUMNS))
        sheet = Image.new("RGB", size, "#e9e9ec")
        for number, picture in enumerate(pictures):
            left, top = _PAD + across * (number % _COLUMNS), _PAD + down * (number // _COLUMNS)
            sheet.paste(picture, (left, top))
            caption = (left, top + picture.height + 6)
            ImageDraw.Draw(sheet).text(caption, f"option {number + 1}", "#333333", ImageFont.load_default(16))
        self._write(f"{self._stem(name)}.png", encode_picture(sheet, compress_level=1), "sheet")

    def _keep_other_records(self) -> None:
        """Those of a command that ran beside this one join its listing. An earlier run's listing is set aside."""
        path = self.folder / LISTING
        if (
            not path.is_file()
            or path.is_symlink()
            or not self._ledger.may_replace(LISTING, _digest(path), self._command)
        ):
            return
        with path.open("rb") as earlier:
            others = [line for line in earlier if json.loads(line)["id"] not in self._ids]
        if others and path.stat().st_mtime >= self._started:
            with self._partial.open("ab") as listing:
                listing.writelines(others)
        elif others:
            _set_aside(path, "lists other layouts")

    def _stem(self, name: str) -> str:
        """Some systems do not tell capitals apart."""
        if (stem := file_stem(name)).casefold() in self._stems:
            raise UserError(f"an earlier record has the id {name!r} too, capitals aside; give each its own")
        self._stems.add(stem.casefold())
        return stem

    def _record(self, layout: Layout) -> dict[str, Any]:
        def fields(record: Any) -> dict[str, Any]:
            given = {name: value for name, value in record if value is not None}
            pictures = {name: self._named(given[name]) for name in given.keys() & {"image", "saliency"}}
            return given | pictures | {name: fields(value) for name, value in given.items() if isinstance(value, Look)}

        record = {"id": layout.id, "domain": layout.domain, "canvas": fields(layout.canvas)}
        relations = {"relations": list(map(fields, layout.relations))} if layout.relations else {}
        left_out = {"left_out": layout.left_out} if layout.left_out else {}
        return {**record, "elements": list(map(fields, layout.elements)), **relations, **left_out}

    def _named(self, picture: Picture) -> str:
        """Relative to the listing. A crop or a computed map is kept beside it."""
        if isinstance(picture, Path):
            return Path(os.path.relpath(picture.resolve(), self.folder.resolve())).as_posix()
        name = f"pictures/{hashlib.sha256(picture).hexdigest()[:16]}.{str(Image.open(BytesIO(picture)).format).lower()}"
        with self._writing():
            is_present = (self.folder / name).is_file() and (self.folder / name).read_bytes() == picture
        if not is_present:
            self._write(name, picture, "picture")
        return name

    def _target(self, name: str) -> Path:
        if (self.folder / name).resolve() in self._inputs:
            raise UserError(f"{self.folder / name} is one of the inputs, and would be lost; choose another folder")
        return self.folder / name

    def _write(self, name: str, content: bytes, kind: FileKind) -> None:
        partial = self._target(name).with_name(_PARTIAL_FILE)
        with self._writing():
            partial.parent.mkdir(exist_ok=True)
            partial.write_bytes(content)
            self._put(partial, name, kind)

    def _put(self, partial: Path, name: str, kind: FileKind) -> None:
        path = self.folder / name
        digest = _digest(partial)
        if path.is_symlink():
            _set_aside(path)
        elif path.is_file():
            present = _digest(path)
            if present != digest and not self._ledger.may_replace(name, present, kind):
                _set_aside(path)
        self._ledger.record(digest, kind, name)
        partial.replace(path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"cannot write to {self.folder}: {error.strerror}; choose another folder") from error
