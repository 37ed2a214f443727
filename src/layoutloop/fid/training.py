"""Trains the feature network to tell real layouts from shaken ones, and to rebuild both from its feature."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from layoutloop.fid.network import PADDING, Boxes, Classes, FidNetwork, transformer
from layoutloop.layout.records import Layout
from layoutloop.params.diffusion import FidParams
from layoutloop.training.batches import draw_rows
from layoutloop.training.held_out import HeldOut
from layoutloop.training.runtime import Runtime
from layoutloop.training.trainer import TrainingRun

_SHAKE = 0.05
_BOX_WEIGHT = 10


class FeatureLoss(nn.Module):
    def __init__(self, network: FidNetwork, slots: int) -> None:
        super().__init__()
        self.network, width = network, network.width
        self.is_real, self.slot = nn.Linear(width, 1), nn.Parameter(torch.rand(slots, width))
        self.joined = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU())
        self.decoder = transformer(width, network.layers)
        self.label, self.box = nn.Linear(width, len(network.labels)), nn.Linear(width, 4)

    def forward(self, classes: Classes, boxes: Boxes) -> dict[str, Tensor]:
        is_real = torch.rand(len(boxes), device=boxes.device) < 0.5
        boxes = boxes + _SHAKE * torch.randn_like(boxes) * ~is_real[:, None, None]
        feature, present = self.network(classes, boxes), classes != PADDING
        slots = self.joined(torch.cat(torch.broadcast_tensors(feature[:, None], self.slot[: boxes.shape[1]]), dim=-1))
        rebuilt = self.decoder(slots, src_key_padding_mask=~present & present.any(dim=1, keepdim=True))[present]
        return {
            "loss": binary_cross_entropy_with_logits(self.is_real(feature)[:, 0], is_real.float())
            + cross_entropy(self.label(rebuilt), classes[present])
            + _BOX_WEIGHT * (self.box(rebuilt).sigmoid() - boxes[present]).square().sum(dim=-1).mean()
        }


def train_fid(
    layouts: Sequence[Layout],
    params: FidParams,
    runtime: Runtime,
    earlier: Path | None = None,
    held_out: Sequence[Layout] = (),
) -> FidNetwork:
    labels = sorted({label for layout in layouts for label in layout.labels})
    network = FidNetwork.load(earlier).grown(labels) if earlier else FidNetwork(labels, params.width, params.layers)
    classes, boxes = network.encode(layouts)
    loss, schedule, rng = FeatureLoss(network, classes.shape[1]), params.train, np.random.default_rng(runtime.seed)
    rows, training = (
        draw_rows([0] * len(layouts), lambda _: 1, schedule.steps * schedule.batch_size, rng),
        TrainingRun(schedule, runtime),
    )
    collator = training.collator(rows, lambda part, _: {"classes": classes[part], "boxes": boxes[part]})
    known = [one for one in held_out if {*one.labels} <= {*network.labels} and len(one.elements) <= classes.shape[1]]

    def held_out_batch(part: list[int], _: np.random.Generator) -> dict[str, Tensor]:
        return dict(zip(("classes", "boxes"), network.encode([known[row] for row in part]), strict=True))

    training.fit(loss, data_collator=collator, held_out=HeldOut(range(len(known)), held_out_batch))
    return network.cpu()
