"""People's labels, in files that are named by their content and never changed or removed.

The journal and its versioned snapshot are two such folders, so merging them is taking the union of their files.
"""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from layoutloop.errors import UserError
from layoutloop.layout.samples import Ingested, Label
from layoutloop.store.tables import LABELS, read_shard


def imported_label(row: Ingested) -> Label:
    assert row.verdict is not None
    name = row.verdict.id
    return Label(
        *(name, row.source, row.origin, row.split, row.layout.model_copy(update={"id": name})),
        keys=row.keys,
        sample_id=name,
        temperature=None,
        rendering=None,
        label_source="human",
        batch="imported",
        qualified=row.verdict.qualified,
        faults=(),
        answers=(),
        credit=row.verdict.credit,
    )


@dataclass(frozen=True)
class Journal:
    """A file is `EDITION-SHA256.parquet`. Of two labels with one id, the later edition counts; both are kept."""

    folder: Path

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*-*.parquet"))

    def labels(self) -> Iterator[Label]:
        seen: set[str] = set()
        for path in reversed(self.files()):
            if not _is_whole(path):
                raise UserError(f"{path} is damaged; restore it with `layoutloop labels sync` or `dvc pull`")
            for label in LABELS.rows(read_shard(path)):
                if label.id not in seen:
                    seen.add(label.id)
                    yield label

    def lacking(self, labels: Iterable[Label]) -> Iterator[Label]:
        """Those that it does not hold, or holds otherwise."""
        held = {_digest(label) for label in self.labels()}
        return (label for label in labels if _digest(label) not in held)

    def record(self, labels: Iterable[Label]) -> int:
        """Returns how many were new to it."""
        edition, added = max((int(path.name.partition("-")[0]) for path in self.files()), default=0) + 1, 0
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".partial", dir=self.folder) as scratch:
            with LABELS.writer(Path(scratch, "shards")) as add:
                for label in self.lacking(labels):
                    add(label)
                    added += 1
            for shard in sorted(Path(scratch, "shards").iterdir()) if added else ():
                _settle(shard, self.folder / f"{edition:06d}-{_sha256(shard)}.parquet")
        return added

    def take_from(self, other: "Journal") -> None:
        """Copies the files that it lacks or holds damaged."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for path in other.files():
            target = self.folder / path.name
            if target.exists() and _is_whole(target):
                continue
            if not _is_whole(path):
                raise UserError(f"{path} is damaged, and so is any copy here; restore it with `dvc pull --force`")
            _settle(shutil.copyfile(path, target.with_suffix(f".{os.getpid()}.partial")), target)


def _digest(label: Label) -> bytes:
    return hashlib.sha256(repr(label).encode()).digest()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_whole(path: Path) -> bool:
    return _sha256(path) == path.stem.partition("-")[2]


def _settle(written: Path, target: Path) -> None:
    with written.open("rb") as file:
        os.fsync(file.fileno())
    written.replace(target)
