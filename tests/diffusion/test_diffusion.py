import numpy as np
import pytest
import torch
from diffusers import DDIMScheduler, DPMSolverMultistepScheduler
from diffusers.models.embeddings import get_timestep_embedding

from layoutloop.batching import padded
from layoutloop.diffusion.briefs import brief_for, shuffled
from layoutloop.diffusion.codec import EMPTY, SlotCodec
from layoutloop.diffusion.masks import arrange, draw_relations
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.network import timestep_embedding
from layoutloop.diffusion.noise import TIMESTEPS, alpha_bars, ddim_step, timestep_of
from layoutloop.diffusion.sampling import paper_sampler, sample, schedule
from layoutloop.diffusion.training import train_diffusion
from layoutloop.errors import UserError
from layoutloop.layout.records import Brief
from layoutloop.metrics.protocols import occlusion
from layoutloop.params.diffusion import DiffusionParams, SamplerParams
from tests import builders
from tests.builders import BLANK, canvas_with_subject, layout_of, section

CODEC = SlotCodec(["poster"], ["embellishment", "logo", "text", "underlay"], slots=10)
SAMPLER = section(SamplerParams, steps=10)


@pytest.fixture
def posters(layouts):
    rng = np.random.default_rng(0)
    return [shuffled(layout, rng) for layout in layouts if layout.canvas.image is not None]


@pytest.fixture
def untrained(runtime):
    return LayoutDiffusion(section(DiffusionParams, "smoke").network, CODEC, runtime)


def arranged_for(slots, tasks):
    return arrange(slots, torch.zeros(*slots.shape[:2], 0), tasks)[:2]


def test_the_schedule_equals_diffusers_bit_for_bit():
    assert torch.equal(alpha_bars(), DDIMScheduler(TIMESTEPS, beta_schedule="squaredcos_cap_v2").alphas_cumprod)


@pytest.mark.parametrize("width", [16, 33, 96, 512])
def test_the_timestep_embedding_equals_diffusers_bit_for_bit(width):
    timesteps = torch.arange(TIMESTEPS)
    assert torch.equal(timestep_embedding(timesteps, width), get_timestep_embedding(timesteps, width))


@pytest.mark.parametrize("eta", [0.0, 1.0])
def test_a_step_equals_diffusers_ddim(eta):
    scheduler = DDIMScheduler(beta_schedule="squaredcos_cap_v2", prediction_type="sample", clip_sample=False)
    scheduler.set_timesteps(10)
    noisy, clean, noise = torch.randn(3, 1, 4, 5, generator=torch.Generator().manual_seed(0))
    ours = ddim_step(noisy, clean, 500, 400, eta, noise)
    torch.testing.assert_close(ours, scheduler.step(clean, 500, noisy, eta, variance_noise=noise).prev_sample)


def test_the_second_order_sampler_equals_diffusers_dpm_solver():
    sampler = section(SamplerParams, steps=6, order=2, eta=0.0, low_noise_bias=2.0)
    noise = torch.randn(6, 1, 4, 5, generator=torch.Generator().manual_seed(0))

    def denoise(noisy, timesteps):
        return 0.5 * (noisy + timesteps / 1000).tanh()

    solver = DPMSolverMultistepScheduler(beta_schedule="squaredcos_cap_v2", prediction_type="sample")
    solver.set_timesteps(timesteps=schedule(sampler))
    slots = noise[0]
    for timestep in solver.timesteps:
        slots = solver.step(denoise(slots, timestep), timestep, slots).prev_sample
    torch.testing.assert_close(sample(denoise, noise, sampler), slots, atol=1e-4, rtol=0)


def test_the_papers_sampler_takes_100_even_steps_and_refinement_starts_at_its_noise():
    assert set(np.diff(schedule(paper_sampler(SAMPLER)))) == {-10, -11}
    assert len(schedule(paper_sampler(SAMPLER))) == 100
    assert timestep_of(0.01) == 6


def test_a_layout_survives_the_codec(posters):
    for poster in posters:
        decoded = CODEC.decode(Brief(canvas=poster.canvas), CODEC.encode(poster))
        assert decoded.labels == poster.labels
        assert decoded.edges == pytest.approx(poster.edges, abs=1e-6)


@pytest.mark.parametrize("task", ["unconditional", "c_to_sp", "cs_to_p"])
def test_training_masks_are_those_of_the_tasks_briefs(posters, task):
    tasks = [task] * len(posters)
    slots, given = arranged_for(torch.stack([CODEC.encode(poster) for poster in posters]), tasks)
    for row, poster in enumerate(posters):
        values, mask, _ = CODEC.constraints(brief_for(poster, task, np.random.default_rng(0)))
        assert torch.equal(given[row], mask)
        assert torch.equal((slots[row] * mask)[:, :-4], values[:, :-4])


def test_completion_gives_whole_real_elements_and_puts_them_first(posters):
    tasks = ["completion"] * len(posters)
    slots, given = arranged_for(torch.stack([CODEC.encode(poster) for poster in posters]), tasks)
    kept = given.any(dim=2)
    assert torch.equal(kept, given.all(dim=2))
    assert kept[:, 0].all() and (kept[:, :-1] >= kept[:, 1:]).all()
    assert not slots[kept][:, EMPTY].any()


