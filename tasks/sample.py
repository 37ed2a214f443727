"""Draws and renders the candidates for labelling, from training briefs and from test briefs."""

import logging
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from layoutloop.datasets.selection import pick_per_task
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.samples import Candidate, Sample
from layoutloop.params.evaluator import ProcessorParams
from layoutloop.store import paths
from layoutloop.store.tables import CANDIDATES, SAMPLES
from layoutloop.tasks.launching import launch
from layoutloop.tasks.stage import MODEL_RUNTIME, SAMPLER, Stage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime

log = logging.getLogger("layoutloop.sample")


def _sample(runtime: "Runtime") -> None:
    from layoutloop.candidates import BRIEFS_AT_ONCE, CandidateSampler
    from layoutloop.evaluator.processor import visualise

    sampler = CandidateSampler.load(paths.GENERATOR, [paths.DIFFUSION_LORA], paths.PARAMS, runtime)
    params, vlm = sampler.params, sampler.generator.vlm
    marks, rng = ProcessorParams.load().marks, np.random.default_rng(runtime.seed)
    picked = [
        pick_per_task(SAMPLES.read(paths.SAMPLES, split=split), count, runtime.seed)
        for split, count in (("train", params.train_briefs), ("test", params.test_briefs))
    ]
    samples, total, done, started = chain(*picked), sum(map(len, picked)), 0, time.monotonic()

    def rendered(part: Sequence[Sample], rng: np.random.Generator) -> list[Candidate]:
        return [
            replace(
                one,
                rendering=encode_picture(
                    visualise(one.layout, vlm.picture_size, marks, vlm.true_colours), compress_level=1
                ),
            )
            for one in sampler.draw(part, rng)
        ]

    with CANDIDATES.writer(paths.CANDIDATES) if runtime.rank == 0 else nullcontext(lambda _: None) as add:
        while briefs := list(islice(samples, BRIEFS_AT_ONCE * runtime.processes)):
            for candidate in runtime.map_across_ranks(rendered, briefs, rng):
                add(candidate)
            done += len(briefs)
            if runtime.rank == 0:
                log.info("brief %d of %d, %.0f s left", done, total, (time.monotonic() - started) * (total / done - 1))


STAGE = Stage(
    name="sample",
    description="Draw and render candidates for labelling.",
    version=2,
    changes={2: "each brief has random numbers of its own"},
    keeps_earlier_outputs=True,
    run=partial(launch, "sample", _sample),
    inputs=[paths.SAMPLES, paths.GENERATOR, paths.DIFFUSION_LORA],
    params=[*MODEL_RUNTIME, "sample", "processor", *SAMPLER],
    outputs=[paths.CANDIDATES],
    resources="distributed",
)

if __name__ == "__main__":
    STAGE.main()
