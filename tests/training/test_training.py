from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import TrainingArguments

from layoutloop.errors import UserError
from layoutloop.params.training import TrainParams
from layoutloop.training.batches import batch_by_length, draw_rows
from layoutloop.training.checkpoints import Checkpoint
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


class Regression(torch.nn.Linear):
    def forward(self, inputs):
        return {"loss": (super().forward(inputs) - inputs).square().mean()}


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_a_resumed_training_ends_at_the_step_and_the_weights_of_an_unbroken_one(optimizer, runtime, tmp_path):
    def trained(may_pause):
        curve, checkpoint = [], Checkpoint(tmp_path / "checkpoint.pt", 0)
        recording = replace(runtime, checkpoint=checkpoint, record_loss=lambda *point: curve.append(point))
        training = TrainingRun(TrainParams(**schedule(7, 1, optimizer, 0.1)), recording)
        collator = training.collator(np.arange(7), lambda *_: {"inputs": torch.randn(4, 16)})
        model = Regression(16, 16)
        training.fit(model, data_collator=collator, may_pause=lambda: may_pause(len(curve)))
        return model.state_dict(), curve

    weights, curve = trained(may_pause=lambda step: step == 4)
    resumed_weights, resumed_curve = trained(may_pause=lambda _: False)
    assert [step for step, _ in curve] == list(range(1, 8))
    assert resumed_curve == curve
    torch.testing.assert_close(resumed_weights, weights, rtol=0, atol=0)


def test_a_process_that_sees_several_gpus_takes_one_part_a_step(runtime, monkeypatch):
    monkeypatch.setattr(TrainingArguments, "n_gpu", 4)
    trainer = TrainingRun(TrainParams(**schedule(3, 1, "adamw", 0.1)), runtime).trainer(model=Regression(1, 1))
    assert trainer.get_train_dataloader().total_batch_size == 1
