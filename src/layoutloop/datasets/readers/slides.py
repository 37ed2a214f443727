"""PowerPoint files: a layout for each slide, at 96 pixels to the inch."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pptx import Presentation
from pptx.oxml.ns import qn

from layoutloop.datasets.readers.layers import (
    LONGEST_SIDE,
    MOST_LAYERS,
    Edges,
    Layer,
    Page,
    Size,
    flattened,
    group,
    is_solid,
    pixel_size,
    read_pages,
    scale_of,
    shared_edges,
)
from layoutloop.datasets.readers.raw import Read, Reading, Unusable
from layoutloop.datasets.readers.slide_fills import FILLS, Fill, Theme, cut_to_outline
from layoutloop.layout.records import Role
from layoutloop.layout.slide_tags import EMU_A_PIXEL, ShapeTag, SlideTags, read_tags

# Takes a point of a shape or a group to the frame around it, in homogeneous coordinates.
Matrix = NDArray[np.float64]

_MOST_UNPACKED = 2**31
_DEGREE = 60_000
_OFF = ("0", "false")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("title", "ctrTitle"), "headline"),
    **dict.fromkeys(("dt", "ftr", "sldNum"), "small_print"),
    "subTitle": "subline",
}
# The kind of the master's placeholder that each kind inherits from. All others inherit from its body.
_IN_MASTER = {"title": "title", "ctrTitle": "title", "dt": "dt", "ftr": "ftr", "sldNum": "sldNum"}
_USUAL_INSETS = {"lIns": 91_440, "tIns": 45_720, "rIns": 91_440, "bIns": 45_720}
# In pixels: a shape that an office program has only saved again moves less.
_UNMOVED = 0.25
_NUMBER_FIELD = "p:txBody/a:p/a:fld[@type='slidenum']"
_LONE_DATE_FIELD = "p:txBody[not(a:p/a:r)]/a:p/a:fld[starts-with(@type, 'datetime')]"

logger = logging.getLogger(__name__)


def read_pptx(reading: Reading) -> Iterator[Read]:
    return read_pages(reading, _pages, ".pptx", ".pptm")


def _pages(path: Path, reading: Reading) -> Iterator[Page]:
    with ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED:
            raise Unusable(f"a file of over {_MOST_UNPACKED:,} bytes when unpacked")
    deck: Any = Presentation(str(path))
    tags, sides = read_tags(deck), (deck.slide_width, deck.slide_height)
    size: Size = (round(sides[0] / EMU_A_PIXEL), round(sides[1] / EMU_A_PIXEL))
    to_pixels = np.diag([size[0] / sides[0], size[1] / sides[1], 1])
    # Once the slide has been given another size, the exported canvas is no longer its own.
    if tags and np.allclose(sides, tags.slide, rtol=0.001):
        size, to_pixels = tags.size, np.diag([1 / tags.emu_a_pixel, 1 / tags.emu_a_pixel, 1])
    if not len(deck.slides):
        reading.notes.append(f"{reading.name_of(path)} has no slides")
    first_number, missed = int(deck.element.get("firstSlideNum", 1)), set[str]()
    for number, slide in enumerate(deck.slides, start=1):
        if slide.element.get("show") in _OFF:
            reading.counts["hidden_slides"] += 1
            continue
        if len(slide.element.xpath(".//p:cNvPr")) > MOST_LAYERS:
            raise Unusable(f"a canvas with over {MOST_LAYERS:,} layers", f"slide {number}")
        reader = _Slide(slide, first_number + number - 1, size, to_pixels[0, 0], reading)
        own = reader.layers(slide.shapes, to_pixels)
        own = _as_exported(own, tags, reader.frame) if tags else own
        layers = [*reader.template_layers(to_pixels), *own] if own else []
        yield Page(str(number), size, layers, reader.background, tags.domain if tags else None)
        reading.counts.update("effects_not_drawn" for _ in reader.theme.missed)
        missed |= reader.theme.missed | reader.undrawn
    if missed:
        logger.warning("%s: not drawn: %s", reading.name_of(path), ", ".join(sorted(missed)))


class _Slide:
    def __init__(self, slide: Any, number: int, size: Size, pixels_an_emu: float, reading: Reading) -> None:
        self.slide, self.number, self.size, self.counts = slide, number, size, reading.counts
        self.frame, self.scale = (0, 0, *size), scale_of(size)
        self.theme = Theme(slide, pixels_an_emu * self.scale)
        self.artwork, self.undrawn = list[Layer](), set[str]()
        # Equations, ink and 3D models, which python-pptx passes over.
        for other in slide.element.xpath("p:cSld/p:spTree//*[local-name()='AlternateContent']/*[1]/*/*/p:cNvPr"):
            self._count("shapes_not_read", other.get("name", ""))

    def _count(self, what: str, name: str) -> None:
        self.counts[what] += 1
        self.undrawn.add(f'"{name}"')

    @cached_property
    def ground(self) -> Image.Image:
        """The slide's background fill, on white."""
        sheet, fill = Image.new("RGBA", pixel_size(self.frame, self.scale), "white"), self.theme.background()
        if fill and (drawn := self.theme.drawn(fill, sheet.size)):
            sheet.alpha_composite(drawn)
        elif fill:
            self._count("background_shapes_not_drawn", "background")
        return sheet

    def template_layers(self, to_pixels: Matrix) -> list[Layer]:
        """What the master and the layout show. Their texts and pictures are elements, and their shapes background."""
        layout, shown = self.slide.slide_layout, list[Any]()
        for page, parent in ((self.slide, layout), (layout, layout.slide_master)):
            if page.element.get("showMasterSp") in _OFF:
                break
            shown = [*(shape for shape in parent.shapes if not shape.is_placeholder), *shown]
        elements = list[Layer]()
        for layer in self.layers(shown, to_pixels):
            for one in [layer] if layer.is_logo else layer.leaves():
                is_artwork = one.covers(self.size) or (one.kind == "shape" and not one.is_logo)
                (self.artwork if is_artwork else elements).append(one)
        return elements

    def background(self, layers: list[Layer]) -> Image.Image | None:
        """A plain colour is a blank canvas."""
        fill, layers = self.theme.background(), [*self.artwork, *layers]
        for layer in layers:
            if layer.look is None:
                self._count("background_shapes_not_drawn", layer.name)
        picture = flattened([Layer("shape", "", self.frame, self.ground), *layers], self.frame, self.scale)
        has_picture = (fill and fill.is_picture) or any(layer.kind == "picture" for layer in layers)
        return picture if has_picture or not picture.getcolors(1) else None

    def layers(self, shapes: Iterable[Any], outer: Matrix) -> list[Layer]:
        layers = list[Layer]()
        for shape in shapes:
            if shape.element.xpath("*/p:cNvPr[@hidden='1' or @hidden='true']"):
                self.counts["hidden_layers"] += 1
            elif shape.element.tag == qn("p:grpSp"):
                inner = outer @ _into_group(shape.element.find(f"{qn('p:grpSpPr')}/{qn('a:xfrm')}"))
                layers += group(shape.name, self.layers(shape.shapes, inner))
            else:
                layers += self._shape(shape, outer)
        return layers

    def _shape(self, shape: Any, outer: Matrix) -> list[Layer]:
        """A shape with both a fill and a text is two layers."""
        family = self._family(shape)
        for field in shape.element.xpath(_NUMBER_FIELD):
            field.get_or_add_t().text = str(self.number)
        copy = shape.text_frame.text.replace("\v", "\n").strip() if shape.has_text_frame else ""
        fill, transform = _fill(family), _first(family, "p:spPr/a:xfrm[a:ext] | p:xfrm[a:ext]")
        is_frame = shape.element.tag == qn("p:graphicFrame")
        # An empty placeholder shows only while the slide is being edited.
        is_prompt = shape.is_placeholder and not (fill and fill.is_picture)
        is_drawn = fill is not None or _shows_background(shape) or _has_outline(family)
        if transform is None or not (copy or is_frame or (is_drawn and not is_prompt)):
            self.counts["empty_layers"] += 1
            return []
        place = outer @ _placement(transform)
        if (edges := shared_edges(_hull(place), self.frame)) is None:
            self.counts["layers_off_the_canvas"] += 1
            return []
        if is_frame:
            return [Layer("picture", shape.name, edges, label="table" if shape.has_table else "figure")]
        layers = [self._drawing(family, fill, place, edges)] if is_drawn else []
        if copy:
            inner = shared_edges(_hull(place @ _inside_margins(family, transform)), self.frame) if is_drawn else edges
            layers.append(Layer("text", shape.name, inner or edges, text=copy, role=_role(shape), source=edges))
        return layers

    def _family(self, shape: Any) -> list[Any]:
        """The shape, and the placeholders of the layout and of the master that it inherits from."""
        if (kind := _placeholder_kind(shape)) is None:
            return [shape]
        layout, number = self.slide.slide_layout, shape.placeholder_format.idx
        parents = [one for one in layout.placeholders if one.placeholder_format.idx == number]
        parents = (parents or [one for one in layout.placeholders if _placeholder_kind(one) == kind])[:1]
        wanted = _IN_MASTER.get(_placeholder_kind(parents[0]) or "" if parents else kind, "body")
        return [shape, *parents, *(one for one in layout.slide_master.placeholders if _placeholder_kind(one) == wanted)]

    def _drawing(self, family: list[Any], fill: Fill | None, place: Matrix, edges: Edges) -> Layer:
        lengths = np.hypot(*place[:2, :2]) * self.scale
        width, height = np.clip(lengths.round(), 1, 2 * LONGEST_SIDE).astype(int).tolist()
        is_window = _shows_background(family[0])
        is_picture, look = fill is not None and fill.is_picture and not is_window, None
        if is_window and lengths.min() > 0:
            look = Image.new("RGBA", (width, height), "white")
        elif fill and lengths.min() > 0:
            look = self.theme.drawn(fill, (width, height))
        if look is not None:
            geometry = _first(family, "p:spPr/a:prstGeom | p:spPr/a:custGeom")
            outlined = cut_to_outline(look, geometry)
            if outlined is None and is_picture:
                self.theme.missed.add(geometry.get("prst", "custGeom"))
            look = outlined or (look if is_picture else None)
        if look is not None:
            look = _placed(look, place, edges, self.scale)
            if is_window:
                behind = self.ground.crop(tuple(np.multiply(edges, self.scale).tolist())).resize(look.size)
                behind.putalpha(look.getchannel("A"))
                look = behind
        elif is_picture:
            self._count("pictures_that_cannot_be_decoded", family[0].name)
        layer = Layer("picture" if is_picture else "shape", family[0].name, edges, look, source=edges)
        return replace(layer, is_opaque=is_solid(look), alt_text=_first(family[:1], "*/p:cNvPr/@descr") or "")


