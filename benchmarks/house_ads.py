"""Writes PowerPoint ads in ten house styles, as a designer would make them, for invented shops.

    python benchmarks/house_ads.py OUT --photos FOLDER... --cutouts FOLDER --count 40

OUT/STYLE gets the ads in `ads/`, the true role of each shape in `roles.json`, `logo.png`, a `template.pptx` with
`{column}` fields, and its `feed.csv`. Shapes keep PowerPoint's default names. `depot`, `haven` and `twin` are held
out: no code is mended for them before their figures are taken. `twin` has two looks, and changes after every third ad.
"""

import argparse
import csv
import json
import random
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pptx import Presentation
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls

EMU = 9525
SIZES = ((1080, 1080), (1200, 628), (1080, 1350))
GROUND, INK = MSO_THEME_COLOR.BACKGROUND_1, MSO_THEME_COLOR.TEXT_1
ACCENT, SECOND = MSO_THEME_COLOR.ACCENT_1, MSO_THEME_COLOR.ACCENT_2
LEFT, CENTRE, RIGHT = PP_ALIGN.LEFT, PP_ALIGN.CENTER, PP_ALIGN.RIGHT
Box = tuple[float, float, float, float]

# In each list the last two are long, and only feeds have them.
ENGLISH = {
    "headline": "New in|Made to last|The weekend edit|Small things, done well|Back by demand|Your new favourite|"
    "Good days start here|Less, but better|Ready when you are|Meet the autumn range|Worth the wait|Take it outside|"
    "Everything you need for the long weekend away|The one that our customers keep coming back for",
    "subline": "Free delivery this week|Designed here, and built for every day|In six colours, while stocks last|"
    "Chosen by our makers for the season|Order by noon and have it tomorrow|A classic, now a little lighter|"
    "Made in small batches from materials that we can trace, and mended free for life|"
    "Members get first pick on Thursday, and everybody else from Saturday morning",
    "body": "Each piece is finished by hand in our workshop, and checked twice before it leaves.|"
    "We spent two years on the details, so that you need never think about them.|"
    "Try it at home for thirty days. If it is not right, we will collect it.|"
    "We began with one question: what would we want to own in ten years? This is our answer, in three sizes.|"
    "Our buyers visit every workshop that we work with, and choose only what they would take home themselves.",
    "price": "£19|$45|€120|£8.50|$249|€35|£64|$12|£1,299|$149.99",
    "button": "Shop now|See more|Get yours|Discover|Order today|Explore|Browse the collection|Find your nearest shop",
    "small_print": "Terms apply.|While stocks last.|Offer ends 30 June.|Online and in selected shops.|"
    "Prices include VAT. Delivery is extra outside the mainland.|One for each customer. Not valid with other offers.",
}
ARABIC = {
    "headline": "وصل حديثاً|صنع ليدوم|اختيارات الموسم|جمال في التفاصيل|هدية لمن تحب|لبيت أجمل كل يوم|"
    "كل ما تحتاجه لعطلة نهاية الأسبوع الطويلة|المجموعة التي يعود إليها عملاؤنا كل عام",
    "subline": "توصيل مجاني هذا الأسبوع|بستة ألوان وحتى نفاد الكمية|اطلب اليوم واستلم غداً|صناعة يدوية من أجود المواد|"
    "نصنعها بكميات صغيرة من مواد نعرف مصدرها ونصلحها لك مجاناً|للأعضاء أولوية الاختيار يوم الخميس وللجميع من صباح السبت",
    "price": "99 ر.س|45 ر.س|120 د.إ|250 ر.س|1,299 ر.س|149 د.إ",
    "button": "تسوق الآن|اكتشف المزيد|اطلب اليوم|تصفح المجموعة كاملة|ابحث عن أقرب متجر",
    "small_print": "تطبق الشروط والأحكام.|حتى نفاد الكمية.|الأسعار شاملة الضريبة ولا تشمل التوصيل.|"
    "لا يجمع هذا العرض مع عروض أخرى.",
}


@dataclass(frozen=True)
class Type:
    """`size` is in pixels. A heading has the theme's first font, and any other copy its second."""

    size: float
    colour: Any = INK
    align: Any = LEFT
    heading: bool = False
    bold: bool = False
    italic: bool = False
    caps: bool = False
    tracking: float = 0
    spacing: float = 1


