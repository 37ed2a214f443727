"""DMPO (Uni-Layout 4.4) on TRL's DPOTrainer, with a LoRA whose absence is the reference model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from peft import LoraConfig
from torch import Tensor, nn
from trl import DPOConfig, DPOTrainer

from layoutloop.alignment.loss import dmpo_loss
from layoutloop.alignment.pairs import Pair, Reward, pair_batches
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.layout.records import Brief
from layoutloop.params.alignment import AlignmentParams
from layoutloop.training.trainer import optimizers, run_trainer, trainer_settings
from layoutloop.vlm.model import LayoutVLM, answer_log_probs


class DMPOTrainer(DPOTrainer):
    def compute_loss(self, model: Any, inputs: dict[str, Tensor], *_: Any, **__: Any) -> Tensor:
        """Rows are the chosen answers, then the rejected ones."""
        batch = {name: tensor for name, tensor in inputs.items() if name != "delta"}
        with torch.no_grad(), self.accelerator.unwrap_model(model).disable_adapter():
            reference = answer_log_probs(model, batch).sum(dim=1)
        chosen, rejected = (answer_log_probs(model, batch).sum(dim=1) - reference).chunk(2)
        return dmpo_loss(chosen - rejected, inputs["delta"], self.beta).mean()


def collate_pairs(vlm: LayoutVLM, pairs: Sequence[Pair]) -> dict[str, Tensor]:
    batch = vlm.batch([*(pair.chosen for pair in pairs), *(pair.rejected for pair in pairs)])
    return {**batch, "delta": torch.tensor([pair.delta for pair in pairs])}


def new_trainer(vlm: LayoutVLM, batches: Iterator[list[Pair]], params: AlignmentParams) -> DMPOTrainer:
    """Puts the LoRA into `vlm.model` in place, so that sampling follows the training."""
    schedule, decoder = params.train, set(vlm.model.get_decoder().modules())
    layers = [name for name, module in vlm.model.named_modules() if isinstance(module, nn.Linear) and module in decoder]
    # The rows only count out the steps. Their column's name tells TRL to leave preparation to the collator.
    rows = Dataset.from_dict({"images": [0] * (schedule.steps * schedule.batch_size)})
    trainer = DMPOTrainer(
        model=vlm.model,
        args=DPOConfig(**trainer_settings(schedule, vlm.runtime), beta=params.beta, max_length=None),
        data_collator=lambda _: collate_pairs(vlm, next(batches)),
        train_dataset=rows,
        processing_class=vlm.processor,
        peft_config=LoraConfig(r=params.lora_rank, lora_alpha=params.lora_alpha, target_modules=layers),
    )
    trainer.optimizer, _ = optimizers(trainer.model, schedule, vlm.runtime)
    return trainer


def align(generator: LayoutGenerator, reward: Reward, briefs: Sequence[Brief], params: AlignmentParams) -> None:
    """Changes the generator in place, and merges the LoRA into it."""
    rng = np.random.default_rng(generator.vlm.runtime.seed)
    trainer = new_trainer(generator.vlm, pair_batches(generator, reward, briefs, params, rng), params)
    run_trainer(trainer)
    trainer.model.merge_and_unload()
