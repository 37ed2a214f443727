"""The diffusion model in the preference loop, as Diffusion-DPO: a log-likelihood is the denoising error's negative."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from layoutloop.alignment.loop import Outcome, PreferenceLoop
from layoutloop.alignment.pairs import Pair
from layoutloop.alignment.reward import Reward
from layoutloop.diffusion.codec import EMPTY, slot_edges
from layoutloop.diffusion.finetuning import FineTuningLoss
from layoutloop.diffusion.losses import content_loss
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.noise import timesteps_at
from layoutloop.diffusion.training import Example, encode_example, masked_batch
from layoutloop.layout.records import Brief, Layout
from layoutloop.models import Judge
from layoutloop.params.diffusion import DiffusionAlignmentParams, DiffusionParams, LoraParams, SamplerParams
from layoutloop.params.labels import RubricParams


@dataclass(frozen=True)
class DiffusionPolicy:
    """Samples are masked for every task, and given relations that are true of them, so both stay learned."""

    model: LayoutDiffusion
    sampler: SamplerParams
    lora: LoraParams
    with_rejected: bool

    def draw(self, briefs: Sequence[Brief], rng: np.random.Generator) -> list[Layout]:
        return self.model.generate(briefs, self.sampler, rng)

    def encode(self, layout: Layout) -> Example:
        return encode_example(self.model, layout)

    def collate(self, pairs: Sequence[Pair], seed: int) -> dict[str, Tensor]:
        """The same seed gives both sides the same tasks and masks."""
        sides = [self._masked([pair.chosen for pair in pairs], seed)]
        if self.with_rejected:
            sides.append(self._masked([pair.rejected for pair in pairs], seed))
        return {name: torch.cat([side[name] for side in sides]) for name in sides[0]}

    def _masked(self, examples: Sequence[Example], seed: int) -> dict[str, Tensor]:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return masked_batch(
                examples, self.lora.task_weights, self.lora.relation_shares, np.random.default_rng(seed)
            )


class RankedLoss(FineTuningLoss):
    def forward(self, delta: Tensor, **batch: Tensor) -> dict[str, Tensor]:  # type: ignore[override]
        return super().forward(**batch)


class PreferenceLoss(FineTuningLoss):
    """Wallace et al. 2024, Eq. 14, with DMPO's margin.

    UniLayDiff's content loss is added: from pairs alone, the model follows a style onto the picture's subject.
    """

    def __init__(
        self,
        model: LayoutDiffusion,
        base: DiffusionParams,
        lora: LoraParams,
        loop: PreferenceLoop,
        content_weight: float,
    ) -> None:
        super().__init__(model, base, lora)
        self.reference, self.loop = deepcopy(model.network).requires_grad_(False), loop
        self.content_weight = content_weight

    def forward(self, delta: Tensor, **batch: Tensor) -> dict[str, Tensor]:  # type: ignore[override]
        inputs = [batch[name] for name in ("clean", "given", "relations", "pictures", "summaries", "traits")]
        # Both layouts of a pair get the same timestep and noise.
        timesteps = timesteps_at(torch.rand(len(delta), device=delta.device), self.params.low_noise_bias).repeat(2)
        noise = torch.randn_like(batch["clean"][: len(delta)]).repeat(2, 1, 1)
        (estimate, own, miscount), (unaligned, reference, _) = (
            self.denoise(network, timesteps, noise, *inputs) for network in (self.network, self.reference)
        )
        own, reference = (-errors.mean(dim=(1, 2)) for errors in (own, reference))
        preference = self.loop.loss(own, reference, (estimate - unaligned).square(), delta, "dynamic")
        real, saliency = batch["clean"][..., :-4].argmax(dim=-1) != EMPTY, batch["pictures"][:, 3] / 255
        with torch.autocast(delta.device.type, enabled=False):
            hidden = content_loss(slot_edges(estimate.float()), real, saliency, self.lora.mask_sharpness)
        return {"loss": preference + self.content_weight * hidden.mean() + miscount}


def align_diffusion(
    model: LayoutDiffusion,
    judge: Judge,
    rubric: RubricParams,
    layouts: Sequence[Layout],
    params: DiffusionAlignmentParams,
    base: DiffusionParams,
    lora: LoraParams,
    sampler: SamplerParams,
) -> Outcome:
    """On the briefs of `layouts`. Changes the model in place."""
    is_dmpo = params.method == "dmpo"
    policy = DiffusionPolicy(model, sampler, lora, with_rejected=is_dmpo)
    loop = PreferenceLoop(policy, Reward(judge, rubric, params), model.runtime, layouts, [0] * len(layouts))
    loss = PreferenceLoss(model, base, lora, loop, params.content_weight) if is_dmpo else RankedLoss(model, base, lora)
    return loop.run(loop.trainer(model=loss))