@dataclass(frozen=True)
class House:
    """`colours` are the theme's ground, ink and two accents."""

    shop: str
    split: str
    fonts: tuple[str, str]
    colours: tuple[str, str, str, str]
    compose: Callable[["Ad"], None]
    columns: tuple[str, ...]
    has_cutouts: bool = False
    is_rtl: bool = False
    second_look: "House | None" = None


@cache
def _font(family: str, bold: bool) -> ImageFont.FreeTypeFont:
    command = ["fc-match", "-f", "%{file}", f"{family}:bold" if bold else family]
    return ImageFont.truetype(subprocess.check_output(command, text=True), 100)


@cache
def logo(house: House) -> bytes:
    """A mark, which has as many sides as the name has letters, and the name."""
    font, sheet = _font(house.fonts[0], True), Image.new("RGBA", (1000, 200))
    pen = ImageDraw.Draw(sheet)
    pen.regular_polygon((70, 100, 62), max(len(house.shop) - 1, 3), fill=f"#{house.colours[2]}")
    pen.ellipse((50, 80, 90, 120), fill=(0, 0, 0, 0))
    pen.text((160, 100), house.shop, f"#{house.colours[1]}", font, "lm")
    sheet.crop(sheet.getbbox()).save(file := BytesIO(), "PNG")
    return file.getvalue()


