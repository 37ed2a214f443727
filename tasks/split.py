"""Joins the sources into one table with fixed splits, and sets judged layouts and bare canvases apart."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from layoutloop.layout.samples import Ingested
from layoutloop.params.data import SplitParams, source_names
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json
from layoutloop.store.tables import INGESTED, SAMPLES
from layoutloop.tasks.stage import Stage

_SPLITS = ("train", "calibration", "test")


def _all_sources() -> Iterator[Ingested]:
    for name in source_names():
        yield from INGESTED.read(paths.source_samples(name))


def run() -> None:
    from layoutloop.datasets.splitting import split_samples

    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with (
        SAMPLES.writer(paths.SAMPLES) as add_sample,
        SAMPLES.writer(paths.CANVASES) as add_canvas,
        INGESTED.writer(paths.IMPORTED_LABELS) as add_label,
    ):
        for row in split_samples(_all_sources, SplitParams.load(), counts):
            (add_label if row.verdict else add_sample if row.layout.elements else add_canvas)(row)
    report = {}
    for name, count in counts.items():
        ingested = read_json(paths.source_counts(name))
        count.update(read=ingested["read"], rejected=ingested["rejected"], kept=sum(count[split] for split in _SPLITS))
        report[name] = {key: count[key] for key in ("read", "rejected", "duplicates", "leaked", "kept", *_SPLITS)}
    write_json(paths.REPORTS / "split.json", report)


STAGE = Stage(
    name="split",
    description="Join the sources, drop duplicates and leaks, and fix the splits.",
    version=1,
    run=run,
    inputs=[paths.SOURCES],
    params=["sources", "synthetic", "split"],
    outputs=[paths.SAMPLES, paths.IMPORTED_LABELS, paths.CANVASES],
    metrics=[paths.REPORTS / "split.json"],
    persists=True,
)

if __name__ == "__main__":
    STAGE.main()
