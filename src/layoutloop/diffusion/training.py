"""Pre-training on the four tasks with the diffusion loss alone (UniLayDiff Eq. 2)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import Trainer, TrainingArguments

from layoutloop.diffusion.codec import SlotCodec, encode_canvases
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.noise import levels, timesteps_at
from layoutloop.diffusion.tasks import DIFFUSION_TASKS, arrange
from layoutloop.layout.records import Layout
from layoutloop.params.diffusion import DiffusionParams
from layoutloop.training.batches import draw_rows
from layoutloop.training.runtime import Runtime
from layoutloop.training.trainer import optimizers, run_trainer, trainer_settings


class DenoisingLoss(nn.Module):
    """The squared error of the noise or of the velocity. Both are the error of the clean layout, weighted."""

    def __init__(self, model: LayoutDiffusion, params: DiffusionParams) -> None:
        super().__init__()
        self.network, self.params = model.network, params

    def forward(self, clean: Tensor, given: Tensor, pictures: Tensor, summaries: Tensor) -> dict[str, Tensor]:
        timesteps = timesteps_at(torch.rand(len(clean), device=clean.device), self.params.low_noise_bias)
        signal, noise = levels(timesteps)
        noisy = signal * clean + noise * torch.randn_like(clean)
        estimate = self.network(noisy, timesteps, self.network.image_encoder(pictures, summaries), clean, given)
        weight = (signal if self.params.target == "epsilon" else 1) / noise
        return {"loss": (weight * (estimate - clean)).square().mean()}


def train_diffusion(layouts: Sequence[Layout], params: DiffusionParams, runtime: Runtime) -> LayoutDiffusion:
    """The model gets as many slots as the fullest of `layouts` needs."""
    labels = sorted({label for layout in layouts for label in layout.labels})
    codec = SlotCodec(labels, max(len(layout.elements) for layout in layouts))
    model = LayoutDiffusion(params.network, codec, runtime)
    slots = torch.stack([codec.encode(layout) for layout in layouts])
    pictures, summaries = encode_canvases([layout.canvas for layout in layouts], model.picture_size)
    weights = torch.tensor([params.task_weights.get(task, 0.0) for task in DIFFUSION_TASKS])

    def collate(rows: list[int]) -> dict[str, Any]:
        clean, given = arrange(slots[rows], torch.multinomial(weights, len(rows), replacement=True))
        return {"clean": clean, "given": given, "pictures": pictures[rows], "summaries": summaries[rows]}

    schedule, rng = params.train, np.random.default_rng(runtime.seed)
    loss = DenoisingLoss(model, params)
    trainer = Trainer(
        model=loss,
        args=TrainingArguments(**trainer_settings(schedule, runtime)),
        data_collator=collate,
        train_dataset=draw_rows([0] * len(layouts), lambda _: 1, schedule.steps * schedule.batch_size, rng).tolist(),
        optimizers=optimizers(loss, schedule, runtime),
    )
    run_trainer(trainer)
    return model
