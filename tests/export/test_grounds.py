"""Logos and products that were saved as JPEG on a plain ground."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from layoutloop.export.cutouts import cutout
from layoutloop.export.drawing import draw
from layoutloop.export.dressing import dress
from layoutloop.export.palette import palette_for
from layoutloop.export.png import render
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Brief, Layout
from tests.export.posters import BUILT_IN

RED = (200, 30, 40)


def saved(ground, *shapes):
    picture = Image.new("RGB", (300, 300), ground)
    for box, colour in shapes:
        ImageDraw.Draw(picture).ellipse(box, colour)
    return encode_picture(picture, "JPEG", quality=75)


def on_black(content):
    picture = cutout(content).picture
    return np.asarray(Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture))[..., :3].astype(int)


@pytest.mark.parametrize("ground", [(255, 255, 255), (246, 243, 236), (232, 232, 232)])
def test_a_product_is_trimmed_keeps_its_white_label_and_brings_its_ground(ground):
    product = saved(ground, ((100, 50, 200, 250), RED), ((130, 130, 170, 170), ground))
    shown = on_black(product)
    assert shown.shape[:2] == pytest.approx((200, 100), abs=12) and shown[:12, :12].max() < 20
    assert shown[100, 50] == pytest.approx(ground, abs=12) and shown[40, 50] == pytest.approx(RED, abs=6)
    brief = Brief(canvas={"width": 99, "height": 99}, elements=[{"label": "product", "image": product}])
    assert palette_for(brief).ground == pytest.approx(ground, abs=2)


def test_the_holes_of_letters_show_the_ground():
    rings = [(((x, 120, x + 60, 180), "navy"), ((x + 15, 135, x + 45, 165), "white")) for x in (40, 120, 200)]
    assert on_black(saved("white", *(shape for ring in rings for shape in ring)))[..., 0].max() < 120


@pytest.mark.parametrize(
    "shapes",
    [
        [((80, 40, 220, 260), "#f3f3f3"), ((110, 90, 230, 150), "white")],
        [((80, 40, 220, 260), RED), ((0, 130, 300, 170), "white")],
    ],
    ids=["white", "white label"],
)
@pytest.mark.parametrize(("look", "has_card"), [(None, False), ({"ground": "#101040"}, True)])
def test_a_product_with_white_parts_stays_whole_on_its_ground_or_on_a_card(shapes, look, has_card):
    product = {"label": "product", "image": saved("white", *shapes), "box": (0, 0, 200, 200)}
    layout = dress(Layout(canvas={"width": 200, "height": 200, "look": look}, elements=[product]), BUILT_IN)
    assert bool(layout.elements[0].style.plate) == has_card
    assert np.asarray(render(draw(layout)))[20:180, 100, 0].min() > 150
    assert cutout(product["image"]).picture.height == pytest.approx(220, abs=12)


@pytest.mark.parametrize(
    ("label", "colour", "ground", "has_card"),
    [
        ("logo", "#111822", "#0B1F4B", True),
        ("product", "#111822", "#0B1F4B", True),
        ("logo", "#FFC933", "#0B1F4B", False),
        ("logo", "#111822", "#F0E0D0", False),
    ],
)
def test_what_is_as_dark_as_the_poster_keeps_its_white_as_a_card(label, colour, ground, has_card):
    picture = {"label": label, "image": saved("white", ((60, 60, 240, 240), colour)), "box": (50, 50, 100, 100)}
    canvas = {"width": 200, "height": 200, "look": {"ground": ground}}
    layout = dress(Layout(canvas=canvas, elements=[picture]), BUILT_IN)
    assert (np.asarray(render(draw(layout)))[62, 62, :3].min() > 240) == has_card


def test_a_soft_shadow_stays_a_shadow():
    picture = Image.new("RGB", (300, 300), "white")
    ImageDraw.Draw(picture).ellipse((40, 200, 260, 260), "#b0b0b0")
    ImageDraw.Draw(picture := picture.filter(ImageFilter.GaussianBlur(10))).ellipse((100, 40, 200, 220), RED)
    assert on_black(encode_picture(picture, "JPEG", quality=90))[195:].max() < 40


def test_a_coloured_tile_stays_and_a_wide_coloured_margin_goes():
    tile, wide = (cutout(saved(RED, ((150 - r, 150 - r, 150 + r, 150 + r), "white"))) for r in (70, 20))
    assert tile.picture.size == (300, 300) and wide.picture.width < 100
    assert tile.picture.getextrema()[3] == wide.picture.getextrema()[3] == (255, 255)
    assert tile.own_ground == wide.own_ground == pytest.approx(RED, abs=2)
