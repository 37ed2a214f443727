"""Compares the aligned generator with the unaligned one."""

from layoutloop.datasets.selection import origins
from layoutloop.layout.records import TASKS
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import RuntimeParams
from layoutloop.render.sheets import COLUMNS, write_sheet
from layoutloop.rubric.criteria import captioned
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import MODEL_RUNTIME, Stage


def run() -> None:
    from layoutloop.evaluation.alignment import metrics_by_task, pass_rate_changes, repaired, summarise
    from layoutloop.evaluation.answers import Answers, answer
    from layoutloop.evaluator.model import LayoutEvaluator
    from layoutloop.generator.decoding import LayoutGenerator
    from layoutloop.training.runtime import Runtime

    rubric, runtime = RubricParams.load(), Runtime.start(RuntimeParams.load())
    evaluator = LayoutEvaluator.load(paths.EVALUATOR, runtime)
    held_out = list(SAMPLES.read(paths.UNALIGNED_LAYOUTS / "held_out"))
    before, cooled = (Answers.read(paths.UNALIGNED_LAYOUTS / name) for name in ("temperature_1", "best_temperature"))
    after = answer(LayoutGenerator.load(paths.ALIGNED, runtime), held_out, 1.0, runtime.seed)
    provenance = {"data": origins(held_out), "label_source": read_manifest(paths.ALIGNED)["label_source"]}
    best = read_json(paths.REPORTS / "generator_checks.json")["best_temperature"]
    report = {
        **provenance,
        "briefs": len(held_out),
        "before": summarise(before, held_out, evaluator, rubric),
        "after": summarise(after, held_out, evaluator, rubric),
        "after_repaired": summarise(repaired(after), held_out, evaluator, rubric),
        "before_at_best_temperature": {"temperature": best, **summarise(cooled, held_out, evaluator, rubric)},
        "pass_rate_change": pass_rate_changes(before, after, rubric),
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
    description="Compare the generator before and after alignment.",
    version=1,
    run=run,
    inputs=[paths.UNALIGNED_LAYOUTS, paths.REPORTS / "generator_checks.json", paths.EVALUATOR, paths.ALIGNED],
    params=[*MODEL_RUNTIME, "rubric"],
    outputs=[paths.SHEETS / "alignment.png"],
    metrics=[paths.REPORTS / "alignment.json", paths.REPORTS / "generator.json"],
    resources="model",
)

if __name__ == "__main__":
    STAGE.main()
