"""Pre-training with the diffusion loss alone (UniLayDiff Eq. 2), and the loop that fine-tuning shares."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from layoutloop.diffusion.codec import SlotCodec, encode_canvases
from layoutloop.diffusion.masks import arrange, draw_relations
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.noise import levels, timesteps_at
from layoutloop.layout.records import Layout
from layoutloop.params.diffusion import DiffusionParams
from layoutloop.params.training import TrainParams
from layoutloop.store.spool import Spool
from layoutloop.training.batches import draw_rows
from layoutloop.training.runtime import Runtime
from layoutloop.training.trainer import TrainingRun


class DenoisingLoss(nn.Module):
    """The squared error of the noise or of the velocity. Both are the error of the clean layout, weighted."""

    def __init__(self, model: LayoutDiffusion, params: DiffusionParams) -> None:
        super().__init__()
        self.network, self.params = model.network, params

    def forward(
        self, clean: Tensor, given: Tensor, relations: Tensor, pictures: Tensor, summaries: Tensor
    ) -> dict[str, Tensor]:
        network, injection = self.network, self.network.relation_injection
        timesteps = timesteps_at(torch.rand(len(clean), device=clean.device), self.params.low_noise_bias)
        signal, noise = levels(timesteps, network.schedule)
        noisy = signal * clean + noise * torch.randn_like(clean)
        canvas = network.image_encoder(pictures, summaries)
        estimate = network(noisy, timesteps, canvas, clean, given, None if injection is None else injection(relations))
        weight = (signal if self.params.target == "epsilon" else 1) / noise
        loss = (weight * (estimate - clean)).square().mean()
        with torch.autocast(clean.device.type, enabled=False):
            return {"loss": loss + self.auxiliary(estimate, timesteps, relations, pictures[:, 3] / 255)}

    def auxiliary(self, estimate: Tensor, timesteps: Tensor, relations: Tensor, saliency: Tensor) -> Tensor | float:
        return 0.0


def train_diffusion(layouts: Sequence[Layout], params: DiffusionParams, runtime: Runtime) -> LayoutDiffusion:
    model = LayoutDiffusion(params.network, SlotCodec.covering(layouts), runtime)
    fit(model, DenoisingLoss(model, params), layouts, params.task_weights, params.train)
    return model


def fit(
    model: LayoutDiffusion,
    loss: DenoisingLoss,
    layouts: Sequence[Layout],
    task_weights: Mapping[Any, float],
    schedule: TrainParams,
    relation_shares: Sequence[float] = (0.0,),
) -> None:
    """Each row of a batch draws a task of its own."""

    def encoded(layout: Layout) -> list[np.ndarray]:
        pictures, summaries = encode_canvases([layout.canvas], model.picture_size)
        return [part.numpy() for part in (model.codec.encode(layout), pictures[0], summaries[0])]

    examples, weights = Spool(map(encoded, layouts)), np.array(list(task_weights.values()))

    def collate(rows: list[int], rng: np.random.Generator) -> dict[str, Any]:
        slots, pictures, summaries = (
            torch.from_numpy(np.stack(part)) for part in zip(*(examples[row] for row in rows), strict=True)
        )
        tasks = rng.choice(list(task_weights), len(rows), p=weights / weights.sum())
        clean, given = arrange(slots, tasks.tolist())
        relations = draw_relations(clean, (tasks == "relation") * rng.choice(relation_shares, len(rows)), rng)
        return {"clean": clean, "given": given, "relations": relations, "pictures": pictures, "summaries": summaries}

    training, rng = TrainingRun(schedule, model.runtime), np.random.default_rng(model.runtime.seed)
    rows = draw_rows([0] * len(layouts), lambda _: 1, schedule.steps * schedule.batch_size, rng)
    training.fit(loss, data_collator=training.collator(rows, collate))
