"""Aligns the fine-tuned diffusion model to the frozen evaluator, on training briefs."""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from layoutloop.params.diffusion import DiffusionAlignmentParams, DiffusionParams, LoraParams, SamplerParams
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.store.spool import Spool
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import SAMPLER
from layoutloop.tasks.training import NO_LAYOUTS, Save, TrainingStage, skipped

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def skips() -> Save | None:
    if "skipped" in read_manifest(paths.DIFFUSION_LORA):
        return NO_LAYOUTS
    if DiffusionAlignmentParams.load().method is None:
        return skipped("align_diffusion.method is null", "set it to dmpo")
    return None


def train(runtime: "Runtime") -> Save:
    from layoutloop.alignment.diffusion import align_diffusion
    from layoutloop.alignment.targets import of_judged_kinds, provenance, with_imported
    from layoutloop.diffusion.model import LayoutDiffusion
    from layoutloop.evaluator.model import LayoutEvaluator

    params, unaligned = DiffusionAlignmentParams.load(), read_manifest(paths.DIFFUSION_LORA)
    model, manifest = LayoutDiffusion.load(paths.DIFFUSION_LORA, runtime), read_manifest(paths.EVALUATOR)
    known = of_judged_kinds(SAMPLES.read(paths.DIFFUSION_SAMPLES, split="train"), manifest)
    judged = with_imported(known, paths.ACCEPTED_LABELS, manifest, model)
    if not (layouts := Spool(layout for layout in judged if not model.objection(layout))):
        return skipped("no label is of a layout that it can make", "label some posters")
    settings = (params, DiffusionParams.load(), LoraParams.load(), SamplerParams.load())
    outcome = align_diffusion(model, LayoutEvaluator.load(paths.EVALUATOR, runtime), load_rubric(), layouts, *settings)
    if outcome.stopped and not outcome.steps:
        return skipped(outcome.stopped, "bring more labels, or lower align_diffusion.tie")
    return partial(model.save, **provenance(unaligned, manifest), alignment=asdict(outcome))


STAGE = TrainingStage(
    name="align_diffusion",
    description="Align the diffusion model to the evaluator.",
    version=4,
    changes={
        2: "it ranks on the log-odds, and spends a bounded effort",
        3: "it keeps copy clear of the least size",
        4: "it imitates winners more lightly",
    },
    keeps_earlier_outputs=True,
    run=train,
    skips=skips,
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
