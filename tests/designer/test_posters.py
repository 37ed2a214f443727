"""Whole posters, by the starter models. The tests measure each one themselves, besides asking for its faults."""

import json
from itertools import combinations, pairwise

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageDraw
from typer.testing import CliRunner

from layoutloop import Brief, Designer, UserError
from layoutloop.cli.design import app
from layoutloop.designer.campaign import Campaign
from layoutloop.export.png import render
from layoutloop.kit.brand import Brand
from layoutloop.layout import pictures
from layoutloop.layout.files import read_layouts
from layoutloop.layout.pictures import encode_picture, open_picture
from layoutloop.layout.records import Canvas, Look
from layoutloop.vision.faces import find_faces

COPY = {
    "small_print": "Ends 30 June. Terms apply.",
    "button": "Shop now",
    "price": "From $49",
    "subline": "New season essentials, built to go further",
    "headline": "Made for the long weekend",
}
MARK = (255, 0, 255)


def portrait():
    """The US Navy's portrait of Grace Hopper. A mark on the cheek shows where a poster has the face."""
    picture, mask = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)), Image.new("L", (512, 600))
    ImageDraw.Draw(picture).rectangle((195, 225, 220, 250), MARK)
    ImageDraw.Draw(mask).ellipse((140, 20, 380, 340), 255)
    ImageDraw.Draw(mask).rectangle((40, 330, 512, 600), 255)
    return {"image": encode_picture(picture), "saliency": encode_picture(mask)}


def cutout(width, height, border=0):
    picture = Image.new("RGBA", (width + 2 * border, height + 2 * border))
    picture.paste("#c8502f", (border, border, border + width, border + height))
    return picture


def brief(size, *more, canvas=None, **changes):
    texts = [
        {"id": role, "label": "text", "role": role, "text": text, "optional": role in ("subline", "small_print")}
        for role, text in (COPY | changes).items()
    ]
    return Brief(id="ad", canvas={"width": size[0], "height": size[1], **(canvas or {})}, elements=[*texts, *more])


def boxes(layout):
    return {one.id or one.label: np.array(one.box) for one in layout.elements}


def test_a_campaign_keeps_its_kit_its_order_and_the_face_at_every_size(kit):
    kit.write_text(kit.read_text() + 'border: "2px #999999"')
    designer, photo = Designer.load(brand=kit), portrait()
    campaign, looks = Campaign(designer), set()
    for size in ((540, 960), (728, 90), (160, 600), (320, 50)):
        (layout,) = campaign.options(brief(size, canvas=photo), 1, candidates=1)
        poster, edges = designer.finish(layout), layout.pixel_edges
        texts, pixels = {text.name: text for text in poster.texts}, np.asarray(render(poster)).astype(int)
        assert designer.faults(layout) == () and len(layout.canvas.faces) == 1
        assert np.hstack([edges[:, :2], size - edges[:, 2:]]).min() >= 0.08 * min(size) - 0.5
        assert all(
            (np.minimum(one, other)[2:] <= np.maximum(one, other)[:2] + 0.5).any()
            for one, other in combinations(edges, 2)
        )
        assert list(texts) == [role for role in reversed(COPY) if role not in layout.left_out]
        assert texts["headline"].size == max(text.size for text in texts.values()) and texts["price"].copy.is_bold
        assert (texts["headline"].colour, texts["price"].colour) == ((255, 255, 255), (255, 201, 51))
        assert "Serif" in next(iter(texts["headline"].runs()))[-1].style.face.path.name
        logo = layout.elements[-1]
        assert logo.image.name == "light.png" and logo.box[2] >= 60 and logo.box[0] > size[0] / 3
        assert (pixels[..., ::2].min(axis=2) - pixels[..., 1]).max() > 100, "the mark on the face shows"
        if size == (540, 960):
            assert not layout.left_out and edges[:, 1].min() >= 135 and edges[:, 3].max() <= 825
            assert all(one.box[1] < other.box[1] + other.box[3] / 2 for one, other in pairwise(texts.values()))
        assert (pixels[[0, 1, -2, -1]] == 153).all() and (pixels[:, [0, 1, -2, -1]] == 153).all(), "the border"
        looks.add(layout.canvas.look.model_copy(update={"side": None}))
    assert len(looks) == 1 and set(layout.left_out) == {"small_print", "subline"}