def _placeholder_kind(shape: Any) -> str | None:
    return next((one.get("type", "obj") for one in shape.element.xpath("*/p:nvPr/p:ph")), None)


def _role(shape: Any) -> Role | None:
    if (kind := _placeholder_kind(shape)) is not None:
        return _ROLES.get(kind)
    return "small_print" if shape.element.xpath(f"{_NUMBER_FIELD} | {_LONE_DATE_FIELD}") else None


def _shows_background(shape: Any) -> bool:
    return shape.element.get("useBgFill", "0") not in _OFF


def _first(family: list[Any], path: str) -> Any:
    return next((found for shape in family for found in shape.element.xpath(path)), None)


def _fill(family: list[Any]) -> Fill | None:
    for shape in family:
        own = [one for one in shape.element.xpath("p:spPr/*") if one.tag in FILLS]
        for element in shape.element.xpath("p:blipFill") or own or shape.element.xpath("p:style/a:fillRef[@idx>0]"):
            if element.tag == qn("a:grpFill"):
                given = shape.element.xpath("ancestor::p:grpSp/p:grpSpPr/*")
                element = next((one for one in given[::-1] if one.tag in FILLS[:-1]), None)
            if element is None or element.tag == qn("a:noFill"):
                return None
            is_clear = element.tag == qn("a:solidFill") and element.find(f"*/{qn('a:alpha')}[@val='0']") is not None
            return None if is_clear else Fill(element, shape.part)
    return None


