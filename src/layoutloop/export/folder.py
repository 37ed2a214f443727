"""The folder that a command writes to. Its listing and the posters beside it agree, however the command ends."""

import json
import signal
import sys
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self

from PIL import Image
from pydantic import BaseModel

from layoutloop.errors import UserError
from layoutloop.export.bundles import WRITERS, Bundle, file_stem
from layoutloop.export.own_files import INDEX, CannotWrite, OwnFiles, Staged, digest_of, free_name, other_names
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import is_font_file

LISTING, EARLIER = "layouts.jsonl", "earlier"
# The source of every feed's rows, since Tuesday's feed may have another name than Monday's.
FEED = "/feed"

_DRAWING_SUFFIX = ".faults"
# Publishing writes the whole listing, so a long one waits for this many times what that last took.
_WORK_A_PUBLICATION = 20
_MOST_NAMED = 5


class Origin(BaseModel):
    """How a bundle came about. Equal `key`s give equal bundles, and `memo` is what a run that skips it must know."""

    record: str
    key: str | None = None
    formats: list[str] = []
    memo: dict[str, Any] = {}


class _Entry(BaseModel):
    """A published bundle. `files` has each one's digest."""

    ids: list[str]
    lines: list[str]
    files: dict[str, str]
    origin: Origin
    source: str | None

    @property
    def posters(self) -> list[str]:
        """Its pictures are left out: other layouts may name them too."""
        return [name for name in self.files if Path(name).name == name]


def _slot(name: str) -> str:
    """Some systems do not tell capitals apart."""
    return file_stem(name).casefold()


def _require_unused(names: Sequence[str], used: Collection[str]) -> None:
    if repeated := [name for name in names if _slot(name) in used]:
        raise UserError(f"an earlier record has the id {repeated[0]!r} too, capitals aside; give each its own")


def _from_below(part: dict[str, Any]) -> dict[str, Any]:
    def font(name: Any) -> Any:
        if not isinstance(name, str):
            return list(map(font, name))
        return f"../{name}" if is_font_file(name) else name

    pictures = {key: f"../{part[key]}" for key in ("image", "saliency") if key in part}
    return part | pictures | {key: font(part[key]) for key in ("font", "fallback") if key in part}


