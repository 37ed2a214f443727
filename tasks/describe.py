"""The data report. It does not wait for validation, whose failures it helps to understand."""

from itertools import chain, islice

from layoutloop.evaluation.data import distributions
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Sample
from layoutloop.params.data import SourcesParams
from layoutloop.render.sheets import COLUMNS, write_sheet
from layoutloop.report.pages import data_page
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json, write_text
from layoutloop.store.tables import INGESTED, SAMPLES
from layoutloop.tasks.stage import Stage


def _caption(row: Sample) -> str:
    verdict = getattr(row, "verdict", None)
    return row.id[-32:] if verdict is None else "qualified" if verdict.qualified else "unqualified"


def _saliency_alone(layout: Layout) -> Layout:
    return Layout(canvas=layout.canvas.model_copy(update={"image": layout.canvas.saliency}))


def run() -> None:
    sources, found = SourcesParams.load().sources, distributions([paths.SAMPLES, paths.IMPORTED_LABELS, paths.CANVASES])
    report, rows = {}, []
    for name, flow in read_json(paths.REPORTS / "split.json").items():
        notes = {key: count for key, count in read_json(paths.source_counts(name)).items() if key not in flow}
        origin = sources[name].origin if name in sources else "synthetic"
        reasons = {"rejected_by_reason": notes.pop("rejected_by_reason"), "noted_while_reading": notes}
        report[name] = {"origin": origin, **flow, **found.get(name, {}), **reasons}
        equal = {"source": name, "split": "train"}
        training = chain(SAMPLES.read(paths.SAMPLES, **equal), INGESTED.read(paths.IMPORTED_LABELS, **equal))
        shown = list(islice(chain(training, SAMPLES.read(paths.CANVASES, source=name)), COLUMNS))
        mapped = [row.layout for row in shown if row.layout.canvas.saliency is not None]
        rows += [
            (f"{name} ({origin})", [(row.layout, _caption(row)) for row in shown]),
            (f"{name}: saliency", [(_saliency_alone(one), one.canvas.saliency_method or "") for one in mapped]),
        ]
    write_json(paths.REPORTS / "data.json", report)
    write_sheet(paths.SHEETS / "data.png", rows)
    page = data_page(report, read_json(paths.REPORTS / "conventions.json"), (paths.SHEETS / "data.png").read_bytes())
    write_text(paths.REPORTS / "data.html", page)


STAGE = Stage(
    name="describe",
    description="Report the data's counts and distributions, with a sheet of samples.",
    version=4,
    changes={
        2: "the page shows each domain's conventions",
        3: "the page links to the others, and its captions are text",
        4: "the page has the same style sheet as the run's",
    },
    run=run,
    inputs=[
        *(paths.SOURCES, paths.SAMPLES, paths.IMPORTED_LABELS, paths.CANVASES),
        *(paths.REPORTS / "split.json", paths.REPORTS / "conventions.json"),
    ],
    params=["sources"],
    outputs=[paths.REPORTS / "data.html", paths.SHEETS / "data.png"],
    metrics=[paths.REPORTS / "data.json"],
)

if __name__ == "__main__":
    STAGE.main()
