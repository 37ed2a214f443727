"""Chooses the samples that a stage makes briefs from."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from layoutloop.layout.records import TASKS, Task
from layoutloop.layout.samples import Sample

# Only a task without contents can leave the elements to the model.
OPEN_TASKS: tuple[Task, ...] = ("BFEF", "BCEF")


def pick(samples: list[Sample], count: int, seed: int) -> list[Sample]:
    """At random and without repeats: all of them, if there are no more than `count`."""
    return [samples[row] for row in np.random.default_rng(seed).permutation(len(samples))[:count]]


def pick_per_task(samples: Iterable[Sample], count: int, seed: int) -> list[Sample]:
    by_task: dict[Task, list[Sample]] = {task: [] for task in TASKS}
    for sample in samples:
        by_task[sample.layout.task].append(sample)
    return [sample for group in by_task.values() for sample in pick(group, count, seed)]


def on_pictures(samples: Iterable[Sample]) -> list[Sample]:
    return [sample for sample in samples if sample.layout.canvas.image is not None]


def from_sources(samples: Iterable[Sample], names: Collection[str]) -> Iterator[Sample]:
    """No names stand for every source."""
    return (sample for sample in samples if not names or sample.source in names)


def in_pictured_domains(samples: Iterable[Sample]) -> list[Sample]:
    """Of the domains that have backgrounds, those on a blank canvas too."""
    samples = list(samples)
    domains = {sample.layout.domain for sample in on_pictures(samples)}
    return [sample for sample in samples if sample.layout.domain in domains]


def origins(samples: Iterable[Sample]) -> dict[str, str]:
    """Whether each source is real or synthetic: the provenance that models and reports carry."""
    return dict(sorted({(sample.source, sample.origin) for sample in samples}))
