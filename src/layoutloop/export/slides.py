"""A poster as a PowerPoint slide, with a shape for each element."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from io import BytesIO
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.oxml.ns import qn
from pptx.util import Emu

from layoutloop.export.drawing import DESCENT, padded
from layoutloop.export.embedding import embedded, xml_name
from layoutloop.export.faces import BOLD, REGULAR, TWINS
from layoutloop.export.poster import Box, Layer, Panel, Photo, Poster, Shape, Text, layer_names
from layoutloop.export.scripts import EAST_ASIAN, break_units, is_wide
from layoutloop.export.shaping import Run
from layoutloop.export.typesetting import SOFT_HYPHEN, cleaned, extent
from layoutloop.layout.photographs import with_picture
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import NO_STYLE, Canvas, Element, Layout, is_font_file
from layoutloop.layout.slide_tags import EMU_A_PIXEL, ShapeTag, SlideTags, write_tags

_EMU_A_POINT, _EMU_AN_INCH = 12700, 914_400
_SLIDE_SIDES = (914_400, 51_206_400)
_BLANK_LAYOUT = 6
# A picture keeps its own pixels up to twice this side, however small it is shown.
_LEAST_PICTURE = 1600
# A shape's own inset for its text: of an ellipse's half-axes, and of a corner's radius.
_ROUND_INSET = 1 - 0.5**0.5
# In ems: by how much a program's widths of lines may differ from ours.
_SURE = 0.15
_ANCHORS = {0: MSO_ANCHOR.TOP, 0.5: MSO_ANCHOR.MIDDLE, 1: MSO_ANCHOR.BOTTOM}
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
    slide, layout, layers = deck.slides.add_slide(deck.slide_layouts[_BLANK_LAYOUT]), poster.layout, poster.layers
    if layout is not None and isinstance(ground := layers[0], Panel) and ground.colour:
        slide.background.fill.solid()
        slide.background.fill.fore_color.rgb, layers = RGBColor(*ground.colour), layers[1:]
    places = {name: place for place, name in enumerate(layer_names(layout))} if layout else {}
    tags, canvas = dict[str, ShapeTag | None](), layout and layout.canvas
    for name, own in groupby(layers, lambda layer: layer.name):
        element = layout.elements[places[name]] if layout and name in places else None
        writer = _Writer(slide.shapes, scale, element)
        writer.add(list(own))
        if canvas and name == "background":
            canvas = with_picture(canvas, writer.picture)
        elif canvas:
            tags[xml_name(name)] = writer.tag(places[name], canvas) if element else None
    if layout and canvas:
        size = (canvas.width, canvas.height)
        write_tags(deck, SlideTags(size, (width, height), scale, layout.domain, tags, _outline_of(layout, canvas)))
    deck.save(file)
    return file.getvalue()


def _outline_of(layout: Layout, canvas: Canvas) -> Layout:
    elements = tuple(Element(id=one.id, label=one.label, box=one.box) for one in layout.elements)
    bare = canvas.model_copy(update=dict.fromkeys(("image", "saliency", "saliency_method")))
    return layout.model_copy(update={"canvas": bare, "elements": elements})


@dataclass
class _Writer:
    """Of the layers that share a name. It notes what its shapes say otherwise than the element's style."""

    shapes: Any
    scale: float
    element: Element | None
    boxes: list[Box] = field(default_factory=list)
    written: dict[str, Any] = field(default_factory=dict)
    picture: bytes | None = None
    family: str | None = None

    def add(self, layers: Sequence[Layer]) -> None:
        """Copy goes into its shape, unless a picture lies between the two."""
        for before, layer in zip([None, *layers], layers, strict=False):
            if isinstance(layer, Photo):
                self._add_picture(layer)
            elif isinstance(layer, Panel):
                self._add_panel(layer)
            else:
                box = (self.element and self.element.box) or layer.box
                if not isinstance(before, Panel):
                    self._place(self.shapes.add_textbox(0, 0, 0, 0), layer, box)
                self._write(self.shapes[-1].text_frame, layer, box, before if isinstance(before, Panel) else None)

    def tag(self, place: int, canvas: Canvas) -> ShapeTag:
        assert self.element is not None and self.element.box is not None
        element = with_picture(self.element, self.picture) if self.picture else self.element
        style = element.style or NO_STYLE
        # The path of a font's file means nothing on another machine.
        fonts = {"font": self.family} if is_font_file(style.font or "") else {}
        fallback = tuple(name for name in style.fallback or () if not is_font_file(name))
        style = style.model_copy(update={**fonts, "fallback": fallback or None})
        (left, top, width, height), written = self.boxes[0], style.model_copy(update=self.written)
        right, bottom = min(left + width, canvas.width), min(top + height, canvas.height)
        drawn = (round(max(left, 0), 2), round(max(top, 0), 2), round(right, 2), round(bottom, 2))
        bare, size = (
            element.model_copy(update={"image": None, "style": style}),
            self.picture and picture_size(self.picture),
        )
        return ShapeTag(place, bare.label, bare.role, bare.id, self.element.box, drawn, bare, written, size or None)

    def _place(self, shape: Any, layer: Layer, box: Box) -> None:
        shape.left, shape.top, shape.width, shape.height = (Emu(round(self.scale * length)) for length in box)
        shape.name, shape.rotation = xml_name(layer.name), layer.rotation
        self.boxes.append(box)

    def _form(self, shape: Any, layer: Shape) -> None:
        geometry = shape.element.spPr.find(qn("a:prstGeom"))
        geometry.set("prst", "ellipse" if layer.is_ellipse else "roundRect" if layer.is_round else "rect")
        if layer.is_round and not layer.is_ellipse:
            geometry.rewrite_guides([("adj", round(100_000 * layer.corner / min(layer.box[2:])))])
        self.written.setdefault("radius", 0.0 if layer.is_ellipse else layer.corner)
        if layer.outline:
            shape.line.color.rgb, shape.line.width = (
                RGBColor(*layer.outline[0]),
                _emu(self.scale * layer.outline[1], 1584),
            )
            _add_child(shape.element.spPr.find(qn("a:ln")), "a:miter")
        else:
            shape.line.fill.background()

    def _add_panel(self, panel: Panel) -> None:
        self._place(shape := self.shapes.add_shape(MSO_SHAPE.RECTANGLE, 0, 0, 0, 0), panel, panel.box)
        shape.fill.background()
        if panel.colour:
            shape.fill.solid()
            shape.fill.fore_color.rgb = RGBColor(*panel.colour)
            _add_child(
                shape.element.spPr.find(f".//{qn('a:srgbClr')}"), "a:alpha", val=str(round(100_000 * panel.opacity))
            )
        self._form(shape, panel)
        shape.element.remove(shape.element.find(qn("p:style")))  # the theme's shadow

    def _add_picture(self, photo: Photo) -> None:
        """All of it, behind its crop."""
        box, whole = photo.box if photo.is_round or photo.outline or photo.rotation else photo.shown, photo.whole
        if min(*box[2:], *whole[2:]) <= 0:
            self._add_panel(Panel(photo.name, photo.box, None))
            return
        self.picture = embedded(photo.picture, [max(side, _LEAST_PICTURE) for side in whole[2:]])[0]
        self._place(shape := self.shapes.add_picture(BytesIO(self.picture), 0, 0), photo, box)
        start, size = np.subtract(box[:2], whole[:2]) / whole[2:], np.divide(box[2:], whole[2:])
        shares = np.hstack([start, 1 - start - size]).clip(-20_000, 20_000).tolist()
        shape.crop_left, shape.crop_top, shape.crop_right, shape.crop_bottom = shares
        crop = np.hstack([start, size]) * np.tile(picture_size(self.picture), 2)
        self.written["crop"] = tuple(crop.round(3).clip((-1e6, -1e6, 0.001, 0.001), 1e6).tolist())
        if photo.opacity < 1:
            _add_child(
                shape.element.blipFill.find(qn("a:blip")), "a:alphaModFix", amt=str(round(100_000 * photo.opacity))
            )
        self._form(shape, photo)

    def _write(self, frame: Any, text: Text, box: Box, panel: Panel | None) -> None:
        """The program wraps the copy itself, so that it flows when edited. The margins make it break where we did."""
        style, is_fixed = (self.element and self.element.style) or NO_STYLE, _breaks_otherwise(text)
        padding = np.add(style.padding or (0, 0, 0, 0), _margins(text, padded(box, style.padding)[2], is_fixed))
        own = np.zeros(2) if panel is None else np.divide(box[2:], 2) if panel.is_ellipse else np.full(2, panel.corner)
        margins = (self.scale * (padding - _ROUND_INSET * np.tile(own, 2))).round().clip(-(2**30), 2**30).astype(int)
        frame.margin_left, frame.margin_top, frame.margin_right, frame.margin_bottom = margins.tolist()
        frame.word_wrap, frame.auto_size, frame.vertical_anchor = True, MSO_AUTO_SIZE.NONE, _ANCHORS[text.valign]
        size = max(_emu(self.scale * text.size, 4000), _EMU_A_POINT)
        # Capitals are a property of the type, unless they are more letters than were typed.
        typed = cleaned(self.element.text or "") if self.element and style.uppercase else ""
        typed = typed if len(typed) == len(text.copy.text) else ""
        paragraph, start = frame.paragraphs[0], 0
        for number, line in enumerate(text.lines):
            if not number or text.lines[number - 1].ends_paragraph:
                paragraph, start = frame.add_paragraph() if number else paragraph, line.start
                paragraph.alignment, paragraph.line_spacing = _ALIGNMENTS[text.align], _emu(line.height * size, 1584)
                if text.copy.is_rtl:
                    paragraph._pPr.set("rtl", "1")
            if line.ends_paragraph or is_fixed:
                end = line.start + len(line.text)
                for run in text.copy.runs(start, end):
                    words = typed[start : start + len(run.text)] if typed and SOFT_HYPHEN not in typed else run.text
                    _add_run(paragraph, replace(run, text=words), size, text, bool(style.uppercase))
                    start += len(run.text)
                if not line.ends_paragraph:
                    paragraph.add_line_break()
        face = max((run for *_, run in text.runs()), key=lambda run: len(run.text)).style.face
        self.family = face.family
        self.written |= {"font": TWINS.get(face.family, face.family), "weight": BOLD if face.is_bold else REGULAR}
        self.written |= {"italic": face.is_italic or bool(face.slant), "wrap": "wrap"}
        self.written |= {"padding": tuple(padding.round(3).clip(-1e6, 1e6).tolist())}


