"""The generator before and after alignment, on the same briefs. Repaired figures stand apart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from layoutloop.evaluation.answers import ASKED_TWICE, Answers, layouts_of
from layoutloop.evaluation.comparisons import Judged, States
from layoutloop.layout.geometry import covered_area
from layoutloop.layout.records import TASKS, Layout
from layoutloop.layout.samples import Sample
from layoutloop.metrics.graphic import diversity
from layoutloop.metrics.protocols import measure_set
from layoutloop.metrics.statistics import mean_interval
from layoutloop.models import Judge
from layoutloop.params.labels import RubricParams
from layoutloop.repair.solver import try_repair
from layoutloop.rubric.criteria import RubricJudge

_WITH_INTERVALS = ("ove", "ali")


def summarise(judged: Judged, held_out: Sequence[Sample], rubric: RubricParams) -> dict[str, Any]:
    """Drawing less would raise the pass rate, so the amounts drawn stand beside it."""
    answers, kinds = judged.answers, judged.faults
    layouts, opened = layouts_of(answers.listed), layouts_of(answers.open)
    passed, tasks = judged.passed, np.array([layout.task for layout in layouts])
    failures = Counter(kind for found in kinds for kind in found)
    by_source = {}
    for source in sorted({sample.source for sample in held_out}):
        rows = [row for row, sample in enumerate(held_out) if sample.source == source]
        by_source[source] = {
            "briefs": len(rows),
            "no_overlap": float(np.mean(["overlap" not in kinds[row] for row in rows])),
            "area_against_held_out": _area([layouts[row] for row in rows])
            / _area([held_out[row].layout for row in rows]),
        }
    return {
        "pass_rate": float(passed.mean()),
        "layout_reward": float(judged.rewards.mean()),
        **_amounts(layouts),
        "diversity": diversity(layouts[ASKED_TWICE], layouts_of(answers.again)),
        "pass_rate_by_task": {task: float(passed[tasks == task].mean()) for task in TASKS if task in tasks},
        "covered_area_by_task": {
            task: _area([layout for layout in layouts if layout.task == task]) for task in TASKS if task in tasks
        },
        "failing": {kind: count / len(layouts) for kind, count in sorted(failures.items())},
        "open_briefs": {"pass_rate": float(RubricJudge(rubric).score(opened).mean()), **_amounts(opened)}
        if opened
        else None,
        "by_source": by_source,
    }


def repaired(answers: Answers, rubric: RubricParams) -> Answers:
    """A layout for which no repair is found stays as it was."""

    def mended(samples: Sequence[Sample], with_elements: bool) -> tuple[list[Sample], list[int]]:
        briefs = [sample.layout.brief(with_elements=with_elements) for sample in samples]
        found = [
            try_repair(brief, sample.layout, rubric.conventions(brief.domain))
            for brief, sample in zip(briefs, samples, strict=True)
        ]
        kept = [replace(sample, layout=layout or sample.layout) for sample, layout in zip(samples, found, strict=True)]
        return kept, [row for row, layout in enumerate(found) if layout is None]

    listed, refused = mended(answers.listed, True)
    return Answers(listed, mended(answers.again, True)[0], mended(answers.open, False)[0], refused)


def raw_and_repaired(answers: Answers, judge: Judge, rubric: RubricParams) -> States:
    return {"raw": Judged.of(answers, judge, rubric), "repaired": Judged.of(repaired(answers, rubric), judge, rubric)}


def pass_rate_changes(before: Judged, after: Judged) -> dict[str, Any]:
    """After less before, brief by brief, with 95% intervals."""
    change, tasks = after.passed - before.passed, np.array([layout.task for layout in before.layouts])
    return {
        **{task: mean_interval(change[tasks == task]) for task in TASKS if task in tasks},
        "overall": mean_interval(change),
    }


def metrics_by_task(held_out: Sequence[Sample], **models: Answers) -> dict[str, Any]:
    """Uni-Layout's Table 3, with the held-out layouts themselves as a row."""
    table: dict[str, Any] = {}
    for task in TASKS:
        if real := [sample.layout for sample in held_out if sample.layout.task == task]:
            table[task] = {"held_out": measure_set(real, "uni-layout", intervals=_WITH_INTERVALS)}
            for name, answers in models.items():
                layouts = [sample.layout for sample in answers.listed if sample.layout.task == task]
                table[task][name] = measure_set(layouts, "uni-layout", real, _WITH_INTERVALS)
    return table


def _area(layouts: Sequence[Layout]) -> float:
    return float(np.mean([covered_area(layout.edges) for layout in layouts]))


def _amounts(layouts: Sequence[Layout]) -> dict[str, float]:
    return {"elements": float(np.mean([len(layout.elements) for layout in layouts])), "covered_area": _area(layouts)}
