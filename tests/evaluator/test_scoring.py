import pytest

from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.evaluator.scoring import load_for_scoring
from layoutloop.model_sets import STARTER_MODELS
from layoutloop.vlm.small import SmallVLM


def test_without_transformers_the_starter_reads_and_scores_as_with_it(layouts, runtime):
    small, whole = (load(STARTER_MODELS / "evaluator", runtime) for load in (load_for_scoring, LayoutEvaluator.load))
    assert isinstance(small.vlm, SmallVLM)
    for text in ("<image> <stop> <x3> <text#1>", "Human: 42 é 夏"):
        assert small.vlm.text(text) == whole.vlm.text(text)
    some = layouts[::5]
    assert [small.tokenize(one).prompt for one in some] == [whole.tokenize(one).prompt for one in some]
    assert small.log_odds(some) == pytest.approx(whole.log_odds(some), abs=1e-4)
    assert small.score(some) == pytest.approx(whole.score(some), abs=1e-4)
