"""Pre-trains the diffusion model."""

from functools import partial
from typing import TYPE_CHECKING

from layoutloop.datasets.selection import spool_layouts
from layoutloop.models import LAYOUT_MODELS
from layoutloop.params.diffusion import DiffusionParams
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.starting import start_for
from layoutloop.tasks.training import NO_LAYOUTS, Save, TrainingStage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def train(runtime: "Runtime") -> Save:
    from layoutloop.diffusion.codec import SlotCodec
    from layoutloop.diffusion.growing import grown
    from layoutloop.diffusion.model import LayoutDiffusion
    from layoutloop.diffusion.training import train_diffusion

    layouts, data = spool_layouts(SAMPLES.read(paths.DIFFUSION_SAMPLES, split="train"))
    if not layouts:
        return NO_LAYOUTS
    codec = SlotCodec.covering(layouts)
    # The fine-tuned one, which has learned relations too. A known source may be known to the generator alone.
    start = start_for(
        LAYOUT_MODELS["diffusion"].folder, data, lambda own: {*codec.domains} <= {*LayoutDiffusion.domains_in(own)}
    )
    if start.folder and start.is_kept:
        model = grown(LayoutDiffusion.load(start.folder, runtime), codec)
    else:
        held_out = [sample.layout for sample in SAMPLES.read(paths.DIFFUSION_SAMPLES, split="calibration")]
        model = train_diffusion(layouts, DiffusionParams.load(), runtime, start.folder, held_out)
    return partial(model.save, **start.entries)


STAGE = TrainingStage(
    name="diffusion",
    description="Pre-train the diffusion model.",
    version=1,
    run=train,
    inputs=[paths.DIFFUSION_SAMPLES],
    params=["start_from", "diffusion"],
    model=paths.DIFFUSION,
)

if __name__ == "__main__":
    STAGE.main()