class Ad:
    """One slide. `copy` decides the room that each text gets, and `shown` is what stands there."""

    def __init__(self, house: House, size: tuple[int, int], copy: dict[str, str], is_template: bool = False) -> None:
        self.house, self.copy, self.is_template, self.roles = house, copy, is_template, dict[str, str]()
        (self.width, self.height), self.is_wide = size, size[0] > 1.3 * size[1]
        self.deck: Any = Presentation()
        self.deck.slide_width, self.deck.slide_height = (side * EMU for side in size)
        theme = self.deck.slide_master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
        xml = theme.blob.decode()
        for slot, colour in zip(("lt1", "dk1", "accent1", "accent2"), house.colours, strict=True):
            xml = re.sub(f"<a:{slot}>.*?</a:{slot}>", f'<a:{slot}><a:srgbClr val="{colour}"/></a:{slot}>', xml)
        for slot, font in zip(("major", "minor"), house.fonts, strict=True):
            faces = "".join(f'<a:{script} typeface="{font}"/>' for script in ("latin", "ea", "cs"))
            xml = re.sub(f"<a:{slot}Font>.*?</a:{slot}Font>", f"<a:{slot}Font>{faces}</a:{slot}Font>", xml, flags=re.S)
        # As in today's Office theme, shapes have no shadow of their own.
        plain = "<a:effectStyle><a:effectLst/></a:effectStyle>"
        theme._blob = re.sub("<a:effectStyle>.*?</a:effectStyle>", plain, xml, flags=re.S).encode()
        self.slide = self.deck.slides.add_slide(self.deck.slide_layouts[6])
        self.shapes = self.slide.shapes

    def _is(self, shape: Any, role: str) -> Any:
        self.roles[shape.name] = role
        return shape

    def shape(self, kind: Any, box: Box, fill: Any, role: str = "ornament", line: Any = None, turn: float = 0) -> Any:
        shape = self.shapes.add_shape(kind, *_emu(box))
        shape.rotation = turn
        if fill is None:
            shape.fill.background()
        else:
            shape.fill.solid()
            shape.fill.fore_color.theme_color = fill
        _outline(shape, line)
        return self._is(shape, role)

    def photo(self, box: Box, kind: Any = None, line: Any = None, turn: float = 0) -> Any:
        shape = self.shapes.add_picture(self.copy["photo"], *_emu(box))
        width, height = shape.image.size
        zoom = max(box[2] / width, box[3] / height)
        shape.crop_left = shape.crop_right = (1 - box[2] / zoom / width) / 2
        spare = 1 - box[3] / zoom / height
        shape.crop_top, shape.crop_bottom, shape.rotation = 0.4 * spare, 0.6 * spare, turn
        if kind:
            shape.auto_shape_type = kind
        if line:
            _outline(shape, line)
        return self._replaceable(shape, "photo")

    def cutout(self, box: Box, turn: float = 0) -> None:
        with Image.open(self.copy["photo"]) as picture:
            left, top, right, bottom = np.divide(picture.convert("RGBA").getbbox(), 2 * picture.size).tolist()
            width, height = (right - left) * picture.width, (bottom - top) * picture.height
        zoom = 0.9 * min(box[2] / width, box[3] / height)
        place = (
            box[0] + (box[2] - zoom * width) / 2,
            box[1] + (box[3] - zoom * height) / 2,
            zoom * width,
            zoom * height,
        )
        shape = self._replaceable(self.shapes.add_picture(self.copy["photo"], *_emu(place)), "picture")
        shape.crop_left, shape.crop_top, shape.crop_right, shape.crop_bottom = left, top, 1 - right, 1 - bottom
        shape.rotation = turn

    def _replaceable(self, shape: Any, role: str) -> Any:
        shape.element.xpath("*/p:cNvPr")[0].set("descr", "{photo}" if self.is_template else "")
        return self._is(shape, role)

    def logo(self, x: float, top: float, height: float, anchor: float = 0) -> None:
        shape = self.shapes.add_picture(BytesIO(logo(self.house)), 0, round(top * EMU), height=round(height * EMU))
        shape.left = round(x * EMU - anchor * shape.width)
        self._is(shape, "logo").element.xpath("*/p:cNvPr")[0].set("descr", "")

    def length(self, words: str, style: Type) -> float:
        font = _font(self.house.fonts[not style.heading], style.bold)
        return style.size * (font.getlength(words.upper() if style.caps else words) / 100 + style.tracking * len(words))

    def room(self, role: str, width: float, style: Type) -> float:
        """The height of the copy's lines."""
        lines = [""]
        for word in self.copy[role].split():
            if lines[-1] and self.length(f"{lines[-1]} {word}", style) > width:
                lines.append("")
            lines[-1] = f"{lines[-1]} {word}".strip()
        return len(lines) * style.size * style.spacing * (1.5 if self.house.is_rtl else 1.2)

    def text(self, role: str, left: float, top: float, width: float, style: Type) -> float:
        """Gives its bottom. The box is wider than the copy by PowerPoint's usual margins."""
        height = self.room(role, width, style)
        shape = self.shapes.add_textbox(*_emu((left - 9.6, top - 4.8, width + 19.2, height + 9.6)))
        self.write(self._is(shape, role), role, style)
        return top + height

    def stack(
        self, left: float, y: float, width: float, rows: list[tuple[str, Type, float]], anchor: float = 0
    ) -> float:
        """Texts, each with the gap under it. `y` is their top, or with `anchor` 1 their bottom."""
        y -= anchor * sum(self.room(role, width, style) + gap for role, style, gap in rows)
        for role, style, gap in rows:
            y = self.text(role, left, y, width, style) + gap
        return y

    def label(self, role: str, kind: Any, box: Box, fill: Any, style: Type, **options: Any) -> Any:
        shape = self.shape(kind, box, fill, role, **options)
        frame = shape.text_frame
        frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
        frame.vertical_anchor = MSO_ANCHOR.MIDDLE
        self.write(shape, role, replace(style, align=CENTRE))
        return shape

    def button(
        self, x: float, top: float, fill: Any, style: Type, round_: float = 0, anchor: float = 0, **more: Any
    ) -> None:
        width = max(self.length(self.copy["button"], style) + 2.6 * style.size, 8 * style.size)
        box = (x - anchor * width, top, width, 2.5 * style.size)
        shape = self.label(
            "button", MSO_SHAPE.ROUNDED_RECTANGLE if round_ else MSO_SHAPE.RECTANGLE, box, fill, style, **more
        )
        if round_:
            shape.adjustments[0] = round_

    def write(self, shape: Any, role: str, style: Type) -> None:
        frame = shape.text_frame
        frame.word_wrap, frame.auto_size = True, MSO_AUTO_SIZE.NONE
        paragraph = frame.paragraphs[0]
        paragraph.alignment, run = style.align, paragraph.add_run()
        if style.spacing != 1:
            paragraph.line_spacing = style.spacing
        run.text, font = f"{{{role}}}" if self.is_template else self.copy[role], run.font
        font.size, font.bold, font.italic = round(style.size * 0.75) * 12700, style.bold, style.italic
        font.color.theme_color = style.colour
        if style.heading:
            font.name = "+mj-lt"
        if style.caps:
            font._element.set("cap", "all")
        if style.tracking:
            font._element.set("spc", str(round(75 * style.tracking * style.size)))
        if self.house.is_rtl:
            paragraph._pPr.set("rtl", "1")
            font._element.set("lang", "ar-SA")
            font._element.append(_xml(f'<a:cs typeface="+{"mj" if style.heading else "mn"}-cs"/>'))


