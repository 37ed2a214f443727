"""Measures the diffusion model on held-out canvases, task by task."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from layoutloop.datasets.selection import from_sources, on_pictures_if_any, origins, pick
from layoutloop.errors import UserError
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Sample
from layoutloop.params.diffusion import DiffusionEvaluationParams, SamplerParams
from layoutloop.params.training import RuntimeParams
from layoutloop.render.sheets import COLUMNS, write_sheet
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.manifest import read_manifest
from layoutloop.store.spool import Spool
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import MODEL_RUNTIME, Stage


def _measured() -> tuple[dict[str, Any], dict[str, list[Layout]]]:
    from layoutloop.diffusion.briefs import shuffled
    from layoutloop.diffusion.model import LayoutDiffusion
    from layoutloop.evaluation.diffusion import Trial, annotated_report, unannotated_report
    from layoutloop.fid.network import FidNetwork
    from layoutloop.training.runtime import Runtime

    params, runtime = DiffusionEvaluationParams.load(), Runtime.start(RuntimeParams.load())
    base, tuned = (LayoutDiffusion.load(folder, runtime) for folder in (paths.DIFFUSION, paths.DIFFUSION_LORA))
    fid, rng = FidNetwork.load(paths.FID), np.random.default_rng(runtime.seed)

    def read(split: str) -> Iterator[Sample]:
        samples = from_sources(SAMPLES.read(paths.SAMPLES, split=split), params.sources)
        return on_pictures_if_any(one for one in samples if one.layout.domain in tuned.codec.domains)

    def within_reach(samples: Iterable[Sample]) -> Iterator[Sample]:
        return (sample for sample in samples if not tuned.codec.objection(sample.layout))

    held_out = Spool(read(params.split))
    bare = Spool(within_reach(from_sources(SAMPLES.read(paths.CANVASES), params.sources)))
    samples = pick(within_reach(held_out), params.canvases, runtime.seed)
    if not samples and not bare:
        raise UserError(
            f"no {params.split} layout fits the diffusion model; add data, raise "
            f"split.{params.split}, or correct evaluate_diffusion.sources"
        )
    report: dict[str, Any] = {
        "data": origins(chain(samples, bare)),
        "trained_on": read_manifest(paths.DIFFUSION_LORA)["data"],
        "split": params.split,
        "protocol": params.protocol,
        "canvases": len(samples),
        "beyond_the_model": len(held_out) - sum(1 for _ in within_reach(held_out)),
        "raw": {},
        "repaired": {},
    }
    real = [shuffled(sample.layout, rng) for sample in samples]
    trial = Trial(real, SamplerParams.load(), params.protocol, runtime.seed, fid, tuned.layering)
    rows, base.layering = {"held out": real}, tuned.layering
    if samples:
        others = [sample.layout for sample in pick(within_reach(read("train")), len(samples), runtime.seed)]
        figures, drawn = annotated_report(trial, base, tuned, others)
        report, rows = report | figures, rows | drawn
    for source in origins(bare):
        canvases = [one.layout for one in pick(from_sources(bare, [source]), params.canvases, runtime.seed)]
        figures, rows[source] = unannotated_report(replace(trial, held_out=canvases, fid=None), tuned)
        report.setdefault("unannotated", {})[source] = figures
    return report, rows


def run() -> None:
    reason = read_manifest(paths.DIFFUSION).get("skipped")
    report, rows = ({"skipped": reason, "raw": {}, "repaired": {}}, {}) if reason else _measured()
    write_json(paths.REPORTS / "diffusion.json", report)
    sheet = [(name, [(layout, "") for layout in row[:COLUMNS]]) for name, row in rows.items()]
    write_sheet(paths.SHEETS / "diffusion.png", sheet)


STAGE = Stage(
    name="evaluate_diffusion",
    description="Measure the diffusion model's raw and repaired samples.",
    version=3,
    changes={
        2: "the metrics have intervals, and the sheet also holds its titles as text",
        3: "each brief has random numbers of its own",
    },
    run=run,
    inputs=[paths.SAMPLES, paths.CANVASES, paths.DIFFUSION, paths.DIFFUSION_LORA, paths.FID],
    params=[*MODEL_RUNTIME, "diffusion_sampler", "evaluate_diffusion"],
    outputs=[paths.SHEETS / "diffusion.png"],
    metrics=[paths.REPORTS / "diffusion.json"],
    resources="model",
)

if __name__ == "__main__":
    STAGE.main()
