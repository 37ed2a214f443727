"""Finds, before the first training, what would stop a run later."""

import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.params.diffusion import SamplerParams
from layoutloop.params.evaluator import CallParams, Endpoint, EvaluatorParams, JudgesParams, TeachersParams
from layoutloop.params.training import DistributedParams, RuntimeParams, TrainParams
from layoutloop.processes import usable_cores
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json
from layoutloop.store.graph import Graph, our_stages, read_graph
from layoutloop.tasks.due_stages import Repro
from layoutloop.tasks.machine import host_memory, installed_gpus, try_gpus, visible_gpus
from layoutloop.tasks.needs import Need, bytes_in, generator_weights, need_of, schedules
from layoutloop.tasks.pretrained_files import require_weights

log = logging.getLogger("layoutloop.preflight")

SWITCH = "LAYOUTLOOP_CHECKS"

_CHECKED_STAGES = paths.LOCAL_STATE / "checked-stages.json"
# Weights, from which on a CPU is no place to train.
_LARGE = 100_000_000
# Times the least need, below which activations and copies may not fit.
_COMFORTABLE = 2
_PROBE_RETRIES, _PROBE_SECONDS = 2, 60
_SAMPLE_FROM_DIFFUSION = {
    *("sample", "align_diffusion", "distil_diffusion"),
    *("evaluate_diffusion", "evaluate_alignment", "evaluate_distillation"),
}
_SMALLER = "set generator.lora_rank and evaluator.lora_rank, or choose a smaller model"


@dataclass
class _Findings:
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def noting(self, prefix: str = "") -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.problems.append(f"{prefix}{error}")

    def compare(self, subject: str, least: int, there: int, what: str, cure: str, *, beside: int = 0) -> None:
        """`beside` is a further need that is too unsure for a refusal."""
        finding = f"{subject} at least {_size(least)} of {what}, and there is {_size(there)}"
        if there < least:
            self.problems.append(f"{finding}; {cure}")
        elif there < _COMFORTABLE * least + beside:
            self.warnings.append(f"{finding}, which may prove too little; if so, {cure}")


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def _check_batches(found: _Findings, trainings: Mapping[str, TrainParams]) -> None:
    params = DistributedParams.load()
    parts = params.processes * params.machines * params.accumulation
    if uneven := [f"{stage}.train ({one.batch_size})" for stage, one in trainings.items() if one.batch_size % parts]:
        found.problems.append(
            f"each batch is taken in {parts} parts (distributed.processes x machines x accumulation); make batch_size "
            f"a multiple of {parts} in {', '.join(uneven)}"
        )


def _check_gpus(found: _Findings, due: Graph, *, is_large: bool) -> int | None:
    """Returns the memory of the smallest GPU that will be used, or None for the CPU."""
    if (device := RuntimeParams.load().device) == "cpu":
        return None
    processes, visible, insists = DistributedParams.load().processes, visible_gpus(), device == "cuda"
    compiling = SamplerParams.load().compile and not _SAMPLE_FROM_DIFFUSION.isdisjoint(due)
    # Importing torch takes seconds. A large model is worth them, since nvidia-smi does not know every GPU.
    trial = try_gpus(processes, compiling=compiling) if visible or is_large or insists else None
    if trial and trial.compiling_error:
        found.problems.append(
            f"torch cannot compile for the GPU ({trial.compiling_error}); install a C compiler and Python's headers, "
            "as with `apt-get install gcc python3-dev`, or set diffusion_sampler.compile to false"
        )
    count = len(trial.memory) if trial and trial.memory else len(visible)
    if 0 < count < processes:
        found.problems.append(
            f"distributed.processes is {processes}, but only {count} GPU{'s are' if count > 1 else ' is'} visible; "
            f"set it to {count}, or name more in CUDA_VISIBLE_DEVICES"
        )
    if trial and trial.error and visible:
        cure = (
            f"update the NVIDIA driver to one for CUDA {trial.cuda}, or install a build of torch that suits the driver "
            "and the GPU"
            if trial.cuda
            else "install a build of torch for CUDA"
        )
        finding = (
            f"there is a GPU, but torch {trial.torch} cannot use it ({trial.error}); {cure} "
            "(https://pytorch.org/get-started/locally/), or set runtime.device to cpu"
        )
        # Whoever installed torch for the CPU, and trains a small model in one process, means to use the CPU.
        expects_gpu = insists or is_large or processes > 1 or (trial.cuda and installed_gpus())
        (found.problems if expects_gpu else found.warnings).append(finding)
    elif trial and trial.error and insists:
        found.problems.append(f"runtime.device is cuda, but no GPU was found ({trial.error}); set it to auto")
    elif not count and (is_large or processes > usable_cores()):
        found.warnings.append("no GPU was found, so the trainings will run on the CPU, and slowly; try nvidia-smi")
    return min(trial.memory) if trial and trial.memory else None


def _check_memory(found: _Findings, needs: Mapping[str, Need], gpu: int | None) -> None:
    params = DistributedParams.load()
    if gpu:
        stage = max(needs, key=lambda name: needs[name].device)
        if not needs[stage].checkpoint:
            cure = "use larger GPUs, or choose a smaller model"
        elif params.strategy == "fsdp":
            cure = f"use more or larger GPUs, {_SMALLER}"
        else:
            cure = f"use several GPUs with distributed.strategy fsdp, {_SMALLER}"
        found.compare(f"{stage} needs", needs[stage].device, gpu, "memory on each GPU", cure)
    hosts = {stage: params.processes * (need.host + (0 if gpu else need.device)) for stage, need in needs.items()}
    stage = max(hosts, key=hosts.__getitem__)
    cure = "lower distributed.processes, " if params.processes > 1 else ""
    found.compare(f"{stage} needs", hosts[stage], host_memory(), "memory", f"{cure}use a larger machine, {_SMALLER}")


