"""Each fault of a finished poster, made on purpose in a poster that has none."""

import string

import pytest
from PIL import Image, ImageDraw

from layoutloop.errors import UserError
from layoutloop.export.dressing import dressed
from layoutloop.export.fonts import Fonts
from layoutloop.inspection.faults import content_faults, inspect
from layoutloop.kit.brand import NO_BRAND, Brand
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Layout
from layoutloop.layout.saliency import saliency_map
from layoutloop.params.design import Costs
from layoutloop.rubric.table import TABLE
from tests.export.posters import FONTS
from tests.export.test_text import square_font
from tests.layout.test_pictures import svg_of


def picture(colour, size=(600, 600), subject=None):
    drawn = Image.new("RGB", size, colour)
    if subject:
        ImageDraw.Draw(drawn).rectangle(subject, "white")
    return encode_picture(drawn)


def kinds(brand=NO_BRAND, canvas=None, **changes):
    elements = {
        "logo": {"label": "logo", "box": (40, 40, 90, 30), "image": picture("navy", (90, 30))},
        "head": {"label": "text", "role": "headline", "box": (40, 100, 300, 60), "text": "Spring sale"},
        "sub": {"label": "text", "role": "subline", "box": (40, 180, 300, 26), "text": "On all of our coats"},
        "label": {"label": "text", "box": (60, 250, 100, 24), "text": "Shop now"},
        "plate": {"label": "underlay", "box": (40, 238, 140, 48)},
    }
    layout = Layout(
        canvas={"image": picture("#eeeeee"), **(canvas or {})},
        elements=[{"id": name, **one, "box": changes.get(name, one["box"])} for name, one in elements.items()],
        relations=[{"subject": "label", "relation": "overlaps", "object": "plate"}],
    )
    return {fault.kind for fault in inspect(dressed(layout, FONTS), saliency_map(layout.canvas), brand)}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, set()),
        ({"sub": (40, 180, 300, 9)}, {"illegible"}),
        ({"sub": (40, 140, 300, 26)}, {"colliding_copy", "out_of_order"}),
        ({"head": (2, 100, 300, 60)}, {"margin"}),
        ({"head": (40, 400, 300, 60)}, {"out_of_order"}),
        ({"head": (40, 100, 110, 60), "sub": (40, 180, 400, 50)}, {"weak_headline"}),
        ({"label": (85, 250, 100, 24)}, {"loose_label"}),
        ({"logo": (181, 245, 90, 30)}, {"cramped"}),
        ({"logo": (150, 245, 90, 30)}, {"cramped"}),
        ({"canvas": {"photo": (400, 0, 200, 40)}}, {"small_photo"}),
        ({"canvas": {"look": {"accent": "#AA0000"}}, "brand": Brand(colours={"accent": "green"})}, {"off_brand"}),
        ({"logo": (40, 40, 21, 7)}, {"small_logo"}),
        ({"canvas": {"image": picture("#101850")}}, {"faint_logo"}),
        ({"canvas": {"keep_clear": [(0, 0, 600, 50)]}}, {"keep_clear"}),
        ({"canvas": {"saliency": picture("black", subject=(100, 90, 300, 170))}}, {"on_subject"}),
        ({"canvas": {"faces": [(200, 90, 80, 80)]}}, {"on_face"}),
        ({"canvas": {"faces": [(400, -30, 80, 80)]}}, {"cut_face"}),
        ({"canvas": {"focus": (200, 90, 80, 80)}}, {"on_focus"}),
        ({"brand": Brand(margin="50")}, {"margin"}),
        ({"brand": Brand(logo={"least_width": 120})}, {"small_logo"}),
        ({"brand": Brand(logo={"anchor": "top right"})}, {"logo_anchor"}),
    ],
)
def test_each_fault_is_found_and_no_other(changes, expected):
    assert kinds(**changes) == expected


@pytest.mark.parametrize("image", [None, picture("#eeeeee")])
@pytest.mark.parametrize(("panel_width", "is_faint"), [(104, False), (170, True), (300, False)])
def test_a_dark_panel_under_a_dark_logo_counts_by_its_share_of_the_logo(image, panel_width, is_faint):
    logo = {"label": "logo", "box": (100, 100, 180, 60), "image": picture("navy", (90, 30))}
    panel = {"label": "underlay", "box": (0, 50, panel_width, 200)}
    look = {"ground": "#EEEEEE", "ink": "#000000", "accent": "#101850"}
    layout = Layout(canvas={"width": 600, "height": 600, "image": image, "look": look}, elements=[logo, panel])
    work = dressed(layout, FONTS)
    found = {fault.kind for fault in inspect(work, saliency_map(layout.canvas), NO_BRAND)}
    # A panel that carries most of the logo takes a colour that suits it.
    assert ("faint_logo" in found, any(one.style.fill == "#101850" for one in work.elements)) == (
        is_faint,
        panel_width < 190,
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ink: white", "ink: navy", "contrast of 1.0:1 .* type needs 4.5:1"),
        ("accent: FFC933", "accent: golden", "'golden' is no colour"),
        ("DejaVu Serif", "No Such Family", "'No Such Family' is not installed"),
        ("light.png", "gone.png", "gone.png"),
        ("8%", "wide", "whole pixels"),
        ("margin: 8%", "border: #999999", "put the colour in quotes"),
        ("margin", "margins", "margins"),
    ],
)
def test_a_kit_that_cannot_be_used_says_why(kit, old, new, message):
    kit.write_text(kit.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        Brand.load(kit)


def test_a_font_that_lacks_its_own_letters_and_an_svgs_missing_font_are_named(tmp_path):
    square_font(string.ascii_letters + " ", "Brand").save(tmp_path / "brand.ttf")
    logo = svg_of('<text y="15" font-family="No Such">ACME</text>', 'viewBox="0 0 400 20"')
    elements = [{"label": "text", "text": text, "box": (0, 0, 99, 50)} for text in ("Neue Größe", "Sale Ελλάδα ★ ₹")]
    elements.append({"label": "logo", "image": logo, "box": (0, 0, 99, 50)})
    layout, fonts = Layout(canvas={"width": 99, "height": 99}, elements=elements), Fonts(["brand.ttf"], tmp_path)
    word, mark = content_faults(dressed(layout, fonts))
    assert (word.kind, word.elements) == ("off_font", (0,)) and "'Größe', since Brand lacks ö ß" in word.reason
    assert (mark.kind, mark.elements) == ("missing_font", (2,)) and "'No Such'" in mark.reason


@pytest.mark.parametrize(
    ("typed", "width", "colour"),
    [("true", 1, None), ("2px", 2, None), ("333333", 1, "#333333"), ("{width: 3, color: red}", 3, "#FF0000")],
)
def test_a_kits_border_has_a_width_and_a_colour(kit, typed, width, colour):
    kit.write_text(f"border: {typed}")
    assert dict(Brand.load(kit).border) == {"width": width, "colour": colour}


def test_the_params_price_exactly_the_tables_costs():
    assert set(Costs.model_fields) == {name for name, entry in TABLE.items() if entry.get("severity") == "cost"}
