"""UniLayDiff's network beside ours, and its Tables 3, 4, 5, I and J. Every variant is trained from scratch."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
from transformers import set_seed

from layoutloop.datasets.selection import from_sources, on_pictures_if_any, pick
from layoutloop.diffusion.briefs import PRETRAINED_TASKS, shuffled
from layoutloop.diffusion.codec import SlotCodec
from layoutloop.diffusion.finetuning import FineTuningLoss, add_lora, merge_lora
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.network import DualPathDiT
from layoutloop.diffusion.relation_injection import RelationInjection
from layoutloop.diffusion.training import DenoisingLoss, fit
from layoutloop.errors import UserError
from layoutloop.evaluation.diffusion import Trial
from layoutloop.experiments import networks
from layoutloop.fid.network import FidNetwork
from layoutloop.layout.records import Layout
from layoutloop.params.diffusion import DiffusionEvaluationParams, DiffusionParams, LoraParams, SamplerParams
from layoutloop.params.training import ExperimentParams, TrainParams
from layoutloop.store import paths
from layoutloop.store.spool import Spool
from layoutloop.store.tables import SAMPLES
from layoutloop.training.runtime import Runtime

# As the `paper` preset has them.
PAPERS_PRETRAINING = {
    "target": "epsilon",
    "low_noise_bias": 1.0,
    "task_weights": {"unconditional": 2, "c_to_sp": 1, "cs_to_p": 1, "completion": 1, "mixed": 0},
}
PAPERS_FINE_TUNING = {
    "relation_shares": [0.1],
    "loss_weights": {"relation": 0.2, "content": 0.4, "layout": 1.0, "shortfall": 0.0},
    "mask_sharpness": 1.0,
}
# Of the LoRA's learning rate, which would undo what pre-training ended on.
_RATE_FOR_ALL_WEIGHTS = 1 / 6


@dataclass(frozen=True)
class Recipe:
    """Without a `network` it is the workspace's, with its settings. `relations` says how those are learned."""

    network: type[DualPathDiT] | None = DualPathDiT
    task_specific: bool = False
    relations: Literal["lora", "lora on both", "all weights", "jointly"] | None = None
    injection: type[RelationInjection] = RelationInjection
    loss_weight: tuple[str, float] | None = None


VARIANTS = {
    "ours": Recipe(None),
    "ours, LoRA": Recipe(None, relations="lora"),
    "ours, LoRA with L_lyt": Recipe(None, relations="lora", loss_weight=("layout", 0.1)),
    "dual path": Recipe(),
    "task-specific": Recipe(task_specific=True),
    "add": Recipe(networks.AddedMask),
    "cross-attention": Recipe(networks.CrossAttention),
    "pre-attention": Recipe(networks.PreAttention),
    "single path": Recipe(networks.SinglePath),
    "LoRA": Recipe(relations="lora"),
    "joint training": Recipe(relations="jointly"),
    "all weights": Recipe(relations="all weights"),
    "LoRA without L_rel": Recipe(relations="lora", loss_weight=("relation", 0.0)),
    "LoRA without L_ctn": Recipe(relations="lora", loss_weight=("content", 0.0)),
    "bias on all pairs": Recipe(relations="lora", injection=networks.BiasOnAllPairs),
    "bias on the layout": Recipe(relations="lora", injection=networks.BiasOnLayout),
    "bias on the mask": Recipe(relations="lora", injection=networks.BiasOnMask),
    "LoRA on both branches": Recipe(relations="lora on both"),
}


def settings_of(recipe: Recipe, base: DiffusionParams, lora: LoraParams) -> tuple[DiffusionParams, LoraParams]:
    pretraining, tuning = base.model_dump(), lora.model_dump()
    if recipe.network:
        pretraining |= PAPERS_PRETRAINING | {"network": pretraining["network"] | {"additions": []}}
        tuning |= PAPERS_FINE_TUNING
    if recipe.loss_weight:
        tuning["loss_weights"] = tuning["loss_weights"] | dict([recipe.loss_weight])
    return DiffusionParams(**pretraining), LoraParams(**tuning)


@dataclass(frozen=True)
class _Data:
    training: Sequence[Layout]
    held_out: Sequence[Layout]
    codec: SlotCodec
    examples: TemporaryDirectory[str]


