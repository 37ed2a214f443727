from collections import Counter

import numpy as np
import pytest
import torch

from layoutloop.errors import UserError
from layoutloop.params.training import TrainParams
from layoutloop.training.batches import batch_by_length, draw_rows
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
