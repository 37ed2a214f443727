"""Trains the feature network of layout FID, on every source of the domains that have background pictures."""

from functools import partial

from layoutloop.datasets.selection import in_pictured_domains, spool_layouts
from layoutloop.fid.training import train_fid
from layoutloop.params.diffusion import FidParams
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.training import NO_PICTURES, Save, launch_training
from layoutloop.training.runtime import Runtime


def main(runtime: Runtime) -> Save:
    layouts, data = spool_layouts(in_pictured_domains(SAMPLES.read(paths.SAMPLES, split="train")))
    return partial(train_fid(layouts, FidParams.load(), runtime).save, data=data) if layouts else NO_PICTURES


if __name__ == "__main__":
    launch_training("fid", paths.FID, main)
