"""The branches that make the evaluator learn from few labels."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import approx_fprime

from layoutloop.evaluation.evaluator import pairs_report
from layoutloop.evaluator.comparisons import compare, for_the_vlm
from layoutloop.evaluator.drawing import fit_probe
from layoutloop.evaluator.ensemble import fit_stack
from layoutloop.evaluator.features import FeatureSet
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.evaluator.training import new_evaluator, with_ensemble
from layoutloop.layout.samples import Label, Preference
from layoutloop.params.evaluator import EvaluatorParams
from layoutloop.params.training import TrainParams
from layoutloop.training.checkpoints import Checkpoint
from layoutloop.training.early_stopping import EarlyStopping
from layoutloop.training.trainer import TrainingRun
from tests.builders import candidate_of, canvas_with_subject, judge_by, layout_of, schedule, section

ONE_TEXT = layout_of(("text", 10, 10, 40, 20))


def label_of(name, layout, qualified):
    candidate = replace(candidate_of(str(name), layout, sample_id=str(name)), rendering=None)
    return Label(**vars(candidate), label_source="rules", batch="b", qualified=qualified, faults=(), answers=())


def drawn(count, seed):
    """In this house style the logo stands in the left half."""
    boxes = np.random.default_rng(seed).uniform(5, 70, (count, 2, 2)).tolist()
    layouts = [layout_of(("text", *text, 25, 10), ("logo", *logo, 10, 10)) for text, logo in boxes]
    return [label_of(row, layout, layout.elements[1].box[0] < 45) for row, layout in enumerate(layouts)]


def test_features_have_the_values_worked_out_by_hand_and_name_their_elements():
    layout = layout_of(("text", 10, 10, 40, 20), ("logo", 70, 80, 10, 10), ("text", 13, 40, 20, 10))
    features = {one.name: one for one in FeatureSet(["logo", "text", "underlay"], sees_styles=False).features(layout)}
    expected = {
        "covered area": (0.11, ()),
        "number of text elements": (2, ()),
        "greatest bottom edge of the elements": (0.9, (1,)),
        "mean width of the text elements": (0.3, (0, 2)),
        "vertical centre of the largest text": (0.2, (0,)),
        "least left edges' distance from the largest text to another": (0.03, (0, 2)),
        "greatest offset downwards from a logo to a text": (-0.4, (1, 2)),
    }
    for name, (value, elements) in expected.items():
        assert (features[name].value, features[name].elements) == (pytest.approx(value), elements)
    assert math.isnan(features["area of the largest underlay"].value)
    assert math.isnan(features["lightness beneath of the largest text"].value)


def test_features_depend_on_no_order_and_see_the_subject(layouts):
    features = FeatureSet(["logo", "text", "underlay"])
    backwards = [layout.model_copy(update={"elements": layout.elements[::-1]}) for layout in layouts]
    np.testing.assert_allclose(features.matrix(layouts), features.matrix(backwards), atol=1e-6)
    on, off = (layout_of(("text", at, at, 8, 8), canvas=canvas_with_subject()) for at in (60, 0))
    on, off = ({one.name: one.value for one in features.features(layout)} for layout in (on, off))
    assert on["saliency beneath of the largest text"] > 0.9 > 0.1 > off["saliency beneath of the largest text"]


def test_the_loss_is_bradley_terrys_with_both_verdicts_weighing_alike():
    labels = [label_of(row, ONE_TEXT, row == 0) for row in range(4)]
    _, comparisons = compare(labels[:3], [Preference(labels[3], labels[0])])
    log_odds = np.array([1.0, -2.0, 0.5, 3.0])
    terms = [math.log1p(math.exp(-margin)) for margin in (1, 2, -0.5, 3 - 1)]
    assert comparisons.loss(log_odds) == pytest.approx(np.dot(terms, [1.5, 0.75, 0.75, 1]))
    assert comparisons.derivatives(log_odds)[0] == pytest.approx(approx_fprime(log_odds, comparisons.loss), abs=1e-5)


def test_a_label_or_a_pair_that_was_not_accepted_weighs_its_agreement():
    accepted, doubted, better = (label_of(row, ONE_TEXT, row != 1) for row in range(3))
    pair = Preference(replace(better, agreement=0.75), accepted)
    assert compare([accepted, replace(doubted, agreement=0.6)], [pair])[1].weights.tolist() == [1, 0.6, 0.75]


@pytest.mark.parametrize(("verdicts", "pairs"), [(120, 0), (0, 120), (20, 60)])
def test_it_learns_a_style_from_verdicts_or_pairs_and_says_what_mattered(generator, runtime, verdicts, pairs, tmp_path):
    labels, test = drawn(400, seed=0), drawn(200, seed=1)
    sides = ([label for label in labels[verdicts:] if label.qualified == side] for side in (True, False))
    preferences = list(map(Preference, *sides))[:pairs]
    trained = with_ensemble(
        new_evaluator(generator.vlm, [], []), labels[:verdicts], preferences, section(EvaluatorParams)
    )
    trained.save(tmp_path)
    evaluator, layouts = LayoutEvaluator.load(tmp_path, runtime), [label.layout for label in test]
    assert evaluator.ensemble.stack.weights.keys() == {"geometry"}  # the vision-language model is untrained
    assert evaluator.score(layouts) == pytest.approx(trained.score(layouts))
    assert np.mean((evaluator.score(layouts) > 0.5) == [label.qualified for label in test]) > 0.93
    some, effects = [layout_of(), layout_of(("text", 10, 10, 25, 10), ("logo", 65, 40, 10, 10))], [[], []]
    assert (evaluator.score(some, effects=effects) == evaluator.score(some)).all() and not effects[0]
    feature, effect = max(effects[1], key=lambda one: abs(one[1]))
    assert "logo" in feature.name and feature.elements == (1,) and effect < -1
    assert evaluator.score([layout_of()]) < 0.01


def test_a_further_branch_counts_only_if_it_helps_on_the_rows_that_it_never_saw():
    rng = np.random.default_rng(0)
    verdicts = rng.random(600) < 0.5
    _, comparisons = compare([label_of(row, ONE_TEXT, bool(one)) for row, one in enumerate(verdicts)], [])
    weak, strong, noise = (rng.normal(strength * (2 * verdicts - 1)) for strength in (0.5, 1.5, 0))
    strong[100:] = np.nan
    assert fit_stack({"first": weak, "noise": noise}, comparisons).weights == {"first": pytest.approx(1, abs=0.25)}
    weights = fit_stack({"first": weak, "noise": noise, "strong": strong}, comparisons).weights
    assert weights.keys() == {"first", "strong"} and weights["strong"] > weights["first"]


def test_the_probe_learns_a_direction_among_many_and_its_held_out_scores_are_honest():
    rng = np.random.default_rng(0)
    embedded = rng.normal(3, 2, (700, 40))
    for verdicts, least, most in ((embedded[:, 0] > 3, 0.85, 1), (rng.random(700) < 0.5, 0.4, 0.6)):
        labels = [label_of(row, ONE_TEXT, bool(one)) for row, one in enumerate(verdicts[:300])]
        weights, held_out = fit_probe(embedded[:300], compare(labels, [])[1])
        for log_odds, truth in (
            (held_out, verdicts[:300]),
            (embedded[300:] @ weights[:-1] + weights[-1], verdicts[300:]),
        ):
            assert least < np.mean((log_odds > 0) == truth) < most


class Drifting(torch.nn.Module):
    """Its weight falls for as long as it trains."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))

    def forward(self, unused):
        return {"loss": self.weight.sum()}


