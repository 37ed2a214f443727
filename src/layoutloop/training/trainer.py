"""Settings and progress lines for transformers' Trainer and for TRL's subclasses of it."""

import logging
import time
from typing import Any

import torch
from transformers import PrinterCallback, TrainerCallback

from layoutloop.params.training import Schedule
from layoutloop.store.paths import LOCAL_STATE
from layoutloop.training.muon import Muon
from layoutloop.training.runtime import Runtime

log = logging.getLogger(__name__)


def trainer_settings(schedule: Schedule, runtime: Runtime) -> dict[str, Any]:
    """The data set is read once and in order: `training.batches` has planned it."""
    return {
        "output_dir": str(LOCAL_STATE / "trainer"),
        "max_steps": schedule.steps,
        "per_device_train_batch_size": schedule.batch_size,
        "train_sampling_strategy": "sequential",
        "learning_rate": schedule.learning_rate,
        "weight_decay": schedule.weight_decay,
        "lr_scheduler_type": "linear",
        "warmup_steps": schedule.steps // 50,
        "seed": runtime.seed,
        "use_cpu": runtime.device.type == "cpu",
        "bf16": runtime.bf16,
        "dataloader_pin_memory": False,
        "activation_checkpointing": False,
        "remove_unused_columns": False,
        "logging_steps": max(schedule.steps // 20, 1),
        "disable_tqdm": True,
        "save_strategy": "no",
        "report_to": "none",
    }


def optimizers(model: torch.nn.Module, schedule: Schedule, runtime: Runtime) -> tuple[Muon | None, None]:
    """A Trainer's `optimizers` argument. Without one it makes its own AdamW."""
    if schedule.optimizer == "adamw":
        return None, None
    dtype = torch.bfloat16 if runtime.bf16 else torch.float32
    return Muon(model, schedule.learning_rate, schedule.weight_decay, dtype), None


def run_trainer(trainer: Any) -> None:
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_Progress())
    trainer.train()
    trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False).eval()


class _Progress(TrainerCallback):
    def __init__(self) -> None:
        self.started = time.monotonic()

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if "loss" in logs:
            left = (time.monotonic() - self.started) * (state.max_steps / state.global_step - 1)
            log.info("step %d of %d, loss %.4f, %.0f s left", state.global_step, state.max_steps, logs["loss"], left)
