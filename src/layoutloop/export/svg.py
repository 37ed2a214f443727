"""A poster as one SVG file: live text, a named layer for each element, and its pictures and letters inside."""

import logging
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import uharfbuzz as hb
from fontTools.pens.svgPathPen import SVGPathPen
from fontTools.ttLib import TTFont

from layoutloop.export.colours import hex_colour
from layoutloop.export.embedding import embedded, xml_name
from layoutloop.export.faces import BOLD, REGULAR, TWINS, Face
from layoutloop.export.poster import Layer, Panel, Photo, Poster, Shape, Text
from layoutloop.export.shaping import Run
from layoutloop.layout.data_uris import data_uri
from layoutloop.layout.geometry import to_box

_MM_AN_INCH = 25.4
# A font's names up to this number include its copyright and its licence.
_STANDARD_NAMES = 18
# Bits of OS/2's fsType, by which a font's maker limits its embedding. Either of the permitting two lifts the ban.
_BANNED, _PERMITTED, _NO_SUBSETS, _BITMAPS_ONLY = 0x2, 0xC, 0x100, 0x200
_GENERIC = {"Times New Roman": "serif", "Courier New": "monospace"}
_NAMESPACES = {
    "xmlns": "http://www.w3.org/2000/svg",
    "xmlns:xlink": "http://www.w3.org/1999/xlink",
    "xmlns:inkscape": "http://www.inkscape.org/namespaces/inkscape",
}

logging.getLogger("fontTools").setLevel(logging.ERROR)


def svg(poster: Poster) -> bytes:
    width, height = poster.size
    across, down = (
        f"{round(side / poster.dpi * _MM_AN_INCH, 2):g}mm" if poster.dpi else str(side) for side in poster.size
    )
    root = Element("svg", _NAMESPACES, width=across, height=down, viewBox=f"0 0 {width} {height}")
    letters = defaultdict[Face, set[str]](set)
    for text in poster.texts:
        for *_, run in text.runs():
            letters[replace(run.style.face, slant=0.0)].update(run.text)
    SubElement(root, "style").text = "".join(_font_face(face, letters[face]) for face in letters if _may_embed(face))
    ids: set[str] = set()
    for number, (label, layers) in enumerate(groupby(poster.layers, lambda layer: layer.name)):
        name = re.sub(r"^(?=\d)|\W", "_", label)
        while name in ids:
            name += f"_{number}"
        ids.add(name)
        labels = {"inkscape:groupmode": "layer", "inkscape:label": xml_name(label)}
        group = SubElement(root, "g", labels, id=name)
        for layer in layers:
            _draw(group, layer, f"frame-{number}")
    return tostring(root, "utf-8", xml_declaration=True)


def _numbers(**values: float) -> dict[str, str]:
    return {name.replace("_", "-"): f"{round(value, 2):g}" for name, value in values.items()}


def _box(box: Sequence[float]) -> dict[str, str]:
    return _numbers(**dict(zip(("x", "y", "width", "height"), box, strict=True)))


def _draw(group: Element, layer: Layer, clip: str) -> None:
    left, top, width, height = layer.box
    if layer.rotation:
        turn = f"rotate({layer.rotation:g} {left + width / 2:.2f} {top + height / 2:.2f})"
        group = SubElement(group, "g", transform=turn)
    if isinstance(layer, Text):
        _write(group, layer)
        return
    if isinstance(layer, Photo):
        _add_picture(group, layer, clip)
    colour, paint = layer.colour if isinstance(layer, Panel) else None, {"fill": "none"}
    if colour:
        paint = {"fill": hex_colour(colour), **_numbers(fill_opacity=layer.opacity)}
    if layer.outline:
        paint |= {"stroke": hex_colour(layer.outline[0]), **_numbers(stroke_width=layer.outline[1])}
    if colour or layer.outline:
        _add_shape(group, layer, paint)


def _add_shape(parent: Element, shape: Shape, paint: dict[str, str]) -> None:
    left, top, width, height = shape.box
    if shape.is_ellipse:
        place = _numbers(cx=left + width / 2, cy=top + height / 2, rx=width / 2, ry=height / 2)
        SubElement(parent, "ellipse", place | paint)
    else:
        SubElement(parent, "rect", _box(shape.box) | _numbers(rx=shape.corner) | paint)


