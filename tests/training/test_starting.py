"""A training that starts from an earlier model: the starter models, given new classes and more elements."""

import numpy as np
import pytest
import torch

from layoutloop.diffusion.codec import SlotCodec
from layoutloop.diffusion.growing import grown
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.evaluator.training import grown_evaluator
from layoutloop.fid.network import FidNetwork
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.generator.training import new_generator
from layoutloop.model_sets import STARTER_MODELS
from layoutloop.params.data import LimitsParams
from layoutloop.params.diffusion import SamplerParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.vlm.model import LayoutTokens
from tests.builders import layout_of, section

# "badge" sorts before every known label, so that each of those gets another index.
NEW = layout_of(*((label, 5, 5 * row, 60, 4) for row, label in enumerate(["badge", *["text"] * 17])))


def edges(layouts):
    return np.concatenate([layout.edges for layout in layouts])


@pytest.mark.parametrize("by", ["start_from", "pretrained"])
def test_a_generator_keeps_its_answers_and_takes_the_new_brief(layouts, runtime, by):
    folder, briefs = STARTER_MODELS / "generator", [layout.brief() for layout in layouts[::6]]
    pretrained = {"model": str(folder), "revision": "main", "picture_size": 64, "processor": {}}
    params = section(GeneratorParams, pretrained=pretrained if by == "pretrained" else None)
    earlier, limits = LayoutGenerator.load(folder, runtime), section(LimitsParams, elements={"poster": 30})
    later = new_generator([NEW], params, limits, runtime, folder if by == "start_from" else None)
    assert earlier.vlm.model.dtype == torch.float32
    assert edges(later.generate(briefs, 1.0, 0)) == pytest.approx(edges(earlier.generate(briefs, 1.0, 0)))
    assert earlier.objection(NEW) and later.generate([NEW.brief()], 1.0, 0)[0].labels == NEW.labels


def test_an_evaluator_keeps_its_scores_and_takes_the_new_layout(layouts, runtime):
    earlier = LayoutEvaluator.load(STARTER_MODELS / "evaluator", runtime)
    before = earlier.log_odds(layouts[::6])
    later = grown_evaluator(earlier, LayoutTokens(128, {"poster": ["badge"]}, {"poster": 30}), [])
    assert later.log_odds(layouts[::6]) == pytest.approx(before, abs=1e-4) and 0 < later.score([NEW])[0] < 1


def test_a_diffusion_model_keeps_its_estimates_under_a_new_class_and_takes_more_elements(layouts, runtime):
    earlier = LayoutDiffusion.load(STARTER_MODELS / "diffusion_lora", runtime)
    rough, sampler = layouts[:10], section(SamplerParams)
    briefs = [
        one.model_copy(update={"elements": [e.model_copy(update={"box": None}) for e in one.elements]}) for one in rough
    ]
    later = grown(earlier, SlotCodec(["poster"], ["badge"], 1))
    assert edges(later.refine(briefs, rough, sampler)) == pytest.approx(
        edges(earlier.refine(briefs, rough, sampler)), abs=1e-5
    )
    larger = grown(earlier, SlotCodec.covering([NEW]))
    assert earlier.objection(NEW) and larger.generate([NEW.brief()], sampler, 0)[0].labels == NEW.labels


def test_fids_network_keeps_its_features(layouts):
    earlier = FidNetwork.load(STARTER_MODELS / "fid")
    later = earlier.grown(NEW.labels).eval()
    assert later.features(layouts[:10]) == pytest.approx(earlier.features(layouts[:10]))
    assert np.isfinite(later.features([NEW])).all()


def test_a_lower_limit_holds_and_raising_it_again_finds_the_learned_tokens(runtime):
    vlm = LayoutGenerator.load(STARTER_MODELS / "generator", runtime).vlm
    learned, tokens = vlm.model.get_input_embeddings().weight.clone(), vlm.tokens
    lower = vlm.grown(LayoutTokens(128, {"poster": ["text"]}, {"poster": 4}))
    assert lower.tokens.limits["poster"] == 4
    assert torch.equal(lower.grown(tokens).model.get_input_embeddings().weight, learned)
