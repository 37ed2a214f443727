"""Measures the rubric on the held-out layouts, and draws a sheet of each source."""

from layoutloop.evaluation.rubric import rubric_report
from layoutloop.params.training import RuntimeParams
from layoutloop.render.sheets import COLUMNS, write_sheet
from layoutloop.rubric.criteria import captioned
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.spool import Spool
from layoutloop.store.tables import SAMPLES, distinct
from layoutloop.tasks.stage import Stage


def run() -> None:
    rubric, seed, report, rows = load_rubric(), RuntimeParams.load().seed, {}, []
    for source in sorted(distinct(paths.SAMPLES, "source")):
        if samples := Spool(SAMPLES.read(paths.SAMPLES, split="test", source=source)):
            report[source] = rubric_report(samples, rubric, seed)
            rows.append(
                (f"{source} ({samples[0].origin})", [captioned(one.layout, rubric) for one in samples[:COLUMNS]])
            )
    write_json(paths.REPORTS / "rubric.json", report)
    write_sheet(paths.SHEETS / "sources.png", rows)


STAGE = Stage(
    name="evaluate_rubric",
    description="Measure the rubric on held-out layouts and on planted faults.",
    version=2,
    changes={2: "the sheet also holds its captions as text"},
    run=run,
    inputs=[paths.SAMPLES, paths.VALIDATED, paths.CONVENTIONS],
    params=["runtime.seed", "rubric"],
    outputs=[paths.SHEETS / "sources.png"],
    metrics=[paths.REPORTS / "rubric.json"],
)

if __name__ == "__main__":
    STAGE.main()
