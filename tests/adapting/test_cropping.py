"""Crops of pictures whose subject is whatever is red."""

import numpy as np
import pytest
from PIL import Image

from layoutloop.adapting.cropping import cropped, with_own_map
from layoutloop.adapting.parts import holds, overlap
from layoutloop.inspection.faults import placing_faults
from layoutloop.layout.geometry import from_boxes
from layoutloop.layout.photographs import in_frame
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Canvas, Element, Layout

PAGE = np.array([0, 0, 400, 400])


def crop_of(subject, frame, ground=None, above=(), bars=0, **fields):
    """In a picture of 400 x 400, on noise unless it has a `ground`."""
    noise = Image.fromarray(np.random.default_rng(0).integers(60, 200, (400, 400, 3), dtype=np.uint8))
    picture, mask = Image.new("RGB", (400, 400), ground) if ground else noise, Image.new("L", (400, 400))
    picture.paste("red", subject)
    mask.paste(255, subject)
    for left in (0, 400 - bars):
        picture.paste("black", (left, 0, left + bars, 400))
    canvas = Canvas(width=400, height=400, image=encode_picture(picture), saliency=encode_picture(mask))
    photo = Element(label="photo", role="photo", image=canvas.image, box=frame, **fields)
    style = cropped(photo, above, PAGE, with_own_map(None, canvas)).style
    assert style.crop[2] / style.crop[3] == pytest.approx(frame[2] / frame[3], rel=0.01)
    return from_boxes(style.crop)[0], style


@pytest.mark.parametrize("frame", [(0, 0, 400, 150), (0, 0, 150, 400), (0, 0, 200, 200)])
def test_a_focus_is_whole_wherever_the_subject_is(frame):
    crop, style = crop_of((20, 20, 200, 200), frame, focus=(250, 255, 140, 140))
    assert holds(crop, np.array([250, 255, 390, 395]))
    assert holds(PAGE, crop) and style.fill is None


def test_a_head_stays_with_its_hair_and_the_body_is_cut():
    crop, _ = crop_of((120, 40, 280, 400), (0, 0, 400, 160), faces=[(165, 120, 70, 70)])
    assert holds(crop, np.array([150, 91, 250, 204]))


def test_a_face_stays_whole_where_its_head_cannot():
    crop, _ = crop_of((120, 40, 280, 400), (0, 0, 400, 130), faces=[(140, 150, 120, 120)])
    assert holds(crop, np.array([140, 150, 260, 270]))


def test_a_scene_from_side_to_side_is_cropped_around_its_middle():
    crop, _ = crop_of((0, 80, 400, 380), (0, 0, 400, 130))
    assert (crop[1] + crop[3]) / 2 == pytest.approx(230, abs=15)


def test_a_flat_backdrop_is_continued_and_any_other_is_not():
    subject, frame = (120, 60, 280, 340), (0, 0, 400, 160)
    crop, style = crop_of(subject, frame, "#F0F0EA")
    assert holds(crop, np.array(subject)) and crop[0] < 0
    assert style.fill == "#F0F0EA"
    crop, style = crop_of(subject, frame)
    assert holds(PAGE, crop) and crop[1] < 60 and style.fill is None


def test_a_backdrop_is_not_continued_under_a_subject_that_the_picture_cuts():
    assert crop_of((20, 60, 380, 400), (0, 0, 150, 400), "white")[0][3] <= 400.01


def test_black_bars_are_cut_off():
    assert holds(np.array([60, 0, 340, 400]), crop_of((150, 150, 250, 250), (0, 0, 400, 300), bars=60)[0])


def test_the_subject_moves_out_from_under_a_card():
    card = Element(label="shape", box=(200, 0, 200, 200), style={"fill": "#FFFFFF"})
    _, style = crop_of((170, 170, 230, 230), (0, 0, 400, 200), above=[card])
    assert not overlap(in_frame([(170, 170, 60, 60)], (0, 0, 400, 200), style.crop)[0], from_boxes(card.box)[0])


@pytest.mark.parametrize(("width", "faults"), [(400, []), (200, ["on_face"])])
def test_a_scrim_over_all_of_a_photograph_covers_no_face(width, faults):
    image, whole = encode_picture(Image.new("RGB", (400, 400))), (0, 0, 400, 400)
    photo = Element(
        label="photo", role="photo", box=whole, image=image, faces=[(99, 99, 80, 80)], style={"crop": whole}
    )
    scrim = Element(label="underlay", box=(0, 0, width, 400), style={"fill": "#000000", "opacity": 0.4, "layer": 1})
    layout = Layout(canvas={"width": 400, "height": 400}, elements=[photo, scrim])
    assert [one.kind for one in placing_faults(layout, layout.pixel_edges)] == faults
