from dataclasses import dataclass, field

import numpy as np
import pytest

from layoutloop.designer.ranking import Ranked, Ranker, Standing, distinct
from layoutloop.designer.reviewing import Review
from tests.builders import layout_of


@dataclass(eq=False)
class Source:
    """What the ranking needs of a candidate."""

    sample: object = None


@dataclass
class Listed:
    """A judge that knows each layout by its id, and notes which it was asked about."""

    rewards: dict
    asked: list = field(default_factory=list)

    def score(self, layouts):
        self.asked += [one.id for one in layouts]
        return np.array([self.rewards[one.id] for one in layouts])


def review(name, left, failures, faults, cost, traits=()):
    layout = layout_of(("logo", left, 10, 20, 10)).model_copy(update={"id": name})
    return Review(Source(name == "sample" or None), layout, failures, faults, cost, traits)


def names(reviews):
    return [one.layout.id for one in reviews]


def test_a_teams_taste_overrules_costs_and_faults_but_no_failure():
    named = {"illegible": (0, 1, 0, 0), "faulty": (25, 0, 1, 0), "sample": (50, 0, 0, 2), "clean": (75, 0, 0, 0)}
    judge = Listed(dict(zip(named, [1.0, 0.9, 0.7, 0.1], strict=True)))

    def order(team_weight, prefers_samples):
        return names(Ranker(judge, team_weight, prefers_samples).best([review(one, *named[one]) for one in named], 4))

    assert order(None, False) == ["clean", "sample", "faulty", "illegible"]
    assert order(None, True) == ["sample", "clean", "faulty", "illegible"]
    assert order(10, False) == ["faulty", "sample", "clean", "illegible"]


def test_options_differ_in_their_boxes_and_their_look():
    rows = (("best", 10, 0, 0), ("twin", 11, 0.1, 1), ("moved", 70, 0.2, 0), ("centred", 40, 0.4, 0.5))
    ranked = [
        Ranked(review(name, x, 0, 0, cost, ("top", align)), Standing(0, 0, cost)) for name, x, cost, align in rows
    ]
    assert names(distinct(ranked, 3)) == ["best", "centred", "moved"]
    assert names(distinct(2 * ranked[:1], 2)) == ["best"]


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("weight", [1, 10])
def test_scoring_only_those_that_could_win_chooses_as_scoring_all_does(count, weight):
    rng, asked = np.random.default_rng(0), 0
    for _ in range(10):
        reviews = [
            review(str(row), rng.uniform(0, 80), rng.integers(2), 0, rng.uniform(0, 3), (rng.integers(3),))
            for row in range(40)
        ]
        judge = Listed({name: rng.uniform() for name in names(reviews)})
        ranked = [
            Ranked(one, Standing(one.failures, 0, one.cost - weight * judge.rewards[one.layout.id])) for one in reviews
        ]
        expected = distinct(sorted(ranked, key=lambda one: one.standing), count)
        assert Ranker(judge, weight, False).best(reviews, count) == expected
        assert len(set(judge.asked)) == len(judge.asked)
        asked += len(judge.asked)
    assert asked < 10 * 40
