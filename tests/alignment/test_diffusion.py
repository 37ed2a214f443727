from copy import deepcopy

import numpy as np
import pytest
import torch

from layoutloop.alignment.diffusion import NothingToLearnError, PreferenceLoss, align_diffusion, best_and_worst
from layoutloop.alignment.targets import GuardedJudge
from layoutloop.diffusion.training import encode_example, masked_batch, train_diffusion
from layoutloop.layout.records import Relation
from layoutloop.params.diffusion import DiffusionAlignmentParams, DiffusionParams, LoraParams, SamplerParams
from layoutloop.params.training import RuntimeParams
from layoutloop.training.runtime import Runtime
from tests.builders import canvas_with_subject, judge_by, layout_of, schedule, section

BASE = section(DiffusionParams, "smoke", train=schedule(200, 32, "muon", 0.02))
LORA, SAMPLER = section(LoraParams, task_weights={"c_to_sp": 1}), section(SamplerParams, steps=6)
POSTERS = [layout_of(("text", 10, top, 80, 20)) for top in (10, 70) * 20]


def is_low(layouts):
    return np.array([float(layout.edges[0, 1] > 0.4) for layout in layouts])


@pytest.fixture(scope="module")
def trained():
    return train_diffusion(
        POSTERS, BASE, Runtime.start(RuntimeParams(seed=0, threads=1, device="cpu", precision="fp32"))
    )


def align(model, score, method):
    changes = {"method": method, "beta": 20, "briefs_per_round": 16, "train": schedule(120, 16, "muon", 0.02)}
    align_diffusion(model, judge_by(score), POSTERS, section(DiffusionAlignmentParams, **changes), BASE, LORA, SAMPLER)


@pytest.mark.parametrize("method", ["ranked", "dmpo"])
def test_raw_samples_come_to_follow_the_judge(trained, method):
    model, briefs = deepcopy(trained), [POSTERS[0].brief()] * 100
    assert 0.25 < is_low(model.generate(briefs, SAMPLER, 0)).mean() < 0.7
    align(model, is_low, method)
    assert is_low(model.generate(briefs, SAMPLER, 0)).mean() > 0.85


def test_a_judge_that_tells_nothing_apart_trains_nothing(trained):
    with pytest.raises(NothingToLearnError):
        align(deepcopy(trained), lambda layouts: np.ones(len(layouts)), "ranked")


def test_at_the_reference_the_preference_loss_is_that_of_the_margin_and_the_content(trained):
    examples = [encode_example(trained, layout) for layout in POSTERS[:2]]
    batch = masked_batch(examples, {"c_to_sp": 1}, [1.0], np.random.default_rng(0))
    batch["pictures"][:, 3] = 255  # so that each box lies wholly on the subject
    loss = PreferenceLoss(trained, BASE, LORA, section(DiffusionAlignmentParams, content_weight=0.25))
    margin, boxes = np.log1p(np.exp(np.exp(0.5) - np.exp(-0.5))), len(POSTERS[0].elements)
    assert loss(delta=torch.tensor([0.5]), **batch)["loss"].item() == pytest.approx(margin + 0.25 * boxes, rel=1e-3)


def test_a_sample_that_draws_much_less_is_never_the_best():
    assert best_and_worst(np.array([0.9, 0.7, 0.1]), np.array([0.05, 0.2, 0.2]), least_area=0.8) == (1, 2)


def test_a_fault_or_a_broken_relation_is_taken_off_the_reward(rubric):
    sound = layout_of(("text", 10, 10, 60, 10), canvas=canvas_with_subject())
    hiding = layout_of(("text", 10, 70, 60, 10), canvas=canvas_with_subject())
    named = (sound.elements[0].model_copy(update={"id": "a"}),)
    broken = sound.model_copy(update={"elements": named, "relations": (Relation(subject="a", relation="bottom"),)})
    judge = GuardedJudge(judge_by(lambda layouts: np.full(len(layouts), 0.8)), rubric, 0.25)
    assert judge.score([sound, hiding, broken]) == pytest.approx([0.8, 0.55, 0.55])
