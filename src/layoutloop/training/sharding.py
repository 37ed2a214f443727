"""FSDP: each process holds its part of the weights, their gradients and the optimiser's state."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributed import get_world_size
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FSDPModule, fully_shard
from torch.distributed.tensor import DTensor, distribute_tensor


def gather_full(tensor: Tensor) -> Tensor:
    """Every process must call it."""
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def shard_like(tensor: Tensor, weight: Tensor) -> Tensor:
    """This process's part of a tensor that all of them have whole."""
    if isinstance(weight, DTensor) and tensor.shape == weight.shape:
        return distribute_tensor(tensor, weight.device_mesh, weight.placements, src_data_rank=None)
    return tensor


def reshard(model: nn.Module) -> None:
    """After a forward pass alone, the root keeps its gathered weights for a backward pass."""
    if isinstance(model, FSDPModule):
        model.reshard()


@contextmanager
def sharded(model: nn.Module, device: torch.device) -> Iterator[nn.Module]:
    """Yields a copy to train, since sharding cannot be undone. `model` waits on the CPU, and then takes its weights."""
    copy: Any = deepcopy(model.cpu())
    mesh = init_device_mesh(device.type, (get_world_size(),))
    # A unit's weights are gathered when it runs, so all processes must run it. Not all parts have a picture, and
    # the vision tower therefore stays in the root.
    for unit in [*(one for one in copy.modules() if type(one).__name__.endswith("DecoderLayer")), copy]:
        fully_shard(unit, mesh=mesh)
    copy.set_reduce_scatter_unused_params(True)
    yield copy
    with torch.no_grad():
        for weight, trained in zip(model.parameters(), copy.parameters(), strict=True):
            weight.copy_(gather_full(trained))
    copy.to_empty(device="meta")
    model.to(device).eval()
