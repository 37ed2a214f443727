"""Fine-tunes the diffusion model for relations, with the auxiliary losses."""

from layoutloop.datasets.selection import from_sources, in_pictured_domains, spool_layouts
from layoutloop.diffusion.finetuning import fine_tune
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.params.diffusion import DiffusionParams, LoraParams
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder
from layoutloop.store.manifest import read_manifest, write_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.launching import launch
from layoutloop.training.runtime import Runtime


def main(runtime: Runtime) -> None:
    base, reason = DiffusionParams.load(), read_manifest(paths.DIFFUSION).get("skipped")
    if not reason:
        model = LayoutDiffusion.load(paths.DIFFUSION, runtime)
        samples = from_sources(SAMPLES.read(paths.SAMPLES, split="train"), base.sources)
        layouts, data = spool_layouts(in_pictured_domains(samples))
        fine_tune(model, layouts, base, LoraParams.load())
    if runtime.rank == 0:
        with replacing_folder(paths.DIFFUSION_LORA) as folder:
            if reason:
                write_manifest(folder, skipped=reason)
            else:
                model.save(folder, data=data)


if __name__ == "__main__":
    launch("diffusion_lora", main)