def _has_outline(family: list[Any]) -> bool:
    own = _first(family, "p:spPr/a:ln/a:noFill | p:spPr/a:ln/a:solidFill | p:spPr/a:ln/a:gradFill")
    return _first(family, "p:style/a:lnRef[@idx>0]") is not None if own is None else own.tag != qn("a:noFill")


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
    across, down = (1 if transform.get(flip, "0") in _OFF else -1 for flip in ("flipH", "flipV"))
    angle = math.radians(int(transform.get("rot", 0)) / _DEGREE)
    cos, sin = round(math.cos(angle), 12), round(math.sin(angle), 12)
    turn = np.array([[cos, -sin, left + width / 2], [sin, cos, top + height / 2], [0, 0, 1]])
    return turn @ _onto((-across * width / 2, -down * height / 2), (across * width, down * height))


def _into_group(transform: Any) -> Matrix:
    """A group's children have a frame of their own, which is stretched over the group."""
    if transform is None or _pair(transform, "a:chExt") == (0, 0):
        return np.eye(3)
    width, height = _pair(transform, "a:chExt")
    return _placement(transform) @ np.linalg.inv(_onto(_pair(transform, "a:chOff"), (width or 1, height or 1)))


def _inside_margins(family: list[Any], transform: Any) -> Matrix:
    width, height = (max(side, 1) for side in _pair(transform, "a:ext"))
    insets = (int(_first(family, f"p:txBody/a:bodyPr/@{name}") or usual) for name, usual in _USUAL_INSETS.items())
    left, top, right, bottom = (inset / side for inset, side in zip(insets, (width, height) * 2, strict=True))
    return (
        _onto((left, top), (1 - left - right, 1 - top - bottom)) if max(left + right, top + bottom) < 1 else np.eye(3)
    )


