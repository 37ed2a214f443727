"""What the editable formats share: pictures as small files, and names that XML can hold."""

import re

from PIL import Image

from layoutloop.export.poster import Photo
from layoutloop.layout.pictures import encode_picture

_NOT_XML = re.compile("[\x00-\x1f\ufffe\uffff]")
# Room to enlarge a picture in an editor.
_SPARE_RESOLUTION = 2


def embedded(photo: Photo) -> tuple[bytes, str]:
    """The file and its media type."""
    picture = photo.picture.copy()
    picture.thumbnail([max(_SPARE_RESOLUTION * side, 1) for side in photo.box[2:]], Image.Resampling.LANCZOS)  # type: ignore[arg-type]
    if picture.mode == "RGBA":
        return encode_picture(picture), "image/png"
    return encode_picture(picture, "JPEG", quality=92, subsampling=0), "image/jpeg"


def xml_name(name: str) -> str:
    return _NOT_XML.sub(" ", name)