class OutputFolder:
    """Publishes bundles as they come. An index beside the listing lets a later run skip those that are unchanged.

    A run that reaches its end withdraws what its `source` gave earlier and gives no more. Other sources' layouts stay.
    """

    def __init__(
        self,
        folder: Path,
        inputs: Collection[Path],
        command: Literal["generate", "refine", "render"],
        source: str | None = None,
    ) -> None:
        self.folder, self._source, self._files = folder, source, OwnFiles(folder, inputs, command)
        self._files.require_writable(LISTING)
        # By the slot of their first id: this run's, and those of earlier runs that it has not come to.
        self._done: dict[str, _Entry] = {}
        self._earlier: dict[str, _Entry] = {}
        self._taken: set[str] = set()
        self._edited: set[str] = set()
        self._broken: set[str] = set()
        # What the next publication does.
        self._staged: list[Staged] = []
        self._withdrawn: list[_Entry] = []
        self._leaving: list[str] = []
        self._moved: list[str] = []
        self._due = 0.0

    def __enter__(self) -> Self:
        with ExitStack() as stack, self._files.writing():
            stack.enter_context(self._files)
            self._earlier = {_slot(entry.ids[0]): entry for entry in self._read_index()}
            self._holders = {_slot(name): slot for slot, entry in self._earlier.items() for name in entry.ids}
            for slot, entry in self._earlier.items():
                for name, digest in entry.files.items():
                    if (present := self._files.digest(name)) != digest or (self.folder / name).is_symlink():
                        # A file of ours with other content is from a publication that was killed.
                        (self._broken if not present or self._files.is_own(name, present) else self._edited).add(slot)
            self._lock = stack.pop_all()
        return self

    def __exit__(self, _: object, failure: BaseException | None, __: object) -> None:
        with self._lock:
            if failure is None:
                self._finish()
            elif self._done or self._withdrawn:
                if not isinstance(failure, CannotWrite):
                    with suppress(CannotWrite):
                        self._publish()
                print(
                    f"stopped early. {self.folder / LISTING} lists the posters beside it, and those that this run "
                    "did not reach are from an earlier one. Run it again to go on",
                    file=sys.stderr,
                )
            if self._moved:
                names = ", ".join(self._moved[:_MOST_NAMED]) + (", ..." if len(self._moved) > _MOST_NAMED else "")
                print(f"no longer listed, and moved to {self.folder / EARLIER}: {names}", file=sys.stderr)
            if isinstance(failure, CannotWrite):
                raise failure

    def unchanged(self, name: str, key: str, formats: Sequence[str]) -> Origin | None:
        """Of an earlier run's bundle, if it has that key and those formats, and all its files are as they were."""
        entry = self._twin(_slot(name), key)
        return entry.origin if entry and set(formats) <= set(entry.origin.formats) else None

    def reuse(self, name: str, key: str, formats: Sequence[str]) -> Origin | None:
        """Keeps an earlier run's bundle if it is `unchanged`."""
        _require_unused([name], self._taken)
        if self.unchanged(name, key, formats) is None:
            return None
        entry = self._earlier[_slot(name)]
        _require_unused(entry.ids, self._taken)
        with _uninterrupted():
            self._take(self._earlier.pop(_slot(name)).model_copy(update={"source": self._source}))
        return entry.origin

    def add(self, bundle: Bundle, origin: Origin | None = None) -> None:
        _require_unused(bundle.ids, self._taken)
        digests = {name: digest_of(content) for name, content in bundle.files.items()}
        origin, slot = origin or Origin(record=bundle.ids[0]), _slot(bundle.ids[0])
        entry = _Entry(ids=bundle.ids, lines=bundle.lines, files=digests, origin=origin, source=self._source)
        for name in entry.posters:
            self._files.require_writable(name)
        with self._files.writing(), _uninterrupted():
            new = [name for name in digests if name in entry.posters or self._files.digest(name) != digests[name]]
            self._staged += [self._files.stage(name, bundle.files[name]) for name in new]
            if (twin := self._twin(slot, origin.key)) and twin.lines == entry.lines:  # only its formats differ
                entry.files = twin.files | digests
                entry.origin = origin.model_copy(update={"formats": sorted({*origin.formats, *twin.origin.formats})})
            if replaced := self._earlier.pop(slot, None):
                self._leaving += [name for name in replaced.posters if name not in entry.files]
            self._withdraw({self._holders.get(_slot(name), "") for name in entry.ids})
            self._take(entry)
        self._publish_if_due()

    def withdraw(self, record: str) -> None:
        """Of a record that failed, no earlier poster may stay."""
        if self._withdraw({slot for slot, entry in self._earlier.items() if entry.origin.record == record}):
            self._publish_if_due()

    def _twin(self, slot: str, key: str | None) -> _Entry | None:
        entry, is_intact = self._earlier.get(slot), slot not in self._edited and slot not in self._broken
        return entry if entry and key and entry.origin.key == key and is_intact else None

    def _take(self, entry: _Entry) -> None:
        self._done[_slot(entry.ids[0])] = entry
        self._taken.update(map(_slot, entry.ids))

    def _withdraw(self, slots: Collection[str]) -> bool:
        with _uninterrupted():
            entries = [self._earlier.pop(slot) for slot in sorted(slots) if slot in self._earlier]
            self._withdrawn += entries
            self._leaving += [name for entry in entries for name in entry.posters]
        return bool(entries)

    def _finish(self) -> None:
        sources = {self._source, *([""] if self._source == FEED else [])} - {None}
        self._withdraw({slot for slot, entry in self._earlier.items() if entry.source in sources} | self._broken)
        if not self._done and not self._withdrawn and not self._moved:
            return
        entries = [*self._done.values(), *self._earlier.values()]
        listed, suffixes = {name for one in entries for name in one.files}, {f".{one}" for _, one in WRITERS.values()}
        with self._files.writing():
            for name in sorted(path.name for path in self.folder.iterdir() if path.suffix in suffixes):
                writer = None if name in listed else self._files.writers.get(name)
                if writer not in (None, "score") and self._files.is_own(name, self._files.digest(name), writer):
                    self._leaving.append(name)
            self._publish()
            own = (self._files.digest(name) or "" for name in (LISTING, INDEX))
            self._files.forget({*own, *(digest for entry in entries for digest in entry.files.values())})
        if self._done:
            print(self.folder / LISTING)

    def _publish_if_due(self) -> None:
        if (started := time.monotonic()) >= self._due:
            self._publish()
            self._due = time.monotonic() + _WORK_A_PUBLICATION * (time.monotonic() - started)

    def _publish(self) -> None:
        """All is written first, and then only renamed. While posters change, the listing leaves them out."""
        standing = [*self._done.values(), *(one for slot, one in self._earlier.items() if slot not in self._broken)]
        changing = {one.name for one in self._staged}
        index = (entry.model_dump_json() for entry in (*self._done.values(), *self._earlier.values()))
        with self._files.writing(), _uninterrupted():
            steps = [
                self._stage(LISTING, (line for one in standing if changing.isdisjoint(one.files) for line in one.lines))
            ]
            steps += self._staged
            steps += [
                self._stage(INDEX, index),
                self._stage(LISTING, (line for one in standing for line in one.lines)),
            ]
            for entry in self._withdrawn:
                self._keep_layouts(entry)
            leaving = [name for name in dict.fromkeys(self._leaving) if not self._files.is_input(name)]
            if leaving:
                (self.folder / EARLIER).mkdir(exist_ok=True)
            self._files.put(steps[0])
            for name in leaving:
                if (path := self.folder / name).is_symlink():
                    self._files.set_aside(name, "is no longer listed")
                elif path.is_file():
                    path.rename(free_name(self.folder / EARLIER / name))
                    self._moved.append(name)
            for step in steps[1:]:
                self._files.put(step)
            self._moved += [entry.ids[0] for entry in self._withdrawn if not entry.posters]
            self._staged, self._withdrawn, self._leaving = [], [], []

    def _stage(self, name: str, lines: Iterator[str]) -> Staged:
        return self._files.stage(name, "".join(f"{line}\n" for line in lines).encode())

    def _keep_layouts(self, entry: _Entry) -> None:
        """People may have judged them. Their pictures and font files are named from one folder further down."""
        lines = [json.dumps(json.loads(line, object_hook=_from_below), ensure_ascii=False) for line in entry.lines]
        digest = digest_of("".join(f"{line}\n" for line in lines).encode())
        names = (path.as_posix() for path in other_names(Path(EARLIER, f"{file_stem(entry.ids[0])}.jsonl")))
        name = next(name for name in names if self._files.digest(name) in (None, digest))
        self._files.put(self._stage(name, iter(lines)))

    def _read_index(self) -> list[_Entry]:
        """A listing that has no index stands in for one. Its source is unknown, and none of it can be skipped."""
        files = self._files
        if files.is_own(INDEX, files.digest(INDEX)):
            return [_Entry.model_validate_json(line) for line in (self.folder / INDEX).read_bytes().splitlines()]
        if not files.is_own(LISTING, files.digest(LISTING)):
            return []
        try:
            lines = {
                json.loads(line)["id"]: line.decode() for line in (self.folder / LISTING).read_bytes().splitlines()
            }
        except ValueError:
            files.set_aside(LISTING, "cannot be read")
            return []
        entries = []
        for name, line in lines.items():
            posters = (f"{file_stem(name)}.{suffix}" for _, suffix in WRITERS.values())
            found = {one: digest for one in posters if one in files.writers and (digest := files.digest(one))}
            entries.append(_Entry(ids=[name], lines=[line], files=found, origin=Origin(record=name), source=""))
        return entries


