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
        """A small model has hundreds of weights, so each operation takes all at once."""
        for group in self.param_groups:
            parameters = [parameter for parameter in group["params"] if parameter.grad is not None]
            if parameters and group["hidden"]:
                self._muon_step(parameters, group["lr"], group["weight_decay"])
            elif parameters:
                self._adam_step(parameters, group["lr"])

    def _kept(self, parameters: list[Any], name: str) -> list[Tensor]:
        for parameter in parameters:
            if name not in self.state[parameter]:
                self.state[parameter][name] = torch.zeros_like(parameter)
        return [self.state[parameter][name] for parameter in parameters]

    def _muon_step(self, parameters: list[Any], rate: float, weight_decay: float) -> None:
        gradients, momenta = [one.grad for one in parameters], self._kept(parameters, "momentum")
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        torch._foreach_lerp_(gradients, momenta, _MOMENTUM)
        torch._foreach_mul_(parameters, 1 - rate * weight_decay)
        by_shape = defaultdict(list)
        for parameter in parameters:
            by_shape[parameter.shape].append(parameter)
        for shape, alike in by_shape.items():
            updates = orthogonalise(torch.stack([gather_full(one.grad) for one in alike]).to(self.dtype))
            updates = updates.to(alike[0].dtype).contiguous()
            torch._foreach_add_(alike, list(map(shard_like, updates, alike)), alpha=-rate * 0.2 * max(shape) ** 0.5)

    def _adam_step(self, parameters: list[Any], rate: float) -> None:
        gradients = [one.grad for one in parameters]
        means, squares = self._kept(parameters, "mean"), self._kept(parameters, "square")
        for state in (self.state[one] for one in parameters):
            state["steps"] = state.get("steps", 0) + 1
        steps = [self.state[one]["steps"] for one in parameters]
        torch._foreach_lerp_(means, gradients, 0.1)
        torch._foreach_lerp_(squares, torch._foreach_mul(gradients, gradients), 0.02)
        spreads = torch._foreach_div(squares, [1 - 0.98**count for count in steps])
        torch._foreach_sqrt_(spreads)
        torch._foreach_add_(spreads, 1e-8)
        torch._foreach_addcdiv_(parameters, means, spreads, [-rate / (1 - 0.9**count) for count in steps])
