from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from layoutloop.params.section import Section
from layoutloop.params.training import TrainParams


class ProcessorParams(Section):
    key = "processor"
    marks: list[Literal["intersections", "subjects", "guides"]]


class EvaluatorParams(Section):
    key = "evaluator"
    calibration_share: Annotated[float, Field(ge=0, le=0.5)]
    lora_rank: NonNegativeInt
    train: TrainParams
