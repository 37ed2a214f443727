"""The value of each of UniLayDiff's equations, worked out again with NumPy and loops."""

import math
from itertools import product

import numpy as np
import pytest
import torch

from layoutloop.diffusion.blocks import JointBlock, Stream
from layoutloop.diffusion.codec import SlotCodec
from layoutloop.diffusion.finetuning import FineTuningLoss
from layoutloop.diffusion.losses import content_loss, layout_loss, relation_loss
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.relation_injection import RelationInjection
from layoutloop.diffusion.training import DenoisingLoss, encode_example, masked_batch
from layoutloop.errors import UserError
from layoutloop.params.diffusion import DiffusionParams, LoraParams
from tests.builders import canvas_with_subject, layout_of, section

SMALL = section(DiffusionParams, "smoke").network.model_copy(update={"additions": [], "depth": 2})
PAPER, LORA = section(DiffusionParams, "paper", network=SMALL), section(LoraParams, "paper")
POSTER = layout_of(
    ("text", 10, 10, 60, 20), ("underlay", 30, 5, 60, 40), ("logo", 10, 55, 20, 20), canvas=canvas_with_subject()
)
EDGES = torch.tensor(POSTER.edges, dtype=torch.float32)[None]


def shaken(module):
    """The gates of an untrained network are shut."""
    for parameter in module.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    return module


@pytest.fixture
def model(runtime):
    model = LayoutDiffusion(SMALL, SlotCodec(["poster"], ["logo", "text", "underlay"], 4), runtime)
    shaken(model.network)
    return model


def batch_of(model, task):
    return masked_batch([encode_example(model, POSTER)] * 3, {task: 1}, [1.0], np.random.default_rng(0))


def alpha_bar(timestep):
    """The product of 1 - beta under the cosine schedule, which telescopes."""
    return (math.cos(((timestep + 1) / 1000 + 0.008) / 1.008 * math.pi / 2) / math.cos(0.004 / 1.008 * math.pi)) ** 2


