"""DMPO (Uni-Layout 4.4) on TRL's DPOTrainer, with a LoRA whose absence is the reference model."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from numpy.typing import NDArray
from peft import LoraConfig
from torch import Tensor
from torch.nn.functional import logsigmoid
from transformers import Trainer
from trl import DPOConfig, DPOTrainer

from layoutloop.alignment.pairs import Pair, round_of_batches
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.layout.records import Brief, Layout
from layoutloop.models import Judge
from layoutloop.params.generator import AlignmentParams
from layoutloop.training.trainer import TrainingRun
from layoutloop.vlm.model import LayoutVLM, TokenizedExample, answer_log_probs
from layoutloop.vlm.pretrained import decoder_layers, merge_in_fp32

Pairs = Float[Tensor, "pairs"]


def dmpo_loss(log_ratio_gap: Pairs, delta: Pairs, beta: float, margin: float | str = "dynamic") -> Pairs:
    """Uni-Layout Eq. 7. `delta` is the gap between the evaluator's probabilities; `beta` does not scale the margin."""
    return -logsigmoid(
        beta * log_ratio_gap - (2 * torch.sinh(delta.clamp(max=1)) if isinstance(margin, str) else margin)
    )


@torch.no_grad()
def preference_measures(log_ratio_gap: Pairs, beta: float, distance: Tensor) -> dict[str, float]:
    """As DPO defines them. The margin is the gap between the implicit rewards of the chosen and the rejected."""
    return {
        "preference_accuracy": (log_ratio_gap > 0).float().mean().item(),
        "margin": beta * log_ratio_gap.float().mean().item(),
        "reference_distance": distance.float().mean().item(),
    }


class RecordingJudge:
    """Keeps the scores that it gives, until their mean is taken."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.scores: list[float] = []

    def score(self, layouts: Sequence[Layout]) -> NDArray[np.float64]:
        scores = self.judge.score(layouts)
        self.scores += scores.tolist()
        return scores

    def take_mean(self) -> float:
        scores, self.scores = self.scores, []
        return sum(scores) / max(len(scores), 1)


class OnlineTrainer(Trainer):
    """Takes each step's parts from `next_parts`, and none from its loader. It logs the `measures` after each step."""

    next_parts: Callable[[], list[dict[str, Tensor]]]
    _parts: Sequence[dict[str, Tensor]] = ()
    measures: dict[str, float]

    def log(self, logs: dict[str, float], *others: Any, **options: Any) -> None:
        own = torch.tensor(list(self.measures.values()), device=self.accelerator.device)
        means = self.accelerator.reduce(own, "mean").tolist()
        super().log(logs | dict(zip(self.measures, means, strict=True)), *others, **options)

    def training_step(self, model: Any, inputs: Any, *others: Any) -> Tensor:
        """The loader reads a batch ahead, and would sample it from the weights of the step before."""
        part, *self._parts = self._parts or self.next_parts()
        return super().training_step(model, part, *others)


class DMPOTrainer(OnlineTrainer, DPOTrainer):
    margin: float | str

    def compute_loss(self, model: Any, inputs: dict[str, Tensor], *_: Any, **__: Any) -> Tensor:
        """Rows are the chosen answers, then the rejected ones."""
        batch = {name: tensor for name, tensor in inputs.items() if name != "delta"}
        with torch.no_grad(), self.accelerator.unwrap_model(model).disable_adapter():
            reference = answer_log_probs(model, batch)
        own = answer_log_probs(model, batch)
        chosen, rejected = (own.sum(dim=1) - reference.sum(dim=1)).chunk(2)
        divergence = (own.detach() - reference).square().sum(dim=1) / 2  # Schulman's k2, which estimates the KL
        self.measures |= preference_measures(chosen - rejected, self.beta, divergence)
        return dmpo_loss(chosen - rejected, inputs["delta"], self.beta, self.margin).mean()


def collate_pairs(vlm: LayoutVLM, pairs: Sequence[Pair[TokenizedExample]]) -> dict[str, Tensor]:
    batch = vlm.batch([*(pair.chosen for pair in pairs), *(pair.rejected for pair in pairs)])
    return {**batch, "delta": torch.tensor([pair.delta for pair in pairs])}


def _training_run(vlm: LayoutVLM, params: AlignmentParams) -> TrainingRun:
    """Never sharded: each process samples for itself from the whole model, of which only the LoRA learns."""
    return TrainingRun(params.train, replace(vlm.runtime, sharded=False))


def new_trainer(vlm: LayoutVLM, params: AlignmentParams, may_pause: Callable[[], bool] = lambda: True) -> DMPOTrainer:
    """Puts the LoRA into `vlm.model` in place, so that sampling follows the training."""
    trainer = _training_run(vlm, params).trainer(
        kind=DMPOTrainer,
        config=DPOConfig,
        settings={"beta": params.beta, "max_length": None},
        may_pause=may_pause,
        model=vlm.model,
        data_collator=lambda _: {"unused": torch.zeros(1)},
        processing_class=vlm.processor,
        peft_config=LoraConfig(
            r=params.lora_rank, lora_alpha=params.lora_alpha, target_modules=decoder_layers(vlm.model)
        ),
    )
    trainer.margin = params.margin
    trainer.measures = {}
    return trainer


def align(generator: LayoutGenerator, judge: Judge, briefs: Sequence[Brief], params: AlignmentParams) -> None:
    """Changes the generator in place, and merges the LoRA into it. It can pause only between rounds."""
    vlm, tasks = generator.vlm, [brief.task for brief in briefs]
    training = _training_run(vlm, params)
    waiting = deque[list[Pair[TokenizedExample]]]()
    trainer = new_trainer(vlm, params, may_pause=lambda: not waiting)
    recording = RecordingJudge(judge)

    def next_parts() -> list[dict[str, Tensor]]:
        step = trainer.lr_scheduler.last_epoch
        if not waiting:
            vlm.model.eval()  # while it trains, it would sample with dropout, and with no cache if it recomputes
            rng = np.random.default_rng([vlm.runtime.seed, step])
            waiting.extend(round_of_batches(generator, recording, briefs, tasks, params, rng))
            trainer.measures["reward"] = recording.take_mean()
        pairs = waiting.popleft()
        shares = (training.rows_of(part, range(len(pairs))) for part in training.own_parts(step))
        return [collate_pairs(vlm, [pairs[row] for row in share]) for share in shares]

    trainer.next_parts = next_parts
    training.run(trainer)
    merge_in_fp32(vlm, trainer.model)
