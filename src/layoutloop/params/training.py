from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from layoutloop.params.section import Group, Section


class RuntimeParams(Section):
    key = "runtime"
    seed: NonNegativeInt
    threads: PositiveInt
    device: Literal["auto", "cpu"]
    precision: Literal["auto", "bf16", "fp32"]


class Schedule(Group):
    steps: PositiveInt
    batch_size: PositiveInt
    optimizer: Literal["muon", "adamw"]
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
