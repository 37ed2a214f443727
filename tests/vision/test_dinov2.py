import numpy as np
import pytest
import torch
from PIL import Image
from transformers import Dinov2Config, Dinov2ForImageClassification, ViTConfig, ViTModel

from layoutloop.errors import UserError
from layoutloop.params.data import Dinov2
from layoutloop.vision.dinov2 import load_dinov2

SIZES = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3, "image_size": 56}


def load(folder):
    return load_dinov2(Dinov2(dinov2=str(folder), revision="main"))


@pytest.mark.parametrize("use_swiglu_ffn", [False, True])
def test_a_classifiers_folder_in_half_precision_gives_what_transformers_gives(tmp_path, use_swiglu_ffn):
    torch.manual_seed(0)
    config = Dinov2Config(**SIZES, use_swiglu_ffn=use_swiglu_ffn, attn_implementation="eager")
    saved = Dinov2ForImageClassification(config).eval().requires_grad_(False)
    for weights in saved.parameters():
        weights.add_(0.2 * torch.randn_like(weights))
    saved.half().save_pretrained(tmp_path)
    pixels = np.random.default_rng(0).integers(0, 256, (2, 42, 70, 3), dtype=np.uint8)
    tokens, attention = load(tmp_path).encode([Image.fromarray(one) for one in pixels])
    given = torch.tensor((pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).float().permute(0, 3, 1, 2)
    theirs = saved.base_model.float()(given, output_attentions=True)
    torch.testing.assert_close(tokens, theirs.last_hidden_state, atol=1e-4, rtol=0)
    torch.testing.assert_close(attention, theirs.attentions[-1][:, :, 0].mean(dim=1))


@pytest.mark.parametrize("spoiled", [None, "config.json", "model.safetensors"])
def test_a_folder_that_holds_no_dinov2_is_refused(tmp_path, spoiled):
    ViTModel(ViTConfig(**SIZES)).save_pretrained(tmp_path)
    if spoiled:
        (tmp_path / spoiled).write_text("cut short")
    with pytest.raises(UserError, match=r"canvases\.saliency"):
        load(tmp_path)
