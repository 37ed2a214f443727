from copy import deepcopy

import numpy as np
import pytest
import torch
from pydantic import ValidationError

from layoutloop.diffusion.codec import SlotCodec
from layoutloop.diffusion.critic import fault_loss
from layoutloop.diffusion.distillation import DistillationLoss, distil
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.training import encode_example, masked_batch, train_diffusion
from layoutloop.layout.records import Brief, Element
from layoutloop.params.diffusion import DiffusionParams, DistillationParams, SamplerParams
from layoutloop.params.training import RuntimeParams
from layoutloop.training.runtime import Runtime
from tests.builders import layout_of, schedule, section

SAMPLER = section(SamplerParams)
POSTERS = [layout_of(("text", 10, top, 80, 20)) for top in (10, 70) * 20]
TEXT, ITS_UNDERLAY = ("text", 20, 20, 40, 10), ("underlay", 15, 15, 50, 20)


@pytest.fixture(scope="module")
def teacher():
    params = section(DiffusionParams, "smoke", train=schedule(200, 32, "muon", 0.02))
    return train_diffusion(
        POSTERS, params, Runtime.start(RuntimeParams(seed=0, threads=1, device="cpu", precision="fp32"))
    )


@pytest.fixture(scope="module")
def student(teacher):
    changes = {"briefs": 200, "loss_weights": {"critic": 1, "teacher": 0.02, "faults": 0}}
    params = section(DistillationParams, timesteps=[900, 300], train=schedule(120, 32, "muon", 0.003), **changes)
    distil(model := deepcopy(teacher), POSTERS, params, SAMPLER)
    return model


def tops(model):
    return np.array([layout.edges[0, 1] for layout in model.generate([POSTERS[0].brief()] * 200, SAMPLER, 0)])


@pytest.mark.slow
def test_in_two_steps_the_student_draws_both_of_the_teachers_places_and_less_between_them(teacher, student):
    def between(model):
        return np.mean(np.abs(tops(model) - 0.4) < 0.2)

    hurried = deepcopy(teacher)
    hurried.timesteps = student.timesteps
    assert between(student) < between(hurried) - 0.05 and 0.15 < np.mean(tops(student) > 0.4) < 0.85


@pytest.fixture
def untrained(runtime):
    """With noise on its weights, since its gates are shut."""
    model = LayoutDiffusion(section(DiffusionParams, "smoke").network, SlotCodec.covering(POSTERS), runtime)
    for parameter in model.network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return model


def test_a_saved_student_takes_only_its_own_steps_and_keeps_locks(untrained, tmp_path):
    params = section(DistillationParams, timesteps=[900, 300], briefs=4, train=schedule(2, 4, "muon", 0.003))
    distil(student := untrained, POSTERS, params, SAMPLER)
    student.save(tmp_path)
    loaded, seen = LayoutDiffusion.load(tmp_path, student.runtime), []
    loaded.network.register_forward_pre_hook(lambda _, inputs: seen.append(int(inputs[1][0])))
    brief = Brief(canvas=POSTERS[0].canvas, elements=[Element(label="text", size=(30, 5))])
    (layout,) = loaded.generate([brief], SAMPLER, 0)
    assert seen == [900, 300] and layout.elements[0].box[2:] == (30, 5)
    assert layout == student.generate([brief], SAMPLER.model_copy(update={"steps": 50, "eta": 0}), 0)[0]


def test_the_critics_loss_does_not_reach_the_student(untrained):
    weights = dict.fromkeys(("critic", "teacher", "faults"), 0)
    loss = DistillationLoss(untrained, section(DistillationParams, timesteps=[900, 300], loss_weights=weights), SAMPLER)
    examples = [encode_example(untrained, layout) for layout in POSTERS[:4]]
    batch = masked_batch(examples, {"c_to_sp": 1}, [1.0], np.random.default_rng(0))
    loss.zero_grad()
    loss(**batch, domains=torch.zeros(4, dtype=torch.long))["loss"].backward()
    assert not loss.student.final.weight.grad.any() and loss.critic.pair.bias.grad is not None
    assert loss.critic.box[0].weight.grad.any()


def faults_of(*boxes):
    slots = SlotCodec(["poster"], ["text", "underlay"], 4).encode(layout_of(*boxes))[None].requires_grad_()
    apart = torch.tensor([[[False] * 3, [False, True, False], [False] * 3]])
    (loss := fault_loss(slots, apart, torch.tensor([2])).sum()).backward()
    return loss.item(), slots.grad[0, :, -4:]


@pytest.mark.parametrize(
    "boxes",
    [
        [TEXT, ("text", 20, 25, 40, 10)],
        [TEXT, ("text", 25, 32, 45, 10)],
        [TEXT, ("underlay", 25, 15, 50, 20)],
        [TEXT, ("underlay", 15, 70, 50, 20)],
    ],
    ids=["overlap", "out of line", "half on its underlay", "an empty underlay"],
)
def test_a_fault_moves_a_text_but_never_shrinks_it(boxes):
    loss, gradient = faults_of(*boxes)
    assert loss > 0.5 and gradient[0, :2].any() and not gradient[0, 2:].any()


def test_a_sound_layout_has_no_fault_loss():
    assert faults_of(TEXT, ITS_UNDERLAY, ("text", 15, 37, 60, 10))[0] == 0


def test_timesteps_out_of_order_are_refused():
    with pytest.raises(ValidationError, match="from the noisiest down"):
        section(DistillationParams, timesteps=[20, 640])