def _hull(place: Matrix) -> Edges:
    """The upright box around a shape. A line is one pixel thick."""
    corners = (place @ [[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])[:2]
    centre, half = corners.mean(axis=1), np.maximum(np.ptp(corners, axis=1), 1) / 2
    left, top, right, bottom = np.concatenate([centre - half, centre + half]).round(2).tolist()
    return left, top, right, bottom


def _placed(look: Image.Image, place: Matrix, edges: Edges, scale: float) -> Image.Image:
    """As it shows inside `edges`: flipped, turned, and cut at the slide's border."""
    size = pixel_size(edges, scale)
    to_slide = _onto(edges[:2], ((edges[2] - edges[0]) / size[0], (edges[3] - edges[1]) / size[1]))
    to_look = _onto((0, 0), look.size) @ np.linalg.inv(place) @ to_slide
    return look.transform(size, Image.Transform.AFFINE, to_look[:2].ravel().tolist(), Image.Resampling.BICUBIC)


def _as_exported(layers: list[Layer], tags: SlideTags, frame: Edges) -> list[Layer]:
    """A poster that layoutloop exported gets its own elements back, in their order, between the other shapes."""
    shapes: dict[str, list[Layer]] = {}
    below, above = list[Layer](), list[Layer]()
    for layer in layers:
        leaves = list(layer.leaves())
        for one in leaves if any(leaf.name in tags.shapes for leaf in leaves) else [layer]:
            if one.name not in tags.shapes:
                (above if shapes else below).append(one)
            elif (tag := tags.shapes[one.name]) is None:
                continue
            elif one.kind in [other.kind for other in shapes.setdefault(one.name, [])]:
                above.append(replace(_element([one], tag, frame), id=None))  # a copy of a shape keeps its name
            else:
                shapes[one.name].append(one)
    kept = [(tag, shapes[name]) for name, tag in tags.shapes.items() if tag and name in shapes]
    kept.sort(key=lambda pair: pair[0].place)
    return [*below, *(_element(parts, tag, frame) for tag, parts in kept), *above]


def _element(parts: list[Layer], tag: ShapeTag, frame: Edges) -> Layer:
    """Its box need not be its first shape's: a picture is never stretched. So the box moves as that shape has."""
    shown, (left, top, width, height) = parts[0].source or parts[0].edges, tag.box
    edges: Edges = (left, top, left + width, top + height)
    if not np.allclose(shown, tag.drawn, rtol=0, atol=_UNMOVED):
        before, now = np.reshape(tag.drawn, (2, 2)), np.reshape(shown, (2, 2))
        moved = now[0] + (np.reshape(edges, (2, 2)) - before[0]) * np.ptp(now, axis=0) / np.ptp(before, axis=0).clip(1)
        edges = tuple(moved.round(2).ravel().tolist())
    edges = shared_edges(edges, frame) or shown
    look = next((part.look for part in parts if part.kind == "picture"), None)
    copy = next((part.text for part in parts if part.text), None)
    return Layer("picture" if look else parts[0].kind, "", edges, look, copy, tag.role, tag.label, tag.id)
