import copy

import numpy as np
import pytest
import torch

from layoutloop.diffusion.briefs import HYBRID_TASKS, PRETRAINED_TASKS, brief_for, roughened, shuffled
from layoutloop.diffusion.codec import SlotCodec
from layoutloop.diffusion.finetuning import FineTuningLoss, add_lora, fine_tune, merge_lora
from layoutloop.diffusion.guidance import apply_guidance, pushes, resolve_overlaps
from layoutloop.diffusion.losses import shortfall_loss
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.relation_injection import RelationInjection
from layoutloop.diffusion.training import fit, train_diffusion
from layoutloop.evaluation.diffusion import mean_distance
from layoutloop.layout.records import Brief
from layoutloop.layout.relations import violations
from layoutloop.params.diffusion import DiffusionParams, LoraParams, SamplerParams
from tests.builders import layout_of, schedule, section

BASE, SAMPLER = section(DiffusionParams, "smoke"), section(SamplerParams, steps=6, steering=0)
SCHEDULE = schedule(200, 32, "muon", 0.02)


@pytest.fixture
def posters(layouts):
    rng = np.random.default_rng(0)
    return [shuffled(layout, rng) for layout in layouts if layout.canvas.image is not None]


@pytest.fixture
def model(posters, runtime):
    """With noise on its weights, since the gates of an untrained one are shut."""
    model = LayoutDiffusion(BASE.network.model_copy(update={"depth": 2}), SlotCodec.covering(posters), runtime)
    for parameter in model.network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return model


def every_task(posters):
    rng, tasks = np.random.default_rng(0), (*PRETRAINED_TASKS, "relation", *HYBRID_TASKS)
    return [brief_for(poster, task, rng) for poster, task in zip(posters, tasks, strict=False)]


def edges(model, briefs):
    return np.vstack([layout.edges for layout in model.generate(briefs, SAMPLER, seed=0)])


def test_before_its_first_step_the_model_equals_the_base(model, posters):
    before = edges(model, every_task(posters))
    add_lora(model.network, section(LoraParams))
    assert edges(model, every_task(posters)) == pytest.approx(before, abs=1e-5)


def test_only_the_mask_branchs_attention_and_the_relation_injection_learn(model, posters, runtime, tmp_path):
    base, params = copy.deepcopy(model.network.state_dict()), section(LoraParams, "smoke")
    lora = add_lora(model.network, params)
    frozen = {name: one.clone() for name, one in model.network.named_parameters() if not one.requires_grad}
    fit(model, FineTuningLoss(model, BASE, params), posters, params.task_weights, params.train, params.relation_shares)
    assert all(torch.equal(one, frozen[name]) for name, one in model.network.named_parameters() if name in frozen)

    unmerged = edges(model, every_task(posters))
    merge_lora(lora)
    changed = {name for name in base if not torch.equal(base[name], model.network.state_dict()[name])}
    assert changed == {
        name for name in base if name.startswith("mask_") and name.endswith(("qkv.weight", "out.weight"))
    }
    model.save(tmp_path)
    assert edges(LayoutDiffusion.load(tmp_path, runtime), every_task(posters)) == pytest.approx(unmerged, abs=1e-4)


def test_a_brief_gets_the_same_layout_whatever_shares_its_batch(model, posters):
    fine_tune(model, posters, BASE, section(LoraParams, "smoke"))
    briefs = every_task(posters)
    together = model.generate(briefs, SAMPLER, seed=0)
    for row, brief in enumerate(briefs):
        among_its_like = model.generate([brief] * len(briefs), SAMPLER, seed=0)[row]
        assert among_its_like.edges == pytest.approx(together[row].edges, abs=1e-4)


@pytest.mark.parametrize("name", ["relation", "content", "layout"])
def test_each_loss_counts_at_low_noise_only_and_can_be_switched_off(model, name):
    estimate = model.codec.encode(layout_of(("text", 0, 0, 50, 20), ("underlay", 30, 0, 50, 40)))[None]
    relations = torch.ones(1, model.codec.slots + 1, model.codec.slots + 1, 2, dtype=torch.long)

    def loss(weight, timestep):
        params = section(
            LoraParams, loss_weights={"relation": 0, "content": 0, "layout": 0, "shortfall": 0, name: weight}
        )
        return FineTuningLoss(model, BASE, params).auxiliary(
            estimate, torch.tensor([timestep]), relations, torch.ones(1, 32, 32)
        )

    assert loss(1, 299) > 0
    assert loss(1, 300) == loss(0, 299) == 0


