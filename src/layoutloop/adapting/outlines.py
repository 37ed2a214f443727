"""What the record holds only as pixels, a free-form frame or a shadow, for another photograph or another size."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.export.backgrounds import open_element
from layoutloop.layout.geometry import from_boxes
from layoutloop.layout.pictures import encode_picture, picture_size
from layoutloop.layout.records import NO_STYLE, Element

_LONGEST_SHADOW = 512  # pixels


def is_free_form(element: Element) -> bool:
    """A photograph whose clear parts are the shape of its frame."""
    style = element.style or NO_STYLE
    is_framed = element.role == "photo" and style.fit != "contain" and not style.trim
    return is_framed and element.image is not None and open_element(element.image).mode == "RGBA"


def in_form_of(own: Element, photo: Element) -> Element:
    """The cropped photograph, cut to the shape that the ad's has."""
    assert photo.box is not None
    size = max(round(photo.box[2]), 1), max(round(photo.box[3]), 1)
    picture = _shown(photo, size).convert("RGB")
    picture.putalpha(_shown(own, size).getchannel("A"))
    return _with_picture(photo, picture).model_copy(update={"faces": None, "focus": None})


def sliced(shadow: Element, placed: Element, corner: float, scale: float) -> Element:
    """`placed`, with the shadow's middle stretched. Its corners, `corner` pixels long in the ad, only scale."""
    assert shadow.box is not None
    assert placed.box is not None
    old, new = np.array(shadow.box[2:]), np.array(placed.box[2:])
    if min(old.min(), new.min()) < 1 or np.allclose(scale * old, new, rtol=0.02):
        return placed
    corner, zoom = min(corner, old.min() / 2, new.min() / 2 / scale), min(_LONGEST_SHADOW / max(*old, *new), 1)
    pixels = np.asarray(_shown(shadow, (int(zoom * old[0]) + 1, int(zoom * old[1]) + 1)))

    def sources(axis: int) -> NDArray[np.int_]:
        stops = (0, scale * corner, new[axis] - scale * corner, new[axis])
        places = np.linspace(0, new[axis], int(zoom * new[axis]) + 1)
        return (zoom * np.interp(places, stops, (0, corner, old[axis] - corner, old[axis]))).astype(int)

    return _with_picture(placed, Image.fromarray(pixels[np.ix_(sources(1), sources(0))]))


def _shown(element: Element, size: tuple[int, int]) -> Image.Image:
    assert element.image is not None
    picture, crop = open_element(element.image), (element.style or NO_STYLE).crop
    whole = picture_size(element.image)
    edges = from_boxes(crop or (0, 0, *whole))[0].clip(0, np.tile(whole, 2)) * picture.width / whole[0]
    return picture.resize(size, Image.Resampling.LANCZOS, tuple(edges.tolist()))


def _with_picture(element: Element, picture: Image.Image) -> Element:
    style = (element.style or NO_STYLE).model_copy(update={"crop": (0, 0, *picture.size)})
    return element.model_copy(update={"image": encode_picture(picture, compress_level=1), "style": style})
