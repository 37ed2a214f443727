import pytest
import torch
from transformers import Dinov2Config, Dinov2ForImageClassification, ViTConfig, ViTModel

from layoutloop.errors import UserError
from layoutloop.params.data import Dinov2
from layoutloop.vision.saliency import load_dinov2

SIZES = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 3, "image_size": 56}


def load(folder):
    return load_dinov2(Dinov2(dinov2=str(folder), revision="main"))


def test_a_classifiers_folder_gives_its_encoder_in_fp32(tmp_path):
    (saved := Dinov2ForImageClassification(Dinov2Config(**SIZES)).half()).save_pretrained(tmp_path)
    torch.testing.assert_close(load(tmp_path).state_dict(), saved.base_model.float().state_dict())


@pytest.mark.parametrize("spoiled", [None, "config.json", "model.safetensors"])
def test_a_folder_that_holds_no_dinov2_is_refused(tmp_path, spoiled):
    ViTModel(ViTConfig(**SIZES)).save_pretrained(tmp_path)
    if spoiled:
        (tmp_path / spoiled).write_text("cut short")
    with pytest.raises(UserError, match=r"canvases\.saliency"):
        load(tmp_path)