@pytest.mark.parametrize("share", [0.1, 1])
def test_steering_mends_relations_and_moves_nothing_that_is_given(model, posters, share):
    rng = np.random.default_rng(0)
    briefs = [brief_for(poster, "completion_relation", rng, share) for poster in posters]
    values, given, matrix = map(torch.stack, zip(*map(model.codec.constraints, briefs), strict=True))
    true = torch.stack(
        [model.codec.encode(one, model.codec.slot_order(brief)) for one, brief in zip(posters, briefs, strict=True)]
    )
    astray = true + ~given * torch.tensor([0.6, 0.6, 0.03, 0.03]).repeat(3)[-true.shape[-1] :] * torch.randn(true.shape)
    nudged = apply_guidance(astray, given, matrix, 1.0)
    losses = [shortfall_loss(pushes(slots, matrix), matrix).mean() for slots in (true, nudged, astray)]
    assert max(losses[:2]) < losses[2] / 2
    torch.testing.assert_close(nudged[given], values[given])


def test_a_free_box_is_parted_from_a_locked_one_and_left_on_its_underlay(model):
    layout = layout_of(("logo", 10, 10, 40, 20), ("text", 20, 25, 40, 20), ("underlay", 0, 0, 90, 90))
    brief = Brief(canvas=layout.canvas, elements=[layout.elements[0], {"label": "text"}, {"label": "underlay"}])
    _, given, matrix = (part[None] for part in model.codec.constraints(brief))
    foreground = torch.tensor([False, *(label != "underlay" for label in model.codec.labels)])
    apart = (foreground[:, None] & foreground)[None]
    nudged = model.codec.decode(brief, resolve_overlaps(model.codec.encode(layout)[None], given, matrix, apart, 1.0)[0])
    assert nudged.edges == pytest.approx(layout.edges + np.outer([0, 0.05, 0], [0, 1, 0, 1]), abs=1e-6)


def test_unknown_relations_add_nothing():
    injection = RelationInjection(BASE.network)
    for embedding in (injection.sizes, injection.positions, injection.thirds):
        embedding.weight.data[1:] = 1
    relations = torch.zeros(1, 3, 3, 2).long()
    relations[0, 0, 2, 1] = 1
    encoded = injection(relations)
    assert not encoded.bias.any() and encoded.thirds[0, :, 0].tolist() == [0, 1]


@pytest.mark.slow
def test_it_learns_to_obey_relations_and_to_refine(runtime):
    rng = np.random.default_rng(0)
    pairs = [layout_of(("text", 10, top, 80, 20), ("logo", 10, 80 - top, 80, 20)) for top in (10, 70) * 40]
    posters = [shuffled(layout, rng) for layout in pairs]
    model = train_diffusion(posters, section(DiffusionParams, "smoke", train=SCHEDULE), runtime)
    briefs = [brief_for(poster, "relation", rng, relation_share=1) for poster in posters]

    def broken():
        return np.mean([violations(layout) for layout in model.generate(briefs, SAMPLER, seed=0)])

    before = broken()
    fine_tune(model, posters, BASE, section(LoraParams, train=SCHEDULE | {"steps": 100}, task_weights={"relation": 1}))
    assert broken() < before / 2
    rough = [roughened(poster, rng) for poster in posters]
    refined = model.refine([brief_for(poster, "refinement", rng) for poster in posters], rough, SAMPLER)
    assert mean_distance(refined, posters) < mean_distance(rough, posters)


@pytest.mark.slow
def test_a_step_compiles_into_one_graph(model, posters):
    fine_tune(model, posters, BASE, section(LoraParams, "smoke"))
    briefs = every_task(posters)
    expected = edges(model, briefs)
    model.network = torch.compile(model.network, fullgraph=True, backend="eager")
    assert edges(model, briefs) == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_the_paper_preset_has_the_papers_size_and_takes_a_step(posters, runtime):
    base, params = section(DiffusionParams, "paper"), section(LoraParams, "paper")
    step = base.train.model_copy(update={"steps": 1, "batch_size": 2})
    model = train_diffusion(posters[:2], base.model_copy(update={"train": step}), runtime)
    assert 54e6 < sum(parameter.numel() for parameter in model.network.parameters()) < 63e6
    assert model.network.final.weight.any()
    add_lora(model.network, params)
    fit(model, FineTuningLoss(model, base, params), posters[:2], {"relation": 1}, step, params.relation_shares)
    assert model.network.relation_injection.thirds.weight.isfinite().all()
    # Q, K, V and the output of both streams in 12 blocks, less the last block's output for the mask, which is unused.
    assert sum(one.numel() for name, one in model.network.named_parameters() if "lora_" in name) == 95 * 4 * (128 + 512)