class DrawingFolder(OwnFiles):
    """For `score --draw`. A drawing gives way to a poster."""

    def __init__(self, folder: Path, inputs: Collection[Path]) -> None:
        super().__init__(folder, inputs, "score")
        self._ids: set[str] = set()
        self._stems: set[str] = set()
        self._has_said = False

    def add(self, name: str, picture: Image.Image) -> None:
        """As `ID.png`, or as `ID.faults.png` where a poster has that name."""
        _require_unused([name], self._ids)
        self._ids.add(_slot(name))
        stem = file_stem(name)
        with self.writing():
            while self._is_poster(f"{stem}.png") or stem.casefold() in self._stems:
                stem += _DRAWING_SUFFIX
            self.require_writable(f"{stem}.png")
            self.put(self.stage(f"{stem}.png", encode_picture(picture, compress_level=1)))
        self._stems.add(stem.casefold())
        if stem != file_stem(name) and not self._has_said:
            print(f"the posters in {self.folder} are kept; drawings of them are named like {stem}.png", file=sys.stderr)
            self._has_said = True

    def _is_poster(self, name: str) -> bool:
        """Edited or not. An unknown file beside a listing counts too."""
        if not (self.folder / name).is_file():
            return False
        return self.writers[name] != self.command if name in self.writers else (self.folder / LISTING).exists()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C waits for the block's end."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = []
    usual = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if pressed:
        signal.raise_signal(signal.SIGINT)
