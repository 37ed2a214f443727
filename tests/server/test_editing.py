"""Changes to a finished design, and the files that the page sends."""

import zipfile
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from pptx import Presentation
from psd_tools import PSDImage

from layoutloop import Layout
from layoutloop.adapting.parts import inked, overlap
from layoutloop.export.drawing import set_copy
from layoutloop.layout.data_uris import from_data_uri, to_data_uri
from layoutloop.layout.pictures import encode_picture, picture_format
from layoutloop.server import limits
from tests.adapting.test_template import LONG, ad
from tests.export.posters import noise
from tests.readers.test_layered import add_layer, add_text
from tests.server.servers import LAYOUT, TEXT, pictured_brief, scene, uri_of
from tests.server.test_api import answer, refusal

AD = ad().model_dump(mode="json", exclude_none=True)
BOXES = {one.id: one.box for one in ad().elements}


def edited(client, **body):
    """Its elements by id."""
    said = answer(client, "edit", **{"ad": AD} | body).json()
    return {one.id: one for one in Layout(**said["layout"]).elements}


def moved(client, name, across, down, **body):
    left, top, *size = BOXES[name]
    made = edited(client, changes={name: {"box": [left + across, top + down, *size]}}, **body)
    return {
        name: shift for name, one in made.items() if any(shift := (*np.subtract(one.box, BOXES[name])[:2].round(),))
    }


def test_a_move_moves_that_box_and_others_only_as_far_as_they_must(client):
    assert moved(client, "headline", 12, -12) == {"headline": (12, -12)}
    assert moved(client, "logo", 300, 0) == {"logo": (300, 0)}
    # The gap under the headline is 18, and the subline keeps 11 of it.
    assert moved(client, "headline", 0, 30) == {"headline": (0, 30), "subline": (0, 23)}
    assert moved(client, "headline", 0, 30, locked=["subline"]) == {"headline": (0, 30)}


def test_no_drag_loses_copy_or_leaves_it_on_other_copy(client):
    for left, top in np.random.default_rng(0).integers((0, 700), (450, 1000), (6, 2)).tolist():
        made = edited(client, changes={"headline": {"box": [left, top, 630, 72]}})
        others = [inked(one) for name, one in made.items() if one.text and name != "headline"]
        assert made.keys() == BOXES.keys() and not any(overlap(inked(made["headline"]), one) for one in others)


def test_a_generated_poster_takes_longer_copy_and_keeps_its_lock_and_its_crop(client):
    brief = pictured_brief()
    brief["elements"] = [TEXT, TEXT | {"id": "price", "role": "price", "text": "$9"}]
    (layout,) = answer(client, "generate", brief=brief, model="grid").json()["layouts"]
    contents = {"price": {"role": "price", "text": "$1,349"}}
    made = answer(client, "edit", layout=layout, contents=contents, locked=["head"]).json()["layout"]
    (head, price), (old_head, _) = Layout(**made).elements, Layout(**layout).elements
    assert price.text == "$1,349" and set_copy(price).fits and inked(head) == pytest.approx(inked(old_head), abs=0.2)
    assert made["canvas"]["crop"] == pytest.approx(layout["canvas"]["crop"], abs=1)
    assert made["canvas"]["saliency"] == brief["canvas"]["saliency"]


def test_a_new_button_takes_the_kit_and_far_longer_copy_is_laid_out_again(client):
    brief = pictured_brief()
    (layout,) = answer(client, "generate", brief=brief, model="grid").json()["layouts"]
    kit, contents = {"accent": "#003300", "font": "Liberation Mono"}, {"buy": {"role": "button", "text": "Buy"}}
    style = edited(client, ad=None, layout=layout, kit=kit, contents=contents)["buy"].style
    assert (style.fill, style.colour, style.font) == ("#003300", "#FFFFFF", "Liberation Mono")
    brief["elements"] = [TEXT | {"text": "Many more words. " * 25}]
    answer(client, "generate", brief=brief, like=layout, model="grid")


