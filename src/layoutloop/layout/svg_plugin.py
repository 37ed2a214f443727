"""Lets Pillow open an SVG file, which resvg draws. The file may refer to nothing outside itself."""

import math
import re
from base64 import b64decode
from collections.abc import Iterator
from copy import deepcopy
from functools import lru_cache
from importlib.metadata import distribution
from io import BytesIO
from typing import Any
from xml.etree import ElementTree

from PIL import Image, ImageFile
from resvg_py import svg_to_bytes

from layoutloop.layout.svg_styles import flatten_styles

# A key of the opened picture's `info`: the fonts that its text asks for, and that are not installed.
MISSING_FONTS = "missing_fonts"

_MOST_BYTES, _MOST_ELEMENTS, _MOST_EMBEDDED_PIXELS = 10_000_000, 20_000, 40_000_000
# Whatever size the file states, it is drawn with this many pixels, unless a side would be longer than this.
_PIXELS, _LONGEST_SIDE = 2048**2, 4096
_PIXELS_A_UNIT = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "em": 16}
_LENGTH = re.compile(rf"\s*([\d.]+(?:[eE][-+]?\d+)?)({'|'.join(_PIXELS_A_UNIT)})\s*")
_EMBEDDED = re.compile(r"data:image/(?:png|jpe?g|gif|webp);base64,(.*)", re.DOTALL)
_GENERIC_FONTS = ("sans-serif", "serif", "monospace", "cursive", "fantasy", "system-ui", "-apple-system")
# The same letter widths, which a browser takes too.
_TWINS = {"arial": "Liberation Sans", "helvetica": "Liberation Sans", "times new roman": "Liberation Serif"}
_SHAPES = ("path", "rect", "circle", "ellipse", "line", "polyline", "polygon", "image")
_SVG = "http://www.w3.org/2000/svg"
# In pixels, of the drawings that only show where text lies.
_PROBE = 600


class SvgImageFile(ImageFile.ImageFile):
    format = "SVG"

    def _open(self) -> None:
        assert self.fp is not None
        content = self.fp.read(_MOST_BYTES + 1)
        if b"<svg" not in content and b":svg" not in content:
            raise SyntaxError("not an SVG file")  # by which Pillow knows to try its next format
        self._source, self._size, self.info[MISSING_FONTS] = _prepared(content)
        self._mode = "RGBA"

    def load(self) -> Any:
        if self._source:
            self.im, self._source = _drawn(self._source).copy().im, ""
        return Image.Image.load(self)


def register_svg_opener() -> None:
    Image.register_open("SVG", SvgImageFile, lambda start: start.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"<", b""))


@lru_cache(maxsize=4)
def _prepared(content: bytes) -> tuple[str, tuple[int, int], tuple[str, ...]]:
    """The checked document, at the size at which it is drawn; that size; and its missing fonts."""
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
    flatten_styles(root)
    root.attrib.setdefault("viewBox", f"0 0 {width} {height}")
    # A size in the root's style would overrule its attributes.
    root.set("style", re.sub(r"(?<![\w-])(width|height)\s*:[^;]*;?", "", root.get("style", "")))
    if replaced := _replaced_fonts(root):
        root, width, height = _with_room_for_text(root, width, height)
    scale = min(math.sqrt(_PIXELS / width / height), _LONGEST_SIDE / max(width, height))
    size = max(round(scale * width), 1), max(round(scale * height), 1)
    root.attrib.update(width=str(size[0]), height=str(size[1]))
    return ElementTree.tostring(root, "unicode"), size, tuple(one for one in replaced if one not in _GENERIC_FONTS)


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


