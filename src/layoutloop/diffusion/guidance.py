"""Ours: how far estimated boxes are from their relations, for a loss in fine-tuning and for nudges in sampling."""

import math

import torch
from jaxtyping import Float
from torch import Tensor

from layoutloop.diffusion.codec import slot_edges
from layoutloop.diffusion.network import MaskBatch, SlotBatch
from layoutloop.diffusion.relation_injection import RelationBatch
from layoutloop.layout.relations import POSITION, SAME_SIZE, SIZE

Pushes = Float[Tensor, "batch slots slots 3"]

_CLEARANCE, _AREA_CLEARANCE, _THINNEST = 0.01, 0.05, 0.02
_LESS, _MORE = (math.log(ratio) for ratio in SAME_SIZE)
# By a relation's code, 0 being unknown.
_LOG_RATIOS = ((-math.inf, math.inf), (-math.inf, _LESS), (_LESS, _MORE), (_MORE, math.inf))
_THIRDS = ((-math.inf, math.inf), (-math.inf, 1 / 3), (1 / 3, 2 / 3), (2 / 3, math.inf))
_PASSES = 2
# Below this timestep the boxes have settled, and a nudge would only spoil their alignment.
_LAST_STEERED = 10
# Above this one, estimates overlap only because each is the mean of several places.
_FIRST_PARTED = 150


def _outside(values: Tensor, bands: tuple[tuple[float, float], ...], codes: Tensor, clearance: float) -> Tensor:
    least, most = values.new_tensor(bands)[codes].unbind(dim=-1)
    return values - values.clamp(least + clearance, most - clearance)


def pushes(slots: SlotBatch, relations: RelationBatch) -> Pushes:
    """[i, j] is i's half of the move right, move down and growth in log area that would mend its relation to j.

    The diagonal has the move into its third of the canvas.
    """
    start, end = slot_edges(slots).chunk(2, dim=-1)
    past, short = start[:, :, None] - end[:, None], start[:, None] - end[:, :, None]
    left, above, right, below, overlaps = (relations[:, 1:, 1:, POSITION] == code for code in range(1, 6))
    is_before, is_after = torch.stack([left, above], dim=-1), torch.stack([right, below], dim=-1)
    shares = torch.stack([overlaps, overlaps | left | right], dim=-1)
    moves = (
        is_before * (_CLEARANCE - past).relu()
        - is_after * (_CLEARANCE - short).relu()
        + shares * ((_CLEARANCE + short).relu() - (_CLEARANCE + past).relu())
    ) / 2
    astray = _outside((start[..., 1] + end[..., 1]) / 2, _THIRDS, relations[:, 0, 1:, POSITION], _CLEARANCE)
    log_areas = (end - start).clamp(min=_THINNEST).log().sum(dim=-1)
    ratios = log_areas[:, None] - log_areas[:, :, None]
    growth = _outside(ratios, _LOG_RATIOS, relations[:, 1:, 1:, SIZE], _AREA_CLEARANCE) / 2
    return torch.stack([moves[..., 0], moves[..., 1] - astray.diag_embed(), growth], dim=-1)


def apply_guidance(slots: SlotBatch, given: MaskBatch, relations: RelationBatch, strength: float) -> SlotBatch:
    """The true layout meets its relations, so an estimate that is nudged towards them comes nearer to it."""
    for _ in range(_PASSES):
        each = pushes(slots, relations)
        total = strength * each.sum(dim=2) / (each != 0).sum(dim=2).clamp(min=1).sqrt()
        centres, sides = slots[..., -4:-2] + 2 * total[..., :2], (slots[..., -2:] + 1) * (total[..., 2:] / 2).exp() - 1
        slots = torch.where(given, slots, torch.cat([slots[..., :-4], centres, sides], dim=-1))
    return slots


def resolve_overlaps(
    slots: SlotBatch, given: MaskBatch, relations: RelationBatch, apart: Tensor, strength: float
) -> SlotBatch:
    """Overlapping boxes take the nearest way apart, unless a relation says where they stand.

    `apart` marks, for each layout, the pairs of classes that count.
    """
    start, end = slot_edges(slots).chunk(2, dim=-1)
    forth, back = end[:, None] - start[:, :, None], end[:, :, None] - start[:, None]
    depths = torch.minimum(forth, back).relu()
    classes, is_locked = slots[..., :-4].argmax(dim=-1), given[..., -4]
    rows = torch.arange(len(slots), device=slots.device)[:, None, None]
    pairs = apart[rows, classes[:, :, None], classes[:, None]] & (relations[:, 1:, 1:, POSITION] == 0)
    shares = pairs * (1 + is_locked[:, None]) / 2
    moves = shares[..., None] * (back - forth).sign() * depths * (depths == depths.amin(dim=-1, keepdim=True))
    centres = slots[..., -4:-2] + 2 * strength * moves.sum(dim=2)
    return torch.where(given, slots, torch.cat([slots[..., :-4], centres, slots[..., -2:]], dim=-1))


def steered(
    estimate: SlotBatch,
    timesteps: Tensor,
    given: MaskBatch,
    relations: RelationBatch,
    apart: Tensor,
    strength: float,
    *,
    has_relations: bool = True,
) -> SlotBatch:
    """With the nudges that suit its timestep."""
    now = timesteps[:, None, None]
    nudged = apply_guidance(estimate, given, relations, strength) if has_relations else estimate
    nudged = torch.where(now < _FIRST_PARTED, resolve_overlaps(nudged, given, relations, apart, strength), nudged)
    return torch.where(now > _LAST_STEERED, nudged, estimate)