@pytest.mark.parametrize("model", [None, "grid"])
def test_a_result_says_what_made_it(designer, model):
    layout = designer.generate(brief((600, 500), canvas=portrait()), model=model)
    assert layout.made_by == (model or "diffusion") and not designer.faults(layout)


def test_options_differ_in_their_look_and_a_named_look_holds(designer):
    options = designer.options(brief((600, 600), canvas=portrait()), 4)
    assert len({one.canvas.look.name for one in options}) == 4
    assert len({one.elements[-1].style.font for one in options}) > 2
    named = designer.generate(brief((600, 600), canvas={"look": {"name": "bold"}}), candidates=2)
    assert (named.elements[-1].style.font, named.elements[-1].style.uppercase) == ("Barlow Condensed", True)
    with pytest.raises(UserError, match="there is no look 'loud'; use one of modern"):
        designer.generate(brief((600, 600), canvas={"look": {"name": "loud"}}))


def test_a_price_is_a_badge_on_the_photograph_in_the_look_that_has_one(designer):
    layout = designer.generate(brief((600, 600), canvas=portrait() | {"look": {"name": "market"}}))
    assert layout.elements[2].style.shape == "ellipse" and not layout.left_out and not designer.faults(layout)


@pytest.mark.parametrize("sky", ["#dfe9f2", "#14202e"])
@pytest.mark.parametrize("size", [(1080, 1080), (1200, 628)])
def test_a_calm_photograph_is_used_whole(designer, sky, size):
    shade = Image.linear_gradient("L").resize((1500, 1000)).point(lambda level: level // 8)
    picture, mask = Image.new("RGB", shade.size, sky), Image.new("L", shade.size)
    picture.paste("#808080", mask=shade)
    for one, paint in ((picture, "#c8502f"), (mask, 255)):
        ImageDraw.Draw(one).ellipse((880, 600, 1200, 920), paint)
    canvas = {"image": encode_picture(picture, "JPEG"), "saliency": encode_picture(mask.reduce(5))}
    layout = designer.generate(brief(size, canvas=canvas))
    assert layout.canvas.frame in (None, (0, 0, *size)) and not designer.faults(layout)


@pytest.mark.parametrize(("shrink", "corner"), [(1, (0, 0)), (3, (500, 350)), (5, (40, 20))])
def test_a_face_is_found_at_any_size_and_place(shrink, corner):
    picture, mask = Image.new("RGB", (700, 600), "#d0d8e0"), Image.new("L", (700, 600))
    for whole, part in zip((picture, mask), portrait().values(), strict=True):
        whole.paste(open_picture(part, whole.mode).reduce(shrink), corner)
    ((left, top, width, height),) = find_faces(picture, mask)
    middle = shrink * (np.array([left + width / 2, top + height / 2]) - corner)
    assert middle == pytest.approx((265, 215), abs=25) and shrink * width == pytest.approx(220, rel=0.2)


@pytest.mark.parametrize("most_pixels", [10**6, 2 * 10**5], ids=["whole", "halved"])
def test_the_focus_is_kept_and_stays_free(designer, monkeypatch, most_pixels):
    monkeypatch.setattr(pictures, "MOST_PIXELS", most_pixels)
    picture, mask = Image.new("RGB", (900, 600), "#d0d8e0"), Image.new("L", (900, 600))
    picture.paste(MARK, (240, 48, 368, 176))
    mask.paste(255, (600, 200, 850, 600))
    photo = encode_picture(picture, "JPEG", quality=95, subsampling=0)
    canvas = {"image": photo, "saliency": encode_picture(mask.reduce(4)), "focus": (240, 48, 128, 128)}
    layout = designer.generate(brief((160, 600), canvas=canvas), candidates=1)
    is_mark = np.abs(np.asarray(render(designer.finish(layout))).astype(int) - MARK).max(axis=2) < 40
    across, down = is_mark.any(axis=0).sum(), is_mark.any(axis=1).sum()
    assert across == pytest.approx(down, abs=2) and is_mark.sum() > 0.95 * across * down > 100


def test_a_photograph_that_is_larger_than_any_canvas_gives_half_its_size(designer, monkeypatch):
    monkeypatch.setattr("layoutloop.adapting.resizing.SIDES", (16, 400))
    canvas = designer.generate(Brief(canvas=portrait(), elements=[{"label": "text", "text": "Sale"}])).canvas
    assert (canvas.width, canvas.height) == (256, 300)


def test_an_underlay_under_one_text_is_the_same_button(designer):
    whole = brief((600, 500), {"label": "product", "image": encode_picture(cutout(80, 100))})
    parts = [one.model_copy(update={"role": None}) if one.id == "button" else one for one in whole.elements]
    relations = [{"subject": "button", "relation": "overlaps", "object": "plate"}]
    split = Brief(**dict(whole) | {"elements": [*parts, {"id": "plate", "label": "underlay"}], "relations": relations})
    one, other = (boxes(designer.generate(given, candidates=1)) for given in (whole, split))
    assert other["plate"] == pytest.approx(one["button"])
    assert other["button"][:2] + other["button"][2:] / 2 == pytest.approx(one["button"][:2] + one["button"][2:] / 2)


@pytest.mark.parametrize("model", [None, "grid"])
def test_cutouts_are_trimmed_and_stand_in_an_even_row_above_their_prices(designer, model):
    shapes = [(60, 100, 0), (120, 60, 200), (80, 80, 20)]
    products = [{"label": "product", "image": encode_picture(cutout(*shape))} for shape in shapes]
    prices = [{"label": "text", "role": "price", "text": f"${number}9"} for number in range(3)]
    given = Brief(
        canvas={"width": 1200, "height": 628}, elements=[*products, *prices, {"label": "text", "text": "Picks"}]
    )
    edges = designer.generate(given, model=model, candidates=1).pixel_edges
    middles, sizes = edges[:, ::2].mean(axis=1), edges[:3, 2:] - edges[:3, :2]
    assert sizes[:, 0] / sizes[:, 1] == pytest.approx([0.6, 2, 1])
    assert np.ptp(edges[:3, 3]) < 0.5 and np.ptp(np.diff(middles[:3])) < 0.5
    assert middles[3:6] == pytest.approx(middles[:3], abs=0.5) and (edges[3:6, 1] > edges[:3, 3]).all()


@pytest.mark.parametrize("size", [(1080, 1080), (1200, 628)])
def test_each_price_stands_under_its_own_product(designer, size):
    products = [{"label": "product", "image": encode_picture(cutout(60 + 30 * number, 80))} for number in range(2)]
    texts = [{"label": "text", "role": "price", "text": one} for one in ("$9", "$19")] + [
        {"label": "text", "text": "Hi"}
    ]
    for seed in range(2):
        given = {"canvas": {"width": size[0], "height": size[1]}, "elements": products + texts}
        edges = designer.generate(given, seed=seed, candidates=3).pixel_edges
        middles = edges[2:4, ::2].mean(axis=1)
        assert ((edges[:2, 0] < middles) & (middles < edges[:2, 2]) & (edges[2:4, 1] > edges[:2, 3] - 1)).all()


def test_copy_behind_a_shape_is_a_fault(designer):
    text = {"label": "text", "text": "Sale", "box": (100, 100, 200, 60), "style": {"layer": 1, "size": 40}}
    plate = {"label": "underlay", "box": (90, 90, 220, 80), "style": {"layer": 1, "fill": "#FFCC00"}}
    for elements, is_hidden in (([text, plate], True), ([plate, text], False)):
        faults = designer.score({"canvas": {"width": 400, "height": 300}, "elements": elements}).faults
        assert ("hidden_copy" in {one.kind for one in faults}) == is_hidden


def test_the_command_takes_the_grid_for_a_model(tmp_path):
    result = CliRunner().invoke(app, ["generate", "--text", "Hi", "--size", "300x250", "--model", "grid", "--out", "o"])
    assert result.exit_code == 0 and next(iter(read_layouts(tmp_path / "o/layouts.jsonl"))).made_by == "grid"


def test_an_edit_moves_little_and_keeps_the_colours_and_the_crop(designer):
    canvas = portrait()
    first = designer.generate(brief((600, 600), canvas=canvas), candidates=1)
    again = designer.generate(brief((600, 600), canvas=canvas, price="From $59"), candidates=1, seed=3, like=first)
    assert again.edges == pytest.approx(first.edges, abs=0.01) and again.canvas == first.canvas
    lock = tuple(boxes(first)["small_print"] + (0, 8, 0, 0))
    given = brief((600, 600), canvas=canvas)
    locked = [given.elements[0].model_copy(update={"box": lock}), *given.elements[1:]]
    moved = designer.generate(given.model_copy(update={"elements": tuple(locked)}), candidates=1, seed=3, like=first)
    assert moved.elements[0].box == lock and moved.edges[1:] == pytest.approx(first.edges[1:], abs=1e-3)


def test_a_relation_a_badge_and_a_blank_text_leave_the_copy_in_its_order(designer):
    logo = {"id": "logo", "label": "logo", "image": encode_picture(cutout(90, 30))}
    badge = {"label": "embellishment", "image": encode_picture(cutout(40, 40))}
    given = dict(brief((600, 600), logo, badge, subline="")) | {
        "relations": [{"subject": "logo", "relation": "bottom"}]
    }
    layout = designer.generate(given, candidates=1)
    placed = [boxes(layout)[name] for name in ("headline", "price", "button", "small_print")]
    assert all(one[1] < other[1] + other[3] / 2 for one, other in pairwise(placed)) and boxes(layout)["logo"][1] > 400
    assert layout.left_out == ("subline",) and not designer.faults(layout)


def test_free_copy_goes_onto_a_locked_band(designer):
    layout = designer.generate(brief((600, 600), {"label": "underlay", "box": (0, 380, 600, 220)}), candidates=1)
    assert layout.pixel_edges[:-1, 1].min() > 380


def test_a_kits_ground_replaces_the_colours_that_suited_another():
    canvas = Canvas(width=9, height=9, look=Look(ground="#FFFFFF", ink="#111111", accent="#AA0000", align="left"))
    assert Brand(colours={"ground": "navy"}).on(canvas).look == Look(ground="#000080", align="left")


def test_text_that_is_locked_off_the_canvas_is_refused(designer):
    with pytest.raises(UserError, match="the box of lost lies off the canvas"):
        designer.generate(brief((400, 400), {"id": "lost", "label": "text", "text": "Hi", "box": (500, 0, 99, 30)}))


def test_a_feed_is_one_campaign_at_a_print_size(tmp_path):
    (tmp_path / "feed").mkdir()
    for name, colour in (("mug", "#c8502f"), ("cap", "#2f50c8")):
        Image.new("RGB", (80, 100), colour).save(tmp_path / f"feed/{name}.png")
    rows = ["\ufeffSKU;Name;Note;Photo", "a1;Mug, large;{name} <b>;mug.png", "a2;;Warm;cap.png", "a3;Café cap;;cap.png"]
    (tmp_path / "feed/rows.csv").write_text("\r\n".join(rows), "utf-8")
    elements = [
        {"label": "text", "text": "{name}"},
        {"id": "note", "label": "text", "text": "{note}", "optional": True},
        {"label": "product", "image": "{photo}"},
        {"id": "plate", "label": "underlay"},
    ]
    relations = [{"subject": "note", "relation": "overlaps", "object": "plate"}]
    (tmp_path / "ad.json").write_text(
        json.dumps({"id": "{sku}", "canvas": {"width": 9, "height": 9}, "elements": elements, "relations": relations})
    )
    words = "generate feed/rows.csv --template ad.json --size 4x3in --dpi 100 --export png,jpg --max-kb 20 --out out"
    done = CliRunner().invoke(app, [*words.split(), "--candidates", "1"])
    assert done.exit_code == 2 and "rows.csv, line 3: the column 'name' is empty" in done.stderr
    mug, cap = read_layouts(tmp_path / "out/layouts.jsonl")
    assert [one.text for one in (*mug.elements, *cap.elements)] == [
        "Mug, large",
        "{name} <b>",
        None,
        None,
        "Café cap",
        None,
    ]
    assert mug.canvas.look == cap.canvas.look
    picture = Image.open(tmp_path / "out/a3.png")
    assert (picture.size, round(picture.info["dpi"][0])) == ((400, 300), 100)
    assert (tmp_path / "out/a3.jpg").stat().st_size <= 20_000


@pytest.mark.parametrize("size", [(1, 1), (12, 12), (5000, 3), (3, 5000)])
def test_a_sliver_of_a_picture_has_no_face(size):
    assert find_faces(Image.new("RGB", size), Image.new("L", size, 255)) == ()