def _check_disk(found: _Findings, needs: Mapping[str, Need]) -> None:
    """A checkpoint goes when its training ends, and one that is there already needs no more room."""
    checkpoint = max(need.checkpoint - bytes_in(paths.CHECKPOINTS / stage) for stage, need in needs.items())
    models = sum(need.model for need in needs.values())
    disks: dict[int, tuple[Path, int]] = {}
    for place, size in ((paths.GENERATOR.parent, models), (paths.CHECKPOINTS, max(checkpoint, 0))):
        folder = next(one for one in (place, *place.parents) if one.exists()).resolve()
        first, others = disks.get(folder.stat().st_dev, (folder, 0))
        disks[folder.stat().st_dev] = first, others + size
    for folder, size in disks.values():
        if size:
            free, cure = shutil.disk_usage(folder).free, "free some, or move the workspace"
            # A training also keeps its examples on disk.
            found.compare("the trainings need", size, free, f"disk in {folder}", cure, beside=bytes_in(paths.SAMPLES))


def _endpoints(due: Graph, heavy: set[str]) -> dict[Endpoint, tuple[str, bool]]:
    """Each with its key in params, and whether it is sent pictures.

    A stage that no training can precede finds its own faults as early, and may have every reply in its cache.
    """
    late = {stage for stage in due if any(stage not in due[one] for one in heavy)}
    teachers, named = TeachersParams.load(), list[tuple[Endpoint, str, bool]]()
    if "reasoning" in late and teachers.vision and teachers.text:
        named += [(teachers.text, "teachers.text", False), (teachers.vision, "teachers.vision", True)]
    if "evaluate_evaluator" in late:
        named += [(one, f"judges.{name}", one.sees_pictures) for name, one in JudgesParams.load().judges.items()]
    return {endpoint: (key, with_picture) for endpoint, key, with_picture in named}


def _check_endpoints(found: _Findings, endpoints: Mapping[Endpoint, tuple[str, bool]]) -> None:
    from layoutloop.reasoning.client import ChatClient
    from layoutloop.reasoning.replies import Ending, ServerBusy

    calls = CallParams.load()
    brief = {"retries": min(calls.retries, _PROBE_RETRIES), "timeout": min(calls.timeout, _PROBE_SECONDS)}
    client = ChatClient(calls.model_copy(update=brief), paths.REPLIES)
    for endpoint, (key, with_picture) in endpoints.items():
        with found.noting(f"{key}: "):
            try:
                if client.probe(endpoint, with_picture=with_picture).ending == Ending.OUT_OF_TOKENS:
                    found.warnings.append(f"{key}: even a reply of one word was cut off; raise its max_tokens")
            except ServerBusy as error:  # it may be well by the time that it is needed
                found.warnings.append(f"{key} could not be checked: {error.trouble}")


def check_run(due: Graph) -> list[str]:
    """Raises `UserError` with all that is wrong for these stages, and otherwise returns warnings.

    `due` has the stages that may run, each with all that it needs. Without a training among them, nothing is checked.
    """
    entries = our_stages(paths.GRAPH)
    heavy = {stage for stage in due if entries.get(stage, {}).get("meta") == {"runs": "distributed"}}
    if not heavy or os.environ.get(SWITCH) == "off":
        return []
    found, trainings, weights = _Findings(), schedules(heavy), 0
    _check_batches(found, trainings)
    if heavy & {"generator", "sample", "evaluator", "align"}:
        with found.noting():
            weights = generator_weights(heavy)
    if "evaluator" in heavy and "drawing" in (evaluator := EvaluatorParams.load()).branches:
        with found.noting():
            require_weights(evaluator.encoder.dinov2, evaluator.encoder.revision, "evaluator.encoder")
    before = len(found.problems)
    gpu = _check_gpus(found, due, is_large=weights >= _LARGE)
    needs = {stage: need_of(stage, weights, trainings.get(stage)) for stage in sorted(heavy)}
    if len(found.problems) == before:  # otherwise it is not known where the models will be
        _check_memory(found, needs, gpu)
    _check_disk(found, needs)
    if endpoints := _endpoints(due, heavy):
        _check_endpoints(found, endpoints)
    if problems := found.problems:
        listed = [f"({number}) {one}" for number, one in enumerate(problems, start=1)] if problems[1:] else problems
        raise UserError(f"the run would fail later: {'. '.join(listed)}. To run it all the same, set {SWITCH}=off")
    return [f"warning: {warning}" for warning in found.warnings]


def check_from_stage(stage: str) -> None:
    """Checks the stage itself. Within a plain `dvc repro`, also what comes after it, unless an earlier stage has."""
    due: Graph = {stage: set()}
    checked: list[str] = []
    if repro := Repro.around_this_process():
        checked = read_json(_CHECKED_STAGES).get(repro.identity, []) if _CHECKED_STAGES.exists() else []
        if stage not in checked:
            due |= {name: needs for name, needs in repro.due(read_graph(Path()), stage).items() if name not in checked}
    for warning in check_run(due):
        log.warning("%s", warning)
    if repro:
        write_json(_CHECKED_STAGES, {repro.identity: sorted({*checked, *due})})
