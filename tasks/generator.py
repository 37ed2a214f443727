"""Trains the generator on all four tasks."""

from functools import partial

from layoutloop.datasets.selection import spool_layouts
from layoutloop.generator.training import new_generator, train_generator
from layoutloop.params.data import LimitsParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.training import Save, launch_training
from layoutloop.training.runtime import Runtime


def main(runtime: Runtime) -> Save:
    params, (layouts, data) = GeneratorParams.load(), spool_layouts(SAMPLES.read(paths.SAMPLES, split="train"))
    generator = new_generator(layouts, params, LimitsParams.load(), runtime)
    train_generator(generator, layouts, params)
    return partial(generator.save, data=data)


if __name__ == "__main__":
    launch_training("generator", paths.GENERATOR, main)
