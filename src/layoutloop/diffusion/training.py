"""Pre-training with the diffusion loss alone (UniLayDiff Eq. 2), and the loop that fine-tuning shares."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import Trainer, TrainingArguments

from layoutloop.diffusion.codec import SlotCodec, encode_canvases
from layoutloop.diffusion.masks import arrange, draw_relations
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.noise import levels, timesteps_at
from layoutloop.layout.records import Layout
from layoutloop.params.diffusion import DiffusionParams
from layoutloop.params.training import Schedule
from layoutloop.training.batches import draw_rows
from layoutloop.training.runtime import Runtime
from layoutloop.training.trainer import optimizers, run_trainer, trainer_settings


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
    schedule: Schedule,
    relation_shares: Sequence[float] = (0.0,),
) -> None:
    """Each row of a batch draws a task of its own."""
    slots = torch.stack([model.codec.encode(layout) for layout in layouts])
    pictures, summaries = encode_canvases([layout.canvas for layout in layouts], model.picture_size)
    weights, rng = np.array(list(task_weights.values())), np.random.default_rng(model.runtime.seed)

    def collate(rows: list[int]) -> dict[str, Any]:
        tasks = rng.choice(list(task_weights), len(rows), p=weights / weights.sum())
        clean, given = arrange(slots[rows], tasks.tolist())
        relations = draw_relations(clean, (tasks == "relation") * rng.choice(relation_shares, len(rows)), rng)
        canvases = {"pictures": pictures[rows], "summaries": summaries[rows]}
        return {"clean": clean, "given": given, "relations": relations, **canvases}

    trainer = Trainer(
        model=loss,
        args=TrainingArguments(**trainer_settings(schedule, model.runtime)),
        data_collator=collate,
        train_dataset=draw_rows([0] * len(layouts), lambda _: 1, schedule.steps * schedule.batch_size, rng),
        optimizers=optimizers(loss, schedule, model.runtime),
    )
    run_trainer(trainer)
