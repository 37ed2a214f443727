"""Tables: folders of Parquet shards, with their pictures inside and a format version."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from layoutloop.errors import UserError
from layoutloop.layout.pictures import Picture, picture_bytes
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import (
    Answer,
    Candidate,
    Fault,
    Ingested,
    Label,
    Preference,
    Reasoning,
    Reject,
    Sample,
    Verdict,
)
from layoutloop.store.atomic import FORMAT_VERSION, replacing_folder, require_known_format
from layoutloop.store.paths import SHARDS

Row = TypeVar("Row", Sample, Ingested, Candidate, Label, Reasoning, Reject)

_SHARD_ROWS = 8192
_SHARD_PICTURE_BYTES = 2**24
_CANVAS = ("width", "height", "image", "saliency", "image_method", "saliency_method")
_DESIGN = ("style", "focus", "faces", "guide")
_PAIRS = "pairs"
_VERSION_KEY = b"layoutloop.format"


@dataclass(frozen=True)
class Table(Generic[Row]):
    row_type: type[Row]
    columns: dict[str, pa.DataType]

    def write(self, folder: Path, rows: Iterable[Row]) -> None:
        with self.writer(folder) as add:
            for row in rows:
                add(row)

    @contextmanager
    def writer(self, folder: Path) -> Iterator[Callable[[Row], None]]:
        """Yields a function that adds a row. One shard is in memory at a time, and `folder` is replaced at the end."""
        schema = pa.schema(self.columns, metadata={_VERSION_KEY: str(FORMAT_VERSION)})
        with replacing_folder(folder) as partial:
            shards = _Shards(partial, schema)
            yield shards.add
            if shards.rows or not shards.written:
                shards.flush()

    def read(self, folder: Path, **equal: str) -> Iterator[Row]:
        """The rows in order; with keywords, only those whose columns have these values."""
        for shard in read_shards(folder):
            for column, value in equal.items():
                shard = shard.filter(pc.field(column) == value)
            yield from self.rows(shard)

    def rows(self, shard: pa.Table) -> Iterator[Row]:
        return (self.row_type(**_nest(columns)) for columns in shard.to_pylist())


class _Shards:
    def __init__(self, folder: Path, schema: pa.Schema) -> None:
        self.folder, self.schema = folder, schema
        self.rows: list[dict[str, Any]] = []
        self.picture_bytes = self.written = 0

    def add(self, row: Any) -> None:
        self.rows.append(columns := _flatten(row))
        holders = (columns, *columns.get("elements", ()))
        self.picture_bytes += sum(len(holder.get("image") or b"") for holder in holders)
        if len(self.rows) == _SHARD_ROWS or self.picture_bytes >= _SHARD_PICTURE_BYTES:
            self.flush()

    def flush(self) -> None:
        table = pa.Table.from_pylist(self.rows, _widened(self.schema, self.rows))
        pq.write_table(table, self.folder / f"{self.written:05d}.parquet", compression="zstd")
        self.rows, self.picture_bytes, self.written = [], 0, self.written + 1


def _widened(schema: pa.Schema, rows: Sequence[dict[str, Any]]) -> pa.Schema:
    """A newer column is written only where it is used, since other bytes in every table would retrain every model."""
    for column, inner in _OPTIONAL_INSIDE.items():
        if any(entry[inner.name] for row in rows for entry in row.get(column, ())):
            entries = pa.struct([*schema.field(column).type.value_type, inner])
            schema = schema.set(schema.get_field_index(column), pa.field(column, pa.list_(entries)))
    for field in _OPTIONAL:
        if any(row.get(field.name) for row in rows):
            schema = schema.append(field)
    return schema


def is_shard(path: Path) -> bool:
    """Of one of our tables, as opposed to someone's file of such a name."""
    try:
        return path.match(SHARDS) and _VERSION_KEY in (pq.read_schema(path).metadata or ())
    except (OSError, pa.ArrowException):
        return False


