"""Pre-training with the diffusion loss alone (UniLayDiff Eq. 2), and the loop that fine-tuning shares."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from layoutloop.diffusion.codec import EMPTY, SlotCodec, encode_canvases
from layoutloop.diffusion.counting import counts_elements, with_true_count
from layoutloop.diffusion.growing import grown
from layoutloop.diffusion.masks import arrange, draw_relations
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.network import DualPathDiT
from layoutloop.diffusion.noise import levels, timesteps_at
from layoutloop.errors import UserError
from layoutloop.layout.records import Layout
from layoutloop.params.diffusion import DiffusionParams
from layoutloop.params.training import TrainParams
from layoutloop.training.batches import batch_by_length, draw_rows
from layoutloop.training.examples import Arrays, StoredExamples
from layoutloop.training.held_out import HeldOut
from layoutloop.training.runtime import Runtime
from layoutloop.training.trainer import TrainingRun

# The `slots` with their `traits`, the `picture` with its saliency map, and the canvas's `summary`.
Example = Arrays


class DenoisingLoss(nn.Module):
    """The squared error of the noise or of the velocity. Both are the error of the clean layout, weighted."""

    def __init__(self, model: LayoutDiffusion, params: DiffusionParams) -> None:
        super().__init__()
        if params.target == "v_prediction" and "velocity" not in model.config.additions:
            raise UserError("the model in start_from.models predicts the noise; set diffusion.target to epsilon")
        self.network, self.params = model.network, params

    def forward(
        self, clean: Tensor, given: Tensor, relations: Tensor, pictures: Tensor, summaries: Tensor, traits: Tensor
    ) -> dict[str, Tensor]:
        timesteps = timesteps_at(torch.rand(len(clean), device=clean.device), self.params.low_noise_bias)
        inputs = (clean, given, relations, pictures, summaries, traits)
        estimate, errors, miscount = self.denoise(self.network, timesteps, torch.randn_like(clean), *inputs)
        with torch.autocast(clean.device.type, enabled=False):
            auxiliary = self.auxiliary(estimate, timesteps, relations, pictures[:, 3] / 255)
            return {"loss": errors.mean() + auxiliary + miscount}

    def denoise(
        self, network: DualPathDiT, timesteps: Tensor, drawn: Tensor, *inputs: Tensor
    ) -> tuple[Tensor, Tensor, Tensor | float]:
        """The estimate of the clean slots under the noise `drawn`, its squared errors, and the loss of any count."""
        clean, given, relations, pictures, summaries, traits = inputs
        (signal, noise), injection = levels(timesteps, network.schedule), network.relation_injection
        noisy, canvas = signal * clean + noise * drawn, network.image_encoder(pictures, summaries, traits)
        known, miscount = with_true_count(network, canvas, clean, given)
        estimate = network(noisy, timesteps, canvas, clean, known, None if injection is None else injection(relations))
        weight = (signal if self.params.target == "epsilon" else 1) / noise
        return estimate, (weight * (estimate - clean)).square(), miscount

    def auxiliary(self, estimate: Tensor, timesteps: Tensor, relations: Tensor, saliency: Tensor) -> Tensor | float:
        return 0.0


def train_diffusion(
    layouts: Sequence[Layout],
    params: DiffusionParams,
    runtime: Runtime,
    earlier: Path | None = None,
    held_out: Sequence[Layout] = (),
) -> LayoutDiffusion:
    """`earlier` is a model to start from."""
    codec = SlotCodec.covering(layouts)
    model = (
        grown(LayoutDiffusion.load(earlier, runtime), codec, with_traits="element_traits" in params.network.additions)
        if earlier
        else LayoutDiffusion(params.network, codec, runtime)
    )
    if model.network.relation_injection is not None:  # no example has a relation, so it could only decay
        model.network.relation_injection.requires_grad_(False)
    fit(model, DenoisingLoss(model, params), layouts, params.task_weights, params.train, held_out=held_out)
    return model


def encode_example(model: LayoutDiffusion, layout: Layout) -> Example:
    pictures, summaries = encode_canvases([layout.canvas], model.picture_size)
    return {
        "slots": model.codec.encode(layout).numpy(),
        "traits": model.traits(layout).numpy(),
        "picture": pictures[0].numpy(),
        "summary": summaries[0].numpy(),
    }


def element_count(example: Example) -> int:
    return int((example["slots"][:, EMPTY] == 0).sum())


def masked_batch(
    examples: Sequence[Example],
    task_weights: Mapping[Any, float],
    relation_shares: Sequence[float],
    rng: np.random.Generator,
) -> dict[str, Tensor]:
    """Each row draws a task of its own."""
    names = ("slots", "traits", "picture", "summary")
    slots, traits, pictures, summaries = (torch.from_numpy(np.stack([one[name] for one in examples])) for name in names)
    weights = np.array(list(task_weights.values()))
    tasks = rng.choice(list(task_weights), len(examples), p=weights / weights.sum())
    clean, given, traits = arrange(slots, traits, tasks.tolist())
    relations = draw_relations(clean, (tasks == "relation") * rng.choice(relation_shares, len(examples)), rng)
    canvas = {"pictures": pictures, "summaries": summaries, "traits": traits}
    return {"clean": clean, "given": given, "relations": relations, **canvas}


def fit(
    model: LayoutDiffusion,
    loss: DenoisingLoss,
    layouts: Sequence[Layout],
    task_weights: Mapping[Any, float],
    schedule: TrainParams,
    relation_shares: Sequence[float] = (0.0,),
    held_out: Sequence[Layout] = (),
) -> None:
    known = [layout for layout in held_out if not model.objection(layout)]

    def example_of(row: int) -> Example:
        return encode_example(model, layouts[row] if row < len(layouts) else known[row - len(layouts)])

    examples = StoredExamples("layouts", len(layouts) + len(known), example_of, element_count, model.runtime)

    def collate(rows: list[int], rng: np.random.Generator) -> dict[str, Tensor]:
        return masked_batch([examples[row] for row in rows], task_weights, relation_shares, rng)

    training, rng = TrainingRun(schedule, model.runtime), np.random.default_rng(model.runtime.seed)
    rows = draw_rows([0] * len(layouts), lambda _: 1, schedule.steps * schedule.batch_size, rng)
    if counts_elements(model.network):
        rows = batch_by_length(rows, examples.lengths[:, 0], schedule.batch_size, rng)
    checked = HeldOut(range(len(layouts), len(examples)), collate)
    training.fit(loss, data_collator=training.collator(rows, collate), held_out=checked)
