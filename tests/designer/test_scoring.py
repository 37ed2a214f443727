"""`score` tells the truth."""

from types import SimpleNamespace

import numpy as np
import pytest

from layoutloop.batching import Queue
from layoutloop.designer.scoring import Scorer
from layoutloop.errors import UserError
from layoutloop.layout.records import Brief, Layout
from layoutloop.layout.samples import flat_picture
from tests.builders import layout_of
from tests.designs import ad, changed

PROSE = {"glimpse": "An ad.", "spatial": "Airy.", "aesthetic": "Calm.", "holistic": "It works. Pass."}


def scorer_with(designer, reward=0.9, **manifest):
    scorer = Scorer(designer, SimpleNamespace(manifest=lambda _: manifest), designer.runtime)
    scorer.evaluator = SimpleNamespace(
        vlm=designer.scorer.evaluator.vlm,
        ensemble=None,
        sees_styles=True,
        score=lambda layouts, *_: np.full(len(layouts), reward),
        explain=lambda _: PROSE,
    )
    scorer._in_known_classes = lambda layout: (layout, [])
    return scorer


def test_a_hard_fault_fails_a_poster_whatever_its_reward(designer):
    scorer = scorer_with(designer, 0.998)
    assert next(scorer.score(ad(), Queue())).qualified
    score = next(scorer.score(changed(ad(), 3, size=4), Queue(), explain=True))
    assert (score.reward, score.qualified) == (0.998, False)
    assert score.reasoning["holistic"].endswith("Faults that fail it: illegible (“Shop now”). Fail.")


def test_the_explanation_measures_the_poster_and_ends_with_its_verdict(designer):
    assert next(scorer_with(designer, 0.4999).score(ad(), Queue(), explain=True)).reasoning == {
        "glimpse": "A poster of 400 x 400 px, with 4 elements. It says “Time for tea”, “£32”, “Shop now”. "
        "The photograph takes 50% of it.",
        "spatial": "The nearest boxes, of “Time for tea” and “£32”, are 56 px apart. "
        "Nearest to an edge is the box of “Time for tea”, at 20 px.",
        "aesthetic": "The boxes of its contents cover 16% of the canvas. The largest type is 32 px, in “Time for tea”. "
        "The smallest is 16 px, in “£32”. The least contrast of any copy is 4.0:1, in “Shop now”.",
        "holistic": "The reward is 0.49, under the bar of 0.5. Fail.",
    }
    collided = next(
        scorer_with(designer).score(changed(ad(), 3, box=(-10, 50, 120, 50)), Queue(), explain=True)
    ).reasoning
    assert "“Time for tea” and “Shop now” overlap by 90 x 14 px" in collided["spatial"]
    assert "“Shop now” runs 10 px off the canvas" in collided["spatial"]


def test_the_starter_explains_bare_boxes_and_refuses_a_flat_picture(designer):
    score = designer.score(layout_of(("text", 10, 10, 40, 20), ("text", 20, 15, 40, 20)), explain=True)
    assert "overlap by 30 x 15 px" in score.reasoning["spatial"] and score.prose is None
    assert not score.qualified and "The measurement that lowered it most" in score.reasoning["holistic"]
    with pytest.raises(UserError, match="has not learned from pictures"):
        designer.score(flat_picture("shot", ad().elements[0].image))


def test_turned_copy_is_measured_where_it_shows_and_a_gap_along_its_diagonal(designer):
    style = {"size": 60, "colour": "#000000", "align": "centre", "valign": "middle"}
    texts = [
        {"label": "text", "text": "Spring sale", "box": (-200, 450, 600, 100), "style": style | {"rotation": 90}},
        {"label": "text", "text": "Now on", "box": (180, 840, 300, 80), "style": style | {"size": 40}},
    ]
    canvas = {"width": 1000, "height": 1000, "look": {"ground": "#FFFFFF"}}
    score = designer.score(Layout(canvas=canvas, elements=texts), explain=True)
    assert not {"margin", "overlap", "colliding_copy"} & {one.kind for one in score.faults}
    assert "are 50 px apart" in score.reasoning["spatial"] and "“Spring sale”, at 50 px" in score.reasoning["spatial"]
    assert "is 21.0:1" in score.reasoning["aesthetic"]


def test_a_score_warns_once_of_a_kind_that_the_evaluator_never_learned(designer, caplog):
    scorer = scorer_with(designer, kinds=["document on a blank canvas"])
    for _ in range(2):
        next(scorer.score(ad(), Queue()))
    assert caplog.text.count("has learned from no poster on a picture") == 1


@pytest.mark.parametrize(
    ("writer", "reward", "is_shown"), [("template", 0.9, False), ("a and b", 0.9, True), ("a and b", 0.1, False)]
)
def test_a_models_prose_needs_a_teacher_and_the_same_verdict(designer, writer, reward, is_shown):
    score = next(scorer_with(designer, reward, reasoning_writer=writer).score(ad(), Queue(), explain=True))
    assert score.prose == (PROSE if is_shown else None)


def test_it_has_learned_only_the_kinds_that_the_team_labelled(designer):
    plain = Brief(canvas={"width": 9, "height": 9}, elements=[{"label": "text", "text": "Tea"}])
    briefs = [ad(), plain, plain.model_copy(update={"domain": "document"})]
    for manifest, learned in (
        ({"taught": ["poster on a picture"]}, [True, False, False]),
        ({"taught": ["flat pictures"]}, [True, True, False]),
        ({"taught": []}, [False] * 3),
        ({"imported": {"kinds": ["poster on a blank canvas"]}}, [False, True, False]),
        ({"label_source": "human"}, [True] * 3),
    ):
        assert list(map(scorer_with(designer, **manifest).has_learned, briefs)) == learned


def test_it_ranks_only_the_kinds_that_it_has_labels_of(designer):
    assert scorer_with(designer, kinds=["poster on a picture"]).rewards([ad()]).tolist() == [0.9]
    assert scorer_with(designer, kinds=["document on a blank canvas"]).rewards([ad()]).tolist() == [0.5]


@pytest.mark.slow
@pytest.mark.parametrize(("most_shown", "is_close"), [(0.0, False), (0.52, True), (1.0, False)])
def test_a_closer_crop_is_taken_only_if_the_team_passes_it_and_no_other(designer, monkeypatch, most_shown, is_close):
    def shown(poster):
        return np.prod(poster.canvas.crop[2:]) / 200**2

    canvas = {"width": 400, "height": 400, "image": ad().elements[0].image, "frame": (0, 0, 250, 250)}
    brief = {"canvas": canvas | {"focus": (40, 40, 120, 120)}, "elements": [{"label": "text", "text": "Tea"}]}
    scorer = scorer_with(designer, taught=["poster on a picture"])
    scorer.evaluator.score = lambda posters, *_: np.array([float(shown(one) <= most_shown) for one in posters])
    monkeypatch.setattr(designer, "scorer", scorer)
    assert (shown(designer.generate(brief, candidates=6)) <= 0.52) == is_close


def test_a_contrast_is_that_behind_the_letters_and_not_behind_their_line(designer):
    # The line is mostly on the white ground, but these dots are on the dark photograph.
    straddling = changed(ad("...."), 1, box=(20, 60, 200, 76), colour="#0A141E", line_height=2.3)
    reasoning = next(scorer_with(designer).score(straddling, Queue(), explain=True)).reasoning
    assert reasoning["aesthetic"].endswith("1.0:1, in “....”.")
