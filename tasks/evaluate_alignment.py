"""Compares the aligned models with the unaligned ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from layoutloop.datasets.selection import origins, pick
from layoutloop.layout.records import TASKS
from layoutloop.layout.samples import Sample, not_accepted_in
from layoutloop.models import FAMILIES, LAYOUT_MODELS, Judge
from layoutloop.params.diffusion import SamplerParams
from layoutloop.params.generator import EvaluationParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import RuntimeParams
from layoutloop.render.sheets import COLUMNS, FINISHED_TITLE, write_sheet
from layoutloop.rubric.criteria import captioned
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import MODEL_RUNTIME, Stage

if TYPE_CHECKING:
    from layoutloop.evaluation.comparisons import States
    from layoutloop.training.runtime import Runtime


def _holds_a_model(name: str) -> bool:
    return "skipped" not in read_manifest(LAYOUT_MODELS[name].folder)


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


def _diffusion_answers(
    held_out: Sequence[Sample], judged: Sequence[int], judge: Judge, rubric: RubricParams, runtime: "Runtime"
) -> tuple[dict[str, "States"], list[int]]:
    """Each diffusion model's answers, and the rows of `held_out` that they answer: some of those that are `judged`."""
    from layoutloop.evaluation.alignment import raw_and_repaired
    from layoutloop.evaluation.answers import answer

    answers, rows = {}, []
    for name in FAMILIES["diffusion"]:
        if _holds_a_model(name):
            model = LAYOUT_MODELS[name].load(Path(), runtime)
            known = [row for row in judged if not model.objection(held_out[row].layout)]
            drawn = np.random.default_rng(runtime.seed).permutation(known)[: 2 * EvaluationParams.load().briefs]
            if rows := sorted(drawn.tolist()):
                raw = answer(
                    model, [held_out[row] for row in rows], SamplerParams.load(), runtime.seed, with_open=False
                )
                answers[name] = raw_and_repaired(raw, judge, rubric)
    return answers, rows


def _table_3(runtime: "Runtime") -> list[dict[str, Any]]:
    """On all test pages of the source `publaynet`, if there is one. Each model samples as `generate --raw` does."""
    from layoutloop.evaluation.pages import SOURCE, PageTable

    training, test = (
        [sample.layout for sample in SAMPLES.read(paths.SAMPLES, split=split, source=SOURCE)]
        for split in ("train", "test")
    )
    if not training or not test:
        return []
    table = PageTable(training, test)
    rows = table.baselines(np.random.default_rng(runtime.seed))
    for name in (name for names in FAMILIES.values() for name in names):
        entry = LAYOUT_MODELS[name]
        if SOURCE in read_manifest(entry.aligned_from or entry.folder).get("data", ()) and _holds_a_model(name):
            model, sampling = entry.load(Path(), runtime), entry.kind.sampling_in(paths.PARAMS, for_design=True)
            briefs = [page.brief() for page in test if not model.objection(page)]
            rows.append(table.row(name, model.generate(briefs, sampling, runtime.seed)))
    return rows


def _write_sheet(
    generators: Mapping[str, "States"], diffusions: Mapping[str, "States"], shared: Sequence[int], rubric: RubricParams
) -> None:
    """`shared` are the generators' rows that the diffusion models answered too."""
    from layoutloop.evaluation.examples import example_rows, finished_cell
    from layoutloop.export.fonts import Fonts

    samples, fonts = next(iter(generators.values()))["raw"].answers.listed, Fonts([])
    shared = shared or range(len(samples))
    places, rows = example_rows([samples[row] for row in shared]), []
    for models, chosen in ((generators, [shared[place] for place in places]), (diffusions, places)):
        for name, states in models.items():
            judged = states["repaired"]
            cells = [finished_cell(judged.layouts[row], judged.rewards[row], rubric, fonts) for row in chosen]
            rows.append((FINISHED_TITLE.format(name), cells))
    for task in TASKS:
        for when, states in zip(("before", "after"), generators.values(), strict=True):
            shown = [layout for layout in states["raw"].layouts if layout.task == task][:COLUMNS]
            rows.append((f"{task}, {when} alignment", [captioned(layout, rubric) for layout in shown]))
    write_sheet(paths.SHEETS / "alignment.png", rows)


def run() -> None:
    from layoutloop.alignment.targets import of_judged_kinds
    from layoutloop.evaluation.alignment import metrics_by_task, pass_rate_changes, raw_and_repaired, summarise
    from layoutloop.evaluation.answers import Answers, answer
    from layoutloop.evaluation.comparisons import Judged, compare_alignment, head_to_head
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
    unaligned, tuned = (raw_and_repaired(answers, evaluator, rubric) for answers in (before, after))
    generators = dict(zip(FAMILIES["generator"], (unaligned, tuned), strict=True))
    known = {layout.id for layout in of_judged_kinds(held_out, read_manifest(paths.EVALUATOR))}
    is_judged = np.array([sample.layout.id in known for sample in held_out])
    diffusions, shared = _diffusion_answers(held_out, np.flatnonzero(is_judged).tolist(), evaluator, rubric, runtime)
    families = {"generator": (generators, is_judged), "diffusion": (diffusions, is_judged[shared])}
    report = {
        **provenance,
        "briefs": len(held_out),
        "before": summarise(unaligned["raw"], held_out, rubric),
        "after": summarise(tuned["raw"], held_out, rubric),
        "before_repaired": summarise(unaligned["repaired"], held_out, rubric),
        "after_repaired": summarise(tuned["repaired"], held_out, rubric),
        "before_at_best_temperature": {
            "temperature": best,
            **summarise(Judged.of(cooled, evaluator, rubric), held_out, rubric),
        },
        "pass_rate_change": pass_rate_changes(unaligned["raw"], tuned["raw"]),
        "comparisons": [
            {"family": family, **compare_alignment(list(models.values()), judged, rubric)}
            for family, (models, judged) in families.items()
            if models
        ],
        "head_to_head": head_to_head(generators, diffusions, shared) if diffusions else None,
        "curves": _curves(held_out, evaluator, rubric, runtime),
    }
    write_json(paths.REPORTS / "alignment.json", report)
    tables = metrics_by_task(held_out, before=before, after=after) | {"table_3": _table_3(runtime)}
    write_json(paths.REPORTS / "generator.json", provenance | tables)
    _write_sheet(generators, diffusions, shared, rubric)


STAGE = Stage(
    name="evaluate_alignment",
    description="Compare both models before and after alignment.",
    version=5,
    changes={
        2: "it gives pass rate against diversity over temperatures, for the diffusion model too",
        3: "every comparison has its interval, and the sheet shows finished posters",
        4: "the sheet's posters are drawn from their styles",
        5: "it gives Uni-Layout's Table 3",
    },
    run=run,
    inputs=[
        paths.SAMPLES,
        paths.UNALIGNED_LAYOUTS,
        paths.REPORTS / "generator_checks.json",
        paths.EVALUATOR,
        paths.GENERATOR,
        paths.ALIGNED,
        paths.DIFFUSION_LORA,
        paths.DIFFUSION_ALIGNED,
        paths.CONVENTIONS,
    ],
    params=[*MODEL_RUNTIME, "rubric", "diffusion_sampler", "evaluate", "design.steps", "design.temperature"],
    outputs=[paths.SHEETS / "alignment.png"],
    metrics=[paths.REPORTS / "alignment.json", paths.REPORTS / "generator.json"],
    resources="model",
)

if __name__ == "__main__":
    STAGE.main()