def test_a_longer_price_beside_its_button_shrinks_a_little_or_is_refused(client):
    style = {"size": 40, "colour": "#000000", "align": "centre"}
    price = TEXT | {"id": "price", "role": "price", "text": "$9", "box": [20, 120, 50, 50], "style": style}
    button = price | {"id": "button", "role": "button", "text": "Buy", "box": [80, 120, 200, 50]}
    layout = LAYOUT | {"elements": [*LAYOUT["elements"], price, button | {"style": style | {"fill": "#FFCC00"}}]}
    new = edited(client, ad=None, layout=layout, contents={"price": {"role": "price", "text": "$9*"}})
    assert new["price"].text == "$9*" and set_copy(new["price"]).fits and 27.9 < new["price"].style.size < 40
    said = client.post("/v1/edit", json={"layout": layout, "contents": {"price": {"role": "price", "text": "$1,349"}}})
    assert (said.status_code, said.json()["field"]) == (422, "contents")


def test_new_copy_that_a_lock_is_in_the_way_of_is_refused_so_that_it_is_laid_out_again(client):
    style = {"size": 20, "colour": "#000000"}
    head = {"id": "head", "label": "text", "role": "headline", "text": "Sale", "box": [20, 20, 260, 26], "style": style}
    sub = head | {"id": "sub", "role": "subline", "text": "This week", "box": [20, 52, 260, 26]}
    layout = {"canvas": {"width": 300, "height": 300}, "elements": [head, sub]}
    body = {"layout": layout, "contents": {"head": {"role": "headline", "text": "A far longer headline " * 3}}}
    assert edited(client, ad=None, **body)["sub"].box[1] > 60
    said = client.post("/v1/edit", json=body | {"locked": ["sub"]})
    assert (said.status_code, said.json()["field"]) == (422, "contents")


def test_type_is_restyled_and_still_fits_and_a_crop_stays_on_its_picture(client):
    changes = {
        "headline": {"style": {"size": 150}},
        "button": {"style": {"uppercase": True, "tracking": 3}},
        "photo": {"style": {"crop": [900, -50, 115, 80]}},
    }
    made = edited(client, changes=changes)
    assert made["headline"].style.size == 150 and made["button"].style.size < 27
    assert all(set_copy(one).fits for one in made.values() if one.text)
    assert made["photo"].style.crop == (185, 0, 115, 80)


def test_a_dark_ground_takes_a_light_ink_and_the_light_logo(client):
    dark, light = (uri_of(Image.new("RGB", (70, 10), colour)) for colour in ("black", "yellow"))
    made = edited(client, kit={"ground": "#101030", "logo": dark, "light_logo": light, "anchor": "top_left"})
    assert (made["headline"].style.colour, made["logo"].image) == ("#FFFFFF", from_data_uri(light))
    assert made["logo"].box[:2] == pytest.approx((64.8, 64.8), abs=0.1)


def test_copy_in_its_grounds_colour_is_a_fault(client):
    unseen = {"headline": {"style": {"colour": ad().canvas.look.ground}}}
    assert [one["ids"] for one in answer(client, "edit", ad=AD, changes=unseen).json()["faults"]] == [["headline"]]


def test_a_badge_that_was_emptied_comes_back_as_the_ad_has_it(client):
    without = answer(client, "edit", ad=AD, contents={"price": {"role": "price"}}).json()["layout"]
    contents = {"price": {"role": "price", "text": "$9"}}
    assert "price" not in edited(client, layout=without)
    assert edited(client, layout=without, contents=contents)["price"] == edited(client, contents=contents)["price"]


@pytest.mark.parametrize(
    ("body", "field", "words"),
    [
        ({"contents": {"headline": {"role": "headline", "text": 9 * LONG}}}, "contents", "does not fit"),
        ({"contents": {"photo": {"role": "photo", "image": "own.png"}}}, "contents.photo.image", "data URI"),
        ({"changes": {"other": {"box": [0, 0, 9, 9]}}}, "changes", "no element"),
        ({"changes": {"price": {"style": {"font": "own.ttf"}}}}, "changes.price.style", "reads no file"),
        ({"changes": {"headline": {"style": {"size": 4000}}}}, "changes", "smaller `size`"),
        ({"kit": {"font": "own.ttf"}}, "kit.font", "reads no file"),
        ({"size": [8000, 8000]}, "body", f"{limits.CANVAS_PIXELS:,}"),
    ],
)
def test_an_edit_is_refused_by_its_field(client, body, field, words):
    said = refusal(client, "edit", {"ad": AD} | body)
    assert said["field"] == field and words in said["detail"]


