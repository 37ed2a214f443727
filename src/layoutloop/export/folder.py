"""The folder that a command writes to. Nothing lands outside it, and nothing replaces a file that was read."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Any, Self

from PIL import Image, ImageDraw, ImageFont

from layoutloop.errors import UserError
from layoutloop.export.png import render
from layoutloop.export.poster import Poster
from layoutloop.layout.pictures import Picture, encode_picture
from layoutloop.layout.records import Layout

LISTING = "layouts.jsonl"

_LEDGER = ".layoutloop-written"
_WRITERS = {"png": "png", "svg": "svg", "pptx": "slides"}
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


class OutputFolder:
    """`layouts.jsonl` appears, whole, when the block ends. If no layout was added, an earlier one stays.

    It replaces only what it once wrote itself. A file that someone made or edited is kept under another name.
    """

    def __init__(self, folder: Path, inputs: Collection[Path], *, has_listing: bool = True) -> None:
        self.folder, self._inputs, self._stems, self._added = folder, inputs, set[str](), 0
        self._partial = folder / f"{LISTING}.partial"
        if has_listing:
            self._target(LISTING)

    def __enter__(self) -> Self:
        with self._writing():
            self.folder.mkdir(parents=True, exist_ok=True)
            self._partial.unlink(missing_ok=True)
            ledger = self.folder / _LEDGER
            self._ours = set(ledger.read_text("ascii", "ignore").split()) if ledger.is_file() else set()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._added and failure is None:
            with self._writing():
                self._put(self._partial, self.folder / LISTING)
            print(self.folder / LISTING)

    def add(self, layout: Layout, poster: Poster | None, formats: Sequence[str]) -> None:
        stem = self._stem(str(layout.id)) if formats else None
        for name in formats:
            self._target(f"{stem}.{name}")
        for name in formats:  # python-pptx and the font subsetter are slow to import
            self._write(f"{stem}.{name}", getattr(import_module(f"layoutloop.export.{_WRITERS[name]}"), name)(poster))
        line = json.dumps(self._record(layout), ensure_ascii=False)
        with self._writing(), self._partial.open("a", encoding="utf-8") as listing:
            listing.write(f"{line}\n")
        self._added += 1

    def add_picture(self, name: str, picture: Image.Image) -> None:
        self._write(f"{self._stem(name)}.png", encode_picture(picture, compress_level=1))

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
        self.add_picture(name, sheet)

    def _stem(self, name: str) -> str:
        """Some systems do not tell capitals apart."""
        if (stem := file_stem(name)).casefold() in self._stems:
            raise UserError(f"an earlier record has the id {name!r} too, capitals aside; give each its own")
        self._stems.add(stem.casefold())
        return stem

    def _record(self, layout: Layout) -> dict[str, Any]:
        def fields(record: Any) -> dict[str, Any]:
            given = {name: value for name, value in record if value is not None}
            return given | {name: self._named(given[name]) for name in given.keys() & {"image", "saliency"}}

        record = {"id": layout.id, "domain": layout.domain, "canvas": fields(layout.canvas)}
        relations = {"relations": list(map(fields, layout.relations))} if layout.relations else {}
        return {**record, "elements": list(map(fields, layout.elements)), **relations}

    def _named(self, picture: Picture) -> str:
        """Relative to the listing. A crop or a computed map is kept beside it."""
        if isinstance(picture, Path):
            return Path(os.path.relpath(picture.resolve(), self.folder.resolve())).as_posix()
        name = f"pictures/{hashlib.sha256(picture).hexdigest()[:16]}.{str(Image.open(BytesIO(picture)).format).lower()}"
        if not (self.folder / name).is_file():
            self._write(name, picture)
        return name

    def _target(self, name: str) -> Path:
        if (self.folder / name).resolve() in self._inputs:
            raise UserError(f"{self.folder / name} is one of the inputs, and would be lost; choose another folder")
        return self.folder / name

    def _write(self, name: str, content: bytes) -> None:
        path = self._target(name)
        with self._writing():
            path.parent.mkdir(exist_ok=True)
            (partial := path.with_name(f"{path.name}.partial")).write_bytes(content)
            self._put(partial, path)

    def _put(self, partial: Path, path: Path) -> None:
        digest = _digest(partial)
        if path.is_file() and (present := _digest(path)) != digest and present not in self._ours:
            kept = next(
                old for number in count(1) if not (old := path.with_suffix(f".old{number}{path.suffix}")).exists()
            )
            path.rename(kept)
            print(f"{path} was made or edited by someone else, and is kept as {kept.name}", file=sys.stderr)
        with (self.folder / _LEDGER).open("a", encoding="ascii") as ledger:
            ledger.write(f"{digest}\n" * (digest not in self._ours))
        partial.replace(path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"cannot write to {self.folder}: {error.strerror}; choose another folder") from error
