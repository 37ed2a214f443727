"""Draws and renders the candidates for labelling, from training briefs and from test briefs."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from layoutloop.datasets.selection import pick_per_task
from layoutloop.evaluator.processor import visualise
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.generator.sampling import BRIEFS_AT_ONCE, draw_candidates
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.samples import Candidate, Sample
from layoutloop.params.evaluator import ProcessorParams
from layoutloop.params.sampling import SamplingParams
from layoutloop.store import paths
from layoutloop.store.tables import CANDIDATES, SAMPLES
from layoutloop.tasks.launching import launch
from layoutloop.training.runtime import Runtime


def main(runtime: Runtime) -> None:
    params, generator = SamplingParams.load(), LayoutGenerator.load(paths.GENERATOR, runtime)
    samples = [
        *pick_per_task(SAMPLES.read(paths.SAMPLES, split="train"), params.train_briefs, runtime.seed),
        *pick_per_task(SAMPLES.read(paths.SAMPLES, split="test"), params.test_briefs, runtime.seed),
    ]
    marks, rng, at_once = (
        ProcessorParams.load().marks,
        np.random.default_rng(runtime.seed),
        BRIEFS_AT_ONCE * runtime.processes,
    )

    def rendered(part: Sequence[Sample], rng: np.random.Generator) -> list[Candidate]:
        return [
            replace(
                one,
                rendering=encode_picture(visualise(one.layout, generator.vlm.picture_size, marks), compress_level=1),
            )
            for one in draw_candidates(generator, part, params, rng)
        ]

    with CANDIDATES.writer(paths.CANDIDATES) if runtime.rank == 0 else nullcontext(lambda _: None) as add:
        for start in range(0, len(samples), at_once):
            for candidate in runtime.spread(rendered, samples[start : start + at_once], rng):
                add(candidate)


if __name__ == "__main__":
    launch("sample", main)
