"""The networks and relation biases that UniLayDiff compares with its own, in its Tables 3 and I."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from layoutloop.diffusion.blocks import Condition, JointBlock, Tokens, joint_attention
from layoutloop.diffusion.network import DualPathDiT, branch, stream
from layoutloop.diffusion.relation_injection import RelationInjection
from layoutloop.params.diffusion import Network


class AddedMask(DualPathDiT):
    """The mask's embedding is added to the layout's, so only the image branch is left."""

    def _add_branches(self) -> None:
        self.image_branch = branch(self.sizes, self.sizes.image_width)

    def interact(self, layout: Tokens, image: Tokens, mask: Tokens, condition: Condition, *_: Any) -> Tokens:
        layout = layout + mask
        for block in self.image_branch:
            layout, image = block(layout, image, condition)
        return layout


class _CrossBlock(nn.Module):
    def __init__(self, config: Network) -> None:
        super().__init__()
        self.heads, self.own = config.heads, stream(config, config.layout_width)
        self.to_contexts = nn.ModuleList(
            nn.MultiheadAttention(config.layout_width, config.heads, kdim=width, vdim=width, batch_first=True)
            for width in (config.image_width, config.layout_width)
        )

    def forward(self, layout: Tokens, contexts: tuple[Tokens, Tokens], condition: Condition) -> Tokens:
        for attention, context in zip(self.to_contexts, contexts, strict=True):
            layout = layout + attention(layer_norm(layout, layout.shape[-1:]), context, context, need_weights=False)[0]
        return joint_attention([self.own], [layout], condition, self.heads)[0]


class CrossAttention(DualPathDiT):
    """The layout reads the picture and the mask, which never change."""

    def _add_branches(self) -> None:
        self.blocks = nn.ModuleList(_CrossBlock(self.sizes) for _ in range(self.sizes.depth))

    def interact(self, layout: Tokens, image: Tokens, mask: Tokens, condition: Condition, *_: Any) -> Tokens:
        for block in self.blocks:
            layout = block(layout, (image, mask), condition)
        return layout


class PreAttention(DualPathDiT):
    """The picture and the mask meet in one block before the two branches."""

    def _add_branches(self) -> None:
        super()._add_branches()
        sizes = self.sizes
        self.before = JointBlock(stream(sizes, sizes.layout_width), stream(sizes, sizes.image_width), sizes.heads)

    def interact(self, layout: Tokens, image: Tokens, mask: Tokens, condition: Condition, *others: Any) -> Tokens:
        mask, image = self.before(mask, image, condition)
        return super().interact(layout, image, mask, condition, *others)


class SinglePath(DualPathDiT):
    """All three modalities share each attention."""

    def _add_branches(self) -> None:
        sizes = self.sizes
        self.blocks = nn.ModuleList(
            nn.ModuleList(
                [stream(sizes, sizes.layout_width)]
                + [stream(sizes, width, depth < sizes.depth) for width in (sizes.image_width, sizes.layout_width)]
            )
            for depth in range(1, sizes.depth + 1)
        )

    def interact(self, layout: Tokens, image: Tokens, mask: Tokens, condition: Condition, *_: Any) -> Tokens:
        streams: Any
        for streams in self.blocks:
            layout, image, mask = joint_attention(streams, (layout, image, mask), condition, self.sizes.heads)
        return layout


class BiasOnAllPairs(RelationInjection):
    @staticmethod
    def _joined(layout: Tensor, mask: Tensor) -> Tensor:
        return torch.cat([layout, mask], dim=-2).tile(2)


class BiasOnLayout(RelationInjection):
    @staticmethod
    def _joined(layout: Tensor, mask: Tensor) -> Tensor:
        return RelationInjection._joined(layout, torch.zeros_like(mask))


class BiasOnMask(RelationInjection):
    @staticmethod
    def _joined(layout: Tensor, mask: Tensor) -> Tensor:
        return RelationInjection._joined(torch.zeros_like(layout), mask)
