"""What a training needs to go on after a kill."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch


@dataclass
class Checkpoint:
    """One file, replaced whole. It holds no random state, since every step seeds itself."""

    path: Path
    seconds_apart: float
    _written_at: float = field(default_factory=time.monotonic)

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._written_at >= self.seconds_apart

    def read(self) -> dict[str, Any] | None:
        return torch.load(self.path, map_location="cpu", weights_only=True, mmap=True) if self.path.exists() else None

    def write(self, state: dict[str, Any]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with (partial := self.path.with_suffix(".partial")).open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self.path)
        self._written_at = time.monotonic()