@cache
def _data() -> _Data:
    """The same for every variant and seed."""
    params, rng = DiffusionEvaluationParams.load(), np.random.default_rng(0)
    training = Spool(sample.layout for sample in SAMPLES.read(paths.DIFFUSION_SAMPLES, split="train"))
    codec, samples = (
        SlotCodec.covering(training),
        from_sources(SAMPLES.read(paths.SAMPLES, split=params.split), params.sources),
    )
    picked = pick((one for one in on_pictures_if_any(samples) if not codec.objection(one.layout)), params.canvases, 0)
    if not picked:
        raise UserError(f"the experiment needs layouts of one domain in the training and {params.split} data; add some")
    return _Data(
        training, [shuffled(one.layout, rng) for one in picked], codec, TemporaryDirectory(dir=paths.LOCAL_STATE)
    )


def _for(schedule: TrainParams, steps: int, rate_factor: float = 1.0) -> TrainParams:
    return schedule.model_copy(update={"steps": steps, "learning_rate": rate_factor * schedule.learning_rate})


def _untrained(kind: type[DualPathDiT] | None, base: DiffusionParams, runtime: Runtime) -> LayoutDiffusion:
    set_seed(runtime.seed)
    model = LayoutDiffusion(base.network, codec := _data().codec, runtime)
    if kind not in (None, DualPathDiT):
        model.network = kind(base.network, codec.classes, codec.slots).to(runtime.device)
    return model


@lru_cache(maxsize=8)
def _pretrained(recipe: Recipe, task: str | None, runtime: Runtime) -> LayoutDiffusion:
    """On one task, or on all. The variants that fine-tune share it."""
    base, _ = settings_of(recipe, DiffusionParams.load(), LoraParams.load())
    model, schedule = (
        _untrained(recipe.network, base, runtime),
        _for(base.train, ExperimentParams.load().diffusion_steps),
    )
    fit(model, DenoisingLoss(model, base), _data().training, {task: 1} if task else base.task_weights, schedule)
    return model


def _with_relations(recipe: Recipe, runtime: Runtime) -> LayoutDiffusion:
    (base, lora), steps = settings_of(recipe, DiffusionParams.load(), LoraParams.load()), ExperimentParams.load()
    if recipe.relations == "jointly":  # for as many steps as both stages together
        model = _untrained(recipe.network, base, runtime)
        schedule = _for(base.train, steps.diffusion_steps + steps.fine_tuning_steps)
    else:
        model = deepcopy(_pretrained(Recipe(recipe.network), None, runtime))
        schedule = _for(
            lora.train, steps.fine_tuning_steps, _RATE_FOR_ALL_WEIGHTS if recipe.relations == "all weights" else 1
        )
    set_seed(runtime.seed)
    model.network.requires_grad_(True).relation_injection = recipe.injection(base.network).to(runtime.device)
    branches = {"lora": ["mask_branch"], "lora on both": ["mask_branch", "image_branch"]}.get(recipe.relations or "")
    adapter = add_lora(model.network, lora, branches) if branches else None
    fit(model, FineTuningLoss(model, base, lora), _data().training, lora.task_weights, schedule, lora.relation_shares)
    if adapter:
        merge_lora(adapter)
    return model


def measure(variant: str, runtime: Runtime) -> dict[str, float | None]:
    """Without steering, so that the figures are the network's own."""
    recipe, data, tasks = VARIANTS[variant], _data(), (*PRETRAINED_TASKS, "relation")
    if runtime.processes == 1:  # several would each look for the others' examples in a folder of its own
        runtime = replace(
            runtime, examples=Path(data.examples.name, "with traits" if recipe.network is None else "bare")
        )
    models: Mapping[str, LayoutDiffusion]
    if recipe.task_specific:
        models = {task: _pretrained(recipe, task.replace("relation", "c_to_sp"), runtime) for task in tasks}
    else:
        one = _with_relations(recipe, runtime) if recipe.relations else _pretrained(recipe, None, runtime)
        models = dict.fromkeys(tasks, one)
    sampler = SamplerParams.load().model_copy(update={"steering": 0.0, "compile": False})
    protocol = DiffusionEvaluationParams.load().protocol
    trial = Trial(data.held_out, sampler, protocol, runtime.seed, FidNetwork.load(paths.FID))
    figures = trial.measure({task: trial.draw(model, task) for task, model in models.items()})
    return {
        **{f"FID, {task}": figures[task]["fid"] for task in PRETRAINED_TASKS},
        **{name: figures["c_to_sp"][key] for name, key in (("Occ", "occ"), ("UndS", "und_s"), ("Ove", "ove"))},
        "Vio": figures["relation"]["vio"],
    }