def _emu(box: Box) -> list[int]:
    return [round(length * EMU) for length in box]


def _xml(text: str) -> Any:
    return parse_xml(re.sub("(?=[ />])", f" {nsdecls('a')}", text, count=1))


def _outline(shape: Any, line: tuple[Any, float] | None) -> None:
    if line is None:
        shape.line.fill.background()
    else:
        shape.line.color.theme_color, shape.line.width = line[0], round(line[1] * EMU)


def noir(ad: Ad) -> None:
    """Dark. The photograph bleeds off three sides, beside a serif, a gold rule and an outlined button."""
    w, h = ad.width, ad.height
    is_tall, margin, k = h > w, 64 if ad.is_wide else 80, 0.8 if ad.is_wide else 1
    ad.photo((0, 0, w, 0.52 * h) if is_tall else (0.52 * w, 0, 0.48 * w, h))
    width, top = (w - 2 * margin, 0.52 * h) if is_tall else (0.52 * w - margin - 48, 0)
    ad.logo(margin, top + margin * 0.85, 44 * k)
    rows = [("headline", Type(76 * k, heading=True, spacing=0.9), 22 * k), ("subline", Type(30 * k, SECOND), 40 * k)]
    height = sum(ad.room(role, width, style) + gap for role, style, gap in rows) + 60 * k
    y = (top + h - height) / 2 + 30
    ad.shape(MSO_SHAPE.RECTANGLE, (margin, y - 30 * k, 72, 4), ACCENT)
    y = ad.stack(margin, y, width, rows)
    ad.button(margin, y, None, Type(24 * k, ACCENT, bold=True, caps=True, tracking=0.12), line=(ACCENT, 2))
    ad.text("small_print", margin, h - margin * 0.85 - 10, width, Type(18 * k, SECOND))


def pop(ad: Ad) -> None:
    """Yellow. A round photograph with a ring, a turned badge over it, capitals and a pill."""
    w, h = ad.width, ad.height
    k, side = (0.78, 500) if ad.is_wide else (1, h - 520)
    left, top = (w - side - 64, 64) if ad.is_wide else (w - side - 110, 80 if h == w else 110)
    ad.shape(MSO_SHAPE.OVAL, (left - 36, top + 30, side, side), SECOND)
    ad.photo((left, top, side, side), MSO_SHAPE.OVAL, (INK, 8))
    badge = (left - 80 * k, top + side * 0.62, 200 * k, 200 * k)
    ad.label("price", MSO_SHAPE.OVAL, badge, ACCENT, Type(44 * k, GROUND, heading=True, bold=True), turn=-12)
    ad.logo(64, 56, 52 * k)
    headline = Type(68 * k, heading=True, bold=True, caps=True, spacing=0.9)
    rows = [("headline", headline, 10), ("subline", Type(32 * k), 30 * k)]
    y = h - 64 - 75 * k
    ad.stack(64, y, left - 150 if ad.is_wide else w - 128, rows, anchor=1)
    ad.button(64, y, INK, Type(30 * k, GROUND, bold=True), 0.5)


