import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from trl import DPOTrainer

from layoutloop.alignment.generator import align, new_trainer
from layoutloop.alignment.loop import dmpo_loss
from layoutloop.alignment.pairs import Pair
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.params.generator import AlignmentParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import CurveParams
from layoutloop.vlm.model import IGNORED
from tests.builders import judge_by, layout_of, schedule, section

ONE_TEXT, RUBRIC = layout_of(("text", 10, 10, 50, 20)), section(RubricParams)
PARAMS = section(AlignmentParams, "paper", beta=0.3, briefs_per_round=32, train=schedule(40, 16, "adamw", 0.01))


def near_the_top(layouts):
    return np.array([1 - layout.edges[0, 1] for layout in layouts])


def trainer_of(generator, **changes):
    return new_trainer(generator, judge_by(near_the_top), RUBRIC, [ONE_TEXT], PARAMS.model_copy(update=changes))


def collated(trainer, pairs):
    return trainer.loop.policy.collate(pairs, 0) | {"delta": torch.tensor([pair.delta for pair in pairs])}


def batch_of(trainer, layouts, delta):
    briefs = [layout.brief() for layout in layouts[::12] for _ in range(2)]
    drawn = list(map(trainer.loop.policy.encode, trainer.loop.policy.draw(briefs, np.random.default_rng(0))))
    return collated(trainer, [Pair(*sides, delta) for sides in zip(drawn[::2], drawn[1::2], strict=True)])


def test_the_margin_is_not_scaled_by_beta():
    loss = dmpo_loss(torch.tensor([3.0]), torch.tensor([1.0]), beta=0.1)
    assert loss.item() == pytest.approx(math.log(1 + math.exp(math.e - 1 / math.e - 0.3)))


@pytest.mark.parametrize("margin", [0, 1.5])
def test_a_fixed_margin_takes_no_notice_of_the_scores(generator, layouts, margin):
    trainer = trainer_of(generator, margin=margin)
    loss = trainer.compute_loss(trainer.model, batch_of(trainer, layouts, delta=0.9))
    assert loss.item() == pytest.approx(math.log(1 + math.exp(margin)), abs=1e-4)


def test_the_first_loss_is_softplus_of_the_margin(generator, layouts):
    trainer = trainer_of(generator)
    loss = trainer.compute_loss(trainer.model, batch_of(trainer, layouts, delta=0.6))
    assert loss.item() == pytest.approx(math.log(1 + math.exp(2 * math.sinh(0.6))), abs=1e-5)


def test_at_margin_0_loss_and_gradients_equal_trls_dpo(generator, layouts):
    trainer = trainer_of(generator)
    batch = batch_of(trainer, layouts, delta=0.0)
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


@pytest.mark.parametrize(("score", "reason"), [(1.0, "passes nearly all"), (0.1, "fails its samples alike")])
def test_with_nothing_to_learn_it_stops_after_one_round_and_says_why(generator, caplog, score, reason):
    judged, before = [], generator.generate([ONE_TEXT.brief()] * 8, 1.0, seed=0)
    judge = judge_by(lambda layouts: judged.extend(layouts) or np.full(len(layouts), score))
    outcome = align(generator, judge, RUBRIC, [ONE_TEXT], PARAMS)
    assert outcome.steps == 0 and reason in outcome.stopped and reason in caplog.text
    assert len(judged) == PARAMS.briefs_per_round * PARAMS.samples_per_brief
    assert generator.generate([ONE_TEXT.brief()] * 8, 1.0, seed=0) == before


def test_with_no_brief_of_a_labelled_kind_it_leaves_the_model_as_it_is(generator):
    outcome = align(generator, judge_by(near_the_top), RUBRIC, [], PARAMS)
    assert outcome.steps == 0 and "no label is of a layout" in outcome.stopped


def test_alignment_samples_online_raises_the_reward_and_saves_a_plain_model(generator, runtime, tmp_path):
    rounds = []

    def reward(layouts):
        rounds.append(near_the_top(layouts))
        return rounds[-1]

    torch.nn.init.normal_(generator.vlm.model.get_input_embeddings().weight, std=0.15)
    before = near_the_top(generator.generate([ONE_TEXT.brief()] * 300, 1.0, seed=0)).mean()
    points, curves = [], CurveParams(points=40, detailed=True)
    generator.vlm.runtime = replace(runtime, curves=curves, record_point=lambda _, point: points.append(point))
    align(generator, judge_by(reward), RUBRIC, [ONE_TEXT], PARAMS)
    generator.save(tmp_path)
    after = near_the_top(LayoutGenerator.load(tmp_path, runtime).generate([ONE_TEXT.brief()] * 300, 1.0, seed=0)).mean()
    assert after > before + 0.1
    assert np.mean(rounds[-4:]) > np.mean(rounds[:4]) + 0.05
    assert len(rounds) == 40 * 16 / 32
    first, last = points[0], points[-1]
    assert first["reward"] == pytest.approx(rounds[0].mean()) and last["reward"] > first["reward"]
    assert first["margin"] == first["reference_distance"] == 0 < last["reference_distance"]
    assert np.mean([point["preference_accuracy"] for point in points]) > 0.5
    assert np.mean([point["margin"] for point in points]) > 0
