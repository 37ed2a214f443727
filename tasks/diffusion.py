"""Pre-trains the diffusion model on the domains that have background pictures."""

from functools import partial

from layoutloop.datasets.selection import from_sources, in_pictured_domains, spool_layouts
from layoutloop.diffusion.training import train_diffusion
from layoutloop.params.diffusion import DiffusionParams
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.training import NO_PICTURES, Save, launch_training
from layoutloop.training.runtime import Runtime


def main(runtime: Runtime) -> Save:
    params = DiffusionParams.load()
    samples = from_sources(SAMPLES.read(paths.SAMPLES, split="train"), params.sources)
    layouts, data = spool_layouts(in_pictured_domains(samples))
    return partial(train_diffusion(layouts, params, runtime).save, data=data) if layouts else NO_PICTURES


if __name__ == "__main__":
    launch_training("diffusion", paths.DIFFUSION, main)
