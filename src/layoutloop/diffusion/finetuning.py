"""UniLayDiff 3.5: the relation injection and a LoRA on the mask branch learn, and all else stays as it was."""

from collections.abc import Sequence
from typing import Any

import torch
from peft import LoraConfig, LoraModel
from torch import Tensor, nn

from layoutloop.diffusion.blocks import Stream
from layoutloop.diffusion.codec import EMPTY, slot_edges
from layoutloop.diffusion.guidance import pushes
from layoutloop.diffusion.losses import content_loss, layout_loss, relation_loss, shortfall_loss
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.network import DualPathDiT
from layoutloop.diffusion.noise import TIMESTEPS
from layoutloop.diffusion.training import DenoisingLoss, fit
from layoutloop.layout.records import Layout
from layoutloop.layout.relations import SIZE
from layoutloop.params.diffusion import DiffusionParams, LoraParams


class FineTuningLoss(DenoisingLoss):
    def __init__(self, model: LayoutDiffusion, base: DiffusionParams, params: LoraParams) -> None:
        super().__init__(model, base)
        self.lora, self.containers = params, model.container_classes

    def auxiliary(self, estimate: Tensor, timesteps: Tensor, relations: Tensor, saliency: Tensor) -> Tensor:
        """The rest of Eq. 11, for the rows at low noise; and our own loss, for all."""
        params, weights = self.lora, self.lora.loss_weights
        edges, classes = slot_edges(estimate), estimate[..., :-4].argmax(dim=-1)
        real, sizes = classes != EMPTY, relations[:, 1:, 1:, SIZE]
        underlays = torch.isin(classes, classes.new_tensor(self.containers))
        losses = (
            weights.relation * relation_loss(edges, sizes, params.size_margin, params.size_temperature)
            + weights.content * content_loss(edges, real, saliency, params.mask_sharpness)
            + weights.layout * layout_loss(edges, underlays, real & ~underlays)
        )
        losses = losses * (timesteps < params.low_noise_share * TIMESTEPS)
        return (losses + weights.shortfall * shortfall_loss(pushes(estimate, relations), relations)).mean()


class _Projections(nn.ModuleList):
    """P_Q, P_K and P_V apart, so that each gets a low-rank update of its own."""

    def __init__(self, joint: nn.Linear) -> None:
        super().__init__(nn.Linear(joint.in_features, joint.out_features // 3) for _ in range(3))
        for part, weight, bias in zip(self, joint.weight.data.chunk(3), joint.bias.data.chunk(3), strict=True):
            part.weight.data, part.bias.data = weight.clone(), bias.clone()

    def forward(self, tokens: Tensor) -> Tensor:
        return torch.cat([part(tokens) for part in self], dim=-1)

    def joined(self) -> nn.Linear:
        weight, bias = (torch.cat([getattr(part, name).data for part in self]) for name in ("weight", "bias"))
        joint = nn.Linear(weight.shape[1], weight.shape[0])
        joint.weight.data, joint.bias.data = weight, bias
        return joint


def _streams(module: nn.Module) -> list[Any]:
    return [one for one in module.modules() if isinstance(one, Stream)]


def add_lora(network: DualPathDiT, params: LoraParams, branches: Sequence[str] = ("mask_branch",)) -> LoraModel:
    """In place. The paper's factor multiplies BA itself, whereas peft divides its alpha by the rank."""
    for stream in (one for name in branches for one in _streams(network.get_submodule(name))):
        stream.qkv = _Projections(stream.qkv)
    targets = rf"({'|'.join(branches)})\.\d+\.\w+\.(qkv\.\d|out)"
    config = LoraConfig(r=params.rank, lora_alpha=params.scale * params.rank, target_modules=targets)
    lora = LoraModel(network, config, "default")
    if network.relation_injection is None:
        network.add_relation_injection()
    else:
        network.relation_injection.requires_grad_(True)
    return lora


def merge_lora(lora: LoraModel) -> None:
    for stream in _streams(lora.merge_and_unload()):
        if isinstance(stream.qkv, _Projections):
            stream.qkv = stream.qkv.joined()


def fine_tune(
    model: LayoutDiffusion,
    layouts: Sequence[Layout],
    base: DiffusionParams,
    params: LoraParams,
    held_out: Sequence[Layout] = (),
) -> None:
    """Changes the model in place, and merges the LoRA into it."""
    lora = add_lora(model.network, params)
    loss = FineTuningLoss(model, base, params)
    fit(model, loss, layouts, params.task_weights, params.train, params.relation_shares, held_out)
    merge_lora(lora)
