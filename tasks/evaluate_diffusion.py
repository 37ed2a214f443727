"""Measures the diffusion model's raw samples on held-out canvases, task by task."""

import numpy as np

from layoutloop.datasets.selection import on_pictures, origins, pick
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.tasks import DIFFUSION_TASKS, brief_for
from layoutloop.errors import UserError
from layoutloop.layout.records import Layout
from layoutloop.metrics.protocols import Figures, measure_set, occlusion
from layoutloop.params.diffusion import SamplerParams
from layoutloop.params.sampling import EvaluationParams
from layoutloop.params.training import RuntimeParams
from layoutloop.render.sheets import COLUMNS, write_sheet
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import run_stage
from layoutloop.training.runtime import Runtime


def _figures(layouts: list[Layout], reference: list[Layout] | None = None) -> Figures:
    return {**measure_set(layouts, "ralf", reference), "occ_shuffled": occlusion(layouts, shuffled=True)}


def main() -> None:
    if reason := read_manifest(paths.DIFFUSION).get("skipped"):
        write_json(paths.REPORTS / "diffusion.json", {"skipped": reason, "raw": {}})
        write_sheet(paths.SHEETS / "diffusion.png", [])
        return
    sampler, runtime = SamplerParams.load(), Runtime.start(RuntimeParams.load())
    model, rng = LayoutDiffusion.load(paths.DIFFUSION, runtime), np.random.default_rng(runtime.seed)
    test = on_pictures(SAMPLES.read(paths.SAMPLES, split="test"))
    within_reach = [sample for sample in test if model.codec.can_encode(sample.layout)]
    if not within_reach:
        raise UserError("no test layout has a picture and fits the diffusion model; add posters, or raise split.test")
    samples = pick(within_reach, EvaluationParams.load().canvases, runtime.seed)
    held_out = [sample.layout for sample in samples]
    drawn = {
        task: model.generate([brief_for(layout, task, rng) for layout in held_out], sampler, runtime.seed)
        for task in DIFFUSION_TASKS
    }
    report = {
        "data": origins(samples),
        "protocol": "ralf",
        "canvases": len(held_out),
        "beyond_the_model": len(test) - len(within_reach),
        "held_out": _figures(held_out),
        "raw": {task: _figures(layouts, held_out) for task, layouts in drawn.items()},
    }
    write_json(paths.REPORTS / "diffusion.json", report)
    rows = [("held out", held_out), *drawn.items()]
    write_sheet(paths.SHEETS / "diffusion.png", [(name, [(one, "") for one in row[:COLUMNS]]) for name, row in rows])


if __name__ == "__main__":
    run_stage(main)
