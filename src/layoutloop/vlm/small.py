"""Runs a saved LLaVA of `backbone.py` forward, without transformers, whose import takes longer than a poster."""

from pathlib import Path

import torch
from einops import rearrange
from jaxtyping import Float
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import gelu, rms_norm, scaled_dot_product_attention, silu

from layoutloop.store.atomic import read_json
from layoutloop.store.manifest import read_manifest
from layoutloop.vision.weights import Weights
from layoutloop.vlm.model import LayoutTokens, LayoutVLM, Pixels, TokenizedExample
from layoutloop.vlm.template import ASSISTANT, HUMAN

Tokens = Float[Tensor, "tokens width"]

_VISION, _TEXT = "vision_tower", "language_model.model"


class SmallVLM(LayoutVLM):
    """It writes prompts as its base class does, and reads them on the CPU. It cannot train or generate."""

    def __init__(self, folder: Path) -> None:
        manifest, config = read_manifest(folder), read_json(folder / "config.json")
        self._weights = Weights.load(folder / "model.safetensors")
        self._vision_config, self._text_config = config["vision_config"], config["text_config"]
        self._encoder = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._encoder.encode_special_tokens = True  # so that text stays text
        ids = self._encoder.get_vocab()
        self._set_up_prompts(LayoutTokens(**manifest["tokens"]), manifest["picture_size"], ids.__getitem__)
        self._restore(manifest)
        self._image_id = config["image_token_index"]
        image_ids = [self._image_id] * config["image_seq_length"]
        self._frames = {True: ([ids[HUMAN], *image_ids], [ids[ASSISTANT]])}

    def _text(self, text: str) -> tuple[int, ...]:
        return tuple(self._encoder.encode(text, add_special_tokens=False).ids)

    def last_state(self, example: TokenizedExample) -> Float[Tensor, "width"]:
        """Llama's hidden state at the last token of a prompt that has a picture."""
        assert example.picture is not None
        ids, config = torch.tensor(example.prompt), self._text_config
        tokens = self._weights[f"{_TEXT}.embed_tokens.weight"][ids]
        tokens[ids == self._image_id] = self._image_tokens(example.picture)
        rates = config["rope_parameters"]["rope_theta"] ** (
            -torch.arange(0, config["head_dim"], 2) / config["head_dim"]
        )
        angles = torch.outer(torch.arange(len(ids)), rates).repeat(1, 2)
        for number in range(config["num_hidden_layers"]):
            layer = f"{_TEXT}.layers.{number}"
            normed = self._rms_norm(tokens, f"{layer}.input_layernorm")
            query, key, value = self._heads(normed, layer, config["num_attention_heads"])
            mixed = scaled_dot_product_attention(_rotated(query, angles), _rotated(key, angles), value, is_causal=True)
            tokens = tokens + self._weights.linear(rearrange(mixed, "h t d -> t (h d)"), f"{layer}.self_attn.o_proj")
            normed = self._rms_norm(tokens, f"{layer}.post_attention_layernorm")
            gate, up = (self._weights.linear(normed, f"{layer}.mlp.{name}_proj") for name in ("gate", "up"))
            tokens = tokens + self._weights.linear(silu(gate) * up, f"{layer}.mlp.down_proj")
        return self._rms_norm(tokens, f"{_TEXT}.norm")[-1]

    def _image_tokens(self, picture: Pixels) -> Tokens:
        """SigLIP's last layer, through the projector."""
        config, embeddings = self._vision_config, f"{_VISION}.embeddings"
        pixels = rearrange(torch.tensor(picture) / 127.5 - 1, "y x c -> c y x")
        patches = self._weights.embed_patches(pixels, f"{embeddings}.patch_embedding", config["patch_size"])
        tokens = rearrange(patches, "d y x -> (y x) d") + self._weights[f"{embeddings}.position_embedding.weight"]
        for number in range(config["num_hidden_layers"]):
            layer = f"{_VISION}.encoder.layers.{number}"
            normed = self._layer_norm(tokens, f"{layer}.layer_norm1")
            mixed = scaled_dot_product_attention(*self._heads(normed, layer, config["num_attention_heads"]))
            tokens = tokens + self._weights.linear(rearrange(mixed, "h t d -> t (h d)"), f"{layer}.self_attn.out_proj")
            widened = self._weights.linear(self._layer_norm(tokens, f"{layer}.layer_norm2"), f"{layer}.mlp.fc1")
            tokens = tokens + self._weights.linear(gelu(widened, approximate="tanh"), f"{layer}.mlp.fc2")
        projected = self._weights.linear(tokens, "multi_modal_projector.linear_1")
        return self._weights.linear(gelu(projected), "multi_modal_projector.linear_2")

    def _heads(self, tokens: Tokens, layer: str, count: int) -> tuple[Tensor, Tensor, Tensor]:
        projected = (self._weights.linear(tokens, f"{layer}.self_attn.{name}_proj") for name in "qkv")
        query, key, value = (rearrange(one, "t (h d) -> h t d", h=count) for one in projected)
        return query, key, value

    def _layer_norm(self, tokens: Tokens, name: str) -> Tokens:
        return self._weights.layer_norm(tokens, name, self._vision_config["layer_norm_eps"])

    def _rms_norm(self, tokens: Tokens, name: str) -> Tokens:
        return rms_norm(tokens, [tokens.shape[1]], self._weights[f"{name}.weight"], self._text_config["rms_norm_eps"])


def _rotated(heads: Float[Tensor, "heads tokens size"], angles: Float[Tensor, "tokens size"]) -> Tensor:
    """Rotary position embedding."""
    first, second = heads.chunk(2, dim=-1)
    return heads * angles.cos() + torch.cat([-second, first], dim=-1) * angles.sin()
