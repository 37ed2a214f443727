"""A training's curves. Each point is the mean of the steps since the point before."""

import logging
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from layoutloop.training.runtime import Runtime

log = logging.getLogger(__name__)

_LOG_LINES, _MOST_SECONDS_BETWEEN_LINES = 50, 60


class CurveRecorder:
    """It also logs the progress. Throughput is recorded apart, since it differs from run to run."""

    def __init__(self, steps: int, batch_size: int, runtime: Runtime) -> None:
        self.steps, self.batch_size, self.runtime = steps, batch_size, runtime
        self.points: list[tuple[int, dict[str, float]]] = []
        self.pending: defaultdict[str, list[float]] = defaultdict(list)
        self.unlogged_losses: list[float] = []

    def start(self, step: int) -> None:
        self.started = self.last_point = self.last_line = (step, time.monotonic())

    def add(self, step: int, values: Mapping[str, float], *, is_last: bool) -> None:
        """Unless the curves are detailed, only the loss is kept."""
        params = self.runtime.curves
        for name in values if params.detailed else ["loss"]:
            self.pending[name].append(values[name])
        if step % max(self.steps // params.points, 1) == 0 or is_last:
            self._record(step, {name: float(np.mean(kept)) for name, kept in self.pending.items()})
            self.pending.clear()
            self._record_throughput(step)
        self.unlogged_losses.append(values["loss"])
        is_overdue = time.monotonic() - self.last_line[1] >= _MOST_SECONDS_BETWEEN_LINES
        if step % max(self.steps // _LOG_LINES, 1) == 0 or is_last or is_overdue:
            self._log_progress(step)

    def add_held_out(self, step: int, loss: float) -> None:
        if self.runtime.curves.detailed:
            self._record(step, {"held_out_loss": loss})
            if self.runtime.rank == 0:
                log.info("after step %d the held-out loss is %.4f", step, loss)

    def _record(self, step: int, point: dict[str, float]) -> None:
        self.points.append((step, point))
        if self.runtime.record_point:
            self.runtime.record_point(step, point)

    def _record_throughput(self, step: int) -> None:
        (earlier_step, earlier_time), now = self.last_point, time.monotonic()
        self.last_point = (step, now)
        if self.runtime.record_throughput:
            self.runtime.record_throughput(step, self.batch_size * (step - earlier_step) / (now - earlier_time))

    def _log_progress(self, step: int) -> None:
        (first_step, first_time), now = self.started, time.monotonic()
        if self.runtime.rank == 0:
            left = (now - first_time) * (self.steps - step) / (step - first_step)
            log.info("step %d of %d, loss %.4f, %.0f s left", step, self.steps, np.mean(self.unlogged_losses), left)
        self.last_line = (step, now)
        self.unlogged_losses.clear()

    def state_dict(self) -> dict[str, Any]:
        return {"points": self.points, "pending": dict(self.pending)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.pending = defaultdict(list, state["pending"])
        for step, point in state["points"]:
            self._record(step, point)
