"""Reads one source into a table with its pictures prepared, and lists the records that it could not use."""

import gc
import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from layoutloop.datasets.cleaning import Cleaned, cleaned
from layoutloop.datasets.locations import check_source, locate
from layoutloop.datasets.preparation import Result, pictures_of, prepared
from layoutloop.datasets.readers.formats import READERS
from layoutloop.datasets.readers.raw import VERDICT, Reading, group_name
from layoutloop.datasets.readers.recognition import naming_the_format
from layoutloop.datasets.source_tables import write_source
from layoutloop.errors import UserError
from layoutloop.layout.records import POSTER
from layoutloop.layout.samples import GROUP_PREFIX, Ingested, Reject
from layoutloop.params.data import CanvasParams, FileSource, LimitsParams, SourcesParams
from layoutloop.store import paths
from layoutloop.store.atomic import read_json
from layoutloop.tasks.stage import Stage
from layoutloop.vision.preprocessing import CanvasPreprocessor


def _watched(results: Iterable[Result], name: str, location: Path) -> Iterator[Result]:
    """DVC sees a change only inside the source's path, and does not follow links to folders."""
    root, is_folder = location.resolve(), location.is_dir()
    is_inside = cache(lambda folder: folder.resolve().is_relative_to(root))
    for result in results:
        for path in [*([location / result.file] if is_folder else []), *pictures_of(result)]:
            if not isinstance(path, Path) or is_inside(path.parent):
                continue
            if link := next((one for one in path.parents if location in one.parents and one.is_symlink()), None):
                raise UserError(
                    f"{link} is a link to a folder outside sources.{name}.path. DVC does not watch through it, so a "
                    f"change to {path.name} would go unnoticed; move or copy the folder there, or link its files one "
                    "by one, as `cp -rs` does"
                )
            raise UserError(
                f"{path} is outside sources.{name}.path, so a change to it would go unnoticed; name a folder "
                "that holds both the annotations and the pictures"
            )
        yield result


def _credited(result: Result) -> Result:
    """A verdict becomes a human label, so it must be known whose it is: `score` writes verdicts too."""
    if isinstance(result, Cleaned) and result.verdict and not result.verdict.credit:
        detail = "a judged layout is no example to learn from; `layoutloop labels import` reads it"
        return Reject(result.file, str(result.layout.id), VERDICT, detail)
    return result


def _row(name: str, source: FileSource, result: Cleaned) -> Ingested:
    layout, keys = result.layout, result.keys
    if result.group is not None:
        digest = hashlib.sha256(group_name(result.group).encode(errors="backslashreplace")).hexdigest()
        keys = (*keys, GROUP_PREFIX + digest[:32])
    return Ingested(f"{name}/{layout.id}", name, source.origin, result.split, layout, result.verdict, keys=keys)


def _ingest_ads(name: str, reading: Reading, limit: int) -> None:
    from layoutloop.adapting.cropping import surveyor
    from layoutloop.house.examples import record_of
    from layoutloop.house.reading import past_ads

    designs = list[Ingested]()

    def records() -> Iterator[Ingested | Reject]:
        for row in past_ads(name, reading, surveyor(CanvasParams.load(), threads=1)):
            if isinstance(row, Ingested):
                designs.append(row)
                row = replace(row, layout=record_of(row.layout, None, limit))
            yield row

    write_source(name, records(), reading.counts, LimitsParams.load().rejected_share, reading.notes, designs)


def run(name: str) -> None:
    # Records hold no cycles, and by default the collector would search all that are in memory over and over.
    gc.set_threshold(200_000)
    source, canvases = SourcesParams.load().sources[name], CanvasParams.load()
    check_source(name, source)
    canvases.verify()
    reading, limits = Reading(source, locate(source)), read_json(paths.ELEMENT_LIMITS / f"{name}.json")
    if source.format == "designs":
        _ingest_ads(name, reading, limits[POSTER])
        return
    results = prepared(
        _watched(map(_credited, cleaned(reading, limits)), name, reading.location),
        CanvasPreprocessor(canvases),
        paths.LOCAL_STATE / "pictures" / name,
        total=lambda: sum(1 for _ in READERS[source.format].read(Reading(source, reading.location))),
    )
    rows = (result if isinstance(result, Reject) else _row(name, source, result) for result in results)
    with naming_the_format(reading):
        write_source(name, rows, reading.counts, LimitsParams.load().rejected_share, reading.notes)


STAGE = Stage(
    name="ingest",
    description="Read a source into a table, and prepare its pictures.",
    version=3,
    changes={
        2: "reads groups, roles, rotated boxes and stated sizes, drops empty boxes and ignored regions, rejects "
        "pictures of another shape, and keeps decoys off the subject",
        3: "reads slides and Photoshop files as they show, quoted CSV headers, and one layout for a JSON-MIN task",
    },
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
