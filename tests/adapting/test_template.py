"""Adapting one small ad, whose photograph's subject is whatever is red."""

import numpy as np
import pytest
from PIL import Image

from layoutloop import Brief, Layout, UserError
from layoutloop.adapting.copyfitting import fit_copy, measured
from layoutloop.adapting.cropping import Subject
from layoutloop.adapting.legibility import grounds, shown_contrast
from layoutloop.adapting.parts import Kind, Part, edges_of, holds, inked, overlap, restyled
from layoutloop.adapting.springs import Springs
from layoutloop.adapting.template import Template
from layoutloop.export.drawing import draw, set_copy
from layoutloop.export.png import render
from layoutloop.layout.geometry import from_boxes
from layoutloop.layout.photographs import in_frame
from layoutloop.layout.pictures import encode_picture, open_picture

LONG = "The one that our customers keep coming back for"
COPY = {
    "headline": "Time for tea",
    "subline": "Clay pots",
    "price": "$19",
    "button": "Buy",
    "small_print": "Terms apply.",
}


def photograph(size=(300, 200), subject=(130, 70, 170, 130), ground="#203040"):
    picture = Image.new("RGB", size, ground)
    picture.paste("red", subject)
    return encode_picture(picture)


def survey(picture):
    return Subject((np.asarray(open_picture(picture).resize((40, 40))) == (255, 0, 0)).all(axis=2).astype(float), ())


def ad(photo=(80, 120, 920, 640), ink="#1E4632"):
    def text(role, box, size, **style):
        style = {"font": "DejaVu Sans", "size": size, "colour": ink} | style
        return {"id": role, "label": "text", "role": role, "text": COPY[role], "box": box, "style": style}

    label, cover = {"align": "centre", "valign": "middle", "colour": "#FFFFFF", "fill": "#B4482A"}, {"fit": "cover"}
    logo = encode_picture(Image.new("RGB", (70, 10), ink))
    elements = [
        {"id": "photo", "label": "photo", "role": "photo", "box": photo, "image": photograph(), "style": cover},
        {"id": "logo", "label": "logo", "box": (400, 44, 280, 40), "image": logo, "style": cover},
        text("headline", (80, 800, 630, 72), 60),
        text("subline", (80, 890, 630, 34), 28),
        text("price", (854, 98, 170, 170), 42, shape="ellipse", **label),
        text("button", (800, 848, 200, 76), 27, radius=38, **label),
        text("small_print", (80, 1000, 920, 22), 18),
    ]
    elements = [one | {"style": one["style"] | {"layer": layer}} for layer, one in enumerate(elements)]
    return Layout(id="ad", canvas={"width": 1080, "height": 1080, "look": {"ground": "#F5EEDF"}}, elements=elements)


@pytest.fixture(scope="module")
def template():
    return Template(ad(), survey)


def adapted(template, size=None, image=None, **copy):
    """Its elements by id, once it is known to have no fault."""
    texts = [{"label": "text", "role": role, "text": text} for role, text in (COPY | copy).items() if text]
    layout = template.adapt({"canvas": {"image": image}, "elements": texts}, size)
    assert template.faults(layout) == []
    assert layout.made_by == "ad"
    assert all(set_copy(one).fits for one in layout.elements if one.text)
    return {one.id: one for one in layout.elements} | {"layout": layout}


def test_springs_share_a_change_by_their_give_and_keep_their_limits():
    springs = Springs()
    springs.pull(np.array([1.0, 0]), 10, give=1)
    springs.pull(np.array([-1.0, 60]), 10, give=3)
    springs.at_least(np.array([1.0, 0]), 0)
    assert springs.solve() == pytest.approx([20])
    springs.at_least(np.array([-1.0, 60]), 45)
    assert springs.solve() == pytest.approx([15], abs=0.1)
    springs.at_least(np.array([1.0, 0]), 16)
    assert springs.solve() is None


