"""Aligns the fine-tuned diffusion model to the frozen evaluator, on training briefs."""

import logging
from functools import partial
from typing import TYPE_CHECKING

from layoutloop.params.diffusion import DiffusionAlignmentParams, DiffusionParams, LoraParams, SamplerParams
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest, write_manifest
from layoutloop.store.spool import Spool
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import SAMPLER
from layoutloop.tasks.training import NO_PICTURES, Save, TrainingStage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime

log = logging.getLogger("layoutloop.training")


def _skipped(cause: str, cure: str) -> Save:
    log.info("the diffusion model is not aligned, since %s", cause)
    return partial(write_manifest, skipped=cause, cure=cure)


def train(runtime: "Runtime") -> Save:
    if "skipped" in (unaligned := read_manifest(paths.DIFFUSION_LORA)):
        return NO_PICTURES
    if (params := DiffusionAlignmentParams.load()).method is None:
        return _skipped("align_diffusion.method is null", "set it to dmpo")

    from layoutloop.alignment.diffusion import NothingToLearnError, align_diffusion
    from layoutloop.alignment.targets import GuardedJudge, layouts_to_align_on, provenance
    from layoutloop.diffusion.model import LayoutDiffusion
    from layoutloop.evaluator.model import LayoutEvaluator

    model, manifest = LayoutDiffusion.load(paths.DIFFUSION_LORA, runtime), read_manifest(paths.EVALUATOR)
    samples = SAMPLES.read(paths.DIFFUSION_SAMPLES, split="train")
    judged = layouts_to_align_on(samples, paths.ACCEPTED_LABELS, manifest, model.picture_side)
    if not (layouts := Spool(layout for layout in judged if not model.objection(layout))):
        return _skipped("no label is of a layout that it can make", "label some posters")
    judge = GuardedJudge(LayoutEvaluator.load(paths.EVALUATOR, runtime), load_rubric(), params.fault_cost)
    try:
        align_diffusion(model, judge, layouts, params, DiffusionParams.load(), LoraParams.load(), SamplerParams.load())
    except NothingToLearnError:
        return _skipped("the evaluator scores its samples alike", "bring more labels, or lower align_diffusion.tie")
    return partial(model.save, **provenance(unaligned, manifest))


STAGE = TrainingStage(
    name="align_diffusion",
    description="Align the diffusion model to the evaluator.",
    version=1,
    run=train,
    inputs=[paths.DIFFUSION_SAMPLES, paths.ACCEPTED_LABELS, paths.DIFFUSION_LORA, paths.EVALUATOR, paths.CONVENTIONS],
    params=[
        "rubric",
        "diffusion.target",
        "diffusion.low_noise_bias",
        "diffusion_lora",
        "align_diffusion",
        *SAMPLER,
    ],
    model=paths.DIFFUSION_ALIGNED,
)

if __name__ == "__main__":
    STAGE.main()
