"""The generator's params: its backbone, its training, sampling from it and its alignment."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from layoutloop.params.section import Group, Section, Share
from layoutloop.params.training import PreferenceParams, TaskWeights, TrainParams


class Backbone(Group):
    width: PositiveInt
    layers: PositiveInt
    heads: PositiveInt
    feed_forward: PositiveInt
    vision_width: PositiveInt
    vision_layers: PositiveInt
    picture_size: PositiveInt
    patch_size: PositiveInt

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.width % (2 * self.heads) or self.vision_width % self.heads:
            raise ValueError("width must be a multiple of twice the heads, and vision_width a multiple of the heads")
        if self.picture_size % self.patch_size:
            raise ValueError("picture_size must be a multiple of patch_size")
        return self


class Pretrained(Group):
    """`processor` has keyword arguments for the model's processor."""

    model: str
    revision: str
    picture_size: PositiveInt
    processor: dict[str, Any]


class GeneratorParams(Section):
    key = "generator"
    pretrained: Pretrained | None
    backbone: Backbone
    true_colours: Literal["auto"] | bool
    lora_rank: NonNegativeInt
    bins: Annotated[int, Field(ge=2)]
    copy_tokens: NonNegativeInt
    roles: bool
    open_share: Share
    task_weights: TaskWeights
    train: TrainParams

    @model_validator(mode="after")
    def _lora_has_a_base(self) -> Self:
        if self.lora_rank and self.pretrained is None:
            raise ValueError("a LoRA on random weights learns little; set pretrained, or lora_rank to 0")
        return self


Temperatures = Annotated[list[NonNegativeFloat], Field(min_length=1)]


class SamplingParams(Section):
    key = "sample"
    train_briefs: PositiveInt
    test_briefs: PositiveInt
    per_brief: PositiveInt
    open_share: Share
    diffusion_share: Share
    temperatures: Temperatures


class EvaluationParams(Section):
    key = "evaluate"
    briefs: PositiveInt
    calibration_briefs: PositiveInt
    temperatures: Temperatures


class AlignmentParams(PreferenceParams):
    key = "align"
    margin: Literal["dynamic"] | NonNegativeFloat
    temperature: PositiveFloat
    lora_rank: PositiveInt
    lora_alpha: PositiveFloat
    task_weights: TaskWeights
