"""Runs an experiment outside the graph: each variant with each seed, keeping what is finished."""

import logging
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch

from layoutloop.errors import UserError
from layoutloop.experiments import alignment, diffusion, evaluator
from layoutloop.experiments.summary import as_markdown, plot, summarise
from layoutloop.layout.samples import not_accepted_in
from layoutloop.params.section import read_params
from layoutloop.params.training import DistributedParams, ExperimentParams, RuntimeParams
from layoutloop.processes import end_with_parent, usable_cores
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json, write_text
from layoutloop.store.digests import digest_of
from layoutloop.store.graph import ancestors, changes, read_graph
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import distinct
from layoutloop.tasks.code_digests import code_digest
from layoutloop.tasks.launching import torchrun
from layoutloop.tasks.stage import all_stages, values_at
from layoutloop.training.runtime import Runtime

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Experiment:
    """It reads what its `stage` reads, and `params` and `artifacts` besides. It needs the stages that it `follows`."""

    module: Any
    stage: str
    params: Sequence[str]
    artifacts: Sequence[Path]
    follows: Sequence[str]


_EXPERIMENTS = {
    "evaluator": _Experiment(
        evaluator, "evaluator", ["experiments.evaluator_steps"], [paths.ACCEPTED_LABELS, paths.REASONING], ["reasoning"]
    ),
    "alignment": _Experiment(
        alignment,
        "align",
        ["experiments.align_steps", "experiments.best_of"],
        [paths.EVALUATOR, paths.UNALIGNED_LAYOUTS, paths.REPORTS / "generator_checks.json"],
        ["evaluator", "evaluate_generator"],
    ),
    "diffusion": _Experiment(
        diffusion,
        "diffusion",
        [
            "experiments.diffusion_steps",
            "experiments.fine_tuning_steps",
            "diffusion_lora",
            "diffusion_sampler",
            "evaluate_diffusion",
        ],
        [paths.SAMPLES, paths.FID],
        ["fid"],
    ),
}


def _kept_in(name: str) -> Path:
    """An experiment has no version, so what it keeps is of its very code."""
    one = _EXPERIMENTS[name]
    stage, params = all_stages()[one.stage], values_at(read_params(paths.PARAMS), one.params)
    settings = repr((stage.settings(), params, code_digest()))
    return paths.KEPT_VARIANTS / name / digest_of([*one.artifacts, *map(Path, stage.inputs)], settings)


def _measure(name: str, variant: str, seed: int, kept: Path) -> None:
    runtime = Runtime.start(RuntimeParams.load().model_copy(update={"seed": seed}))
    figures = _EXPERIMENTS[name].module.measure(variant, runtime.distributed_as(DistributedParams.load()))
    if _kept_in(name) != kept.parent:
        raise UserError("the experiment's params or data changed while it ran; start it again")
    if runtime.rank == 0:
        write_json(kept, figures)


def _measure_together(name: str, variant: str, seed: int, kept: Path) -> None:
    """In `distributed.processes` processes on this machine, which share the training as a stage's do."""
    params = DistributedParams.load().model_copy(update={"machines": 1})
    command = torchrun(__name__, params, RuntimeParams.load().threads)
    if subprocess.run([*command, name, variant, str(seed), str(kept)]).returncode:
        raise UserError(f"the variant '{variant}' failed; its error is above")


def require_inputs(workspace: Path, name: str) -> None:
    needs = ancestors(read_graph(workspace))
    needed = {one for stage in _EXPERIMENTS[name].follows for one in (stage, *needs[stage])}
    if stale := sorted(changes(workspace).keys() & needed - {"check"}):
        raise UserError(f"the experiment needs {stale[0]}, which is stale; run `layoutloop run` first")


def run_experiment(name: str) -> str:
    """In the current workspace. Returns the table, which it also writes, with a plot and every seed's figures."""
    runtime, seeds, folder = RuntimeParams.load(), ExperimentParams.load().seeds, _kept_in(name)
    variants = list(_EXPERIMENTS[name].module.VARIANTS)
    kept = {(variant, seed): folder / f"{variant}, seed {seed}.json" for seed in seeds for variant in variants}
    due = [run for run, path in kept.items() if not path.exists()]
    log.info("%d of %d runs are kept from before", len(kept) - len(due), len(kept))
    on_gpu = runtime.device != "cpu" and torch.cuda.is_available()
    is_shared = DistributedParams.load().processes > 1
    workers = 1 if on_gpu or is_shared else max(usable_cores() // runtime.threads, 1)
    # Only a process's end surely frees its GPU's memory.
    pool = ProcessPoolExecutor(workers, get_context("spawn"), end_with_parent, max_tasks_per_child=on_gpu or None)
    try:
        futures = {pool.submit(_measure_together if is_shared else _measure, name, *run, kept[run]): run for run in due}
        for count, future in enumerate(as_completed(futures), start=1):
            future.result()
            log.info("%d of %d: %s, seed %d", count, len(due), *futures[future])
    finally:
        pool.shutdown(cancel_futures=True)

    runs = {variant: [read_json(kept[variant, seed]) for seed in seeds] for variant in variants}
    summary, report = summarise(runs), paths.EXPERIMENT_REPORTS / name
    data, label_source = (
        read_manifest(paths.FID if name == "diffusion" else paths.GENERATOR)["data"],
        _label_source(name),
    )
    origins = " and ".join(sorted(set(data.values())))
    title = f"Means of {len(seeds)} seeds with 95% intervals, on one test set. Data: {origins}. Labels: {label_source}."
    unaccepted = {} if name == "diffusion" else not_accepted_in(read_json(paths.REPORTS / "labels.json"))
    title += "".join(f" {count:,} of them were not accepted." for count in unaccepted.values())
    table = f"{as_markdown(summary)}\n{title}\n"
    content = {
        "data": data,
        "label_source": label_source,
        "seeds": seeds,
        "summary": summary,
        "runs": runs,
    } | unaccepted
    write_json(report.with_suffix(".json"), content)
    write_text(report.with_suffix(".md"), table)
    plot(summary, title, report.with_suffix(".png"))
    return table


def _label_source(name: str) -> str:
    if name == "diffusion":
        return "none"
    if name == "alignment":
        return read_manifest(paths.EVALUATOR)["label_source"]
    return "+".join(sorted(distinct(paths.ACCEPTED_LABELS, "label_source")))


if __name__ == "__main__":
    end_with_parent()
    _measure(sys.argv[1], sys.argv[2], int(sys.argv[3]), Path(sys.argv[4]))
    torch.distributed.destroy_process_group()
