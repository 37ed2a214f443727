"""A poster as a PowerPoint slide, with a shape for each element."""

from io import BytesIO
from typing import Any

from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.oxml.ns import qn
from pptx.util import Emu

from layoutloop.export.embedding import embedded, xml_name
from layoutloop.export.poster import Panel, Photo, Poster, Text, layer_names
from layoutloop.export.typesetting import extent
from layoutloop.layout.records import Layout
from layoutloop.layout.slide_tags import EMU_A_PIXEL, ShapeTag, SlideTags, write_tags

_EMU_A_POINT, _EMU_AN_INCH = 12700, 914_400
_SLIDE_SIDES = (914_400, 51_206_400)
_BLANK_LAYOUT = 6
_ALIGNMENTS = {0: PP_ALIGN.LEFT, 0.5: PP_ALIGN.CENTER, 1: PP_ALIGN.RIGHT}
# The same letter widths, under the name that every machine with an office program knows.
_TWINS = {"Liberation Sans": "Arial", "Liberation Serif": "Times New Roman", "Liberation Mono": "Courier New"}


def pptx(poster: Poster) -> bytes:
    emu_a_pixel = _EMU_AN_INCH / poster.dpi if poster.dpi else EMU_A_PIXEL
    scale = min(max(emu_a_pixel, _SLIDE_SIDES[0] / min(poster.size)), _SLIDE_SIDES[1] / max(poster.size))
    deck, file = Presentation(), BytesIO()
    width, height = (Emu(max(round(scale * side), _SLIDE_SIDES[0])) for side in poster.size)
    deck.slide_width, deck.slide_height = width, height
    deck.core_properties.last_modified_by = deck.core_properties.comments = ""
    shapes = deck.slides.add_slide(deck.slide_layouts[_BLANK_LAYOUT]).shapes
    for layer in poster.layers:
        box = [Emu(round(scale * length)) for length in layer.box]
        if isinstance(layer, Photo):
            shape = shapes.add_picture(BytesIO(embedded(layer)[0]), *box)
        elif isinstance(layer, Panel):
            _fill(shape := shapes.add_shape(MSO_SHAPE.ROUNDED_RECTANGLE, *box), layer)
        else:
            _write((shape := shapes.add_textbox(*box)).text_frame, layer, scale)
        shape.name = xml_name(layer.name)
    if (layout := poster.layout) is not None:
        size = (layout.canvas.width, layout.canvas.height)
        write_tags(deck, SlideTags(size, (width, height), scale, layout.domain, _shape_tags(poster, layout)))
    deck.save(file)
    return file.getvalue()


def _shape_tags(poster: Poster, layout: Layout) -> dict[str, ShapeTag | None]:
    """For every layer but the first, which is the background."""
    places = {name: place for place, name in enumerate(layer_names(layout))}
    tags: dict[str, ShapeTag | None] = {}
    for layer in poster.layers[1:]:
        tag = None
        if (place := places.get(layer.name)) is not None:
            element, (left, top, width, height) = layout.elements[place], layer.box
            assert element.box is not None
            right, bottom = min(left + width, layout.canvas.width), min(top + height, layout.canvas.height)
            drawn = (round(max(left, 0), 2), round(max(top, 0), 2), round(right, 2), round(bottom, 2))
            tag = ShapeTag(place, element.label, element.role, element.id, element.box, drawn)
        tags.setdefault(xml_name(layer.name), tag)
    return tags


def _add_child(parent: Any, tag: str, **attributes: str) -> None:
    parent.append(parent.makeelement(qn(tag), attributes))


def _fill(shape: Any, panel: Panel) -> None:
    shape.adjustments[0] = panel.corner / max(min(panel.box[2:]), 1)
    shape.fill.solid()
    shape.fill.fore_color.rgb = RGBColor(*panel.colour)
    _add_child(shape.element.spPr.find(f".//{qn('a:srgbClr')}"), "a:alpha", val=str(round(100_000 * panel.opacity)))
    shape.line.fill.background()
    shape.element.remove(shape.element.find(qn("p:style")))  # the theme's shadow


def _write(frame: Any, text: Text, scale: float) -> None:
    """The program wraps the copy itself, so that it flows when edited. The margins make it break where we did."""
    widest = extent(text.lines)[0]
    slack = next((ems for ems in (1, 0.4, 0.15) if text.copy.wrap(widest + 2 * ems) == text.lines), 0.05)
    spare = scale * (text.box[2] - text.size * (widest + slack))
    frame.margin_left, frame.margin_right = round(text.align * spare), round((1 - text.align) * spare)
    frame.margin_top = frame.margin_bottom = 0
    frame.word_wrap, frame.auto_size, frame.vertical_anchor = True, MSO_AUTO_SIZE.NONE, MSO_ANCHOR.MIDDLE
    size = min(max(round(scale * text.size), _EMU_A_POINT), 4000 * _EMU_A_POINT)
    for number, line in enumerate(text.copy.text.split("\n")):
        paragraph = frame.add_paragraph() if number else frame.paragraphs[0]
        paragraph.alignment, paragraph.line_spacing = (
            _ALIGNMENTS[text.align],
            Emu(min(round(text.copy.leading * size), 1584 * _EMU_A_POINT)),
        )
        for face, letters in text.copy.runs(line):
            run, family = paragraph.add_run(), _TWINS.get(face.family, face.family)
            run.text, run.font.size, run.font.bold = letters, Emu(size), face.is_bold
            run.font.color.rgb, run.font.name = RGBColor(*text.colour), family
            # python-pptx has no setter for the typeface of East Asian letters.
            _add_child(run.font._element, "a:ea", typeface=family)
