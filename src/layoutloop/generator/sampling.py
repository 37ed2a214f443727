"""Draws the candidates that are to be labelled."""

from collections.abc import Iterator, Sequence

import numpy as np

from layoutloop.datasets.selection import OPEN_TASKS
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.layout.samples import Candidate, Sample
from layoutloop.params.generator import SamplingParams

BRIEFS_AT_ONCE = 2048


def draw_candidates(
    generator: LayoutGenerator, samples: Sequence[Sample], params: SamplingParams, rng: np.random.Generator
) -> Iterator[Candidate]:
    """Each has its own temperature, so that good and bad layouts are both common, and keeps its sample's split."""
    for start in range(0, len(samples), BRIEFS_AT_ONCE):
        rows, briefs = [], []
        for sample in samples[start : start + BRIEFS_AT_ONCE]:
            is_open = sample.layout.task in OPEN_TASKS and rng.random() < params.open_share
            briefs += [sample.layout.brief(with_elements=not is_open)] * params.per_brief
            rows += [(sample, number) for number in range(params.per_brief)]
        temperatures = rng.choice(params.temperatures, len(rows)).tolist()
        draws = generator.draw(briefs, temperatures, rng)
        for (sample, number), temperature, draw in zip(rows, temperatures, draws, strict=True):
            provenance = (sample.source, sample.origin, sample.split)
            name = f"{sample.id}#{number}"
            yield Candidate(name, *provenance, draw.layout, sample.id, temperature, None, keys=sample.keys)
