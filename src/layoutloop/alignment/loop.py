"""The preference loop of both models: sample, score, pair, train. A model supplies only its log-likelihoods."""

import logging
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import ceil
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import logsigmoid
from transformers import Trainer

from layoutloop.alignment.pairs import Pair, Policy, sample_pairs
from layoutloop.alignment.reward import Reward
from layoutloop.layout.records import Layout
from layoutloop.training.batches import batch_by_length, draw_rows
from layoutloop.training.runtime import Runtime
from layoutloop.training.trainer import TrainingRun

log = logging.getLogger(__name__)

Pairs = Float[Tensor, "pairs"]
Sides = Float[Tensor, "sides"]

# Of a round's briefs. Fewer pairs would only be learned by heart.
_LEAST_YIELD = 0.03
# Beside the pair's own gradient, which is at most 1.
_IMITATION = 0.25


class _NothingToLearnError(Exception):
    pass


def dmpo_loss(log_ratio_gap: Pairs, delta: Pairs, beta: float, margin: float | str = "dynamic") -> Pairs:
    """Uni-Layout Eq. 7. `delta` is the gap between the evaluator's probabilities; `beta` does not scale the margin."""
    return -logsigmoid(
        beta * log_ratio_gap - (2 * torch.sinh(delta.clamp(max=1)) if isinstance(margin, str) else margin)
    )


class OnlineTrainer(Trainer):
    """Takes each step's parts from the `loop`, and none from its loader. It logs the loop's measures."""

    loop: "PreferenceLoop"
    _parts: Sequence[dict[str, Tensor]] = ()

    def log(self, logs: dict[str, float], *others: Any, **options: Any) -> None:
        own = torch.tensor(list(self.loop.measures.values()), device=self.accelerator.device)
        means = self.accelerator.reduce(own, "mean").tolist()
        super().log(logs | dict(zip(self.loop.measures, means, strict=True)), *others, **options)

    def training_step(self, model: Any, inputs: Any, *others: Any) -> Tensor:
        """The loader reads a batch ahead, and would sample it from the weights of the step before."""
        part, *self._parts = self._parts or self.loop.parts(self.lr_scheduler.last_epoch)
        return super().training_step(model, part, *others)


@dataclass(frozen=True)
class Outcome:
    """`stopped` says why it took fewer steps than it might have."""

    steps: int
    stopped: str | None = None


@dataclass
class PreferenceLoop:
    """Its briefs are made from `layouts`, whose `groups` are drawn in proportion to their `weight`.

    Each round has the same number of briefs and of steps, so the params fix the effort.
    """

    policy: Policy
    reward: Reward
    runtime: Runtime
    layouts: Sequence[Layout]
    groups: Sequence[Hashable]
    weight: Callable[..., float] = lambda _: 1
    measures: dict[str, float] = field(default_factory=dict)
    waiting: list[list[Pair]] = field(default_factory=list)

    @cached_property
    def training(self) -> TrainingRun:
        """Never sharded: each process samples for itself from the whole model."""
        return TrainingRun(self.reward.params.train, replace(self.runtime, sharded=False))

    def trainer(self, kind: type[OnlineTrainer] = OnlineTrainer, **arguments: Any) -> Any:
        """It can pause only between rounds."""
        trainer = self.training.trainer(
            kind, may_pause=lambda: not self.waiting, data_collator=lambda _: {"unused": torch.zeros(1)}, **arguments
        )
        trainer.loop = self
        return trainer

    def run(self, trainer: Any) -> Outcome:
        try:
            self.training.run(trainer)
        except _NothingToLearnError as reason:
            log.warning("warning: the alignment ends after %d steps, since %s", trainer.lr_scheduler.last_epoch, reason)
            return Outcome(trainer.lr_scheduler.last_epoch, str(reason))
        return Outcome(trainer.lr_scheduler.last_epoch)

    def new_round(self, rng: np.random.Generator) -> list[list[Pair]]:
        """Its batches. Every process gets the same."""
        params, size = self.reward.params, self.reward.params.train.batch_size
        if not self.layouts:
            raise _NothingToLearnError("no label is of a layout that the model can make")
        asked = [self.layouts[row] for row in draw_rows(self.groups, self.weight, params.briefs_per_round, rng)]
        results = self.runtime.map_across_ranks(partial(sample_pairs, self.policy, self.reward), asked, rng)
        mean, pairs = float(np.mean([own for own, _ in results])), [pair for _, pair in results if pair]
        log.info("mean reward %.3f, %d pairs from %d briefs", mean, len(pairs), len(asked))
        if len(pairs) < _LEAST_YIELD * len(asked):
            verdict = "passes nearly all of its samples" if mean >= 0.5 else "fails its samples alike"
            raise _NothingToLearnError(f"the evaluator {verdict}: {len(asked)} briefs gave {len(pairs)} pairs")
        self.measures["reward"] = mean
        rows = draw_rows([0] * len(pairs), lambda _: 1, ceil(params.passes * len(asked) / size) * size, rng)
        batches = batch_by_length(rows, [pair.elements for pair in pairs], size, rng).reshape(-1, size)
        return [[pairs[row] for row in batch] for batch in batches]

    def parts(self, step: int) -> list[dict[str, Tensor]]:
        training = self.training
        self.waiting = self.waiting or self.new_round(np.random.default_rng([self.runtime.seed, step]))
        batch, parts = self.waiting.pop(0), []
        for part in training.own_parts(step):
            pairs = [batch[row] for row in training.rows_of(part, range(len(batch)))]
            tensors = self.policy.collate(pairs, self.runtime.seed_for(3, part))
            parts.append(tensors | {"delta": torch.tensor([pair.delta for pair in pairs])})
        return parts

    def loss(self, own: Sides, reference: Sides, distance: Tensor, delta: Pairs, margin: float | str) -> Tensor:
        """From the log-likelihoods of the chosen layouts, then the rejected ones. `distance` is only recorded.

        Pairs alone push the model away from losers, and not towards winners. Expert iteration also imitates those.
        """
        params, (chosen, rejected) = self.reward.params, (own - reference).chunk(2)
        gap = (chosen - rejected).detach().float()
        self.measures |= {
            "preference_accuracy": (gap > 0).float().mean().item(),
            "margin": params.beta * gap.mean().item(),
            "reference_distance": distance.detach().float().mean().item(),
        }
        losses = dmpo_loss(chosen - rejected, delta, params.beta, margin)
        return (losses - _IMITATION * params.beta * chosen if params.expert_iteration else losses).mean()
