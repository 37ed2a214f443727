import pytest
import torch
from transformers import Dinov2Config, Dinov2ForImageClassification, Dinov2Model

from layoutloop.errors import UserError
from layoutloop.params.data import Dinov2
from layoutloop.vision.saliency import load_dinov2


@pytest.mark.parametrize(("kind", "is_gated"), [(Dinov2Model, False), (Dinov2ForImageClassification, True)])
def test_it_gives_the_features_and_the_attention_that_transformers_does(tmp_path, kind, is_gated):
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3, "image_size": 56}
    model = kind(Dinov2Config(**sizes, use_swiglu_ffn=is_gated, attn_implementation="eager")).eval()
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    model.save_pretrained(tmp_path)
    pixels = torch.randn(2, 3, 42, 70)
    with torch.inference_mode():
        expected = model.base_model(pixels, output_attentions=True)
        found = load_dinov2(Dinov2(dinov2=str(tmp_path), revision="main"))(pixels)
    torch.testing.assert_close(found, (expected.last_hidden_state, expected.attentions[-1]), atol=1e-4, rtol=0)


@pytest.mark.parametrize("config", [None, '{"model_type": "vit"}', '{"model_type": "dinov2"}'])
def test_a_folder_that_holds_no_dinov2_is_refused(tmp_path, config):
    (tmp_path / "model.safetensors").write_text("cut short")
    if config:
        (tmp_path / "config.json").write_text(config)
    with pytest.raises(UserError, match=r"canvases\.saliency"):
        load_dinov2(Dinov2(dinov2=str(tmp_path), revision="main"))
