"""Contact sheets: many layouts on one picture. The PNG also holds its titles, captions and colours as text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Layout
from layoutloop.render.blocks import BRIGHT, Palette, colour_of, draw_blocks
from layoutloop.store.atomic import write_bytes

COLUMNS = 8
FINISHED_TITLE = "finished posters by {}"
_CELL, _PAD, _CAPTION = 200, 10, 18
_FINISHED_CELL = 2 * _CELL + _PAD
_TEXT_KEY = "rows"


@dataclass(frozen=True)
class Finished:
    """A poster, in place of its layout's boxes."""

    id: str | None
    picture: Image.Image


Cell = tuple[Layout | Finished, str]


def _picture(shown: Layout | Finished, side: int, colours: Palette) -> Image.Image:
    width, height = shown.picture.size if isinstance(shown, Finished) else (shown.canvas.width, shown.canvas.height)
    scale = side / max(width, height)
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    large = (
        shown.picture
        if isinstance(shown, Finished)
        else draw_blocks(shown, (3 * size[0], 3 * size[1]), colours=colours)
    )
    return large.resize(size, Image.Resampling.LANCZOS)


def _colours(cells: Sequence[Cell]) -> Palette:
    """By label, its usual colour. Where two labels would share one, the second gets a free one."""
    labels = sorted({label for shown, _ in cells if isinstance(shown, Layout) for label in shown.labels})
    usual = {label: colour_of(label, BRIGHT) for label in labels}
    free, chosen = (name for name in BRIGHT if name not in usual.values()), dict[str, str]()
    for label, name in usual.items():
        chosen[label] = next(free, name) if name in chosen.values() else name
    return {label: BRIGHT[name] for label, name in chosen.items()}


def write_sheet(path: Path, rows: Sequence[tuple[str, Sequence[Cell]]]) -> None:
    """Each row is a title, and cells with their captions. A row without cells is left out."""
    rows = [row for row in rows if row[1]]
    sides = [_FINISHED_CELL if any(isinstance(one, Finished) for one, _ in cells) else _CELL for _, cells in rows]
    width = max([2 * (_CELL + _PAD), *(len(row[1]) * (side + _PAD) for row, side in zip(rows, sides, strict=True))])
    sheet = Image.new("RGB", (width + _PAD, sum(sides) + len(rows) * (_PAD + 2 * _CAPTION) + _PAD), "#e9e9ec")
    draw, top, described = ImageDraw.Draw(sheet), _PAD, []
    for (title, cells), side in zip(rows, sides, strict=True):
        draw.text((_PAD, top), title, fill="black", font=ImageFont.load_default(14))
        placed, colours = [], _colours(cells)
        for column, (shown, caption) in enumerate(cells):
            picture, left = _picture(shown, side, colours), _PAD + column * (side + _PAD)
            x, y = left + (side - picture.width) // 2, top + _CAPTION + (side - picture.height) // 2
            sheet.paste(picture, (x, y))
            below = (left + side / 2, top + _CAPTION + side + 3)
            draw.text(below, caption, fill="#333333", font=ImageFont.load_default(11), anchor="ma")
            placed.append({"id": shown.id, "caption": caption, "box": (x, y, x + picture.width, y + picture.height)})
        legend = {label: f"#{bytes(colour).hex()}" for label, colour in colours.items()}
        described.append({"title": title, "cells": placed, "legend": legend})
        top += side + _PAD + 2 * _CAPTION
    text = PngInfo()
    text.add_text(_TEXT_KEY, json.dumps(described))
    write_bytes(path, encode_picture(sheet, pnginfo=text))


def read_sheet(content: bytes) -> list[dict[str, Any]] | None:
    """Each row's `title`, `legend` and `cells`, with an `id`, `caption` and `picture`. None if it holds no text."""
    with Image.open(BytesIO(content), formats=["PNG"]) as sheet:
        if _TEXT_KEY not in sheet.info:
            return None
        return [
            row | {"cells": [cell | {"picture": sheet.crop(cell["box"])} for cell in row["cells"]]}
            for row in json.loads(sheet.info[_TEXT_KEY])
        ]