def read_shards(folder: Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    paths = sorted(folder.glob(SHARDS))
    if not paths:
        raise UserError(f"{folder} holds no table; make it with `layoutloop run`, or fetch it with `dvc pull`")
    return (read_shard(path, columns) for path in paths)


def read_shard(path: Path, columns: list[str] | None = None) -> pa.Table:
    with pq.ParquetFile(path) as shard:
        require_known_format(int(shard.schema_arrow.metadata[_VERSION_KEY]), path)
        return shard.read(columns)  # an optional column that it lacks is left out


def write_pairs(labels: Path, pairs: Sequence[Preference]) -> None:
    """Into a folder inside the table of `labels`, with two rows for each."""
    if pairs:
        LABELS.write(labels / _PAIRS, (label for pair in pairs for label in (pair.better, pair.worse)))


def read_pairs(labels: Path, **equal: str) -> Iterator[Preference]:
    rows = LABELS.read(labels / _PAIRS, **equal) if (labels / _PAIRS).is_dir() else iter(())
    return map(Preference, rows, rows)


def distinct(folder: Path, column: str) -> set[str]:
    return {value for shard in read_shards(folder, [column]) for value in shard[column].unique().to_pylist()}


def _embedded(picture: Picture | None) -> bytes | None:
    return None if picture is None else picture_bytes(picture)


def _flatten(row: Any) -> dict[str, Any]:
    columns = dict(vars(row))
    if (layout := columns.pop("layout", None)) is not None:
        canvas = layout.canvas
        columns |= {"domain": layout.domain, "task": layout.task, **vars(canvas)}
        columns |= {"image": _embedded(canvas.image), "saliency": _embedded(canvas.saliency)}
        columns["elements"] = [{**vars(item), "image": _embedded(item.image)} for item in layout.elements]
        columns["design"] = _design(layout)
    for name in columns.keys() & {"faults", "answers"}:
        columns[name] = [asdict(entry) for entry in columns[name]]
    if columns.get("verdict"):
        columns["verdict"] = asdict(columns["verdict"])
    return columns


def _design(layout: Layout) -> str | None:
    """As JSON, what a styled layout has beyond the other columns."""
    canvas = layout.canvas
    elements = [one.model_dump(mode="json", include={*_DESIGN}, exclude_none=True) for one in layout.elements]
    if not any((*elements, canvas.frame, canvas.crop, canvas.border)):
        return None
    return json.dumps(
        {"canvas": canvas.model_dump(mode="json", exclude={*_CANVAS}, exclude_none=True), "elements": elements}
    )


def _nest(columns: dict[str, Any]) -> dict[str, Any]:
    if "elements" in columns:
        del columns["task"]
        canvas = {name: columns.pop(name) for name in _CANVAS}
        domain, elements = columns.pop("domain"), columns.pop("elements")
        if design := json.loads(columns.pop("design", None) or "{}"):
            canvas |= design["canvas"]
            elements = [one | more for one, more in zip(elements, design["elements"], strict=True)]
        columns["layout"] = Layout(id=columns["id"], domain=domain, canvas=canvas, elements=elements)
        columns["keys"] = tuple(columns["keys"])
    if columns.get("verdict"):
        columns["verdict"] = Verdict(**columns["verdict"])
    if "faults" in columns:
        columns["faults"] = tuple(Fault(f["kind"], tuple(f["elements"]), f["reason"]) for f in columns["faults"])
    if "boxes" in columns:
        columns["boxes"] = tuple(map(tuple, columns["boxes"]))
    if "answers" in columns:
        columns["answers"] = tuple(Answer(**_nest(answer)) for answer in columns["answers"])
    return columns


def _strings(*names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, pa.string())


_ELEMENT = pa.struct({**_strings("id", "label", "text"), "box": pa.list_(pa.float64()), "image": pa.binary()})
_FAULT = pa.struct({**_strings("kind", "reason"), "elements": pa.list_(pa.int32())})
_VERDICT = {"qualified": pa.bool_(), "faults": pa.list_(_FAULT)}
_ANSWER = pa.struct(
    {**_strings("item", "person", "stage"), "revision": pa.int32(), **_VERDICT}
    | {"seconds": pa.float64(), "self_checked": pa.bool_()}
)
_SAMPLE = {
    **_strings("id", "source", "origin", "split", "domain", "task"),
    "width": pa.float64(),
    "height": pa.float64(),
    "image": pa.binary(),
    "saliency": pa.binary(),
    **_strings("image_method", "saliency_method"),
    "elements": pa.list_(_ELEMENT),
    "keys": pa.list_(pa.string()),
}
_CANDIDATE = {**_SAMPLE, "sample_id": pa.string(), "temperature": pa.float64(), "rendering": pa.binary()}
_BOXES = pa.field("boxes", pa.list_(pa.list_(pa.float64())))
_OPTIONAL = (_BOXES, pa.field("agreement", pa.float64()), pa.field("design", pa.string()))
_OPTIONAL_INSIDE = {"elements": pa.field("role", pa.string()), "answers": _BOXES}

SAMPLES = Table(Sample, _SAMPLE)
INGESTED = Table(Ingested, {**_SAMPLE, "verdict": pa.struct({**_strings("id", "credit"), "qualified": pa.bool_()})})
CANDIDATES = Table(Candidate, _CANDIDATE)
LABELS = Table(
    Label, {**_CANDIDATE, **_strings("label_source", "batch", "credit"), **_VERDICT, "answers": pa.list_(_ANSWER)}
)
REASONING = Table(Reasoning, _strings("id", "writer", "glimpse", "spatial", "aesthetic", "holistic"))
REJECTS = Table(Reject, _strings("file", "record", "reason", "detail"))
