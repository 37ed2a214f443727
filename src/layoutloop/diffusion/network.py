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
from layoutloop.diffusion.noise import alpha_bars, levels
from layoutloop.diffusion.relation_injection import EncodedRelations, RelationInjection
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
        # Faint, since colour has three times the pixels, and says far less about where boxes may go.
        self.colour_gain = 0.1 if "faint_colour" in config.additions else 1.0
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
        self.summary = nn.Linear(4 + ("aspect_ratio" in config.additions), config.layout_width)

    def forward(self, pictures: UInt8[Tensor, "batch 4 h w"], summaries: Float[Tensor, "batch 5"]) -> EncodedCanvas:
        patches = rearrange(pictures, "b c (h p) (w q) -> b (h w) c (p q)", p=self.patch_size, q=self.patch_size)
        patches = patches / 127.5 - 1
        embedded = self.colour_gain * self.colour(patches[:, :, :3].flatten(2)) + self.saliency(patches[:, :, 3])
        tokens = self.blocks(embedded + self.position)
        pooled = self.pooled(self.across_tokens(tokens.mT).flatten(1))
        condition = pooled + self.saliency_box(self.summary(3 * summaries[:, : self.summary.in_features]))
        return EncodedCanvas(tokens, condition, pictures[:, 3:] / 127.5 - 1)


def stream(config: Network, width: int, updated: bool = True) -> Stream:
    return Stream(width, config.layout_width, config.attention_width, config.feed_forward, updated)


def branch(config: Network, context_width: int) -> nn.ModuleList:
    return nn.ModuleList(
        JointBlock(
            stream(config, config.layout_width), stream(config, context_width, depth < config.depth), config.heads
        )
        for depth in range(1, config.depth + 1)
    )


class DualPathDiT(nn.Module):
    """The paper's network, without our additions."""

    def __init__(self, config: Network, classes: int, slots: int) -> None:
        super().__init__()
        self.sizes, width = config, config.layout_width
        self.image_encoder = ImageEncoder(config)
        self._add_layout_encoder(classes)
        # The mask branch gets the given values as well as M_P: a 0/1 mask alone could not tell it a size.
        self.mask_entries = nn.Linear(2 * (classes + 4), width)
        # Shared by both, so that attention can pair a slot with its constraints.
        self.slot = nn.Parameter(0.5 * torch.randn(slots, width))
        self.time = feed_forward(width, width)
        self._add_branches()
        self.final_modulation = Modulation(width, width, 2)
        self.final = nn.Linear(width, classes + 4)
        nn.init.zeros_(self.final.weight)
        nn.init.zeros_(self.final.bias)
        self.schedule = nn.Buffer(alpha_bars().clone(), persistent=False)
        self.relation_injection: RelationInjection | None = None

    def _add_layout_encoder(self, classes: int) -> None:
        width = self.sizes.layout_width
        self.layout_class, self.layout_geometry = nn.Linear(classes, width), nn.Linear(4, width)

    def _add_branches(self) -> None:
        sizes = self.sizes
        self.image_branch, self.mask_branch = branch(sizes, sizes.image_width), branch(sizes, sizes.layout_width)

    def add_relation_injection(self) -> None:
        self.relation_injection = RelationInjection(self.sizes).to(self.schedule.device)

    def forward(
        self,
        noisy: SlotBatch,
        timesteps: Int[Tensor, "batch"],
        canvas: EncodedCanvas,
        values: SlotBatch,
        given: MaskBatch,
        relations: EncodedRelations | None = None,
    ) -> SlotBatch:
        """Predicts the noise, and returns the clean slots that follow from it (Eq. 7)."""
        condition = self.condition(canvas, timesteps)
        layout = self.layout_class(noisy[..., :-4]) + self.layout_geometry(noisy[..., -4:]) + self.slot
        if relations is not None:
            layout = layout + relations.thirds
        layout = self.interact(layout, canvas.tokens, self.encode_mask(values, given), condition, relations)
        signal, noise = levels(timesteps, self.schedule)
        return (noisy - noise * self.output(layout, condition)) / signal

    def condition(self, canvas: EncodedCanvas, timesteps: Int[Tensor, "batch"]) -> Condition:
        return canvas.condition + self.time(timestep_embedding(timesteps, self.sizes.layout_width))

    def encode_mask(self, values: SlotBatch, given: MaskBatch) -> Tokens:
        return self.mask_entries(torch.cat([values * given, given], dim=-1)) + self.slot[: values.shape[1]]

    def interact(
        self, layout: Tokens, image: Tokens, mask: Tokens, condition: Condition, relations: EncodedRelations | None
    ) -> Tokens:
        """Two parallel branches, whose layout tokens are summed."""
        with_image = with_mask = layout
        for depth in range(self.sizes.depth):
            bias = None if relations is None else relations.bias[depth]
            with_image, image = self.image_branch[depth](with_image, image, condition)
            with_mask, mask = self.mask_branch[depth](with_mask, mask, condition, bias)
        return with_image + with_mask

    def output(self, layout: Tokens, condition: Condition) -> SlotBatch:
        with torch.autocast(layout.device.type, enabled=False):
            return self.final(modulated(layout.float(), *self.final_modulation.split(condition.float())))
