import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import sobel

from layoutloop.layout.pictures import encode_picture
from layoutloop.metrics.content import text_complexities
from layoutloop.metrics.graphic import max_iou
from layoutloop.metrics.protocols import occlusion
from layoutloop.metrics.statistics import calibration_error, mean_interval, share_interval
from tests.builders import canvas_with_subject, layout_of


def test_shuffled_occlusion_puts_each_layout_on_another_canvas():
    layouts = [
        layout_of(("text", 10, 10, 80, 20), canvas=canvas_with_subject((0, 60, 100, 100))),
        layout_of(("text", 10, 70, 80, 20), canvas=canvas_with_subject((0, 0, 100, 40))),
    ]
    assert (occlusion(layouts), occlusion(layouts, shuffled=True)) == (0, 1)


def test_max_iou_is_undefined_without_a_layout_of_the_same_labels():
    assert max_iou([layout_of(("text", 0, 0, 9, 9))], [layout_of(("logo", 0, 0, 9, 9))]) == (None, 0)


def test_interval():
    reach = 1.9842 * 0.5 / 99**0.5  # Student's t with 99 degrees of freedom
    assert mean_interval([0, 1] * 50) == pytest.approx({"mean": 0.5, "low": 0.5 - reach, "high": 0.5 + reach}, abs=1e-5)
    assert mean_interval([]) == {"mean": None, "low": None, "high": None}


def test_a_shares_interval_stays_inside_0_to_1():
    assert share_interval([True] * 10) == pytest.approx({"mean": 1, "low": 10 / (10 + 1.96**2), "high": 1}, abs=1e-4)


def test_calibration_errors_of_opposite_sign_do_not_cancel():
    assert calibration_error([0.75] * 4, [1, 1, 1, 0]) == 0
    assert calibration_error([0.25, 0.75], [1, 0]) == 0.75


def test_edge_strength_is_exact_and_so_repeats_bit_for_bit():
    grey = np.random.default_rng(0).integers(0, 256, (40, 50), dtype=np.uint8)
    across, down = (sobel(grey.astype(np.float32), axis) for axis in (0, 1))
    expected = np.sqrt(across**2 + down**2)[1:-1, 1:-1].mean(dtype=np.float64)
    assert text_complexities(encode_picture(Image.fromarray(grey)), np.array([[0, 0, 1, 1]])) == [expected]
