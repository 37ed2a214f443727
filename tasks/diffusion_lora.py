"""Fine-tunes the diffusion model for relations, with the auxiliary losses."""

from functools import partial
from typing import TYPE_CHECKING

from layoutloop.datasets.selection import spool_layouts
from layoutloop.params.diffusion import DiffusionParams, LoraParams
from layoutloop.rubric.stored import read_conventions
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.training import NO_LAYOUTS, Save, TrainingStage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def train(runtime: "Runtime") -> Save:
    from layoutloop.diffusion.finetuning import fine_tune
    from layoutloop.diffusion.model import LayoutDiffusion

    if "skipped" in (manifest := read_manifest(paths.DIFFUSION)):
        return NO_LAYOUTS
    base, model = DiffusionParams.load(), LayoutDiffusion.load(paths.DIFFUSION, runtime)
    model.layering = {**model.layering, **read_conventions(paths.LAYERING)}
    if not manifest.get("started_from", {}).get("kept"):
        layouts, _ = spool_layouts(SAMPLES.read(paths.DIFFUSION_SAMPLES, split="train"))
        held_out = [sample.layout for sample in SAMPLES.read(paths.DIFFUSION_SAMPLES, split="calibration")]
        fine_tune(model, layouts, base, LoraParams.load(), held_out)
    return partial(model.save, **{key: manifest[key] for key in ("data", "started_from") if key in manifest})


STAGE = TrainingStage(
    name="diffusion_lora",
    description="Fine-tune the diffusion model for relations.",
    version=1,
    run=train,
    inputs=[paths.DIFFUSION_SAMPLES, paths.DIFFUSION, paths.LAYERING],
    params=["diffusion.target", "diffusion.low_noise_bias", "diffusion_lora"],
    model=paths.DIFFUSION_LORA,
)

if __name__ == "__main__":
    STAGE.main()
