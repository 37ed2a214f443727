import numpy as np
import pytest
import torch

from layoutloop.evaluator.training import train_evaluator
from layoutloop.experiments.alignment import best_of
from layoutloop.experiments.diffusion import Recipe, settings_of
from layoutloop.experiments.evaluator import VARIANTS, build
from layoutloop.experiments.networks import BiasOnAllPairs, BiasOnLayout, BiasOnMask
from layoutloop.experiments.summary import as_markdown, summarise
from layoutloop.metrics.graphic import diversity
from layoutloop.params.diffusion import DiffusionParams, LoraParams
from layoutloop.params.training import TrainParams
from tests.builders import judge_by, layout_of, schedule, section
from tests.evaluator.test_evaluator import label_of

APART = layout_of(("text", 10, 10, 80, 30), ("text", 10, 55, 80, 30))
COLLIDING = layout_of(("text", 10, 10, 80, 30), ("text", 10, 25, 80, 60))


def picture_under(variant, generator):
    return build(VARIANTS[variant], generator.vlm, []).tokenize(COLLIDING).picture


def test_each_variant_sees_only_what_its_name_says(generator):
    assert picture_under("joint", generator) is None
    assert picture_under("+ picture", generator).any()
    painted = [name for name in list(VARIANTS)[2:] if picture_under(name, generator)[..., 0].any()]
    assert painted == ["+ intersections"]


def test_without_a_head_the_verdict_is_learned_as_a_word(generator, rubric):
    evaluator = build(VARIANTS["joint"], generator.vlm, [])
    labels = [label_of("a", APART, rubric), label_of("b", COLLIDING, rubric)]
    train_evaluator(evaluator, labels, {}, TrainParams(**schedule(60, 4, "muon", 0.02)))
    assert not hasattr(evaluator.network, "head")
    assert evaluator.score([APART, COLLIDING]).round().tolist() == [1, 0]


def test_best_of_n_picks_within_each_brief():
    assert best_of(3, lambda briefs: [4, 9, 1, 2, 0, 3][: len(briefs)], judge_by(np.array), ["a", "b"]) == [9, 3]


def test_diversity_ignores_which_of_two_like_elements_is_where():
    swapped = APART.model_copy(update={"elements": APART.elements[::-1]})
    assert diversity([APART], [swapped]) == pytest.approx(0)
    assert diversity([APART], [COLLIDING]) == pytest.approx(0.25)


def test_three_seeds_get_students_interval_and_one_gets_none():
    summary = summarise({"DPO": [{"pass_rate": value, "other": None} for value in (0.7, 0.8, 0.9)]})
    assert as_markdown(summary).splitlines() == ["| variant | pass rate |", "| --- | --- |", "| DPO | 0.800 ± 0.248 |"]
    assert as_markdown(summarise({"DPO": [{"pass_rate": 0.7}]})).endswith("| DPO | 0.700 |\n")


def test_the_diffusion_ablations_train_as_the_paper_preset_does():
    own, papers = ([section(kind, preset) for kind in (DiffusionParams, LoraParams)] for preset in ("demo", "paper"))
    for used, wanted in zip(settings_of(Recipe(), *own), papers, strict=True):
        sizes = {"sources", "network", "train"}
        assert used.model_dump(exclude=sizes) == wanted.model_dump(exclude=sizes)
    assert settings_of(Recipe(), *own)[0].network.additions == []
    assert list(settings_of(Recipe(None), *own)) == own


@pytest.mark.parametrize(
    ("kind", "blocks"),
    [(BiasOnAllPairs, [[1, 1], [2, 2]]), (BiasOnLayout, [[1, 0], [0, 0]]), (BiasOnMask, [[0, 0], [0, 2]])],
)
def test_each_bias_reaches_the_pairs_that_its_name_says(kind, blocks):
    injection = kind(section(DiffusionParams, "smoke").network.model_copy(update={"heads": 1}))
    injection.sizes.weight.data[1] = torch.tensor([1.0, 2.0])
    assert injection(torch.tensor([1, 0]).expand(1, 2, 2, 2)).bias[0, 0, 0].tolist() == blocks
