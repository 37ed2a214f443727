"""The auxiliary losses of UniLayDiff's fine-tuning. Each gives a value for each layout of a batch."""

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.nn.functional import cross_entropy

Boxes = Float[Tensor, "batch slots 4"]
Chosen = Bool[Tensor, "batch slots"]
Losses = Float[Tensor, "batch"]

_STABILITY = 1e-6
_THINNEST = 1e-3
_AREA_AS_LENGTH = 0.1


def _areas(edges: Boxes) -> Float[Tensor, "batch slots"]:
    return (edges[..., 2:] - edges[..., :2]).clamp(min=_THINNEST).prod(dim=-1)


def _mean_over(values: Tensor, counted: Tensor) -> Losses:
    return (values * counted).flatten(1).sum(dim=1) / counted.flatten(1).sum(dim=1).clamp(min=1)


def size_logits(log_ratios: Tensor, margin: float, temperature: float) -> Tensor:
    """Eq. 8, for smaller, equal and larger. The largest of them changes where the ratio leaves the margin."""
    return torch.stack([-log_ratios - margin, margin - log_ratios.abs(), log_ratios - margin], dim=1) / temperature


def relation_loss(edges: Boxes, sizes: Int[Tensor, "batch slots slots"], margin: float, temperature: float) -> Losses:
    """L_rel, over the size relations that are given."""
    log_areas = _areas(edges).log()
    logits = size_logits(log_areas[:, None] - log_areas[:, :, None], margin, temperature)
    return _mean_over(cross_entropy(logits, (sizes - 1).clamp(min=0), reduction="none"), sizes > 0)


def content_loss(edges: Boxes, real: Chosen, saliency: Float[Tensor, "batch height width"], sharpness: float) -> Losses:
    """L_ctn, Eq. 9 and 10. The masks are in pixels: in shares of the canvas they would be nearly flat."""

    def soft_span(start: Tensor, end: Tensor, pixels: int) -> Tensor:
        centres = torch.arange(pixels, device=edges.device) + 0.5
        rise, fall = centres - pixels * start[..., None], pixels * end[..., None] - centres
        return (sharpness * rise).sigmoid() * (sharpness * fall).sigmoid()

    left, top, right, bottom = edges.unbind(dim=-1)
    rows, columns = soft_span(top, bottom, saliency.shape[1]), soft_span(left, right, saliency.shape[2])
    covered = ((rows @ saliency) * columns).sum(dim=-1)
    return (real * covered / (rows.sum(dim=-1) * columns.sum(dim=-1) + _STABILITY)).sum(dim=1)


def layout_loss(edges: Boxes, underlays: Chosen, foreground: Chosen) -> Losses:
    """L_lyt, Eq. 12 and 13: one minus UndL. It is 0 without an underlay, or without anything to put on it."""
    own, other = edges[:, :, None], edges[:, None]
    shared = torch.minimum(own[..., 2:], other[..., 2:]) - torch.maximum(own[..., :2], other[..., :2])
    coverage = (shared.clamp(min=0).prod(dim=-1) / _areas(edges)[:, None] * foreground[:, None]).amax(dim=2)
    return _mean_over(1 - coverage, underlays & foreground.any(dim=1, keepdim=True))


def shortfall_loss(pushes: Float[Tensor, "batch slots slots 3"], relations: Tensor) -> Losses:
    """Ours: L_rel leaves position out, and counts only once the noise is too low to rearrange anything."""
    lengths = pushes[..., :2].abs().sum(dim=(1, 2, 3)) + _AREA_AS_LENGTH * pushes[..., 2].abs().sum(dim=(1, 2))
    return lengths / (relations > 0).sum(dim=(1, 2, 3)).clamp(min=1).sqrt()