def _fonts_asked(element: ElementTree.Element, names: list[str]) -> Iterator[tuple[str, ...]]:
    """For each text, the names of its first font. Illustrator writes two, as in "BebasNeue-Regular, Bebas Neue"."""
    if (given := element.get("font-family", "inherit")) != "inherit":
        names = [name.strip("'\" ") for name in given.split(",")]
        names = [one for name in names for one in (name, _TWINS.get(name.lower())) if one] or ["sans-serif"]
        listed = ", ".join(name if name in _GENERIC_FONTS else f"'{name}'" for name in names)
        element.set("font-family", listed)
    texts = [element.text, *(child.tail for child in element)]
    if _local(element.tag) in ("text", "tspan", "textPath") and "".join(filter(None, texts)).strip():
        first = names[0].replace(" ", "").lower()
        own = [name for name in names if first.startswith(name.replace(" ", "").lower())]
        yield *filter(None, (_TWINS.get(name.lower()) for name in own)), *own
    for child in element:
        yield from _fonts_asked(child, names)


def _replaced_fonts(root: ElementTree.Element) -> list[str]:
    """resvg is asked for a line in each. Without generic families, it draws none for a font that it lacks."""
    if not (fonts := list(dict.fromkeys(_fonts_asked(root, ["sans-serif"])))[:_PROBE]):
        return []
    probe = ElementTree.Element("svg", xmlns=_SVG, width="20", height=str(40 * len(fonts)))
    for row, names in enumerate(fonts):
        family = ", ".join(f"'{name}'" for name in names)
        ElementTree.SubElement(probe, "text", {"y": str(40 * row + 25), "font-family": family}).text = "H"
    lines = _rendered(ElementTree.tostring(probe, "unicode"), generic="No such font")
    return [names[-1] for row, names in enumerate(fonts) if not lines.crop((0, 40 * row, 20, 40 * row + 40)).getbbox()]


def _with_room_for_text(
    root: ElementTree.Element, width: float, height: float
) -> tuple[ElementTree.Element, float, float]:
    """Another font may be wider than the drawing, which then grows. With its new width and height."""
    inner = deepcopy(root)
    inner.attrib.update(x="0", y="0", width=str(width), height=str(height), overflow="visible")
    outer = ElementTree.Element(root.tag, width=str(3 * _PROBE), height=str(3 * _PROBE), preserveAspectRatio="none")
    outer.set("viewBox", f"{-width} {-height} {3 * width} {3 * height}")
    outer.append(text_only := deepcopy(inner))
    for element in text_only.iter():
        if _local(element.tag) in _SHAPES:
            element.set("style", "opacity:0")
    left, top, right, bottom = _rendered(ElementTree.tostring(outer, "unicode")).getbbox() or 4 * (_PROBE,)
    if min(left, top) >= _PROBE and max(right, bottom) <= 2 * _PROBE:
        return root, width, height
    x, y = (min((start - 3) / _PROBE - 1, 0) * side for start, side in ((left, width), (top, height)))
    across, down = (max((end + 3) / _PROBE - 1, 1) * side for end, side in ((right, width), (bottom, height)))
    outer.set("viewBox", f"{x} {y} {across - x} {down - y}")
    outer[0] = inner
    return outer, across - x, down - y


def _rendered(source: str, generic: str | None = None) -> Image.Image:
    """Text in a font that is not installed would vanish, so the generic families are ones that matplotlib carries."""
    has_text = re.search(r"[<:]text\b", source) is not None
    built_in = str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf"))
    content = svg_to_bytes(
        source,
        dpi=96,
        skip_system_fonts=not has_text,
        font_dirs=[built_in] if has_text else None,
        font_family=generic or "DejaVu Sans",
        sans_serif_family=generic or "DejaVu Sans",
        serif_family=generic or "DejaVu Serif",
        monospace_family=generic or "DejaVu Sans Mono",
    )
    return Image.open(BytesIO(content)).convert("RGBA")


@lru_cache(maxsize=4)
def _drawn(source: str) -> Image.Image:
    if (image := _rendered(source)).getbbox() is None:
        raise ValueError("the SVG draws nothing")
    return image
