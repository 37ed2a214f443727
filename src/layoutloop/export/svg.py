"""A poster as one SVG file: live text, a named layer for each element, and its pictures and letters inside."""

import re
from base64 import b64encode
from collections import defaultdict
from io import BytesIO
from xml.etree.ElementTree import Element, SubElement, tostring

from fontTools import subset

from layoutloop.export.colours import as_hex
from layoutloop.export.embedding import embedded, xml_name
from layoutloop.export.fonts import Face
from layoutloop.export.poster import Layer, Panel, Photo, Poster

_MM_AN_INCH = 25.4
_NAMESPACES = {
    "xmlns": "http://www.w3.org/2000/svg",
    "xmlns:xlink": "http://www.w3.org/1999/xlink",
    "xmlns:inkscape": "http://www.inkscape.org/namespaces/inkscape",
}


def svg(poster: Poster) -> bytes:
    width, height = poster.size
    across, down = (
        f"{round(side / poster.dpi * _MM_AN_INCH, 2):g}mm" if poster.dpi else str(side) for side in poster.size
    )
    root = Element("svg", _NAMESPACES, width=across, height=down, viewBox=f"0 0 {width} {height}")
    letters = defaultdict[Face, set[str]](set)
    for text in poster.texts:
        for *_, face, run in text.runs():
            letters[face].update(run)
    SubElement(root, "style").text = "".join(_font_face(face, characters) for face, characters in letters.items())
    ids: set[str] = set()
    for number, layer in enumerate(poster.layers):
        name = re.sub(r"^(?=\d)|\W", "_", layer.name)
        while name in ids:
            name += f"_{number}"
        ids.add(name)
        labels = {"inkscape:groupmode": "layer", "inkscape:label": xml_name(layer.name)}
        _draw(SubElement(root, "g", labels, id=name), layer)
    return tostring(root, "utf-8", xml_declaration=True)


def _numbers(**values: float) -> dict[str, str]:
    return {name.replace("_", "-"): f"{round(value, 2):g}" for name, value in values.items()}


def _draw(group: Element, layer: Layer) -> None:
    box = _numbers(**dict(zip(("x", "y", "width", "height"), layer.box, strict=True)))
    if isinstance(layer, Photo):
        content, media_type = embedded(layer)
        SubElement(group, "image", {**box, "xlink:href": _data(content, media_type)}, preserveAspectRatio="none")
    elif isinstance(layer, Panel):
        SubElement(
            group, "rect", box | _numbers(rx=layer.corner, opacity=layer.opacity), fill=f"#{as_hex(layer.colour)}"
        )
    else:
        style = {**_numbers(font_size=layer.size), "xml:space": "preserve", "text-rendering": "geometricPrecision"}
        text = SubElement(group, "text", style, fill=f"#{as_hex(layer.colour)}")
        for x, y, face, run in layer.runs():
            font = {"font-family": f"{_family(face)}, sans-serif", "font-weight": _weight(face)}
            SubElement(text, "tspan", _numbers(x=x, y=y) | font).text = run


def _family(face: Face) -> str:
    """Under its real name, so that an editor, which ignores embedded fonts, takes the installed one."""
    return "'" + re.sub(r"[^\w .-]", "", face.family) + "'"


def _weight(face: Face) -> str:
    return "700" if face.is_bold else "400"


def _data(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _font_face(face: Face, characters: set[str]) -> str:
    subsetter, file = subset.Subsetter(subset.Options(hinting=False, name_IDs=["*"])), BytesIO()
    with face.tables() as tables:
        subsetter.populate(text="".join(characters))
        subsetter.subset(tables)
        tables.flavor = "woff"
        tables.save(file)
    source = _data(file.getvalue(), "font/woff")
    return f"@font-face{{font-family:{_family(face)};font-weight:{_weight(face)};src:url({source})}}"
