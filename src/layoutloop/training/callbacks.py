"""What happens around each step of a training: its seed, its curves, the held-out loss and the checkpoint."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from accelerate.utils import broadcast_object_list
from torch import Tensor
from transformers import TrainerCallback

from layoutloop.errors import UserError
from layoutloop.params.training import TrainParams
from layoutloop.training.curves import CurveRecorder
from layoutloop.training.early_stopping import EarlyStopping
from layoutloop.training.held_out import HeldOut
from layoutloop.training.runtime import Runtime
from layoutloop.training.sharding import gather_full, shard_like

log = logging.getLogger(__name__)

# Of what a trainer logs after a step. The last four are the alignments'.
_RECORDED = ("loss", "learning_rate", "grad_norm", "reward", "preference_accuracy", "margin", "reference_distance")


class CheckpointCallback(TrainerCallback):
    """Restores and writes the checkpoint. Trainer counts from 0 in every run, so the scheduler counts the steps."""

    def __init__(
        self,
        schedule: TrainParams,
        runtime: Runtime,
        may_pause: Callable[[], bool],
        stopping: EarlyStopping | None,
        held_out: HeldOut | None,
    ) -> None:
        self.schedule, self.runtime, self.may_pause = schedule, runtime, may_pause
        self.stopping = stopping
        self.held_out = held_out if runtime.curves.detailed else None
        self.curves = CurveRecorder(schedule.steps, schedule.batch_size, runtime)
        self.saved = runtime.checkpoint.read() if runtime.checkpoint else None
        self.first_step: int = self.saved["scheduler"]["last_epoch"] if self.saved else 0
        self.saved_step = self.first_step

    def on_train_begin(self, *_: Any, model: Any, optimizer: Any, lr_scheduler: Any, **__: Any) -> None:
        self.optimizer = optimizer
        self.scheduler = lr_scheduler
        self.weights = {name: one for name, one in model.named_parameters() if one.requires_grad}
        if self.saved:
            self._restore(self.saved)
            self.saved = None  # it is several times as large as the model
        self.curves.start(self.done)

    @property
    def done(self) -> int:
        return self.scheduler.last_epoch

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        torch.manual_seed(self.runtime.seed_for(2, self.done, self.runtime.rank))

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], model: Any, **_: Any) -> None:
        """After every step. Trainer's own means would depend on where the training was resumed."""
        state.log_history.clear()
        if "loss" not in logs:
            return
        self._require_finite(logs)
        is_early = self._check_held_out(model)
        control.should_training_stop = is_last = is_early or self.done == self.schedule.steps
        if is_last and self.stopping:
            self.stopping.restore_best(self.weights)
        self.curves.add(self.done, {name: float(logs[name]) for name in _RECORDED if name in logs}, is_last=is_last)
        if (checkpoint := self.runtime.checkpoint) and not is_last and self.may_pause():
            # The first process's clock decides, since all must help to gather sharded weights.
            is_due = broadcast_object_list([checkpoint.is_due])[0] if self.runtime.sharded else checkpoint.is_due
            if is_due and (self.runtime.sharded or self.runtime.rank == 0):
                state = self._state()
                if self.runtime.rank == 0:
                    checkpoint.write(state)
                self.saved_step = self.done

    def _require_finite(self, logs: dict[str, float]) -> None:
        """A gradient that is not finite has spoilt the weights already, a step before the loss shows it."""
        for key, name in (("loss", "loss"), ("grad_norm", "gradient norm")):
            if not np.isfinite(logs[key]):
                message = f"the training diverged at step {self.done}; lower its learning_rate in params.yaml"
                message += f". Its {name} was {logs[key]}"
                if self.runtime.checkpoint and self.saved_step:
                    message += f". The checkpoint of step {self.saved_step} is kept in {self.runtime.checkpoint.path}"
                raise UserError(message)

    def _check_held_out(self, model: torch.nn.Module) -> bool:
        """Whether to stop early."""
        if self.stopping:
            checks = len(self.stopping.losses)
            should_stop = self.stopping.should_stop(self.done, model, self.weights)
            for loss in self.stopping.losses[checks:]:
                self.curves.add_held_out(self.done, loss)
            return should_stop
        if self.held_out and self.held_out.is_due(self.done, self.schedule.steps):
            size = self.schedule.batch_size // self.runtime.parts  # what is known to fit in memory
            self.curves.add_held_out(self.done, self.held_out.measure(model, size, self.runtime))
        return False

    @torch.no_grad()
    def _state(self) -> dict[str, Any]:
        def kept(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: kept(entry) for key, entry in value.items()}
            if isinstance(value, Tensor):
                gathered = gather_full(value.detach())
                return gathered.cpu() if self.runtime.rank == 0 else None
            return value

        states = {"optimizer": self.optimizer.state_dict(), "scheduler": self.scheduler.state_dict()}
        states |= {"stopping": self.stopping.state_dict()} if self.stopping else {}
        return kept({"weights": self.weights, **states, "curves": self.curves.state_dict()})

    @torch.no_grad()
    def _restore(self, saved: dict[str, Any]) -> None:
        for name, weight in self.weights.items():
            weight.copy_(shard_like(saved["weights"][name], weight))
        optimised = [weight for group in self.optimizer.param_groups for weight in group["params"]]
        for number, state in saved["optimizer"]["state"].items():
            state |= {key: shard_like(one, optimised[number]) for key, one in state.items() if isinstance(one, Tensor)}
        self.optimizer.load_state_dict(saved["optimizer"])
        self.scheduler.load_state_dict(saved["scheduler"])
        if self.stopping:
            self.stopping.load_state_dict(saved["stopping"], self.weights)
        self.curves.load_state_dict(saved["curves"])
        log.info("resuming after step %d", self.done)
