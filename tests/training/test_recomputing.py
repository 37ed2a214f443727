"""`distributed.recompute` must save memory and change nothing else."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from layoutloop.alignment.training import align
from layoutloop.evaluator.training import new_evaluator, train_evaluator
from layoutloop.generator.training import new_generator, train_generator
from layoutloop.layout.samples import Label
from layoutloop.params.data import LimitsParams
from layoutloop.params.generator import AlignmentParams, GeneratorParams
from layoutloop.params.training import TrainParams
from tests.builders import candidate_of, judge_by, schedule, section

STEPS = schedule(3, 4, "adamw", 0.01)


def whole_generator(generator, layouts):
    train_generator(generator, layouts, section(GeneratorParams, "smoke", train=STEPS))


def generator_by_lora(generator, layouts):
    train_generator(
        generator, layouts, section(GeneratorParams, "smoke", train=STEPS).model_copy(update={"lora_rank": 2})
    )


def evaluator(generator, layouts):
    verdict = {"label_source": "rules", "batch": "b", "faults": (), "answers": (), "rendering": None}
    labels = [
        Label(**vars(candidate_of("a", one)) | verdict, qualified=row % 2 == 0) for row, one in enumerate(layouts)
    ]
    train_evaluator(new_evaluator(generator.vlm, [], []), labels, {}, TrainParams(**STEPS))


def alignment(generator, layouts):
    """In rounds so short that it samples between steps."""
    params = section(AlignmentParams, tie=0, least_area=0, briefs_per_round=4, passes=1, train=STEPS)
    briefs = [layout.brief() for layout in layouts]
    align(generator, judge_by(lambda drawn: np.array([layout.edges[0, 1] for layout in drawn])), briefs, params)


@pytest.mark.parametrize("train", [whole_generator, generator_by_lora, evaluator, alignment])
def test_it_keeps_less_for_the_backward_pass_and_gives_the_same_weights(train, layouts, runtime):
    def trained(recompute):
        torch.manual_seed(0)
        settings = section(GeneratorParams, "smoke"), section(LimitsParams), replace(runtime, recompute=recompute)
        generator, sizes = new_generator(layouts, *settings), []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda kept: sizes.append(kept.nbytes) or kept, lambda kept: kept
        ):
            train(generator, layouts)
        return generator.vlm.model.state_dict(), sum(sizes)

    (plain, plain_bytes), (recomputed, recomputed_bytes) = trained(False), trained(True)
    torch.testing.assert_close(recomputed, plain, atol=0, rtol=0)
    assert recomputed_bytes < 0.8 * plain_bytes  # in so small a model, most of the rest is logits
