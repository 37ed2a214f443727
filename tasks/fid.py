"""Trains the feature network of layout FID, on every source of the domains that have background pictures."""

from layoutloop.datasets.selection import in_pictured_domains, origins
from layoutloop.fid.training import train_fid
from layoutloop.params.fid import FidParams
from layoutloop.params.training import RuntimeParams
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder
from layoutloop.store.manifest import write_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import run_stage
from layoutloop.training.runtime import Runtime


def main() -> None:
    runtime = Runtime.start(RuntimeParams.load())
    samples = in_pictured_domains(SAMPLES.read(paths.SAMPLES, split="train"))
    with replacing_folder(paths.FID) as folder:
        if samples:
            network = train_fid([sample.layout for sample in samples], FidParams.load(), runtime)
            network.save(folder, data=origins(samples))
        else:
            write_manifest(folder, skipped="no training layout has a background picture")


if __name__ == "__main__":
    run_stage(main)
