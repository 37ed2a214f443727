"""Measures the rubric on the held-out layouts, and draws a sheet of each source."""

from layoutloop.params.rubric import RubricParams
from layoutloop.params.training import RuntimeParams
from layoutloop.render.sheets import COLUMNS, write_sheet
from layoutloop.report.rubric import rubric_report
from layoutloop.rubric.captions import captioned
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import run_stage


def main() -> None:
    samples, rubric = list(SAMPLES.read(paths.SAMPLES, split="test")), RubricParams.load()
    report = rubric_report(samples, rubric, RuntimeParams.load().seed)
    write_json(paths.REPORTS / "rubric.json", report)
    rows = []
    for source, entry in report.items():
        shown = [sample.layout for sample in samples if sample.source == source][:COLUMNS]
        rows.append((f"{source} ({entry['origin']})", [captioned(layout, rubric) for layout in shown]))
    write_sheet(paths.SHEETS / "sources.png", rows)


if __name__ == "__main__":
    run_stage(main)
