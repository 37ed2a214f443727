"""Lets Pillow open an SVG file, which resvg draws. The file may refer to nothing outside itself."""

import math
import re
from base64 import b64decode
from functools import lru_cache
from importlib.metadata import distribution
from io import BytesIO
from typing import Any
from xml.etree import ElementTree

from PIL import Image, ImageFile
from resvg_py import svg_to_bytes

_MOST_BYTES, _MOST_ELEMENTS, _MOST_EMBEDDED_PIXELS = 10_000_000, 20_000, 40_000_000
# Whatever size the file states, it is drawn with this many pixels, unless a side would be longer than this.
_PIXELS, _LONGEST_SIDE = 2048**2, 4096
_PIXELS_A_UNIT = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "em": 16}
_LENGTH = re.compile(rf"\s*([\d.]+(?:[eE][-+]?\d+)?)({'|'.join(_PIXELS_A_UNIT)})\s*")
_EMBEDDED = re.compile(r"data:image/(?:png|jpe?g|gif|webp);base64,(.*)", re.DOTALL)


class SvgImageFile(ImageFile.ImageFile):
    format = "SVG"

    def _open(self) -> None:
        assert self.fp is not None
        content = self.fp.read(_MOST_BYTES + 1)
        if b"<svg" not in content and b":svg" not in content:
            raise SyntaxError("not an SVG file")  # by which Pillow knows to try its next format
        self._source, self._size = _prepared(content)
        self._mode = "RGBA"

    def load(self) -> Any:
        if self._source:
            self.im, self._source = _drawn(self._source).copy().im, ""
        return Image.Image.load(self)


def register_svg_opener() -> None:
    Image.register_open("SVG", SvgImageFile, lambda start: start.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"<", b""))


@lru_cache(maxsize=4)
def _prepared(content: bytes) -> tuple[str, tuple[int, int]]:
    """The checked document, at the size at which it is drawn, and that size."""
    if len(content) > _MOST_BYTES:
        raise ValueError(f"an SVG may have at most {_MOST_BYTES:,} bytes")
    try:  # Illustrator writes entities, which defusedxml refuses. Expat limits their growth, and reads no file.
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise ValueError(f"its SVG is broken: {error}") from error
    if _local(root.tag) != "svg":
        raise SyntaxError("not an SVG file")
    elements = list(root.iter())
    if len(elements) > _MOST_ELEMENTS:
        raise ValueError(f"an SVG may have at most {_MOST_ELEMENTS:,} elements")
    if sum(map(_embedded_pixels, elements)) > _MOST_EMBEDDED_PIXELS:
        raise ValueError(f"the pictures in an SVG may have at most {_MOST_EMBEDDED_PIXELS:,} pixels")
    width, height = _stated_size(root)
    scale = min(math.sqrt(_PIXELS / width / height), _LONGEST_SIDE / max(width, height))
    size = max(round(scale * width), 1), max(round(scale * height), 1)
    root.attrib.setdefault("viewBox", f"0 0 {width} {height}")
    root.attrib.update(width=str(size[0]), height=str(size[1]))
    # A size in the root's style would overrule its attributes.
    root.set("style", re.sub(r"(?<![\w-])(width|height)\s*:[^;]*;?", "", root.get("style", "")))
    return ElementTree.tostring(root, "unicode"), size


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _embedded_pixels(element: ElementTree.Element) -> int:
    """resvg would read a linked picture from the disk, and leave out other things without a word."""
    tag, pixels = _local(element.tag), 0
    for link in (value for name, value in element.items() if _local(name) == "href" and tag != "a"):
        if embedded := _EMBEDDED.fullmatch(link):
            pixels += math.prod(
                Image.open(BytesIO(b64decode(embedded[1])), formats=("PNG", "JPEG", "GIF", "WEBP")).size
            )
        elif tag == "image" or not re.fullmatch(r"#[^/\\]*", link):
            raise ValueError(f"the SVG links to {link[:40]!r}, and may hold only shapes, text and embedded bitmaps")
    return pixels


def _stated_size(root: ElementTree.Element) -> tuple[float, float]:
    lengths = [_LENGTH.fullmatch(root.get(side, "")) for side in ("width", "height")]
    sides = [float(length[1]) * _PIXELS_A_UNIT[length[2]] for length in lengths if length]
    if len(sides) < 2:
        sides = [float(number) for number in root.get("viewBox", "").replace(",", " ").split()[2:]]
    if len(sides) != 2 or not all(1e-9 < side < 1e12 for side in sides):
        raise ValueError("the SVG needs a viewBox, or a width and a height")
    return sides[0], sides[1]


@lru_cache(maxsize=4)
def _drawn(source: str) -> Image.Image:
    """Text in a font that is not installed would vanish, so the generic families are ones that matplotlib carries."""
    has_text = re.search(r"[<:]text\b", source) is not None
    built_in = str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf"))
    content = svg_to_bytes(
        source,
        dpi=96,
        skip_system_fonts=not has_text,
        font_dirs=[built_in] if has_text else None,
        font_family="DejaVu Sans",
        sans_serif_family="DejaVu Sans",
        serif_family="DejaVu Serif",
        monospace_family="DejaVu Sans Mono",
    )
    image = Image.open(BytesIO(content)).convert("RGBA")
    if image.getbbox() is None:
        raise ValueError("the SVG draws nothing")
    return image
