import numpy as np
import pytest

from layoutloop.alignment.revision import moved, revised
from layoutloop.layout.geometry import covered_area, protrusions, to_centres
from tests.builders import judge_by, layout_of

POSTER = layout_of(("text", 5, 10, 40, 10), ("underlay", 5, 30, 30, 12), ("text", 8, 32, 24, 8))


def is_centred(layouts):
    return np.array([float(np.abs(to_centres(one.edges)[:, 0] - 0.5).max() < 0.01) for one in layouts])


@pytest.mark.parametrize("may_resize", [False, True])
def test_moves_keep_a_label_on_its_button_and_all_on_the_canvas(may_resize):
    rng = np.random.default_rng(0)
    layouts = [moved(POSTER, may_resize, rng) for _ in range(200)]
    assert all(protrusions(one.edges)[2, 1] <= 1e-9 and np.abs(one.edges - 0.5).max() < 0.5 for one in layouts)
    is_resized = [not np.allclose(to_centres(one.edges)[:, 2:], to_centres(POSTER.edges)[:, 2:]) for one in layouts]
    assert any(is_resized) == may_resize


def test_a_layout_that_fills_its_canvas_is_not_moved_off_it():
    full, rng = layout_of(("text", 0, 0, 100, 49), ("text", 0, 51, 100, 49)), np.random.default_rng(0)
    layouts = [moved(full, True, rng) for _ in range(50)]
    assert None in layouts and all(np.abs(one.edges - 0.5).max() <= 0.5 + 1e-9 for one in layouts if one)


def test_poor_layouts_come_to_a_style_that_none_of_them_had_and_good_ones_stay():
    scores = np.array([0.9, *[0.0] * 40])
    arguments = [POSTER.brief()] * 41, [POSTER] * 41, scores, np.zeros(41), judge_by(is_centred)
    layouts, raised = revised(*arguments, 4, np.random.default_rng(0))
    assert layouts[0] is POSTER and raised[0] == 0.9
    assert (is_centred(layouts[1:]) == raised[1:]).all() and raised[1:].mean() > 0.8 and not scores[1:].any()


def test_a_judge_that_likes_small_boxes_cannot_shrink_a_layout_below_its_least_area():
    judge, whole = (
        judge_by(lambda layouts: [-10 * covered_area(one.edges) for one in layouts]),
        covered_area(POSTER.edges),
    )
    arguments = [POSTER.brief()] * 20, [POSTER] * 20, np.full(20, -10 * whole), np.full(20, 0.8 * whole), judge
    shares = [covered_area(one.edges) / whole for one in revised(*arguments, 4, np.random.default_rng(0))[0]]
    assert 0.8 <= min(shares) < 0.9
