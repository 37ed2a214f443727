"""Compares the aligned models with the unaligned ones."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from layoutloop.datasets.selection import origins, pick
from layoutloop.layout.records import TASKS
from layoutloop.layout.samples import Sample, not_accepted_in
from layoutloop.models import Judge
from layoutloop.params.diffusion import SamplerParams
from layoutloop.params.generator import EvaluationParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import RuntimeParams
from layoutloop.render.sheets import COLUMNS, write_sheet
from layoutloop.rubric.criteria import captioned
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import MODEL_RUNTIME, Stage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def _curves(held_out: Sequence[Sample], judge: Judge, rubric: RubricParams, runtime: "Runtime") -> dict[str, Any]:
    """On briefs of the kinds that the evaluator knows."""
    from layoutloop.alignment.targets import of_judged_kinds
    from layoutloop.diffusion.model import LayoutDiffusion
    from layoutloop.evaluation.curves import curve
    from layoutloop.generator.decoding import LayoutGenerator

    params, sampler, seed = EvaluationParams.load(), SamplerParams.load(), runtime.seed
    judged = of_judged_kinds(pick(held_out, len(held_out), seed), read_manifest(paths.EVALUATOR))
    briefs, temperatures = [layout.brief() for layout in judged], sorted(set(params.temperatures))
    curves: dict[str, Any] = {"generator": {}, "diffusion": {}}
    for state, folder in (("before", paths.GENERATOR), ("after", paths.ALIGNED)):
        generator, asked = LayoutGenerator.load(folder, runtime), briefs[: params.briefs]
        curves["generator"][state] = curve(generator, {one: one for one in temperatures}, asked, judge, rubric, seed)
    samplers = {one: sampler.model_copy(update={"temperature": one}) for one in temperatures if one <= 1}
    for state, folder in (("before", paths.DIFFUSION_LORA), ("after", paths.DIFFUSION_ALIGNED)):
        if "skipped" not in read_manifest(folder):
            model = LayoutDiffusion.load(folder, runtime)
            asked = [brief for brief in briefs if not model.objection(brief)][: params.briefs]
            curves["diffusion"][state] = curve(model, samplers, asked, judge, rubric, seed)
    return curves


def run() -> None:
    from layoutloop.evaluation.alignment import metrics_by_task, pass_rate_changes, repaired, summarise
    from layoutloop.evaluation.answers import Answers, answer
    from layoutloop.evaluator.model import LayoutEvaluator
    from layoutloop.generator.decoding import LayoutGenerator
    from layoutloop.training.runtime import Runtime

    rubric, runtime = load_rubric(), Runtime.start(RuntimeParams.load())
    evaluator = LayoutEvaluator.load(paths.EVALUATOR, runtime)
    held_out = list(SAMPLES.read(paths.UNALIGNED_LAYOUTS / "held_out"))
    before, cooled = (Answers.read(paths.UNALIGNED_LAYOUTS / name) for name in ("temperature_1", "best_temperature"))
    after = answer(LayoutGenerator.load(paths.ALIGNED, runtime), held_out, 1.0, runtime.seed)
    aligned = read_manifest(paths.ALIGNED)
    provenance = {"data": origins(held_out), "label_source": aligned["label_source"], **not_accepted_in(aligned)}
    best = read_json(paths.REPORTS / "generator_checks.json")["best_temperature"]
    report = {
        **provenance,
        "briefs": len(held_out),
        "before": summarise(before, held_out, evaluator, rubric),
        "after": summarise(after, held_out, evaluator, rubric),
        "after_repaired": summarise(repaired(after, rubric), held_out, evaluator, rubric),
        "before_at_best_temperature": {"temperature": best, **summarise(cooled, held_out, evaluator, rubric)},
        "pass_rate_change": pass_rate_changes(before, after, rubric),
        "curves": _curves(held_out, evaluator, rubric, runtime),
    }
    write_json(paths.REPORTS / "alignment.json", report)
    write_json(
        paths.REPORTS / "generator.json", {**provenance, **metrics_by_task(held_out, before=before, after=after)}
    )
    rows = []
    for task in TASKS:
        for name, answers in (("before", before), ("after", after)):
            shown = [sample.layout for sample in answers.listed if sample.layout.task == task][:COLUMNS]
            rows.append((f"{task}, {name} alignment", [captioned(layout, rubric) for layout in shown]))
    write_sheet(paths.SHEETS / "alignment.png", rows)


STAGE = Stage(
    name="evaluate_alignment",
    description="Compare both models before and after alignment.",
    version=2,
    changes={2: "it gives pass rate against diversity over temperatures, for the diffusion model too"},
    run=run,
    inputs=[
        paths.UNALIGNED_LAYOUTS,
        paths.REPORTS / "generator_checks.json",
        paths.EVALUATOR,
        paths.GENERATOR,
        paths.ALIGNED,
        paths.DIFFUSION_LORA,
        paths.DIFFUSION_ALIGNED,
        paths.CONVENTIONS,
    ],
    params=[*MODEL_RUNTIME, "rubric", "diffusion_sampler", "evaluate"],
    outputs=[paths.SHEETS / "alignment.png"],
    metrics=[paths.REPORTS / "alignment.json", paths.REPORTS / "generator.json"],
    resources="model",
)

if __name__ == "__main__":
    STAGE.main()
