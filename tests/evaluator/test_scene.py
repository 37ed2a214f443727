"""The evaluator sees the poster, however its record says it."""

import numpy as np
import pytest
from PIL import Image

from layoutloop.evaluator.features import FeatureSet
from layoutloop.evaluator.processor import as_shown, visualise
from layoutloop.layout.records import Layout
from tests.designs import ad, changed

FEATURES = FeatureSet(["button", "headline", "photo", "price", "small_print", "subline", "text"])


def measured(layout):
    return {one.name: one for one in FEATURES.features(layout)}


def test_styles_have_the_values_worked_out_by_hand():
    features = measured(ad())
    expected = {
        "photograph's share": (0.5, ()),
        "least type size against the canvas of the headline elements": (0.08, (1,)),
        "least type size against the headline of the text elements": (0.5, (2, 3)),
        "least contrast of the headline elements": (21, (1,)),
        "least contrast of the button elements": (4, (3,)),  # white on pure red
        "least share on the photograph of the price elements": (1, (2,)),
        "least distance from the photograph's middle of the price elements": (0.75, (2,)),
        "least roundness of the price elements": (1, (2,)),
        "least margin of the elements": (0.05, (1, 2, 3)),  # the photograph may bleed
    }
    for name, (value, elements) in expected.items():
        assert features[name].value == pytest.approx(value, abs=0.01), name
        assert set(features[name].elements) <= set(elements) and bool(features[name].elements) == bool(elements), name


def test_copy_is_measured_against_the_part_of_the_photograph_that_the_crop_shows():
    on_photo = changed(ad(), 1, box=(20, 100, 100, 40))
    crops = [changed(on_photo, 0, crop=crop) for crop in ((0, 0, 200, 100), (0, 100, 200, 100))]
    dark, light = (measured(one)["least contrast of the headline elements"].value for one in crops)
    assert dark < 1.5 and light > 15


def test_both_forms_of_a_photograph_and_of_a_button_measure_alike():
    record = ad().model_dump(exclude_none=True)
    photo, headline, price, button = record["elements"]
    canvas = record["canvas"] | {"image": photo["image"], "frame": photo["box"], "crop": photo["style"]["crop"]}
    plate = {"label": "underlay", "box": button["box"], "style": {"fill": button["style"].pop("fill"), "layer": 4}}
    label = {
        "label": "text",
        "text": button["text"],
        "box": (30, 335, 100, 30),
        "style": button["style"] | {"layer": 5},
    }
    other = Layout(canvas=canvas, elements=[headline, price, plate, label])
    np.testing.assert_allclose(*FEATURES.matrix([ad(), other]), atol=1e-6)
    assert measured(other)["least width of the button elements"].elements == (2, 3)


def test_the_drawing_branch_and_true_colours_show_the_finished_poster():
    shown = as_shown(ad(), 100)
    assert shown.getpixel((95, 95)) == (255, 255, 255) and shown.getpixel((7, 92)) == (255, 0, 0)
    assert shown == visualise(ad(), 100, [], True) != visualise(ad(), 100, [], True, sees_styles=False)
    assert shown != as_shown(changed(ad(), 1, colour="#00AA00"), 100)
    large = as_shown(ad(), 400).resize((100, 100), Image.Resampling.BICUBIC)
    assert np.abs(np.asarray(large, float) - np.asarray(shown)).mean() < 3
