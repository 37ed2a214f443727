"""Slides and Photoshop files."""

from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image
from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import MSO_SHAPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from psd_tools import PSDImage
from psd_tools.constants import Tag
from psd_tools.psd.descriptor import Descriptor, DescriptorBlock, Double, Integer, String
from psd_tools.psd.tagged_blocks import TaggedBlock, TypeToolObjectSetting
from psd_tools.psd.vector import ClosedKnotLinked, ClosedPath, VectorMaskSetting
from psd_tools.psd.vector import Path as VectorPath

from layoutloop.layered.files import read_designs
from layoutloop.layout.pictures import encode_picture, open_picture
from tests.readers.reading import Read

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def emu(*pixels):
    return [9525 * length for length in pixels]


def halves(size=(40, 20)):
    """Red on the left, and blue on the right."""
    image = Image.new("RGB", size, BLUE)
    image.paste(RED, (0, 0, size[0] // 2, size[1]))
    return image


def colours(picture, least=100):
    return {colour for count, colour in open_picture(picture).getcolors(2**16) if count > least}


def new_slide(layout=6):
    deck = Presentation()
    return deck, deck.slides.add_slide(deck.slide_layouts[layout])


def add_picture(shapes, image, *box):
    return shapes.add_picture(BytesIO(encode_picture(image)), *emu(*box))


def read_deck(deck, **settings):
    deck.save("deck.pptx")
    return Read(Path(), "pptx", **settings)


def test_placeholders_inherit_their_place_and_what_is_hidden_or_empty_is_left_out():
    deck, slide = new_slide(layout=1)
    slide.shapes.title.text = "Spring\vsale"
    hidden = slide.shapes.add_textbox(*emu(0, 0, 50, 50))
    hidden.text = "draft"
    hidden.element.xpath("*/p:cNvPr")[0].set("hidden", "1")
    slide.shapes.add_textbox(*emu(-300, 0, 50, 50)).text = "parked"
    deck.slides.add_slide(deck.slide_layouts[1]).element.set("show", "0")
    deck.slides.add_slide(deck.slide_layouts[0])
    read = read_deck(deck)
    (one,) = read.kept
    assert read.boxes == {"deck/1": [("text", 48, 28.83, 864, 120)]}
    assert (one.layout.elements[0].text, one.layout.elements[0].role) == ("Spring\nsale", "headline")
    assert (one.layout.canvas.width, one.pictures.image, one.group, one.keys) == (960, None, None, ())
    passed_over = {"hidden_layers": 1, "hidden_slides": 1, "layers_off_the_canvas": 1, "unannotated": 1}
    assert read.counts == {"read": 1, "empty_layers": 3, **passed_over}


def test_groups_rotation_and_a_shape_with_both_fill_and_text():
    deck, slide = new_slide()
    group = slide.shapes.add_group_shape()
    group.shapes.add_shape(MSO_SHAPE.RECTANGLE, *emu(0, 0, 100, 50)).text = "Buy"
    turned = group.shapes.add_textbox(*emu(0, 100, 100, 20))
    turned.text, turned.rotation = "New", 90
    group.left, group.top, group.width, group.height = emu(100, 100, 200, 240)
    icon = slide.shapes.add_group_shape()
    for left in (500, 520):
        icon.shapes.add_shape(MSO_SHAPE.OVAL, *emu(left, 10, 10, 10))
    for shape in (group.shapes[0], *icon.shapes):
        shape.line.fill.background()
    assert read_deck(deck).boxes["deck/1"] == [
        ("underlay", 100, 100, 200, 100),
        ("text", 109.6, 104.8, 180.8, 90.4),
        ("text", 180, 220, 40, 200),
        ("embellishment", 500, 10, 30, 10),
    ]


def test_pictures_are_cropped_turned_and_cut_as_they_show_and_the_background_is_clean():
    deck, slide = new_slide()
    slide.shapes.add_textbox(*emu(10, 10, 50, 50)).text = "under the photograph"
    add_picture(slide.shapes, Image.new("RGB", (8, 8), GREEN), -50, -50, 1100, 800)
    add_picture(slide.shapes, halves(), 10, 10, 40, 40).crop_right = 0.5
    add_picture(slide.shapes, halves(), 100, 100, 80, 40).rotation = 90
    add_picture(slide.shapes, halves(), -40, 300, 80, 40).name = "Brand logo"
    read = read_deck(deck)
    assert read.boxes["deck/1"] == [("picture", 10, 10, 40, 40), ("picture", 120, 80, 40, 80), ("logo", 0, 300, 40, 40)]
    cropped, turned, cut = (one.image for one in read.kept[0].layout.elements)
    assert (colours(cropped), colours(cut), open_picture(turned).getpixel((20, 10))) == ({RED}, {BLUE}, RED)
    assert (colours(read.kept[0].pictures.image), read.kept[0].pictures.shows_elements) == ({GREEN}, False)
    assert read_deck(deck, classes={"brand logo": "mark"}).kept[0].layout.labels[2] == "mark"


def test_the_masters_colour_and_shapes_are_the_background():
    deck, slide = new_slide()
    deck.slide_master.background.fill.solid()
    deck.slide_master.background.fill.fore_color.rgb = RGBColor(*RED)
    slide.shapes.add_textbox(*emu(10, 10, 50, 50)).text = "Hello"
    assert read_deck(deck).kept[0].pictures.image is None
    wedge = slide.shapes.build_freeform(*emu(0, 600)).add_line_segments([emu(960, 720), emu(0, 720)]).convert_to_shape()
    wedge.fill.solid()
    wedge.fill.fore_color.theme_color = MSO_THEME_COLOR.ACCENT_1
    wedge.line.fill.background()
    wedge.shadow.inherit = False
    deck.slide_master.shapes.element.append(wedge.element)
    (one,) = read_deck(deck).kept
    assert (one.layout.labels, colours(one.pictures.image, 1000)) == (["text"], {RED, (0x4F, 0x81, 0xBD)})
    assert open_picture(one.pictures.image).getpixel((900, 620)) == RED


def on_background(xml, image=None):
    """A slide of 960 x 720 with a text. `BLIP` in its background's XML stands for the image."""
    deck, slide = new_slide()
    slide.shapes.add_textbox(*emu(10, 10, 50, 50)).text = "Sale"
    _, relation = slide.part.get_or_add_image_part(BytesIO(encode_picture(image or halves())))
    xml = xml.replace("BLIP", f'a:blip r:embed="{relation}"')
    xml = xml if xml.startswith("<p:") else f"<p:bgPr>{xml}</p:bgPr>"
    slide.element.cSld.insert(0, parse_xml(f"<p:bg {nsdecls('p', 'a', 'r')}>{xml}</p:bg>"))
    return deck, slide


def blip(effect="", mode="<a:stretch/>"):
    return f"<a:blipFill><BLIP>{effect}</a:blip>{mode}</a:blipFill>"


def stretch(margins):
    return f"<a:stretch><a:fillRect {margins}/></a:stretch>"


def gradient(direction):
    stops = '<a:gs pos="0"><a:prstClr val="red"/></a:gs><a:gs pos="100000"><a:srgbClr val="0000FF"/></a:gs>'
    return f"<a:gradFill><a:gsLst>{stops}</a:gsLst>{direction}</a:gradFill>"


WHITE = (255, 255, 255)
BROWNS = '<a:duotone><a:srgbClr val="301000"/><a:srgbClr val="604020"/></a:duotone>'
CLEAR_RED = (
    '<a:clrChange><a:clrFrom><a:srgbClr val="FF0000"/></a:clrFrom>'
    '<a:clrTo><a:srgbClr val="FF0000"><a:alpha val="0"/></a:srgbClr></a:clrTo></a:clrChange>'
)
BACKGROUNDS = {
    "cropped by fillRect": (blip(mode=stretch('r="-50000"')), {(680, 9): RED, (760, 9): BLUE}),
    "inset by fillRect": (blip(mode=stretch('l="50000"')), {(470, 9): WHITE, (490, 9): RED, (760, 9): BLUE}),
    "both crops": (blip(mode='<a:srcRect l="50000"/>' + stretch('l="50000"')), {(470, 9): WHITE, (490, 9): BLUE}),
    "tiled": (blip(mode="<a:tile/>"), {(10, 9): RED, (30, 9): BLUE, (50, 700): RED}),
    "tiles scaled and flipped": (blip(mode='<a:tile sx="200000" flip="x"/>'), {(30, 9): RED, (90, 9): BLUE}),
    "tiles moved": (blip(mode='<a:tile algn="ctr" tx="95250"/>'), {(485, 9): RED, (495, 9): BLUE}),
    # Red has 30% of white's brightness, and blue 11%.
    "duotone": (blip(BROWNS), {(9, 9): (62, 30, 10), (950, 9): (53, 21, 4)}),
    "grey": (blip("<a:grayscl/><a:lum/>"), {(9, 9): (76, 76, 76)}),
    "a clear colour": (blip(CLEAR_RED), {(9, 9): WHITE, (950, 9): BLUE}),
    "from a corner": (
        gradient('<a:path path="circle"><a:fillToRect l="100000" t="100000"/></a:path>'),
        {(959, 719): RED, (0, 0): BLUE, (959, 0): (102, 0, 153)},
    ),
    "at 45 degrees": (gradient('<a:lin ang="2700000" scaled="0"/>'), {(0, 0): RED, (959, 0): (109, 0, 146)}),
    # The theme's third fill style in its first accent is 3F80CD to 9BC1FF, upwards.
    "a fill style": (
        '<p:bgRef idx="3"><a:schemeClr val="accent1"/></p:bgRef>',
        {(9, 719): (0x3F, 0x80, 0xCD), (9, 0): (0x9B, 0xC1, 0xFF)},
    ),
    # White at the centre, and 30% of its light in the corners.
    "a background style": (
        '<p:bgRef idx="1003"><a:schemeClr val="bg1"/></p:bgRef>',
        {(480, 360): WHITE, (0, 0): (149, 149, 149)},
    ),
}


@pytest.mark.parametrize(("xml", "expected"), BACKGROUNDS.values(), ids=BACKGROUNDS)
def test_a_background_is_drawn_as_its_fill_says(xml, expected):
    read = read_deck(on_background(xml)[0])
    background = open_picture(read.kept[0].pictures.image)
    for point, colour in expected.items():
        assert background.getpixel(point) == pytest.approx(colour, abs=2), point
    assert read.counts == {"read": 1}


def test_what_cannot_be_drawn_is_counted_and_named(caplog):
    deck, slide = on_background(blip('<a:lum bright="70000"/>'))
    add_picture(slide.shapes, halves(), 100, 100, 80, 40).auto_shape_type = MSO_SHAPE.CLOUD
    assert read_deck(deck).counts == {"read": 1, "effects_not_drawn": 2}
    assert "deck.pptx: not drawn: cloud, lum" in caplog.text
    linked, _ = on_background('<a:blipFill><a:blip r:link="rId9"/></a:blipFill>')
    assert read_deck(linked).counts == {"read": 1, "background_shapes_not_drawn": 1}


def test_a_shape_filled_with_the_background_shows_it_through_what_lies_between():
    deck, slide = on_background(blip())
    add_picture(slide.shapes, Image.new("RGB", (8, 8), GREEN), 0, 0, 960, 720)
    slide.shapes.add_shape(MSO_SHAPE.OVAL, *emu(0, 0, 960, 720)).element.set("useBgFill", "1")
    slide.shapes.add_textbox(*emu(10, 10, 50, 50)).text = "Sale"
    background = open_picture(read_deck(deck).kept[0].pictures.image)
    assert [background.getpixel(point) for point in ((5, 5), (200, 360), (760, 360))] == [GREEN, RED, BLUE]


def test_a_slide_number_field_gives_each_slides_own_number():
    deck, first = new_slide()
    deck.element.set("firstSlideNum", "7")
    number = first.shapes.add_textbox(*emu(900, 680, 50, 30))
    number.text = "Page "
    field = f'<a:fld {nsdecls("a")} id="{{1}}" type="slidenum"><a:t>#</a:t></a:fld>'
    number.element.xpath(".//a:p")[0].append(parse_xml(field))
    first.slide_layout.shapes.element.append(number.element)
    for slide in (first, deck.slides.add_slide(first.slide_layout)):
        slide.shapes.add_textbox(*emu(10, 10, 50, 50)).text = "Sale"
    numbers = [one.layout.elements[0] for one in read_deck(deck).kept]
    assert [(one.text, one.role) for one in numbers] == [("Page 7", "small_print"), ("Page 8", "small_print")]


def add_layer(parent, image, name, left=0, top=0):
    return parent.create_pixel_layer(image.convert("RGBA"), name=name, left=left, top=top)


def set_block(layer, key, data):
    layer.tagged_blocks[key] = TaggedBlock(key=key, data=data)


def add_text(parent, copy, left, top):
    text = DescriptorBlock(classID=b"TxLr", items={b"Txt ": String(copy)})
    setting = TypeToolObjectSetting(1, (1, 0, 0, 1, 0, 0), 50, text, 1, DescriptorBlock(classID=b"warp"))
    set_block(add_layer(parent, Image.new("RGB", (40, 10)), "words", left, top), Tag.TYPE_TOOL_OBJECT_SETTING, setting)


@pytest.mark.parametrize(("mode", "depth"), [("RGB", 8), ("RGB", 16), ("CMYK", 8)])
def test_a_psd_gives_its_copy_its_pictures_and_a_clean_background(mode, depth):
    document, sheet = PSDImage.new(mode, (100, 120), depth=depth), Image.new("RGBA", (100, 120))
    sheet.paste(halves(), (50, 10))
    add_layer(document, Image.new("RGB", (140, 140), GREEN), "Background", -10, -10)
    add_layer(document, sheet, "shoe")
    add_layer(document, halves(), "bleeding", -20, 40)
    add_layer(document, halves(), "parked", 200, 0)
    add_layer(document, halves(), "draft").visible = False
    button = document.create_group(name="button")
    add_layer(button, Image.new("RGB", (60, 20), RED), "panel", 20, 90)
    add_text(button, "Shop\rnow", 30, 95)
    logo = document.create_group(name="Logo")
    add_layer(logo, halves((10, 10)), "mark", 70, 50), add_layer(logo, halves((10, 10)), "name", 85, 50)
    document.save("ad.psd")
    read = Read(Path(), "psd")
    assert read.boxes["ad"] == [
        ("picture", 50, 10, 40, 20),
        ("picture", 0, 40, 20, 20),
        ("underlay", 20, 90, 60, 20),
        ("text", 30, 95, 40, 10),
        ("logo", 70, 50, 25, 10),
    ]
    shoe, bleeding, panel, text, _ = read.kept[0].layout.elements
    assert (colours(shoe.image), colours(bleeding.image), panel.image, text.text) == (
        {RED, BLUE},
        {BLUE},
        None,
        "Shop\nnow",
    )
    assert (read.kept[0].design.canvas.look.ground, read.kept[0].pictures.image) == ("#00FF00", None)
    assert read.counts == {"read": 1, "hidden_layers": 1, "layers_off_the_canvas": 1}


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_a_photograph_shows_only_inside_its_vector_mask(mode):
    document = PSDImage.new(mode, (100, 100))
    add_layer(document, halves((20, 20)), "badge", 5, 5)
    corners = [(0.5, 0.5), (0.5, 0.9), (0.9, 0.9), (0.9, 0.5)]
    outline = ClosedPath(items=[ClosedKnotLinked(corner, corner, corner) for corner in corners])
    mask = VectorMaskSetting(path=VectorPath([outline]))
    set_block(add_layer(document, halves((100, 100)), "photograph"), Tag.VECTOR_MASK_SETTING1, mask)
    document.save("ad.psd")
    assert Read(Path(), "psd").boxes == {"ad": [("picture", 5, 5, 20, 20), ("picture", 50, 50, 40, 40)]}


def test_each_artboard_is_a_layout_and_a_photograph_shows_only_in_its_frame():
    document = PSDImage.new("RGB", (300, 100))
    for name, left in (("square", 0), ("wide", 150)):
        board = document.create_group(name=name)
        sides = {b"Left": left, b"Top ": 0, b"Rght": 2 * left or 100, b"Btom": 100}
        rect = Descriptor(classID=b"classFloatRect", items={key: Double(side) for key, side in sides.items()})
        items = {b"artboardRect": rect, b"artboardBackgroundType": Integer(1)}
        set_block(board, Tag.ARTBOARD_DATA1, DescriptorBlock(classID=b"artboard", items=items))
        add_layer(board, Image.new("RGB", (20, 20), GREEN), "frame", left + 10, 10)
        add_layer(board, halves((80, 80)), "photograph", left, 0).clipping = True
    document.save("ads.psd")
    read = Read(Path(), "psd")
    assert read.boxes == {f"ads/{name}": [("picture", 10, 10, 20, 20)] for name in ("square", "wide")}
    assert [(one.layout.canvas.width, one.pictures.image, one.group) for one in read.kept] == [
        (100, None, None),
        (150, None, None),
    ]
    assert colours(read.kept[1].layout.elements[0].image) == {RED}


@pytest.mark.parametrize("format", ["pptx", "psd"])
def test_a_damaged_file_is_one_reject_and_a_lock_file_is_none(format):
    for name in (f"ad.{format}", f"~$ad.{format}", f".~lock.ad.{format}#"):
        Path(name).write_bytes(b"8BPS")
    assert Read(Path(), format).reasons == {"ad": "a file that cannot be read"}


@pytest.mark.parametrize("name", ["own.ttf", "own.TTF ", "own.ttf\x7f"])
def test_a_slide_names_no_font_file(name):
    deck = Presentation()
    box = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 3_000_000, 900_000)
    box.text_frame.text = "Hello"
    box.text_frame.paragraphs[0].runs[0].font.name = name
    deck.save("ad.pptx")
    assert next(iter(read_designs(Path("ad.pptx")))).layout.elements[0].style.font == "Arial"
