"""UniLayDiff's network with our additions, each of which `diffusion.network.additions` switches on."""

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn.functional import pad

from layoutloop.diffusion.blocks import Condition, Tokens
from layoutloop.diffusion.codec import EMPTY
from layoutloop.diffusion.counting import ElementCounter, is_given_empty
from layoutloop.diffusion.features import (
    FOURIER_FEATURES,
    SALIENCY_SAMPLES,
    Geometry,
    PairwiseMessages,
    fourier_features,
    offsets,
    sample_saliency,
)
from layoutloop.diffusion.network import DualPathDiT, EncodedCanvas, MaskBatch, SlotBatch
from layoutloop.diffusion.noise import Level, levels
from layoutloop.diffusion.relation_injection import EncodedRelations, compare
from layoutloop.params.diffusion import Network

# A logit that softmax takes to 0.
_NEVER = -1e9


def new_network(config: Network, classes: int, slots: int) -> DualPathDiT:
    return (ExtendedDiT if config.additions else DualPathDiT)(config, classes, slots)


class ExtendedDiT(DualPathDiT):
    def __init__(self, config: Network, classes: int, slots: int) -> None:
        self.additions = frozenset(config.additions)
        super().__init__(config, classes, slots)
        if "element_count" in self.additions:
            self.counter = ElementCounter(config.layout_width)

    def _add_layout_encoder(self, classes: int) -> None:
        width, features = self.sizes.layout_width, FOURIER_FEATURES if "fourier_features" in self.additions else 4
        self.layout_class, self.layout_geometry = nn.Linear(classes, width), nn.Linear(features, width)
        if "saliency_samples" in self.additions:
            self.layout_probes = nn.Linear(SALIENCY_SAMPLES, width)
        if "given_values" in self.additions:
            self.layout_locks = nn.Linear(4, width, bias=False)

    def _add_branches(self) -> None:
        if "messages" in self.additions:
            widths = self.sizes.layout_width, self.sizes.pair_width
            self.neighbours = nn.ModuleList(PairwiseMessages(*widths) for _ in range(self.sizes.depth))
        super()._add_branches()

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
        layout = self._interact(layout, canvas.tokens, mask, condition, relations, geometry, noise, presence, is_real)

        output = self.output(layout, condition)
        clean = signal * noisy - noise * output if "velocity" in has else (noisy - noise * output) / signal
        if "class_term" in has:  # the network gives only the prior over the classes
            classes = (output[..., :-4] + evidence).softmax(dim=-1)
            clean = torch.cat([classes, (1 - classes[..., EMPTY, None]) * clean[..., -4:]], dim=-1)
        return torch.where(shown, values, clean)

    def _interact(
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
