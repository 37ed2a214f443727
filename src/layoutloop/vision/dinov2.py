"""DINOv2's forward pass, on the weights that transformers saves. Importing that library takes longer than a poster."""

from dataclasses import dataclass
from math import isqrt
from pathlib import Path
from typing import Any

import torch
from einops import rearrange
from huggingface_hub import hf_hub_download
from huggingface_hub.utils import disable_progress_bars
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import gelu, interpolate, silu

from layoutloop.store.atomic import read_json
from layoutloop.vision.weights import Weights

# The class token, and then the patches row by row.
Tokens = Float[Tensor, "pictures tokens width"]
Attention = Float[Tensor, "pictures heads tokens tokens"]


@dataclass(frozen=True)
class Dinov2Network:
    config: dict[str, Any]
    weights: Weights

    @classmethod
    def load(cls, name: str, revision: str) -> "Dinov2Network":
        """From a folder, or from the Hugging Face Hub."""

        def file(own_name: str) -> Path:
            if Path(name).is_dir():
                return Path(name, own_name)
            return Path(hf_hub_download(name, own_name, revision=revision))

        disable_progress_bars()
        if (config := read_json(file("config.json"))).get("model_type") != "dinov2":
            raise ValueError(f"{name} is no DINOv2")
        # A classifier's file has the prefix.
        return cls(config, Weights.load(file("model.safetensors"), prefix="dinov2."))

    @property
    def patch_size(self) -> int:
        return self.config["patch_size"]

    def __call__(self, pixels: Float[Tensor, "pictures 3 height width"]) -> tuple[Tokens, Attention]:
        """The features, and the last layer's attention."""
        tokens = self._embedded(pixels)
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            mixed, attention = self._attend(self._norm(tokens, f"{layer}.norm1"), f"{layer}.attention")
            tokens = mixed * self.weights[f"{layer}.layer_scale1.lambda1"] + tokens
            fed = self._feed_forward(self._norm(tokens, f"{layer}.norm2"), f"{layer}.mlp")
            tokens = fed * self.weights[f"{layer}.layer_scale2.lambda1"] + tokens
        return self._norm(tokens, "layernorm"), attention

    def _embedded(self, pixels: Tensor) -> Tokens:
        patches = self.weights.embed_patches(pixels, "embeddings.patch_embeddings.projection", self.patch_size)
        positions = self.weights["embeddings.position_embeddings"]
        grid = rearrange(positions[:, 1:], "1 (y x) d -> 1 d y x", y=isqrt(positions.shape[1] - 1))
        patches = patches + interpolate(grid, patches.shape[2:], mode="bicubic")
        first = (self.weights["embeddings.cls_token"] + positions[:, :1]).expand(len(pixels), -1, -1)
        return torch.cat([first, rearrange(patches, "p d y x -> p (y x) d")], dim=1)

    def _attend(self, tokens: Tokens, name: str) -> tuple[Tokens, Attention]:
        projected = (self.weights.linear(tokens, f"{name}.attention.{part}") for part in ("query", "key", "value"))
        heads = self.config["num_attention_heads"]
        query, key, value = (rearrange(one, "p t (h d) -> p h t d", h=heads) for one in projected)
        attention = (query @ key.mT).mul_(query.shape[-1] ** -0.5).softmax(dim=-1)
        mixed = rearrange(attention @ value, "p h t d -> p t (h d)")
        return self.weights.linear(mixed, f"{name}.output.dense"), attention

    def _feed_forward(self, tokens: Tokens, name: str) -> Tokens:
        if not self.config["use_swiglu_ffn"]:
            return self.weights.linear(gelu(self.weights.linear(tokens, f"{name}.fc1")), f"{name}.fc2")
        gate, up = self.weights.linear(tokens, f"{name}.weights_in").chunk(2, dim=-1)
        return self.weights.linear(silu(gate) * up, f"{name}.weights_out")

    def _norm(self, tokens: Tokens, name: str) -> Tokens:
        return self.weights.layer_norm(tokens, name, self.config["layer_norm_eps"])
