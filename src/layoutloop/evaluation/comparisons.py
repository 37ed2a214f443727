"""Models compared brief by brief, with 95% intervals. Results are lists of rows, which `dvc metrics` leaves out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layoutloop.evaluation.answers import ASKED_TWICE, Answers, layouts_of
from layoutloop.layout.geometry import covered_area
from layoutloop.layout.records import TASKS, Layout
from layoutloop.metrics.graphic import diversity
from layoutloop.metrics.statistics import mean_interval, paired_share_interval, share_interval
from layoutloop.models import Judge
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import find_faults
from layoutloop.rubric.table import BUILT_IN, criteria

# A value for each brief, which is NaN where the measure is undefined.
Values = NDArray[np.float64]

_SHARES = ("usable", "pass_rate", "qualified", "refused")
_MEASURES = {
    "repaired": ("usable", "pass_rate", "qualified", "refused"),
    "raw": ("pass_rate", "qualified", "layout_reward", "diversity", "covered_area"),
}


@dataclass(frozen=True)
class Judged:
    """Answers, with the evaluator's reward and the rubric's kinds of faults for each listed brief."""

    answers: Answers
    rewards: Values
    faults: list[set[str]]

    @classmethod
    def of(cls, answers: Answers, judge: Judge, rubric: RubricParams) -> "Judged":
        layouts = layouts_of(answers.listed)
        return cls(answers, judge.score(layouts), [{one.kind for one in find_faults(each, rubric)} for each in layouts])

    @cached_property
    def layouts(self) -> list[Layout]:
        return layouts_of(self.answers.listed)

    @property
    def passed(self) -> Values:
        return np.array([not found for found in self.faults], dtype=np.float64)

    @cached_property
    def diversities(self) -> Values:
        """Of the briefs that were asked twice."""
        pairs = zip(self.layouts[ASKED_TWICE], layouts_of(self.answers.again), strict=True)
        return np.array([diversity([one], [other]) for one, other in pairs], dtype=np.float64)

    @cached_property
    def areas(self) -> Values:
        return np.array([covered_area(layout.edges) for layout in self.layouts])

    def values(self, is_judged: NDArray[np.bool_]) -> dict[str, Values]:
        """The evaluator's verdicts count only on the briefs that it `is_judged` to know."""
        known = np.where(is_judged, 1.0, np.nan)
        refused = np.isin(np.arange(len(known)), self.answers.refused).astype(np.float64)
        qualified = known * (self.rewards >= 0.5)
        return {
            "usable": self.passed * qualified * (1 - refused),
            "pass_rate": self.passed,
            "qualified": qualified,
            "refused": refused,
            "layout_reward": known * self.rewards,
            "diversity": self.diversities,
            "covered_area": self.areas,
        }


# One model's answers, `raw` and `repaired`.
States = Mapping[str, Judged]


def _bounded_interval(values: Values) -> dict[str, float | None]:
    """Every measure lies in 0..1, which Student's t does not know."""
    return {end: value and min(max(value, 0.0), 1.0) for end, value in mean_interval(values).items()}


def _compared(sides: Sequence[Values], *, is_share: bool) -> dict[str, Any]:
    """Before, and if there is a second side, after and the paired change."""
    defined = ~np.isnan(sides).any(axis=0)
    kept, interval = [side[defined] for side in sides], share_interval if is_share else _bounded_interval
    row = {"briefs": int(defined.sum()), **dict(zip(("before", "after"), map(interval, kept), strict=False))}
    if len(kept) == 1:
        return row
    return row | {"change": paired_share_interval(*kept) if is_share else mean_interval(kept[1] - kept[0])}


def compare_alignment(models: Sequence[States], is_judged: NDArray[np.bool_], rubric: RubricParams) -> dict[str, Any]:
    """`models` are the unaligned one and, if there is one, the aligned one. Tasks and faults are of raw samples."""
    measures = []
    for state, names in _MEASURES.items():
        values = [model[state].values(is_judged) for model in models]
        measures += [
            {"measure": name, "state": state, **_compared([one[name] for one in values], is_share=name in _SHARES)}
            for name in names
        ]
    raw = [model["raw"] for model in models]
    tasks, table = np.array([layout.task for layout in raw[0].layouts]), BUILT_IN | criteria(rubric)
    faults = {
        kind: [np.array([kind in found for found in side.faults], dtype=np.float64) for side in raw]
        for kind in sorted({kind for side in raw for found in side.faults for kind in found})
    }
    return {
        "briefs": len(tasks),
        "domains": sorted({layout.domain for layout in raw[0].layouts}),
        "measures": [row for row in measures if row["briefs"]],
        "tasks": [
            {"task": task, **_compared([side.passed[tasks == task] for side in raw], is_share=True)}
            for task in TASKS
            if task in tasks
        ],
        "faults": [
            {"fault": kind, "wording": table[kind].wording, **_compared(sides, is_share=True)}
            for kind, sides in sorted(faults.items(), key=lambda item: -item[1][0].sum())
        ],
    }


def head_to_head(
    generators: Mapping[str, States], diffusions: Mapping[str, States], rows: Sequence[int]
) -> dict[str, Any]:
    """The usable shares on the diffusion models' briefs, which are these `rows` of the generators'."""

    def usable(model: States) -> Values:
        return model["repaired"].values(np.ones(len(model["repaired"].rewards), dtype=bool))["usable"]

    shares = {name: usable(model)[list(rows)] for name, model in generators.items()}
    shares |= {name: usable(model) for name, model in diffusions.items()}
    return {
        "briefs": len(rows),
        "usable": [{"model": name, **share_interval(values)} for name, values in shares.items()],
        "leads": [
            {"model": one, "over": other, **paired_share_interval(shares[other], shares[one])}
            for one, other in product(generators, diffusions)
        ],
    }
