"""DINOv2, from the files that transformers saves. Importing that library costs as much as encoding 40 pictures."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from einops import rearrange
from huggingface_hub import hf_hub_download
from jaxtyping import Float
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from layoutloop.errors import UserError
from layoutloop.params.data import Dinov2

_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], dtype=np.float32)


class Dinov2Encoder:
    def __init__(self, config: Path, weights: Path) -> None:
        self._config = json.loads(config.read_bytes())
        self._weights = {name.removeprefix("dinov2."): one.float() for name, one in load_file(weights).items()}
        self.patch_size: int = self._config["patch_size"]
        self._positions = cache(self._resized_positions)

    @torch.inference_mode()
    def encode(
        self, pictures: Sequence[Image.Image]
    ) -> tuple[Float[Tensor, "picture token feature"], Float[Tensor, "picture token"]]:
        """The class token comes first. With the attention that it pays each token in the last layer."""
        pixels = torch.from_numpy(
            (np.stack(list(map(np.asarray, pictures)), dtype=np.float32) / 255 - _MEAN) / _DEVIATION
        )
        projection = self._pair("embeddings.patch_embeddings.projection")
        patches = functional.conv2d(pixels.permute(0, 3, 1, 2), *projection, stride=self.patch_size)
        first = self._weights["embeddings.cls_token"].expand(len(patches), -1, -1)
        tokens = torch.cat([first, patches.flatten(2).mT], dim=1) + self._positions(*patches.shape[2:])
        for layer in range(self._config["num_hidden_layers"]):
            tokens, attention = self._block(tokens, f"encoder.layer.{layer}.")
        return self._norm(tokens, "layernorm"), attention[:, :, 0].mean(dim=1)

    def _block(self, tokens: Tensor, prefix: str) -> tuple[Tensor, Tensor]:
        def linear(values: Tensor, name: str) -> Tensor:
            return functional.linear(values, *self._pair(prefix + name))

        normed, heads = self._norm(tokens, f"{prefix}norm1"), self._config["num_attention_heads"]
        query, key, value = (
            rearrange(linear(normed, f"attention.attention.{name}"), "b t (h d) -> b h t d", h=heads)
            for name in ("query", "key", "value")
        )
        attention = (query @ key.mT * query.shape[-1] ** -0.5).softmax(dim=-1)
        mixed = linear(rearrange(attention @ value, "b h t d -> b t (h d)"), "attention.output.dense")
        tokens = tokens + mixed * self._weights[f"{prefix}layer_scale1.lambda1"]
        normed = self._norm(tokens, f"{prefix}norm2")
        if self._config.get("use_swiglu_ffn"):
            gate, hidden = linear(normed, "mlp.weights_in").chunk(2, dim=-1)
            mixed = linear(functional.silu(gate) * hidden, "mlp.weights_out")
        else:
            mixed = linear(functional.gelu(linear(normed, "mlp.fc1")), "mlp.fc2")
        return tokens + mixed * self._weights[f"{prefix}layer_scale2.lambda1"], attention

    def _pair(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias")

    def _norm(self, tokens: Tensor, name: str) -> Tensor:
        return functional.layer_norm(tokens, tokens.shape[-1:], *self._pair(name), self._config["layer_norm_eps"])

    def _resized_positions(self, rows: int, columns: int) -> Tensor:
        own = self._weights["embeddings.position_embeddings"]
        grid = rearrange(own[:, 1:], "b (y x) d -> b d y x", y=round(own.shape[1] ** 0.5))
        return torch.cat(
            [own[:, :1], functional.interpolate(grid, (rows, columns), mode="bicubic").flatten(2).mT], dim=1
        )


@cache
def load_dinov2(model: Dinov2) -> Dinov2Encoder:
    def file(name: str) -> Path:
        is_local = Path(model.dinov2).is_dir()
        return (
            Path(model.dinov2, name) if is_local else Path(hf_hub_download(model.dinov2, name, revision=model.revision))
        )

    try:
        encoder = Dinov2Encoder(file("config.json"), file("model.safetensors"))
        encoder.encode([Image.new("RGB", (encoder.patch_size,) * 2)])  # another model's weights have other names
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise UserError(
            f"cannot load the model {model.dinov2} ({type(error).__name__}); check the network, or name a "
            "folder that holds it in params.yaml: canvases.saliency, or evaluator.encoder"
        ) from error
    return encoder
