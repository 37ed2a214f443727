"""Aligns the diffusion model to a judge, on its own samples: by training on the best, or by DMPO as Diffusion-DPO."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np
import torch
from torch import Tensor

from layoutloop.alignment.pairs import Pair
from layoutloop.alignment.revision import revised
from layoutloop.alignment.training import OnlineTrainer, RecordingJudge, dmpo_loss, preference_measures
from layoutloop.diffusion.briefs import listing_brief
from layoutloop.diffusion.codec import EMPTY, slot_edges
from layoutloop.diffusion.finetuning import FineTuningLoss
from layoutloop.diffusion.losses import content_loss
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.noise import timesteps_at
from layoutloop.diffusion.training import Example, encode_example, masked_batch
from layoutloop.layout.geometry import covered_area
from layoutloop.layout.records import Layout
from layoutloop.models import Judge
from layoutloop.params.diffusion import DiffusionAlignmentParams, DiffusionParams, LoraParams, SamplerParams
from layoutloop.training.batches import draw_rows
from layoutloop.training.trainer import TrainingRun

log = logging.getLogger(__name__)


class NothingToLearnError(Exception):
    """The judge tells no brief's samples apart."""


class PreferenceLoss(FineTuningLoss):
    """Wallace et al. 2024, Eq. 14, with DMPO's margin. Rows are the chosen layouts, then the rejected ones.

    UniLayDiff's content loss is added: from pairs alone, the model follows a style onto the picture's subject.
    """

    def __init__(
        self, model: LayoutDiffusion, base: DiffusionParams, lora: LoraParams, params: DiffusionAlignmentParams
    ) -> None:
        super().__init__(model, base, lora)
        self.reference = deepcopy(model.network).requires_grad_(False)
        self.beta, self.content_weight = params.beta, params.content_weight
        self.imitation = params.imitation
        self.measures: dict[str, float] = {}

    def forward(self, delta: Tensor, **batch: Tensor) -> dict[str, Tensor]:  # type: ignore[override]
        inputs = [batch[name] for name in ("clean", "given", "relations", "pictures", "summaries", "traits")]
        # Both layouts of a pair get the same timestep and noise.
        timesteps = timesteps_at(torch.rand(len(delta), device=delta.device), self.params.low_noise_bias).repeat(2)
        noise = torch.randn_like(batch["clean"][: len(delta)]).repeat(2, 1, 1)
        (estimate, own, miscount), (unaligned, reference, _) = (
            self.denoise(network, timesteps, noise, *inputs) for network in (self.network, self.reference)
        )
        chosen, rejected = (reference - own).mean(dim=(1, 2)).chunk(2)
        self.measures |= preference_measures(chosen - rejected, self.beta, (estimate.detach() - unaligned).square())
        real, saliency = batch["clean"][..., :-4].argmax(dim=-1) != EMPTY, batch["pictures"][:, 3] / 255
        with torch.autocast(delta.device.type, enabled=False):
            hidden = content_loss(slot_edges(estimate.float()), real, saliency, self.lora.mask_sharpness)
        preference = dmpo_loss(chosen - rejected, delta, self.beta).mean()
        imitation = self.imitation * own[: len(delta)].mean()
        return {"loss": preference + imitation + self.content_weight * hidden.mean() + miscount}


def best_and_worst(scores: np.ndarray, areas: np.ndarray, least_area: float) -> tuple[int, int]:
    """Small boxes break fewer rules, so one that covers much less than the others cannot be the best."""
    return int(np.where(areas >= least_area * np.median(areas), scores, -np.inf).argmax()), int(scores.argmin())


