import numpy as np
import pytest
from PIL import Image, ImageDraw

from layoutloop.adapting.canvases import canvas_photo, on_canvas
from layoutloop.adapting.cropping import with_own_map
from layoutloop.adapting.resizing import at_size
from layoutloop.designer.editing import matches
from layoutloop.designer.fit import Fitter, with_crops
from layoutloop.export.drawing import INSTALLED
from layoutloop.grid.scale import TypeScale
from layoutloop.kit.brand import NO_BRAND
from layoutloop.layout.conventions import PLAIN
from layoutloop.layout.photographs import flattened
from layoutloop.layout.pictures import encode_picture, open_picture
from layoutloop.layout.records import Brief, Canvas, Element, Layout
from layoutloop.layout.samples import Fault, Reasoning
from layoutloop.render.faults import RED, draw_faults
from tests.builders import BLANK, layout_of
from tests.repair.test_repair import holds


def cropped(canvas):
    alone = Layout(canvas={"width": canvas.width, "height": canvas.height}, elements=[canvas_photo(canvas, fills=True)])
    return on_canvas(with_crops(alone, with_own_map(None, canvas)), 0, canvas).canvas


def tidy(brief, layout, conventions=PLAIN):
    return Fitter(TypeScale(brief, INSTALLED, NO_BRAND), layout, conventions).fitted()


def unplaced(layout, locked=0):
    free = (Element(label=label) for label in layout.labels[locked:])
    return Brief(canvas=layout.canvas, elements=[*layout.elements[:locked], *free])


@pytest.mark.parametrize("size", [(1080, 1080), (1200, 628), (540, 960)])
@pytest.mark.parametrize("centre", [(60, 60), (300, 200), (540, 340)])
def test_a_crop_keeps_the_subject_whole_and_round(centre, size):
    mask = Image.new("L", (600, 400))
    ImageDraw.Draw(mask).circle(centre, 50, fill=255)
    canvas = Canvas(width=size[0], height=size[1], image=encode_picture(mask), saliency=encode_picture(mask))
    assert cropped(canvas).image == canvas.image
    framed = flattened(cropped(canvas))
    picture, saliency = (
        np.asarray(open_picture(one, "L").resize(size)) > 127 for one in (framed.image, framed.saliency)
    )
    assert picture.any(axis=0).sum() == pytest.approx(picture.any(axis=1).sum(), rel=0.02)
    assert picture.sum() == pytest.approx(np.pi * (50 * size[0] / cropped(canvas).crop[2]) ** 2, rel=0.05)
    assert (picture == saliency).mean() > 0.99
    assert not picture[[0, -1]].any() and not picture[:, [0, -1]].any()


def test_black_bars_are_cut_off_and_a_studios_backdrop_is_not():
    def size(paint):
        paint(picture := Image.new("RGB", (640, 640)))
        encoded = encode_picture(picture)
        left, top, right, bottom = with_own_map(None, Canvas(width=9, height=9, image=encoded, saliency=encoded))(
            encoded
        ).bounds
        return round(640 * (right - left)), round(640 * (bottom - top))

    assert size(lambda picture: picture.paste("tan", (0, 120, 640, 520))) == (640, 390)
    assert size(lambda picture: ImageDraw.Draw(picture).circle((320, 320), 250, "tan")) == (640, 640)


def test_an_edit_without_ids_matches_texts_by_their_words():
    earlier = layout_of(*(("text", 0, 0, 9, 9, text) for text in ("Sale", "On coats", "$49")))
    edit = Brief(canvas=BLANK, elements=[Element(label="text", text=text) for text in ("Big sale", "$49")])
    assert matches(edit, earlier) == {0: 0, 1: 2}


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


def test_at_a_small_size_a_locked_logo_stays_legible_and_in_its_corner():
    logo = Element(label="logo", box=(860, 60, 160, 53), image=encode_picture(Image.new("RGB", (90, 30))))
    ((left, top, width, height),) = (
        one.box for one in at_size(Brief(canvas={"width": 1080, "height": 1080}, elements=[logo]), (728, 90)).elements
    )
    assert width > 60 and width / height == pytest.approx(3) and 700 < left + width < 728 and 0 < top < 90 - height


def test_tidying_leaves_a_full_bleed_band_and_its_text_where_they_are():
    layout = layout_of(("underlay", 0, 70, 100, 30), ("text", 5, 80, 30, 10))
    assert tidy(unplaced(layout), layout).edges == pytest.approx(layout.edges)


def test_tidying_lines_up_a_stack_centres_a_label_and_leaves_a_lock():
    layout = layout_of(
        ("text", 10, 10, 60, 12), ("text", 11, 25, 30, 6), ("underlay", 9, 36, 24, 10), ("text", 10, 37, 16, 5)
    )
    brief = unplaced(layout, locked=1)
    expected = [(10, 10, 60, 12), (10, 25, 30, 6), (10, 36, 24, 10), (14, 38.5, 16, 5)]
    assert np.array([element.box for element in tidy(brief, layout).elements]) == pytest.approx(
        np.array(expected), abs=0.01
    )


def test_a_fault_is_framed_in_red_dashes():
    layout = layout_of(("text", 10, 10, 30, 10), ("text", 60, 60, 30, 30))
    red = (np.asarray(draw_faults(layout, [Fault("too_large", (1,), "")])) == RED).all(axis=2)
    assert not red[:500].any()
    assert 0.4 < red[905, 600:900].mean() < 0.8


def test_reasoning_comes_apart_into_its_stages():
    stages = {"glimpse": "A poster.", "spatial": "Clear.", "aesthetic": "Calm.", "holistic": "Pass."}
    assert Reasoning.stages_in(Reasoning("id", "template", **stages).text) == stages
    assert Reasoning.stages_in("mumble") == dict.fromkeys(stages, "") | {"glimpse": "mumble"}
