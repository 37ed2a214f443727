"""What a slot sees of its surroundings: the other boxes, and the saliency map around it.

The paper has neither. Attention alone needs a far longer training to find out that two boxes collide.
"""

import torch
from einops import rearrange
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import grid_sample, layer_norm, silu

from layoutloop.diffusion.blocks import Tokens

Geometry = Float[Tensor, "batch slots 4"]
Offsets = Float[Tensor, "batch slots slots offsets"]

_OCTAVES = 4
_SAMPLES_ACROSS = 4
FOURIER_FEATURES = 8 * (1 + 2 * _OCTAVES)
SALIENCY_SAMPLES = _SAMPLES_ACROSS**2
_OFFSETS = 20


def _lines(geometry: Geometry) -> tuple[Tensor, Tensor, Tensor]:
    centre, half = geometry[..., :2], (geometry[..., 2:] + 1) / 2
    return centre - half, centre, centre + half


def fourier_features(geometry: Geometry) -> Float[Tensor, "batch slots waves"]:
    """Centres, sizes and edges, each with sines and cosines: a gap of 1% of the canvas is then a large difference."""
    start, _, end = _lines(geometry)
    lines = torch.cat([geometry, start, end], dim=-1)
    angles = (lines[..., None] * 2 ** torch.arange(1, _OCTAVES + 1, device=lines.device)).flatten(-2)
    return torch.cat([3 * lines, angles.sin() / 2, angles.cos() / 2], dim=-1)


def sample_saliency(
    saliency: Float[Tensor, "batch 1 height width"], geometry: Geometry
) -> Float[Tensor, "batch slots probes"]:
    """The map on a grid over each box and a margin around it. Off the canvas it reads 0, and on free ground -1."""
    steps = torch.linspace(-1, 1, _SAMPLES_ACROSS, device=geometry.device)
    reach = (geometry[..., None, 2:] + 1).clamp(min=0) / 2 + 0.1
    return grid_sample(
        saliency, geometry[..., None, :2] + reach * torch.cartesian_prod(steps, steps), align_corners=False
    )[:, 0]


def offsets(geometry: Geometry, noise_level: Float[Tensor, "batch 1 1"]) -> Offsets:
    """Between like lines and between facing edges of each pair: at the scale of the noise, and at that of a box."""
    start, centre, end = _lines(geometry)
    own, other = (
        torch.cat([start, centre, end, start, end], dim=-1),
        torch.cat([start, centre, end, end, start], dim=-1),
    )
    distances = own[:, :, None] - other[:, None]
    return torch.cat([distances / (3 * noise_level[..., None] + 0.01), distances / 0.25], dim=-1).tanh()


class PairwiseMessages(nn.Module):
    """Each slot sums a message from every other real one, made from both slots and their offsets."""

    def __init__(self, width: int, pair_width: int) -> None:
        super().__init__()
        self.from_offsets, self.from_slots = (
            nn.Linear(_OFFSETS, pair_width, bias=False),
            nn.Linear(width, 2 * pair_width),
        )
        self.out = nn.Linear(pair_width, width)
        nn.init.normal_(self.from_offsets.weight, std=0.5)

    def forward(self, layout: Tokens, pair_offsets: Offsets, weights: Float[Tensor, "batch slots slots"]) -> Tokens:
        own, other = self.from_slots(layer_norm(layout, layout.shape[-1:])).chunk(2, dim=-1)
        messages = silu(self.from_offsets(pair_offsets).add_(own[:, :, None]).add_(other[:, None]))
        return self.out((messages * rearrange(weights, "b i j -> b i j 1")).sum(dim=2))
