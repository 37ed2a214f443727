"""The dual-path MM-DiT of UniLayDiff 3.3: one branch joins layout and picture, the other layout and constraints."""

import math
from typing import NamedTuple

import torch
from einops import rearrange
from jaxtyping import Bool, Float, Int, UInt8
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad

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
    Geometry,
    PairwiseMessages,
    fourier_features,
    offsets,
    sample_saliency,
)
from layoutloop.diffusion.noise import Level, alpha_bars, levels
from layoutloop.diffusion.relation_injection import EncodedRelations, RelationInjection, compare
from layoutloop.diffusion.traits import TRAITS
from layoutloop.params.diffusion import Network

SlotBatch = Float[Tensor, "batch slots channels"]
MaskBatch = Bool[Tensor, "batch slots channels"]
SlotTable = Float[Tensor, "slots width"]

_MAX_PERIOD = 10_000
# A logit that softmax takes to 0.
_NEVER = -1e9
_USUAL_COUNT = 6


def timestep_embedding(timesteps: Int[Tensor, "batch"], width: int) -> Float[Tensor, "batch width"]:
    """Sines, then cosines, at frequencies that fall geometrically from 1. An odd width ends in a zero."""
    count = width // 2
    ranks = torch.arange(count, dtype=torch.float32, device=timesteps.device)
    frequencies = (-math.log(_MAX_PERIOD) * ranks / (count - 1)).exp()
    angles = timesteps[:, None].float() * frequencies
    return pad(torch.cat([angles.sin(), angles.cos()], dim=-1), (0, width % 2))


class EncodedCanvas(NamedTuple):
    """F_I, and the canvas's part of F_cond. Neither depends on the noise, so sampling computes them once.

    `traits` are those of the element in each slot.
    """

    tokens: Tokens
    condition: Condition
    saliency: Float[Tensor, "batch 1 height width"]
    traits: Float[Tensor, "batch slots traits"] | None = None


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

    def forward(
        self, pictures: UInt8[Tensor, "batch 4 h w"], summaries: Float[Tensor, "batch 5"], traits: Tensor | None = None
    ) -> EncodedCanvas:
        patches = rearrange(pictures, "b c (h p) (w q) -> b (h w) c (p q)", p=self.patch_size, q=self.patch_size)
        patches = patches / 127.5 - 1
        embedded = self.colour_gain * self.colour(patches[:, :, :3].flatten(2)) + self.saliency(patches[:, :, 3])
        tokens = self.blocks(embedded + self.position)
        pooled = self.pooled(self.across_tokens(tokens.mT).flatten(1))
        condition = pooled + self.saliency_box(self.summary(3 * summaries[:, : self.summary.in_features]))
        return EncodedCanvas(tokens, condition, pictures[:, 3:] / 127.5 - 1, traits)


def stream(config: Network, width: int, updated: bool = True) -> Stream:
    return Stream(width, config.layout_width, config.attention_width, config.feed_forward, updated)


def branch(config: Network, context_width: int) -> nn.ModuleList:
    return nn.ModuleList(
        JointBlock(
            stream(config, config.layout_width), stream(config, context_width, depth < config.depth), config.heads
        )
        for depth in range(1, config.depth + 1)
    )


def is_given_empty(values: SlotBatch, given: MaskBatch) -> Bool[Tensor, "batch slots"]:
    return given[..., EMPTY] & (values[..., EMPTY] > 0)


