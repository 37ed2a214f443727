"""Opens the pictures that records refer to: files, or bytes from a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from layoutloop.errors import UserError

Picture = Path | bytes

MOST_PIXELS = 80_000_000

QUARTER_TURNS = {5, 6, 7, 8}


class UnreadablePicture(UserError):
    pass


@contextmanager
def _opened(picture: Picture) -> Iterator[Image.Image]:
    try:
        with Image.open(BytesIO(picture) if isinstance(picture, bytes) else picture) as image:
            if image.mode in ("I", "F"):
                raise ValueError("its levels have no known range")
            if image.width * image.height > MOST_PIXELS:
                raise ValueError(f"it has over {MOST_PIXELS:,} pixels")
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        name = "a stored picture" if isinstance(picture, bytes) else f"the picture {picture}"
        cause = "not a picture" if isinstance(error, UnidentifiedImageError) else error
        raise UnreadablePicture(
            f"cannot read {name} ({cause}); correct its path, or save it again as PNG or JPEG"
        ) from error


def picture_size(picture: Picture) -> tuple[int, int]:
    """Width and height as a viewer shows them."""
    with _opened(picture) as image:
        turned = image.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS
        return (image.height, image.width) if turned else image.size


def stored_size(picture: Picture) -> tuple[int, int]:
    """Width and height before EXIF turns it. Only the file's header is read."""
    with _opened(picture) as image:
        return image.size


def picture_orientation(picture: Picture) -> int:
    """EXIF's number, from 1 to 8. With 1, the picture is shown as it is stored."""
    with _opened(picture) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        return int(orientation) if orientation in range(1, 9) else 1


def open_picture(picture: Picture, mode: str = "RGB", *, upright: bool = True) -> Image.Image:
    """In 8 bits. Unless `mode` keeps it, transparency is white in a picture and black in a mask."""
    with _opened(picture) as stored:
        image = ImageOps.exif_transpose(stored) if upright else stored
        if image.mode.startswith("I;16"):  # Pillow's own conversion clips at 255
            levels = np.asarray(image)
            is_8_bit_mask = mode == "L" and levels.max() <= 255
            image = Image.fromarray((levels if is_8_bit_mask else levels >> 8).astype(np.uint8))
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