def test_with_nothing_new_it_is_the_ad(template):
    same = template.adapt(Brief(canvas=ad().canvas))
    assert [one.box for one in same.elements] == [one.box for one in ad().elements]
    assert np.abs(np.subtract(*(np.asarray(render(template.finish(one)), int) for one in (same, ad())))).mean() < 0.1


def test_long_copy_wraps_then_shrinks_then_fails(template):
    two, more = (adapted(template, headline=one) for one in ("Time for tea and a slice of cake", f"{LONG} every day"))
    assert (two["headline"].style.size, len(set_copy(two["headline"]).lines)) == (60, 2)
    assert two["photo"].box[:3] == pytest.approx((80, 120, 920), abs=3)
    assert edges_of(two["photo"])[3] < inked(two["headline"])[1] - 25
    assert 42 <= more["headline"].style.size < 60
    with pytest.raises(UserError, match=r"the headline 'The one .*does not fit"):
        adapted(template, headline=" ".join(5 * [LONG]))


def test_a_price_fits_its_badge_and_a_button_grows_from_its_aligned_side(template):
    made = adapted(template, price="$1,299.99", button="Find your nearest shop")
    (_, _, width, height), line = made["price"].box, set_copy(made["price"]).block
    assert width == pytest.approx(height, abs=0.1)
    assert line[2] < 0.8 * width <= 0.8 * 1.3 * 170
    assert made["button"].style.size == 27
    assert made["button"].box[2] > 300
    assert edges_of(made["button"])[2] == pytest.approx(1000, abs=0.5)


def test_missing_copy_closes_its_gap_and_no_old_price_stays(template):
    made = adapted(template, subline=None, price=None)
    assert not {"subline", "price"} & made.keys()
    assert made["small_print"].box[1] - inked(made["headline"])[3] < 1000 - 872 - 30


def test_copy_that_the_ad_has_no_place_for_goes_under_its_headline():
    bare = ad().model_copy(
        update={"elements": tuple(one for one in ad().elements if one.id not in ("price", "button"))}
    )
    made = adapted(Template(bare, survey))
    tops = [inked(made[name])[1] for name in ("headline", "subline", "price", "button", "small_print")]
    assert tops == sorted(tops)


def test_a_new_subline_is_set_as_the_ads_small_copy_and_not_as_its_headline():
    loud = {"font": "DejaVu Serif", "weight": 700, "uppercase": True}
    kept = (one for one in ad().elements if one.id != "subline")
    bare = ad().model_copy(
        update={"elements": tuple(restyled(one, **loud) if one.id == "headline" else one for one in kept)}
    )
    made = adapted(Template(bare, survey))
    style = made["subline"].style
    assert (style.font, style.weight, bool(style.uppercase)) == ("DejaVu Sans", 400, False)
    assert style.colour == made["headline"].style.colour


def test_a_photograph_fills_its_frame_around_its_subject(template):
    photo = adapted(template, image=photograph((300, 900), (100, 720, 200, 840)))["photo"]
    assert photo.style.crop[2] / photo.style.crop[3] == pytest.approx(photo.box[2] / photo.box[3], rel=0.01)
    assert holds(from_boxes(photo.style.crop)[0], np.array([100, 720, 200, 840]))
    assert holds(np.array([0, 0, 300, 900]), from_boxes(photo.style.crop)[0])


def test_white_copy_stays_legible_on_a_white_photograph():
    made = adapted(Template(ad((0, 0, 1080, 1080), "#FFFFFF"), survey), image=photograph(ground="white"))
    assert made["headline"].style.colour == "#FFFFFF"
    assert shown_contrast((255, 255, 255), grounds(made["layout"])["headline"]) >= 4.5
    assert min(render(draw(made["layout"])).getpixel((20, 480))) > 150


def test_a_near_shape_keeps_margins_and_overlaps(template):
    made = adapted(template, (1080, 1350))
    assert made["photo"].box == pytest.approx((80, 120, 920, 910), abs=12)
    assert np.subtract(made["price"].box[:2], made["photo"].box[:2]) == pytest.approx((774, -22), abs=1)
    assert edges_of(made["small_print"])[3] == pytest.approx(1292, abs=3)