class ElementCounter(nn.Module):
    """A count is known by the embedding of its last slot, so a model that gets more slots needs nothing new here."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.of_listed, self.query = feed_forward(width, width), feed_forward(width, width)
        self.to_condition = nn.Linear(width, width)

    def embed(self, counts: Int[Tensor, "batch"], slots: SlotTable) -> Float[Tensor, "batch width"]:
        return self.to_condition(slots[counts - 1])

    def forward(
        self, canvas: EncodedCanvas, mask: Tokens, is_listed: Bool[Tensor, "batch slots"], slots: SlotTable
    ) -> Float[Tensor, "batch slots"]:
        """The logits of 1, 2, 3 and more elements, of which there are at least as many as the brief lists."""
        summary = canvas.condition + (self.of_listed(mask) * is_listed[..., None]).sum(dim=1)
        logits = (self.query(layer_norm(summary, summary.shape[-1:])) @ slots.T).float()
        counts = torch.arange(1, len(slots) + 1, device=slots.device)
        return logits.masked_fill(counts < is_listed.sum(dim=1, keepdim=True), -torch.inf)


class TraitEncoder(nn.Module):
    """It starts at zero, so a model that gains it has lost nothing."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(TRAITS, 3 * width), nn.SiLU(), nn.Linear(3 * width, 2 * width), nn.SiLU())
        self.direct, self.to_slot = nn.Linear(TRAITS, width, bias=False), nn.Linear(2 * width, width, bias=False)
        self.to_condition = nn.Linear(2 * width, width, bias=False)
        for layer in (self.direct, self.to_slot, self.to_condition):
            nn.init.zeros_(layer.weight)

    def forward(self, traits: Float[Tensor, "batch slots traits"]) -> tuple[Tokens, Condition]:
        """For each slot; and for the whole layout, whose arrangement depends on how much it must hold."""
        hidden = self.hidden(traits) * traits.ne(0).any(dim=-1, keepdim=True)
        return self.direct(traits) + self.to_slot(hidden), self.to_condition(hidden.sum(dim=1) / _USUAL_COUNT)


