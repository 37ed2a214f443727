"""How far alignment takes the diffusion model from its posters: `python benchmarks/drift.py WORKSPACE`.

It aligns the workspace's fine-tuned model as `align_diffusion` does, by `dmpo`, and saves nothing. FID and the rubric's
pass rate are of raw samples, for the classes of 500 test posters on pictures.
"""

import sys
from contextlib import chdir

import numpy as np

from layoutloop.alignment.diffusion import align_diffusion
from layoutloop.datasets.selection import on_pictures_if_any, pick
from layoutloop.diffusion.briefs import shuffled
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.evaluation.diffusion import Trial
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.fid.network import FidNetwork
from layoutloop.metrics.frechet import frechet_distance
from layoutloop.params.diffusion import DiffusionAlignmentParams, DiffusionParams, LoraParams, SamplerParams
from layoutloop.params.training import RuntimeParams
from layoutloop.rubric.criteria import RubricJudge
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.training.runtime import Runtime

POSTERS, BRIEFS = 500, 3000


def main() -> None:
    runtime, rubric, sampler = Runtime.start(RuntimeParams.load()), load_rubric(), SamplerParams.load()
    model, fid = LayoutDiffusion.load(paths.DIFFUSION_LORA, runtime), FidNetwork.load(paths.FID)
    test = (one for one in SAMPLES.read(paths.SAMPLES, split="test") if not model.objection(one.layout))
    rng = np.random.default_rng(0)
    trial = Trial([shuffled(one.layout, rng) for one in pick(on_pictures_if_any(test), POSTERS, 0)], sampler, "ralf", 0)

    def report(name: str) -> None:
        drawn = trial.draw(model, "c_to_sp")
        distance = frechet_distance(fid.features(trial.held_out), fid.features(drawn))
        print(f"{name}: FID {distance:.3f}, {RubricJudge(rubric).score(drawn).mean():.1%} pass", flush=True)

    report("before")
    layouts = [one.layout for one in pick(SAMPLES.read(paths.DIFFUSION_SAMPLES, split="train"), BRIEFS, 0)]
    params = DiffusionAlignmentParams.load().model_copy(update={"method": "dmpo"})
    judge, settings = LayoutEvaluator.load(paths.EVALUATOR, runtime), (DiffusionParams.load(), LoraParams.load())
    print(align_diffusion(model, judge, rubric, layouts, params, *settings, sampler))
    report("after")


if __name__ == "__main__":
    with chdir(sys.argv[1]):
        main()
