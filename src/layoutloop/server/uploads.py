"""Reads the files that are dropped on the page: pictures, ads and feeds. None stays on the disk."""

import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from layoutloop.adapting.contents import is_cutout
from layoutloop.adapting.parts import restyled, style_of
from layoutloop.adapting.template import read_ad
from layoutloop.errors import UserError
from layoutloop.export.backgrounds import open_element
from layoutloop.export.bundles import file_stem
from layoutloop.feeds.ads import needed_texts, with_frames
from layoutloop.feeds.feed import BadRow, Feed, columns_in
from layoutloop.layered.files import format_of
from layoutloop.layout.csv_files import column_name, rows_or_errors
from layoutloop.layout.photographs import with_picture
from layoutloop.layout.pictures import UnreadablePicture, encode_picture, picture_format, stored_size
from layoutloop.layout.records import PHOTO, TEXT, Element, Layout, is_font_file
from layoutloop.layout.text_files import open_text
from layoutloop.server import limits, schemas

# A design travels with its pictures, in every request.
_MOST_PIXELS, _MOST_BYTES = 8_000_000, 4_000_000
_IN_BROWSERS = ("PNG", "JPEG", "MPO", "WEBP", "SVG")


def _lighter(picture: bytes) -> bytes:
    """Itself, if it is small and a browser shows it."""
    opened, name = open_element(picture), picture_format(picture)
    scale = min(math.sqrt(_MOST_PIXELS / math.prod(opened.size)), 1)
    if name == "SVG" or (name in _IN_BROWSERS and scale == 1 and len(picture) <= _MOST_BYTES):
        return picture
    smaller = opened.resize((math.ceil(scale * opened.width), math.ceil(scale * opened.height)))
    return encode_picture(smaller, "JPEG" if smaller.mode == "RGB" else "WEBP", quality=92)


def picture(image: bytes) -> schemas.PictureOut:
    return schemas.PictureOut(image=_lighter(image), is_cutout=is_cutout(Element(label=PHOTO, image=image)))


@contextmanager
def _on_disk(upload: schemas.Upload) -> Iterator[Path]:
    """The readers take paths. Their messages then name the file as its user knows it."""
    with TemporaryDirectory() as folder:
        name = Path(upload.name)
        path = Path(folder, file_stem(name.stem) + re.sub(r"[^\w.]", "", name.suffix[:9]))
        path.write_bytes(upload.file)
        try:
            yield path
        except UserError as error:
            raise UserError(str(error).replace(str(path), upload.name)) from error


def ad(upload: schemas.Upload) -> tuple[Layout, list[str]]:
    """With what could not be read of it."""
    with _on_disk(upload) as path:
        if not (kind := format_of(path)):
            raise UserError(f"{path} is no .pptx or .psd file; save the ad as one")
        try:
            pixels = sum(map(math.prod, _layer_sizes(path) if kind == "psd" else _picture_sizes(path)))
        except UserError:
            raise
        except Exception:  # the reader meets the same damage, and names it
            pixels = 0
        if pixels > limits.PICTURE_PIXELS:
            raise UserError(f"{path} has over {limits.PICTURE_PIXELS:,} pixels in all; save the ad alone, and smaller")
        design, remarks = read_ad(path)
    design, elements = with_frames(design)[0], []
    for one in design.elements:
        # A slide that layoutloop exported remembers its record, which may name files.
        if isinstance(image := one.image, Path):
            raise UserError(f"{upload.name} links to a picture; put the picture inside it")
        if is_font_file(font := style_of(one).font or "") or any(map(is_font_file, style_of(one).fallback or ())):
            one = restyled(one, font=Path(font).stem.replace(".", " "), fallback=None)
        elements.append(with_picture(one, image and _lighter(image)))
    return design.model_copy(update={"elements": tuple(elements)}), remarks


def _layer_sizes(path: Path) -> list[tuple[int, int]]:
    """No pixel is decoded."""
    from psd_tools import PSDImage

    document = PSDImage.open(path)
    return [document.size, *(one.size for one in document.descendants() if one.is_visible() and not one.is_group())]


