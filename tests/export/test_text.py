# ruff: noqa: RUF001
import pickle
import random
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from bidi import get_display
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib.tables.TupleVariation import TupleVariation
from PIL import Image
from pptx import Presentation

from layoutloop.errors import UserError
from layoutloop.export import faces
from layoutloop.export.direction import bidi_levels, visual_order
from layoutloop.export.fonts import Fonts, is_installed
from layoutloop.export.png import render
from layoutloop.export.poster import Poster, Text
from layoutloop.export.scripts import break_units
from layoutloop.export.slides import pptx
from layoutloop.export.svg import svg
from layoutloop.export.typesetting import cleaned, copy_of, extent
from layoutloop.layout.pictures import open_picture

FONTS = Fonts([])
THAI = "น้ำผึ้งที่ดีที่สุดลดราคา"
HEBREW = "מבצע 30% על Galaxy (S24) היום!"
EMOJI = ["🥰", "❤\ufe0f", "👍🏽", "👩\u200d💻", "🇩🇪", "1\ufe0f\u20e3"]

needs_noto = pytest.mark.skipif(
    not (is_installed("Noto Sans Thai") and is_installed("Noto Color Emoji")),
    reason="needs fonts-noto-core and fonts-noto-color-emoji",
)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The only folder of fonts."""
    monkeypatch.setattr(faces, "_FOLDERS", (str(tmp_path),))
    faces.installed_faces.cache_clear()
    yield tmp_path
    faces.installed_faces.cache_clear()


def square_font(characters, family, style="Regular", weight=400, typeface=None):
    """Each character is a square of 0.7 em."""
    pen, builder = TTGlyphPen(None), FontBuilder(1000)
    pen.moveTo((0, 0))
    for corner in ((0, 700), (700, 700), (700, 0)):
        pen.lineTo(corner)
    pen.closePath()
    builder.setupGlyphOrder([".notdef", "square"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, characters), "square"))
    builder.setupGlyf(dict.fromkeys((".notdef", "square"), pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys((".notdef", "square"), (800, 0)))
    builder.setupHorizontalHeader()
    builder.setupNameTable({"familyName": family, "styleName": style, "typographicFamily": typeface or family})
    builder.setupOS2(usWeightClass=weight, sCapHeight=700)
    builder.setupPost()
    return builder


def poster_of(text, fonts=FONTS, is_bold=True, measure=18):
    copy = copy_of(text, fonts, is_bold)
    return Poster((800, 400), [Text("text", (20, 20, 760, 360), copy, copy.wrap(measure), 40, 0.5, (255, 255, 255))])


def runs_of(text, fonts=FONTS):
    """From left to right."""
    return [run for *_, run in sorted(poster_of(text, fonts).texts[0].runs(), key=lambda placed: placed[0])]


def test_joiners_and_selectors_stay_and_a_text_of_nothing_else_is_blank():
    for text in ("ශ්\u200dරී", "می\u200cبینم", "❤\ufe0f", "ลด\u200bราคา"):
        assert cleaned(f"\u200b{text}\x00") == text
    assert cleaned("\u200d \ufe0f\n\u200f") == ""


@needs_noto
def test_thai_breaks_between_words_and_at_a_zero_width_space():
    assert "|".join(line.text for line in copy_of(THAI, FONTS, True).wrap(0)) == "น้ำ|ผึ้ง|ที่|ดี|ที่สุด|ลด|ราคา"
    assert [line.text for line in copy_of("รา\u200bคา", FONTS, True).wrap(0)] == ["รา\u200b", "คา"]


def test_a_very_long_word_breaks_between_clusters():
    assert {line.text.strip() for line in copy_of(30 * "x\u0302" + " x\u0302", FONTS, False).wrap(0)} == {"x\u0302"}


def test_a_soft_hyphen_shows_only_where_the_line_breaks():
    poster = poster_of("Donau\xaddampf\xadschiff", measure=8)
    (text,) = poster.texts
    assert [run.text for *_, run in text.runs()] == ["Donau\xaddampf-", "schiff"]
    assert text.lines[0].width == pytest.approx(text.copy.width("Donaudampf-"))
    assert Presentation(BytesIO(pptx(poster))).slides[0].shapes[0].text_frame.text == "Donaudampf-\vschiff"


@needs_noto
def test_hindi_is_reordered_and_joiners_change_the_glyphs():
    def ids(text):
        return [glyph.id for run in runs_of(text) for glyph in run.glyphs]

    assert ids("कि")[1:] == ids("क")
    assert ids("ශ්\u200dරී") != ids("ශ්රී")
    assert ids("ببب").count(*ids("ب")) == 0
    assert {run.style.face.family for run in runs_of("عـرض، اليوم")} == {"Noto Sans Arabic"}


def test_mixed_directions_are_ordered_as_another_implementation_orders_them():
    rng = random.Random(0)
    words = ["אב", "גד", "عر", "ab", "cd", "12", "3.5%", "$7", "-", "!", "(ef)", "(הו)", "[g (זח)]", "(9)"]
    for is_rtl in 200 * (False, True):
        text = " ".join(rng.choices(words, k=6))
        shown = "".join(text[place] for place in visual_order(bidi_levels(text, is_rtl)))
        unmirrored = str.maketrans(")]", "([")
        assert shown.translate(unmirrored) == get_display(text, base_dir="LR"[is_rtl]).translate(unmirrored)


@pytest.mark.parametrize(
    ("text", "is_rtl"), [(HEBREW, True), ("iPhone 15 الآن بسعر", True), ("Say שלום to us", False), ("50%", False)]
)
def test_the_direction_is_that_of_the_first_word_or_of_most(text, is_rtl):
    assert copy_of(text, FONTS, False).is_rtl == is_rtl


def test_right_to_left_copy_has_one_order_in_every_format():
    assert "".join(run.text[:: -1 if run.style.is_rtl else 1] for run in runs_of(HEBREW)) == get_display(HEBREW)
    root = ElementTree.fromstring(svg(poster := poster_of(HEBREW)))
    texts = root.findall(".//{*}text")
    assert "".join(text[0].text for text in texts) == HEBREW
    assert {text.get("direction") for text in texts if "Galaxy" in text[0].text} == {"ltr"}
    assert texts[0].get("direction") == "rtl"
    (paragraph,) = Presentation(BytesIO(pptx(poster))).slides[0].shapes[0].text_frame.paragraphs
    assert paragraph.text == HEBREW and paragraph._pPr.get("rtl") == "1"


@needs_noto
@pytest.mark.parametrize("emoji", EMOJI)
def test_an_emoji_is_one_coloured_picture_and_leaves_the_words_alone(emoji):
    before, picture, after = runs_of(f"Sale {emoji} 29")
    assert before.style.face == after.style.face == runs_of("Sale")[0].style.face
    assert picture.style.face.family == "Noto Color Emoji" and sum(glyph.advance > 0 for glyph in picture.glyphs) == 1
    assert np.ptp(np.asarray(render(poster_of(emoji))), axis=2).max() > 40


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        *((emoji, "Noto Color Emoji") for emoji in ("🥰", "👍🏽", "🇩🇪")),
        ("ก", "Noto Sans Thai"),
        ("の", "Noto Sans CJK JP"),
    ],
)
def test_what_no_font_draws_whole_is_refused_with_a_font_that_does(text, cure, installed):
    square_font("👍🏽🇩🇪", "Parts").save(installed / "parts.ttf")
    with pytest.raises(UserError, match=f"no font has '{text}'.*install {cure}"):
        copy_of(f"Sale {text}", Fonts(["Parts"]), True)


@pytest.mark.parametrize(("text", "region"), [("直", "SC"), ("直の", "JP"), ("直봄", "KR")])
def test_japanese_and_korean_take_their_own_face_unless_the_brand_has_one(text, region, installed):
    for family in ("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans CJK KR", "Brand"):
        square_font("直の봄", family).save(installed / f"{family}.ttf")
    for first, family in (("Noto Sans CJK SC", f"Noto Sans CJK {region}"), ("Brand", "Brand")):
        assert {run.style.face.family for run in runs_of(text, Fonts([first]))} == {family}


def test_a_foreign_letter_changes_the_face_of_its_own_word_only(installed):
    square_font("Saleby DvoRk", "Brand").save(installed / "brand.ttf")
    runs = Fonts(["Brand"]).runs("Sale by Dvořák", False)
    assert [(face.family, text) for face, text in runs] == [("Brand", "Sale by "), ("DejaVu Sans", "Dvořák")]


def test_a_file_is_used_as_it_is_and_its_bold_sibling_for_bold(tmp_path):
    square_font("a", "Brand Light", weight=300, typeface="Brand").save(tmp_path / "light.ttf")
    square_font("a", "Brand").save(tmp_path / "regular.ttf")
    square_font("a", "Brand", "Bold", 700).save(tmp_path / "bold.ttf")
    square_font("a", "Brand Black", weight=900, typeface="Brand").save(tmp_path / "black.ttf")
    for name, bold in (("light", "bold"), ("black", "black")):
        fonts = Fonts([f"{name}.ttf"], tmp_path)
        assert [fonts.runs("a", is_bold)[0][0].path.stem for is_bold in (False, True)] == [name, bold]


def test_a_variable_font_has_a_real_bold(tmp_path):
    builder = square_font("a", "Brand")
    builder.setupFvar([("wght", 400, 400, 700, "Weight")], [])
    wider = [(0, 0), (0, 0), (200, 0), (200, 0), (0, 0), (200, 0), (0, 0), (0, 0)]
    builder.setupGvar({"square": [TupleVariation({"wght": (0, 1, 1)}, wider)]})
    builder.save(tmp_path / "brand.ttf")
    fonts = Fonts(["brand.ttf"], tmp_path)
    regular, bold = poster_of("a", fonts, is_bold=False), pickle.loads(pickle.dumps(poster_of("a", fonts)))
    areas = [np.asarray(render(poster))[..., 0].sum() / 255 / 40**2 for poster in (regular, bold)]
    assert areas == pytest.approx([0.7 * 0.7, 0.9 * 0.7], abs=0.005)
    assert extent(bold.texts[0].lines)[0] == 1 and b"font-weight:700" in svg(bold)


def test_a_font_of_coloured_layers_is_drawn_in_its_colours(tmp_path):
    builder = square_font("a", "Brand")
    builder.setupCOLR({"square": [("square", 0)]})
    builder.setupCPAL([[(1, 0.2, 0, 1)]])
    builder.save(tmp_path / "brand.ttf")
    picture = render(poster_of("a", Fonts(["brand.ttf"], tmp_path)))
    assert picture.getpixel((400, 200)) == (255, 51, 0) and picture.getbbox() == (384, 186, 412, 214)


def test_bold_latin_is_set_tighter_and_its_capitals_are_centred():
    assert [copy_of("THE FEE", FONTS, is_bold).wrap(9)[0].height for is_bold in (True, False)] == [1.1, 1.2]
    _, top, _, bottom = render(poster_of("THE FEE")).getbbox()
    assert top + bottom == 400


@needs_noto
@pytest.mark.parametrize("text", ["Ågypsy Ễ", THAI, "हिन्दी में बिक्री", "தள்ளுபடி", "أَهْلًا بِكُمْ في", "Go 🔥"])
def test_a_line_holds_its_ink(text):
    poster = poster_of(text)
    (left, top, width, height), ink = poster.texts[0].block, render(poster).getbbox()
    assert top - 1 < ink[1] and ink[3] < top + height + 1
    assert (ink[0], ink[2]) == pytest.approx((left, left + width), abs=6)


@pytest.mark.parametrize(
    "units",
    [
        "Soldes |d’été : |jusqu’à |-50 % |sur |tout !",
        "Dès |1 299,00 € |l’« offre », |vraiment ? |( oui ) ; |9 €",
        "From |$29 – |ab € 29 |& |»mehr« |.com",
        "Prix\u2009: |20 °C",
        "春季新品上市，|全场低至五折！",
        "我们|所有|产品|现在|开始|优惠，|欢迎光临",
        "所有|商品|低至五折起|仅需|5999元",
    ],
)
def test_a_line_breaks_only_where_a_typesetter_would(units):
    assert "|".join(break_units(units.replace("|", ""), "und")) == units


def test_chinese_breaks_at_its_comma_if_that_takes_no_more_lines(tmp_path):
    text = "优惠，我们所有产品现在开始"
    square_font(text, "Brand").save(tmp_path / "brand.ttf")
    copy = copy_of(text, Fonts(["brand.ttf"], tmp_path), True)
    assert [line.text for line in copy.balanced(8.1)] == ["优惠，", "我们所有产品现在开始"]
    assert len(copy.balanced(6)) == 2


def test_a_slide_keeps_a_mark_with_its_word():
    poster = poster_of("Soldes d’été : tout", measure=copy_of("", FONTS, True).width("Soldes d’été "))
    assert Presentation(BytesIO(pptx(poster))).slides[0].shapes[0].text_frame.text == "Soldes \vd’été : tout"


@pytest.mark.parametrize("flavor", ["woff", "woff2"])
def test_a_web_font_is_drawn_and_embedded_as_its_ttf_is(flavor, tmp_path):
    for name, style, weight in (("regular", "Regular", 400), ("bold", "Bold", 700)):
        (builder := square_font("a", "Brand", style, weight)).save(tmp_path / f"{name}.ttf")
        builder.font.flavor = flavor
        (tmp_path / "web").mkdir(exist_ok=True)
        builder.save(tmp_path / f"web/{name}.{flavor}")
    plain, web = (poster_of("a", Fonts([name], tmp_path)) for name in ("regular.ttf", f"web/regular.{flavor}"))
    assert render(web).tobytes() == render(plain).tobytes() and b"'Brand';font-weight:700" in svg(web)
    assert Presentation(BytesIO(pptx(web))).slides[0].shapes[0].text_frame.paragraphs[0].runs[0].font.name == "Brand"
    (tmp_path / f"cut.{flavor}").write_bytes((tmp_path / f"web/bold.{flavor}").read_bytes()[:99])
    with pytest.raises(UserError, match="cannot read the font"):
        Fonts([f"cut.{flavor}"], tmp_path)


@pytest.mark.parametrize(("rights", "is_embedded"), [(0, True), (4, True), (10, True), (2, False), (0x100, False)])
def test_a_font_that_forbids_embedding_is_outlined(rights, is_embedded, tmp_path):
    builder = square_font("a", "Brand")
    builder.font["OS/2"].fsType = rights
    builder.save(tmp_path / "brand.ttf")
    content = svg(poster := poster_of("a", Fonts(["brand.ttf"], tmp_path)))
    assert (b"@font-face" in content) == (b"'Brand', 'Arial', sans-serif" in content) == is_embedded
    if not is_embedded:
        drawn = open_picture(content, "RGBA").resize(poster.size, Image.Resampling.NEAREST)
        assert drawn.getbbox() == pytest.approx(render(poster).getbbox(), abs=1)
