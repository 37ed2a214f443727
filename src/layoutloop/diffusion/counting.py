"""Ours: the number of elements is drawn before the denoising, which then has no work to do for empty slots."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn.functional import cross_entropy

from layoutloop.diffusion.codec import EMPTY
from layoutloop.diffusion.network import DualPathDiT, EncodedCanvas, MaskBatch, SlotBatch, is_given_empty

# The count shares the picture's encoder with the denoising, whose loss is far smaller.
_LOSS_WEIGHT = 0.01


def _logits(network: DualPathDiT, canvas: EncodedCanvas, values: SlotBatch, given: MaskBatch) -> Tensor:
    is_listed = given[..., EMPTY] & ~is_given_empty(values, given)
    return network.counter(canvas, network.encode_mask(values, given), is_listed, network.slot)


def counts_elements(network: DualPathDiT) -> bool:
    return "element_count" in network.sizes.additions


def _is_open(given: MaskBatch) -> Bool[Tensor, "batch"]:
    return ~given[:, -1, EMPTY]


def _closed(values: SlotBatch, given: MaskBatch) -> MaskBatch:
    """Flags the classes of the empty slots as given, as a brief that lists all of its elements does."""
    return torch.cat([given[..., :-4] | (values[..., EMPTY, None] > 0), given[..., -4:]], dim=-1)


def with_true_count(
    network: DualPathDiT, canvas: EncodedCanvas, clean: SlotBatch, given: MaskBatch
) -> tuple[MaskBatch, Tensor | float]:
    """For training: the mask to denoise under, and the loss of the counts that the briefs leave open."""
    if not counts_elements(network):
        return given, 0.0
    counts = (clean[..., EMPTY] == 0).sum(dim=1).clamp(min=1)
    losses = cross_entropy(_logits(network, canvas, clean, given), counts - 1, reduction="none")
    return _closed(clean, given), _LOSS_WEIGHT * (losses * _is_open(given)).mean()


def with_drawn_count(
    network: DualPathDiT, canvas: EncodedCanvas, values: SlotBatch, given: MaskBatch, lots: Float[Tensor, "batch"]
) -> tuple[SlotBatch, MaskBatch]:
    """An open brief's slots past its count become given as empty. `lots` are uniform between 0 and 1."""
    if not counts_elements(network):
        return values, given
    # Counting the slots at which the cumulative probability is still at most the lot gives the last real slot.
    last = (_logits(network, canvas, values, given).softmax(dim=1).cumsum(dim=1) <= lots[:, None]).sum(dim=1)
    is_empty = (torch.arange(values.shape[1], device=values.device) > last[:, None]) & _is_open(given)[:, None]
    values = values.clone()
    values[..., EMPTY] = values[..., EMPTY].masked_fill(is_empty, 1)
    return values, _closed(values, given)
