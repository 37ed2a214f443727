from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveInt

from layoutloop.params.section import Section, Share

Temperatures = Annotated[list[NonNegativeFloat], Field(min_length=1)]


class SamplingParams(Section):
    key = "sample"
    train_briefs: PositiveInt
    test_briefs: PositiveInt
    per_brief: PositiveInt
    open_share: Share
    temperatures: Temperatures


class EvaluationParams(Section):
    key = "evaluate"
    briefs: PositiveInt
    calibration_briefs: PositiveInt
    temperatures: Temperatures
