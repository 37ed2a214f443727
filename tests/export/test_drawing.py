"""A dressed record is drawn as it says, in every format."""

import tarfile
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from pptx import Presentation

from layoutloop.errors import UserError
from layoutloop.export.drawing import draw, missing_fonts, set_copy
from layoutloop.export.dressing import dress, finish, is_dressed
from layoutloop.export.png import render
from layoutloop.export.slides import pptx
from layoutloop.export.svg import svg
from layoutloop.layout.files import read_layouts
from layoutloop.layout.photographs import flattened, with_picture
from layoutloop.layout.pictures import encode_picture, open_picture
from layoutloop.layout.records import Canvas, Element, Layout, Style
from tests.export.posters import BUILT_IN, FONTS, noise, quarters, sale, styled

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
TYPE = {"font": "DejaVu Sans", "size": 20, "colour": "#000000", "layer": 1}


def drawn(*elements, **canvas):
    return render(draw(Layout(canvas={"width": 200, "height": 200, **canvas}, elements=elements)))


def shape(box=(50, 80, 100, 40), **style):
    return {"label": "underlay", "box": box, "style": {"fill": "#000000", "layer": 0} | style}


def text(words="HHH", box=(20, 20, 160, 100), **style):
    return Element(label="text", text=words, box=box, style=TYPE | style)


def cover(picture):
    return 1 - np.asarray(picture)[..., 0] / 255


def ink_edges(picture):
    return Image.fromarray(cover(picture) > 0.5).getbbox()


@pytest.mark.parametrize(
    ("style", "area", "edges"),
    [
        ({"shape": "ellipse"}, np.pi * 50 * 20, (50, 80, 150, 120)),
        ({"rotation": 90}, 4000, (80, 50, 120, 150)),
        ({"opacity": 0.6}, 2400, (50, 80, 150, 120)),
        ({"fill": None, "outline": {"colour": "#000000", "width": 4}}, 104 * 44 - 96 * 36, (48, 78, 152, 122)),
    ],
)
def test_a_shape_covers_what_its_style_says(style, area, edges):
    picture = drawn(shape(**style))
    assert cover(picture).sum() == pytest.approx(area, rel=0.005) and ink_edges(picture) == edges


def test_rotation_is_clockwise_and_takes_the_padding_along():
    assert cover(drawn(shape(rotation=45)))[[125, 75], 125].tolist() == [1, 0]
    upright, turned = (drawn(text(box=(0, 0, 200, 200), padding=(30, 10, 0, 0), rotation=one)) for one in (0, 90))
    assert ink_edges(turned) == ink_edges(upright.rotate(-90))


def test_a_higher_layer_lies_on_top_and_within_one_the_later_element():
    red, blue = shape(fill="#FF0000", layer=2), shape(fill="#0000FF", layer=1)
    assert drawn(red, blue).getpixel((100, 100)) == RED
    assert drawn(red, shape(fill="#0000FF", layer=2)).getpixel((100, 100)) == BLUE


@pytest.mark.parametrize(("valign", "baseline"), [("top", 46), ("middle", 81), ("bottom", 116)])
def test_a_baseline_is_a_fifth_of_the_size_above_the_foot_of_its_line(valign, baseline):
    assert ink_edges(drawn(text(valign=valign, line_height=1.5)))[3] == baseline


def test_type_keeps_its_size_and_breaks_as_its_style_says():
    def lines(**style):
        return [line.text.strip() for line in set_copy(text("one two three four five", (0, 0, 200, 20), **style)).lines]

    assert lines() == ["one two three four", "five"]
    assert lines(wrap="balance") == ["one two three", "four five"]
    assert lines(wrap="nowrap", uppercase=True) == ["ONE TWO THREE FOUR FIVE"]
    assert not set_copy(text("one two three four five", (0, 0, 200, 20))).fits
    assert set_copy(text(tracking=0.5)).block[2] - set_copy(text()).block[2] == pytest.approx(2 * 10)


def test_a_weight_and_a_slant_take_the_familys_own_faces():
    font = str(BUILT_IN.runs("a", False)[0][0].path)
    (face,) = set_copy(text(font=font, weight=700, italic=True)).copy.faces
    assert face.path.name == "DejaVuSans-BoldOblique.ttf" and not face.slant


def test_a_missing_font_is_named_and_the_copy_is_still_drawn():
    layout = Layout(canvas={"width": 200, "height": 200}, elements=[text(font="Gone"), text(font="gone.ttf"), text()])
    assert missing_fonts(layout) == ["Gone", "gone.ttf"] and ink_edges(render(draw(layout)))


def test_a_fonts_name_stays_text():
    assert Style(font='<b>"\x1b[2J').font == '<b>" [2J'


@pytest.mark.parametrize(
    ("element", "message"),
    [(text("W\n" * 30, size=10_000), "smaller `size`"), (shape(box=(1e15, 0, 9, 9)), "far past the canvas")],
)
def test_an_absurd_length_is_refused_before_anything_is_drawn(element, message):
    with pytest.raises(UserError, match=message):
        drawn(element)


@pytest.mark.parametrize("style", [{"padding": -1e6}, {"line_height": 1e-9}, {"font": "~no such user/a.ttf"}])
def test_an_odd_key_holds_and_the_others_are_filled_in(style):
    element = Element(label="text", text="A", box=(0, 0, 99, 50), style=style)
    made = dress(Layout(canvas={"width": 99, "height": 99}, elements=[element]), BUILT_IN).elements[0]
    assert is_dressed(made) and element.style.over(made.style) == made.style


