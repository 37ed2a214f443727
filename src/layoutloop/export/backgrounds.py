"""Opens photographs. Every step of a poster needs them, so each is decoded once."""

from collections import deque
from functools import lru_cache
from pathlib import Path

from PIL import Image

from layoutloop.layout.pictures import Picture, file_state, open_picture

_RESAMPLED = deque[tuple[Image.Image, object, object, Image.Image]](maxlen=3)


def open_background(picture: Picture) -> Image.Image:
    """In RGB. It is shared, so change only a copy."""
    return _decoded(picture, picture.read_bytes() if isinstance(picture, Path) and picture.is_file() else None)


@lru_cache(maxsize=2)
def _decoded(picture: Picture, content: bytes | None) -> Image.Image:
    return open_picture(picture)


def open_element(picture: Picture) -> Image.Image:
    """As it is: in RGBA only if some of it is clear. It is shared too."""
    return _decoded_element(picture, *file_state(picture))


@lru_cache(maxsize=8)
def _decoded_element(picture: Picture, *_state: int) -> Image.Image:
    opened = open_picture(picture, "RGBA")
    return opened.convert("RGB") if opened.getchannel("A").getextrema()[0] == 255 else opened


def resampled(picture: Image.Image, size: tuple[int, int], edges: tuple[float, float, float, float]) -> Image.Image:
    """That part of it. Choosing an ink, checking and drawing all ask for the same, so the last few are kept."""
    for known, *key, result in _RESAMPLED:
        if known is picture and key == [size, edges]:
            return result
    result = picture.resize(size, Image.Resampling.LANCZOS, edges)
    if picture.mode == "RGB":
        _RESAMPLED.append((picture, size, edges, result))
    return result
