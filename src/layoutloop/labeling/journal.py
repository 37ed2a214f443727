"""People's work, in files that are named by their content and never changed or removed.

The journal and its versioned snapshot are two such folders, so merging them is taking the union of their files.
"""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from layoutloop.errors import UserError
from layoutloop.layout.samples import Candidate, Ingested, Label
from layoutloop.store.tables import CANDIDATES, LABELS, read_shard

IMPORTED = "imported"  # the batch of verdicts that came with a source
_LABELS, _ITEMS, _LOG = "labels.parquet", "items.parquet", "log.json"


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

    def files(self, kind: str = "*") -> list[Path]:
        return sorted(path for path in self.folder.glob(f"[0-9]*-*.{kind}") if path.suffix != ".partial")

    def labels(self, stands: Callable[[Label], bool] = lambda _: True) -> Iterator[Label]:
        seen: set[str] = set()
        for path in reversed(self.files(_LABELS)):
            for label in LABELS.rows(read_shard(_verified(path))):
                if label.id not in seen and stands(label):
                    seen.add(label.id)
                    yield label

    def verdicts(self) -> set[tuple[str, str, bool]]:
        """The id, batch and verdict of the labels in every edition, without reading their pictures."""
        rows = (
            row for path in self.files(_LABELS) for row in read_shard(path, ["id", "batch", "qualified"]).to_pylist()
        )
        return {(row["id"], row["batch"], row["qualified"]) for row in rows}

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
            self._enter(sorted((scratch / "shards").iterdir()) if added else (), _LABELS)
        return added

    def record_items(self, items: Iterable[Candidate]) -> tuple[str, ...]:
        """Returns the names by which `items` finds them again."""
        with self._scratch() as scratch:
            CANDIDATES.write(scratch / "shards", items)
            return self._enter(sorted((scratch / "shards").iterdir()), _ITEMS)

    def items(self, names: Iterable[str]) -> dict[str, Candidate]:
        shards = (read_shard(_verified(self.folder / name)) for name in names)
        return {item.id: item for shard in shards for item in CANDIDATES.rows(shard)}

    def record_log(self, content: bytes) -> None:
        with self._scratch() as scratch:
            (scratch / "log").write_bytes(content)
            self._enter([scratch / "log"], _LOG)

    def logs(self) -> list[Path]:
        return list(map(_verified, self.files(_LOG)))

    def take_from(self, other: "Journal") -> None:
        """Copies the files that it lacks or holds damaged. A log comes last, since it names other files."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(other.files(), key=lambda path: path.name.endswith(_LOG)):
            target = self.folder / path.name
            if target.exists() and _is_whole(target):
                continue
            if not _is_whole(path):
                raise UserError(f"{path} is damaged, and so is any copy here; restore it with `dvc pull --force`")
            _settle(shutil.copyfile(path, target.with_suffix(f".{os.getpid()}.partial")), target)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".partial", dir=self.folder) as scratch:
            yield Path(scratch)

    def _enter(self, written: Iterable[Path], kind: str) -> tuple[str, ...]:
        edition = max((int(path.name.partition("-")[0]) for path in self.files()), default=0) + 1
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
        raise UserError(f"{path} is damaged or missing; restore it with `layoutloop labels sync` or `dvc pull`")
    return path


def _settle(written: Path, target: Path) -> None:
    with written.open("rb") as file:
        os.fsync(file.fileno())
    written.replace(target)
