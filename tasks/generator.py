"""Trains the generator on all four tasks."""

from layoutloop.datasets.selection import spool_layouts
from layoutloop.generator.training import new_generator, train_generator
from layoutloop.params.data import LimitsParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.launching import launch
from layoutloop.training.runtime import Runtime


def main(runtime: Runtime) -> None:
    params, (layouts, data) = GeneratorParams.load(), spool_layouts(SAMPLES.read(paths.SAMPLES, split="train"))
    generator = new_generator(layouts, params, LimitsParams.load(), runtime)
    train_generator(generator, layouts, params)
    if runtime.rank == 0:
        with replacing_folder(paths.GENERATOR) as folder:
            generator.save(folder, data=data)


if __name__ == "__main__":
    launch("generator", main)
