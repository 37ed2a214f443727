"""One generator's answers to the held-out briefs, kept as tables so that models can be compared brief by brief."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from layoutloop.datasets.selection import OPEN_TASKS
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Sample
from layoutloop.store.tables import SAMPLES

# The briefs that are answered a second time, to measure diversity.
ASKED_TWICE = slice(None, None, 4)


@dataclass(frozen=True)
class Answers:
    """To briefs that list a sample's elements, to some of those again, and to briefs that leave the elements open."""

    listed: list[Sample]
    again: list[Sample]
    open: list[Sample]

    @classmethod
    def read(cls, folder: Path) -> "Answers":
        return cls(*(list(SAMPLES.read(folder / field.name)) for field in fields(cls)))

    def write(self, folder: Path) -> None:
        for name, samples in vars(self).items():
            SAMPLES.write(folder / name, samples)


def answer(generator: LayoutGenerator, samples: Sequence[Sample], temperature: float, seed: int) -> Answers:
    def answered(chosen: Sequence[Sample], with_elements: bool) -> list[Sample]:
        briefs = [sample.layout.brief(with_elements=with_elements) for sample in chosen]
        layouts = generator.generate(briefs, temperature, seed)
        return [replace(sample, layout=layout) for sample, layout in zip(chosen, layouts, strict=True)]

    listed = answered([*samples, *samples[ASKED_TWICE]], True)
    opened = answered([sample for sample in samples if sample.layout.task in OPEN_TASKS], False)
    return Answers(listed[: len(samples)], listed[len(samples) :], opened)


def layouts_of(samples: Sequence[Sample]) -> list[Layout]:
    return [sample.layout for sample in samples]