def test_equations_1_2_and_7_the_noising_the_loss_and_the_clean_estimate(model):
    seen, batch = {}, batch_of(model, "c_to_sp")
    model.network.register_forward_hook(lambda _, inputs, out: seen.update(noisy=inputs[0], t=inputs[1], estimate=out))
    model.network.final.register_forward_hook(lambda _, __, out: seen.update(predicted=out))
    torch.manual_seed(1)
    loss = DenoisingLoss(model, PAPER)(**batch)["loss"].item()
    torch.manual_seed(1)
    _, noise = torch.rand(3), torch.randn(batch["clean"].shape).numpy()
    noisy, predicted, estimate = (seen[name].detach().numpy() for name in ("noisy", "predicted", "estimate"))
    kept = np.array([alpha_bar(timestep) for timestep in seen["t"].tolist()])[:, None, None]

    assert noisy == pytest.approx(np.sqrt(kept) * batch["clean"].numpy() + np.sqrt(1 - kept) * noise, abs=1e-4)
    assert loss == pytest.approx(np.mean((noise - predicted) ** 2), rel=1e-4)
    assert estimate == pytest.approx((noisy - np.sqrt(1 - kept) * predicted) / np.sqrt(kept), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("is_biased", [False, True])
def test_equations_3_4_and_5_the_joint_attention(is_biased):
    torch.manual_seed(0)
    block, heard = shaken(JointBlock(Stream(6, 5, 8, 4, True), Stream(7, 5, 8, 4, True), heads=2)), []
    features, bias = [], torch.randn(1, 2, 5, 5) if is_biased else None
    for stream in (block.layout, block.context):
        stream.qkv.register_forward_pre_hook(lambda _, inputs: features.append(inputs[0][0].detach().numpy()))
        stream.out.register_forward_pre_hook(lambda _, inputs: heard.append(inputs[0][0].detach().numpy()))
    block(torch.randn(1, 2, 6), torch.randn(1, 3, 7), torch.randn(1, 5), bias)

    projections = [(one.qkv.weight.detach().numpy(), one.qkv.bias.detach().numpy()) for one in block.children()]
    joined = np.vstack(
        [tokens @ weight.T + shift for tokens, (weight, shift) in zip(features, projections, strict=True)]
    )
    expected = np.zeros((5, 8))
    for head, row in product(range(2), range(5)):
        query, keys, values = (joined[:, 8 * part + 4 * head :][:, :4] for part in range(3))
        weights = np.exp(keys @ query[row] / math.sqrt(4) + (bias[0, head, row].numpy() if is_biased else 0))
        expected[row, 4 * head : 4 * head + 4] = weights @ values / weights.sum()
    assert np.vstack(heard) == pytest.approx(expected, abs=1e-5)


def test_equation_6_the_bias_is_the_sum_of_two_embeddings_within_a_modality_and_0_across():
    torch.manual_seed(0)
    injection = shaken(RelationInjection(SMALL.model_copy(update={"depth": 1, "heads": 1})))
    relations = torch.randint(0, 4, (1, 4, 4, 2))
    bias = injection(relations).bias[0, 0, 0]
    for (row_modality, row), (column_modality, column) in product(product(range(2), range(3)), repeat=2):
        size, position = relations[0, row + 1, column + 1]
        both = injection.sizes.weight[size, row_modality] + injection.positions.weight[position, row_modality]
        assert bias[3 * row_modality + row, 3 * column_modality + column] == both * (row_modality == column_modality)


def test_equation_8_the_relation_loss():
    sizes, losses = torch.tensor([[[0, 3, 1], [0, 0, 2], [0, 0, 0]]]), []
    for row, column in ((0, 1), (0, 2), (1, 2)):
        ratio = math.log([1200, 2400, 400][column] / [1200, 2400, 400][row])
        odds = np.exp(np.array([-ratio - 0.1, 0.1 - abs(ratio), ratio - 0.1]) / 0.6)
        losses.append(-math.log(odds[sizes[0, row, column] - 1] / odds.sum()))
    assert relation_loss(EDGES, sizes, 0.1, 0.6).item() == pytest.approx(np.mean(losses), rel=1e-5)


def test_equations_9_and_10_the_content_loss():
    saliency, expected = np.random.default_rng(0).random((12, 8), dtype=np.float32), 0
    for left, top, right, bottom in POSTER.edges * (8, 12, 8, 12):
        mask = np.ones((12, 8))
        for v, u in np.ndindex(12, 8):
            for inside in (u + 0.5 - left, right - u - 0.5, v + 0.5 - top, bottom - v - 0.5):
                mask[v, u] /= 1 + math.exp(-1.5 * inside)
        expected += (saliency * mask).sum() / mask.sum()
    loss = content_loss(EDGES, torch.ones(1, 3, dtype=torch.bool), torch.tensor(saliency)[None], 1.5)
    assert loss.item() == pytest.approx(expected, rel=1e-5)


def test_equations_12_and_13_the_layout_loss():
    """The underlay covers 40 of the text's 60 pixels across, and none of the logo."""
    underlays = torch.tensor([[False, True, False]])
    assert layout_loss(EDGES, underlays, ~underlays).item() == pytest.approx(1 - 40 / 60)


def test_equation_11_the_weighted_sum(model, monkeypatch):
    for name, value in (("relation_loss", 1.0), ("content_loss", 10.0), ("layout_loss", 100.0)):
        monkeypatch.setattr(f"layoutloop.diffusion.finetuning.{name}", lambda *_, value=value: torch.full((3,), value))
    monkeypatch.setattr("layoutloop.diffusion.training.timesteps_at", lambda *_: torch.tensor([10, 200, 900]))
    batch, losses = batch_of(model, "relation"), []
    for loss in (DenoisingLoss(model, PAPER), FineTuningLoss(model, PAPER, LORA)):
        torch.manual_seed(0)
        losses.append(loss(**batch)["loss"].item())
    assert losses[1] - losses[0] == pytest.approx((0.2 * 1 + 0.4 * 10 + 1 * 100) * 2 / 3, rel=1e-5)


def test_with_every_addition_off_two_branches_run_apart_and_are_summed(model):
    assert not section(DiffusionParams, "paper").network.additions
    network, batch, timesteps = model.network, batch_of(model, "c_to_sp"), torch.tensor([5, 300, 700])
    noisy, canvas = torch.randn(batch["clean"].shape), network.image_encoder(batch["pictures"], batch["summaries"])
    condition, mask = network.condition(canvas, timesteps), network.encode_mask(batch["clean"], batch["given"])
    start, total = network.layout_class(noisy[..., :-4]) + network.layout_geometry(noisy[..., -4:]) + network.slot, 0
    for branch, context in ((network.image_branch, canvas.tokens), (network.mask_branch, mask)):
        layout = start
        for block in branch:
            layout, context = block(layout, context, condition)
        total += layout
    expected = network.output(total, condition)
    seen = []
    network.final.register_forward_hook(lambda _, __, out: seen.append(out))
    network(noisy, timesteps, canvas, batch["clean"], batch["given"])
    torch.testing.assert_close(seen, [expected])


@pytest.mark.parametrize("addition", section(DiffusionParams).network.additions)
def test_each_addition_works_alone_and_changes_the_estimate(model, addition, runtime):
    alone = LayoutDiffusion(SMALL.model_copy(update={"additions": [addition]}), model.codec, runtime)
    weights = shaken(alone.network).state_dict()
    shared = {name: one for name, one in model.network.state_dict().items() if one.shape == weights[name].shape}
    alone.network.load_state_dict(weights | shared)
    batch, timesteps, loss = batch_of(alone, "completion"), torch.tensor([5, 300, 700]), DenoisingLoss(model, PAPER)
    noise = torch.randn(batch["clean"].shape)
    plain, added = (loss.denoise(one.network, timesteps, noise, *batch.values())[0] for one in (model, alone))
    assert added.isfinite().all() and (added - plain).abs().max() > 1e-3


def test_a_network_that_predicts_the_noise_is_never_trained_on_the_velocity(model):
    with pytest.raises(UserError, match="to epsilon"):
        DenoisingLoss(model, section(DiffusionParams))
