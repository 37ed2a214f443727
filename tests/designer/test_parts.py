import numpy as np
import pytest
from PIL import Image, ImageDraw

from layoutloop.designer.canvases import Framer
from layoutloop.designer.ranking import distinct, rank
from layoutloop.designer.resizing import at_size
from layoutloop.designer.sizing import suggest_sizes, with_sizes
from layoutloop.designer.tidying import tidy
from layoutloop.export.finishing import finish
from layoutloop.export.typesetting import copy_of
from layoutloop.layout.pictures import encode_picture, open_picture
from layoutloop.layout.records import Brief, Canvas, Element
from layoutloop.layout.samples import Fault, Reasoning
from layoutloop.params.design import DesignParams
from layoutloop.render.faults import RED, draw_faults
from tests.builders import BLANK, canvas_with_subject, layout_of, section
from tests.export.posters import FONTS
from tests.repair.test_repair import holds


@pytest.mark.parametrize("size", [(1080, 1080), (1200, 628), (540, 960)])
@pytest.mark.parametrize("centre", [(60, 60), (300, 200), (540, 340)])
def test_a_crop_keeps_the_subject_whole_and_round(centre, size):
    mask = Image.new("L", (600, 400))
    ImageDraw.Draw(mask).circle(centre, 50, fill=255)
    canvas = Canvas(width=size[0], height=size[1], image=encode_picture(mask), saliency=encode_picture(mask))
    framed = Framer(preprocessor=None).framed(canvas)
    picture, saliency = (
        np.asarray(open_picture(one, "L").resize(size)) > 127 for one in (framed.image, framed.saliency)
    )
    assert picture.any(axis=0).sum() == pytest.approx(picture.any(axis=1).sum(), rel=0.02)
    assert picture.sum() == pytest.approx(np.pi * (50 * max(size[0] / 600, size[1] / 400)) ** 2, rel=0.05)
    assert (picture == saliency).mean() > 0.99
    assert not picture[[0, -1]].any() and not picture[:, [0, -1]].any()


def test_at_another_size_a_lock_keeps_its_shape_and_its_corner():
    brief = Brief(
        canvas=BLANK, elements=[Element(label="logo", box=(80, 0, 20, 10)), Element(label="text", size=(50, 10))]
    )
    logo, text = at_size(brief, (400, 200)).elements
    assert (logo.box, text.size) == ((360, 0, 40, 20), (100, 20))


@pytest.mark.parametrize("size", [(200, 100), (100, 180)])
def test_at_another_size_a_band_spans_the_canvas_and_holds_its_text(size):
    band, text = at_size(layout_of(("underlay", 0, 80, 100, 20), ("text", 4, 84, 30, 6)), size).elements
    assert band.box == (0, size[1] - 20, size[0], 20)
    assert holds(band, text)


def test_a_label_is_sized_for_its_locked_button_and_long_copy_widens_to_stay_legible():
    elements = [
        {"label": "text", "text": "Many words here. " * 19},
        {"id": "label", "label": "text", "text": "Shop the collection"},
        {"id": "plate", "label": "underlay", "box": (10, 200, 150, 30)},
    ]
    relations = [{"subject": "label", "relation": "overlaps", "object": "plate"}]
    brief, rng = (
        Brief(canvas={"width": 300, "height": 250}, elements=elements, relations=relations),
        np.random.default_rng(0),
    )
    for sizes in (suggest_sizes(brief, FONTS, rng) for _ in range(4)):
        assert sizes[1] == (138, 18)
        assert copy_of(elements[0]["text"], FONTS, True).largest_size(*sizes[0]) >= 12


def test_tidying_leaves_a_full_bleed_band_and_its_text_where_they_are():
    layout = layout_of(("underlay", 0, 70, 100, 30), ("text", 5, 80, 30, 10))
    assert tidy(Brief(canvas=BLANK), layout).edges == pytest.approx(layout.edges)


@pytest.mark.parametrize("size", [(300, 250), (1200, 628), (1080, 1920)])
def test_suggested_sizes_hold_the_copy_legibly_with_the_first_text_as_the_headline(size):
    texts = ["The new collection is here", "From $29, with free delivery on every order", "Go"]
    brief = Brief(
        canvas={"width": size[0], "height": size[1]}, elements=[Element(label="text", text=text) for text in texts]
    )
    rng = np.random.default_rng(0)
    for _ in range(8):
        sized = with_sizes(brief, suggest_sizes(brief, FONTS, rng))
        head, *others = finish(sized.answered(sized.elements, np.zeros((3, 4))), FONTS).texts
        assert head.size > 1.4 * max(text.size for text in others) and min(text.size for text in others) >= 12


def test_tidying_lines_up_a_stack_centres_a_label_and_leaves_a_lock():
    layout = layout_of(
        ("text", 10, 10, 60, 12), ("text", 11, 25, 30, 6), ("underlay", 9, 36, 24, 10), ("text", 10, 37, 16, 5)
    )
    brief = Brief(canvas=BLANK, elements=[layout.elements[0], *(Element(label=label) for label in layout.labels[1:])])
    expected = [(10, 10, 60, 12), (10, 25, 30, 6), (10, 36, 24, 10), (14, 38.5, 16, 5)]
    assert np.array([element.box for element in tidy(brief, layout).elements]) == pytest.approx(np.array(expected))


def test_a_fault_outweighs_the_reward_and_options_differ(rubric):
    canvas = canvas_with_subject()
    hiding, clear, twin, other = (
        layout_of(("logo", left, top, 30, 10), canvas=canvas) for left, top in ((10, 80), (10, 10), (11, 10), (60, 30))
    )
    costs = section(DesignParams).costs
    ranked = rank([hiding, other, twin, clear], [1.0, 0.1, 0.2, 0.3], rubric, FONTS, costs)
    assert ranked == [clear, twin, other, hiding]
    assert rank([clear, hiding], [0.1, 0.9], rubric, FONTS, costs, team_weight=10) == [hiding, clear]
    assert rank([hiding, clear], [0.95, 0.9], rubric, FONTS, costs, team_weight=10) == [clear, hiding]
    assert distinct(ranked, 2) == [clear, other]
    assert distinct([clear, clear], 2) == [clear]


def test_a_fault_is_framed_in_red_dashes():
    layout = layout_of(("text", 10, 10, 30, 10), ("text", 60, 60, 30, 30))
    red = (np.asarray(draw_faults(layout, [Fault("too_large", (1,), "")])) == RED).all(axis=2)
    assert not red[:500].any()
    assert 0.4 < red[905, 600:900].mean() < 0.8


def test_reasoning_comes_apart_into_its_stages():
    stages = {"glimpse": "A poster.", "spatial": "Clear.", "aesthetic": "Calm.", "holistic": "Pass."}
    assert Reasoning.stages_in(Reasoning("id", "template", **stages).text) == stages
    assert Reasoning.stages_in("mumble") == dict.fromkeys(stages, "") | {"glimpse": "mumble"}
