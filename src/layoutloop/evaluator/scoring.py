"""Loads an evaluator that is only to score. One that was trained from scratch then needs no transformers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import linear

from layoutloop.evaluator.ensemble import Ensemble
from layoutloop.evaluator.model import HEAD_FILE, LayoutEvaluator
from layoutloop.layout.records import Layout
from layoutloop.store.manifest import read_manifest
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.small import SmallVLM


@dataclass(frozen=True)
class _SmallEvaluator(LayoutEvaluator):
    """`network` is only the head's weights."""

    vlm: SmallVLM
    network: dict[str, Tensor]  # type: ignore[assignment]

    def log_odds(self, layouts: Sequence[Layout]) -> NDArray[np.float64]:
        logits = (linear(self.vlm.last_state(self.tokenize(layout)), **self.network) for layout in layouts)
        return np.array([float(passes - fails) for fails, passes in logits])


def load_for_scoring(folder: Path, runtime: Runtime) -> LayoutEvaluator:
    """Its scores are those of `LayoutEvaluator.load`, which is needed to `explain` them."""
    manifest = read_manifest(folder)
    if manifest["pretrained"] is not None or runtime.device.type != "cpu":
        return LayoutEvaluator.load(folder, runtime)
    ensemble = Ensemble.load(folder, manifest["ensemble"]) if "ensemble" in manifest else None
    head = {name: one.float() for name, one in load_file(folder / HEAD_FILE).items()}
    return _SmallEvaluator(SmallVLM(folder), head, manifest["marks"], ensemble)
