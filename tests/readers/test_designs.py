"""The styles and roles that slides and Photoshop files are read with."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import MSO_CONNECTOR, MSO_SHAPE
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt
from psd_tools import PSDImage
from psd_tools.constants import BlendMode, Tag
from psd_tools.psd.descriptor import DescriptorBlock, RawData, String
from psd_tools.psd.tagged_blocks import TypeToolObjectSetting

from layoutloop.cli.convert import print_layouts
from layoutloop.cli.metrics import metric_lines
from layoutloop.errors import UserError
from layoutloop.export.drawing import draw
from layoutloop.export.png import render
from layoutloop.labeling.label_files import read_label_file
from layoutloop.layered.files import read_designs, read_layouts
from layoutloop.layout.pictures import picture_size
from tests.export.posters import noise
from tests.readers.reading import Read
from tests.readers.test_layered import BLUE, RED, WHITE, add_layer, add_picture, emu, halves, new_slide, set_block


def design_of(deck):
    deck.save("ad.pptx")
    return read_designs(Path("ad.pptx"))[0]


def style_of(element, *keys):
    return tuple(getattr(element.style, key) for key in keys)


def add_text(shapes, copy, points, *box):
    shape = shapes.add_textbox(*emu(*box))
    shape.text_frame.word_wrap, shape.text = True, copy
    shape.text_frame.paragraphs[0].runs[0].font.size = Pt(points)
    return shape


def add_shape(shapes, kind, *box, copy=""):
    shape = shapes.add_shape(kind, *emu(*box))
    shape.fill.solid()
    shape.fill.fore_color.rgb, shape.shadow.inherit, shape.text = RGBColor(*RED), False, copy
    shape.line.fill.background()
    return shape


def xml(text):
    return parse_xml(f"<a:x {nsdecls('a')}>{text}</a:x>")[0]


def test_type_is_inherited_from_the_layout_the_master_and_the_theme():
    deck, slide = new_slide(layout=0)
    slide.shapes.title.text, slide.placeholders[1].text = "Spring", "Now on"
    level = '<a:lvl1pPr algn="r"><a:defRPr b="1" cap="all" spc="220"/></a:lvl1pPr>'
    slide.slide_layout.placeholders[0].element.xpath(".//a:lstStyle")[0].append(xml(level))
    slide.shapes.title.text_frame._txBody.bodyPr.append(xml('<a:normAutofit fontScale="50000"/>'))
    colour = slide.shapes.title.text_frame.paragraphs[0].runs[0].font.color
    colour.theme_color, colour.brightness = MSO_THEME_COLOR.ACCENT_1, -0.5
    title, subtitle = design_of(deck).layout.elements
    assert style_of(title, "font", "weight", "uppercase", "align", "valign") == (
        "Calibri",
        700,
        True,
        "right",
        "middle",
    )
    # Half of 44 points, and half as light as 4F81BD.
    assert style_of(title, "size", "tracking", "colour") == (29.333, 0.1, "#254061")
    assert (subtitle.role, subtitle.text, *style_of(subtitle, "size", "align")) == (
        "subline",
        "Now on",
        42.667,
        "centre",
    )


def test_type_that_is_set_to_shrink_fits_its_box():
    deck, slide = new_slide()
    add_text(slide.shapes, "Many words " * 5, 40, 0, 0, 300, 80).text_frame.auto_size = MSO_AUTO_SIZE.TEXT_TO_FIT_SHAPE
    (text,) = draw(design_of(deck).layout).texts
    assert 0.6 * text.box[3] < text.block[3] <= text.box[3] + 1


def test_paragraphs_in_other_styles_are_elements_and_mixed_runs_are_named():
    deck, slide = new_slide()
    frame = add_text(slide.shapes, "Big", 30, 100, 100, 400, 200).text_frame
    frame.vertical_anchor, frame.margin_bottom, second = MSO_ANCHOR.BOTTOM, 0, frame.add_paragraph()
    second.space_before = Pt(7.5)
    for words, is_bold in (("and much smaller ", False), ("too", True)):
        run = second.add_run()
        run.text, run.font.size, run.font.bold, run.font.name = words, Pt(15), is_bold, "No Such Font"
    design = design_of(deck)
    assert [(one.role, one.box, one.style.weight) for one in design.layout.elements] == [
        ("headline", (100, 218, 400, 48), 400),
        ("subline", (100, 276, 400, 24), 400),
    ]
    assert 'mixed styles in "and much smaller too"' in design.remarks[0] and "No Such Font" in design.remarks[1]


def an_ad():
    deck, slide = new_slide()
    slide.background.fill.solid()
    slide.background.fill.fore_color.rgb, shapes = RGBColor(*BLUE), slide.shapes
    photo = add_picture(shapes, noise(0).resize((200, 100)), 500, 100, 400, 400)
    photo.crop_left, photo.auto_shape_type = 0.5, MSO_SHAPE.OVAL
    photo.element.xpath("*/p:cNvPr")[0].set("descr", "{photo}")
    add_picture(shapes, halves(), 40, 30, 120, 60)
    add_text(shapes, "Terms apply", 10, 40, 680, 400, 30)
    add_text(shapes, "Our best price yet", 40, 40, 150, 440, 140)
    add_text(shapes, "In six colours", 20, 40, 300, 440, 50)
    add_shape(shapes, MSO_SHAPE.OVAL, 450, 400, 120, 120, copy="£19").rotation = -12
    add_shape(shapes, MSO_SHAPE.ROUNDED_RECTANGLE, 40, 500, 240, 60).adjustments[0] = 0.5
    add_text(shapes, "Shop now", 18, 60, 510, 200, 40)
    return deck


def test_small_copy_on_a_band_across_the_foot_is_no_button():
    deck = an_ad()
    shapes, width = deck.slides[0].shapes, deck.slide_width / emu(1)[0]
    add_shape(shapes, MSO_SHAPE.RECTANGLE, 0, 640, width, 36)
    add_text(shapes, "Ends in June", 8, 40, 644, 400, 28)
    assert {one.text: one.role for one in design_of(deck).layout.elements}["Ends in June"] == "small_print"


def test_an_ad_with_default_names_keeps_its_roles_shapes_and_crop():
    layout = design_of(an_ad()).layout
    assert layout.roles == ["photo", "logo", "small_print", "headline", "subline", "price", "button"]
    photo, *_, price, button = layout.elements
    assert (layout.id, layout.canvas.look.ground, layout.canvas.image) == ("ad", "#0000FF", None)
    assert (photo.id, picture_size(photo.image)) == ("{photo}", (200, 100))
    assert style_of(photo, "shape", "crop") == ("ellipse", (100, 0, 100, 100))
    assert style_of(price, "shape", "fill", "rotation", "colour") == ("ellipse", "#FF0000", -12, "#FFFFFF")
    assert (button.box, *style_of(button, "radius", "padding")) == ((40, 500, 240, 60), 30, (29.6, 14.8, 29.6, 14.8))


def test_what_no_style_can_say_is_drawn_as_a_picture():
    deck, slide = new_slide()
    add_shape(slide.shapes, MSO_SHAPE.RIGHT_TRIANGLE, 0, 0, 100, 100).element.xpath(".//a:xfrm")[0].set("flipV", "1")
    shadow = '<a:outerShdw dist="190500"><a:srgbClr val="0000FF"/></a:outerShdw>'
    add_shape(slide.shapes, MSO_SHAPE.RECTANGLE, 200, 0, 100, 100).element.xpath(".//a:effectLst")[0].append(
        xml(shadow)
    )
    dome = add_shape(slide.shapes, MSO_SHAPE.RECTANGLE, 400, 0, 200, 100).element.spPr
    steps = '<a:moveTo><a:pt x="l" y="b"/></a:moveTo><a:arcTo wR="half" hR="h" stAng="cd2" swAng="cd2"/><a:close/>'
    guides = '<a:gdLst><a:gd name="half" fmla="*/ w 1 2"/></a:gdLst>'
    dome.replace(dome[1], xml(f"<a:custGeom>{guides}<a:pathLst><a:path>{steps}</a:path></a:pathLst></a:custGeom>"))
    line = slide.shapes.add_connector(MSO_CONNECTOR.STRAIGHT, *emu(0, 300, 100, 200)).line
    line.color.rgb, line.width = RGBColor(*RED), emu(6)[0]
    add_picture(slide.shapes, halves(), 200, 200, 100, 100).element.xpath(".//a:xfrm")[0].set("flipH", "1")
    design = design_of(deck)
    picture = render(draw(design.layout))
    expected = {(80, 10): RED, (80, 90): WHITE, (290, 50): RED, (310, 50): BLUE, (500, 10): RED, (410, 10): WHITE}
    expected |= {(80, 220): RED, (20, 220): WHITE, (210, 250): BLUE, (290, 250): RED}
    assert ({point: picture.getpixel(point) for point in expected}, design.lost) == (expected, ())


@pytest.mark.parametrize("folder", [None, Path("pictures")])
def test_what_convert_makes_is_the_same_design_and_the_same_source(capfd, folder):
    layout = design_of(an_ad()).layout
    print_layouts({"path": Path("ad.pptx"), "format": None}, [], folder)
    Path("ad.jsonl").write_text(capfd.readouterr().out)
    (converted,) = read_layouts(Path("ad.jsonl"))
    assert (render(draw(converted)), converted.roles) == (render(draw(layout)), layout.roles)
    (first,), (second,) = (Read(Path(f"ad.{format}"), format).kept for format in ("pptx", "jsonl"))
    assert first.layout == second.layout and first.layout.labels.count("underlay") == 2


def test_metrics_and_imported_labels_take_a_deck():
    an_ad().save("ad.pptx")
    assert json.loads(metric_lines(Path("ad.pptx"), "ralf", True, None)[0])["id"] == "ad"
    Path("verdicts.csv").write_text("id,qualified\nad,yes\n")
    assert len(read_label_file(Path("verdicts.csv"), Path("ad.pptx")).layouts["ad"].elements) == 7


def test_a_file_without_a_design_is_refused_with_its_cause():
    new_slide()[0].save("empty.pptx")
    Path("broken.psd").write_bytes(b"8BPS")
    for name, cause in (
        ("empty.pptx", "no design"),
        ("broken.psd", "save it again"),
        ("gone.pptx", "correct the path"),
    ):
        with pytest.raises(UserError, match=cause):
            read_layouts(Path(name))


ENGINE = b"""<< /EngineDict << /Editor << /Text (\xfe\xff\0S\0a\0l\0e\0\r) >>
/ParagraphRun << /RunArray [ << /ParagraphSheet << /Properties << /Justification 2 >> >> >> ] /RunLengthArray [ 5 ] >>
/StyleRun << /RunArray [ << /StyleSheet << /StyleSheetData << /Font 0 /FontSize 20.0 /Tracking 50 >> >> >> ]
/RunLengthArray [ 5 ] >> >> /ResourceDict << /FontSet [ << /Name (\xfe\xff%s) >> ] >> >>"""


def test_a_psd_keeps_its_type_and_its_round_frames_and_names_a_blend_mode():
    document, disc = PSDImage.new("RGB", (400, 300)), noise(0).resize((120, 120)).convert("RGBA")
    ImageDraw.Draw(mask := Image.new("L", disc.size)).ellipse((0, 0, 119, 119), 255)
    disc.putalpha(mask)
    add_layer(document, Image.new("RGB", (400, 300), BLUE), "Background")
    add_layer(document, disc, "{photo}", 260, 150)
    add_layer(document, halves((100, 100)), "glow", 100, 180).blend_mode = BlendMode.SCREEN
    engine = RawData(ENGINE % "DejaVuSans-Bold".encode("utf-16-be"))
    text = DescriptorBlock(classID=b"TxLr", items={b"Txt ": String("Sale"), b"EngineData": engine})
    setting = TypeToolObjectSetting(1, (2, 0, 0, 2, 0, 0), 50, text, 1, DescriptorBlock(classID=b"warp"))
    set_block(
        add_layer(document, Image.new("RGB", (100, 30), RED), "Sale", 50, 40), Tag.TYPE_TOOL_OBJECT_SETTING, setting
    )
    document.save("ad.psd")
    (design,) = read_designs(Path("ad.psd"))
    photo, _, copy = design.layout.elements
    assert (photo.id, photo.role, photo.style.shape) == ("{photo}", "photo", "ellipse")
    assert design.lost == ('the blend mode of "glow"',)
    assert style_of(copy, "size", "weight", "tracking", "colour", "align") == (40, 700, 0.05, "#FF0000", "centre")
    assert copy.style.font.replace(" ", "") == "DejaVuSans"
    rows, columns = np.nonzero(np.asarray(render(draw(design.layout)))[:140, :, 0] > 128)
    assert (rows.min(), (columns.min() + columns.max()) / 2) == pytest.approx((40, 100), abs=1.5)