def vista(ad: Ad) -> None:
    """White copy, centred on a photograph that fills the slide and darkens towards its foot."""
    w, h = ad.width, ad.height
    k = 0.8 if ad.is_wide else 1
    ad.photo((0, 0, w, h))
    scrim = ad.shape(MSO_SHAPE.RECTANGLE, (0, 0, w, h), GROUND, "container").element.spPr
    stop = '<a:gs pos="{}000"><a:schemeClr val="bg1"><a:alpha val="{}000"/></a:schemeClr></a:gs>'
    stops = "".join(stop.format(*pair) for pair in ((0, 28), (100, 86)))
    gradient = _xml(f'<a:gradFill><a:gsLst>{stops}</a:gsLst><a:lin ang="5400000" scaled="0"/></a:gradFill>')
    scrim.replace(scrim.xpath("a:solidFill")[0], gradient)
    ad.logo(w / 2, 56 * k, 50 * k, anchor=0.5)
    headline = Type(84 * k, align=CENTRE, heading=True, bold=True, spacing=0.95)
    y = h - 150 * k
    ad.stack(90, y, w - 180, [("headline", headline, 12), ("subline", Type(34 * k, align=CENTRE), 36 * k)], anchor=1)
    ad.button(w / 2, y, ACCENT, Type(28 * k, GROUND, bold=True), 0.18, anchor=0.5)


def souk(ad: Ad) -> None:
    """Right to left, on green. An inset photograph with round corners, and a price tag across its edge."""
    w, h = ad.width, ad.height
    k, right = 0.8 if ad.is_wide else 1, w - 72
    frame = (48, 48, 520, h - 96) if ad.is_wide else (72, 160, w - 144, h - 620)
    picture = ad.photo(frame, MSO_SHAPE.ROUNDED_RECTANGLE)
    picture.element.xpath(".//a:prstGeom/a:avLst")[0].append(_xml('<a:gd name="adj" fmla="val 7000"/>'))
    ad.logo(right, 56, 60 * k, anchor=1)
    tag = (frame[0] + 36, frame[1] + frame[3] - (100 if ad.is_wide else 44), 230 * k, 88 * k)
    ad.label("price", MSO_SHAPE.ROUNDED_RECTANGLE, tag, SECOND, Type(38 * k, GROUND, bold=True))
    width = 500 if ad.is_wide else w - 144
    rows = [("headline", Type(68 * k, ACCENT, RIGHT, True, True), 14), ("subline", Type(36 * k, INK, RIGHT), 34)]
    y = ad.stack(right - width, 170 if ad.is_wide else h - 400, width, rows)
    ad.button(right, y, ACCENT, Type(30 * k, GROUND, bold=True), 0.5, anchor=1)
    ad.text("small_print", right - width, h - 70, width, Type(20 * k, INK, RIGHT))


def sprint(ad: Ad) -> None:
    """Blue. A turned cut-out over a slanted band, under narrow italic capitals."""
    w, h = ad.width, ad.height
    k = 0.72 if ad.is_wide else 1
    stage = (640, 50, 520, 520) if ad.is_wide else (370, 400, 660, h - 450)
    band = (620, 0, 580, h) if ad.is_wide else (330, 430, 750, h - 430)
    ad.shape(MSO_SHAPE.PARALLELOGRAM, band, SECOND).adjustments[0] = 0.3
    ad.cutout(stage, turn=-8)
    ad.logo(64, 56, 48 * k)
    headline = Type(104 * k, heading=True, bold=True, italic=True, caps=True, spacing=0.85)
    rows = [("headline", headline, 14), ("subline", Type(34 * k), 0)]
    ad.stack(64, 150 * k + 10, 540 if ad.is_wide else w - 128, rows)
    tag = (w - 250 * k - 50, h - 110 * k - 70, 250 * k, 110 * k)
    price = Type(68 * k, GROUND, heading=True, bold=True, italic=True)
    ad.label("price", MSO_SHAPE.RECTANGLE, tag, ACCENT, price, turn=-6)
    ad.button(64, h - 64 - 70 * k, INK, Type(28 * k, GROUND, bold=True, caps=True))