def _picture_sizes(path: Path) -> Iterator[tuple[int, int]]:
    """Once for each shape that shows it, since the reader decodes it so often. A metafile is only named."""
    from pptx import Presentation

    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > limits.UNPACKED_BYTES:
            raise UserError(f"{path} has over {limits.UNPACKED_BYTES:,} bytes when unpacked; scale its pictures down")
    deck = Presentation(str(path))
    unused = {one.part for master in deck.slide_masters for one in master.slide_layouts if not one.used_by_slides}
    for part in (one for one in deck.part.package.iter_parts() if one not in unused):
        for key in re.findall(rb':embed="([^"]+)"', part.blob):
            with suppress(UnreadablePicture, KeyError, ValueError):
                picture = part.related_part(key.decode()).blob
                if (name := picture_format(picture)) not in (*limits.PICTURE_FORMATS, "WMF"):
                    raise UserError(f"{path} holds a picture in {name}; replace it with a PNG or a JPEG")
                yield stored_size(picture) if name != "WMF" else (0, 0)


def feed(asked: schemas.FeedRequest) -> schemas.FeedOut:
    """Each place is filled by itself, so that a bad cell leaves the rest of its row to be mended from."""
    places = [Element(id=name, label=TEXT, role=one.role, text=one.text) for name, one in asked.texts.items()]
    with _on_disk(asked) as path:
        table = _table(path, [*(one.text or "" for one in places), *asked.pictures.values()])
        needed, rows = needed_texts(places, path, Path("the design")), dict[int, schemas.Row]()
        parts = [{"id": one.id, "text": one.text, "optional": one.id not in needed} for one in places]
        parts += [{"id": name, "image": pattern} for name, pattern in asked.pictures.items()]
        for part in (one for one in parts if columns_in([one.get("text"), one.get("image")])):
            part |= {"role": own.role} if (own := asked.texts.get(name := str(part["id"]))) else {}
            for place, brief in Feed(path, Path("the design"), {"canvas": {}, "elements": [part]}, is_ad=True):
                is_bad, line = isinstance(brief, BadRow), int(place.rpartition(" ")[2])
                row = rows.setdefault(line, _row(line, table.get(line, {})))
                filled: dict[str, Any] = next(iter(() if is_bad else brief["elements"]), {})
                row.cells[name] = filled.get("text") or _file_name(filled.get("image", ""))
                row.errors |= {name: str(brief).removeprefix(f"{place}: ")} if is_bad else {}
    return schemas.FeedOut(columns=[*filter(None, next(iter(table.values())))], rows=list(rows.values()))


def _row(line: int, cells: dict[str, str]) -> schemas.Row:
    key = sha256(repr(cells or line).encode()).hexdigest()[:16]
    return schemas.Row(line=line, id=cells.get("id") or cells.get("sku") or None, key=key, cells={}, errors={})


def _table(path: Path, patterns: list[str]) -> dict[int, dict[str, str]]:
    """Its readable rows, by line. Where the patterns name none, the header is the first line of several cells."""
    with open_text(path) as file:
        lines = [[*filter(None, map(column_name, re.split("[,;\t]", line)))] for line in islice(file, 3)]
    first = next((one for one in lines if len(one) > 1), lines[0] if lines else [])
    signs = (named := columns_in(patterns)) or [name for name in first if first.count(name) == 1] or ["headline"]
    rows = dict(islice(rows_or_errors(path, signs, (), "those that the design names"), limits.ROWS + 1))
    if not (sound := {line: row for line, row in rows.items() if isinstance(row, dict)}):
        raise UserError(f"{path} has no row under its header; give it one for each poster")
    if len(rows) > limits.ROWS:
        raise UserError(f"{path} has over {limits.ROWS} rows; split it, or use `layoutloop generate`")
    letters = sum(len(row.get(name, "")) for row in sound.values() for name in named)
    if letters * "".join(patterns).count("{") > limits.BODY_BYTES:
        raise UserError(f"{path} has far more text than posters hold; name only columns with short cells")
    return sound


def _file_name(picture: str | Path) -> str:
    """Of a path or an address. The server opens neither."""
    return Path(str(picture).partition("?")[0]).name[: limits.NAME_LENGTH]
