"""Uni-Layout 5.3.4: DPO, fixed margins and DMPO, beside what sampling alone can do."""

from collections.abc import Callable
from functools import partial

import numpy as np

from layoutloop.alignment.generator import align
from layoutloop.evaluation.answers import ASKED_TWICE
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.layout.geometry import covered_area
from layoutloop.layout.records import Brief, Layout
from layoutloop.metrics.graphic import diversity
from layoutloop.models import Judge
from layoutloop.params.generator import AlignmentParams
from layoutloop.params.training import ExperimentParams
from layoutloop.rubric.criteria import RubricJudge
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.atomic import read_json
from layoutloop.store.spool import Spool
from layoutloop.store.tables import SAMPLES
from layoutloop.training.runtime import Runtime

_MARGINS: dict[str, float | str] = {
    "DPO": 0.0,
    **{f"margin {margin:g}": margin for margin in (0.5, 1.0, 1.5, 2.0)},
    "DMPO": "dynamic",
}
VARIANTS = ("unaligned", "best temperature", "best of N", *_MARGINS)


def best_of(count: int, draw: Callable[[list[Brief]], list[Layout]], judge: Judge, briefs: list[Brief]) -> list[Layout]:
    drawn = draw([brief for brief in briefs for _ in range(count)])
    winners = judge.score(drawn).reshape(-1, count).argmax(axis=1)
    return [drawn[row * count + winner] for row, winner in enumerate(winners)]


def measure(variant: str, runtime: Runtime) -> dict[str, float | None]:
    """On the pipeline's held-out briefs, at temperature 1 unless the variant is another temperature."""
    settings, generator = ExperimentParams.load(), LayoutGenerator.load(paths.GENERATOR, runtime)
    judge, temperature = LayoutEvaluator.load(paths.EVALUATOR, runtime), 1.0
    if variant in _MARGINS:
        params = AlignmentParams.load()
        schedule = params.train.model_copy(update={"steps": settings.align_steps})
        training = Spool(sample.layout for sample in SAMPLES.read(paths.SAMPLES, split="train"))
        params = params.model_copy(update={"margin": _MARGINS[variant], "train": schedule})
        align(generator, judge, load_rubric(), training, params)
        generator.vlm.model.to(runtime.device)
    elif variant == "best temperature":
        temperature = read_json(paths.REPORTS / "generator_checks.json")["best_temperature"]
    draw = partial(generator.generate, temperature=temperature, seed=runtime.seed)
    briefs = [sample.layout.brief() for sample in SAMPLES.read(paths.UNALIGNED_LAYOUTS / "held_out")]
    asked = briefs + briefs[ASKED_TWICE]
    answers = best_of(settings.best_of, draw, judge, asked) if variant == "best of N" else draw(asked)
    layouts, again = answers[: len(briefs)], answers[len(briefs) :]
    return {
        "pass_rate": float(RubricJudge(load_rubric()).score(layouts).mean()),
        "layout_reward": float(judge.score(layouts).mean()),
        "diversity": diversity(layouts[ASKED_TWICE], again),
        "covered_area": float(np.mean([covered_area(layout.edges) for layout in layouts])),
    }
