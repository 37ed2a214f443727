from types import SimpleNamespace

import numpy as np
import pytest

from layoutloop.alignment.pairs import sample_pairs
from layoutloop.alignment.reward import Reward, area_of
from layoutloop.alignment.search import edited, improved
from layoutloop.alignment.targets import as_asked
from layoutloop.labeling.spoiling import changed
from layoutloop.layout.geometry import covered_area, intersections, protrusions, to_centres
from layoutloop.layout.records import Layout, Relation
from layoutloop.params.generator import AlignmentParams
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import find_faults
from tests.builders import canvas_with_subject, judge_by, layout_of, section
from tests.designs import ad

POSTER = layout_of(("text", 5, 10, 40, 10), ("underlay", 5, 30, 30, 12), ("text", 8, 32, 24, 8))


def reward_by(score, **changes):
    params = section(AlignmentParams, **{"fault_cost": 0, "expert_iteration": False} | changes)
    return Reward(judge_by(lambda layouts: np.array(list(map(score, layouts)), float)), section(RubricParams), params)


def pairs_of(samples, reward, briefs=1, real=None):
    """From a model that draws `samples` for each brief."""
    policy = SimpleNamespace(draw=lambda *_: samples * briefs, encode=lambda layout: layout)
    return [pair for _, pair in sample_pairs(policy, reward, [real or samples[0]] * briefs, np.random.default_rng(0))]


def wide(width, top=10):
    return layout_of(("text", 0, top, width, 50))


def by_top(*scores):
    return [wide(50, top) for top in range(len(scores))], reward_by(lambda one: scores[round(one.elements[0].box[1])])


def test_poor_samples_are_ranked_by_their_log_odds_and_sure_ones_are_not():
    samples, reward = by_top(0.001, 0.02, 0.0001, 0.003)
    (pair,) = pairs_of(samples, reward)
    assert (pair.chosen, pair.rejected, pair.delta) == (samples[1], samples[2], pytest.approx(0.0199))
    assert pairs_of(*by_top(0.91, 0.9999, 0.95, 0.99)) == [None]


@pytest.mark.parametrize(("widths", "sign"), [((5, 40, 50, 60), -1), ((95, 45, 25, 5), 1)])
def test_a_sample_that_draws_far_less_or_far_more_never_wins(widths, sign):
    samples = [wide(width) for width in widths]
    (pair,) = pairs_of(samples, reward_by(lambda one: 0.45 + sign * 0.8 * covered_area(one.edges)))
    assert pair.chosen is samples[1]


@pytest.mark.parametrize(("real", "won"), [(52, 54), (48, 46)])
def test_of_equally_good_samples_those_win_that_bring_the_area_back_to_the_datas(real, won):
    samples, reward = [wide(40), wide(50), wide(60), wide(50, top=0)], reward_by(lambda one: one.edges[0, 1] > 0)
    pairs = pairs_of(samples, reward, 200, wide(real))
    assert np.mean([pair.chosen.elements[0].box[2] for pair in pairs]) == pytest.approx(won, abs=0.5)


def test_a_fault_or_a_broken_relation_is_taken_off_the_reward():
    sound = layout_of(("text", 10, 10, 60, 10), canvas=canvas_with_subject())
    hiding = layout_of(("text", 10, 70, 60, 10), canvas=canvas_with_subject())
    named = (sound.elements[0].model_copy(update={"id": "a"}),)
    broken = sound.model_copy(update={"elements": named, "relations": (Relation(subject="a", relation="bottom"),)})
    rated = reward_by(lambda _: 0.8, fault_cost=0.25).rate([sound, hiding, broken])
    assert [one.reward for one in rated] == pytest.approx([0.8, 0.55, 0.55])


@pytest.mark.parametrize("places_photos", [False, True])
def test_a_whole_button_is_too_small_when_its_label_is(places_photos):
    def cost(side, text="Buy"):
        button = {"label": "text", "role": "button", "text": text, "box": (100, 100, side, 0.5 * side)}
        canvas = canvas_with_subject((0, 99, 1, 100)).model_copy(update={"width": 1000, "height": 1000})
        elements = [button | {"style": {"fill": "#000000"}}]
        if places_photos:  # its canvas is then blank, where the rubric has no least size
            elements.append({"label": "photo", "role": "photo", "image": canvas.image, "box": (0, 300, 1000, 700)})
            canvas = {"width": 1000, "height": 1000}
        return reward_by(lambda _: 0.8, fault_cost=1).cost(Layout(canvas=canvas, elements=elements))

    assert (cost(200), cost(90)) == (0, 1)  # the smaller plate is itself large enough
    assert cost(90, "\U0010fffd") == 0


