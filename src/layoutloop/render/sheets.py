"""Contact sheets: many layouts on one picture, for people."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Layout
from layoutloop.render.blocks import draw_blocks
from layoutloop.store.atomic import write_bytes

COLUMNS = 8
_CELL, _PAD, _CAPTION = 200, 10, 18


def write_sheet(path: Path, rows: Sequence[tuple[str, Sequence[tuple[Layout, str]]]]) -> None:
    """Each row is a title, and layouts with their captions. A row without layouts is left out."""
    rows = [row for row in rows if row[1]]
    pitch_x, pitch_y = _CELL + _PAD, _CELL + _PAD + 2 * _CAPTION
    columns = max((len(cells) for _, cells in rows), default=1)
    sheet = Image.new("RGB", (max(columns, 2) * pitch_x + _PAD, len(rows) * pitch_y + _PAD), "#e9e9ec")
    draw = ImageDraw.Draw(sheet)
    for row, (title, cells) in enumerate(rows):
        top = _PAD + row * pitch_y
        draw.text((_PAD, top), title, fill="black", font=ImageFont.load_default(14))
        for column, (layout, caption) in enumerate(cells):
            scale = _CELL / max(layout.canvas.width, layout.canvas.height)
            size = (max(round(layout.canvas.width * scale), 1), max(round(layout.canvas.height * scale), 1))
            picture = draw_blocks(layout, (3 * size[0], 3 * size[1])).resize(size, Image.Resampling.LANCZOS)
            left = _PAD + column * pitch_x
            sheet.paste(picture, (left + (_CELL - size[0]) // 2, top + _CAPTION + (_CELL - size[1]) // 2))
            below = (left + _CELL / 2, top + _CAPTION + _CELL + 3)
            draw.text(below, caption, fill="#333333", font=ImageFont.load_default(11), anchor="ma")
    write_bytes(path, encode_picture(sheet))
