"""The distilled model against its teacher, task by task. The baseline is the teacher, untrained, in as few steps."""

from copy import copy
from typing import Any

from layoutloop.diffusion.briefs import HYBRID_TASKS, PRETRAINED_TASKS
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.evaluation.diffusion import Trial
from layoutloop.layout.records import Layout
from layoutloop.metrics.graphic import diversity
from layoutloop.metrics.statistics import mean_interval
from layoutloop.models import Judge


def compare(
    trial: Trial, teacher: LayoutDiffusion, student: LayoutDiffusion, rubric: Judge, evaluator: Judge
) -> dict[str, dict[str, Any]]:
    """By task and then by model. Each answers every brief twice, with raw samples."""
    hurried, count = copy(teacher), len(trial.held_out)
    hurried.timesteps = student.timesteps
    models = {"teacher": teacher, "undistilled": hurried, "distilled": student}
    sets: dict[str, list[Layout]] = {}
    tasks = (*PRETRAINED_TASKS, "relation", *HYBRID_TASKS)
    for task in tasks:
        briefs = 2 * trial.briefs(task)
        sets |= {f"{task}/{name}": model.generate(briefs, trial.sampler, trial.seed) for name, model in models.items()}
    # A brief's two answers are not independent, so the metrics and their intervals are of the first alone.
    measured = trial.measure({name: drawn[:count] for name, drawn in sets.items()})
    for name, drawn in sets.items():
        figures: dict[str, Any] = measured[name]
        shares = {"pass_rate": rubric.score(drawn).reshape(2, -1).mean(axis=0)}
        if name.startswith("c_to_sp/"):  # the evaluator is slow, and has seen only briefs that list their elements
            shares["qualified"] = (evaluator.score(drawn) >= 0.5).reshape(2, -1).mean(axis=0)
        figures |= {measure: float(values.mean()) for measure, values in shares.items()}
        figures["intervals"] += [{"measure": measure, **mean_interval(values)} for measure, values in shares.items()]
        figures["diversity"] = diversity(drawn[:count], drawn[count:])
    return {task: {name: measured[f"{task}/{name}"] for name in models} for task in tasks}
