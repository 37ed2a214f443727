"""Draws the candidates that are to be labelled, from the generator and from the diffusion model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from layoutloop.datasets.selection import OPEN_TASKS
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Candidate, Sample
from layoutloop.params.diffusion import SamplerParams
from layoutloop.params.generator import SamplingParams
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.training.runtime import Runtime

BRIEFS_AT_ONCE = 2048
_LEAST_SIDE = 0.01


def _candidate(sample: Sample, number: int, layout: Layout, temperature: float | None) -> Candidate:
    """It keeps its sample's split."""
    provenance = (sample.source, sample.origin, sample.split)
    return Candidate(f"{sample.id}#{number}", *provenance, layout, sample.id, temperature, None, keys=sample.keys)


def _on_its_canvas(layout: Layout) -> Layout:
    """A raw sample's box may stick out or have no size, and a table of labels takes neither."""
    starts = layout.edges[:, :2].clip(0, 1 - _LEAST_SIDE)
    return layout.placed(layout.elements, np.hstack([starts, layout.edges[:, 2:].clip(starts + _LEAST_SIDE, 1)]))


@dataclass(frozen=True)
class CandidateSampler:
    generator: LayoutGenerator
    diffusion: LayoutDiffusion | None
    params: SamplingParams
    sampler: SamplerParams

    @classmethod
    def load(cls, generator: Path, diffusions: Sequence[Path], params: Path, runtime: Runtime) -> "CandidateSampler":
        """With the first of `diffusions` that holds a model."""
        sampling = SamplingParams.load(params)
        present = (one for one in diffusions if sampling.diffusion_share and (one / paths.MANIFEST).is_file())
        folder = next((one for one in present if "skipped" not in read_manifest(one)), None)
        diffusion = LayoutDiffusion.load(folder, runtime) if folder else None
        return cls(LayoutGenerator.load(generator, runtime), diffusion, sampling, SamplerParams.load(params))

    def draw(self, samples: Sequence[Sample], rng: np.random.Generator) -> Iterator[Candidate]:
        for start in range(0, len(samples), BRIEFS_AT_ONCE):
            part = samples[start : start + BRIEFS_AT_ONCE]
            diffused = [self._is_diffused(sample, rng) for sample in part]
            yield from self._generated([one for one, taken in zip(part, diffused, strict=True) if not taken], rng)
            yield from self._diffused([one for one, taken in zip(part, diffused, strict=True) if taken], rng)

    def _is_diffused(self, sample: Sample, rng: np.random.Generator) -> bool:
        if self.diffusion is None or self.diffusion.objection(sample.layout):
            return False
        return rng.random() < self.params.diffusion_share

    def _generated(self, samples: Sequence[Sample], rng: np.random.Generator) -> Iterator[Candidate]:
        """Each has its own temperature, so that good and bad layouts are both common."""
        params, rows, briefs = self.params, [], []
        for sample in samples:
            is_open = sample.layout.task in OPEN_TASKS and rng.random() < params.open_share
            briefs += [sample.layout.brief(with_elements=not is_open)] * params.per_brief
            rows += [(sample, number) for number in range(params.per_brief)]
        temperatures = rng.choice(params.temperatures, len(rows)).tolist()
        layouts = self.generator.generate(briefs, temperatures, rng)
        for row, layout, temperature in zip(rows, layouts, temperatures, strict=True):
            yield _candidate(*row, layout, temperature)

    def _diffused(self, samples: Sequence[Sample], rng: np.random.Generator) -> Iterator[Candidate]:
        if self.diffusion is not None:
            rows = [(sample, number) for sample in samples for number in range(self.params.per_brief)]
            layouts = self.diffusion.generate([sample.layout.brief() for sample, _ in rows], self.sampler, rng)
            for row, layout in zip(rows, layouts, strict=True):
                yield _candidate(*row, _on_its_canvas(layout), None)
