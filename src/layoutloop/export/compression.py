"""Encodes sRGB pixels as PNG, JPEG or WebP, at the best quality that fits a cap on the file's size."""

import struct
import zlib
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from io import BytesIO
from typing import Any

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from layoutloop.errors import UserError
from layoutloop.layout.pictures import encode_picture

_BEST_QUALITY, _WORST_QUALITY = 92, 20
# Full chroma keeps coloured type sharp. Under this quality, its bytes are better spent on the rest.
_FULL_CHROMA_QUALITY = 70
_PALETTE_SIZE = 256
_EXIF_INCHES, _EXIF_SRGB = 2, 1
_PNG_RGB, _PNG_UP_FILTER, _PNG_METRES, _METRES_AN_INCH = 2, 2, 1, 0.0254


def encode_png(picture: Image.Image, dpi: float | None, most_bytes: int | None) -> bytes:
    """Lossless if that fits, and otherwise with a dithered palette."""
    content = _quick_png(picture, dpi)
    if most_bytes is None or len(content) <= most_bytes:
        return content
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"sRGB", b"\0")
    options = {"pnginfo": chunks, **_density(dpi)}
    if len(lossless := encode_picture(picture, optimize=True, **options)) <= most_bytes:
        return lossless
    settled = 1 + picture.width * picture.height // 50  # k-means ends once fewer pixels than this change their colour
    palette = picture.quantize(_PALETTE_SIZE, Image.Quantize.MAXCOVERAGE, kmeans=settled)
    content = encode_picture(picture.quantize(palette=palette), optimize=True, **options)
    if len(content) > most_bytes:
        raise _too_large("PNG", min(len(content), len(lossless)), most_bytes, "raise the cap, or export jpeg or webp")
    return content


def _quick_png(picture: Image.Image, dpi: float | None) -> bytes:
    """Each row is stored as its difference from the one above. Pillow tries every filter, which takes twice as long."""
    rows = np.asarray(picture.convert("RGB")).reshape(picture.height, -1)
    filtered = np.insert(rows, 0, _PNG_UP_FILTER, axis=1)
    filtered[1:, 1:] -= rows[:-1]
    chunks = {b"IHDR": struct.pack(">2I5B", *picture.size, 8, _PNG_RGB, 0, 0, 0), b"sRGB": b"\0"}
    if dpi:
        chunks[b"pHYs"] = struct.pack(">2IB", *2 * [round(dpi / _METRES_AN_INCH)], _PNG_METRES)
    chunks |= {b"IDAT": zlib.compress(filtered.data, level=1), b"IEND": b""}
    file = BytesIO()
    file.write(b"\x89PNG\r\n\x1a\n")
    for name, content in chunks.items():
        PngImagePlugin.putchunk(file, name, content)
    return file.getvalue()


def encode_jpeg(picture: Image.Image, dpi: float | None, most_bytes: int | None) -> bytes:
    def encode(quality: int) -> bytes:
        subsampling = "4:4:4" if quality >= _FULL_CHROMA_QUALITY else "4:2:0"
        options = {"exif": _exif(dpi), **_density(dpi)}
        return encode_picture(picture, "JPEG", quality=quality, subsampling=subsampling, optimize=True, **options)

    return _best_that_fits("JPEG", encode, most_bytes)


def encode_webp(picture: Image.Image, dpi: float | None, most_bytes: int | None) -> bytes:
    return _best_that_fits(
        "WebP", lambda quality: encode_picture(picture, "WEBP", quality=quality, exif=_exif(dpi)), most_bytes
    )


def _best_that_fits(name: str, encode: Callable[[int], bytes], most_bytes: int | None) -> bytes:
    encode = cache(encode)
    if most_bytes is None or len(encode(_BEST_QUALITY)) <= most_bytes:
        return encode(_BEST_QUALITY)
    qualities = range(_BEST_QUALITY, _WORST_QUALITY - 1, -1)
    place = bisect_left(qualities, True, key=lambda quality: len(encode(quality)) <= most_bytes)
    if place == len(qualities):
        raise _too_large(name, len(encode(_WORST_QUALITY)), most_bytes, "raise the cap, or choose a smaller size")
    return encode(qualities[place])


def _too_large(name: str, smallest: int, most_bytes: int, cure: str) -> UserError:
    return UserError(f"the smallest {name} has {smallest:,} bytes, and the cap is {most_bytes:,}; {cure}")


def _density(dpi: float | None) -> dict[str, Any]:
    return {"dpi": (dpi, dpi)} if dpi else {}


def _exif(dpi: float | None) -> bytes:
    """It names the colour space in a few bytes, where a profile would take hundreds from the cap."""
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: _EXIF_SRGB}
    if dpi:
        exif[ExifTags.Base.XResolution] = exif[ExifTags.Base.YResolution] = float(dpi)
        exif[ExifTags.Base.ResolutionUnit] = _EXIF_INCHES
    return exif.tobytes()
