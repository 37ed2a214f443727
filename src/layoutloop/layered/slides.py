"""PowerPoint files: a design for each slide, at 96 pixels to the inch."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pptx import Presentation
from pptx.oxml.ns import qn

from layoutloop.export.drawing import padded
from layoutloop.layered.designs import Design, design_of
from layoutloop.layered.exported import as_exported
from layoutloop.layered.layers import (
    MOST_LAYERS,
    Layer,
    Notes,
    Size,
    Unreadable,
    grouped,
    merged,
    pixel_size,
    scale_of,
    shared_edges,
)
from layoutloop.layered.slide_fills import DEGREE, ON, Theme
from layoutloop.layered.slide_outlines import geometry_of
from layoutloop.layered.slide_shapes import Paint
from layoutloop.layered.slide_text import Copy
from layoutloop.layout.records import Role
from layoutloop.layout.slide_tags import EMU_A_PIXEL, read_tags

# Takes a point of a shape or a group to the frame around it, in homogeneous coordinates.
Matrix = NDArray[np.float64]

_MOST_UNPACKED = 2**31
# More of a master's shapes in a row are one drawing.
_MOST_INHERITED_SHAPES = 6
_OFF = ("0", "false")
_ROLES: dict[str | None, Role] = {
    **dict.fromkeys(("title", "ctrTitle"), "headline"),
    **dict.fromkeys(("dt", "ftr", "sldNum"), "small_print"),
    "subTitle": "subline",
}
# The kind of the master's placeholder that each kind inherits from. All others inherit from its body.
_IN_MASTER = {"title": "title", "ctrTitle": "title", "dt": "dt", "ftr": "ftr", "sldNum": "sldNum"}
_UNDRAWN = {
    ".//p:grpSpPr/a:effectLst/*": "a group's effects",
    ".//a:sp3d/* | .//a:scene3d/a:camera[@prst!='orthographicFront']": "3D effects",
    ".//a:rPr[@cap='small']": "small capitals",
    ".//a:bodyPr[@rot!='0']": "text turned inside its shape",
}
_NUMBER_FIELD = "p:txBody/a:p/a:fld[@type='slidenum']"
_LONE_DATE_FIELD = "p:txBody[not(a:p/a:r)]/a:p/a:fld[starts-with(@type, 'datetime')]"


def designs(path: Path, notes: Notes) -> Iterator[Design]:
    with ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED:
            raise Unreadable(f"a file of over {_MOST_UNPACKED:,} bytes when unpacked")
    deck: Any = Presentation(str(path))
    tags, sides = read_tags(deck), (deck.slide_width, deck.slide_height)
    size: Size = (round(sides[0] / EMU_A_PIXEL), round(sides[1] / EMU_A_PIXEL))
    pixels_an_emu = 1 / EMU_A_PIXEL
    # Once the slide has been given another size, the exported canvas is no longer its own.
    if tags and np.allclose(sides, tags.slide, rtol=0.001):
        size, pixels_an_emu = tags.size, 1 / tags.emu_a_pixel
    first_number = int(deck.element.get("firstSlideNum", 1))
    for number, slide in enumerate(deck.slides, start=1):
        if slide.element.get("show") in _OFF:
            notes.counts["hidden_slides"] += 1
            continue
        if len(slide.element.xpath(".//p:cNvPr")) > MOST_LAYERS:
            raise Unreadable(f"a canvas with over {MOST_LAYERS:,} layers", f"slide {number}")
        reader = _Slide(slide, first_number + number - 1, size, pixels_an_emu, replace(notes, lost=set()))
        reader.defaults, reader.tagged = deck.element.xpath("p:defaultTextStyle"), set(tags.shapes if tags else ())
        own = reader.layers(slide.shapes, reader.to_pixels)
        page = (str(number), size, reader.ground, [*reader.inherited_layers(), *own], reader.notes)
        is_exported = any(layer.name in reader.tagged for layer in own)
        yield as_exported(*page, tags) if tags and is_exported else design_of(*page)


class _Slide:
    def __init__(self, slide: Any, number: int, size: Size, pixels_an_emu: float, notes: Notes) -> None:
        self.slide, self.number, self.size, self.pixels, self.notes = slide, number, size, pixels_an_emu, notes
        self.to_pixels, self.scale = np.diag([pixels_an_emu, pixels_an_emu, 1]), scale_of(size)
        self.theme = Theme(slide, pixels_an_emu * self.scale, notes)
        self.defaults, self.tagged = list[Any](), set[str]()
        self.ground, fill = Image.new("RGBA", pixel_size((0, 0, *size), self.scale), "white"), self.theme.background()
        if fill and (drawn := self.theme.drawn(fill, self.ground.size)):
            self.ground.alpha_composite(drawn)
        elif fill:
            notes.lose("the background", "background_shapes_not_drawn")
        # Equations, ink and 3D models, which python-pptx passes over.
        for other in slide.element.xpath("p:cSld/p:spTree//*[local-name()='AlternateContent']/*[1]/*/*/p:cNvPr"):
            notes.lose(f'"{other.get("name", "")}"', "shapes_not_read")
        for path, name in _UNDRAWN.items():
            if slide.element.xpath(path):
                notes.lose(name)

    def inherited_layers(self) -> list[Layer]:
        """What the master and the layout show."""
        layout, shown = self.slide.slide_layout, list[Any]()
        for page, parent in ((self.slide, layout), (layout, layout.slide_master)):
            if page.element.get("showMasterSp") in _OFF:
                break
            shown = [*(shape for shape in parent.shapes if not shape.is_placeholder), *shown]
        layers = list[Layer]()
        for is_artwork, row in groupby(
            self.layers(shown, self.to_pixels), lambda one: one.kind == "shape" and not one.is_logo
        ):
            shapes = list(row)
            layers += (
                [merged("Artwork", shapes, self.size)]
                if is_artwork and len(shapes) > _MOST_INHERITED_SHAPES
                else shapes
            )
        return [replace(layer, is_inherited=True) for layer in layers]

    def layers(self, shapes: Iterable[Any], outer: Matrix) -> list[Layer]:
        layers = list[Layer]()
        for shape in shapes:
            if shape.element.xpath("*/p:cNvPr[@hidden='1' or @hidden='true']"):
                self.notes.counts["hidden_layers"] += 1
            elif shape.element.tag == qn("p:grpSp"):
                children = self.layers(shape.shapes, outer @ _into_group(shape.element.find("{*}grpSpPr/{*}xfrm")))
                is_exported = any(child.name in self.tagged for child in children)
                layers += children if is_exported else grouped(shape.name, children, self.size, self.notes)
            elif not (own := self._shape(shape, outer)):
                self.notes.counts["empty_layers"] += 1
            elif any(shared_edges(layer.edges, (0, 0, *self.size)) for layer in own):
                layers += own
            else:
                self.notes.counts["layers_off_the_canvas"] += 1
        return layers

    def _shape(self, shape: Any, outer: Matrix) -> list[Layer]:
        family = self._family(shape)
        if (transform := _first(family, "p:spPr/a:xfrm[a:ext] | p:xfrm[a:ext]")) is None:
            return []
        frame, is_mirrored = _frame(shape, outer @ _placement(transform))
        if shape.element.tag == qn("p:graphicFrame"):
            self.notes.lose(f'"{shape.name}"', "shapes_not_read")
            return [replace(frame, kind="picture", role="picture", label="table" if shape.has_table else "figure")]
        for field in shape.element.xpath(_NUMBER_FIELD):
            field.get_or_add_t().text = str(self.number)
        has_copy = "".join(shape.element.xpath("p:txBody//a:t/text()")).strip()
        paint = Paint(family, self.theme, self.pixels)
        # An empty placeholder shows only while the slide is being edited.
        if shape.is_placeholder and not has_copy and not (paint.fill and paint.fill.is_picture):
            return []
        geometry = geometry_of(_first(family, "p:spPr/a:prstGeom | p:spPr/a:custGeom"), frame.box[2:], self.pixels)
        shows_ground = shape.element.get("useBgFill") in ON
        window = self.ground.crop(np.multiply(self.scale, frame.edges).tolist()) if shows_ground else None
        outline = paint.split_off_outline(frame, geometry, is_mirrored)
        drawn = paint.on(frame, geometry, is_mirrored, window)
        # A square picture's line lies outside it, and the record's is half inside.
        is_own = shape.element.tag == qn("p:pic") and geometry.name == "rect" and shape.name not in self.tagged
        if drawn and is_own and (line := drawn.style.get("outline")):
            drawn = drawn.reboxed(padded(drawn.box, (-line["width"] / 2,) * 4))
        shadow, texts = paint.shadow(drawn), list[Layer]()
        if has_copy:
            copy = Copy([one.element for one in family], self._list_styles(shape), self.theme, self.pixels)
            if shape.name in self.tagged:
                copy.take_one_face()
            texts = copy.layers(replace(frame, kind="text", role=_role(shape)), geometry.insets)
        if drawn and drawn.kind == "shape" and drawn.image is None and [one.box for one in texts] == [drawn.box]:
            return [*shadow, replace(texts[0], style=drawn.style | texts[0].style)]
        if drawn and texts and not drawn.column:
            drawn = replace(drawn, name=f"{drawn.name} shape")
        return [*shadow, *filter(None, [drawn]), *outline, *texts]

    def _list_styles(self, shape: Any) -> list[Any]:
        """The master's for a placeholder, and the deck's."""
        if (kind := _placeholder_kind(shape)) is None:
            return self.defaults
        name = {"title": "title", "body": "body"}.get(_IN_MASTER.get(kind, "body"), "other")
        return [*self.slide.slide_layout.slide_master.element.xpath(f"p:txStyles/p:{name}Style"), *self.defaults]

    def _family(self, shape: Any) -> list[Any]:
        """The shape, and the placeholders of the layout and of the master that it inherits from."""
        if (kind := _placeholder_kind(shape)) is None:
            return [shape]
        layout, number = self.slide.slide_layout, shape.placeholder_format.idx
        parents = [one for one in layout.placeholders if one.placeholder_format.idx == number]
        parents = (parents or [one for one in layout.placeholders if _placeholder_kind(one) == kind])[:1]
        wanted = _IN_MASTER.get(_placeholder_kind(parents[0]) or "" if parents else kind, "body")
        return [shape, *parents, *(one for one in layout.slide_master.placeholders if _placeholder_kind(one) == wanted)]


def _placeholder_kind(shape: Any) -> str | None:
    return next((one.get("type", "obj") for one in shape.element.xpath("*/p:nvPr/p:ph")), None)


def _role(shape: Any) -> Role | None:
    is_field = shape.element.xpath(f"{_NUMBER_FIELD} | {_LONE_DATE_FIELD}")
    return _ROLES.get(_placeholder_kind(shape), "small_print" if is_field else None)


def _first(family: list[Any], path: str) -> Any:
    return next((found for shape in family for found in shape.element.xpath(path)), None)


def _frame(shape: Any, place: Matrix) -> tuple[Layer, bool]:
    """Its box and its turn, and whether it is mirrored first. A flip upside down is a mirroring and half a turn."""
    (width, height), is_mirrored = np.hypot(*place[:2, :2]).tolist(), bool(np.linalg.det(place) < 0)
    x, y, _ = (place @ (0.5, 0.5, 1)).tolist()
    angle = round(math.degrees(math.atan2(-place[0, 1], place[1, 1])), 3)
    box, alt_text = (x - width / 2, y - height / 2, width, height), _first([shape], "*/p:cNvPr/@descr") or ""
    return Layer("shape", shape.name, box, {"rotation": angle} if angle else {}, alt_text=str(alt_text)), is_mirrored


def _pair(transform: Any, tag: str) -> tuple[int, int]:
    given = transform.find(qn(tag))
    first, second = ("cx", "cy") if tag.lower().endswith("ext") else ("x", "y")
    return (0, 0) if given is None else (int(given.get(first)), int(given.get(second)))


def _onto(corner: tuple[float, float], size: tuple[float, float]) -> Matrix:
    """From the unit square to a rectangle."""
    return np.array([[size[0], 0, corner[0]], [0, size[1], corner[1]], [0, 0, 1]], dtype=np.float64)


def _placement(transform: Any) -> Matrix:
    """From the unit square to a shape, which is flipped and then turned clockwise about its centre."""
    (left, top), (width, height) = _pair(transform, "a:off"), _pair(transform, "a:ext")
    width, height = width or 1, height or 1  # so that a line keeps its direction
    across, down = (1 if transform.get(flip, "0") in _OFF else -1 for flip in ("flipH", "flipV"))
    angle = math.radians(int(transform.get("rot", 0)) / DEGREE)
    cos, sin = round(math.cos(angle), 12), round(math.sin(angle), 12)
    turn = np.array([[cos, -sin, left + width / 2], [sin, cos, top + height / 2], [0, 0, 1]])
    return turn @ _onto((-across * width / 2, -down * height / 2), (across * width, down * height))


def _into_group(transform: Any) -> Matrix:
    """A group's children have a frame of their own, which is stretched over the group."""
    if transform is None or _pair(transform, "a:chExt") == (0, 0):
        return np.eye(3)
    width, height = _pair(transform, "a:chExt")
    return _placement(transform) @ np.linalg.inv(_onto(_pair(transform, "a:chOff"), (width or 1, height or 1)))
