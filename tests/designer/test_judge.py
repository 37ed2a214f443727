import numpy as np
import pytest

from layoutloop.designer.judge import Candidate, Standing, best, distinct
from layoutloop.layout.records import Look
from tests.builders import layout_of


class Listed:
    """An evaluator that knows each layout by its id, and notes which it was asked about."""

    def __init__(self, rewards):
        self.rewards, self.asked = rewards, []

    def __call__(self, layouts):
        self.asked += [one.id for one in layouts]
        return np.array([self.rewards[one.id] for one in layouts])


def candidate(name, left, failures, faults, cost, side="top"):
    layout = layout_of(("logo", left, 10, 20, 10))
    canvas = layout.canvas.model_copy(update={"look": Look(side=side)})
    return Candidate(layout.model_copy(update={"id": name, "canvas": canvas}), failures, faults, cost)


def names(candidates):
    return [one.layout.id for one in candidates]


def test_a_teams_taste_overrules_costs_and_soft_faults_but_no_hard_one():
    named = {"illegible": (0, 1, 0, 0), "faulty": (25, 0, 1, 0), "costly": (50, 0, 0, 2), "clean": (75, 0, 0, 0)}
    rewards = Listed(dict(zip(named, [1.0, 0.9, 0.7, 0.1], strict=True)))
    candidates = [candidate(name, *own) for name, own in named.items()]
    assert names(best(candidates, rewards, None, 4)) == ["clean", "costly", "faulty", "illegible"]
    assert names(best(candidates, rewards, 10, 4)) == ["faulty", "costly", "clean", "illegible"]


def test_options_differ_in_their_boxes_and_their_look():
    rows = (("best", 10, 0, "top"), ("twin", 11, 0.1, "top"), ("moved", 70, 0.2, "top"), ("beside", 40, 0.4, "left"))
    ranked = [(Standing(0, 0, cost), candidate(name, x, 0, 0, cost, side)) for name, x, cost, side in rows]
    assert names(distinct(ranked, 3)) == ["best", "beside", "moved"]
    assert names(distinct(2 * ranked[:1], 2)) == ["best"]


@pytest.mark.parametrize("weight", [1, 10])
def test_scoring_only_those_that_could_win_chooses_as_scoring_all_does(weight):
    rng, asked = np.random.default_rng(0), 0
    for _ in range(10):
        candidates = [candidate(str(row), 0, rng.integers(2), 0, rng.uniform(0, 3)) for row in range(40)]
        judge = Listed({name: rng.uniform() for name in names(candidates)})
        expected = min(candidates, key=lambda one: (one.failures, one.cost - weight * judge.rewards[one.layout.id]))
        assert best(candidates, judge, weight, 1) == [expected]
        assert len(set(judge.asked)) == len(judge.asked)
        asked += len(judge.asked)
    assert asked < 10 * 40
