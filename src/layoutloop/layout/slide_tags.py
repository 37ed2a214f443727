"""What an exported slide remembers of its layout, so that it can be read back.

The tags are custom properties of the file, tied to shapes by their names. Office programs keep both when they save it.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from pptx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from pptx.opc.oxml import serialize_part_xml
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.oxml import parse_xml
from pydantic import TypeAdapter

from layoutloop.layout.records import Box, Name, Role, Side

EMU_A_PIXEL = 9525

_CANVAS, _SHAPE = "layoutloop", "layoutloop "
_PROPERTIES = "http://schemas.openxmlformats.org/officeDocument/2006/custom-properties"
_TYPES = "http://schemas.openxmlformats.org/officeDocument/2006/docPropsVTypes"
# The format prescribes this id for a user's own properties, and numbers them from 2.
_USER_DEFINED, _FIRST_NUMBER = "{D5CDD505-2E9C-101B-9397-08002B2CF9AE}", 2


@dataclass(frozen=True)
class ShapeTag:
    """An element, and its `place` in the layout. `drawn` is what its first shape showed: left, top, right, bottom."""

    place: int
    label: Name
    role: Role | None
    id: str | None
    box: Box
    drawn: tuple[float, float, float, float]


@dataclass(frozen=True)
class SlideTags:
    """`size` is the canvas's in pixels, and `slide` the slide's in EMU.

    `shapes` are by name. One without a tag is neither an element nor a background, as a plate under a text is.
    """

    size: tuple[Side, Side]
    slide: tuple[int, int]
    emu_a_pixel: Side
    domain: Name
    shapes: dict[str, ShapeTag | None] = field(default_factory=dict)


_CANVAS_VALUE = TypeAdapter(SlideTags)
_SHAPE_VALUE: TypeAdapter[tuple[str, ShapeTag | None]] = TypeAdapter(tuple[str, ShapeTag | None])


def write_tags(deck: Any, tags: SlideTags) -> None:
    """A property for each shape, since office programs expect a property to be short."""
    values = {_CANVAS: _CANVAS_VALUE.dump_json(tags, exclude={"shapes"})}
    values |= {f"{_SHAPE}{number}": _SHAPE_VALUE.dump_json(pair) for number, pair in enumerate(tags.shapes.items(), 1)}
    root = parse_xml(f'<Properties xmlns="{_PROPERTIES}" xmlns:vt="{_TYPES}"/>')
    for number, (name, value) in enumerate(values.items(), _FIRST_NUMBER):
        entry = root.makeelement(f"{{{_PROPERTIES}}}property", fmtid=_USER_DEFINED, pid=str(number), name=name)
        entry.append(entry.makeelement(f"{{{_TYPES}}}lpwstr"))
        entry[0].text = value.decode().replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")  # not XML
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
    values = {entry.get("name", ""): "".join(entry.itertext()) for entry in parse_xml(part.blob).iterchildren("{*}*")}
    if _CANVAS not in values:
        return None
    shapes = dict(_SHAPE_VALUE.validate_json(value) for name, value in values.items() if name.startswith(_SHAPE))
    return replace(_CANVAS_VALUE.validate_json(values[_CANVAS]), shapes=shapes)
