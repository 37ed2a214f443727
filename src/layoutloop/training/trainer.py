"""Runs transformers' Trainer, or one of TRL's, so that it can be shared among processes and resumed exactly."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import PreTrainedModel, PrinterCallback, Trainer, TrainingArguments

from layoutloop.errors import UserError
from layoutloop.params.training import TrainParams
from layoutloop.store.paths import LOCAL_STATE
from layoutloop.training.batches import Rows
from layoutloop.training.callbacks import CheckpointCallback
from layoutloop.training.early_stopping import EarlyStopping
from layoutloop.training.held_out import Batch, HeldOut
from layoutloop.training.muon import Muon
from layoutloop.training.runtime import Runtime
from layoutloop.training.sharding import sharded

log = logging.getLogger(__name__)

# TRL leaves a vision data set, which it knows by this column, to the collator. DPOTrainer has no other such switch.
_COLUMN = "images"
_STEPS_A_WARMUP_STEP = 50


def _on_one_device(config: Any) -> Any:
    """A process that sees several GPUs would spread each step over them all, and take several parts for one."""

    class OneDeviceArguments(config):
        @property
        def n_gpu(self) -> int:
            return min(super().n_gpu, 1)

    return OneDeviceArguments


def _recompute_activations(model: torch.nn.Module) -> None:
    """Of the transformers model inside it, if there is one. Trainer's own switch does not look inside."""
    if backbone := next((one for one in model.modules() if isinstance(one, PreTrainedModel)), None):
        backbone.activation_checkpointing_enable()


@dataclass(frozen=True)
class TrainingRun:
    """One training. A trainer's data set only counts out parts: a part is the rows of one forward pass."""

    schedule: TrainParams
    runtime: Runtime

    def __post_init__(self) -> None:
        if self.schedule.batch_size % self.runtime.parts:
            raise UserError(
                f"a batch_size of {self.schedule.batch_size} cannot be cut into {self.runtime.parts} equal parts; make "
                "it a multiple of the number of processes times distributed.accumulation"
            )

    @property
    def part_size(self) -> int:
        return self.schedule.batch_size // self.runtime.parts

    def own_parts(self, step: int) -> range:
        """The numbers of this process's parts of a step."""
        runtime = self.runtime
        return range(step * runtime.parts + runtime.rank, (step + 1) * runtime.parts, runtime.processes)

    def rows_of(self, part: int, batch: Sequence[int]) -> list[int]:
        start = part % self.runtime.parts * self.part_size
        rows = list(batch[start : start + self.part_size])
        log.debug("process %d of %d, part %d: %s", self.runtime.rank, self.runtime.processes, part, rows)
        return rows

    def collator(
        self,
        rows: Rows,
        collate: Callable[[list[int], np.random.Generator], Batch],
        of_whole_batch: Callable[[list[int]], Batch] = lambda _: {},
    ) -> Callable[[Any], Batch]:
        """`rows` plans the whole training. What `collate` draws at random depends on the part alone.

        Loader workers may call it, so its tensors stay on the CPU.
        """

        def part_of(numbers: list[dict[str, int]]) -> Batch:
            (part,), size = (number[_COLUMN] for number in numbers), self.schedule.batch_size
            step = part // self.runtime.parts
            batch = rows[step * size : (step + 1) * size].tolist()
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(self.runtime.seed_for(0, part))
                rng = np.random.default_rng(self.runtime.seed_for(1, part))
                return collate(self.rows_of(part, batch), rng) | of_whole_batch(batch)

        return part_of

    def fit(self, model: torch.nn.Module, settings: Mapping[str, Any] | None = None, **arguments: Any) -> None:
        """Trains `model` in place, by DDP or FSDP. The arguments are those of `trainer`."""
        settings = dict(settings or {})
        if workers := self.runtime.loader_workers:  # forked, since a collator cannot be pickled
            settings |= {"dataloader_num_workers": workers, "dataloader_multiprocessing_context": "fork"}
        with sharded(model, self.runtime.device) if self.runtime.sharded else nullcontext(model) as trained:
            self.run(self.trainer(model=trained, settings=settings, **arguments))

    def trainer(
        self,
        kind: Any = Trainer,
        config: Any = TrainingArguments,
        settings: Mapping[str, Any] | None = None,
        may_pause: Callable[[], bool] = lambda: True,
        stopping: EarlyStopping | None = None,
        held_out: HeldOut | None = None,
        **arguments: Any,
    ) -> Any:
        """`settings` go to the class `config`, and `arguments` to the class `kind`.

        It resumes from the checkpoint, if there is one. One is written only after a step at which `may_pause` is true.
        The held-out loss is that of `stopping`, or else that of `held_out`.
        """
        schedule, runtime = self.schedule, self.runtime
        args = _on_one_device(config)(
            output_dir=str(LOCAL_STATE / "trainer"),
            max_steps=schedule.steps,
            per_device_train_batch_size=1,
            gradient_accumulation_steps=runtime.accumulation,
            # Under FSDP, a gradient that waits for the step's last part would be held whole.
            accelerator_config={"gradient_accumulation_kwargs": {"sync_each_batch": runtime.sharded}},
            train_sampling_strategy="sequential",
            learning_rate=schedule.learning_rate,
            lr_scheduler_type=schedule.decay,
            warmup_steps=schedule.steps // _STEPS_A_WARMUP_STEP,
            weight_decay=schedule.weight_decay,
            seed=runtime.seed,
            use_cpu=runtime.device.type == "cpu",
            bf16=runtime.bf16,
            # A part may have no picture, and then leaves the vision tower unused.
            ddp_find_unused_parameters=True,
            dataloader_pin_memory=runtime.device.type == "cuda",
            activation_checkpointing=False,
            remove_unused_columns=False,
            logging_steps=1,
            logging_nan_inf_filter=False,
            disable_tqdm=True,
            save_strategy="no",
            report_to="none",
            **(settings or {}),
        )
        callback = CheckpointCallback(schedule, runtime, may_pause, stopping, held_out)
        parts = np.arange(callback.first_step * runtime.parts, schedule.steps * runtime.parts)
        trainer = kind(args=args, train_dataset=Dataset.from_dict({_COLUMN: parts}), callbacks=[callback], **arguments)
        trainer.remove_callback(PrinterCallback)
        # Trainer has no argument for a model that is sharded already. With this it does not wrap it for DDP.
        trainer.is_distributed_loading_by_transformers = runtime.sharded
        if schedule.optimizer == "muon":
            # `optimizers=` would come too early, since TRL adds a LoRA's weights in the constructor.
            dtype = torch.bfloat16 if runtime.bf16 else torch.float32
            trainer.optimizer = Muon(trainer.model, schedule.learning_rate, schedule.weight_decay, dtype)
        return trainer

    def run(self, trainer: Any) -> None:
        if self.runtime.recompute:
            _recompute_activations(trainer.model)
        trainer.train()
        trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False).eval()
