"""A picture's bytes inside JSON, as a data URI."""

import re
from base64 import b64decode, b64encode
from contextlib import suppress

from layoutloop.layout.pictures import UnreadablePicture, picture_format

_START = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
_SUBTYPES = {"SVG": "svg+xml", "MPO": "jpeg"}


def is_data_uri(value: object) -> bool:
    return isinstance(value, str) and _START.match(value) is not None


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def to_data_uri(picture: bytes) -> str:
    media_type = "application/octet-stream"
    with suppress(UnreadablePicture):
        name = picture_format(picture)
        media_type = f"image/{_SUBTYPES.get(name, name.lower())}"
    return data_uri(picture, media_type)


def from_data_uri(uri: str) -> bytes:
    """The content decides the picture's format, whatever media type is stated."""
    try:
        return b64decode("".join(uri.partition(",")[2].split()), validate=True)
    except ValueError:
        raise ValueError("its data URI is not valid base64; encode the picture again") from None
