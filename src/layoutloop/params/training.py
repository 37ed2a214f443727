"""What every training's params share, where trainings run, and the experiments' settings."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from layoutloop.layout.records import TASKS, Task
from layoutloop.params.section import Group, Section, Share


def _for_every_task(weights: dict[Task, float]) -> dict[Task, float]:
    if missing := [task for task in TASKS if task not in weights]:
        raise ValueError(
            f"{missing[0]} is missing; give each task a weight, which counts only if the data has the task"
        )
    return weights


TaskWeights = Annotated[dict[Task, PositiveFloat], AfterValidator(_for_every_task)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class RuntimeParams(Section):
    key = "runtime"
    seed: Seed
    threads: PositiveInt
    device: Literal["auto", "cpu", "cuda"]
    precision: Literal["auto", "bf16", "fp32"]


class DistributedParams(Section):
    key = "distributed"
    processes: PositiveInt
    machines: PositiveInt
    strategy: Literal["ddp", "fsdp"]
    accumulation: PositiveInt
    loader_workers: NonNegativeInt
    recompute: bool
    checkpoint_seconds: NonNegativeFloat


class CurveParams(Section):
    key = "curves"
    points: PositiveInt
    detailed: bool


class StartParams(Section):
    key = "start_from"
    models: Annotated[str, Field(min_length=1)] | None
    known_sources: list[str]


class TrainParams(Group):
    steps: PositiveInt
    batch_size: PositiveInt
    optimizer: Literal["muon", "adamw"]
    learning_rate: PositiveFloat
    decay: Literal["linear", "cosine"]
    weight_decay: NonNegativeFloat


class PreferenceParams(Section):
    """Of the preference loop, which both alignments run."""

    beta: PositiveFloat
    briefs_per_round: PositiveInt
    samples_per_brief: Annotated[int, Field(ge=2)]
    passes: PositiveInt
    fault_cost: NonNegativeFloat
    tie: Share
    least_area: Share
    expert_iteration: bool
    train: TrainParams


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed is listed twice, which would narrow the intervals; remove one")
    return seeds


class ExperimentParams(Section):
    key = "experiments"
    seeds: Annotated[list[Seed], Field(min_length=1), AfterValidator(_distinct)]
    evaluator_steps: PositiveInt
    align_steps: PositiveInt
    diffusion_steps: PositiveInt
    fine_tuning_steps: PositiveInt
    best_of: Annotated[int, Field(ge=2)]
