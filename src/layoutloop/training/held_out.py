"""The loss on examples that a training does not learn from. Every process measures the same loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from layoutloop.training.runtime import Runtime
from layoutloop.training.sharding import reshard

Batch = dict[str, Any]

_MOST_CHECKS, _FEWEST_STEPS_APART = 200, 50


def _own_loss(model: torch.nn.Module, batch: Batch) -> Tensor:
    return model(**batch)["loss"]


@dataclass(frozen=True)
class HeldOut:
    """`collate` makes a batch of some of the `rows`. It may draw at random, and so may `loss_of`."""

    rows: Sequence[int]
    collate: Callable[[list[int], np.random.Generator], Batch]
    loss_of: Callable[[torch.nn.Module, Batch], Tensor] = _own_loss

    def is_due(self, step: int, steps: int) -> bool:
        return bool(len(self.rows)) and (step % max(steps // _MOST_CHECKS, _FEWEST_STEPS_APART) == 0 or step == steps)

    @torch.no_grad()
    def measure(self, model: torch.nn.Module, batch_size: int, runtime: Runtime) -> float:
        """With the same masks and noise each time, from random numbers that the training never sees."""
        seed, total = runtime.seed_for(4), 0.0
        rng = np.random.default_rng(seed)
        with torch.random.fork_rng(devices=[runtime.device] if runtime.device.type == "cuda" else []):
            torch.manual_seed(seed)
            for start in range(0, len(self.rows), batch_size):
                rows = list(self.rows[start : start + batch_size])
                batch = runtime.on_device(self.collate(rows, rng))
                total += len(rows) * self.loss_of(model.eval(), batch).item()
        reshard(model)
        return total / len(self.rows)