def test_a_picture_that_no_browser_shows_is_converted(client):
    said = answer(client, "picture", image=uri_of(scene()[0], "TIFF")).json()
    assert (picture_format(from_data_uri(said["image"])), said["is_cutout"]) == ("JPEG", False)


def psd():
    document = PSDImage.new("RGB", (400, 300))
    add_layer(document, noise(0).resize((200, 200)), "{photo}", 20, 20)
    add_text(document, "Sale", 250, 40)
    document.save(file := BytesIO())
    return file.getvalue()


def test_a_psd_is_read_and_its_fields_mark_frames(client):
    layout = answer(client, "ad", name="../ad.PSD", file=to_data_uri(psd())).json()["layout"]
    assert [(one["role"], one.get("text")) for one in layout["elements"]] == [("photo", None), ("headline", "Sale")]
    answer(client, "edit", ad=layout, size=[300, 225])


def test_a_wrong_or_a_huge_ad_is_refused_by_its_name(client, monkeypatch):
    with zipfile.ZipFile(packed := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("large", bytes(2_000_000))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1_000_000)
    for name, content, words in (
        ("our ad.pptx", b"notes", "cannot be read"),
        ("ad.json", b"{}", "no .pptx or .psd"),
        ("ad.pptx", packed.getvalue(), "when unpacked"),
    ):
        detail = refusal(client, "ad", {"name": name, "file": to_data_uri(content)})["detail"]
        assert detail.startswith(f"file: {name}") and words in detail


def test_an_ads_pictures_are_counted_and_checked_by_their_headers(client, monkeypatch):
    def detail(name, content):
        return refusal(client, "ad", {"name": name, "file": to_data_uri(content)})["detail"]

    deck = Presentation()
    slide, picture = deck.slides.add_slide(deck.slide_layouts[6]), encode_picture(noise(0, (100, 100)))
    for _ in range(3):
        shape = slide.shapes.add_picture(BytesIO(picture), 0, 0)
    deck.save(thrice := BytesIO())
    slide.part.related_part(shape.element.blip_rId)._blob = encode_picture(Image.new("L", (4, 4)), "EPS")
    deck.save(with_program := BytesIO())
    document = PSDImage.new("RGB", (100, 100))
    add_layer(document, noise(0, (150, 150)), "photo", 0, 0)
    document.save(layered := BytesIO())
    monkeypatch.setattr(limits, "PICTURE_PIXELS", 25_000)
    assert "25,000 pixels" in detail("ad.pptx", thrice.getvalue())
    assert "25,000 pixels" in detail("ad.psd", layered.getvalue())
    assert "in EPS" in detail("ad.pptx", with_program.getvalue())


def feed(*lines, **places):
    return {"name": "feed.csv", "file": to_data_uri("\n".join(lines).encode()), **places}


def test_a_feeds_bad_cell_spoils_only_its_own_place_and_no_picture_is_opened(client):
    texts = {name: {"role": name, "text": f"{{{name}}}!"} for name in ("headline", "subline", "price")}
    lines = [
        "Shop export",
        "headline,subline,price,photo",
        "<b>Tea</b>,,#N/A,/etc/one.png",
        ",Hot,$2,https://x.invalid/b.jpg?v=2",
    ]
    said = answer(client, "feed", **feed(*lines, texts=texts, pictures={"photo": "{photo}"})).json()
    first, second = said["rows"]
    assert first["cells"] == {"headline": "Tea!", "subline": "", "price": "", "photo": "one.png"}
    assert (list(first["errors"]), list(second["errors"]), second["cells"]["photo"]) == (
        ["price"],
        ["headline"],
        "b.jpg",
    )
    assert answer(client, "feed", **feed(*lines)).json()["columns"] == said["columns"] == lines[1].split(",")


def test_a_feed_that_is_too_long_or_lacks_a_column_is_refused(client):
    assert f"over {limits.ROWS} rows" in refusal(client, "feed", feed("a,b", *["1,2"] * (limits.ROWS + 1)))["detail"]
    texts = {"headline": {"role": "headline", "text": "{a} {c}"}}
    assert "feed.csv has no column 'c'" in refusal(client, "feed", feed("a,b", "1,2", texts=texts))["detail"]
    repeating = {"headline": {"role": "headline", "text": "{a}" * 600}}
    assert "far more text" in refusal(client, "feed", feed("a,b", f"{'x' * 60_000},2", texts=repeating))["detail"]
