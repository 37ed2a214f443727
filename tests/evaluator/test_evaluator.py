from dataclasses import replace

import numpy as np
import pytest
import torch

from layoutloop.evaluation.evaluator import balanced, evaluator_report, marks_alone
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.evaluator.processor import visualise
from layoutloop.evaluator.training import new_evaluator, train_evaluator
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.samples import Label
from layoutloop.params.training import TrainParams
from layoutloop.reasoning.templates import reason
from layoutloop.rubric.criteria import find_faults
from layoutloop.rubric.planting import PLANTERS
from tests.builders import candidate_of, canvas_with_subject, layout_of, schedule

MARKS = ["intersections", "subjects", "guides"]


def label_of(name, layout, rubric):
    candidate = replace(candidate_of(name, layout), rendering=encode_picture(visualise(layout, 32, MARKS)))
    faults = find_faults(layout, rubric)
    return Label(**vars(candidate), label_source="rules", batch="b", qualified=not faults, faults=faults, answers=())


@pytest.fixture(scope="module")
def labels(layouts, rubric):
    rng = np.random.default_rng(0)
    spoiled = filter(None, (PLANTERS["overlap"](layout, rubric, rng) for layout in layouts))
    return [label_of(str(row), layout, rubric) for row, layout in enumerate([*layouts, *spoiled])]


@pytest.fixture
def evaluator(generator):
    return new_evaluator(generator.vlm, [], MARKS)


def test_it_starts_from_the_generators_weights(generator):
    before = {name: weight.clone() for name, weight in generator.vlm.model.state_dict().items()}
    after = new_evaluator(generator.vlm, [], MARKS).network.model.state_dict()
    assert all(torch.equal(after[name][: len(weight)], weight) for name, weight in before.items())


def test_changing_the_reasoning_cannot_change_the_heads_output(evaluator, layouts):
    def outputs(reasoning):
        examples = [
            replace(evaluator.tokenize(layout), answer=evaluator.vlm.text(reasoning)) for layout in layouts[::9]
        ]
        return evaluator.network(**evaluator.batch(examples), qualified=torch.ones(len(examples), dtype=torch.long))

    passing, failing = outputs("Verdict: Pass."), outputs("Elements overlap, and much else is wrong. Verdict: Fail.")
    torch.testing.assert_close(passing["logits"], failing["logits"])
    assert passing["loss"] != failing["loss"]
    assert passing["logits"].softmax(dim=1)[:, 1].tolist() == pytest.approx(evaluator.score(layouts[::9]), abs=1e-5)


def test_the_loss_is_the_heads_plus_the_reasonings(evaluator, layouts):
    examples = [replace(evaluator.tokenize(layout), answer=evaluator.vlm.text("Fine.")) for layout in layouts[:2]]
    verdicts = torch.tensor([0, 1])
    outputs = evaluator.network(**evaluator.batch(examples), qualified=verdicts)
    on_reasoning = evaluator.vlm.model(**evaluator.vlm.batch(examples)).loss
    torch.testing.assert_close(
        outputs["loss"], torch.nn.functional.cross_entropy(outputs["logits"], verdicts) + on_reasoning
    )


def test_a_rows_weight_scales_its_share_of_both_losses(evaluator, layouts):
    examples = [replace(evaluator.tokenize(layout), answer=evaluator.vlm.text("Fine.")) for layout in layouts[:2]]

    def loss(rows, **weights):
        return evaluator.network(**evaluator.batch(examples[rows]), qualified=torch.tensor([0, 1])[rows], **weights)

    first, second = (loss(slice(row, row + 1))["loss"] for row in (0, 1))
    weighted = loss(slice(2), weights=torch.tensor([0.5, 0.75]))["loss"]
    torch.testing.assert_close(weighted, (0.5 * first + 0.75 * second) / 2, atol=1e-4, rtol=1e-4)


def test_a_score_depends_on_neither_the_batch_nor_the_order_of_elements(evaluator, layouts):
    backwards = [layout.model_copy(update={"elements": layout.elements[::-1]}) for layout in layouts[::9]]
    alone = [evaluator.score([layout])[0] for layout in backwards]
    assert evaluator.score(layouts)[::9] == pytest.approx(alone, abs=1e-5)


def test_training_learns_and_the_saved_model_scores_the_same(generator, labels, rubric, runtime, tmp_path):
    reasoning = {label.id: reason(label, rubric).text for label in labels}
    evaluator = new_evaluator(generator.vlm, list(reasoning.values()), MARKS)
    training = TrainParams(**schedule(150, 16, "muon", 0.01))
    train_evaluator(evaluator, labels, reasoning, training)
    layouts = [label.layout for label in labels]
    scores = evaluator.score(layouts)
    assert evaluator_report(labels, scores)["accuracy"]["overall"] > 0.85
    evaluator.save(tmp_path)
    assert LayoutEvaluator.load(tmp_path, runtime).score(layouts) == pytest.approx(scores, abs=1e-6)


def test_marks_grow_with_the_measurement_and_can_be_left_out():
    def red(depth, marks=MARKS):
        layout = layout_of(("text", 10, 10, 40, 20), ("text", 10, 30 - depth, 40, 20))
        return np.asarray(visualise(layout, 32, marks))[..., 0].max()

    assert 0 == red(0) < red(0.5) < red(2)
    assert red(2, marks=[]) == 0


def test_reasoning_has_four_stages_from_measured_geometry(rubric):
    layout = layout_of(("text", 10, 10, 40, 20), ("text", 10, 25, 40, 20), canvas=canvas_with_subject())
    reasoning = reason(label_of("a", layout, rubric), rubric)
    assert reasoning.writer == "template"
    assert "numbering 2" in reasoning.glimpse
    assert "Overlaps reach 5%" in reasoning.spatial
    assert "Boxes cover 14%" in reasoning.aesthetic
    assert reasoning.holistic == "Elements overlap. Fail."


def test_the_baseline_says_how_much_the_marks_give_away(labels):
    chosen = balanced(labels, seed=0)
    unmarked = [replace(label, rendering=encode_picture(visualise(label.layout, 32, []))) for label in chosen]
    assert marks_alone(chosen[:40], chosen[40:]) > 0.8
    assert marks_alone(unmarked[:40], unmarked[40:]) == 0.5


def test_on_the_balanced_set_a_constant_guess_scores_one_half(labels):
    chosen = balanced(labels[:-7], seed=0)
    assert set(evaluator_report(chosen, np.ones(len(chosen)))["accuracy"].values()) == {0.5}
