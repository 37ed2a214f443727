"""Fine-tunes the diffusion model for relations, with the auxiliary losses."""

from layoutloop.datasets.selection import from_sources, in_pictured_domains, origins
from layoutloop.diffusion.finetuning import fine_tune
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.params.diffusion import DiffusionParams, LoraParams
from layoutloop.params.training import RuntimeParams
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder
from layoutloop.store.manifest import read_manifest, write_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import run_stage
from layoutloop.training.runtime import Runtime


def main() -> None:
    base, runtime = DiffusionParams.load(), Runtime.start(RuntimeParams.load())
    with replacing_folder(paths.DIFFUSION_LORA) as folder:
        if reason := read_manifest(paths.DIFFUSION).get("skipped"):
            write_manifest(folder, skipped=reason)
            return
        model = LayoutDiffusion.load(paths.DIFFUSION, runtime)
        samples = in_pictured_domains(from_sources(SAMPLES.read(paths.SAMPLES, split="train"), base.sources))
        fine_tune(model, [sample.layout for sample in samples], base, LoraParams.load())
        model.save(folder, data=origins(samples))


if __name__ == "__main__":
    run_stage(main)
