"""Opens photographs. Every step of a poster needs them, so each is decoded once."""

from functools import lru_cache
from pathlib import Path

from PIL import Image

from layoutloop.layout.pictures import Picture, open_picture


def open_background(picture: Picture) -> Image.Image:
    """In RGB. It is shared, so change only a copy."""
    return _decoded(picture, picture.read_bytes() if isinstance(picture, Path) and picture.is_file() else None)


@lru_cache(maxsize=2)
def _decoded(picture: Picture, content: bytes | None) -> Image.Image:
    return open_picture(picture)


def open_element(picture: Picture) -> Image.Image:
    """As it is: in RGBA only if some of it is clear. It is shared too."""
    return _decoded_element(
        picture, picture.stat().st_mtime_ns if isinstance(picture, Path) and picture.is_file() else 0
    )


@lru_cache(maxsize=8)
def _decoded_element(picture: Picture, changed: int) -> Image.Image:
    opened = open_picture(picture, "RGBA")
    return opened.convert("RGB") if opened.getchannel("A").getextrema()[0] == 255 else opened


@lru_cache(maxsize=32)
def open_draft(picture: Picture) -> Image.Image:
    """A small one that candidates share."""
    return open_picture(picture)
