"""What the stages need at the least: weights, gradients and the optimiser's state, but no activations and no data."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from layoutloop.datasets.synthetic.source import DOMAINS
from layoutloop.layout.records import DOCUMENT
from layoutloop.model_sets import start_folder
from layoutloop.params.data import SourcesParams, SyntheticParams
from layoutloop.params.diffusion import (
    DiffusionAlignmentParams,
    DiffusionParams,
    DistillationParams,
    FidParams,
    LoraParams,
)
from layoutloop.params.evaluator import EvaluatorParams
from layoutloop.params.generator import AlignmentParams, GeneratorParams
from layoutloop.params.training import DistributedParams, RuntimeParams, StartParams, TrainParams
from layoutloop.store import paths
from layoutloop.tasks.pretrained_files import count_weights

# Bytes for each weight.
_FP32, _BF16 = 4, 2
_OPTIMIZER_STATE = {"adamw": 8, "muon": 4}
# A process that trains the smallest model takes 0.74 GB, some of it in libraries that all share.
_BYTES_A_PROCESS = 400_000_000


@dataclass(frozen=True)
class Need:
    """In bytes. `device` is for each process, and so is `host`, beside a GPU."""

    device: int = 0
    host: int = _BYTES_A_PROCESS
    model: int = 0
    checkpoint: int = 0


def bytes_in(folder: Path, pattern: str = "**/*") -> int:
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file())


def _earlier(model: Path) -> Path | None:
    models = start_folder(paths.PARAMS)
    return models / model.name if models and (models / model.name / paths.MANIFEST).is_file() else None


def schedules(stages: Collection[str]) -> dict[str, TrainParams]:
    """Of those among the stages that will take steps. The others skip their model, or take an earlier one as it is."""
    files = SourcesParams.load().sources
    domains = {name: source.domain for name, source in files.items()}
    domains |= {name: DOMAINS[entry.kind] for name, entry in SyntheticParams.load().synthetic.items()}
    # As `without_stand_ins` will choose.
    has_real_documents = any(source.domain == DOCUMENT and source.origin == "real" for source in files.values())
    learned = {name for name, domain in domains.items() if domain != DOCUMENT or has_real_documents} or set(domains)

    def has_news(sources: set[str], model: Path) -> bool:
        return bool(sources - set(StartParams.load().known_sources if _earlier(model) else ()))

    diffusion, aligning, distilling = DiffusionParams.load(), DiffusionAlignmentParams.load(), DistillationParams.load()
    every = {
        "generator": has_news(set(domains), paths.GENERATOR) and GeneratorParams.load().train,
        "evaluator": EvaluatorParams.load().train,
        "align": AlignmentParams.load().train,
        "diffusion": has_news(learned, paths.DIFFUSION_LORA) and diffusion.train,
        "diffusion_lora": has_news(learned, paths.DIFFUSION_LORA) and LoraParams.load().train,
        "align_diffusion": bool(aligning.method) and aligning.train,
        "distil_diffusion": bool(distilling.timesteps) and distilling.train,
        "fid": has_news(learned, paths.FID) and FidParams.load().train,
    }
    return {stage: schedule for stage, schedule in every.items() if schedule and stage in stages}


def generator_weights(stages: Collection[str]) -> int:
    """How many the vision-language model has. Raises `UserError` if its backbone is needed and cannot be loaded."""
    folder = _earlier(paths.GENERATOR) if "generator" in stages else paths.GENERATOR
    if folder:
        return bytes_in(folder, "*.safetensors") // _FP32
    params = GeneratorParams.load()
    if params.pretrained:
        return count_weights(params.pretrained)
    sizes = params.backbone
    decoder = sizes.layers * sizes.width * (4 * sizes.width + 3 * sizes.feed_forward)
    return decoder + sizes.vision_layers * 8 * sizes.vision_width**2


def need_of(stage: str, weights: int, schedule: TrainParams | None) -> Need:
    """Only the vision-language model counts: the others are small beside it."""
    distributed, saved = DistributedParams.load(), _FP32 * weights
    frozen = weights * (_FP32 if RuntimeParams.load().precision == "fp32" else _BF16)
    if stage == "align":  # it holds the evaluator too, and one process merges the LoRA in fp32
        merging = saved // distributed.processes if frozen < saved else 0
        return Need(device=2 * frozen, host=_BYTES_A_PROCESS + merging, model=saved)
    if stage == "sample":
        return Need(device=frozen)
    if stage not in ("generator", "evaluator"):
        return Need()
    lora_rank = GeneratorParams.load().lora_rank if stage == "generator" else EvaluatorParams.load().lora_rank
    if lora_rank or schedule is None:
        return Need(device=saved, model=saved)
    checkpoint = saved + weights * _OPTIMIZER_STATE[schedule.optimizer]
    with_gradients, shards = checkpoint + saved, distributed.processes * distributed.machines
    if distributed.strategy == "fsdp" and shards > 1:
        # Each process first loads the whole model onto its device, and then keeps it in host memory.
        return Need(max(saved, with_gradients // shards), _BYTES_A_PROCESS + saved, saved, checkpoint)
    return Need(device=with_gradients, model=saved, checkpoint=checkpoint)
