"""A command's records, read one by one, so that memory stays flat and a bad record stops no other."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from layoutloop.errors import MESSAGE_PREFIX, USER_ERROR_STATUS, UserError
from layoutloop.export.bundles import relative_name
from layoutloop.export.folder import FEED
from layoutloop.feeds.feed import Feed
from layoutloop.layered.files import file_records
from layoutloop.layout.files import Fetch, Kind, pictures_named, record_as
from layoutloop.layout.pictures import PICTURE_SUFFIXES, picture_id, pictures_in
from layoutloop.layout.records import FINISHED, Layout

Ending = Callable[[], None]


@dataclass(frozen=True)
class Records:
    """Those of a file or of a feed, or the one that was typed. `inputs` are the other files that the command reads."""

    read: Callable[[], Iterator[tuple[str, Any]]]
    folder: Path
    inputs: tuple[Path, ...]
    count: int
    is_feed: bool = False

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return self.read()

    def files(self) -> set[Path]:
        """All that is read, and so must not be written over."""
        pictures = (path for _, record in self for path in pictures_named(record, self.folder))
        return {path.resolve() for path in (*pictures, *self.inputs)}

    def source(self, out: Path) -> str | None:
        """Its name in an output folder."""
        return FEED if self.is_feed else next((relative_name(path, out) for path in self.inputs), None)

    def each(
        self,
        kind: type[Kind],
        work: Callable[[Kind], Ending | None],
        on_failure: Callable[[str], None] | None = None,
        fetch: Fetch | None = None,
        ahead: int = 0,
    ) -> int:
        """Returns how many failed. `on_failure` gets the id of each, if that is known.

        `work` may return its own ending. Those run in order, once the work on `ahead` more records has begun.
        """

        def steps(number: int, place: str, record: Any) -> Iterator[bool]:
            """It stops once after the work's beginning, and then says whether the record failed."""
            has_begun = False
            try:
                parsed = record_as(kind, record, place, self.folder, number, fetch)
                try:
                    ending, has_begun = work(parsed), True
                    yield False
                    if ending:
                        ending()
                except UserError as error:
                    where = f"{place} (id {parsed.id!r}): " if place else ""
                    raise UserError(where + str(error).removeprefix(f"{parsed.id}: ")) from error
            except UserError as error:
                if not has_begun:
                    yield False
                say([f"{MESSAGE_PREFIX}{error}"])
                name = record.get("id", number) if isinstance(record, dict) else getattr(record, "id", None)
                if on_failure and name is not None:
                    on_failure(str(name))
                yield True

        failures, begun = 0, deque[Iterator[bool]]()
        for number, one in enumerate(tqdm(self, total=self.count, disable=self.count < 2, mininterval=1), 1):
            begun.append(steps(number, *one))
            next(begun[-1])
            if len(begun) > ahead:
                failures += sum(begun.popleft())
        return failures + sum(map(sum, begun))

    def conclude(self, failures: int) -> None:
        if failures and self.count > 1:
            print(f"{failures} of {self.count} records failed, as said above; the others are done", file=sys.stderr)
        if failures:
            raise SystemExit(USER_ERROR_STATUS)


def records_in(path: Path, feed: Feed | None = None) -> Records:
    template = feed.template_path if feed else None

    def read() -> Iterator[tuple[str, Any]]:
        if feed is not None:
            return iter(feed)
        return ((f"{path}, {place}", record) for place, record in file_records(path))

    if not (count := sum(1 for _ in read())):
        raise UserError(f"{path} holds no record; write at least one" + (", with a canvas" if template is None else ""))
    return Records(read, Path() if template else path.parent, (path, *filter(None, [template])), count, bool(template))


def records_to_score(path: Path) -> Records:
    if not path.is_dir() and path.suffix.lower() not in PICTURE_SUFFIXES:
        return records_in(path)
    pictures, folder = (pictures_in(path), path) if path.is_dir() else ([path], path.parent)
    flat = [
        (str(one), {"id": picture_id(one, folder), "canvas": {"image": str(one), "image_method": FINISHED}})
        for one in pictures
    ]
    return Records(lambda: iter(flat), Path(), (), len(flat))


def at_size_of(ad: Layout, records: Records) -> Records:
    """A brief that gives no size has the ad's."""

    def read() -> Iterator[tuple[str, Any]]:
        for place, record in records:
            if isinstance(record, dict) and isinstance(canvas := record.get("canvas", {}), dict):
                record = record | {"canvas": {"width": ad.canvas.width, "height": ad.canvas.height} | canvas}
            yield place, record

    return replace(records, read=read)


def typed_records(brief: dict[str, Any]) -> Records:
    return Records(lambda: iter([("", brief)]), Path(), (), 1)


def say(lines: Iterable[str]) -> None:
    for line in lines:
        tqdm.write(line, sys.stderr)
