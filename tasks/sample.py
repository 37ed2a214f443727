"""Draws and renders the candidates for labelling, from training briefs and from test briefs."""

from dataclasses import replace

import numpy as np

from layoutloop.datasets.selection import pick_per_task
from layoutloop.evaluator.processor import visualise
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.generator.sampling import draw_candidates
from layoutloop.layout.pictures import encode_picture
from layoutloop.params.evaluator import ProcessorParams
from layoutloop.params.sampling import SamplingParams
from layoutloop.params.training import RuntimeParams
from layoutloop.store import paths
from layoutloop.store.tables import CANDIDATES, SAMPLES
from layoutloop.tasks.stage import run_stage
from layoutloop.training.runtime import Runtime


def main() -> None:
    params, runtime = SamplingParams.load(), Runtime.start(RuntimeParams.load())
    generator = LayoutGenerator.load(paths.GENERATOR, runtime)
    samples = [
        *pick_per_task(SAMPLES.read(paths.SAMPLES, split="train"), params.train_briefs, runtime.seed),
        *pick_per_task(SAMPLES.read(paths.SAMPLES, split="test"), params.test_briefs, runtime.seed),
    ]
    marks = ProcessorParams.load().marks
    with CANDIDATES.writer(paths.CANDIDATES) as add:
        for candidate in draw_candidates(generator, samples, params, np.random.default_rng(runtime.seed)):
            picture = visualise(candidate.layout, generator.vlm.picture_size, marks)
            add(replace(candidate, rendering=encode_picture(picture, compress_level=1)))


if __name__ == "__main__":
    run_stage(main)
