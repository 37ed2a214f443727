"""For distillation: a small network that tells the teacher's layouts from the student's, and the student's faults."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn.functional import silu

from layoutloop.diffusion.codec import EMPTY, slot_edges
from layoutloop.diffusion.features import sample_saliency
from layoutloop.diffusion.network import SlotBatch

PairMask = Bool[Tensor, "batch slots slots"]

_WIDTH = 64
_OF_A_BOX, _OF_A_PAIR = 10, 20
# The critic starts from nothing, and so needs this many times the student's learning rate.
_HEAD_START = 10
# Lengths are taken through asinh or log, so that a difference counts most where it is about this small.
_FINE = 0.01
_FAR = 9.0
_PADDING, _ROUGHLY_HELD, _GROUP_GAP, _IN_LINE = 0.002, 0.02, 0.06, 0.012


class _QuickLinear(nn.Linear):
    """Muon and Adam take steps of a fixed size, so smaller weights with a factor learn faster."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        for weights in self.parameters():
            weights.data /= _HEAD_START

    def forward(self, values: Tensor) -> Tensor:
        return _HEAD_START * super().forward(values)


def _others(is_real: Bool[Tensor, "batch slots"]) -> PairMask:
    itself = torch.eye(is_real.shape[1], dtype=torch.bool, device=is_real.device)
    return is_real[:, None] & is_real[:, :, None] & ~itself


class Critic(nn.Module):
    """It judges each box by its place, its ground and its neighbours. Nothing is learned through the classes."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.box = nn.Sequential(_QuickLinear(classes + _OF_A_BOX, _WIDTH), nn.SiLU(), _QuickLinear(_WIDTH, _WIDTH))
        self.ends, self.offsets = _QuickLinear(_WIDTH, 2 * _WIDTH), _QuickLinear(_OF_A_PAIR, _WIDTH)
        self.pair = _QuickLinear(_WIDTH, _WIDTH)
        self.verdict = nn.Sequential(nn.SiLU(), _QuickLinear(2 * _WIDTH, _WIDTH), nn.SiLU(), _QuickLinear(_WIDTH, 1))

    def forward(self, slots: SlotBatch, saliency: Tensor, aspects: Float[Tensor, "batch"]) -> Float[Tensor, "boxes"]:
        """For each real box, the log-odds that it is the teacher's."""
        classes, (start, end) = slots[..., :-4].argmax(dim=-1), slot_edges(slots).chunk(2, dim=-1)
        lines = torch.cat([start, end, (start + end) / 2], dim=-1)
        own = [
            2.0 * nn.functional.one_hot(classes, slots.shape[-1] - 4),
            4 * lines - 2,
            2 * ((end - start) / (2 * _FINE)).asinh() - 4,
            2 * sample_saliency(saliency, slots[..., -4:]).mean(dim=-1, keepdim=True) + 1,
            aspects[:, None, None].expand(-1, slots.shape[1], 1),
        ]
        boxes = self.box(torch.cat(own, dim=-1))
        offsets = torch.cat([lines, start, end], dim=-1)[:, :, None] - torch.cat([lines, end, start], dim=-1)[:, None]
        offsets, (first, second) = (offsets / _FINE).asinh(), self.ends(boxes).chunk(2, dim=-1)
        pairs = self.offsets(torch.cat([offsets, offsets.abs() - 2], dim=-1) / 2) + first[:, :, None] + second[:, None]
        around = self.pair(silu(pairs)).masked_fill(~_others(classes != EMPTY)[..., None], -3).amax(dim=2)
        return self.verdict(torch.cat([boxes, around], dim=-1))[..., 0][classes != EMPTY]


def fault_loss(slots: SlotBatch, apart: Tensor, containers: Tensor) -> Float[Tensor, "batch"]:
    """How far boxes overlap, containers are from holding a box, and stacked boxes are from a common line.

    Only containers may change their size for it, since smaller boxes always have fewer faults.
    """
    classes = slots[..., :-4].argmax(dim=-1)
    is_container, others = torch.isin(classes, containers), _others(classes != EMPTY)
    sides = torch.where(is_container[..., None], slots[..., -2:], slots[..., -2:].detach())
    start, end = slot_edges(torch.cat([slots[..., :-2], sides], dim=-1)).chunk(2, dim=-1)
    must_part = apart[
        torch.arange(len(slots), device=slots.device)[:, None, None], classes[..., None], classes[:, None]
    ]
    may_lie_on = others & is_container[:, None] & ~must_part

    def least(lengths: Tensor, among: PairMask, dim: int) -> Tensor:
        return torch.where(among, lengths, _FAR).amin(dim=dim) * among.any(dim=dim)

    outside = torch.cat([start[:, None] - start[:, :, None], end[:, :, None] - end[:, None]], dim=-1)
    outside = (outside + _PADDING).relu().sum(dim=-1)
    gaps = torch.maximum(start[:, None] - end[:, :, None], start[:, :, None] - end[:, None])
    depths = (-gaps.amax(dim=-1)).relu()
    overlaps = (others & must_part) * depths + may_lie_on * torch.minimum(depths, outside)

    held, widths = may_lie_on & (outside < _ROUGHLY_HELD), (end - start)[..., 0]
    grounds = torch.where(held.any(dim=2), held.int().argmax(dim=2), -1)
    is_stacked = (-2 * gaps[..., 0] >= torch.minimum(widths[:, None], widths[..., None])) & (gaps[..., 1] < _GROUP_GAP)
    lines = torch.stack([start[..., 0], (start + end)[..., 0] / 2, end[..., 0]], dim=-1)
    offsets = (lines[:, :, None] - lines[:, None]).abs().amin(dim=-1)
    astray = (least(offsets, others & is_stacked & (grounds[:, None] == grounds[..., None]), 2) - _IN_LINE).relu()
    lengths = torch.cat([overlaps.flatten(1), least(outside, may_lie_on, 1), astray], dim=1)
    return (lengths / (2 * _FINE)).log1p().sum(dim=1)
