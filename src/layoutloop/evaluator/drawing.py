"""The drawing branch: a linear probe on DINOv2's features of the finished poster, or of a flat picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from safetensors.numpy import load_file, save_file

from layoutloop.evaluator.comparisons import Comparisons, Values
from layoutloop.evaluator.processor import as_shown
from layoutloop.layout.records import Layout
from layoutloop.params.data import Dinov2
from layoutloop.render.blocks import draw_blocks
from layoutloop.vision.saliency import dinov2_features

_FILE = "drawing.safetensors"
_SIDE, _BLOCKS_SIDE = 224, 112
_AT_ONCE = 16
_PENALTIES = (30, 100, 300, 1000, 3000, 10_000, 30_000)


def embed(encoder: Dinov2, layouts: Sequence[Layout], *, sees_styles: bool = True) -> Values:
    """A branch from release 0.2.0 sees small blocks instead."""

    def picture(layout: Layout) -> Image.Image:
        if not sees_styles:
            return draw_blocks(layout, (_BLOCKS_SIDE, _BLOCKS_SIDE))
        return as_shown(layout, _SIDE) or draw_blocks(layout, (_SIDE, _SIDE))

    batches = (layouts[start : start + _AT_ONCE] for start in range(0, len(layouts), _AT_ONCE))
    return np.concatenate([dinov2_features(encoder, list(map(picture, batch))) for batch in batches])


def fit_probe(embedded: Values, comparisons: Comparisons) -> tuple[Values, Values]:
    """The weights with the bias last, and each row's cross-validated log-odds."""
    mean, deviation = embedded.mean(axis=0), embedded.std(axis=0) + 1e-6
    # The weights lie in the span of the rows, which is far smaller where labels are few.
    scores, sizes, axes = np.linalg.svd((embedded - mean) / deviation, full_matrices=False)
    inputs = np.column_stack([scores * sizes, np.ones(len(embedded))])
    held_out = {penalty: np.zeros(len(inputs)) for penalty in _PENALTIES}
    for penalty, log_odds in held_out.items():
        for rows in comparisons.folds():
            log_odds[rows] = inputs[rows] @ comparisons.among(~rows).logistic(inputs, penalty)
    best = min(held_out, key=lambda penalty: comparisons.loss(held_out[penalty]))
    *along, bias = comparisons.logistic(inputs, best)
    weights = along @ axes / deviation
    return np.append(weights, bias - weights @ mean), held_out[best]


@dataclass(frozen=True)
class DrawingBranch:
    encoder: Dinov2
    weights: Values
    sees_styles: bool = True

    @classmethod
    def fit(
        cls, encoder: Dinov2, layouts: Sequence[Layout], comparisons: Comparisons
    ) -> tuple["DrawingBranch", Values]:
        weights, held_out = fit_probe(embed(encoder, layouts), comparisons)
        return cls(encoder, weights), held_out

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> "DrawingBranch":
        return cls(
            Dinov2(**settings["encoder"]), load_file(folder / _FILE)["weights"], settings.get("sees_styles", False)
        )

    def save(self, folder: Path) -> dict[str, Any]:
        """Returns the settings for `load`. The encoder itself is not copied."""
        save_file({"weights": self.weights}, folder / _FILE)
        return {"encoder": self.encoder.model_dump(), "sees_styles": self.sees_styles}

    def log_odds(self, layouts: Sequence[Layout]) -> Values:
        return embed(self.encoder, layouts, sees_styles=self.sees_styles) @ self.weights[:-1] + self.weights[-1]
