"""Everything that one record gives at one size, as bytes that are ready for the output folder."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from layoutloop.export.png import render
from layoutloop.export.poster import Poster
from layoutloop.layout.pictures import Picture, encode_picture, picture_format
from layoutloop.layout.records import Layout, Record, is_font_file

# For each format, the module that has a function of that name, and the file's suffix.
WRITERS = {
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


@dataclass(frozen=True)
class Bundle:
    """`ids` are the names that it takes, its own first. `lines` are for the listing, and name some of the `files`."""

    ids: list[str]
    lines: list[str]
    files: dict[str, bytes]


def bundle(
    folder: Path,
    options: Sequence[tuple[Layout, Poster | None]],
    formats: Sequence[str],
    most_bytes: int | None = None,
    sheet: str | None = None,
) -> Bundle:
    """Writes nothing. `most_bytes` caps each PNG, JPEG and WebP file, and `sheet` names a contact sheet."""
    files: dict[str, bytes] = {}

    def named(picture: Picture) -> str:
        """Relative to the listing. A crop, a computed map or a download is kept beside it."""
        if isinstance(picture, Path):
            return relative_name(picture, folder)
        name = f"pictures/{hashlib.sha256(picture).hexdigest()[:16]}.{picture_format(picture).lower()}"
        files[name] = picture
        return name

    def font(name: Any) -> Any:
        if not isinstance(name, str):
            return list(map(font, name))
        return named(Path(name)) if is_font_file(name) else name

    def fields(record: Any) -> dict[str, Any]:
        given = {name: value for name, value in record if value is not None}
        pictures = {name: named(given[name]) for name in ("image", "saliency") if name in given}
        fonts = {name: font(given[name]) for name in ("font", "fallback") if name in given}
        inner = {name: fields(value) for name, value in given.items() if isinstance(value, Record)}
        return given | pictures | fonts | inner

    ids, lines = [str(layout.id) for layout, _ in options], []
    for layout, poster in options:
        for name in formats:
            assert poster is not None
            files[f"{file_stem(str(layout.id))}.{WRITERS[name][1]}"] = exported(poster, name, most_bytes)
        record: dict[str, Any] = {"id": layout.id, "domain": layout.domain, "canvas": fields(layout.canvas)}
        record["elements"] = list(map(fields, layout.elements))
        record |= {"relations": list(map(fields, layout.relations))} if layout.relations else {}
        record |= {"left_out": layout.left_out} if layout.left_out else {}
        record |= {"made_by": layout.made_by} if layout.made_by else {}
        lines.append(json.dumps(record, ensure_ascii=False))
    if sheet:
        files[f"{file_stem(sheet)}.png"] = _contact_sheet([poster for _, poster in options if poster])
    return Bundle([*ids, *filter(None, [sheet])], lines, files)


def exported(poster: Poster, name: str, most_bytes: int | None = None) -> bytes:
    module = WRITERS[name][0]  # python-pptx and the font subsetter are slow to import
    export = getattr(import_module(f"layoutloop.export.{module}"), name)
    return bytes(export(poster, most_bytes) if module == "png" else export(poster))


def relative_name(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()


def file_stem(name: str) -> str:
    """The name itself if every system takes it as one file's; otherwise what is harmless in it, with its hash."""
    if _PLAIN_NAME.fullmatch(name) and not _DEVICES.fullmatch(name) and len(name.encode()) <= 3 * _LONGEST_NAME:
        return name
    harmless = re.sub(r"\W+", "_", name).strip("_")[: _LONGEST_NAME // 2]
    return f"{harmless or 'id'}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _contact_sheet(posters: Sequence[Poster]) -> bytes:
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
    return encode_picture(sheet, compress_level=1)
