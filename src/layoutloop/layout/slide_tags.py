"""What an exported slide remembers of its layout, so that it can be read back.

The tags are custom properties of the file, tied to shapes by their names. Office programs keep both when they save it.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pptx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from pptx.opc.oxml import serialize_part_xml
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.oxml import parse_xml
from pydantic import TypeAdapter

from layoutloop.layout.records import NO_STYLE, Box, Element, Layout, Name, Outline, Role, Side, Style

EMU_A_PIXEL = 9525

_CANVAS, _SHAPE = "layoutloop", "layoutloop "
_PROPERTIES = "http://schemas.openxmlformats.org/officeDocument/2006/custom-properties"
_TYPES = "http://schemas.openxmlformats.org/officeDocument/2006/docPropsVTypes"
# The format prescribes this id for a user's own properties, and numbers them from 2.
_USER_DEFINED, _FIRST_NUMBER = "{D5CDD505-2E9C-101B-9397-08002B2CF9AE}", 2
# Office programs expect a property to be short, so a long one is continued in others.
_LONGEST, _CONTINUED = 250, " part "
# XML cannot hold the first two, and a program may drop a space at a property's end.
_ESCAPES = str.maketrans({letter: f"\\u{ord(letter):04x}" for letter in "\ufffe\uffff "})
# The keys that a shape shows, with what each means where it is missing.
_SHOWN: dict[str, object] = {
    **dict.fromkeys(("font", "size", "colour", "fill", "outline", "crop")),
    **dict.fromkeys(("italic", "uppercase", "tracking", "radius", "rotation"), 0),
    **{"weight": 400, "align": "left", "valign": "top", "line_height": 1.2, "wrap": "wrap"},
    **{"shape": "rectangle", "opacity": 1, "padding": (0, 0, 0, 0)},
}
# A file holds lengths to a hundredth of a point, and shares to about this.
_NEAR_LENGTH, _NEAR_SHARE = 0.6, 0.006
_SHARES = ("tracking", "line_height", "opacity")


@dataclass(frozen=True)
class ShapeTag:
    """An element, and its `place` in the layout. `drawn` is what its first shape showed: left, top, right, bottom.

    `element` lacks its picture, which the file has at the size `picture`. `written` is its style as its shapes say it.
    Files of release 0.2.0 have none of these three.
    """

    place: int
    label: Name
    role: Role | None
    id: str | None
    box: Box
    drawn: tuple[float, float, float, float]
    element: Element | None = None
    written: Style = NO_STYLE
    picture: tuple[int, int] | None = None

    def restored(self, read: Style) -> Style:
        """The element's own style, but for what someone has changed in its shapes."""
        if self.element is None or self.element.style is None:
            return read
        plain = _SHOWN | {"crop": self.picture and (0, 0, *self.picture)}
        changed = {}
        for key, usual in plain.items():
            now, then = (usual if (value := getattr(one, key)) is None else value for one in (read, self.written))
            if not _agree(key, now, then):
                changed[key] = getattr(read, key)
        changed |= {"baseline": None} if changed.keys() & {"line_height", "padding"} else {}
        changed |= {"fit": read.fit, "trim": None} if "crop" in changed else {}
        return self.element.style.model_copy(update=changed)


def _agree(key: str, now: Any, then: Any) -> bool:
    if isinstance(now, Outline) and isinstance(then, Outline):
        return now.colour == then.colour and abs(now.width - then.width) <= _NEAR_LENGTH
    if not all(isinstance(one, int | float | tuple) for one in (now, then)):
        return bool(now == then)
    difference = (now - then + 180) % 360 - 180 if key == "rotation" else np.subtract(now, then, dtype=float)
    return bool(np.abs(difference).max() <= (_NEAR_SHARE if key in _SHARES else _NEAR_LENGTH))


@dataclass(frozen=True)
class SlideTags:
    """`size` is the canvas's in pixels, and `slide` the slide's in EMU.

    `shapes` are by name. One without a tag is neither an element nor a background, as a plate under a text is.
    `layout` is the record without its pictures, and with only the id, label and box of each element.
    """

    size: tuple[Side, Side]
    slide: tuple[int, int]
    emu_a_pixel: Side
    domain: Name
    shapes: dict[str, ShapeTag | None] = field(default_factory=dict)
    layout: Layout | None = None


_CANVAS_VALUE = TypeAdapter(SlideTags)
_SHAPE_VALUE: TypeAdapter[tuple[str, ShapeTag | None]] = TypeAdapter(tuple[str, ShapeTag | None])


def write_tags(deck: Any, tags: SlideTags) -> None:
    whole = {_CANVAS: _CANVAS_VALUE.dump_json(tags, exclude={"shapes"}, exclude_defaults=True)}
    for number, pair in enumerate(tags.shapes.items(), 1):
        whole[f"{_SHAPE}{number}"] = _SHAPE_VALUE.dump_json(pair, exclude_defaults=True)
    values = {}
    for name, content in whole.items():
        text = content.decode().translate(_ESCAPES)
        for piece, start in enumerate(range(0, len(text), _LONGEST)):
            values[f"{name}{_CONTINUED}{piece:04}" if piece else name] = text[start : start + _LONGEST]
    root = parse_xml(f'<Properties xmlns="{_PROPERTIES}" xmlns:vt="{_TYPES}"/>')
    for number, (name, value) in enumerate(values.items(), _FIRST_NUMBER):
        entry = root.makeelement(f"{{{_PROPERTIES}}}property", fmtid=_USER_DEFINED, pid=str(number), name=name)
        entry.append(entry.makeelement(f"{{{_TYPES}}}lpwstr"))
        entry[0].text = value
        root.append(entry)
    package = deck.part.package
    part = Part(PackURI("/docProps/custom.xml"), CONTENT_TYPE.OFC_CUSTOM_PROPERTIES, package, serialize_part_xml(root))
    package.relate_to(part, RELATIONSHIP_TYPE.CUSTOM_PROPERTIES)


def read_tags(deck: Any) -> SlideTags | None:
    """None for a deck that layoutloop did not export."""
    try:
        part = deck.part.package.part_related_by(RELATIONSHIP_TYPE.CUSTOM_PROPERTIES)
    except KeyError:
        return None
    found = {entry.get("name", ""): "".join(entry.itertext()) for entry in parse_xml(part.blob).iterchildren("{*}*")}
    values = defaultdict[str, str](str)
    for name in sorted(found, key=lambda name: name.partition(_CONTINUED)[2]):
        values[name.partition(_CONTINUED)[0]] += found[name]
    if _CANVAS not in values:
        return None
    shapes = dict(_SHAPE_VALUE.validate_json(value) for name, value in values.items() if name.startswith(_SHAPE))
    return replace(_CANVAS_VALUE.validate_json(values[_CANVAS]), shapes=shapes)
