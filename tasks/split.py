"""Joins the sources into one table with fixed splits."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from layoutloop.datasets.splitting import split_samples
from layoutloop.layout.samples import Sample
from layoutloop.params.data import SplitParams
from layoutloop.params.sources import source_names
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import run_stage


def _all_sources() -> Iterator[Sample]:
    for name in source_names():
        yield from SAMPLES.read(paths.source_samples(name))


def main() -> None:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    SAMPLES.write(paths.SAMPLES, split_samples(_all_sources, SplitParams.load(), counts))
    write_json(paths.REPORTS / "split.json", {name: dict(sorted(count.items())) for name, count in counts.items()})


if __name__ == "__main__":
    run_stage(main)
