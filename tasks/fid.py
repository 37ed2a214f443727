"""Trains the feature network of layout FID, on every source of the domains that have background pictures."""

from functools import partial
from typing import TYPE_CHECKING

from layoutloop.datasets.selection import spool_layouts
from layoutloop.params.diffusion import FidParams
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.training import NO_PICTURES, Save, TrainingStage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def train(runtime: "Runtime") -> Save:
    from layoutloop.fid.training import train_fid

    layouts, data = spool_layouts(SAMPLES.read(paths.FID_SAMPLES))
    return partial(train_fid(layouts, FidParams.load(), runtime).save, data=data) if layouts else NO_PICTURES


STAGE = TrainingStage(
    name="fid",
    description="Train the feature network of layout FID.",
    version=1,
    run=train,
    inputs=[paths.FID_SAMPLES],
    params=["fid"],
    model=paths.FID,
)

if __name__ == "__main__":
    STAGE.main()
