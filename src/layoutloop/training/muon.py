"""Muon for the hidden matrices and AdamW for the rest, as the one optimiser that a Trainer takes.

torch.optim.Muon has no AdamW side, and orthogonalises one matrix at a time, always in bf16: slow on most CPUs.
"""

from collections import defaultdict
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from layoutloop.training.sharding import gather_full, shard_like

_MOMENTUM = 0.95
_NARROWEST_HIDDEN = 16


def orthogonalise(matrices: Float[Tensor, "count rows columns"]) -> Float[Tensor, "count rows columns"]:
    """Five Newton-Schulz steps, which take every singular value close to 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    wide = matrices.mT if tall else matrices
    wide = wide / wide.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = wide @ wide.mT
        wide = torch.baddbmm(wide, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    return wide.mT if tall else wide


class Muon(torch.optim.Optimizer):
    """Updates are scaled to AdamW's size, so that both sides share one learning rate."""

    def __init__(self, model: nn.Module, learning_rate: float, weight_decay: float, dtype: torch.dtype) -> None:
        embeddings = {id(module.weight) for module in model.modules() if isinstance(module, nn.Embedding)}
        hidden = {
            id(module.weight)
            for module in model.modules()
            if isinstance(module, nn.Linear) and min(module.weight.shape) >= _NARROWEST_HIDDEN
        } - embeddings
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        groups = [
            {"params": [p for p in trained if id(p) in hidden], "hidden": True},
            {"params": [p for p in trained if id(p) not in hidden], "hidden": False},
        ]
        super().__init__(groups, {"lr": learning_rate, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            parameters = [parameter for parameter in group["params"] if parameter.grad is not None]
            if group["hidden"]:
                self._muon_step(parameters, group["lr"], group["weight_decay"])
            else:
                self._adam_step(parameters, group["lr"])

    def _muon_step(self, parameters: list[Any], rate: float, weight_decay: float) -> None:
        by_shape = defaultdict(list)
        for parameter in parameters:
            if not (state := self.state[parameter]):
                state["momentum"] = torch.zeros_like(parameter)
            momentum = state["momentum"].lerp_(parameter.grad, 1 - _MOMENTUM)
            by_shape[parameter.shape].append((parameter, parameter.grad.lerp(momentum, _MOMENTUM)))
        for shape, pairs in by_shape.items():
            updates = orthogonalise(torch.stack([gather_full(direction) for _, direction in pairs]).to(self.dtype))
            for (parameter, _), update in zip(pairs, updates, strict=True):
                parameter.mul_(1 - rate * weight_decay).add_(
                    shard_like(update, parameter), alpha=-rate * 0.2 * max(shape) ** 0.5
                )

    def _adam_step(self, parameters: list[Any], rate: float) -> None:
        for parameter in parameters:
            if not (state := self.state[parameter]):
                state.update(steps=0, mean=torch.zeros_like(parameter), square=torch.zeros_like(parameter))
            state["steps"] += 1
            mean = state["mean"].lerp_(parameter.grad, 0.1)
            square = state["square"].lerp_(parameter.grad.square(), 0.02)
            spread = (square / (1 - 0.98 ** state["steps"])).sqrt_().add_(1e-8)
            parameter.addcdiv_(mean, spread, value=-rate / (1 - 0.9 ** state["steps"]))