def gazette(ad: Ad) -> None:
    """White, with a hairline frame. A centred serif in the title's placeholder, an inset photograph, a paragraph."""
    w, h = ad.width, ad.height
    k = 0.8 if ad.is_wide else 1
    ad.shape(MSO_SHAPE.RECTANGLE, (28, 28, w - 56, h - 56), None, line=(INK, 1.5))
    left, width = (620, 510) if ad.is_wide else (120, w - 240)
    ad.photo((60, 60, 510, h - 120) if ad.is_wide else (120, 160, w - 240, h - 580))
    ad.logo(left + width / 2, 72, 46 * k, anchor=0.5)
    headline, top = Type(64 * k, INK, CENTRE, heading=True, italic=True), 170 if ad.is_wide else h - 385
    layout = ad.deck.slide_layouts[5]
    next(one for one in ad.slide.part.rels.values() if one.reltype.endswith("slideLayout"))._target = layout.part
    ad.shapes.clone_placeholder(layout.placeholders[0])
    title, height = ad._is(ad.shapes.title, "headline"), ad.room("headline", width, headline) + 10
    title.left, title.top, title.width, title.height = _emu((left - 10, top, width + 20, height))
    ad.write(title, "headline", headline)
    y = ad.text("body", left + 40, top + height + 12, width - 80, Type(27 * k, SECOND, CENTRE, spacing=1.1))
    ad.text("price", left, y + 22, width, Type(40 * k, ACCENT, CENTRE, heading=True, bold=True))
    ad.text("small_print", left, h - 84, width, Type(17 * k, SECOND, CENTRE, caps=True, tracking=0.1))


def market(ad: Ad) -> None:
    """Pink. A turned print with a white edge and a shadow, a star, and a typewriter's letters on a card."""
    w, h = ad.width, ad.height
    k = 0.76 if ad.is_wide else 1
    frame = (70, 80, 480, 470) if ad.is_wide else (150, 150, 780, h - 560)
    shadow = '<a:outerShdw blurRad="190500" dist="95250" dir="5400000"><a:srgbClr val="000000"><a:alpha val="30000"/>'
    picture = ad.photo(frame, line=(SECOND, 24 * k), turn=-4)
    picture.element.spPr.append(_xml(f"<a:effectLst>{shadow}</a:srgbClr></a:outerShdw></a:effectLst>"))
    star = (frame[0] + frame[2] - 150 * k, frame[1] - 70 * k, 250 * k, 250 * k)
    ad.label("price", MSO_SHAPE.STAR_16_POINT, star, ACCENT, Type(34 * k, SECOND, heading=True, bold=True), turn=10)
    card = (640, 170, 500, 398) if ad.is_wide else (70, h - 370, w - 140, 310)
    ad.shape(MSO_SHAPE.ROUNDED_RECTANGLE, card, SECOND, "container").adjustments[0] = 0.06
    rows = [("headline", Type(56 * k, heading=True, bold=True), 10), ("subline", Type(30 * k), 0)]
    ad.stack(card[0] + 44, card[1] + 40, card[2] - 88, rows)
    ad.button(
        card[0] + 44, card[1] + card[3] - 40 - 65 * k, ACCENT, Type(26 * k, SECOND, heading=True, bold=True), 0.15
    )
    ad.logo(*((w - 60, 70, 40, 1) if ad.is_wide else (70, 48, 48, 0)))


def depot(ad: Ad) -> None:
    """A discounter. A yellow band with the logo, a bleeding photograph, and a huge price beside the copy."""
    w, h = ad.width, ad.height
    k, band, foot = (0.72, 96, 44) if ad.is_wide else (1, 124, 56)
    ad.photo((0, band, 560, h - band - foot) if ad.is_wide else (0, band, w, h - band - 330))
    ad.shape(MSO_SHAPE.RECTANGLE, (0, 0, w, band), SECOND, "container")
    ad.logo(48, band * 0.26, band * 0.48)
    ad.shape(MSO_SHAPE.RECTANGLE, (0, h - foot, w, foot), INK, "container")
    ad.text("small_print", 48, h - foot / 2 - 12 * k, w - 96, Type(20 * k, GROUND))
    rows = [("headline", Type(58 * k, heading=True, bold=True, spacing=0.9), 12), ("subline", Type(28 * k), 0)]
    price = Type(104 * k, ACCENT, LEFT if ad.is_wide else RIGHT, heading=True, bold=True)
    label = Type(26 * k, GROUND, bold=True, caps=True)
    if ad.is_wide:
        ad.stack(608, band + 48, w - 656, rows)
        ad.text("price", 608, h - foot - 216, 400, price)
        ad.button(608, h - foot - 100, INK, label, 0.1)
    else:
        ad.stack(48, h - 296, 560, rows)
        ad.text("price", w - 448, h - 306, 400, price)
        ad.button(w - 48, h - 162, INK, label, 0.1, anchor=1)


