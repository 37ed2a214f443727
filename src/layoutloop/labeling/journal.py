"""People's work, in files that are named by their content and never changed or removed.

The journal and its versioned snapshot are two such folders, so merging them is taking the union of their files.
"""

import gzip
import hashlib
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from layoutloop.errors import UserError
from layoutloop.layout.samples import Candidate, Ingested, Label
from layoutloop.store.tables import CANDIDATES, LABELS, read_shard

IMPORTED = "imported"  # the batch of verdicts that came with a source
LABEL_FILE, LOG_FILE, _ITEMS, _EXPORT = "labels.parquet", "log.json", "items.parquet", "export.json.gz"
_NAME = re.compile(r"\d.*-.*\..*(?<!\.partial)")

# A label's id, batch, verdict and agreement.
LabelKey = tuple[str, str, bool, float | None]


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
        batch=IMPORTED,
        qualified=row.verdict.qualified,
        faults=(),
        answers=(),
        credit=row.verdict.credit,
    )


@dataclass(frozen=True)
class Journal:
    """A file is `EDITION-SHA256.KIND`. Of two labels with one id, the later edition counts; both are kept."""

    folder: Path

    def names(self, kind: str = "") -> list[str]:
        found = os.listdir(self.folder) if self.folder.is_dir() else []  # noqa: PTH208, ten times as fast
        return sorted(name for name in found if name.endswith(kind) and _NAME.fullmatch(name))

    def files(self, kind: str = "") -> list[Path]:
        return [self.folder / name for name in self.names(kind)]

    def labels(self, stands: Callable[[Label], bool] = lambda _: True) -> Iterator[Label]:
        seen: set[str] = set()
        for path in reversed(self.files(LABEL_FILE)):
            for label in LABELS.rows(read_shard(_verified(path))):
                if label.id not in seen and stands(label):
                    seen.add(label.id)
                    yield label

    def verdicts(self) -> set[LabelKey]:
        """Of the labels in every edition, without reading their pictures."""
        columns = ["id", "batch", "qualified", "agreement"]
        rows = (row for path in self.files(LABEL_FILE) for row in read_shard(path, columns).to_pylist())
        return {(row["id"], row["batch"], row["qualified"], row.get("agreement")) for row in rows}

    def source_verdicts(self) -> Counter[str]:
        """How many came with each source."""
        shards = (read_shard(path, ["id", "batch", "source"]) for path in self.files(LABEL_FILE))
        held = {(row["source"], row["id"]) for one in shards for row in one.to_pylist() if row["batch"] == IMPORTED}
        return Counter(source for source, _ in sorted(held))

    def until_settled(self) -> Iterator[None]:
        """Yields again whenever files came in meanwhile. DVC would take a stage's result to include them."""
        seen = None
        while seen != (files := self.files()):
            seen = files
            yield

    def lacking(self, labels: Iterable[Label]) -> Iterator[Label]:
        """Those that it does not hold, or holds otherwise."""
        held = None
        for label in labels:
            held = {_digest(one) for one in self.labels()} if held is None else held
            if _digest(label) not in held:
                yield label

    def record(self, labels: Iterable[Label]) -> int:
        added = 0
        with self._scratch() as scratch:
            with LABELS.writer(scratch / "shards") as add:
                for label in labels:
                    add(label)
                    added += 1
            self._enter(sorted((scratch / "shards").iterdir()) if added else (), LABEL_FILE)
        return added

    def record_items(self, items: Iterable[Candidate]) -> tuple[str, ...]:
        """Returns the names by which `items` finds them again."""
        with self._scratch() as scratch:
            CANDIDATES.write(scratch / "shards", items)
            return self._enter(sorted((scratch / "shards").iterdir()), _ITEMS)

    def items(self, names: Iterable[str]) -> dict[str, Candidate]:
        shards = (read_shard(_verified(self.folder / name)) for name in names)
        return {item.id: item for shard in shards for item in CANDIDATES.rows(shard)}

    def record_log(self, content: bytes) -> str:
        return self._record_bytes(content, LOG_FILE)

    def log(self, name: str) -> Path:
        return _verified(self.folder / name)

    def record_export(self, content: Any) -> str:
        return self._record_bytes(gzip.compress(json.dumps(content).encode(), mtime=0), _EXPORT)

    def export(self, name: str) -> Any:
        return json.loads(gzip.decompress(_verified(self.folder / name).read_bytes()))

    def take_from(self, other: "Journal") -> bool:
        """Copies the files that it lacks or holds damaged, and says whether there were any.

        A log comes last, since it names other files. Two copies that were found whole get the same time, and are not
        read again while they keep it.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        ours, theirs, has_copied = self._stamps(), other._stamps(), False
        differing = (name for name, stamp in theirs.items() if ours.get(name) != stamp)
        for name in sorted(differing, key=lambda name: (name.endswith(LOG_FILE), name)):
            path, target = other.folder / name, self.folder / name
            is_held, is_offered = _is_whole(target), _is_whole(path)
            if not is_held and not is_offered:
                raise UserError(f"{path} is damaged, and so is any copy here; restore it with `dvc pull --force`")
            if not is_held:
                _settle(shutil.copyfile(path, target.with_suffix(f".{os.getpid()}.partial")), target)
                has_copied = True
            if is_offered:
                with suppress(PermissionError):  # a link into a cache that colleagues share
                    os.utime(target, ns=(theirs[name][1], theirs[name][1]))
        return has_copied

    def _stamps(self) -> dict[str, tuple[int, int]]:
        entries = os.scandir(self.folder) if self.folder.is_dir() else ()
        found = ((one.name, one.stat()) for one in entries if _NAME.fullmatch(one.name))
        return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in found}

    def _record_bytes(self, content: bytes, kind: str) -> str:
        with self._scratch() as scratch:
            (scratch / kind).write_bytes(content)
            return self._enter([scratch / kind], kind)[0]

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".partial", dir=self.folder) as scratch:
            yield Path(scratch)

    def _enter(self, written: Iterable[Path], kind: str) -> tuple[str, ...]:
        edition = max((int(name.partition("-")[0]) for name in self.names()), default=0) + 1
        names = {path: f"{edition:06d}-{_sha256(path)}.{kind}" for path in written}
        for path, name in names.items():
            _settle(path, self.folder / name)
        return tuple(names.values())


def _digest(label: Label) -> bytes:
    return hashlib.sha256(repr(label).encode()).digest()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_whole(path: Path) -> bool:
    return path.is_file() and f"-{_sha256(path)}." in path.name


def _verified(path: Path) -> Path:
    if not _is_whole(path):
        with suppress(OSError):
            os.utime(path)  # so that the next merge reads it, even if the damage left its size and time alone
        raise UserError(f"{path} is damaged or missing; restore it with `layoutloop labels sync` or `dvc pull`")
    return path


def _settle(written: Path, target: Path) -> None:
    """Content and name are both on the disk afterwards, since the server's copy may be deleted next."""
    _flush(written)
    written.replace(target)
    _flush(target.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
