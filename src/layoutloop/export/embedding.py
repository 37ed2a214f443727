"""What the editable formats share: pictures as small files, and names that XML can hold."""

import re
from collections.abc import Sequence

from PIL import Image

from layoutloop.layout.pictures import encode_picture

_NOT_XML = re.compile("[\x00-\x1f\ufffe\uffff]")
# Room to enlarge a picture in an editor.
_SPARE_RESOLUTION = 2
_FEW_COLOURS = 4096


def embedded(picture: Image.Image, shown: Sequence[float]) -> tuple[bytes, str]:
    """The file and its media type, for a picture that is shown at that size. JPEG would blur flat artwork."""
    picture = picture.copy()
    picture.thumbnail([max(_SPARE_RESOLUTION * side, 1) for side in shown], Image.Resampling.LANCZOS)  # type: ignore[arg-type]
    if picture.mode == "RGBA" or picture.getcolors(_FEW_COLOURS):
        return encode_picture(picture), "image/png"
    return encode_picture(picture, "JPEG", quality=92, subsampling=0), "image/jpeg"


def xml_name(name: str) -> str:
    return _NOT_XML.sub(" ", name)