def haven(ad: Ad) -> None:
    """The photograph fills the slide. A sand-coloured card in its corner has the logo and all of the copy."""
    w, h = ad.width, ad.height
    k, width = (0.8, 430) if ad.is_wide else (1, 560)
    ad.photo((0, 0, w, h))
    pad = 44 * k
    rows = [("headline", Type(54 * k, heading=True, italic=True), 12), ("subline", Type(25 * k, SECOND), 30 * k)]
    height = sum(ad.room(role, width - 2 * pad, style) + gap for role, style, gap in rows) + 2 * pad + 115 * k
    left, top = w - width - 48, h - height - 48
    ad.shape(MSO_SHAPE.RECTANGLE, (left, top, width, height), GROUND, "container")
    ad.logo(left + pad, top + pad, 34 * k)
    y = ad.stack(left + pad, top + pad + 60 * k, width - 2 * pad, rows)
    ad.button(left + pad, y, ACCENT, Type(22 * k, GROUND, bold=True, tracking=0.04))


def twin_by_day(ad: Ad) -> None:
    """Mint. Centred copy over an inset photograph, with a pill across its lower edge."""
    w, h = ad.width, ad.height
    k = 0.8 if ad.is_wide else 1
    left, width = (56, 520) if ad.is_wide else (90, w - 180)
    frame = (630, 48, 522, h - 96) if ad.is_wide else (90, 390, w - 180, h - 490)
    picture = ad.photo(frame, MSO_SHAPE.ROUNDED_RECTANGLE)
    picture.element.xpath(".//a:prstGeom/a:avLst")[0].append(_xml('<a:gd name="adj" fmla="val 12000"/>'))
    ad.logo(left + width / 2, 64, 46 * k, anchor=0.5)
    rows = [("headline", Type(66 * k, INK, CENTRE, True, True), 14), ("subline", Type(30 * k, INK, CENTRE), 44)]
    y = ad.stack(left, 190, width, rows)
    ad.button(left + width / 2, y if ad.is_wide else h - 135, ACCENT, Type(28 * k, GROUND, bold=True), 0.5, anchor=0.5)


def twin_by_night(ad: Ad) -> None:
    """Plum. The photograph bleeds off the left, and the copy is set to the right."""
    w, h = ad.width, ad.height
    k, right = 0.8 if ad.is_wide else 1, w - 64
    ad.photo((0, 0, 0.5 * w, h))
    ad.logo(right, 64, 46 * k, anchor=1)
    width, y = 0.5 * w - 112, h - 64 - 70 * k
    rows = [("headline", Type(66 * k, INK, RIGHT, True, True), 14), ("subline", Type(30 * k, INK, RIGHT), 44)]
    ad.stack(right - width, y, width, rows, anchor=1)
    ad.button(right, y, ACCENT, Type(28 * k, GROUND, bold=True), 0.5, anchor=1)


