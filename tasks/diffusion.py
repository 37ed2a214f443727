"""Pre-trains the diffusion model on the domains that have background pictures."""

from functools import partial
from typing import TYPE_CHECKING

from layoutloop.datasets.selection import spool_layouts
from layoutloop.params.diffusion import DiffusionParams
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.training import NO_PICTURES, Save, TrainingStage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def train(runtime: "Runtime") -> Save:
    from layoutloop.diffusion.training import train_diffusion

    layouts, data = spool_layouts(SAMPLES.read(paths.DIFFUSION_SAMPLES))
    return (
        partial(train_diffusion(layouts, DiffusionParams.load(), runtime).save, data=data) if layouts else NO_PICTURES
    )


STAGE = TrainingStage(
    name="diffusion",
    description="Pre-train the diffusion model.",
    version=1,
    run=train,
    inputs=[paths.DIFFUSION_SAMPLES],
    params=["diffusion"],
    model=paths.DIFFUSION,
)

if __name__ == "__main__":
    STAGE.main()
