"""Runs transformers' Trainer, or one of TRL's, so that it can be shared among processes and resumed exactly."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments, get_scheduler

from layoutloop.errors import UserError
from layoutloop.params.training import Schedule
from layoutloop.store.paths import LOCAL_STATE
from layoutloop.training.batches import Rows
from layoutloop.training.muon import Muon
from layoutloop.training.runtime import Runtime

log = logging.getLogger(__name__)

Batch = dict[str, Any]

_LOG_LINES = 20
# TRL leaves the preparation of a column with this name to the collator.
_COLUMN = "images"


@dataclass(frozen=True)
class Course:
    """One training. A trainer's data set only counts out parts: a part is one process's share of one step's batch."""

    schedule: Schedule
    runtime: Runtime

    def __post_init__(self) -> None:
        if self.schedule.batch_size % self.runtime.processes:
            raise UserError(
                f"{self.runtime.processes} processes cannot share a batch_size of {self.schedule.batch_size} evenly; "
                "make it a multiple of their number"
            )

    def share_of(self, step: int, rows: list[int]) -> list[int]:
        """This process's part of a step's rows."""
        rank, processes = self.runtime.rank, self.runtime.processes
        part = rows[len(rows) * rank // processes : len(rows) * (rank + 1) // processes]
        log.debug("process %d of %d, part %d: %s", rank, processes, step * processes + rank, part)
        return part

    def seed_for(self, *keys: int) -> int:
        return int(np.random.SeedSequence([self.runtime.seed, *keys]).generate_state(1)[0])

    def collator(
        self, rows: Rows, collate: Callable[[list[int], np.random.Generator], Batch]
    ) -> Callable[[Any], Batch]:
        """`rows` plans the whole training. What `collate` draws at random depends on the part alone."""

        def part_of(numbers: list[dict[str, int]]) -> Batch:
            part, size = numbers[0][_COLUMN], self.schedule.batch_size
            step = part // self.runtime.processes
            chosen = self.share_of(step, rows[step * size : (step + 1) * size].tolist())
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(self.seed_for(0, part))
                return collate(chosen, np.random.default_rng(self.seed_for(1, part)))

        return part_of

    def trainer(self, kind: Any = Trainer, config: Any = TrainingArguments, **arguments: Any) -> Any:
        schedule, runtime = self.schedule, self.runtime
        settings = config(
            output_dir=str(LOCAL_STATE / "trainer"),
            max_steps=schedule.steps,
            per_device_train_batch_size=1,
            train_sampling_strategy="sequential",
            learning_rate=schedule.learning_rate,
            weight_decay=schedule.weight_decay,
            seed=runtime.seed,
            use_cpu=runtime.device.type == "cpu",
            bf16=runtime.bf16,
            # A part may have no picture, and then leaves the vision tower unused.
            ddp_find_unused_parameters=True,
            dataloader_pin_memory=False,
            activation_checkpointing=False,
            remove_unused_columns=False,
            logging_steps=max(schedule.steps // _LOG_LINES, 1),
            disable_tqdm=True,
            save_strategy="no",
            report_to="none",
        )
        parts = Dataset.from_dict({_COLUMN: np.arange(schedule.steps * runtime.processes)})
        return kind(args=settings, train_dataset=parts, **arguments)

    def run(self, trainer: Any, may_pause: Callable[[], bool] = lambda: True) -> None:
        """From the checkpoint, if there is one. One is written only after a step at which `may_pause` is true."""
        schedule, runtime = self.schedule, self.runtime
        if schedule.optimizer == "muon":
            dtype = torch.bfloat16 if runtime.bf16 else torch.float32
            trainer.optimizer = Muon(trainer.model, schedule.learning_rate, schedule.weight_decay, dtype)
        trainer.create_optimizer()
        trainer.lr_scheduler = get_scheduler("linear", trainer.optimizer, schedule.steps // 50, schedule.steps)
        steps = _Steps(self, trainer, may_pause)
        trainer.args.max_steps = schedule.steps - steps.done
        trainer.train_dataset = trainer.train_dataset.skip(steps.done * runtime.processes)
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(steps)
        trainer.train()
        trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False).eval()


class _Steps(TrainerCallback):
    """Seeds each step, keeps the checkpoint and logs the progress. The scheduler counts the steps that are done."""

    def __init__(self, course: Course, trainer: Any, may_pause: Callable[[], bool]) -> None:
        self.course, self.may_pause, self.started = course, may_pause, time.monotonic()
        self.optimizer, self.scheduler = trainer.optimizer, trainer.lr_scheduler
        self.weights = {name: one.data for name, one in trainer.model.named_parameters() if one.requires_grad}
        if course.runtime.checkpoint and (saved := course.runtime.checkpoint.read()):
            for name, weight in self.weights.items():
                weight.copy_(saved["weights"][name])
            self.optimizer.load_state_dict(saved["optimizer"])
            self.scheduler.load_state_dict(saved["scheduler"])
            log.info("resuming after step %d", self.done)

    @property
    def done(self) -> int:
        return self.scheduler.last_epoch

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        torch.manual_seed(self.course.seed_for(2, self.done, self.course.runtime.rank))

    def on_step_end(self, *_: Any, **__: Any) -> None:
        checkpoint, is_last = self.course.runtime.checkpoint, self.done == self.course.schedule.steps
        if checkpoint and checkpoint.is_due and self.course.runtime.rank == 0 and not is_last and self.may_pause():
            states = {"optimizer": self.optimizer.state_dict(), "scheduler": self.scheduler.state_dict()}
            checkpoint.write({"weights": self.weights, **states})

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if "loss" in logs and self.course.runtime.rank == 0:
            left = (time.monotonic() - self.started) * (state.max_steps / state.global_step - 1)
            log.info("step %d of %d, loss %.4f, %.0f s left", self.done, self.course.schedule.steps, logs["loss"], left)
