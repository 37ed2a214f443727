"""Turns the `runtime` section into a device, a precision and trainer settings."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch
from transformers import set_seed
from transformers.utils.logging import disable_progress_bar

from layoutloop.params.training import RuntimeParams


@dataclass(frozen=True)
class Runtime:
    seed: int
    device: torch.device
    bf16: bool

    @classmethod
    def start(cls, params: RuntimeParams) -> "Runtime":
        torch.set_num_threads(params.threads)
        set_seed(params.seed)
        disable_progress_bar()
        on_gpu = params.device == "auto" and torch.cuda.is_available()
        # Emulated bf16 is ten times slower than fp32.
        native = (
            torch.cuda.is_bf16_supported(False) if on_gpu else torch.cpu.get_capabilities().get("avx512_bf16", False)
        )
        bf16 = params.precision == "bf16" or (params.precision == "auto" and native)
        return cls(params.seed, torch.device("cuda" if on_gpu else "cpu"), bf16)

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)
