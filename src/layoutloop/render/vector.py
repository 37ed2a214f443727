"""A layout as SVG, for a browser: sharp at any zoom, and with its copy in any script that the viewer has a font for."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import cache, lru_cache
from xml.etree.ElementTree import Element, SubElement, tostring

from PIL import ImageFont

from layoutloop.layout.data_uris import data_uri
from layoutloop.layout.photographs import flattened
from layoutloop.layout.pictures import Picture, encode_picture, open_picture
from layoutloop.layout.records import UNDERLAY, Layout
from layoutloop.layout.samples import Mark
from layoutloop.render.blocks import BRIGHT, colour_of

_LONG_SIDE, _LEADING, _NAME_SIZE = 1000, 1.15, 20
_HALO = 0.2  # ems
_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")
# A line may break after a space, and around each character of the East Asian scripts.
_WIDE = "\u2e80-\ua4cf\uf900-\ufaff\uff00-\uff60"
_UNBREAKABLE = re.compile(f"[{_WIDE}][\u3001\u3002\uff01\uff0c\uff1f]* *|[^ {_WIDE}]+ *")


def layout_uri(layout: Layout, flagged: Collection[int] = (), marks: Iterable[Mark] = ()) -> str:
    return data_uri(layout_svg(layout, flagged, marks), "image/svg+xml")


def layout_svg(layout: Layout, flagged: Collection[int] = (), marks: Iterable[Mark] = ()) -> bytes:
    """The `flagged` elements and the `marks` get a red dashed outline. A box without content shows its label's name."""
    scale = _LONG_SIDE / max(layout.canvas.width, layout.canvas.height)
    width, height = max(round(layout.canvas.width * scale), 1), max(round(layout.canvas.height * scale), 1)
    page = Element("svg", _attributes(width=width, height=height, viewBox=f"0 0 {width} {height}"))
    page.attrib |= {"xmlns": "http://www.w3.org/2000/svg", "font-family": "Helvetica, Arial, sans-serif"}
    _add(page, "rect", width=width, height=height, fill="white", stroke="#555", stroke_width=3)
    if (background := flattened(layout.canvas).image) is not None:
        _add_picture(page, background, "JPEG", width=width, height=height)

    def place_of(left: float, top: float, right: float, bottom: float) -> dict[str, float]:
        return {
            "x": left * width,
            "y": top * height,
            "width": (right - left) * width,
            "height": (bottom - top) * height,
        }

    places = [place_of(*edges) for edges in layout.edges.tolist()]
    for element, place in sorted(zip(layout.elements, places, strict=True), key=lambda pair: pair[0].label != UNDERLAY):
        colour = "#" + bytes(BRIGHT[colour_of(element.label, BRIGHT)]).hex()
        opacity = 0.6 if element.image is None else 0.15
        _add(page, "rect", **place, fill=colour, fill_opacity=opacity, stroke=colour, stroke_width=2)
        if element.image is not None:
            _add_picture(page, element.image, "WEBP", **place)
        if element.text:
            _add_text(page, element.text, _LONG_SIDE, "black", **place)
        elif element.image is None and element.label != UNDERLAY:
            _add_text(page, element.label, _NAME_SIZE, "#444", **place)
    for place in (*(places[index] for index in sorted(flagged)), *(place_of(*mark) for mark in marks)):
        _add(page, "rect", **place, fill="none", stroke="#e00", stroke_width=4, stroke_dasharray="12 7")
    return tostring(page, encoding="utf-8")


def _attributes(**values: object) -> dict[str, str]:
    return {name.replace("_", "-"): f"{v:.2f}" if isinstance(v, float) else str(v) for name, v in values.items()}


def _add(page: Element, tag: str, **values: object) -> Element:
    return SubElement(page, tag, _attributes(**values))


def _add_picture(page: Element, picture: Picture, file_format: str, **place: float) -> None:
    image = open_picture(picture, "RGB" if file_format == "JPEG" else "RGBA")
    image.thumbnail((_LONG_SIDE, _LONG_SIDE))
    uri = data_uri(encode_picture(image, file_format, quality=85), f"image/{file_format.lower()}")
    _add(page, "image", **place, preserveAspectRatio="none", href=uri)


def _add_text(page: Element, text: str, largest: float, colour: str, **place: float) -> None:
    """In the largest type that fits. Each line is held to its measured length, whatever font the viewer has."""
    pieces = _UNBREAKABLE.findall(" ".join(_NOT_IN_XML.sub(" ", text).split()))
    width, height = 0.96 * place["width"], place["height"]
    if not pieces or min(width, height) <= 0:
        return
    size = min(largest, height / _LEADING, width / max(0.1, *(_ems(piece.strip()) for piece in pieces)))
    while len(lines := _wrap(pieces, width / size)) * size * _LEADING > height + 1e-6:
        size *= 0.93
    for row, line in enumerate(lines):
        middle = place["y"] + height / 2 + (row - (len(lines) - 1) / 2) * size * _LEADING
        style = {"font_size": size, "fill": colour, "text_anchor": "middle", "lengthAdjust": "spacingAndGlyphs"}
        # A white outline, so that it can be read on any photograph.
        style |= {"stroke": "white", "stroke_width": _HALO * size, "stroke_linejoin": "round", "paint_order": "stroke"}
        centre = place["x"] + place["width"] / 2
        _add(page, "text", x=centre, y=middle + 0.35 * size, textLength=size * _ems(line), **style).text = line


def _wrap(pieces: list[str], room: float) -> list[str]:
    lines, used = [""], 0.0
    for piece in pieces:
        if lines[-1] and used + _ems(piece.strip()) > room:
            lines.append("")
            used = 0
        lines[-1] += piece
        used += _ems(piece)
    return [line.strip() for line in lines]


@lru_cache(4096)
def _ems(text: str) -> float:
    return sum(map(_letter_ems, text))


@cache
def _letter_ems(letter: str) -> float:
    if letter.isascii():
        return ImageFont.load_default(100).getlength(letter) / 100
    if unicodedata.combining(letter):
        return 0
    return 1 if unicodedata.east_asian_width(letter) in "WF" else 0.56
