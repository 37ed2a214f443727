"""Trains the generator on all four tasks."""

from functools import partial
from typing import TYPE_CHECKING

from layoutloop.datasets.selection import pick_held_out, spool_layouts
from layoutloop.params.data import LimitsParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.starting import start_for
from layoutloop.tasks.training import Save, TrainingStage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def train(runtime: "Runtime") -> Save:
    from layoutloop.export.blocks import require_fonts
    from layoutloop.generator.training import new_generator, train_generator

    params, (layouts, data) = GeneratorParams.load(), spool_layouts(SAMPLES.read(paths.SAMPLES, split="train"))
    start = start_for(paths.GENERATOR, data)
    generator = new_generator(layouts, params, LimitsParams.load(), runtime, start.folder)
    if generator.vlm.true_colours:
        require_fonts(layouts)
    if not start.is_kept:
        held_out = pick_held_out(SAMPLES.read(paths.SAMPLES, split="calibration") if runtime.curves.detailed else ())
        train_generator(generator, layouts, params, [sample.layout for sample in held_out])
    return partial(generator.save, **start.entries)


STAGE = TrainingStage(
    name="generator",
    description="Train the generator on all four tasks.",
    version=1,
    run=train,
    inputs=[paths.SAMPLES, paths.VALIDATED],
    params=["limits.elements", "start_from", "generator"],
    model=paths.GENERATOR,
)

if __name__ == "__main__":
    STAGE.main()
