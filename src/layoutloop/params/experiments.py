from typing import Annotated

from pydantic import AfterValidator, Field, PositiveInt

from layoutloop.params.section import Section
from layoutloop.params.training import Seed


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed is listed twice, which would narrow the intervals; remove one")
    return seeds


class ExperimentParams(Section):
    key = "experiments"
    seeds: Annotated[list[Seed], Field(min_length=1), AfterValidator(_distinct)]
    evaluator_steps: PositiveInt
    align_steps: PositiveInt
    best_of: Annotated[int, Field(ge=2)]
