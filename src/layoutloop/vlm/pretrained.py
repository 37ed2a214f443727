"""Loads a pretrained image-text-to-text model, and trains it whole or through a LoRA."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from peft import LoraConfig, LoraModel
from peft.tuners.lora import LoraLayer
from torch import nn
from transformers import AutoProcessor

from layoutloop.errors import UserError
from layoutloop.params.generator import Pretrained
from layoutloop.vlm.model import LayoutVLM, load_network


def load_pretrained(pretrained: Pretrained) -> tuple[Any, Any]:
    """The model and its processor. Weights are trained in fp32, whatever they were saved in."""
    name, revision = pretrained.model, pretrained.revision
    try:
        processor = AutoProcessor.from_pretrained(name, revision=revision, **pretrained.processor)
        model = load_network(name, torch.float32, revision)
    except (OSError, ValueError) as error:
        raise UserError(
            f"cannot load {name} as an image-text-to-text model ({type(error).__name__}); check the network, and its "
            "name or folder in params.yaml: generator.pretrained"
        ) from error
    return model, processor


def decoder_layers(model: Any) -> list[str]:
    decoder = set(model.get_decoder().modules())
    return [name for name, module in model.named_modules() if isinstance(module, nn.Linear) and module in decoder]


@torch.no_grad()
def merge_in_fp32(vlm: LayoutVLM, lora: Any) -> None:
    """bf16 would round most of a small update away, so a model that was frozen in it reads its weights again.

    Only the first process does, which saves the model. It leaves it on the CPU, since a GPU may have no room for it.
    """
    if vlm.model.dtype == torch.float32 or vlm.runtime.rank > 0:
        lora.merge_and_unload()
        return
    exact = load_network(vlm.model.name_or_path, torch.float32)
    for name, layer in vlm.model.named_modules():
        if isinstance(layer, LoraLayer):
            exact.get_submodule(name).weight += layer.get_delta_weight("default").cpu()
    vlm.model.to("meta")
    vlm.model = exact


@contextmanager
def adapted(vlm: LayoutVLM, rank: int) -> Iterator[None]:
    """With a rank above 0, only a LoRA on the decoder and the added tokens learn in the block. Both are then merged."""
    if not rank:
        yield
        return
    model, added = vlm.model, vlm.tokenizer.convert_tokens_to_ids(vlm.tokens.all())
    inputs, outputs = model.get_input_embeddings(), model.get_output_embeddings()
    ends = [inputs] if outputs.weight is inputs.weight else [inputs, outputs]
    tokens = {name: added for name, module in model.named_modules() if module in ends}
    config = LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules=decoder_layers(model), trainable_token_indices=tokens
    )
    lora = LoraModel(model, config, "default")
    yield
    lora.merge_and_unload().requires_grad_(True)
