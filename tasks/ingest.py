"""Reads one source into a table with its pictures prepared, and lists the records that it could not use."""

import gc
from collections.abc import Iterable, Iterator
from pathlib import Path

from layoutloop.datasets.cleaning import Cleaned, cleaned
from layoutloop.datasets.locations import check_source, locate
from layoutloop.datasets.preparation import Result, pictures_of, prepared
from layoutloop.datasets.readers.formats import READERS
from layoutloop.datasets.readers.raw import Reading
from layoutloop.datasets.source_tables import write_source
from layoutloop.errors import UserError
from layoutloop.layout.samples import Ingested, Reject
from layoutloop.params.data import CanvasParams, FileSource, LimitsParams, SourcesParams
from layoutloop.store import paths
from layoutloop.store.atomic import read_json
from layoutloop.tasks.stage import Stage
from layoutloop.vision.preprocessing import CanvasPreprocessor


def _watched(results: Iterable[Result], name: str, location: Path) -> Iterator[Result]:
    """DVC sees a change only inside the source's path, and does not follow links to folders."""
    root = location.resolve()
    for result in results:
        for picture in pictures_of(result):
            if isinstance(picture, Path) and not picture.parent.resolve().is_relative_to(root):
                raise UserError(
                    f"{picture} is outside sources.{name}.path, so a change to it would go unnoticed; name a folder "
                    "that holds both the annotations and the pictures"
                )
        yield result


def _row(name: str, source: FileSource, result: Cleaned) -> Ingested:
    layout = result.layout
    return Ingested(f"{name}/{layout.id}", name, source.origin, result.split, layout, result.verdict, keys=result.keys)


def run(name: str) -> None:
    # Records hold no cycles, and by default the collector would search all that are in memory over and over.
    gc.set_threshold(200_000)
    source, canvases = SourcesParams.load().sources[name], CanvasParams.load()
    check_source(name, source)
    canvases.verify()
    reading, limits = Reading(source, locate(source)), read_json(paths.ELEMENT_LIMITS / f"{name}.json")
    results = prepared(
        _watched(cleaned(reading, limits), name, reading.location),
        CanvasPreprocessor(canvases),
        paths.LOCAL_STATE / "pictures" / name,
        total=lambda: sum(1 for _ in READERS[source.format].read(Reading(source, reading.location))),
    )
    rows = (result if isinstance(result, Reject) else _row(name, source, result) for result in results)
    write_source(name, rows, reading.counts, LimitsParams.load().rejected_share)


STAGE = Stage(
    name="ingest",
    description="Read a source into a table, and prepare its pictures.",
    version=1,
    run=run,
    each="sources",
    inputs=[paths.CHECKED, paths.ELEMENT_LIMITS / "${key}.json", "${item.path}"],
    params=["sources.${key}", "canvases", "limits.rejected_share"],
    outputs=[paths.SOURCES / "${key}"],
    resources="pool",
    persists=True,
)

if __name__ == "__main__":
    STAGE.main()
