"""Pass rate against diversity over temperatures: a lower temperature alone also buys passes with diversity."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from layoutloop.layout.geometry import covered_area
from layoutloop.layout.records import Brief
from layoutloop.metrics.graphic import diversity
from layoutloop.metrics.statistics import mean_interval
from layoutloop.models import Judge, LayoutModel
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import RubricJudge


def curve(
    model: LayoutModel,
    samplings: Mapping[float, Any],
    briefs: Sequence[Brief],
    judge: Judge,
    rubric: RubricParams,
    seed: int,
) -> list[dict[str, Any]]:
    """`samplings` has the model's settings for each temperature. Each brief is answered twice, with raw samples."""
    points = []
    for temperature, sampling in samplings.items() if briefs else ():
        layouts = model.generate([*briefs, *briefs], sampling, seed)
        passed, qualified = RubricJudge(rubric).score(layouts), judge.score(layouts) >= 0.5
        points.append(
            {
                "temperature": temperature,
                "pass_rate": float(passed.mean()),
                "qualified": float(qualified.mean()),
                "diversity": diversity(layouts[: len(briefs)], layouts[len(briefs) :]),
                "covered_area": float(np.mean([covered_area(layout.edges) for layout in layouts])),
                # A brief's two answers are not independent, so their mean counts as one value.
                "intervals": [
                    {"measure": name, **mean_interval(values.reshape(2, -1).mean(axis=0))}
                    for name, values in (("pass_rate", passed), ("qualified", qualified))
                ],
            }
        )
    return points
