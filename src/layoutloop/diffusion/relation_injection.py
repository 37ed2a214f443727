"""The relation injection of UniLayDiff 3.4. All of it starts at zero, and adds nothing for an unknown relation."""

from typing import NamedTuple

import torch
from einops import rearrange
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import layer_norm, one_hot, silu

from layoutloop.diffusion.blocks import Tokens
from layoutloop.diffusion.features import Geometry
from layoutloop.layout.relations import POSITION, POSITIONS, SIZE, SIZES, THIRDS
from layoutloop.params.diffusion import Network

RelationBatch = Int[Tensor, "batch slots+1 slots+1 2"]

_KINDS = len(SIZES) + len(POSITIONS) + len(THIRDS)
_COMPARED = 12


class EncodedRelations(NamedTuple):
    """What follows from M_R alone, so that sampling computes it once. `kinds` has each slot's third on its diagonal."""

    thirds: Tokens
    bias: Float[Tensor, "depth batch heads 2*slots 2*slots"]
    kinds: Float[Tensor, "batch slots slots kinds"]

    def of_first(self, slots: int) -> "EncodedRelations":
        bias = self.bias.unflatten(-1, (2, -1)).unflatten(-3, (2, -1))[..., :slots, :, :slots]
        return EncodedRelations(self.thirds[:, :slots], bias.flatten(-2).flatten(-3, -2), self.kinds[:, :slots, :slots])


def _from_zero(codes: int, width: int) -> nn.Embedding:
    embedding = nn.Embedding(codes + 1, width, padding_idx=0)
    nn.init.zeros_(embedding.weight)
    return embedding


def compare(geometry: Geometry) -> Float[Tensor, "batch slots slots compared"]:
    """For each pair: the offsets of their centres and sizes, the gaps between them, and the slot's own box."""
    own, other = geometry[:, :, None], geometry[:, None]
    offsets, reach = other - own, (own[..., 2:] + other[..., 2:] + 2) / 2
    gaps = torch.cat([offsets[..., :2] - reach, -offsets[..., :2] - reach], dim=-1)
    return torch.cat([2 * offsets, (3 * gaps).tanh(), 2 * own.expand_as(offsets)], dim=-1)


class RelationMessages(nn.Module):
    """Ours: each slot hears what its relations ask, and how its box stands to the other one now.

    A bias only says where to attend. A small model does not learn from that which way to move.
    """

    def __init__(self, width: int, pair_width: int) -> None:
        super().__init__()
        self.from_pair, self.from_slots = nn.Linear(_KINDS + _COMPARED, pair_width), nn.Linear(width, 2 * pair_width)
        self.gate, self.out = nn.Linear(_KINDS, pair_width, bias=False), nn.Linear(pair_width, width, bias=False)
        nn.init.normal_(self.gate.weight)
        nn.init.zeros_(self.out.weight)

    def forward(self, layout: Tokens, compared: Tensor, kinds: Tensor) -> Tokens:
        own, other = self.from_slots(layer_norm(layout, layout.shape[-1:])).chunk(2, dim=-1)
        pairs = self.from_pair(torch.cat([3 * kinds, compared], dim=-1)).add_(own[:, :, None]).add_(other[:, None])
        heard = (silu(pairs) * self.gate(kinds)).sum(dim=2)
        return self.out(heard * kinds.sum(dim=(2, 3)).clamp(min=1).rsqrt()[..., None])


class RelationInjection(nn.Module):
    def __init__(self, config: Network) -> None:
        super().__init__()
        self.depth, width = config.depth, config.layout_width
        self.thirds = _from_zero(len(THIRDS), width)
        # For each block and head, one bias among the layout's tokens and one among the mask's.
        self.sizes, self.positions = (
            _from_zero(len(names), 2 * self.depth * config.heads) for names in (SIZES, POSITIONS)
        )
        count = self.depth if "messages" in config.additions else 0
        self.messages = nn.ModuleList(RelationMessages(width, config.pair_width) for _ in range(count))

    def forward(self, relations: RelationBatch) -> EncodedRelations:
        thirds, sizes, positions = (
            relations[:, 0, 1:, POSITION],
            *(relations[:, 1:, 1:, kind] for kind in (SIZE, POSITION)),
        )
        coded = ((sizes, SIZES), (positions, POSITIONS), (thirds.diag_embed(), THIRDS))
        kinds = torch.cat([one_hot(codes, len(names) + 1)[..., 1:] for codes, names in coded], dim=-1)
        return EncodedRelations(self.thirds(thirds), self._bias(sizes, positions), kinds.float())

    def _bias(self, sizes: Tensor, positions: Tensor) -> Tensor:
        """Eq. 6: block-diagonal, so that it never reaches from one modality to the other."""
        blocks = self.sizes(sizes) + self.positions(positions)
        layout, mask = rearrange(blocks, "b i j (m d h) -> m d b h i j", m=2, d=self.depth)
        return self._joined(layout, mask)

    @staticmethod
    def _joined(layout: Tensor, mask: Tensor) -> Tensor:
        nothing = torch.zeros_like(layout)
        return torch.cat([torch.cat([layout, nothing], dim=-1), torch.cat([nothing, mask], dim=-1)], dim=-2)
