"""Trains the feature network of layout FID, on every source that the diffusion model may learn from."""

from functools import partial
from typing import TYPE_CHECKING

from layoutloop.datasets.selection import spool_layouts
from layoutloop.params.diffusion import FidParams
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.starting import start_for
from layoutloop.tasks.training import NO_LAYOUTS, Save, TrainingStage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def train(runtime: "Runtime") -> Save:
    from layoutloop.fid.network import FidNetwork
    from layoutloop.fid.training import train_fid

    layouts, data = spool_layouts(SAMPLES.read(paths.FID_SAMPLES, split="train"))
    if not layouts:
        return NO_LAYOUTS
    start = start_for(paths.FID, data)
    if start.folder and start.is_kept:
        network = FidNetwork.load(start.folder).grown(label for layout in layouts for label in layout.labels)
    else:
        held_out = [sample.layout for sample in SAMPLES.read(paths.FID_SAMPLES, split="calibration")]
        network = train_fid(layouts, FidParams.load(), runtime, start.folder, held_out)
    return partial(network.save, **start.entries)


STAGE = TrainingStage(
    name="fid",
    description="Train the feature network of layout FID.",
    version=1,
    run=train,
    inputs=[paths.FID_SAMPLES],
    params=["start_from", "fid"],
    model=paths.FID,
)

if __name__ == "__main__":
    STAGE.main()
