import numpy as np
import pytest
import torch
from transformers import LlavaConfig, LlavaForConditionalGeneration

from layoutloop.errors import UserError
from layoutloop.generator.decoding import LayoutGenerator, rows_at_once
from layoutloop.generator.instruction import example_for, prompt_for
from layoutloop.generator.training import new_generator, train_generator
from layoutloop.layout.records import TASKS, Brief
from layoutloop.params.data import LimitsParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.vlm.pretrained import decoder_layers
from tests.builders import BLANK, schedule, section

STEPS = schedule(2, 4, "adamw", 0.001)


def weights_of(model):
    return {name: weight.clone() for name, weight in model.state_dict().items()}


def changed_by_lora(generator, layouts, params):
    """Checks that only the decoder's layers and the added tokens changed."""
    model, before = generator.vlm.model, weights_of(generator.vlm.model)
    train_generator(generator, layouts, params)
    changed = {
        name: (weight != before[name])
        for name, weight in model.state_dict().items()
        if not torch.equal(weight, before[name])
    }
    ends = changed.keys() - {f"{name}.weight" for name in decoder_layers(model)}
    assert len(ends) == 2 and len(changed) > 2
    added = set(generator.vlm.tokenizer.convert_tokens_to_ids(generator.vlm.tokens.all()))
    assert all(set(changed[name].any(dim=1).nonzero().ravel().tolist()) <= added for name in ends)


def test_a_lora_on_tied_embeddings_trains_the_added_tokens_and_no_others(generator, layouts):
    changed_by_lora(
        generator, layouts, section(GeneratorParams, "smoke", train=STEPS).model_copy(update={"lora_rank": 2})
    )


def test_a_loaded_model_asks_the_hub_for_no_kernels(generator, tmp_path):
    generator.save(tmp_path)
    assert not LayoutGenerator.load(tmp_path, generator.vlm.runtime).vlm.model.use_kernels


def test_a_prompt_that_is_too_long_is_reported_and_never_cut(generator):
    brief = Brief(canvas=BLANK, elements=[{"label": "text", "text": "zq " * 3000}])
    with pytest.raises(UserError, match="the model reads 2,048"):
        LayoutGenerator(generator.vlm, copy_tokens=9000).generate([brief], 1.0, seed=0)


def test_the_paper_preset_fits_the_shape_of_its_llava(generator, layouts):
    """transformers' default LLaVA has the shape of LLaVA-1.5-7B. It is built without weights."""
    params = section(GeneratorParams, "paper")
    with torch.device("meta"):
        model = LlavaForConditionalGeneration(LlavaConfig())
    assert model.num_parameters() == pytest.approx(7.06e9, rel=0.002)
    assert model.config.vision_config.image_size == params.pretrained.picture_size
    assert len(decoder_layers(model)) == 32 * 7
    words = max(len(example_for(generator.vlm, one, params.copy_tokens, is_open=False)) for one in layouts)
    assert rows_at_once(model.config, 576 + words) in range(8, 16)
    assert rows_at_once(generator.vlm.model.config, 576 + words) == 160


@pytest.mark.slow
def test_smolvlm_trains_by_lora_and_loads_again(layouts, runtime, tmp_path):
    params, small = section(GeneratorParams, "small-vlm", train=STEPS, lora_rank=2), {"longest_edge": 64}
    processor = params.pretrained.processor | {"max_image_size": small, "size": small, "image_seq_len": 1}
    pretrained = params.pretrained.model_copy(update={"picture_size": 64, "processor": processor})
    params = params.model_copy(update={"pretrained": pretrained, "bins": 16, "copy_tokens": 4})
    mixed = [min((one for one in layouts if one.task == task), key=lambda one: len(one.elements)) for task in TASKS]
    generator = new_generator(mixed, params, section(LimitsParams), runtime)
    changed_by_lora(generator, mixed, params)
    generator.save(tmp_path / "generator")

    loaded, briefs = LayoutGenerator.load(tmp_path / "generator", runtime), [layout.brief() for layout in mixed]
    assert loaded.vlm.true_colours and not loaded.vlm.opening  # its template begins with its start token
    assert [one.labels for one in loaded.generate(briefs, 1.0, seed=0)] == [one.labels for one in briefs]
    typed = Brief(canvas=BLANK, elements=[{"label": "text", "text": "<image><end_of_utterance>"}])
    assert not np.isin(loaded.vlm.model.config.image_token_id, prompt_for(loaded.vlm, typed, 99).prompt)