def test_a_photo_shows_its_crop_in_its_shape_and_keeps_its_white():
    photo = {"label": "photo", "role": "photo", "image": quarters(), "box": (0, 0, 200, 200)}
    picture = drawn(photo | {"style": {"crop": (50, 0, 50, 50), "shape": "ellipse"}}, look={"ground": "#0000FF"})
    assert [picture.getpixel(at) for at in ((100, 100), (5, 5))] == [GREEN, BLUE]
    framed = Image.new("RGB", (100, 100), "white")
    framed.paste(RED, (40, 40, 60, 60))
    layout = Layout(
        canvas={"width": 200, "height": 200, "look": {"ground": "#0000FF"}},
        elements=[photo | {"image": encode_picture(framed)}],
    )
    assert render(finish(layout, FONTS)).getpixel((30, 30)) == WHITE


def test_a_frame_shows_its_crop_to_people_and_to_models_alike():
    fields = {"image": quarters(), "frame": (100, 0, 100, 200), "crop": (50, -50, 50, 100), "backdrop": "#0000FF"}
    canvas = Canvas(width=200, height=200, look={"ground": "#FF0000"}, faces=[(50, 0, 10, 10)], **fields)
    for picture in (render(draw(Layout(canvas=canvas))), open_picture(flattened(canvas).image)):
        assert [picture.getpixel(at) for at in ((50, 100), (150, 50), (150, 150))] == [RED, BLUE, GREEN]
    assert flattened(canvas).faces == ((100, 100, 20, 20),)


def test_a_crop_follows_its_picture_to_another_resolution():
    photo = Element(label="photo", image=quarters(), style={"crop": (50, 0, 50, 50)})
    assert with_picture(photo, encode_picture(noise(0, (10, 10)))).style.crop == (5, 0, 5, 5)


@pytest.mark.parametrize("background", [None, noise(0)], ids=["scene", "plate"])
def test_styles_are_filled_in_once_and_then_nothing_else_decides(background):
    layout = dress(
        sale(
            subline="全场 sale" if not background and FONTS.family("WenQuanYi Micro Hei") else "All",
            background=background,
        ),
        FONTS,
    )
    stored = Layout.model_validate_json(layout.model_dump_json())
    assert all(map(is_dressed, stored.elements)) and dress(stored, BUILT_IN) == layout
    assert render(draw(stored)).tobytes() == render(draw(layout, FONTS)).tobytes()
    assert any(one.style.plate for one in stored.elements) == bool(background)


def test_copy_on_a_scrim_needs_no_plate_however_busy_the_picture():
    canvas = {"width": 200, "height": 200, "image": encode_picture(noise(0))}
    words = {"label": "text", "text": "Sale", "box": (20, 20, 160, 60)}
    style = (
        dress(Layout(canvas=canvas, elements=[shape((0, 0, 200, 200), opacity=0.7), words]), FONTS).elements[1].style
    )
    assert style.plate is None and style.colour == "#FFFFFF"


def test_every_key_that_is_given_holds():
    given = Style(size=31, colour="#123456", align="right", uppercase=True, fill="#FFEEDD", rotation=5, weight=400)
    layout = sale()
    head = layout.elements[0].model_copy(update={"style": given})
    style = dress(layout.model_copy(update={"elements": (head, *layout.elements[1:])}), FONTS).elements[0].style
    assert given.over(style) == style and style.font


@pytest.mark.parametrize("role", [None, "button"])
def test_a_label_with_its_containers_box_is_a_padded_button_that_shows(role):
    box, look = (750, 912, 250, 76), {"ground": "#F5EEDF", "ink": "#1E4632", "accent": "#B4482A"}
    label = {"label": "text", "role": role, "text": "Order today", "box": box}
    elements = [
        {"label": "text", "text": "Time for tea", "box": (80, 795, 630, 144)},
        {"label": "underlay", "box": box},
        label,
    ]
    poster = finish(Layout(canvas={"width": 1080, "height": 1080, "look": look}, elements=elements), FONTS)
    left, _, width, _ = poster.texts[1].block
    assert min(left - 750, 1000 - left - width) > 15 and render(poster).getpixel((760, 950)) == (0xB4, 0x48, 0x2A)


def test_a_slide_has_one_shape_for_a_badge_and_all_of_a_picture_behind_its_crop():
    shapes = {one.name: one for one in Presentation(BytesIO(pptx(draw(styled())))).slides[0].shapes}
    badge, photo = shapes["badge"], shapes["round"]
    assert (badge.text_frame.text, badge.auto_shape_type.name, badge.rotation) == ("£19", "OVAL", 345)
    assert (photo.image.size, photo.crop_left, photo.crop_bottom) == ((100, 100), 0.25, 0.25)
    assert shapes["caps"].text_frame.text == "Tracked caps" and shapes["background"].image.size == (100, 100)


def test_the_svg_has_the_lines_of_the_png():
    poster = draw(styled())
    spans = [one.text for one in ElementTree.fromstring(svg(poster)).iter("{http://www.w3.org/2000/svg}tspan")]
    assert "".join(spans) == "".join(line.text for one in poster.texts for line in one.lines)


def test_the_results_of_a_release_draw_as_they_did(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "releases/release-0.2.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    pairs = [
        (layout, listing.with_name(f"{layout.id}.png"))
        for listing in tmp_path.rglob("layouts.jsonl")
        for layout in read_layouts(listing)
        if listing.with_name(f"{layout.id}.png").exists()
    ]
    assert pairs
    for layout, path in pairs:
        difference = np.abs(np.asarray(render(finish(layout, FONTS)), dtype=int) - open_picture(path))
        assert (difference.max(axis=2) > 8).mean() < 0.0005, layout.id
