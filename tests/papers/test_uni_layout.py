"""The value of each of Uni-Layout's equations, worked out again from the models' plain outputs."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from layoutloop.alignment.pairs import Pair
from layoutloop.evaluation.evaluator import evaluator_report
from layoutloop.evaluator.training import new_evaluator
from layoutloop.generator.instruction import example_for
from layoutloop.vlm.model import answer_log_probs
from tests.alignment.test_dmpo import collated, trainer_of
from tests.builders import canvas_with_subject, layout_of
from tests.evaluator.test_evaluator import label_of

POSTER = layout_of(("text", 0, 0, 100, 100 * 8 / 31, "Sale"), canvas=canvas_with_subject((0, 50, 100, 100)))
OTHER = layout_of(("text", 20, 60, 50, 20, "Sale"), canvas=POSTER.canvas)


@torch.no_grad()
def log_probability(vlm, example):
    """Token by token, each from a pass over what comes before it."""
    total = 0.0
    for place, token in enumerate(example.answer):
        before = replace(example, answer=example.answer[:place])
        logits = vlm.model(**vlm.batch([before], pad_left=True)).logits[0, -1].double().numpy()
        total += logits[token] - math.log(np.exp(logits).sum())
    return total


def test_equations_1_and_2_the_conversation_and_the_instruction(generator):
    example = example_for(generator.vlm, POSTER, 9, is_open=False)
    assert generator.vlm.tokenizer.decode([*example.prompt, *example.answer]) == (
        "Human: <image><image><image><image>Lay out a poster on this background, with the given contents."
        " Canvas aspect, in tenths: 10. Subjects: <x0><y16><x31><y31>"
        ". Contents, each after its length or aspect: <text#1>4 Sale"
        ". Elements, as the last of each kind: <text#1>"
        ". Give each element with its left, top, right and bottom."
        "\nAssistant: <boxes><text#1><x0><y0><x31><y8><stop>"
    )


def test_equation_3_the_generators_loss(generator):
    vlm = generator.vlm
    example = example_for(vlm, POSTER, 1, is_open=False)
    assert answer_log_probs(vlm.model, vlm.batch([example])).sum().item() == pytest.approx(
        log_probability(vlm, example), rel=1e-5
    )


def test_equations_4_5_and_9_the_head_the_evaluators_loss_and_the_reward(generator):
    evaluator = new_evaluator(generator.vlm, [], [])
    vlm, head, prompt = evaluator.vlm, evaluator.network.head, evaluator.tokenize(POSTER)
    last = vlm.model(**vlm.batch([prompt], pad_left=True), output_hidden_states=True).hidden_states[-1][0, -1]
    odds = np.exp(head.weight.detach().numpy() @ last.detach().numpy() + head.bias.detach().numpy())
    assert evaluator.score([POSTER])[0] == pytest.approx(odds[1] / odds.sum(), rel=1e-4)

    reasoned = replace(prompt, answer=vlm.text("No overlap."))
    loss = evaluator.network(**evaluator.batch([reasoned]), qualified=torch.tensor([0]))["loss"].item()
    on_reasoning = -log_probability(vlm, reasoned) / len(reasoned.answer)
    assert loss == pytest.approx(-math.log(odds[0] / odds.sum()) + on_reasoning, rel=1e-4)


def test_equation_6_a_pair_holds_the_better_answer_first_and_the_gap_between_their_scores(generator):
    rows, rng = generator.vlm.coordinate_ids[1].tolist(), np.random.default_rng(0)
    pairs = trainer_of(generator).loop.new_round(rng)[0]
    assert len(pairs) == 16
    for pair in pairs:
        chosen, rejected = (rows.index(side.answer[3]) / (len(rows) - 1) for side in (pair.chosen, pair.rejected))
        assert pair.delta == pytest.approx(rejected - chosen)
        assert pair.delta > 0


def test_equation_7_dmpo(generator):
    vlm = generator.vlm
    pair = [example_for(vlm, layout, 1, is_open=False) for layout in (POSTER, OTHER)]
    reference = [log_probability(vlm, example) for example in pair]
    trainer = trainer_of(generator)
    for name, weight in vlm.model.named_parameters():
        weight.data += 0.3 * torch.randn_like(weight) * ("lora_B" in name)
    chosen, rejected = (log_probability(vlm, one) - before for one, before in zip(pair, reference, strict=True))
    margin = math.exp(0.6) - math.exp(-0.6)
    loss = trainer.compute_loss(trainer.model, collated(trainer, [Pair(*pair, 0.6)])).item()
    assert abs(chosen - rejected) > 0.01
    assert loss == pytest.approx(-math.log(1 / (1 + math.exp(-(0.3 * chosen - 0.3 * rejected - margin)))), rel=1e-4)


def test_equation_8_the_accuracy(rubric):
    labels = [replace(label_of(str(row), POSTER, rubric), qualified=row < 2) for row in range(4)]
    assert evaluator_report(labels, np.array([0.9, 0.4, 0.2, 0.49]))["accuracy"]["overall"] == 3 / 4
