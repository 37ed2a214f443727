"""The diffusion model's params, and those of the FID network that measures it."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from layoutloop.params.data import SourceName
from layoutloop.params.section import Group, Section, Share
from layoutloop.params.training import PreferenceParams, TrainParams

PretrainingTask = Literal["unconditional", "c_to_sp", "cs_to_p", "completion", "mixed"]
Target = Literal["epsilon", "v_prediction"]
Addition = Literal[
    "messages",
    "saliency_samples",
    "fourier_features",
    "given_values",
    "block_sums",
    "class_term",
    "velocity",
    "faint_colour",
    "aspect_ratio",
    "element_count",
    "element_traits",
]


def _with_a_task(weights: dict[str, float]) -> dict[str, float]:
    if not any(weights.values()):
        raise ValueError("give at least one task a weight above 0")
    return weights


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
    additions: list[Addition]

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.attention_width % self.heads or self.image_width % self.heads:
            raise ValueError("attention_width and image_width must be multiples of the heads")
        if self.picture_height % self.patch_size or self.picture_width % self.patch_size:
            raise ValueError("picture_height and picture_width must be multiples of patch_size")
        return self


class DiffusionParams(Section):
    key = "diffusion"
    sources: list[SourceName]
    network: Network
    target: Target
    low_noise_bias: PositiveFloat
    task_weights: Annotated[dict[PretrainingTask, NonNegativeFloat], AfterValidator(_with_a_task)]
    train: TrainParams

    @model_validator(mode="after")
    def _has_a_finite_loss(self) -> Self:
        if self.target == "v_prediction" and "velocity" not in self.network.additions:
            raise ValueError("the target v_prediction needs velocity among network.additions; add it, or use epsilon")
        return self


class LossWeights(Group):
    relation: NonNegativeFloat
    content: NonNegativeFloat
    layout: NonNegativeFloat
    shortfall: NonNegativeFloat


TaskWeights = Annotated[dict[Literal[PretrainingTask, "relation"], NonNegativeFloat], AfterValidator(_with_a_task)]
RelationShares = Annotated[list[Annotated[float, Field(gt=0, le=1)]], Field(min_length=1)]


class LoraParams(Section):
    key = "diffusion_lora"
    rank: PositiveInt
    scale: PositiveFloat
    task_weights: TaskWeights
    relation_shares: RelationShares
    loss_weights: LossWeights
    low_noise_share: Share
    size_margin: PositiveFloat
    size_temperature: PositiveFloat
    mask_sharpness: PositiveFloat
    train: TrainParams


class DiffusionAlignmentParams(PreferenceParams):
    key = "align_diffusion"
    method: Literal["ranked", "dmpo"] | None
    content_weight: NonNegativeFloat


def _falling(timesteps: list[int]) -> list[int]:
    if timesteps != sorted(set(timesteps), reverse=True):
        raise ValueError("list them from the noisiest down, each once")
    return timesteps


class DistillationWeights(Group):
    critic: NonNegativeFloat
    teacher: NonNegativeFloat
    faults: NonNegativeFloat


class DistillationParams(Section):
    key = "distil_diffusion"
    timesteps: Annotated[list[Annotated[int, Field(ge=0, le=999)]], AfterValidator(_falling)]
    briefs: PositiveInt
    task_weights: TaskWeights
    relation_shares: RelationShares
    loss_weights: DistillationWeights
    train: TrainParams


class SamplerParams(Section):
    key = "diffusion_sampler"
    steps: PositiveInt
    order: Literal[1, 2]
    low_noise_bias: PositiveFloat
    eta: Share
    temperature: Share
    steering: Annotated[float, Field(ge=0, le=2)]
    refinement_noise: Annotated[float, Field(gt=0, le=0.5)]
    compile: bool


class DiffusionEvaluationParams(Section):
    key = "evaluate_diffusion"
    sources: list[SourceName]
    split: Literal["test", "calibration"]
    canvases: PositiveInt
    protocol: Literal["ralf", "layoutdit"]


class FidParams(Section):
    key = "fid"
    width: Annotated[int, Field(gt=0, multiple_of=4)]
    layers: PositiveInt
    train: TrainParams
