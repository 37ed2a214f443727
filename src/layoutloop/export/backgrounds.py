"""Opens a canvas's picture. Every step of a poster needs it, so it is decoded once."""

from functools import lru_cache
from pathlib import Path

from PIL import Image

from layoutloop.layout.pictures import Picture, open_picture


def open_background(picture: Picture) -> Image.Image:
    """In RGB. It is shared, so change only a copy."""
    return _decoded(picture, picture.read_bytes() if isinstance(picture, Path) and picture.is_file() else None)


@lru_cache(maxsize=2)  # a photograph and its crop
def _decoded(picture: Picture, content: bytes | None) -> Image.Image:
    return open_picture(picture)


@lru_cache(maxsize=32)
def open_draft(picture: Picture) -> Image.Image:
    """A small one that candidates share."""
    return open_picture(picture)
