"""The dual-path MM-DiT of UniLayDiff 3.3: one branch joins layout and picture, the other layout and constraints."""

import math
from typing import NamedTuple

import torch
from einops import rearrange
from jaxtyping import Bool, Float, Int, UInt8
from torch import Tensor, nn

from layoutloop.diffusion.blocks import (
    Condition,
    EncoderBlock,
    JointBlock,
    Modulation,
    Stream,
    Tokens,
    feed_forward,
    modulated,
)
from layoutloop.diffusion.codec import EMPTY
from layoutloop.diffusion.features import (
    FOURIER_FEATURES,
    SALIENCY_SAMPLES,
    PairwiseMessages,
    fourier_features,
    offsets,
    sample_saliency,
)
from layoutloop.diffusion.noise import alpha_bars, levels
from layoutloop.diffusion.relation_injection import EncodedRelations, RelationInjection, compare
from layoutloop.params.diffusion import Network

SlotBatch = Float[Tensor, "batch slots channels"]
MaskBatch = Bool[Tensor, "batch slots channels"]

_MAX_PERIOD = 10_000


def timestep_embedding(timesteps: Int[Tensor, "batch"], width: int) -> Float[Tensor, "batch width"]:
    """Sines, then cosines, at frequencies that fall geometrically from 1. An odd width ends in a zero."""
    count = width // 2
    ranks = torch.arange(count, dtype=torch.float32, device=timesteps.device)
    frequencies = (-math.log(_MAX_PERIOD) * ranks / (count - 1)).exp()
    angles = timesteps[:, None].float() * frequencies
    return nn.functional.pad(torch.cat([angles.sin(), angles.cos()], dim=-1), (0, width % 2))


class EncodedCanvas(NamedTuple):
    """F_I, and the canvas's part of F_cond. Neither depends on the noise, so sampling computes them once."""

    tokens: Tokens
    condition: Condition
    saliency: Float[Tensor, "batch 1 height width"]