def test_a_box_that_only_just_has_the_least_size_costs_as_a_fault():
    reward, canvas = reward_by(lambda _: 0.8, fault_cost=1), canvas_with_subject((0, 99, 1, 100))
    texts = ({"label": "text", "text": "Buy", "box": (10, 10, width, 3)} for width in (9, 12))
    barely, well = (Layout(canvas=canvas, elements=[text]) for text in texts)
    assert not find_faults(barely, reward.rubric) and (reward.cost(barely), reward.cost(well)) == (1, 0)


def test_copy_on_a_placed_photographs_subject_is_a_fault_unless_a_crop_can_spare_it():
    on_photo, reward = changed(ad(), 1, box=(20, 110, 280, 44)), reward_by(lambda _: 0.8, fault_cost=1)
    small, large = (reward.cost(changed(on_photo, 0, focus=(0, 70, 200, height))) for height in (40, 100))
    assert large == small + 1 == reward.cost(on_photo) + 1


@pytest.mark.parametrize("may_resize", [False, True])
def test_edits_keep_a_label_on_its_button_and_all_on_the_canvas(may_resize):
    layouts = [edited(POSTER, (seed, 7 * seed + 1), may_resize=may_resize) for seed in range(200)]
    assert all(protrusions(one.edges)[2, 1] <= 1e-9 and np.abs(one.edges - 0.5).max() < 0.5 for one in layouts)
    is_resized = [not np.allclose(to_centres(one.edges)[:, 2:], to_centres(POSTER.edges)[:, 2:]) for one in layouts]
    assert any(is_resized) == may_resize


def test_an_edit_never_moves_a_full_layout_off_its_canvas():
    full = layout_of(("text", 0, 0, 100, 49), ("text", 0, 51, 100, 49))
    layouts = [edited(full, (seed,), may_resize=True) for seed in range(50)]
    assert None in layouts and all(np.abs(one.edges - 0.5).max() <= 0.5 + 1e-9 for one in layouts if one)


def test_a_framed_photograph_takes_the_room_that_an_edit_leaves_and_still_bleeds():
    split = layout_of(("text", 8, 8, 60, 12), ("text", 8, 24, 40, 8), ("photo", 0, 40, 100, 60))
    split = changed(split, 2, role="photo")
    assert area_of(split) == pytest.approx(0.104, abs=0.005)
    layouts = list(filter(None, (edited(split, (seed,), may_resize=True) for seed in range(100))))
    assert all(intersections(one.edges[:2], one.edges[2:]).max() == 0 for one in layouts)
    assert all(np.abs(one.edges[2] - 0.5).max() == 0.5 for one in layouts)
    assert any(one.edges[2, 3] < one.edges[:2, 1].min() for one in layouts)


def test_poor_layouts_come_to_a_style_that_none_of_them_had_and_good_ones_stay():
    reward = reward_by(lambda one: one is good or np.abs(to_centres(one.edges)[:, 0] - 0.5).max() < 0.01)
    good = POSTER.model_copy()
    found = improved(reward.rate([good, *[POSTER] * 40]), reward, np.random.default_rng(0))
    assert found[0].layout is good and all(one.score == 1 for one in found)


def test_a_judge_that_likes_small_boxes_cannot_shrink_a_layout_below_its_least_area():
    reward = reward_by(lambda one: np.exp(-100 * covered_area(one.edges)), least_area=0.8)
    found = improved(reward.rate([POSTER] * 20), reward, np.random.default_rng(0))
    assert 0.8 <= min(one.area for one in found) / covered_area(POSTER.edges) < 0.9


def test_a_labelled_poster_is_asked_as_generate_asks_the_model():
    record = ad().model_dump(exclude_none=True)
    photo, *copy = record["elements"]
    record["canvas"]["look"]["side"] = "bottom"
    own = {"image": photo["image"], "frame": photo["box"], "crop": photo["style"]["crop"]}
    poster = Layout(canvas=record["canvas"] | own, elements=copy)
    slot, flat = (as_asked(poster, SimpleNamespace(places_photos=one, picture_side=32)) for one in (True, False))
    assert (slot.canvas.image, slot.canvas.look.side, slot.elements[-1].style.crop) == (None, None, None)
    assert (slot.roles[-1], slot.elements[-1].box) == ("photo", poster.canvas.frame)
    assert flat.elements == poster.elements and flat.canvas.image and not flat.canvas.frame
