"""Prepares a source's pictures on all cores, in shards that outlive a kill and are reused while their input is."""

import hashlib
import logging
import multiprocessing
import os
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from layoutloop.datasets.cleaning import Cleaned
from layoutloop.datasets.readers.frames import require_same_shape
from layoutloop.datasets.readers.raw import BAD_PICTURE, Unusable
from layoutloop.errors import UserError
from layoutloop.layout.pictures import Picture, UnreadablePicture, picture_bytes
from layoutloop.layout.records import Preprocessor
from layoutloop.layout.samples import Reject
from layoutloop.processes import end_with_parent, usable_cores

log = logging.getLogger(__name__)

_USUAL_SHARD, _LARGEST_SHARD = 32, 96
_SECONDS_BETWEEN_NEWS = 10
_CANVAS = {"image": pa.binary(), "saliency": pa.binary(), "image_method": pa.string(), "saliency_method": pa.string()}
_SHARD = pa.schema(
    {**_CANVAS, "contents": pa.list_(pa.binary()), "key": pa.string(), "reason": pa.string(), "detail": pa.string()}
)

Result = Cleaned | Reject


def pictures_of(result: Result) -> list[Picture]:
    if isinstance(result, Reject):
        return []
    given = (result.pictures.image, *result.pictures.maps, *(item.image for item in result.layout.elements))
    return [picture for picture in given if picture is not None]


def prepared(
    results: Iterable[Result], preprocessor: Preprocessor, folder: Path, total: Callable[[], int]
) -> Iterator[Result]:
    """`results` in order, with their pictures in their layouts. `total` is asked only if progress is shown."""
    folder.mkdir(parents=True, exist_ok=True)
    cores = usable_cores()
    progress, used = _Progress(cache(total)), set[Path]()
    waiting = deque[tuple[list[Result], Future[tuple[Path, bool]] | None]]()

    def finish_first() -> Iterator[Result]:
        shard, future = waiting.popleft()
        if future is None:
            progress.done += len(shard)
            return iter(shard)
        path, is_new = future.result()
        used.add(path)
        progress.finished(len(shard), is_new)
        with pq.ParquetFile(path) as file:
            rows = iter(file.read(use_threads=False).to_pylist())
        return (_with_pictures(one, next(rows)) if pictures_of(one) else one for one in shard)  # type: ignore[arg-type]

    pool = ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), end_with_parent)
    try:
        for shard in _shards(results):
            jobs = [one for one in shard if isinstance(one, Cleaned) and pictures_of(one)]
            waiting.append((shard, pool.submit(_prepare_shard, jobs, preprocessor, folder) if jobs else None))
            if len(waiting) > 3 * cores:
                yield from finish_first()
        while waiting:
            yield from finish_first()
    except BrokenExecutor as error:
        raise UserError(
            "a process that prepares pictures died, most likely for want of memory; run again on fewer cores, as with "
            "`taskset`. Finished shards are kept"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)
    if used:
        log.info("pictures of %d layouts prepared, and of %d reused", progress.new, progress.reused)
    for path in set(folder.iterdir()) - used:
        path.unlink()


def _shards(results: Iterable[Result]) -> Iterator[list[Result]]:
    """A shard ends where a record's id says so. Adding or removing a record then changes only its own shard."""
    shard: list[Result] = []
    for result in results:
        if isinstance(result, Cleaned) and result.pictures.missing:
            fault = Unusable(BAD_PICTURE, f"{result.pictures.missing}; `pictures: ignore` reads the boxes alone")
            result = fault.of(result.file, str(result.layout.id))
        shard.append(result)
        name = result.record if isinstance(result, Reject) else str(result.layout.id)
        if zlib.crc32(name.encode()) % _USUAL_SHARD == 0 or len(shard) == _LARGEST_SHARD:
            yield shard
            shard = []
    yield shard


def _digest(picture: Picture) -> str:
    try:
        return hashlib.sha256(picture_bytes(picture)).hexdigest()[:32]
    except (OSError, ValueError):
        return f"unreadable {picture!r}"


def _prepare_shard(jobs: list[Cleaned], preprocessor: Preprocessor, folder: Path) -> tuple[Path, bool]:
    """The shard's file, named by all that it depends on, and whether it had to be made."""
    digests = [[_digest(picture) for picture in pictures_of(job)] for job in jobs]
    facts = [
        (job.layout.canvas, job.pictures.image is None, job.pictures.shows_elements, len(job.pictures.maps))
        for job in jobs
    ]
    stretched = [job.pictures.may_be_stretched for job in jobs]
    boxes = [[(item.box, item.image is None) for item in job.layout.elements] for job in jobs]
    inputs = repr((preprocessor.version, digests, facts, stretched, boxes))
    path = folder / f"{hashlib.sha256(inputs.encode()).hexdigest()}.parquet"
    if path.exists():
        return path, False
    rows = [_prepare(job, preprocessor, first) for job, (first, *_) in zip(jobs, digests, strict=True)]
    partial = path.with_suffix(f".{os.getpid()}.partial")
    pq.write_table(pa.Table.from_pylist(rows, _SHARD), partial, compression="none")
    partial.replace(path)
    return path, True


def _prepare(job: Cleaned, preprocessor: Preprocessor, digest: str) -> dict[str, Any]:
    layout, pictures = job.layout, job.pictures
    try:
        require_same_shape(layout.canvas, pictures)
        return {
            **preprocessor.canvas(layout, pictures.image, pictures.shows_elements, pictures.maps),
            "contents": [None if item.image is None else preprocessor.content(item.image) for item in layout.elements],
            "key": None if pictures.image is None else digest,
        }
    except UnreadablePicture as error:
        return {"reason": BAD_PICTURE, "detail": str(error)}
    except Unusable as fault:
        return {"reason": fault.reason, "detail": fault.detail}


def _with_pictures(job: Cleaned, row: dict[str, Any]) -> Result:
    if row["reason"]:
        return Unusable(row["reason"], row["detail"]).of(job.file, str(job.layout.id))
    canvas = job.layout.canvas.model_copy(update={name: row[name] for name in _CANVAS})
    contents = zip(job.layout.elements, row["contents"], strict=True)
    elements = tuple(item.model_copy(update={"image": image}) for item, image in contents)
    layout = job.layout.model_copy(update={"canvas": canvas, "elements": elements})
    return replace(job, layout=layout, keys=(*job.keys, *filter(None, [row["key"]])))


class _Progress:
    def __init__(self, total: Callable[[], int]) -> None:
        self.total, self.started = total, time.monotonic()
        self.shown, self.done, self.new, self.reused = self.started, 0, 0, 0

    def finished(self, count: int, is_new: bool) -> None:
        self.done += count
        if is_new:
            self.new += count
        else:
            self.reused += count
        if time.monotonic() - self.shown >= _SECONDS_BETWEEN_NEWS:
            pace = (time.monotonic() - self.started) / (self.new or self.done)
            left = (self.total() - self.done) * pace
            log.info("layout %d of %d, pictures prepared, %.0f s left", self.done, self.total(), left)
            self.shown = time.monotonic()
