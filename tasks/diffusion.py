"""Pre-trains the diffusion model on the domains that have background pictures."""

from layoutloop.datasets.selection import from_sources, in_pictured_domains, spool_layouts
from layoutloop.diffusion.training import train_diffusion
from layoutloop.params.diffusion import DiffusionParams
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder
from layoutloop.store.manifest import write_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.launching import launch
from layoutloop.training.runtime import Runtime


def main(runtime: Runtime) -> None:
    params = DiffusionParams.load()
    samples = from_sources(SAMPLES.read(paths.SAMPLES, split="train"), params.sources)
    layouts, data = spool_layouts(in_pictured_domains(samples))
    model = train_diffusion(layouts, params, runtime) if layouts else None
    if runtime.rank == 0:
        with replacing_folder(paths.DIFFUSION) as folder:
            if model:
                model.save(folder, data=data)
            else:
                write_manifest(folder, skipped="no training layout has a background picture")


if __name__ == "__main__":
    launch("diffusion", main)
