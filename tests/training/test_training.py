from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import TrainingArguments

from layoutloop.errors import UserError
from layoutloop.params.training import CurveParams, TrainParams
from layoutloop.training.batches import batch_by_length, draw_rows
from layoutloop.training.checkpoints import Checkpoint
from layoutloop.training.held_out import HeldOut
from layoutloop.training.muon import Muon, orthogonalise
from layoutloop.training.trainer import TrainingRun
from tests.builders import schedule


def test_groups_are_drawn_by_weight_and_their_rows_evenly():
    drawn = draw_rows(["rare"] * 5 + ["common"] * 95, {"rare": 3, "common": 1}.get, 4000, np.random.default_rng(0))
    counts = Counter(drawn.tolist())
    assert (drawn < 5).mean() == pytest.approx(0.75, abs=0.03)
    assert np.ptp([counts[row] for row in range(5, 100)]) <= 1


def test_batching_by_length_keeps_every_row_and_saves_padding():
    rng = np.random.default_rng(0)
    lengths = rng.integers(10, 100, 1600)
    rows = batch_by_length(np.arange(1600), lengths, 16, rng)
    assert sorted(rows) == list(range(1600))
    assert lengths[rows].reshape(-1, 16).max(axis=1).mean() < 1.1 * lengths.mean()


@pytest.mark.parametrize("shape", [(16, 40), (40, 16)])
def test_orthogonalising_brings_singular_values_near_1(shape):
    values = torch.linalg.svdvals(orthogonalise(torch.randn(3, *shape, generator=torch.Generator().manual_seed(0))))
    assert 0.6 < values.min() <= values.max() < 1.25


def test_embeddings_take_adams_step():
    ours, theirs = (torch.nn.Embedding.from_pretrained(torch.eye(20), freeze=False) for _ in range(2))
    steppers = [Muon(ours, 0.1, 0, torch.float32), torch.optim.Adam(theirs.parameters(), 0.1, betas=(0.9, 0.98))]
    for model, optimizer in zip((ours, theirs), steppers, strict=True):
        for _ in range(5):
            optimizer.zero_grad()
            (model.weight - 0.3).square().sum().backward()
            optimizer.step()
    torch.testing.assert_close(ours.weight, theirs.weight)


class Diverging(torch.nn.Linear):
    def forward(self, inputs):
        return {"loss": super().forward(inputs).sum() * torch.nan}


def test_a_diverged_training_stops_with_its_cure(runtime):
    training = TrainingRun(TrainParams(**schedule(3, 1, "adamw", 0.1)), runtime)
    collator = training.collator(np.arange(3), lambda *_: {"inputs": torch.ones(1)})
    with pytest.raises(UserError, match="diverged at step 1; lower its learning_rate"):
        training.fit(Diverging(1, 1), data_collator=collator)


class Rooted(torch.nn.Linear):
    """At an input of 0 its loss is finite, and its gradient is not."""

    def forward(self, inputs):
        return {"loss": (self.weight * inputs).square().sqrt().sum()}


def test_a_gradient_that_is_not_finite_stops_it_before_the_spoilt_weights_reach_the_checkpoint(runtime, tmp_path):
    checkpoint = Checkpoint(tmp_path / "checkpoint.pt", 0)
    training = TrainingRun(TrainParams(**schedule(5, 1, "adamw", 0.01)), replace(runtime, checkpoint=checkpoint))
    collator = training.collator(np.arange(5), lambda rows, _: {"inputs": torch.tensor([float(rows != [2])])})
    with pytest.raises(UserError, match=r"at step 3; .* gradient norm was nan\. The checkpoint of step 2 is kept"):
        training.fit(Rooted(1, 1), data_collator=collator)
    saved = checkpoint.read()
    assert saved["scheduler"]["last_epoch"] == 2 and saved["weights"]["weight"].isfinite().all()


class Regression(torch.nn.Linear):
    def forward(self, inputs):
        noisy = torch.nn.functional.dropout(inputs, 0.1, self.training) + 0.1 * torch.randn_like(inputs)
        return {"loss": (super().forward(noisy) - inputs).square().mean()}


def random_inputs(*_):
    return {"inputs": torch.randn(4, 16)}


def regression(runtime, steps, optimizer="adamw", **arguments):
    """The trained weights, and the recorded points."""
    points = []
    recording = replace(runtime, record_point=lambda *point: points.append(point))
    training = TrainingRun(TrainParams(**schedule(steps, 1, optimizer, 0.1)), recording)
    torch.manual_seed(0)
    model, collator = Regression(16, 16), training.collator(np.arange(steps), random_inputs)
    training.fit(model, data_collator=collator, held_out=HeldOut(range(3), random_inputs), **arguments)
    return model.state_dict(), points


def test_detailed_curves_change_no_weight(runtime):
    plain_weights, plain = regression(runtime, 60)
    rates = []
    detailed = replace(
        runtime, curves=CurveParams(points=20, detailed=True), record_throughput=lambda _, rate: rates.append(rate)
    )
    weights, points = regression(detailed, 60)
    torch.testing.assert_close(weights, plain_weights, rtol=0, atol=0)
    assert {name for _, point in plain for name in point} == {"loss"}
    held_out = {step: point["held_out_loss"] for step, point in points if "held_out_loss" in point}
    means = {step: point for step, point in points if "loss" in point}
    assert list(held_out) == [50, 60] and held_out[60] < means[3]["loss"]
    assert list(means) == list(range(3, 61, 3)) and len(rates) == 20 and min(rates) > 0
    assert means[3]["loss"] == pytest.approx(np.mean([point["loss"] for _, point in plain[:3]]))
    assert means[6]["learning_rate"] > means[60]["learning_rate"] > 0 and means[6]["grad_norm"] > 0


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_a_resumed_training_ends_at_the_step_and_the_weights_of_an_unbroken_one(optimizer, runtime, tmp_path):
    checkpoint, curves = Checkpoint(tmp_path / "checkpoint.pt", 0), CurveParams(points=2, detailed=True)
    runtime, pauses = replace(runtime, checkpoint=checkpoint, curves=curves), (step == 4 for step in range(1, 8))
    weights, curve = regression(runtime, 7, optimizer, may_pause=lambda: next(pauses))
    assert checkpoint.read()["scheduler"]["last_epoch"] == 4
    resumed_weights, resumed_curve = regression(runtime, 7, optimizer, may_pause=lambda: False)
    assert [step for step, point in curve if "loss" in point] == [3, 6, 7]
    assert resumed_curve == curve
    torch.testing.assert_close(resumed_weights, weights, rtol=0, atol=0)


def test_a_process_that_sees_several_gpus_takes_one_part_a_step(runtime, monkeypatch):
    monkeypatch.setattr(TrainingArguments, "n_gpu", 4)
    trainer = TrainingRun(TrainParams(**schedule(3, 1, "adamw", 0.1)), runtime).trainer(model=Regression(1, 1))
    assert trainer.get_train_dataloader().total_batch_size == 1