@pytest.mark.parametrize("size", [(728, 90), (160, 600), (1200, 628), (320, 50), (300, 250)])
def test_any_shape_keeps_the_headline_the_price_and_the_logo_and_names_the_rest(template, size):
    made = adapted(template, size)
    assert {"headline", "price", "logo"} <= made.keys()
    assert {*made, *made["layout"].left_out} == {"layout", "photo", "logo", *COPY}
    assert min(one.style.size for one in made["layout"].elements if one.text) >= 12
    if min(size) > 100:
        assert overlap(edges_of(made["price"]), edges_of(made["photo"]))


def test_a_shape_behind_the_picture_does_not_become_the_ground_of_the_copy():
    own = ad().model_dump(exclude_none=True)
    stage = {"id": "stage", "label": "shape", "box": (60, 100, 960, 680), "style": {"fill": "#1E4632", "layer": -1}}
    made = adapted(Template(Layout(**own | {"elements": [*own["elements"], stage]}), survey), (1200, 628))
    assert holds(edges_of(made["stage"]), edges_of(made["photo"]))
    assert not overlap(edges_of(made["stage"]), inked(made["headline"]))


def test_zones_stay_clear(template):
    zones = [(0, 0, 1080, 270), (0, 1650, 1080, 270)]
    layout = template.adapt({"canvas": {"width": 1080, "height": 1920, "keep_clear": zones}})
    assert all(holds(np.array([0, 270, 1080, 1650]), inked(one)) for one in layout.elements)


@pytest.mark.parametrize("seed", range(8))
def test_any_further_shapes_give_a_result(seed):
    rng, size = np.random.default_rng(seed), [None, (1080, 1350), (728, 90), (160, 600)][seed % 4]
    boxes = np.hstack([rng.integers(-100, 1100, (4, 2)), rng.choice([0, 2, 60, 400, 1080], (4, 2))]).tolist()
    own = ad().model_dump(exclude_none=True)
    shapes = [{"label": "shape", "box": box, "style": {"fill": "#EEDDCC", "layer": -1}} for box in boxes]
    template = Template(Layout(**own | {"elements": [*own["elements"], *shapes]}), survey)
    assert "headline" in [one.id for one in template.adapt(size=size).elements]


def test_a_new_price_alone_keeps_the_copy_and_a_new_headline_only_the_button(template):
    def words(role, text):
        layout = template.adapt({"elements": [{"label": "text", "role": role, "text": text}]})
        return {one.id: one.text for one in layout.elements if one.text}

    assert words("price", "$5") == COPY | {"price": "$5"}
    assert words("headline", "Cups") == {"headline": "Cups", "button": "Buy"}


def test_a_frame_stays_as_it_is_and_a_head_that_is_too_large_for_it_keeps_its_chin(template):
    canvas = {"image": photograph((300, 400), (30, 40, 270, 400)), "faces": [(60, 90, 180, 190)]}
    photo = template.adapt({"canvas": canvas}).elements[0]
    assert photo.box == pytest.approx((80, 120, 920, 640), abs=1)
    assert holds(from_boxes(photo.style.crop)[0], np.array([60, 90, 240, 290]))


def test_no_word_is_stranded_in_the_middle_of_a_headline():
    headline = restyled(ad().elements[2], size=60).model_copy(update={"text": "Wonderful a marvellous"})
    width = measured(headline.model_copy(update={"text": "marvellous"}), 60).width + 1
    assert measured(headline, 60, width).has_hole
    fit = fit_copy(Part(ad().elements[2], headline, Kind.COPY, edges_of(headline)), 1, width, 1080, 9, 0)
    assert fit.lines == 2 and fit.size < 60


def test_a_logo_on_a_photograph_keeps_its_size_among_the_copy():
    made = adapted(Template(ad((0, 0, 1080, 760)), survey), (1400, 500), price=None)
    assert made["logo"].box[3] / made["headline"].style.size < 1


