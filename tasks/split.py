"""Joins the sources into one table with fixed splits, and sets judged layouts and bare canvases apart.

Only now is it known which past ads may guide the others, so their examples are made here too.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from layoutloop.layout.samples import Ingested, Sample
from layoutloop.params.data import SourcesParams, SplitParams, source_names
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json
from layoutloop.store.tables import INGESTED, SAMPLES, Table
from layoutloop.tasks.brand import ads_as_read
from layoutloop.tasks.stage import Stage
from layoutloop.tasks.starting import learned_at_start

_SPLITS = ("train", "calibration", "test")


def _all_sources() -> Iterator[Ingested]:
    for name in source_names():
        yield from INGESTED.read(paths.source_samples(name))


def _if_there(table: Table[Any], folder: Path) -> Iterable[Sample]:
    return table.read(folder) if any(folder.glob(paths.SHARDS)) else ()


def run() -> None:
    from layoutloop.datasets.splitting import placed_by, split_samples
    from layoutloop.house.examples import examples, never_held_out

    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    sources, ads, whole = SourcesParams.load(), list[Sample](), list(ads_as_read())
    kept = learned_at_start() | never_held_out(whole)
    earlier = placed_by(chain(_if_there(SAMPLES, paths.SAMPLES), _if_there(INGESTED, paths.IMPORTED_LABELS)))
    with (
        SAMPLES.writer(paths.SAMPLES) as add_sample,
        SAMPLES.writer(paths.CANVASES) as add_canvas,
        INGESTED.writer(paths.IMPORTED_LABELS) as add_label,
    ):
        for row in split_samples(_all_sources, SplitParams.load(), counts, sources.sources, earlier, kept):
            if row.source in sources.of_past_ads:
                ads.append(row)
            else:
                (add_label if row.verdict else add_sample if row.layout.elements else add_canvas)(row)
        for example in examples(ads, {one.id: one.layout for one in whole}):
            add_sample(example)
            counts[example.source]["examples"] += 1
    report = {}
    for name, count in counts.items():
        ingested = read_json(paths.source_counts(name))
        count.update(read=ingested["read"], rejected=ingested["rejected"], kept=sum(count[split] for split in _SPLITS))
        report[name] = {key: count[key] for key in ("read", "rejected", "duplicates", "leaked", "kept", *_SPLITS)}
        report[name] |= {"examples": count["examples"]} if count["examples"] else {}
    write_json(paths.REPORTS / "split.json", report)


STAGE = Stage(
    name="split",
    description="Join the sources, drop duplicates and leaks, and fix the splits.",
    version=3,
    changes={
        2: "siblings and groups stay in one split",
        3: "cropped and mirrored siblings stay together, and nothing that start_from.models trained on is held out",
    },
    run=run,
    inputs=[paths.SOURCES],
    params=["sources", "synthetic", "split", "start_from.models"],
    outputs=[paths.SAMPLES, paths.IMPORTED_LABELS, paths.CANVASES],
    metrics=[paths.REPORTS / "split.json"],
    persists=True,
)

if __name__ == "__main__":
    STAGE.main()
