"""Chooses the samples that a stage makes briefs from."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from layoutloop.layout.records import TASKS, Brief, Layout, Task
from layoutloop.layout.samples import Sample, is_flat
from layoutloop.store.spool import Spool

# Only a task without contents can leave the elements to the model.
OPEN_TASKS: tuple[Task, ...] = ("BFEF", "BCEF")
FLAT = "flat pictures"
_MOST_HELD_OUT = 128


def _drawn(total: int, count: int, seed: int) -> list[int]:
    return np.random.default_rng(seed).permutation(total)[:count].tolist()


def pick(samples: Iterable[Sample], count: int, seed: int) -> list[Sample]:
    """At random and without repeats: all of them, if there are no more than `count`."""
    spool = Spool(samples)
    return [spool[row] for row in _drawn(len(spool), count, seed)]


def pick_held_out(calibration: Iterable[Sample]) -> list[Sample]:
    """Those on which a training measures its held-out loss. They are the same under every seed."""
    return pick(calibration, _MOST_HELD_OUT, seed=0)


def pick_per_task(samples: Iterable[Sample], count: int, seed: int) -> Spool[Sample]:
    by_task: dict[Task, list[int]] = {task: [] for task in TASKS}

    def noted() -> Iterator[Sample]:
        for row, sample in enumerate(samples):
            by_task[sample.layout.task].append(row)
            yield sample

    spool = Spool(noted())
    return Spool(spool[rows[row]] for rows in by_task.values() for row in _drawn(len(rows), count, seed))


def on_pictures_if_any(samples: Iterable[Sample]) -> Iterator[Sample]:
    """UniLayDiff's tables are of layouts on pictures, and others would dilute them."""
    spool = Spool(samples)
    has_pictures = any(sample.layout.canvas.image is not None for sample in spool)
    return (sample for sample in spool if sample.layout.canvas.image is not None or not has_pictures)


def kind_of(brief: Brief) -> str:
    """A judge that learned from one kind knows nothing of another. A photo counts as the canvas's picture does."""
    if is_flat(brief):
        return FLAT
    has_picture = brief.canvas.image is not None or "photo" in brief.roles
    return f"{brief.domain} on {'a picture' if has_picture else 'a blank canvas'}"


def from_sources(samples: Iterable[Sample], names: Collection[str]) -> Iterator[Sample]:
    """No names stand for every source."""
    return (sample for sample in samples if not names or sample.source in names)


def without_stand_ins(samples: Iterable[Sample]) -> Iterator[Sample]:
    """A domain with neither a picture nor a real layout only stands in, unless there is no other."""
    spool = Spool(samples)
    domains = {one.layout.domain for one in spool if one.layout.canvas.image is not None or one.origin == "real"}
    return (sample for sample in spool if sample.layout.domain in domains or not domains)


def spool_layouts(samples: Iterable[Sample]) -> tuple[Spool[Layout], dict[str, str]]:
    """Their layouts on disk, and their `origins`."""
    found: dict[str, str] = {}

    def layouts() -> Iterator[Layout]:
        for sample in samples:
            found[sample.source] = sample.origin
            yield sample.layout

    return Spool(layouts()), dict(sorted(found.items()))


def origins(samples: Iterable[Sample]) -> dict[str, str]:
    """Whether each source is real or synthetic: the provenance that models and reports carry."""
    return dict(sorted({(sample.source, sample.origin) for sample in samples}))
