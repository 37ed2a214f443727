"""Opens the pictures that records refer to: files, or bytes from a table."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile
from pillow_heif import register_heif_opener

from layoutloop.errors import UserError
from layoutloop.layout.srgb import in_srgb
from layoutloop.layout.svg_plugin import register_svg_opener

Picture = Path | bytes

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".avif", ".heic", ".heif")
MOST_PIXELS = 80_000_000
# A JPEG can be decoded at half its size, and so may have four times as many.
_JPEG_REDUCTION = 2

QUARTER_TURNS = {5, 6, 7, 8}

# By EXIF's orientation: what turns the upright picture back into the stored one.
_TO_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}

register_heif_opener()
register_svg_opener()


class UnreadablePicture(UserError):
    def __init__(self, message: str, cause: str = "", advice: str = "") -> None:
        super().__init__(message)
        self.cause, self.advice = cause, advice


def _header(file: IO[bytes]) -> Image.Image:
    """Pillow's own limit on pixels is lower than ours for a JPEG, and higher for the rest."""
    is_jpeg = file.read(3) == b"\xff\xd8\xff"
    file.seek(0)
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        image = JpegImageFile(file) if is_jpeg else Image.open(file)
    if image.width * image.height > MOST_PIXELS * (_JPEG_REDUCTION**2 if is_jpeg else 1):
        raise Image.DecompressionBombError
    return image


@contextmanager
def _opened(picture: Picture) -> Iterator[Image.Image]:
    try:
        # Given a path, Pillow maps an uncompressed TIFF into memory, and garbles one that is turned.
        with (
            BytesIO(picture) if isinstance(picture, bytes) else Path(picture).open("rb") as file,
            _header(file) as image,
        ):
            if image.mode in ("I", "F"):
                raise ValueError("its levels have no known range")
            yield image
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError) as error:
        name = "a stored picture" if isinstance(picture, bytes) else f"the picture {picture}"
        cause = "not a picture" if isinstance(error, UnidentifiedImageError) else str(error)
        advice = "correct its path" if getattr(error, "filename", None) else "save it again as PNG or JPEG"
        if isinstance(error, Image.DecompressionBombError):
            cause = f"it has over {MOST_PIXELS:,} pixels"
            advice = f"scale it down to that, or to a JPEG of at most {MOST_PIXELS * _JPEG_REDUCTION**2:,}"
        raise UnreadablePicture(f"cannot read {name} ({cause}); {advice}", cause, advice) from error


def _orientation(image: Image.Image) -> int:
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(orientation) if orientation in range(1, 9) else 1


def _turns_itself(image: Image.Image) -> bool:
    """Pillow gives a TIFF's size and pixels upright, and drops its orientation once it has loaded them."""
    return image.format == "TIFF"


def picture_size(picture: Picture) -> tuple[int, int]:
    """Width and height as a viewer shows them. Every candidate asks, so a file's are kept until it changes."""
    return _file_size(picture, *state) if (state := file_state(picture)) else _size(picture)


def file_state(picture: Picture) -> tuple[int, ...]:
    """It changes with the file. Empty for what is no file."""
    stat = picture.stat() if isinstance(picture, Path) and picture.is_file() else None
    return (stat.st_ino, stat.st_ctime_ns, stat.st_size) if stat else ()


@lru_cache(maxsize=16)
def _file_size(path: Picture, *_state: int) -> tuple[int, int]:
    return _size(path)


def _size(picture: Picture) -> tuple[int, int]:
    with _opened(picture) as image:
        turned = _orientation(image) in QUARTER_TURNS and not _turns_itself(image)
        return (image.height, image.width) if turned else image.size


def pictures_in(folder: Path) -> list[Path]:
    """With those of its subfolders, and without hidden files."""
    if not folder.is_dir():
        raise UserError(f"{folder} is no folder; name one that holds the pictures")
    found = (path for path in folder.rglob("*") if path.suffix.lower() in PICTURE_SUFFIXES and not path.is_dir())
    if not (shown := [path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts)]):
        raise UserError(f"{folder} holds no picture; they must be files such as .jpg, .png or .webp")
    return sorted(shown)


def picture_id(path: Path, folder: Path) -> str:
    """Its path in the folder, without the suffix."""
    return path.relative_to(folder).with_suffix("").as_posix()


def picture_format(picture: Picture) -> str:
    """Pillow's name for it, such as PNG."""
    with _opened(picture) as image:
        return str(image.format)


def stored_size(picture: Picture) -> tuple[int, int]:
    """Width and height before EXIF turns it. Only the file's header is read."""
    with _opened(picture) as image:
        turned = _turns_itself(image) and _orientation(image) in QUARTER_TURNS
        return (image.height, image.width) if turned else image.size


def picture_orientation(picture: Picture) -> int:
    """EXIF's number, from 1 to 8. With 1, the picture is shown as it is stored."""
    with _opened(picture) as image:
        return _orientation(image)


def open_picture(picture: Picture, mode: str = "RGB", *, upright: bool = True) -> Image.Image:
    """In 8 bits, and in sRGB unless it is a mask, whose mode is L.

    Unless `mode` keeps it, transparency is white in a picture and black in a mask. A JPEG of over `MOST_PIXELS`
    comes at half of its `picture_size`.
    """
    with _opened(picture) as stored:
        if stored.width * stored.height > MOST_PIXELS:
            stored.draft(None, (stored.width // _JPEG_REDUCTION, stored.height // _JPEG_REDUCTION))
        image = ImageOps.exif_transpose(stored) if upright else stored
        if not upright and _turns_itself(stored) and (orientation := _orientation(stored)) in _TO_STORED:
            image = stored.transpose(_TO_STORED[orientation])
        if image.mode.startswith("I;16"):  # Pillow's own conversion clips at 255
            levels = np.asarray(image)
            is_8_bit_mask = mode == "L" and levels.max() <= 255
            image = Image.fromarray((levels if is_8_bit_mask else levels >> 8).astype(np.uint8))
            image.info["icc_profile"] = None if mode == "L" else stored.info.get("icc_profile")
        if mode != "L":
            image = in_srgb(image)
        if image.has_transparency_data and mode != "RGBA":
            ground = Image.new("RGBA", image.size, "black" if mode == "L" else "white")
            image = Image.alpha_composite(ground, image.convert("RGBA"))
        image = image.convert(mode)
        # A segmentation mask is often saved with the levels 0 and 1.
        return image.point(lambda level: 255 * level) if mode == "L" and image.getextrema()[1] == 1 else image


def picture_bytes(picture: Picture) -> bytes:
    return picture.read_bytes() if isinstance(picture, Path) else picture


def encode_picture(image: Image.Image, file_format: str = "PNG", **options: Any) -> bytes:
    buffer = BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()
