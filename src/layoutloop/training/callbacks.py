"""What happens around each step of a training: its seed, the loss curve, the progress and the checkpoint."""

import logging
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from accelerate.utils import broadcast_object_list
from torch import Tensor
from transformers import TrainerCallback

from layoutloop.errors import UserError
from layoutloop.training.early_stopping import EarlyStopping
from layoutloop.training.runtime import Runtime
from layoutloop.training.sharding import gather_full, shard_like

log = logging.getLogger(__name__)

_CURVE_POINTS = 50


class CheckpointCallback(TrainerCallback):
    """Restores and writes the checkpoint. Trainer counts from 0 in every run, so the scheduler counts the steps."""

    def __init__(
        self, total: int, runtime: Runtime, may_pause: Callable[[], bool], stopping: EarlyStopping | None
    ) -> None:
        self.stopping = stopping
        self.total, self.runtime, self.may_pause = total, runtime, may_pause
        self.losses: list[float] = []
        self.curve: list[tuple[int, float]] = []
        self.saved = runtime.checkpoint.read() if runtime.checkpoint else None
        self.first_step: int = self.saved["scheduler"]["last_epoch"] if self.saved else 0

    def on_train_begin(self, *_: Any, model: Any, optimizer: Any, lr_scheduler: Any, **__: Any) -> None:
        self.optimizer = optimizer
        self.scheduler = lr_scheduler
        self.weights = {name: one for name, one in model.named_parameters() if one.requires_grad}
        if self.saved:
            self._restore(self.saved)
            self.saved = None  # it is several times as large as the model
        self.started = time.monotonic()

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
        if not np.isfinite(logs["loss"]):
            raise UserError(f"the training diverged at step {self.done}; lower its learning_rate in params.yaml")
        is_early = self.stopping is not None and self.stopping.should_stop(self.done, model, self.weights)
        control.should_training_stop = is_last = is_early or self.done == self.total
        if is_last and self.stopping:
            self.stopping.restore_best(self.weights)
        self.losses.append(logs["loss"])
        if self.done % max(self.total // _CURVE_POINTS, 1) == 0 or is_last:
            self._add_point(self.done, float(np.mean(self.losses)))
            self.losses.clear()
            if self.runtime.rank == 0:
                left = (time.monotonic() - self.started) * (self.total - self.done) / (self.done - self.first_step)
                log.info("step %d of %d, loss %.4f, %.0f s left", self.done, self.total, self.curve[-1][1], left)
        if (checkpoint := self.runtime.checkpoint) and not is_last and self.may_pause():
            # The first process's clock decides, since all must help to gather sharded weights.
            is_due = broadcast_object_list([checkpoint.is_due])[0] if self.runtime.sharded else checkpoint.is_due
            if is_due and (self.runtime.sharded or self.runtime.rank == 0):
                state = self._state()
                if self.runtime.rank == 0:
                    checkpoint.write(state)

    def _add_point(self, step: int, loss: float) -> None:
        self.curve.append((step, loss))
        if self.runtime.record_loss:
            self.runtime.record_loss(step, loss)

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
        return kept({"weights": self.weights, **states, "losses": self.losses, "curve": self.curve})

    @torch.no_grad()
    def _restore(self, saved: dict[str, Any]) -> None:
        for name, weight in self.weights.items():
            weight.copy_(shard_like(saved["weights"][name], weight))
        optimised = [weight for group in self.optimizer.param_groups for weight in group["params"]]
        for number, state in saved["optimizer"]["state"].items():
            state |= {key: shard_like(one, optimised[number]) for key, one in state.items() if isinstance(one, Tensor)}
        self.optimizer.load_state_dict(saved["optimizer"])
        self.scheduler.load_state_dict(saved["scheduler"])
        self.losses = saved["losses"]
        if self.stopping:
            self.stopping.load_state_dict(saved["stopping"], self.weights)
        for step, loss in saved["curve"]:
            self._add_point(step, loss)
        log.info("resuming after step %d", self.done)
