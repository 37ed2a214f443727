"""Compares the distilled diffusion model with its teacher, on held-out canvases."""

from dataclasses import replace
from typing import Any

import numpy as np

from layoutloop.datasets.selection import from_sources, on_pictures_if_any, origins, pick
from layoutloop.params.diffusion import DiffusionEvaluationParams, SamplerParams
from layoutloop.params.training import RuntimeParams
from layoutloop.rubric.criteria import RubricJudge
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.distil_diffusion import teacher_folder
from layoutloop.tasks.stage import MODEL_RUNTIME, Stage


def _measured() -> dict[str, Any]:
    from layoutloop.diffusion.briefs import shuffled
    from layoutloop.diffusion.model import LayoutDiffusion
    from layoutloop.evaluation.diffusion import Trial
    from layoutloop.evaluation.distillation import compare
    from layoutloop.evaluator.model import LayoutEvaluator
    from layoutloop.fid.network import FidNetwork
    from layoutloop.training.runtime import Runtime

    params, runtime = DiffusionEvaluationParams.load(), Runtime.start(RuntimeParams.load())
    teacher, student = (LayoutDiffusion.load(one, runtime) for one in (teacher_folder(), paths.DIFFUSION_DISTILLED))
    held_out = on_pictures_if_any(from_sources(SAMPLES.read(paths.SAMPLES, split=params.split), params.sources))
    if not (
        samples := pick((one for one in held_out if not student.objection(one.layout)), params.canvases, runtime.seed)
    ):
        return {"skipped": f"no {params.split} layout fits the model", "tasks": {}}
    rng, sampler = np.random.default_rng(runtime.seed), SamplerParams.load()
    real = [shuffled(sample.layout, rng) for sample in samples]
    trial = Trial(real, sampler, params.protocol, runtime.seed, FidNetwork.load(paths.FID))
    judges = RubricJudge(load_rubric()), LayoutEvaluator.load(paths.EVALUATOR, runtime)
    return {
        "data": origins(samples),
        "split": params.split,
        "canvases": len(samples),
        "steps": {"teacher": sampler.steps, "distilled": len(student.timesteps)},
        "tasks": compare(trial, teacher, student, *judges),
    }


def run() -> None:
    reason = read_manifest(paths.DIFFUSION_DISTILLED).get("skipped")
    write_json(paths.REPORTS / "distillation.json", {"skipped": reason, "tasks": {}} if reason else _measured())


class _OnlyIfDistilled(Stage):
    def execute(self, *key: str) -> None:
        """Without a model it needs no device, and so no torch."""
        is_off = "skipped" in read_manifest(paths.DIFFUSION_DISTILLED)
        Stage.execute(replace(self, resources=None) if is_off else self, *key)


STAGE = _OnlyIfDistilled(
    name="evaluate_distillation",
    description="Compare the distilled diffusion model with its teacher.",
    version=2,
    changes={2: "each brief has random numbers of its own"},
    run=run,
    inputs=[
        paths.SAMPLES,
        paths.DIFFUSION_LORA,
        paths.DIFFUSION_ALIGNED,
        paths.DIFFUSION_DISTILLED,
        paths.EVALUATOR,
        paths.FID,
        paths.CONVENTIONS,
    ],
    params=[*MODEL_RUNTIME, "rubric", "diffusion_sampler", "evaluate_diffusion"],
    metrics=[paths.REPORTS / "distillation.json"],
    resources="model",
)

if __name__ == "__main__":
    STAGE.main()
