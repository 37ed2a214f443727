"""Fine-tunes the diffusion model for relations, with the auxiliary losses."""

from functools import partial

from layoutloop.datasets.selection import from_sources, in_pictured_domains, spool_layouts
from layoutloop.diffusion.finetuning import fine_tune
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.params.diffusion import DiffusionParams, LoraParams
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.training import NO_PICTURES, Save, launch_training
from layoutloop.training.runtime import Runtime


def main(runtime: Runtime) -> Save:
    if "skipped" in read_manifest(paths.DIFFUSION):
        return NO_PICTURES
    base, model = DiffusionParams.load(), LayoutDiffusion.load(paths.DIFFUSION, runtime)
    samples = from_sources(SAMPLES.read(paths.SAMPLES, split="train"), base.sources)
    layouts, data = spool_layouts(in_pictured_domains(samples))
    fine_tune(model, layouts, base, LoraParams.load())
    return partial(model.save, data=data)


if __name__ == "__main__":
    launch_training("diffusion_lora", paths.DIFFUSION_LORA, main)
