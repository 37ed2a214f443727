"""Pre-trains the diffusion model on the domains that have background pictures."""

from layoutloop.datasets.selection import from_sources, in_pictured_domains, origins
from layoutloop.diffusion.training import train_diffusion
from layoutloop.params.diffusion import DiffusionParams
from layoutloop.params.training import RuntimeParams
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder
from layoutloop.store.manifest import write_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import run_stage
from layoutloop.training.runtime import Runtime


def main() -> None:
    params, runtime = DiffusionParams.load(), Runtime.start(RuntimeParams.load())
    samples = in_pictured_domains(from_sources(SAMPLES.read(paths.SAMPLES, split="train"), params.sources))
    with replacing_folder(paths.DIFFUSION) as folder:
        if samples:
            model = train_diffusion([sample.layout for sample in samples], params, runtime)
            model.save(folder, data=origins(samples))
        else:
            write_manifest(folder, skipped="no training layout has a background picture")


if __name__ == "__main__":
    run_stage(main)