def _add_picture(group: Element, photo: Photo, clip: str) -> None:
    """Only what shows of it, since an SVG file is also sent as it is."""
    left, top, right, bottom = photo.under(photo.shown)
    if right <= left or bottom <= top:
        return
    part = math.floor(left + 1e-6), math.floor(top + 1e-6), math.ceil(right - 1e-6), math.ceil(bottom - 1e-6)
    corners = np.reshape(part, (2, 2)) * np.divide(photo.whole[2:], photo.picture.size) + photo.whole[:2]
    box = to_box(corners.ravel())
    content, media_type = embedded(photo.picture.crop(part), box[2:])
    image = {**_box(box), "xlink:href": data_uri(content, media_type), **_numbers(opacity=photo.opacity)}
    if photo.is_round or not np.allclose(box, photo.shown, rtol=0, atol=0.1):
        _add_shape(SubElement(group, "clipPath", id=clip), photo, {})
        image["clip-path"] = f"url(#{clip})"
    SubElement(group, "image", image, preserveAspectRatio="none")


def _write(group: Element, text: Text) -> None:
    """A viewer reorders all that is in one text element, so where directions mix, each run has its own."""
    style = {**_numbers(font_size=text.size), "xml:space": "preserve", "text-rendering": "geometricPrecision"}
    style |= {"fill": hex_colour(text.colour), "xml:lang": text.copy.language}
    runs = []
    for x, y, run in text.runs():
        if _may_embed(run.style.face):
            runs.append((x, y, run))
        else:
            _outline(SubElement(group, "g", {"aria-label": run.text}, fill=style["fill"]), run, x, y, text.size)
    is_mixed = any(run.style.level for *_, run in runs)
    for number, (x, y, run) in enumerate(runs):
        if is_mixed or not number:
            element = SubElement(group, "text", style)
        if is_mixed:
            element.attrib |= {"direction": "rtl" if run.style.is_rtl else "ltr", "unicode-bidi": "bidi-override"}
        face, start = run.style.face, x + text.size * run.width if run.style.is_rtl else x
        twin = TWINS.get(face.family, "Arial")
        families = f"{_family(face)}, '{twin}', {_GENERIC.get(twin, 'sans-serif')}"
        font = {"font-family": families, "font-weight": _weight(face)}
        if face.is_italic or face.slant:
            font["font-style"] = "italic"
        if run.style.tracking:
            font |= _numbers(letter_spacing=text.size * run.style.tracking)
        SubElement(element, "tspan", _numbers(x=start, y=y) | font).text = run.text


def _outline(group: Element, run: Run, x: float, baseline: float, size: float) -> None:
    scale = size / run.style.face.units_an_em
    for glyph in run.glyphs:
        run.style.face.font.draw_glyph_with_pen(glyph.id, pen := SVGPathPen(None, "{:g}".format))
        place = f"matrix({scale:g} 0 0 {-scale:g} {x + size * glyph.x:.2f} {baseline - size * glyph.y:.2f})"
        SubElement(group, "path", d=pen.getCommands(), transform=place)


def _may_embed(face: Face) -> bool:
    """Only subsets are embedded, so a font that forbids those is not."""
    rights = int.from_bytes(face.font.face.reference_table("OS/2").data[8:10])
    return not rights & (_NO_SUBSETS | _BITMAPS_ONLY) and rights & (_BANNED | _PERMITTED) != _BANNED


def _family(face: Face) -> str:
    """Under its real name, so that an editor, which ignores embedded fonts, takes the installed one."""
    return "'" + re.sub(r"[^\w .-]", "", face.family) + "'"


def _weight(face: Face) -> str:
    return f"{face.weight:.0f}" if face.weights else str(BOLD if face.is_bold else REGULAR)


def _font_face(face: Face, characters: set[str]) -> str:
    """With the parts into which a shaper may split the characters, and with a variable font fixed at its weight."""
    text, wanted, file = "".join(characters), hb.SubsetInput(), BytesIO()
    wanted.unicode_set.update({ord(one) for one in f"{text}{unicodedata.normalize('NFKD', text)} "})
    wanted.name_id_set.update(set(range(_STANDARD_NAMES)))
    wanted.flags = hb.SubsetFlags.NO_HINTING
    if face.weights:
        wanted.pin_all_axes_to_default(face.font.face)
        wanted.pin_axis_location(face.font.face, "wght", face.weight)
    with TTFont(BytesIO(hb.subset(face.font.face, wanted).blob.data), recalcTimestamp=False) as tables:
        tables.flavor = "woff"
        tables.save(file)
    style = f"font-weight:{_weight(face)};font-style:{'italic' if face.is_italic else 'normal'}"
    return f"@font-face{{font-family:{_family(face)};{style};src:url({data_uri(file.getvalue(), 'font/woff')})}}"
