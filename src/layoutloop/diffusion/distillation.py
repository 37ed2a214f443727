"""Ours: teaches a copy of the model, the student, to draw in a few steps what the teacher draws in many.

It follows adversarial diffusion distillation (Sauer et al. 2023), but trains through all of the student's own steps.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import softplus

from layoutloop.diffusion.briefs import listing_brief
from layoutloop.diffusion.counting import counts_elements, with_true_count
from layoutloop.diffusion.critic import Critic, fault_loss
from layoutloop.diffusion.guidance import steered
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.network import DualPathDiT, SlotBatch, is_given_empty
from layoutloop.diffusion.noise import levels
from layoutloop.diffusion.sampling import sample_distilled
from layoutloop.diffusion.training import Example, element_count, encode_example, masked_batch
from layoutloop.layout.records import Layout
from layoutloop.params.diffusion import DistillationParams, SamplerParams
from layoutloop.training.batches import batch_by_length, draw_rows
from layoutloop.training.trainer import TrainingRun

# The last step has the most to learn, and so is held to the teacher the least.
_LAST_STEP_WEIGHT = 0.3


def _clipped(gradient: SlotBatch) -> SlotBatch:
    """A layout that is torn between two arrangements has a gradient that would drown the others'."""
    norms = gradient.flatten(1).norm(dim=1)
    return gradient * (norms.mean() / norms.clamp(min=1e-12)).clamp(max=1)[:, None, None]


class DistillationLoss(nn.Module):
    """The student's losses and the critic's in one sum. Neither has a gradient for the other's weights."""

    def __init__(self, model: LayoutDiffusion, params: DistillationParams, sampler: SamplerParams) -> None:
        super().__init__()
        self.student, self.teacher = model.network, deepcopy(model.network).requires_grad_(False)
        self.student.image_encoder.requires_grad_(False)
        self.critic, self.params, self.sampler = Critic(model.codec.classes), params, sampler
        self.apart = nn.Buffer(torch.stack(list(model.kept_apart.values())), persistent=False)
        self.containers = nn.Buffer(torch.tensor(model.container_classes, dtype=torch.long), persistent=False)

    def forward(
        self,
        clean: Tensor,
        given: Tensor,
        relations: Tensor,
        pictures: Tensor,
        summaries: Tensor,
        traits: Tensor,
        domains: Tensor,
    ) -> dict[str, Tensor]:
        """`clean` are the teacher's layouts. The student answers the same briefs."""
        timesteps, apart = self.params.timesteps, self.apart[domains]
        canvas = self.student.image_encoder(pictures, summaries, traits)
        known, miscount = with_true_count(self.student, canvas, clean, given)
        if counts_elements(self.student):  # the other slots would change nothing
            used = max(int((~is_given_empty(clean, known)).sum(dim=1).max()), 1)
            clean, known, relations = clean[:, :used], known[:, :used], relations[:, : used + 1, : used + 1]
        checked, drifts = timesteps[int(torch.randint(len(timesteps), ()))], []

        def estimate(network: DualPathDiT, noisy: SlotBatch, now: Tensor) -> SlotBatch:
            return torch.where(known, clean, network(noisy, now, canvas, clean, known, encoded[network]))

        def denoise(noisy: SlotBatch, now: Tensor) -> SlotBatch:
            if noisy.requires_grad:
                noisy.register_hook(_clipped)
            own = estimate(self.student, noisy, now)
            with torch.no_grad():
                nudge = steered(own, now, known, relations, apart, self.sampler.steering) - own
            if now[0] == checked:
                drift = (own - estimate(self.teacher, noisy.detach(), now)) / levels(now, self.student.schedule)[1]
                drifts.append(
                    drift.square().sum(dim=-1).mean() * (_LAST_STEP_WEIGHT if checked == timesteps[-1] else 1)
                )
            return own + nudge

        encoded = {
            one: None if one.relation_injection is None else one.relation_injection(relations)
            for one in (self.student, self.teacher)
        }
        noise = torch.randn(len(timesteps), *clean.shape, device=clean.device)
        drawn, weights = sample_distilled(denoise, noise, self.sampler, timesteps).float(), self.params.loss_weights
        with torch.autocast(clean.device.type, enabled=False):
            ground, frozen = (canvas.saliency, summaries[:, 4]), self.critic.state_dict()
            fooling = softplus(-functional_call(self.critic, frozen, (drawn, *ground))).sum()
            telling = softplus(torch.cat([-self.critic(clean, *ground), self.critic(drawn.detach(), *ground)])).sum()
            faults = fault_loss(drawn, apart, self.containers).sum()
        of_layouts = weights.critic * fooling + telling + weights.faults * faults
        return {"loss": of_layouts / len(clean) + weights.teacher * drifts[0] + miscount}


def distil(
    model: LayoutDiffusion, layouts: Sequence[Layout], params: DistillationParams, sampler: SamplerParams
) -> None:
    """Changes the model in place. `layouts` give only the briefs: the student learns from the teacher's answers."""
    runtime, schedule = replace(model.runtime, sharded=False), params.train
    training, rng = TrainingRun(schedule, runtime), np.random.default_rng(runtime.seed)

    def taught(rows: Sequence[int], rng: np.random.Generator) -> list[Example]:
        briefs = sorted((listing_brief(layouts[row], rng) for row in rows), key=lambda brief: len(brief.elements))
        return [
            encode_example(model, one) | {"domain": np.array(model.codec.domains.index(one.domain))}
            for one in model.generate(briefs, sampler, rng)
        ]

    def collate(rows: list[int], rng: np.random.Generator) -> dict[str, Tensor]:
        chosen = [examples[row] for row in rows]
        domains = torch.tensor([int(one["domain"]) for one in chosen])
        return masked_batch(chosen, params.task_weights, params.relation_shares, rng) | {"domains": domains}

    asked = draw_rows([0] * len(layouts), lambda _: 1, params.briefs, rng).tolist()
    examples = runtime.map_across_ranks(taught, asked, rng)
    rows = draw_rows([0] * len(examples), lambda _: 1, schedule.steps * schedule.batch_size, rng)
    rows = batch_by_length(rows, list(map(element_count, examples)), schedule.batch_size, rng)
    training.fit(DistillationLoss(model, params, sampler), data_collator=training.collator(rows, collate))
    model.timesteps = params.timesteps
