from copy import deepcopy

import numpy as np
import pytest

from layoutloop.alignment.diffusion import align_diffusion
from layoutloop.diffusion.training import train_diffusion
from layoutloop.params.diffusion import DiffusionAlignmentParams, DiffusionParams, LoraParams, SamplerParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import RuntimeParams
from layoutloop.training.runtime import Runtime
from tests.builders import judge_by, layout_of, schedule, section

BASE = section(DiffusionParams, "smoke", train=schedule(200, 32, "muon", 0.02))
LORA, SAMPLER = section(LoraParams, task_weights={"c_to_sp": 1}), section(SamplerParams, steps=6)
POSTERS = [layout_of(("text", 10, top, 40, 20)) for top in (10, 70) * 20]


def is_low(layouts):
    return np.array([float(layout.edges[0, 1] > 0.4) for layout in layouts])


@pytest.fixture(scope="module")
def trained():
    return train_diffusion(
        POSTERS, BASE, Runtime.start(RuntimeParams(seed=0, threads=1, device="cpu", precision="fp32"))
    )


def is_right(layouts):
    return np.array([float(layout.edges[0, 0] > 0.4) for layout in layouts])


@pytest.mark.slow
@pytest.mark.parametrize(("method", "style", "before"), [("ranked", is_low, 0.7), ("dmpo", is_right, 0.03)])
def test_raw_samples_come_to_follow_the_judge_even_to_where_none_was(trained, method, style, before):
    model, briefs = deepcopy(trained), [POSTERS[0].brief()] * 100
    assert style(model.generate(briefs, SAMPLER, 0)).mean() < before
    changes = {"beta": 20, "briefs_per_round": 32, "passes": 20, "train": schedule(120, 16, "muon", 0.02)}
    params = section(DiffusionAlignmentParams, method=method, fault_cost=0, **changes)
    align_diffusion(model, judge_by(style), section(RubricParams), POSTERS, params, BASE, LORA, SAMPLER)
    assert style(model.generate(briefs, SAMPLER, 0)).mean() > 0.85
