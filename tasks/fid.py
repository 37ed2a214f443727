"""Trains the feature network of layout FID, on every source of the domains that have background pictures."""

from layoutloop.datasets.selection import in_pictured_domains, spool_layouts
from layoutloop.fid.training import train_fid
from layoutloop.params.fid import FidParams
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder
from layoutloop.store.manifest import write_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.launching import launch
from layoutloop.training.runtime import Runtime


def main(runtime: Runtime) -> None:
    layouts, data = spool_layouts(in_pictured_domains(SAMPLES.read(paths.SAMPLES, split="train")))
    network = train_fid(layouts, FidParams.load(), runtime) if layouts else None
    if runtime.rank == 0:
        with replacing_folder(paths.FID) as folder:
            if network:
                network.save(folder, data=data)
            else:
                write_manifest(folder, skipped="no training layout has a background picture")


if __name__ == "__main__":
    launch("fid", main)
