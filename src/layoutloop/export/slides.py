"""A poster as a PowerPoint slide, with a shape for each element."""

from io import BytesIO
from itertools import pairwise
from typing import Any

from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.oxml.ns import qn
from pptx.util import Emu

from layoutloop.export.colours import Colour
from layoutloop.export.embedding import embedded, xml_name
from layoutloop.export.faces import TWINS
from layoutloop.export.poster import Panel, Photo, Poster, Text, layer_names
from layoutloop.export.scripts import EAST_ASIAN, break_units, is_wide
from layoutloop.export.shaping import Run
from layoutloop.export.typesetting import SOFT_HYPHEN, extent
from layoutloop.layout.records import Layout
from layoutloop.layout.slide_tags import EMU_A_PIXEL, ShapeTag, SlideTags, write_tags

_EMU_A_POINT, _EMU_AN_INCH = 12700, 914_400
_SLIDE_SIDES = (914_400, 51_206_400)
_BLANK_LAYOUT = 6
# In lines of a fixed height, LibreOffice leaves this many ems under the baseline, whatever the font.
_DESCENT = 0.2
_ALIGNMENTS = {0: PP_ALIGN.LEFT, 0.5: PP_ALIGN.CENTER, 1: PP_ALIGN.RIGHT}
# By script. An office program orders digits and breaks lines by the language of a run.
_LANGUAGES = {"Arab": "ar-SA", "Hebr": "he-IL", "Thai": "th-TH", "Laoo": "lo-LA", "Khmr": "km-KH"}
_EAST_ASIAN_LANGUAGES = {"ja": "ja-JP", "ko": "ko-KR"}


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
    widest, is_fixed = extent(text.lines)[0], _breaks_otherwise(text)
    slack = next((ems for ems in (1, 0.4, 0.15) if is_fixed or text.copy.wrap(widest + 2 * ems) == text.lines), 0.05)
    spare = scale * (text.box[2] - text.size * (widest + slack))
    frame.margin_left, frame.margin_right = round(text.align * spare), round((1 - text.align) * spare)
    drop = round(2 * scale * text.size * (text.copy.baseline + _DESCENT - text.copy.leading))
    frame.margin_top, frame.margin_bottom = max(drop, 0), max(-drop, 0)
    frame.word_wrap, frame.auto_size, frame.vertical_anchor = True, MSO_AUTO_SIZE.NONE, MSO_ANCHOR.MIDDLE
    size = min(max(round(scale * text.size), _EMU_A_POINT), 4000 * _EMU_A_POINT)
    paragraph, start = frame.paragraphs[0], 0
    for number, line in enumerate(text.lines):
        if not number or text.lines[number - 1].ends_paragraph:
            paragraph, start = frame.add_paragraph() if number else paragraph, line.start
            paragraph.alignment = _ALIGNMENTS[text.align]
            paragraph.line_spacing = Emu(min(round(line.height * size), 1584 * _EMU_A_POINT))
            if text.copy.is_rtl:
                paragraph._pPr.set("rtl", "1")
        if line.ends_paragraph or is_fixed:
            end = line.start + len(line.text)
            for run in text.copy.runs(start, end):
                _add_run(paragraph, run, size, text.colour)
            if not line.ends_paragraph:
                paragraph.add_line_break()
            start = end


def _breaks_otherwise(text: Text) -> bool:
    """Such copy gets our line breaks written out.

    Office programs break at any space and inside East Asian words, widen the gaps between Chinese and Latin, and
    differ on soft hyphens and on emoji.
    """
    wrapped = (line for before, line in pairwise(text.lines) if not before.ends_paragraph)
    first_units = [break_units(line.text, text.copy.language)[0].strip() for line in wrapped]
    runs = [run for *_, run in text.runs()]
    is_east_asian = any(run.style.script in EAST_ASIAN for run in runs)
    has_latin = any(character.isascii() and character.isalnum() for character in text.copy.text)
    return (
        text.copy.language != "und"
        or any(" " in unit or (unit and is_wide(unit)) for unit in first_units)
        or (is_east_asian and has_latin)
        or any(line.text.endswith(SOFT_HYPHEN) for line in text.lines)
        or any(run.style.face.has_colour for run in runs)
    )


def _add_run(paragraph: Any, run: Run, size: int, colour: Colour) -> None:
    face, added = run.style.face, paragraph.add_run()
    added.text, font, family = run.text.replace(SOFT_HYPHEN, ""), added.font, TWINS.get(face.family, face.family)
    font.size, font.bold, font.italic = Emu(size), face.is_bold, face.is_italic
    font.color.rgb, font.name = RGBColor(*colour), family
    # python-pptx has no setter for the typefaces of East Asian and of complex scripts.
    _add_child(font._element, "a:ea", typeface=family)
    _add_child(font._element, "a:cs", typeface=family)
    if language := _LANGUAGES.get(run.style.script) or _EAST_ASIAN_LANGUAGES.get(run.style.language):
        font._element.set("lang", language)