def test_early_stopping_keeps_the_best_weights_and_resumes_to_the_same(runtime, tmp_path):
    def trained(interrupted_at=None):
        def record(step, _):
            if step == interrupted_at:
                raise KeyboardInterrupt

        model, checkpoint = Drifting(), Checkpoint(tmp_path / "checkpoint.pt", 0)
        stopping = EarlyStopping(lambda model: abs(model.weight.item() + 1), patience=2, steps=100)
        run = TrainingRun(
            TrainParams(**schedule(100, 1, "adamw", 0.1)), replace(runtime, checkpoint=checkpoint, record_point=record)
        )
        run.fit(model, data_collator=lambda _: {"unused": torch.zeros(1)}, stopping=stopping)
        checkpoint.path.unlink()
        return model.weight.item(), stopping.losses

    weight, losses = trained()
    assert len(losses) == np.argmin(losses) + 3 < 20 and abs(weight + 1) == min(losses) < 0.3
    with pytest.raises(KeyboardInterrupt):
        trained(interrupted_at=5 * len(losses) - 2 - 5 * len(losses) % 2)
    assert trained() == (weight, losses)


def test_a_branch_that_was_held_out_on_a_few_skewed_rows_gets_no_weight():
    verdicts = np.arange(240) % 2 == 0
    _, comparisons = compare([label_of(row, ONE_TEXT, bool(one)) for row, one in enumerate(verdicts)], [])
    geometry, constant = np.random.default_rng(0).normal(verdicts - 0.5), np.full(240, np.nan)
    constant[:60:2] = 1
    assert fit_stack({"geometry": geometry, "vlm": constant}, comparisons).weights.keys() == {"geometry"}


@pytest.mark.parametrize("verdict", [True, False])
def test_with_pairs_a_few_verdicts_of_one_kind_do_not_move_the_bar(verdict):
    good, bad, judged = ([label_of(f"{name}{row}", ONE_TEXT, verdict) for row in range(30)] for name in "abc")
    _, comparisons = compare(judged[:10], list(map(Preference, good, bad)))
    stack = fit_stack({"geometry": np.array([2.0 + 2 * verdict] * 10 + [4, 2] * 30)}, comparisons)
    better, worse = stack.log_odds(lambda _: np.array([4.0, 2.0]))
    assert better == pytest.approx(-worse) and better > 1


def test_a_judge_that_ties_every_pair_gets_half_and_a_perfect_one_still_has_an_interval():
    high, low = (label_of(top, layout_of(("text", 10, top, 40, 20)), True) for top in (10, 60))
    pairs = [Preference(low, high)] * 10
    assert pairs_report(pairs, judge_by(lambda layouts: np.zeros(len(layouts))))["mean"] == 0.5
    perfect = pairs_report(pairs, judge_by(lambda layouts: np.array([one.edges[0, 1] for one in layouts])))
    assert (perfect["mean"], perfect["low"]) == (1, pytest.approx(0.72, abs=0.01))


def test_the_vision_language_model_gets_labels_only_where_it_can_earn_a_weight():
    few, many, params = drawn(300, seed=0), drawn(800, seed=0), section(EvaluatorParams)
    assert (len(for_the_vlm(few, params)), len(for_the_vlm(many, params))) == (0, 800)
    assert len(for_the_vlm(few, section(EvaluatorParams, "paper"))) == 300