def sample_pairs(
    model: LayoutDiffusion,
    judge: RecordingJudge,
    sampler: SamplerParams,
    params: DiffusionAlignmentParams,
    layouts: Sequence[Layout],
    rng: np.random.Generator,
) -> list[Pair[Example]]:
    """Only the scores of the model's own samples are recorded."""
    count, briefs = params.samples_per_brief, [listing_brief(layout, rng) for layout in layouts]
    drawn = model.generate([brief for brief in briefs for _ in range(count)], sampler, rng)
    scores = judge.score(drawn) if drawn else np.zeros(0)
    areas = np.array([covered_area(one.edges) for one in drawn]).reshape(-1, count)
    ends = [best_and_worst(*own, params.least_area) for own in zip(scores.reshape(-1, count), areas, strict=True)]
    best, worst = (np.reshape(ends, (-1, 2)).astype(int) + count * np.arange(len(briefs))[:, None]).T
    winners, rewards = [drawn[row] for row in best], scores[best]
    if params.own_layouts and layouts:
        own = judge.judge.score(layouts)
        winners = [layouts[row] if own[row] > rewards[row] else one for row, one in enumerate(winners)]
        rewards = np.maximum(own, rewards)
    least_areas = params.least_area * np.median(areas, axis=1)
    winners, rewards = revised(briefs, winners, rewards, least_areas, judge.judge, params.revisions, rng)
    pairs = [
        Pair(encode_example(model, one), encode_example(model, drawn[row]), float(delta))
        for one, row, delta in zip(winners, worst, rewards - scores[worst], strict=True)
        if delta > params.tie
    ]
    log.info("mean reward %.3f, %d pairs from %d briefs", scores.sum() / max(len(scores), 1), len(pairs), len(briefs))
    return pairs


def align_diffusion(
    model: LayoutDiffusion,
    judge: Judge,
    layouts: Sequence[Layout],
    params: DiffusionAlignmentParams,
    base: DiffusionParams,
    lora: LoraParams,
    sampler: SamplerParams,
) -> None:
    """Changes the model in place. It can pause only between rounds.

    Samples are masked for every task, and given relations that are true of them, so locks and relations stay learned.
    """
    runtime, size = replace(model.runtime, sharded=False), params.train.batch_size
    training, steps_a_round = TrainingRun(params.train, runtime), ceil(params.train.steps / params.rounds)
    is_dmpo = params.method == "dmpo"
    loss = PreferenceLoss(model, base, lora, params) if is_dmpo else FineTuningLoss(model, base, lora)
    waiting: list[list[Pair[Example]]] = []
    recording = RecordingJudge(judge)

    def new_round(rng: np.random.Generator) -> list[list[Pair[Example]]]:
        chosen = [layouts[row] for row in draw_rows([0] * len(layouts), lambda _: 1, params.briefs_per_round, rng)]
        pairs = runtime.map_across_ranks(partial(sample_pairs, model, recording, sampler, params), chosen, rng)
        if not pairs:
            raise NothingToLearnError
        trainer.measures["reward"] = recording.take_mean()
        rows = draw_rows([0] * len(pairs), lambda _: 1, steps_a_round * size, rng).reshape(-1, size)
        return [[pairs[row] for row in batch] for batch in rows]

    def masked(examples: list[Example], seed: int) -> dict[str, Tensor]:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return masked_batch(examples, lora.task_weights, lora.relation_shares, np.random.default_rng(seed))

    def batch_of(pairs: Sequence[Pair[Example]], seed: int) -> dict[str, Tensor]:
        chosen = masked([pair.chosen for pair in pairs], seed)
        if not is_dmpo:
            return chosen
        rejected = masked([pair.rejected for pair in pairs], seed)  # the same seed gives it the same tasks and masks
        both = {name: torch.cat([chosen[name], rejected[name]]) for name in chosen}
        return both | {"delta": torch.tensor([pair.delta for pair in pairs])}

    def next_parts() -> list[dict[str, Tensor]]:
        step = trainer.lr_scheduler.last_epoch
        if not waiting:
            waiting.extend(new_round(np.random.default_rng([runtime.seed, step])))
        pairs = waiting.pop()
        return [
            batch_of(
                [pairs[row] for row in training.rows_of(part, range(size))],
                runtime.seed_for(3, step, part % runtime.parts),
            )
            for part in training.own_parts(step)
        ]

    trainer = training.trainer(
        kind=OnlineTrainer,
        may_pause=lambda: not waiting,
        model=loss,
        data_collator=lambda _: {"unused": torch.zeros(1)},
    )
    trainer.next_parts = next_parts
    trainer.measures = loss.measures if isinstance(loss, PreferenceLoss) else {}
    try:
        training.run(trainer)
    except NothingToLearnError:
        if not trainer.lr_scheduler.last_epoch:
            raise
        log.info("the samples of every brief now score alike, so the alignment ends here")