class ImageEncoder(nn.Module):
    def __init__(self, config: Network) -> None:
        super().__init__()
        self.patch_size, width = config.patch_size, config.image_width
        patches = (config.picture_height // config.patch_size) * (config.picture_width // config.patch_size)
        self.colour = nn.Linear(3 * config.patch_size**2, width)
        self.saliency = nn.Linear(config.patch_size**2, width)
        self.position = nn.Parameter(0.5 * torch.randn(patches, width))
        self.blocks = nn.Sequential(
            *(
                EncoderBlock(width, config.attention_width, config.encoder_feed_forward, config.heads)
                for _ in range(config.encoder_depth)
            ),
            nn.LayerNorm(width),
        )
        self.across_tokens = nn.Linear(patches, 4)
        self.pooled = nn.Linear(4 * width, config.layout_width)
        self.saliency_box = feed_forward(config.layout_width, config.layout_width)
        self.summary = nn.Linear(5, config.layout_width)

    def forward(self, pictures: UInt8[Tensor, "batch 4 h w"], summaries: Float[Tensor, "batch 5"]) -> EncodedCanvas:
        patches = rearrange(pictures, "b c (h p) (w q) -> b (h w) c (p q)", p=self.patch_size, q=self.patch_size)
        patches = patches / 127.5 - 1
        # Colour starts faint: it has three times the pixels, and says far less about where boxes may go.
        embedded = 0.1 * self.colour(patches[:, :, :3].flatten(2)) + self.saliency(patches[:, :, 3])
        tokens = self.blocks(embedded + self.position)
        pooled = self.pooled(self.across_tokens(tokens.mT).flatten(1))
        condition = pooled + self.saliency_box(self.summary(3 * summaries))
        return EncodedCanvas(tokens, condition, pictures[:, 3:] / 127.5 - 1)


def _branch(config: Network, context_width: int) -> nn.ModuleList:
    def stream(width: int, updated: bool) -> Stream:
        return Stream(width, config.layout_width, config.attention_width, config.feed_forward, updated)

    return nn.ModuleList(
        JointBlock(stream(config.layout_width, True), stream(context_width, depth < config.depth), config.heads)
        for depth in range(1, config.depth + 1)
    )


class DualPathDiT(nn.Module):
    """Estimates the clean slots. The branches are summed after every block, so each builds on the other's work."""

    def __init__(self, config: Network, classes: int, slots: int) -> None:
        super().__init__()
        width = self.width = config.layout_width
        self.image_encoder = ImageEncoder(config)
        self.layout_class, self.layout_geometry = nn.Linear(classes, width), nn.Linear(FOURIER_FEATURES, width)
        self.layout_probes, self.layout_locks = nn.Linear(SALIENCY_SAMPLES, width), nn.Linear(4, width, bias=False)
        # The mask branch gets the given values as well as M_P: a 0/1 mask alone could not tell it a size.
        self.mask_entries = nn.Linear(2 * (classes + 4), width)
        # Shared by both, so that attention can pair a slot with its constraints.
        self.slot = nn.Parameter(0.5 * torch.randn(slots, width))
        self.time = feed_forward(width, width)
        self.neighbours = nn.ModuleList(PairwiseMessages(width, config.pair_width) for _ in range(config.depth))
        self.image_branch, self.mask_branch = _branch(config, config.image_width), _branch(config, width)
        self.final_modulation = Modulation(width, width, 2)
        self.final = nn.Linear(width, classes + 4)
        nn.init.zeros_(self.final.weight)
        nn.init.zeros_(self.final.bias)
        self.sizes, self.schedule = config, nn.Buffer(alpha_bars().clone(), persistent=False)
        self.relation_injection: RelationInjection | None = None

    def add_relation_injection(self) -> None:
        sizes = self.sizes
        injection = RelationInjection(sizes.depth, sizes.heads, sizes.layout_width, sizes.pair_width)
        self.relation_injection = injection.to(self.schedule.device)

    def forward(
        self,
        noisy: SlotBatch,
        timesteps: Int[Tensor, "batch"],
        canvas: EncodedCanvas,
        values: SlotBatch,
        given: MaskBatch,
        relations: EncodedRelations | None = None,
    ) -> SlotBatch:
        signal, noise = levels(timesteps, self.schedule)
        # The log-likelihood of each class, given only its own noisy channel.
        evidence = torch.where(given, 100 * values, signal * noisy / noise**2)[..., :-4]
        classes, geometry = evidence.softmax(dim=-1), torch.where(given, values, noisy)[..., -4:]
        condition = canvas.condition + self.time(timestep_embedding(timesteps, self.width))
        layout = self.layout_class(3 * classes) + self.layout_geometry(fourier_features(geometry)) + self.slot
        layout = (
            layout
            + self.layout_probes(sample_saliency(canvas.saliency, geometry))
            + self.layout_locks(2.0 * given[..., -4:])
        )
        image, mask = canvas.tokens, self.mask_entries(torch.cat([values * given, given], dim=-1)) + self.slot
        pair_offsets = offsets(geometry, noise)
        others = (1 - classes[:, None, :, EMPTY]) * (1 - torch.eye(noisy.shape[1], device=noisy.device))
        if relations is not None:
            layout, compared = layout + relations.thirds, compare(geometry)
        for depth, neighbours in enumerate(self.neighbours):
            layout, bias = layout + neighbours(layout, pair_offsets, others), None
            if relations is not None and self.relation_injection is not None:
                bias = relations.bias[depth]
                layout = layout + self.relation_injection.messages[depth](layout, compared, relations.kinds)
            from_image, image = self.image_branch[depth](layout, image, condition)
            from_mask, mask = self.mask_branch[depth](layout, mask, condition, bias)
            layout = from_image + from_mask - layout
        with torch.autocast(noisy.device.type, enabled=False):
            output = self.final(modulated(layout.float(), *self.final_modulation.split(condition.float())))
        # What follows from the noise level is computed, not learned: at low noise, classes and empty slots would
        # otherwise make up most of the loss. The network gives the prior over classes and the boxes' velocity.
        classes = (output[..., :-4] + evidence).softmax(dim=-1)
        boxes = (1 - classes[..., EMPTY, None]) * (signal * noisy[..., -4:] - noise * output[..., -4:])
        return torch.where(given, values, torch.cat([classes, boxes], dim=-1))
