"""Turns the `runtime` section into a device and a precision, and knows this process's place among the others."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from layoutloop.errors import UserError
from layoutloop.params.training import CurveParams, DistributedParams, RuntimeParams
from layoutloop.training.checkpoints import Checkpoint
from layoutloop.training.gpus import CURE, fault_of_gpu

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

# One process may still be preparing a large table while the others wait for it.
_PATIENCE = timedelta(hours=6)
_LOSS_ALONE = CurveParams(points=50, detailed=False)


def _device(wanted: str) -> torch.device:
    if wanted == "cpu" or (wanted == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if (fault := fault_of_gpu(int(os.environ.get("LOCAL_RANK", "0")))) is None:
        return torch.device("cuda")
    if wanted == "cuda":
        raise UserError(f"runtime.device is cuda, but torch cannot use a GPU ({fault}); {CURE}, or set it to auto")
    log.warning("warning: running on the CPU, since torch cannot use the GPU (%s); to use it, %s", fault, CURE)
    return torch.device("cpu")


@dataclass(frozen=True)
class Runtime:
    """`examples` is a folder that keeps a training's examples for its other processes, and for its resumption."""

    seed: int
    device: torch.device
    bf16: bool
    rank: int = 0
    processes: int = 1
    sharded: bool = False
    accumulation: int = 1
    loader_workers: int = 0
    recompute: bool = False
    frozen_dtype: torch.dtype = torch.float32
    examples: Path | None = None
    checkpoint: Checkpoint | None = None
    curves: CurveParams = _LOSS_ALONE
    record_point: Callable[[int, dict[str, float]], None] | None = None
    record_throughput: Callable[[int, float], None] | None = None

    def __post_init__(self) -> None:
        if self.device.type == "cuda":  # cuDNN plans each new shape anew, and every decoded token brings one
            torch.backends.cuda.enable_cudnn_sdp(False)

    @classmethod
    def for_inference(cls) -> "Runtime":
        """For a model folder outside any workspace: a GPU if torch can use one, in full precision."""
        return cls(0, _device("auto"), bf16=False)

    @classmethod
    def start(cls, params: RuntimeParams) -> "Runtime":
        from accelerate import PartialState  # `generate` has no time for these imports
        from transformers import set_seed
        from transformers.utils.logging import disable_progress_bar

        runtime = cls.alone(params)
        set_seed(params.seed)
        disable_progress_bar()
        if "LOCAL_RANK" not in os.environ:
            return runtime
        state = PartialState(cpu=runtime.device.type == "cpu", timeout=_PATIENCE)
        return replace(runtime, device=state.device, rank=state.process_index, processes=state.num_processes)

    @classmethod
    def alone(cls, params: RuntimeParams) -> "Runtime":
        """For one process that trains nothing. It seeds no global generator."""
        torch.set_num_threads(params.threads)
        device = _device(params.device)
        on_gpu = device.type == "cuda"
        # Emulated bf16 is ten times slower than fp32.
        native = (
            torch.cuda.is_bf16_supported(False) if on_gpu else torch.cpu.get_capabilities().get("avx512_bf16", False)
        )
        bf16 = params.precision == "bf16" or (params.precision == "auto" and native)
        frozen = torch.bfloat16 if bf16 and on_gpu else torch.float32
        return cls(params.seed, device, bf16, frozen_dtype=frozen)

    def distributed_as(self, params: DistributedParams) -> "Runtime":
        return replace(
            self,
            sharded=params.strategy == "fsdp" and self.processes > 1,
            accumulation=params.accumulation,
            loader_workers=params.loader_workers,
            recompute=params.recompute,
        )

    @property
    def parts(self) -> int:
        """Of each batch, in all processes together."""
        return self.processes * self.accumulation

    def on_device(self, batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return {name: tensor.to(self.device) for name, tensor in batch.items()}

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)

    def sampling_precision(self) -> AbstractContextManager[Any]:
        """Sampling has many shapes, for each of which a CPU would compile new bf16 kernels."""
        return nullcontext() if self.device.type == "cpu" else self.autocast()

    def wait_for_all(self) -> None:
        if self.processes > 1:
            torch.distributed.barrier()

    def seed_for(self, *keys: int) -> int:
        return int(np.random.SeedSequence([self.seed, *keys]).generate_state(1)[0])

    def part_of(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[len(items) * self.rank // self.processes : len(items) * (self.rank + 1) // self.processes]

    def map_across_ranks(
        self,
        work: Callable[[Sequence[Item], np.random.Generator], list[Result]],
        items: Sequence[Item],
        rng: np.random.Generator,
    ) -> list[Result]:
        """Each process works on its part of the items with randomness of its own. All get every result, in order."""
        from accelerate.utils import gather_object

        results = work(self.part_of(items), rng.spawn(self.processes)[self.rank])
        return gather_object(results) if self.processes > 1 else results
