import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from trl import DPOTrainer

from layoutloop.alignment.pairs import Pair, round_of_batches
from layoutloop.alignment.training import align, collate_pairs, dmpo_loss, new_trainer
from layoutloop.errors import UserError
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.layout.geometry import covered_area
from layoutloop.layout.records import Brief
from layoutloop.params.generator import AlignmentParams
from layoutloop.params.training import CurveParams
from layoutloop.vlm.model import IGNORED
from tests.builders import BLANK, judge_by, schedule, section

ONE_TEXT = Brief(canvas=BLANK, elements=[{"label": "text"}])
PARAMS = section(
    AlignmentParams,
    beta=0.3,
    tie=0.1,
    least_area=0,
    briefs_per_round=32,
    train=schedule(40, 16, "adamw", 0.01),
)


def near_the_top(layouts):
    return np.array([1 - layout.edges[0, 1] for layout in layouts])


def batch_of(generator, layouts, delta):
    draws = generator.draw(
        [layout.brief() for layout in layouts[::12] for _ in range(2)], 1.0, np.random.default_rng(0)
    )
    pairs = [Pair(first.example, second.example, delta) for first, second in zip(draws[::2], draws[1::2], strict=True)]
    return collate_pairs(generator.vlm, pairs)


def test_the_margin_is_not_scaled_by_beta():
    loss = dmpo_loss(torch.tensor([3.0]), torch.tensor([1.0]), beta=0.1)
    assert loss.item() == pytest.approx(math.log(1 + math.exp(math.e - 1 / math.e - 0.3)))


@pytest.mark.parametrize("margin", [0, 1.5])
def test_a_fixed_margin_takes_no_notice_of_the_scores(generator, layouts, margin):
    trainer = new_trainer(generator.vlm, PARAMS.model_copy(update={"margin": margin}))
    loss = trainer.compute_loss(trainer.model, batch_of(generator, layouts, delta=0.9))
    assert loss.item() == pytest.approx(math.log(1 + math.exp(margin)), abs=1e-4)


def test_the_first_loss_is_softplus_of_the_margin(generator, layouts):
    trainer = new_trainer(generator.vlm, PARAMS)
    loss = trainer.compute_loss(trainer.model, batch_of(generator, layouts, delta=0.6))
    assert loss.item() == pytest.approx(math.log(1 + math.exp(2 * math.sinh(0.6))), abs=1e-5)


def test_at_margin_0_loss_and_gradients_equal_trls_dpo(generator, layouts):
    batch, trainer = batch_of(generator, layouts, delta=0.0), new_trainer(generator.vlm, PARAMS)
    adapters = [parameter for parameter in trainer.model.parameters() if parameter.requires_grad]
    for parameter in adapters:
        torch.nn.init.normal_(parameter, std=0.1)
    for_trl = {name: batch[name] for name in ("input_ids", "attention_mask", "pixel_values")}
    for_trl["completion_mask"] = (batch["labels"] != IGNORED).long()

    ours, theirs = trainer.compute_loss(trainer.model, batch), DPOTrainer.compute_loss(trainer, trainer.model, for_trl)
    assert abs(ours.item() - math.log(2)) > 0.01
    close = {"atol": 1e-4, "rtol": 1e-3}
    torch.testing.assert_close(ours, theirs, **close)
    torch.testing.assert_close(torch.autograd.grad(ours, adapters), torch.autograd.grad(theirs, adapters), **close)


def test_a_win_by_drawing_much_less_is_dropped(generator):
    def smallest_wins(layouts):
        return np.array([1 - covered_area(layout.edges) for layout in layouts])

    def area(example):
        left, top, right, bottom = example.answer[2:6]
        return (right - left) * (bottom - top)

    params = PARAMS.model_copy(update={"least_area": 0.5, "tie": 0})
    pairs = round_of_batches(
        generator, judge_by(smallest_wins), [ONE_TEXT], ["BFEF"], params, np.random.default_rng(0)
    )[0]
    assert all(0.5 <= area(pair.chosen) / area(pair.rejected) <= 1 for pair in pairs)


def test_a_reward_that_ties_everything_stops_the_run(generator):
    with pytest.raises(UserError, match="nothing to align to"):
        align(generator, judge_by(lambda layouts: np.ones(len(layouts))), [ONE_TEXT], PARAMS)


def test_alignment_samples_online_raises_the_reward_and_saves_a_plain_model(generator, runtime, tmp_path):
    rounds = []

    def reward(layouts):
        rounds.append(near_the_top(layouts))
        return rounds[-1]

    torch.nn.init.normal_(generator.vlm.model.get_input_embeddings().weight, std=0.15)
    before = near_the_top(generator.generate([ONE_TEXT] * 300, 1.0, seed=0)).mean()
    points, curves = [], CurveParams(points=40, detailed=True)
    generator.vlm.runtime = replace(runtime, curves=curves, record_point=lambda _, point: points.append(point))
    align(generator, judge_by(reward), [ONE_TEXT], PARAMS)
    generator.save(tmp_path)
    after = near_the_top(LayoutGenerator.load(tmp_path, runtime).generate([ONE_TEXT] * 300, 1.0, seed=0)).mean()
    assert after > before + 0.1
    assert np.mean(rounds[-4:]) > np.mean(rounds[:4]) + 0.05
    first, last = points[0], points[-1]
    assert first["reward"] == pytest.approx(rounds[0].mean()) and last["reward"] > first["reward"]
    assert first["margin"] == first["reference_distance"] == 0 < last["reference_distance"]
    assert np.mean([point["preference_accuracy"] for point in points]) > 0.5
    assert np.mean([point["margin"] for point in points]) > 0