def test_a_bar_of_small_print_stays_a_footer_at_a_far_size():
    *others, terms = ad().elements
    bar = restyled(terms, fill="#222222", colour="#FFFFFF").model_copy(update={"box": (0, 1000, 1080, 80)})
    made = adapted(Template(ad().model_copy(update={"elements": (*others, bar)}), survey), (600, 1800))
    assert edges_of(made["small_print bar"])[[0, 2, 3]] == pytest.approx((0, 600, 1800))
    assert holds(edges_of(made["small_print bar"]), inked(made["small_print"]))


def test_a_subject_that_no_frame_holds_keeps_its_photograph():
    assert "photo" in adapted(Template(ad(), survey), (160, 600), photograph((900, 100), (30, 20, 870, 80)))


def test_on_a_wide_canvas_copy_stays_on_its_photograph_only_if_that_can_hold_its_subject():
    template = Template(ad((0, 0, 1080, 1080), "#FFFFFF"), survey)
    wide, strip = (adapted(template, size, price=None) for size in ((1200, 628), (728, 90)))
    assert wide["photo"].box == (0, 0, 1200, 628) and strip["photo"].box[2] < 200
    for made in (wide, strip):
        subject = in_frame([(130, 70, 40, 60)], made["photo"].box, made["photo"].style.crop)[0]
        assert holds(edges_of(made["photo"]), subject)
        assert not any(overlap(subject, inked(made[name])) for name in ("headline", "logo", "button"))


def test_lines_of_arabic_get_more_room_than_the_ads_one_line_had(template):
    one, two = (adapted(template, headline=" ".join(count * ["التي يعود إليها"]))["headline"] for count in (1, 3))
    assert one.style.line_height is None
    assert len(set_copy(two).lines) > 1 and two.style.line_height >= 1.25


def test_a_button_grows_onto_a_bare_shape_rather_than_wrap():
    own = ad().model_dump(exclude_none=True)
    band = {"id": "band", "label": "shape", "box": (730, 0, 50, 990), "style": {"fill": "#EEDDCC", "layer": -1}}
    made = adapted(
        Template(Layout(**own | {"elements": [*own["elements"], band]}), survey), button="Find your nearest shop"
    )
    assert len(set_copy(made["button"]).lines) == 1


def test_small_print_that_would_rival_the_headline_is_left_out_unless_it_is_required(template):
    assert "small_print" in template.adapt(size=(300, 250)).left_out
    terms = {"label": "text", "role": "small_print", "text": "Terms apply.", "optional": False}
    assert "small_print" not in template.adapt({"elements": [terms]}, (300, 250)).left_out


def test_a_subject_that_no_crop_holds_keeps_its_top_in_the_unaltered_photograph(template):
    picture = photograph((300, 600), (110, 100, 190, 560))
    photo = adapted(template, image=picture, price=None)["photo"]
    _, top, _, height = photo.style.crop
    assert photo.image == picture and top <= 100 < top + height / 2


def test_new_copy_keeps_clear_of_a_picture_that_the_ads_nearly_touched():
    original = ad(photo=(80, 928, 600, 60))
    made = adapted(Template(original, survey), subline="Clay pots for every windowsill")
    assert edges_of(made["photo"])[1] - edges_of(made["subline"])[3] >= 26


def test_a_card_never_hides_a_price_that_moves_onto_it():
    own = ad().model_dump(exclude_none=True)
    for one in own["elements"]:
        one["style"]["layer"] += 10 * (one["id"] not in ("photo", "logo", "price"))
    card = {"id": "card", "label": "shape", "box": (50, 770, 980, 280), "style": {"fill": "#FFFFFF", "layer": 9}}
    made = adapted(Template(Layout(**own | {"elements": [*own["elements"], card]}), survey), (728, 90))
    assert min(made[name].style.layer for name in ("price", "logo")) > made["card"].style.layer