class DualPathDiT(nn.Module):
    """The paper's network. What depends on one of the `additions` is ours."""

    def __init__(self, config: Network, classes: int, slots: int) -> None:
        super().__init__()
        self.sizes, self.additions, width = config, frozenset(config.additions), config.layout_width
        self.image_encoder = ImageEncoder(config)
        self._add_layout_encoder(classes)
        # The mask branch gets the given values as well as M_P: a 0/1 mask alone could not tell it a size.
        self.mask_entries = nn.Linear(2 * (classes + 4), width)
        # Shared by both, so that attention can pair a slot with its constraints.
        self.slot = nn.Parameter(0.5 * torch.randn(slots, width))
        self.time = feed_forward(width, width)
        if "messages" in self.additions:
            self.neighbours = nn.ModuleList(PairwiseMessages(width, config.pair_width) for _ in range(config.depth))
        self._add_branches()
        self.final_modulation = Modulation(width, width, 2)
        self.final = nn.Linear(width, classes + 4)
        nn.init.zeros_(self.final.weight)
        nn.init.zeros_(self.final.bias)
        self.schedule = nn.Buffer(alpha_bars().clone(), persistent=False)
        self.relation_injection: RelationInjection | None = None
        if "element_count" in self.additions:
            self.counter = ElementCounter(width)
        if "element_traits" in self.additions:
            self.traits = TraitEncoder(width)

    def _add_layout_encoder(self, classes: int) -> None:
        width, features = self.sizes.layout_width, FOURIER_FEATURES if "fourier_features" in self.additions else 4
        self.layout_class, self.layout_geometry = nn.Linear(classes, width), nn.Linear(features, width)
        if "saliency_samples" in self.additions:
            self.layout_probes = nn.Linear(SALIENCY_SAMPLES, width)
        if "given_values" in self.additions:
            self.layout_locks = nn.Linear(4, width, bias=False)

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
        """With `element_count`, every empty slot must be given as such. Those that no row fills are not computed."""
        if "element_count" not in self.additions:
            return self._estimate(noisy, timesteps, canvas, values, given, relations)
        is_real = ~is_given_empty(values, given)
        counts = is_real.sum(dim=1)
        used = values.shape[1] if torch.compiler.is_compiling() else max(int(counts.max()), 1)  # a graph has one shape
        canvas = canvas._replace(condition=canvas.condition + self.counter.embed(counts, self.slot))
        noisy, known, flags, is_real = (part[:, :used] for part in (noisy, values, given, is_real))
        estimate = self._estimate(
            noisy, timesteps, canvas, known, flags, relations and relations.of_first(used), is_real
        )
        return torch.cat([torch.where(is_real[..., None], estimate, known), values[:, used:]], dim=1)

    def _estimate(
        self,
        noisy: SlotBatch,
        timesteps: Int[Tensor, "batch"],
        canvas: EncodedCanvas,
        values: SlotBatch,
        given: MaskBatch,
        relations: EncodedRelations | None,
        is_real: Bool[Tensor, "batch slots"] | None = None,
    ) -> SlotBatch:
        """The clean slots that follow from the predicted noise (Eq. 7), or from the predicted velocity."""
        has, (signal, noise) = self.additions, levels(timesteps, self.schedule)
        shown = given & ("given_values" in has)
        # The log-likelihood of each class, given only its own noisy channel.
        evidence = torch.where(shown, 100 * values, signal * noisy / noise**2)[..., :-4]
        if is_real is not None:
            evidence[..., EMPTY] = torch.where(is_real, _NEVER, -_NEVER)
        likely, seen = evidence.softmax(dim=-1), torch.where(shown, values, noisy)
        geometry, condition = seen[..., -4:], self.condition(canvas, timesteps)

        layout = self.layout_class(3 * likely if "class_term" in has else seen[..., :-4])
        layout = layout + self.layout_geometry(fourier_features(geometry) if "fourier_features" in has else geometry)
        layout = layout + self.slot[: noisy.shape[1]]
        if "saliency_samples" in has:
            layout = layout + self.layout_probes(sample_saliency(canvas.saliency, geometry))
        if "given_values" in has:
            layout = layout + self.layout_locks(2.0 * given[..., -4:])
        mask, presence = self.encode_mask(values, given), 1 - likely[..., EMPTY]
        if "element_traits" in has and canvas.traits is not None:
            of_slots, of_all = self.traits(canvas.traits[:, : noisy.shape[1]])
            layout, mask, condition = layout + of_slots, mask + of_slots, condition + of_all
        layout = self.interact(layout, canvas.tokens, mask, condition, relations, geometry, noise, presence, is_real)

        output = self.output(layout, condition)
        clean = signal * noisy - noise * output if "velocity" in has else (noisy - noise * output) / signal
        if "class_term" in has:  # the network gives only the prior over the classes
            classes = (output[..., :-4] + evidence).softmax(dim=-1)
            clean = torch.cat([classes, (1 - classes[..., EMPTY, None]) * clean[..., -4:]], dim=-1)
        return torch.where(shown, values, clean)

    def condition(self, canvas: EncodedCanvas, timesteps: Int[Tensor, "batch"]) -> Condition:
        return canvas.condition + self.time(timestep_embedding(timesteps, self.sizes.layout_width))

    def encode_mask(self, values: SlotBatch, given: MaskBatch) -> Tokens:
        return self.mask_entries(torch.cat([values * given, given], dim=-1)) + self.slot[: values.shape[1]]

    def interact(
        self,
        layout: Tokens,
        image: Tokens,
        mask: Tokens,
        condition: Condition,
        relations: EncodedRelations | None,
        geometry: Geometry,
        noise: Level,
        presence: Float[Tensor, "batch slots"],
        is_real: Bool[Tensor, "batch slots"] | None,
    ) -> Tokens:
        """Two parallel branches, whose layout tokens are summed."""
        has_messages, injection = "messages" in self.additions, self.relation_injection
        if has_messages:
            pair_offsets = offsets(geometry, noise)
            others = presence[:, None] * (1 - torch.eye(layout.shape[1], device=layout.device))
        if relations is not None:
            layout, compared = layout + relations.thirds, compare(geometry)
        image_bias = mask_bias = None
        if is_real is not None:  # no token attends to an empty slot, so a row's result does not depend on its batch
            hidden = (_NEVER * ~is_real)[:, None, None]
            image_bias, mask_bias = pad(hidden, (0, image.shape[1])), hidden.repeat(1, 1, 1, 2)

        sums_blocks, with_image, with_mask = "block_sums" in self.additions, layout, layout
        for depth in range(self.sizes.depth):
            bias = mask_bias
            if relations is not None:
                bias = relations.bias[depth] if bias is None else relations.bias[depth] + bias
            layout = with_mask
            if has_messages:
                layout = layout + self.neighbours[depth](layout, pair_offsets, others)
                if relations is not None and injection is not None:
                    layout = layout + injection.messages[depth](layout, compared, relations.kinds)
            with_image, image = self.image_branch[depth](
                layout if sums_blocks else with_image, image, condition, image_bias
            )
            with_mask, mask = self.mask_branch[depth](layout, mask, condition, bias)
            if sums_blocks:
                with_mask = with_image + with_mask - layout
        return with_mask if sums_blocks else with_image + with_mask

    def output(self, layout: Tokens, condition: Condition) -> SlotBatch:
        with torch.autocast(layout.device.type, enabled=False):
            return self.final(modulated(layout.float(), *self.final_modulation.split(condition.float())))
