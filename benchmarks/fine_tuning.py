"""UniLayDiff's Tables 4 and 5: a workspace's base model, fine-tuned in other ways and measured alike.

Each trains for 300 steps, and samples without steering, so that the figures are the network's own.

python benchmarks/fine_tuning.py WORKSPACE [VARIANT ...]
"""

import contextlib
import json
import sys

import numpy as np

from layoutloop.datasets.selection import from_sources, in_pictured_domains, on_pictures, pick
from layoutloop.diffusion.briefs import shuffled
from layoutloop.diffusion.finetuning import FineTuningLoss, fine_tune
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.training import fit
from layoutloop.evaluation.diffusion import Trial
from layoutloop.fid.network import FidNetwork
from layoutloop.params.diffusion import DiffusionEvaluationParams, DiffusionParams, LoraParams, SamplerParams
from layoutloop.params.training import RuntimeParams
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.training.runtime import Runtime

# The losses that each switches off.
VARIANTS = {
    "lora": (),
    "all_weights": (),
    "without_shortfall": ("shortfall",),
    "without_shortfall_and_relation": ("shortfall", "relation"),
    "without_content": ("content",),
}
STEPS = 300
# The LoRA's rate would undo what pre-training ended on.
RATE_FOR_ALL_WEIGHTS = 0.0005
SHOWN = ("occ", "rea", "und_s", "ove", "fid", "vio", "elements", "covered_area", "with_underlay")


def main(*variants: str) -> None:
    base, lora, evaluation = DiffusionParams.load(), LoraParams.load(), DiffusionEvaluationParams.load()
    lora = lora.model_copy(update={"train": lora.train.model_copy(update={"steps": STEPS})})
    sampler = SamplerParams.load().model_copy(update={"steering": 0.0})
    training = [
        one.layout
        for one in in_pictured_domains(from_sources(SAMPLES.read(paths.SAMPLES, split="train"), base.sources))
    ]
    held_out = list(on_pictures(from_sources(SAMPLES.read(paths.SAMPLES, split=evaluation.split), evaluation.sources)))
    for variant in variants or VARIANTS:
        runtime = Runtime.start(RuntimeParams.load())
        model, rng = LayoutDiffusion.load(paths.DIFFUSION, runtime), np.random.default_rng(runtime.seed)
        if variant == "all_weights":
            model.network.add_relation_injection()
            schedule = lora.train.model_copy(update={"learning_rate": RATE_FOR_ALL_WEIGHTS})
            fit(model, FineTuningLoss(model, base, lora), training, lora.task_weights, schedule, lora.relation_shares)
        else:
            weights = lora.loss_weights.model_copy(update=dict.fromkeys(VARIANTS[variant], 0.0))
            fine_tune(model, training, base, lora.model_copy(update={"loss_weights": weights}))
        within_reach = [sample for sample in held_out if not model.codec.objection(sample.layout)]
        real = [shuffled(sample.layout, rng) for sample in pick(within_reach, evaluation.canvases, runtime.seed)]
        trial = Trial(real, sampler, evaluation.protocol, runtime.seed, FidNetwork.load(paths.FID))
        for task, figures in trial.measure(
            {task: trial.draw(model, task) for task in ("unconditional", "relation")}
        ).items():
            print(json.dumps({"variant": variant, "task": task, **{name: figures[name] for name in SHOWN}}), flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(VARIANTS):
        sys.exit(f"{__doc__}\nThe variants are {', '.join(VARIANTS)}.")
    with contextlib.chdir(sys.argv[1]):
        main(*sys.argv[2:])
