"""The evaluator's params, with those of the teachers that write its reasoning and of the judges beside it."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from layoutloop.params.data import Dinov2, SourceName
from layoutloop.params.section import Group, NamedEntries, Section
from layoutloop.params.training import TrainParams


class ProcessorParams(Section):
    key = "processor"
    marks: list[Literal["intersections", "subjects", "guides"]]


class EvaluatorParams(Section):
    key = "evaluator"
    branches: list[Literal["geometry", "drawing"]]
    encoder: Dinov2
    patience: NonNegativeInt
    calibration_share: Annotated[float, Field(ge=0, le=0.5)]
    lora_rank: NonNegativeInt
    train: TrainParams


class Endpoint(Group):
    """`key_variable` names the environment variable that holds the key. A key itself never goes into params."""

    url: Annotated[str, Field(pattern=r"^https?://[^\s@?#]+$")]
    model: Annotated[str, Field(min_length=1)]
    key_variable: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None
    max_tokens: PositiveInt


class JudgeEndpoint(Endpoint):
    sees_pictures: bool


class TeachersParams(Section):
    key = "teachers"
    vision: Endpoint | None
    text: Endpoint | None

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.vision is None) != (self.text is None):
            raise ValueError("set both vision and text, or neither; they may be the same endpoint")
        return self


class JudgesParams(NamedEntries):
    key = "judges"
    judges: dict[SourceName, JudgeEndpoint]


class CallParams(Section):
    key = "calls"
    concurrency: Annotated[int, Field(ge=1, le=256)]
    per_minute: PositiveFloat
    token_budget: NonNegativeInt
    timeout: PositiveFloat
    retries: NonNegativeInt
    attempts: PositiveInt
