"""DMPO (Uni-Layout 4.4) on TRL's DPOTrainer, with a LoRA whose absence is the reference model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from peft import LoraConfig
from torch import Tensor
from trl import DPOConfig, DPOTrainer

from layoutloop.alignment.loop import OnlineTrainer, Outcome, PreferenceLoop
from layoutloop.alignment.pairs import Pair
from layoutloop.alignment.reward import Reward
from layoutloop.generator.decoding import Completion, LayoutGenerator
from layoutloop.generator.instruction import example_for
from layoutloop.layout.records import Brief, Layout
from layoutloop.models import Judge
from layoutloop.params.generator import AlignmentParams
from layoutloop.params.labels import RubricParams
from layoutloop.vlm.model import TokenizedExample, answer_log_probs
from layoutloop.vlm.pretrained import decoder_layers, merge_in_fp32


class GeneratorPolicy:
    def __init__(self, generator: LayoutGenerator, temperature: float) -> None:
        self.generator, self.temperature = generator, temperature
        self._drawn: dict[int, Completion] = {}

    def draw(self, briefs: Sequence[Brief], rng: np.random.Generator) -> list[Layout]:
        self.generator.vlm.model.eval()  # while it trains, it would sample with dropout, and with no cache
        self._drawn = {id(one.layout): one for one in self.generator.draw(briefs, self.temperature, rng)}
        return [one.layout for one in self._drawn.values()]

    def encode(self, layout: Layout) -> TokenizedExample:
        """A sample keeps its very tokens, which need not be in reading order."""
        if sample := self._drawn.get(id(layout)):
            return sample.example
        return example_for(self.generator.vlm, layout, self.generator.copy_tokens, is_open=False)

    def collate(self, pairs: Sequence[Pair], seed: int) -> dict[str, Tensor]:
        return self.generator.vlm.batch([*(pair.chosen for pair in pairs), *(pair.rejected for pair in pairs)])


class DMPOTrainer(OnlineTrainer, DPOTrainer):
    margin: float | str

    def compute_loss(self, model: Any, inputs: dict[str, Tensor], *_: Any, **__: Any) -> Tensor:
        batch = {name: tensor for name, tensor in inputs.items() if name != "delta"}
        with torch.no_grad(), self.accelerator.unwrap_model(model).disable_adapter():
            reference = answer_log_probs(model, batch)
        own = answer_log_probs(model, batch)
        divergence = (own.detach() - reference).square().sum(dim=1) / 2  # Schulman's k2, which estimates the KL
        return self.loop.loss(own.sum(dim=1), reference.sum(dim=1), divergence, inputs["delta"], self.margin)


def new_trainer(
    generator: LayoutGenerator, judge: Judge, rubric: RubricParams, layouts: Sequence[Layout], params: AlignmentParams
) -> DMPOTrainer:
    """Puts the LoRA into the generator in place, so that sampling follows the training."""
    vlm, tasks = generator.vlm, [layout.task for layout in layouts]
    policy, reward = GeneratorPolicy(generator, params.temperature), Reward(judge, rubric, params)
    trainer = PreferenceLoop(policy, reward, vlm.runtime, layouts, tasks, params.task_weights.get).trainer(
        DMPOTrainer,
        config=DPOConfig,
        settings={"beta": params.beta, "max_length": None},
        model=vlm.model,
        processing_class=vlm.processor,
        peft_config=LoraConfig(
            r=params.lora_rank, lora_alpha=params.lora_alpha, target_modules=decoder_layers(vlm.model)
        ),
    )
    trainer.margin = params.margin
    return trainer


def align(
    generator: LayoutGenerator, judge: Judge, rubric: RubricParams, layouts: Sequence[Layout], params: AlignmentParams
) -> Outcome:
    """On the briefs of `layouts`. Changes the generator in place, and merges the LoRA into it."""
    trainer = new_trainer(generator, judge, rubric, layouts, params)
    outcome = trainer.loop.run(trainer)
    merge_in_fp32(generator.vlm, trainer.model)
    return outcome
