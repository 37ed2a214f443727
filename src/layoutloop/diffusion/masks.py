"""The training tasks (UniLayDiff Table C) as M_P and M_R."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from layoutloop.diffusion.codec import EMPTY, slot_edges
from layoutloop.diffusion.network import MaskBatch, SlotBatch
from layoutloop.diffusion.relation_injection import RelationBatch
from layoutloop.layout.relations import CONVERSE, POSITIONS, SIZES, relation_matrix, sample_candidates

_OPEN_SHARE_OF_MIXED, _WITHOUT_TRAITS = 0.25, 0.08
_CONVERSE_CODES = np.array(
    [
        [0, *(names.index(CONVERSE[name]) + 1 for name in names), *[0] * (len(POSITIONS) - len(names))]
        for names in (SIZES, POSITIONS)
    ]
)


def arrange(slots: SlotBatch, traits: Tensor, tasks: Sequence[str]) -> tuple[SlotBatch, MaskBatch, Tensor]:
    """Puts the elements in the slots that a brief would give them, and makes each task's M_P.

    Locked elements come first, then the other listed ones, then the rest. Each part is sorted by label with ties at
    random, so that a slot says nothing of position. Only a listed element has its traits, and in some rows none has.
    """

    def among(*names: str) -> Tensor:
        return torch.tensor([task in names for task in tasks])[:, None]

    def some(most: float) -> Tensor:
        return real & (torch.rand(real.shape) < most * torch.rand(len(slots), 1))

    classes = slots[..., :-4].argmax(dim=-1)
    real, mixed = classes != EMPTY, among("mixed")
    lots = torch.rand(real.shape).masked_fill(~real, 2)
    # Half of the completions get one element, however full the layout: few given must not come to mean few in all.
    kept = (lots == lots.amin(dim=1, keepdim=True)) | some(0.6) & (torch.rand(len(slots), 1) < 0.5)
    locked = among("completion") & kept | mixed & some(0.4)
    sized = locked | among("cs_to_p") & real | mixed & some(1.5)
    closed = among("c_to_sp", "cs_to_p", "relation") | mixed & (torch.rand(len(slots), 1) > _OPEN_SHARE_OF_MIXED)
    named = sized | closed | mixed & some(1)

    given = torch.cat([named[..., None].expand_as(slots[..., :-4]), torch.stack([locked, locked, sized, sized], 2)], 2)
    part = (~locked).long() + ~named + 2 * ~real
    order = (classes + torch.rand(real.shape) + slots.shape[-1] * part).argsort(dim=1)[..., None]
    if traits.shape[-1]:
        traits = traits * (named & (torch.rand(len(slots), 1) > _WITHOUT_TRAITS))[..., None]
    slots, given, traits = (part.take_along_dim(order, dim=1) for part in (slots, given, traits))
    return slots, given, traits


def draw_relations(slots: SlotBatch, shares: NDArray[np.float64], rng: np.random.Generator) -> RelationBatch:
    """M_R with that share of each arranged layout's true relations, and with none where the share is 0."""
    true = relation_matrix(slot_edges(slots).numpy())
    drawn, counts = np.zeros_like(true), (slots[..., EMPTY] == 0).sum(dim=1).tolist()
    for row in np.flatnonzero(shares):
        seen_from, seen, channel = sample_candidates(counts[row], shares[row], rng).T
        codes = drawn[row, seen_from, seen, channel] = true[row, seen_from, seen, channel]
        drawn[row, seen, seen_from, channel] = _CONVERSE_CODES[channel, codes] * (seen_from > 0)
    return torch.from_numpy(drawn)
