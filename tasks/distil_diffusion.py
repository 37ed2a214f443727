"""Distils the aligned diffusion model to a few steps; or the fine-tuned one, if none is aligned."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from layoutloop.params.diffusion import DistillationParams, SamplerParams
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.store.spool import Spool
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import SAMPLER
from layoutloop.tasks.training import NO_LAYOUTS, Save, TrainingStage, skipped

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def teacher_folder() -> Path:
    return paths.DIFFUSION_LORA if "skipped" in read_manifest(paths.DIFFUSION_ALIGNED) else paths.DIFFUSION_ALIGNED


def skips() -> Save | None:
    if "skipped" in read_manifest(teacher_folder()):
        return NO_LAYOUTS
    if not DistillationParams.load().timesteps:
        return skipped("distil_diffusion.timesteps is empty", "set it to [640, 240, 85, 20]")
    return None


def train(runtime: "Runtime") -> Save:
    from layoutloop.alignment.targets import provenance, with_imported
    from layoutloop.diffusion.distillation import distil
    from layoutloop.diffusion.model import LayoutDiffusion

    model, manifest = LayoutDiffusion.load(teacher_folder(), runtime), read_manifest(teacher_folder())
    known = (sample.layout for sample in SAMPLES.read(paths.DIFFUSION_SAMPLES, split="train"))
    layouts = with_imported(known, paths.ACCEPTED_LABELS, manifest, model)
    if not (usable := Spool(layout for layout in layouts if not model.objection(layout))):
        return skipped("it can make no training layout", "train diffusion_lora on your present sources")
    distil(model, usable, DistillationParams.load(), SamplerParams.load())
    return partial(model.save, **provenance(manifest, manifest))


STAGE = TrainingStage(
    name="distil_diffusion",
    description="Distil the aligned diffusion model to a few steps, if distil_diffusion.timesteps has any.",
    version=2,
    changes={2: "each brief has random numbers of its own"},
    keeps_earlier_outputs=True,
    run=train,
    skips=skips,
    inputs=[paths.DIFFUSION_SAMPLES, paths.ACCEPTED_LABELS, paths.DIFFUSION_LORA, paths.DIFFUSION_ALIGNED],
    params=["distil_diffusion", *SAMPLER],
    model=paths.DIFFUSION_DISTILLED,
)

if __name__ == "__main__":
    STAGE.main()
