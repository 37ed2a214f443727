"""Early stopping on a held-out loss, with the best weights restored. Every process measures the same loss."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from layoutloop.training.sharding import reshard, shard_like

log = logging.getLogger(__name__)

_CHECKS, _FEWEST_STEPS_APART = 20, 5


class EarlyStopping:
    """It stops once `patience` checks in a row have found no lower loss."""

    def __init__(self, loss_of: Callable[[torch.nn.Module], float], patience: int, steps: int) -> None:
        self.loss_of, self.patience, self.steps = loss_of, patience, steps
        self.steps_apart = max(steps // _CHECKS, _FEWEST_STEPS_APART)
        self.losses: list[float] = []
        self.best: dict[str, Tensor] = {}

    @torch.no_grad()
    def should_stop(self, step: int, model: torch.nn.Module, weights: Mapping[str, Tensor]) -> bool:
        if step % self.steps_apart and step < self.steps:
            return False
        self.losses.append(self.loss_of(model.eval()))
        reshard(model)
        if not (since := len(self.losses) - 1 - int(np.argmin(self.losses))):
            self.best = {name: weight.detach().clone() for name, weight in weights.items()}
        if since >= self.patience:
            log.info("stopping after step %d: the held-out loss no longer falls below %.4f", step, min(self.losses))
        return since >= self.patience

    @torch.no_grad()
    def restore_best(self, weights: Mapping[str, Tensor]) -> None:
        for name, best in self.best.items():
            weights[name].copy_(best)

    def state_dict(self) -> dict[str, Any]:
        return {"losses": self.losses, "best": self.best}

    def load_state_dict(self, state: dict[str, Any], weights: Mapping[str, Tensor]) -> None:
        self.losses = state["losses"]
        self.best = {name: shard_like(best, weights[name]) for name, best in state["best"].items()}