@pytest.mark.parametrize("task", ["mixed", "completion"])
def test_any_mix_of_locks_takes_the_same_slots_in_training_as_in_a_brief(posters, task):
    slots, given = arranged_for(torch.stack([CODEC.encode(poster) for poster in posters]), [task] * len(posters))
    for poster, values, mask in zip(posters, slots, given, strict=True):
        placed = CODEC.decode(Brief(canvas=poster.canvas), values).elements
        listed = [
            {
                "label": element.label,
                **({"box": element.box} if known[-3] else {"size": element.box[2:]} if known[-1] else {}),
            }
            for element, known in zip(placed, mask, strict=False)
            if known[0]
        ]
        brief = Brief(canvas=poster.canvas, elements=listed, complete=not mask[-1, 0])
        assert torch.equal(CODEC.constraints(brief)[1], mask)


def test_a_briefs_relations_make_the_matrix_that_training_draws(posters):
    rng = np.random.default_rng(0)
    for poster in posters:
        brief = brief_for(poster, "relation", rng, relation_share=1)
        slots = CODEC.encode(poster, CODEC.slot_order(brief))[None]
        assert torch.equal(CODEC.constraints(brief)[2], draw_relations(slots, np.ones(1), rng)[0])
        assert not draw_relations(slots, np.zeros(1), rng).any()


def test_candidates_share_one_pass_of_the_image_encoder(untrained, posters):
    rows = []
    untrained.network.image_encoder.register_forward_hook(lambda _, inputs, __: rows.append(len(inputs[0])))
    layouts = untrained.generate([Brief(canvas=poster.canvas) for poster in posters[:2]] * 5, SAMPLER, seed=0)
    assert rows == [len(padded([0, 1]))]
    assert len({layout.edges.tobytes() for layout in layouts}) == 10


def test_a_slot_says_nothing_of_position():
    torch.manual_seed(0)
    slots = CODEC.encode(layout_of(("text", 0, 0, 50, 10), ("text", 0, 80, 50, 10))).expand(400, -1, -1)
    arranged, _ = arranged_for(slots, ["c_to_sp"] * 400)
    assert 0.4 < (arranged[:, 0, -3] < arranged[:, 1, -3]).float().mean() < 0.6


@pytest.mark.parametrize("task", ["c_to_sp", "cs_to_p", "completion", "completion_cs_to_p", "completion_relation"])
def test_what_a_brief_locks_comes_back_exactly(untrained, posters, task):
    briefs = [brief_for(poster, task, np.random.default_rng(0)) for poster in posters[:8]]
    for brief, layout in zip(briefs, untrained.generate(briefs, SAMPLER, seed=0), strict=True):
        assert brief.is_open or len(layout.elements) == len(brief.elements)
        for asked, placed in zip(brief.elements, layout.elements, strict=False):
            assert placed.label == asked.label
            assert asked.box in (None, placed.box)
            assert asked.size in (None, placed.box[2:])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"elements": [{"label": "chart"}]}, "never saw the label"),
        ({"elements": [{"label": "text"}] * 11}, "places 10"),
        ({"domain": "document"}, "never saw the domain"),
    ],
)
def test_a_brief_that_it_cannot_honour_is_refused(untrained, fields, message):
    with pytest.raises(UserError, match=message):
        untrained.generate([Brief(canvas=BLANK, **fields)], SAMPLER, seed=0)


@pytest.mark.slow
def test_it_learns_to_avoid_the_subject_and_the_saved_model_draws_the_same(runtime, tmp_path):
    posters = [
        layout_of(("text", 10, 10, 80, 20), canvas=canvas_with_subject((0, 50, 100, 100))),
        layout_of(("text", 10, 70, 80, 20), canvas=canvas_with_subject((0, 0, 100, 50))),
    ] * 20
    model = train_diffusion(
        posters, section(DiffusionParams, "smoke", train=builders.schedule(200, 16, "muon", 0.02)), runtime
    )
    briefs = [Brief(canvas=poster.canvas) for poster in posters]
    drawn = model.generate(briefs, SAMPLER, seed=0)
    assert occlusion(drawn) < 0.1 < 0.9 < occlusion(drawn, shuffled=True)
    model.save(tmp_path)
    assert LayoutDiffusion.load(tmp_path, runtime).generate(briefs, SAMPLER, seed=0) == drawn


def test_an_open_brief_gets_as_many_elements_as_posters_on_such_a_picture_have(runtime):
    low, high = canvas_with_subject((0, 80, 100, 100)), canvas_with_subject((0, 0, 100, 70))
    stack = [("text", 10, top, 80, 15) for top in (5, 30, 55)]
    posters = [layout_of(*stack, canvas=low), layout_of(("text", 10, 75, 80, 20), canvas=high)] * 8
    params = section(DiffusionParams, "smoke", train=builders.schedule(60, 8, "muon", 0.02))
    two = {"elements": [{"label": "text"}] * 2, "complete": True}
    briefs = [Brief(canvas=low), Brief(canvas=high), Brief(canvas=high, **two)] * 10
    counts = [len(one.elements) for one in train_diffusion(posters, params, runtime).generate(briefs, SAMPLER, seed=0)]
    assert counts[0::3].count(3) >= 9 and counts[1::3].count(1) >= 9 and min(counts[2::3]) >= 2