def _emu(length: float, most_points: int) -> Emu:
    return Emu(min(round(length), most_points * _EMU_A_POINT))


def _margins(text: Text, room: float, is_fixed: bool) -> Box:
    """What the padding needs besides, so that the program's lines and baselines are ours."""
    widest, copy, spare = extent(text.lines)[0], text.copy, 0.0
    measures = (room / text.size - _SURE, room / text.size + _SURE)
    if widest > measures[0] or not (is_fixed or all(copy.wrap(measure) == text.lines for measure in measures)):
        slack = next((ems for ems in (1, 0.4, _SURE) if is_fixed or copy.wrap(widest + 2 * ems) == text.lines), 0.05)
        spare = room - text.size * (widest + slack)
    drop = text.size * (copy.baseline + DESCENT - copy.leading)
    top, bottom = (max(2 * drop, 0), max(-2 * drop, 0)) if text.valign == 0.5 else (drop, -drop)
    return text.align * spare, top, (1 - text.align) * spare, bottom


def _add_child(parent: Any, tag: str, **attributes: str) -> None:
    parent.append(parent.makeelement(qn(tag), attributes))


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


def _add_run(paragraph: Any, run: Run, size: int, text: Text, is_uppercase: bool) -> None:
    face, added = run.style.face, paragraph.add_run()
    added.text, font, family = run.text.replace(SOFT_HYPHEN, ""), added.font, TWINS.get(face.family, face.family)
    font.size, font.bold, font.italic = Emu(size), face.is_bold, face.is_italic or bool(face.slant)
    font.color.rgb, font.name = RGBColor(*text.colour), family
    if run.style.tracking:
        font._element.set("spc", str(min(round(100 * run.style.tracking * size / _EMU_A_POINT), 400_000)))
    if is_uppercase:
        font._element.set("cap", "all")
    # python-pptx has no setter for the typefaces of East Asian and of complex scripts.
    _add_child(font._element, "a:ea", typeface=family)
    _add_child(font._element, "a:cs", typeface=family)
    if language := _LANGUAGES.get(run.style.script) or _EAST_ASIAN_LANGUAGES.get(run.style.language):
        font._element.set("lang", language)
