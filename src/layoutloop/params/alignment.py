from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from layoutloop.params.section import Section, Share
from layoutloop.params.training import TaskWeights, TrainParams


class AlignmentParams(Section):
    key = "align"
    beta: PositiveFloat
    margin: Literal["dynamic"] | NonNegativeFloat
    temperature: PositiveFloat
    tie: Share
    least_area: Share
    briefs_per_round: PositiveInt
    passes: PositiveInt
    lora_rank: PositiveInt
    lora_alpha: PositiveFloat
    task_weights: TaskWeights
    train: TrainParams
