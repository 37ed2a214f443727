"""Trains the generator on all four tasks."""

from layoutloop.datasets.selection import origins
from layoutloop.generator.training import new_generator, train_generator
from layoutloop.params.data import LimitsParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.params.training import RuntimeParams
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import run_stage
from layoutloop.training.runtime import Runtime


def main() -> None:
    params, runtime = GeneratorParams.load(), Runtime.start(RuntimeParams.load())
    samples = list(SAMPLES.read(paths.SAMPLES, split="train"))
    layouts = [sample.layout for sample in samples]
    generator = new_generator(layouts, params, LimitsParams.load(), runtime)
    train_generator(generator, layouts, params)
    with replacing_folder(paths.GENERATOR) as folder:
        generator.save(folder, data=origins(samples))


if __name__ == "__main__":
    run_stage(main)
