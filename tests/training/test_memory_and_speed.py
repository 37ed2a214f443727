"""The settings that save memory or time must change nothing else."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from layoutloop.alignment.generator import align
from layoutloop.evaluator.training import new_evaluator, train_evaluator
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.generator.training import new_generator, train_generator
from layoutloop.layout.samples import Label
from layoutloop.params.data import LimitsParams
from layoutloop.params.generator import AlignmentParams, GeneratorParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import CurveParams, TrainParams
from layoutloop.training.examples import StoredExamples
from tests.builders import candidate_of, judge_by, schedule, section

STEPS = schedule(3, 4, "adamw", 0.01)


@pytest.fixture(scope="module")
def layouts(layouts):
    return layouts[::4]


def whole_generator(generator, layouts):
    train_generator(generator, layouts, section(GeneratorParams, "smoke", train=STEPS))


def generator_by_lora(generator, layouts):
    train_generator(
        generator, layouts, section(GeneratorParams, "smoke", train=STEPS).model_copy(update={"lora_rank": 2})
    )


def evaluator(generator, layouts):
    verdict = {"label_source": "rules", "batch": "b", "faults": (), "answers": (), "rendering": None}
    labels = [
        Label(**vars(candidate_of(str(row), one)) | verdict, qualified=row % 2 == 0) for row, one in enumerate(layouts)
    ]
    reasoning = {label.id: "fine " * (row % 4) for row, label in enumerate(labels) if row % 3}
    train_evaluator(new_evaluator(generator.vlm, [], []), labels, reasoning, TrainParams(**STEPS))


def alignment(generator, layouts):
    """In rounds so short that it samples between steps."""
    params = section(
        AlignmentParams, tie=0, least_area=0, briefs_per_round=4, passes=1, expert_iteration=False, train=STEPS
    )
    judge = judge_by(lambda drawn: np.array([layout.edges[0, 1] for layout in drawn]))
    align(generator, judge, section(RubricParams), layouts, params)


def trained(train, layouts, runtime, **changes):
    """The weights, and each step's loss and gradient norm."""
    torch.manual_seed(0)
    points, curves = [], CurveParams(points=3, detailed=True)
    runtime = replace(runtime, curves=curves, record_point=lambda _, point: points.append(point), **changes)
    generator = new_generator(layouts, section(GeneratorParams, "smoke"), section(LimitsParams), runtime)
    train(generator, layouts)
    return generator.vlm.model.state_dict(), [point[name] for point in points for name in ("loss", "grad_norm")]


@pytest.mark.parametrize("train", [whole_generator, generator_by_lora, evaluator, alignment])
def test_recomputing_keeps_less_for_the_backward_pass_and_gives_the_same_weights(train, layouts, runtime):
    def weights_and_bytes(recompute):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda kept: sizes.append(kept.nbytes) or kept, lambda kept: kept
        ):
            return trained(train, layouts, runtime, recompute=recompute)[0], sum(sizes)

    (plain, plain_bytes), (recomputed, recomputed_bytes) = weights_and_bytes(False), weights_and_bytes(True)
    torch.testing.assert_close(recomputed, plain, atol=0, rtol=0)
    assert recomputed_bytes < 0.8 * plain_bytes  # in so small a model, most of the rest is logits


@pytest.mark.parametrize("train", [whole_generator, evaluator, alignment])
def test_accumulated_parts_take_the_steps_of_the_whole_batch(train, layouts, runtime):
    (whole, whole_curve), (parted, parted_curve) = (trained(train, layouts, runtime, accumulation=n) for n in (1, 4))
    assert len(whole_curve) == 6 and parted_curve == pytest.approx(whole_curve, rel=1e-3)
    # Adam scales up the rounding errors of a gradient that is truly 0.
    assert torch.cat([(whole[name] - parted[name]).abs().flatten() for name in whole]).quantile(0.98) < 1e-4


@pytest.mark.slow
def test_loader_workers_give_the_same_weights(layouts, runtime):
    alone, helped = (trained(whole_generator, layouts, runtime, loader_workers=count) for count in (0, 2))
    torch.testing.assert_close(helped, alone, atol=0, rtol=0)


def test_each_example_is_built_by_one_process_and_not_again_on_resuming(runtime, tmp_path, monkeypatch):
    monkeypatch.setattr("layoutloop.training.examples._ROWS_A_FILE", 3)
    built = []

    def stored(rank, wait):
        def build(row):
            built.append((rank, row))
            return {"values": np.arange(row + 1)}

        monkeypatch.setattr(type(runtime), "wait_for_all", lambda _: wait())
        shared = replace(runtime, rank=rank, processes=2, examples=tmp_path)
        return StoredExamples("train", 8, build, lambda example: len(example["values"]), shared)

    first = stored(0, wait=lambda: stored(1, wait=lambda: None))
    assert built == [(0, 0), (0, 1), (0, 2), (0, 6), (0, 7), (1, 3), (1, 4), (1, 5)]
    resumed = stored(0, wait=lambda: None)
    assert len(built) == 8 and first.lengths[:, 0].tolist() == list(range(1, 9))
    assert [resumed[row]["values"].tolist() for row in range(8)] == [list(range(row + 1)) for row in range(8)]


@pytest.mark.slow
def test_a_generator_that_is_frozen_in_bf16_is_aligned_from_its_exact_weights(generator, layouts, runtime, tmp_path):
    generator.save(tmp_path)
    frozen = LayoutGenerator.load(tmp_path, replace(runtime, frozen_dtype=torch.bfloat16))
    assert frozen.vlm.model.dtype == torch.bfloat16
    alignment(frozen, layouts)
    before, after = generator.vlm.model.state_dict(), frozen.vlm.model.state_dict()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed == {name for name in before if "language_model.layers" in name and name.endswith("proj.weight")}
