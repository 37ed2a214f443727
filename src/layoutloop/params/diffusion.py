from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from layoutloop.params.section import Group, Section, Share
from layoutloop.params.training import Schedule

DiffusionTask = Literal["unconditional", "c_to_sp", "cs_to_p", "completion"]


class Network(Group):
    depth: PositiveInt
    heads: PositiveInt
    attention_width: PositiveInt
    layout_width: PositiveInt
    image_width: PositiveInt
    feed_forward: PositiveInt
    pair_width: PositiveInt
    encoder_depth: PositiveInt
    encoder_feed_forward: PositiveInt
    picture_height: PositiveInt
    picture_width: PositiveInt
    patch_size: PositiveInt

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.attention_width % self.heads or self.image_width % self.heads:
            raise ValueError("attention_width and image_width must be multiples of the heads")
        if self.picture_height % self.patch_size or self.picture_width % self.patch_size:
            raise ValueError("picture_height and picture_width must be multiples of patch_size")
        return self


class DiffusionParams(Section):
    key = "diffusion"
    network: Network
    target: Literal["epsilon", "v_prediction"]
    low_noise_bias: PositiveFloat
    task_weights: Annotated[dict[DiffusionTask, PositiveFloat], Field(min_length=1)]
    train: Schedule


class SamplerParams(Section):
    key = "diffusion_sampler"
    steps: PositiveInt
    low_noise_bias: PositiveFloat
    eta: Share
    temperature: Share
