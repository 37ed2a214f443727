"""What a training needs to go on after a kill."""

import logging
import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

log = logging.getLogger(__name__)


@dataclass
class Checkpoint:
    """One file, replaced whole. It holds no random state, since every step seeds itself.

    `code` is a digest of the code that trains.
    """

    path: Path
    seconds_apart: float
    code: str = ""
    _written_at: float = field(default_factory=time.monotonic)

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._written_at >= self.seconds_apart

    def read(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        state = torch.load(self.path, map_location="cpu", weights_only=True, mmap=True)
        if state.get("code") != self.code:
            log.warning("warning: the code has changed since %s was written; to start clean, delete it", self.path)
        return state

    def write(self, state: dict[str, Any]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with (partial := self.path.with_suffix(".partial")).open("wb") as file:
            torch.save({**state, "code": self.code}, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self.path)
        self._written_at = time.monotonic()
