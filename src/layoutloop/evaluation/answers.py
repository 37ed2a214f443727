"""One model's answers to the held-out briefs, kept as tables so that models can be compared brief by brief."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from layoutloop.datasets.selection import OPEN_TASKS
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Sample
from layoutloop.models import LayoutModel
from layoutloop.store.tables import SAMPLES

# The briefs that are answered a second time, to measure diversity.
ASKED_TWICE = slice(None, None, 4)
_TABLES = ("listed", "again", "open")


@dataclass(frozen=True)
class Answers:
    """To briefs that list a sample's elements, to some of those again, and to briefs that leave the elements open.

    Once they are repaired, `refused` has the rows of `listed` for which no repair was found.
    """

    listed: list[Sample]
    again: list[Sample]
    open: list[Sample]
    refused: Sequence[int] = ()

    @classmethod
    def read(cls, folder: Path) -> "Answers":
        listed, again, opened = (list(SAMPLES.read(folder / name)) for name in _TABLES)
        return cls(listed, again, opened)

    def write(self, folder: Path) -> None:
        for name in _TABLES:
            SAMPLES.write(folder / name, getattr(self, name))


def answer(
    model: LayoutModel, samples: Sequence[Sample], sampling: Any, seed: int, *, with_open: bool = True
) -> Answers:
    def answered(chosen: Sequence[Sample], with_elements: bool) -> list[Sample]:
        briefs = [sample.layout.brief(with_elements=with_elements) for sample in chosen]
        layouts = model.generate(briefs, sampling, seed) if briefs else []
        return [replace(sample, layout=layout) for sample, layout in zip(chosen, layouts, strict=True)]

    listed = answered([*samples, *samples[ASKED_TWICE]], True)
    opened = answered([sample for sample in samples if with_open and sample.layout.task in OPEN_TASKS], False)
    return Answers(listed[: len(samples)], listed[len(samples) :], opened)


def layouts_of(samples: Sequence[Sample]) -> list[Layout]:
    return [sample.layout for sample in samples]
