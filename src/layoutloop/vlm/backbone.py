"""Builds a small LLaVA from its configuration, with a tokenizer of its own."""

from collections.abc import Iterable
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import (
    AutoModelForImageTextToText,
    LlamaConfig,
    LlavaConfig,
    LlavaProcessor,
    PreTrainedTokenizerFast,
    SiglipImageProcessorPil,
    SiglipVisionConfig,
)

from layoutloop.params.generator import Backbone

PAD, STOP, IMAGE = "<pad>", "<stop>", "<image>"
HUMAN, ASSISTANT = "Human: ", "\nAssistant: "
# Uni-Layout, Eq. 1.
CHAT_TEMPLATE = (
    "{% for message in messages %}"
    f"{{{{ {HUMAN!r} if message.role == 'user' else {ASSISTANT!r} }}}}"
    f"{{% for part in message.content %}}{{{{ {IMAGE!r} if part.type == 'image' else part.text }}}}{{% endfor %}}"
    f"{{{{ {STOP!r} if message.role == 'assistant' else '' }}}}"
    "{% endfor %}"
    f"{{{{ {ASSISTANT!r} if add_generation_prompt else '' }}}}"
)
_TEXT_TOKENS = 512
NUMBERS = [str(number) for number in range(100)]


def build_llava(backbone: Backbone, copy: Iterable[str], phrases: Iterable[str]) -> tuple[Any, Any]:
    """The model and its processor. Each phrase, and each number below 100, is one token, which keeps prompts short."""
    encoder = Tokenizer(models.BPE())
    encoder.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    encoder.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=_TEXT_TOKENS,
        special_tokens=[PAD, STOP, IMAGE],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    encoder.train_from_iterator(copy, trainer)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=encoder, pad_token=PAD, eos_token=STOP, extra_special_tokens={"image_token": IMAGE}
    )
    tokenizer.add_tokens([HUMAN, ASSISTANT, *NUMBERS, *phrases])
    processor = LlavaProcessor(
        image_processor=SiglipImageProcessorPil(size={"height": backbone.picture_size, "width": backbone.picture_size}),
        tokenizer=tokenizer,
        patch_size=backbone.patch_size,
        vision_feature_select_strategy="full",
        chat_template=CHAT_TEMPLATE,
    )
    config = LlavaConfig(
        vision_config=SiglipVisionConfig(
            hidden_size=backbone.vision_width,
            intermediate_size=2 * backbone.vision_width,
            num_hidden_layers=backbone.vision_layers,
            num_attention_heads=backbone.heads,
            image_size=backbone.picture_size,
            patch_size=backbone.patch_size,
            vision_use_head=False,
        ),
        text_config=LlamaConfig(
            vocab_size=len(tokenizer),
            hidden_size=backbone.width,
            intermediate_size=backbone.feed_forward,
            num_hidden_layers=backbone.layers,
            num_attention_heads=backbone.heads,
            pad_token_id=tokenizer.pad_token_id,
            eos_token_id=tokenizer.eos_token_id,
            bos_token_id=None,
            tie_word_embeddings=True,
        ),
        image_token_index=tokenizer.convert_tokens_to_ids(IMAGE),
        image_seq_length=(backbone.picture_size // backbone.patch_size) ** 2,
        vision_feature_layer=-1,
        vision_feature_select_strategy="full",
        tie_word_embeddings=True,
    )
    model = AutoModelForImageTextToText.from_config(config)
    start_as_scale(model, tokenizer.convert_tokens_to_ids(NUMBERS))
    return model, processor


@torch.no_grad()
def start_as_scale(model: Any, *scales: list[int]) -> None:
    """Starts the embeddings of each list of tokens on a smooth curve, so that neighbours begin alike.

    A model otherwise spends most of a short training on finding out that 41 lies between 40 and 42. The lists share
    the curve, and each has an offset of its own.
    """
    embeddings = model.get_input_embeddings().weight
    width, longest = embeddings.shape[1], max(map(len, scales))
    angles = torch.arange(longest)[:, None] * torch.logspace(0, 1.6, width // 8) * torch.pi / (2 * longest)
    waves = torch.cat([angles.sin(), angles.cos()], dim=1)
    curve = waves @ torch.linalg.qr(torch.randn(width, waves.shape[1])).Q.T
    curve *= 0.05 / curve.std()
    for scale in scales:
        embeddings[scale] = (curve[: len(scale)] + 0.035 * torch.randn(width)).to(embeddings)
