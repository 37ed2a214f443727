"""The evaluator's params, with those of the teachers that write its reasoning and of the judges beside it."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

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
    vlm_minimum: NonNegativeInt
    lora_rank: NonNegativeInt
    train: TrainParams


def _plain_address(url: str) -> str:
    """Reports and messages show it, so it must have no place for a key."""
    if not re.fullmatch(r"https?://[^\s@?#]+(\?api-version=[\w.-]+)?", url):
        raise ValueError(
            "give an address such as https://api.openai.com/v1, with no password and no query but Azure's "
            "?api-version=; a key goes into the variable that key_variable names"
        )
    return url


def _name_of_a_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give the name of an environment variable, such as OPENAI_API_KEY, and not the key itself")
    return name


class Endpoint(Group):
    """`key_variable` names the environment variable that holds the key. A key itself never goes into params."""

    url: Annotated[str, AfterValidator(_plain_address)]
    model: Annotated[str, Field(min_length=1)]
    key_variable: Annotated[str, AfterValidator(_name_of_a_variable)] | None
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