_USUAL = ("headline", "subline", "button")
_BY_NIGHT = House(
    "Twofold", "held-out", ("DejaVu Serif", "Noto Sans"), ("3A1534", "FBEDE4", "FFA98A", "FBEDE4"),
    twin_by_night, _USUAL,
)  # fmt: skip
HOUSES = {
    "noir": House(
        "Maison", "dev", ("Noto Serif", "Noto Sans"), ("14151A", "F4EFE6", "C9A45C", "B5B1A8"),
        noir, (*_USUAL, "small_print"),
    ),
    "pop": House(
        "Zesty", "dev", ("Noto Sans", "Noto Sans"), ("FFD93B", "1D1A4B", "C81D4E", "FF9F1C"), pop, (*_USUAL, "price")
    ),
    "vista": House(
        "Faraway", "dev", ("Liberation Serif", "Liberation Sans"), ("0B1620", "FFFFFF", "7FE0D0", "C8D4DC"),
        vista, _USUAL,
    ),
    "souk": House(
        "السوق", "dev", ("Noto Kufi Arabic", "Noto Naskh Arabic"), ("0E3B34", "F6F0E1", "E9B949", "F6F0E1"),
        souk, (*_USUAL, "price", "small_print"), is_rtl=True,
    ),
    "sprint": House(
        "Dash", "dev", ("Liberation Sans Narrow", "Liberation Sans"), ("1238C9", "FFFFFF", "D4FF3A", "6F9BFF"),
        sprint, (*_USUAL, "price"), has_cutouts=True,
    ),
    "gazette": House(
        "Almanac", "dev", ("Liberation Serif", "Noto Serif"), ("FFFFFF", "1C1C1C", "9C2A20", "555555"),
        gazette, ("headline", "body", "price", "small_print"),
    ),
    "market": House(
        "Corner", "dev", ("Liberation Mono", "DejaVu Sans"), ("F7C9C4", "33202A", "1F6F5C", "FFFFFF"),
        market, (*_USUAL, "price"),
    ),
    "depot": House(
        "Bulkbuy", "held-out", ("Liberation Sans", "Liberation Sans"), ("F4F4F0", "15181C", "C4200F", "FFC21F"),
        depot, (*_USUAL, "price", "small_print"),
    ),
    "haven": House(
        "Haven", "held-out", ("Noto Serif", "Liberation Sans"), ("EFE6D8", "2F2A22", "55603F", "5E564A"), haven, _USUAL
    ),
    "twin": replace(
        _BY_NIGHT, colours=("D5F0E3", "12372E", "0E6B54", "12372E"), compose=twin_by_day, second_look=_BY_NIGHT
    ),
}  # fmt: skip


def _copy(house: House, pictures: list[Path], draw: random.Random, long_share: float = 0) -> dict[str, str]:
    lists = {name: (ARABIC if house.is_rtl else ENGLISH)[name].split("|") for name in house.columns}
    copy = {name: draw.choice(all_[-2:] if draw.random() < long_share else all_[:-2]) for name, all_ in lists.items()}
    return copy | {"photo": str(draw.choice(pictures).absolute())}


def write_house(name: str, folder: Path, pictures: list[Path], count: int, rows: int = 50, seed: int = 0) -> None:
    house, roles = HOUSES[name], {}
    (folder / "ads").mkdir(parents=True, exist_ok=True)
    (folder / "logo.png").write_bytes(logo(house))
    for number in range(count):
        copy = _copy(house, pictures, random.Random(f"{seed} {name} {number}"))
        look = house.second_look if house.second_look and number // len(SIZES) % 2 else house
        look.compose(ad := Ad(look, SIZES[number % len(SIZES)], copy))
        ad.deck.save(folder / "ads" / f"{name}{number + 1:02}.pptx")
        roles[f"{name}{number + 1:02}"] = ad.roles
    (folder / "roles.json").write_text(json.dumps(roles, indent=1))
    draw = random.Random(f"{seed} {name} feed")
    house.compose(ad := Ad(house, SIZES[0], _copy(house, pictures, draw), is_template=True))
    ad.deck.save(folder / "template.pptx")
    with (folder / "feed.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, ["id", *house.columns, "photo"])
        table.writeheader()
        for number in range(1, rows + 1):
            row = _copy(house, pictures, draw, long_share=0.25)
            table.writerow(row | {"id": f"{name}-{number:02}"} | ({} if number % 10 else {house.columns[1]: ""}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--photos", type=Path, nargs="+", required=True)
    parser.add_argument("--cutouts", type=Path, required=True)
    parser.add_argument("--styles", nargs="+", choices=HOUSES, default=list(HOUSES))
    parser.add_argument("--count", type=int, default=6, help="ads of each style")
    parser.add_argument("--rows", type=int, default=50, help="of each feed; every tenth has an empty cell")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    photos = sorted(path for folder in options.photos for path in folder.glob("*.jpg"))
    for name in options.styles:
        pictures = sorted(options.cutouts.glob("*.png")) if HOUSES[name].has_cutouts else photos
        write_house(name, options.out / name, pictures, options.count, options.rows, options.seed)


if __name__ == "__main__":
    main()
