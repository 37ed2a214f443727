"""RALF's FIDNetV3: a transformer that sums a layout up in one vector. It sees no picture, and no order."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from numpy.typing import NDArray
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from layoutloop.layout.geometry import areas, to_centres
from layoutloop.layout.records import Layout
from layoutloop.metrics.graphic import SMALLEST_AREA
from layoutloop.store.manifest import read_manifest, write_manifest

PADDING = -1
_WEIGHTS = "model.safetensors"
_BATCH_SIZE = 256

Classes = Int[Tensor, "batch slots"]
Boxes = Float[Tensor, "batch slots 4"]


def transformer(width: int, layers: int) -> nn.TransformerEncoder:
    layer = nn.TransformerEncoderLayer(width, nhead=4, dim_feedforward=width // 2, batch_first=True)
    return nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)


class FidNetwork(nn.Module):
    def __init__(self, labels: list[str], width: int, layers: int) -> None:
        super().__init__()
        self.labels, self.width, self.layers = labels, width, layers
        self.box, self.label = nn.Linear(4, width), nn.Embedding(len(labels), width)
        self.element = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU())
        self.summary = nn.Parameter(torch.randn(1, 1, width))
        self.encoder = transformer(width, layers)

    @classmethod
    def load(cls, folder: Path, runtime: object = None) -> "FidNetwork":
        """It is small, and measures on the CPU whatever the runtime."""
        network = cls(**read_manifest(folder)["network"])
        load_model(network, folder / _WEIGHTS)
        return network.eval()

    def save(self, folder: Path, **entries: Any) -> None:
        save_model(self, str(folder / _WEIGHTS))
        write_manifest(folder, network={"labels": self.labels, "width": self.width, "layers": self.layers}, **entries)

    def grown(self, labels: Iterable[str]) -> "FidNetwork":
        """With these labels too, and all that it learned."""
        network = FidNetwork([*self.labels, *sorted(set(labels) - set(self.labels))], self.width, self.layers)
        rows = torch.cat([self.label.weight, network.label.weight[len(self.labels) :]])
        network.load_state_dict(self.state_dict() | {"label.weight": rows})
        return network

    def encode(self, layouts: Sequence[Layout]) -> tuple[Classes, Boxes]:
        """The valid boxes from top to bottom, by centre and size, padded to the fullest layout."""
        slots = max(len(layout.elements) for layout in layouts)
        classes, boxes = np.full((len(layouts), slots), PADDING), np.zeros((len(layouts), slots, 4), dtype=np.float32)
        for row, layout in enumerate(layouts):
            edges = layout.edges
            kept = [place for place in np.lexsort(edges.T[:2]) if areas(edges)[place] > SMALLEST_AREA]
            classes[row, : len(kept)] = [self.labels.index(layout.elements[place].label) for place in kept]
            boxes[row, : len(kept)] = to_centres(edges[kept])
        return torch.from_numpy(classes), torch.from_numpy(boxes)

    def forward(self, classes: Classes, boxes: Boxes) -> Float[Tensor, "batch width"]:
        elements = self.element(torch.cat([self.box(boxes), self.label(classes.clamp(min=0))], dim=-1))
        tokens = torch.cat([self.summary.expand(len(classes), -1, -1), elements], dim=1)
        ignored: Bool[Tensor, "batch tokens"] = nn.functional.pad(classes == PADDING, (1, 0))
        return self.encoder(tokens, src_key_padding_mask=ignored)[:, 0]

    @torch.no_grad()
    def features(self, layouts: Sequence[Layout]) -> NDArray[np.float64]:
        batches = (layouts[start : start + _BATCH_SIZE] for start in range(0, len(layouts), _BATCH_SIZE))
        return torch.cat([self(*self.encode(batch)) for batch in batches]).double().numpy()
