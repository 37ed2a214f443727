"""What reaches a pretrained backbone. A tiny saved LLaVA stands in for the `paper` preset's."""

from base64 import b64decode

import numpy as np
import pytest
from PIL import Image
from tokenizers.processors import TemplateProcessing

from layoutloop.errors import UserError
from layoutloop.evaluator.training import new_evaluator
from layoutloop.export.blocks import require_fonts
from layoutloop.generator.instruction import prompt_for
from layoutloop.generator.training import new_generator
from layoutloop.layout.pictures import encode_picture, open_picture
from layoutloop.layout.records import Canvas
from layoutloop.params.data import LimitsParams
from layoutloop.params.evaluator import ProcessorParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.reasoning.teachers import picture
from layoutloop.vlm.backbone import build_llava
from layoutloop.vlm.model import LayoutVLM
from tests.builders import layout_of, section

RED, COPY, OTHER_COPY = (230, 20, 30), "新春大促 全场五折", "夏日清凉 第二半价"
CANVAS = Canvas(
    width=200,
    height=300,
    image=encode_picture(Image.new("RGB", (200, 300), RED)),
    saliency=encode_picture(Image.new("L", (200, 300))),
)


def poster(copy=COPY):
    return layout_of(("text", 10, 10, 180, 90, copy), canvas=CANVAS)


@pytest.fixture
def evaluator(runtime, tmp_path):
    """Of a generator that was saved and loaded. Its tokenizer has a start token that its template lacks."""
    params = section(GeneratorParams, "paper")
    shape = section(GeneratorParams, "smoke").backbone.model_copy(update={"picture_size": 336, "patch_size": 112})
    model, processor = build_llava(shape, [], [])
    processor.tokenizer.add_special_tokens({"bos_token": "<s>"})
    processor.tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", processor.tokenizer.bos_token_id)]
    )
    for part in (model, processor):
        part.save_pretrained(tmp_path / "backbone")
    pretrained = params.pretrained.model_copy(update={"model": str(tmp_path / "backbone")})
    params = params.model_copy(update={"pretrained": pretrained})
    new_generator([poster()], params, section(LimitsParams), runtime).save(tmp_path)
    return new_evaluator(LayoutVLM.load(tmp_path, runtime), [], section(ProcessorParams, "paper").marks)


@pytest.mark.slow  # it needs a Chinese font
def test_a_red_poster_with_chinese_copy_reaches_both_models_unchanged(evaluator):
    vlm, example = evaluator.vlm, evaluator.tokenize(poster())
    pixels, mean, deviation = evaluator.batch([example])["pixel_values"][0], 0.5, 0.5
    assert ((pixels[:, 200:] * deviation + mean) * 255).round().flatten(1).unique(dim=1).T.tolist() == [list(RED)]
    assert (prompt_for(vlm, poster().brief(), 48).picture == RED).all()
    assert COPY in vlm.tokenizer.decode(example.prompt)

    # Missing glyphs, or a line, would look the same for any copy of this length.
    ink, other = (evaluator.tokenize(poster(copy)).picture.sum(axis=2) < 120 for copy in (COPY, OTHER_COPY))
    assert len(np.flatnonzero(ink.any(axis=1))) > 20 and (ink != other).sum() > ink.sum() / 2


@pytest.mark.slow
def test_the_vision_teacher_sees_the_red_and_the_chinese_too():
    first, second = (
        np.asarray(open_picture(b64decode(picture(poster(copy))[0]["image_url"]["url"].partition(",")[2])))
        for copy in (COPY, OTHER_COPY)
    )
    assert first[-1, -1].tolist() == pytest.approx(RED, abs=3) and (first != second).any()


def test_a_prompt_begins_as_transformers_begins_it(evaluator):
    vlm, chat = evaluator.vlm, [{"role": "user", "content": [{"type": "text", "text": "?"}]}]
    (expected,) = vlm.processor.apply_chat_template(chat, add_generation_prompt=True, tokenize=True)
    assert vlm.tokenize(list(vlm.text("?")), None).prompt == expected and expected[0] == vlm.tokenizer.bos_token_id


def test_copy_that_no_font_has_stops_a_training_unless_it_is_rare():
    unknown, known = poster("\U000f0001"), poster("Größer")
    require_fonts([unknown, *[known] * 199])
    with pytest.raises(UserError, match=r"could not be shown 10% of the copy: no font has .*; "):
        require_fonts([unknown, *[known] * 9])
