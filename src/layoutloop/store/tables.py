"""Tables: folders of Parquet shards, with their pictures inside and a format version."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from itertools import count, islice
from pathlib import Path
from typing import Any, Generic, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from layoutloop.errors import UserError
from layoutloop.layout.pictures import Picture
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Answer, Candidate, Fault, Label, Reasoning, Reject, Sample
from layoutloop.store.atomic import FORMAT_VERSION, replacing_folder, require_known_format

Row = TypeVar("Row", Sample, Candidate, Label, Reasoning, Reject)

_SHARD_ROWS = 8192
_VERSION_KEY = b"layoutloop.format"


@dataclass(frozen=True)
class Table(Generic[Row]):
    row_type: type[Row]
    columns: dict[str, pa.DataType]

    def write(self, folder: Path, rows: Iterable[Row]) -> int:
        """Replaces `folder`, holding one shard in memory at a time. Returns the number of rows."""
        schema = pa.schema(self.columns, metadata={_VERSION_KEY: str(FORMAT_VERSION)})
        remaining, written = iter(rows), 0
        with replacing_folder(folder) as partial:
            for number in count():
                shard = [_flatten(row) for row in islice(remaining, _SHARD_ROWS)]
                if shard or number == 0:
                    table = pa.Table.from_pylist(shard, schema)
                    pq.write_table(table, partial / f"{number:05d}.parquet", compression="zstd")
                written += len(shard)
                if len(shard) < _SHARD_ROWS:
                    break
        return written

    def read(self, folder: Path, **equal: str) -> Iterator[Row]:
        """The rows in order; with keywords, only those whose columns have these values."""
        for shard in read_shards(folder):
            for column, value in equal.items():
                shard = shard.filter(pc.field(column) == value)
            for columns in shard.to_pylist():
                yield self.row_type(**_nest(columns))


def read_shards(folder: Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    paths = sorted(folder.glob("*.parquet"))
    if not paths:
        raise UserError(f"{folder} holds no table; make it with `layoutloop run`, or fetch it with `dvc pull`")
    for path in paths:
        shard = pq.ParquetFile(path)
        require_known_format(int(shard.schema_arrow.metadata[_VERSION_KEY]), path)
        yield shard.read(columns)


def distinct(folder: Path, column: str) -> set[str]:
    return {value for shard in read_shards(folder, [column]) for value in shard[column].unique().to_pylist()}


def _embedded(picture: Picture | None) -> bytes | None:
    return picture.read_bytes() if isinstance(picture, Path) else picture


def _flatten(row: Any) -> dict[str, Any]:
    columns = {field.name: getattr(row, field.name) for field in fields(row)}
    if (layout := columns.pop("layout", None)) is not None:
        canvas = layout.canvas
        columns |= {"domain": layout.domain, "task": layout.task, "width": canvas.width, "height": canvas.height}
        columns |= {"image": _embedded(canvas.image), "saliency": _embedded(canvas.saliency)}
        columns["elements"] = [
            {"id": item.id, "label": item.label, "box": item.box, "text": item.text, "image": _embedded(item.image)}
            for item in layout.elements
        ]
    for name in columns.keys() & {"faults", "answers"}:
        columns[name] = [asdict(entry) for entry in columns[name]]
    return columns


def _nest(columns: dict[str, Any]) -> dict[str, Any]:
    if "elements" in columns:
        del columns["task"]
        canvas = {name: columns.pop(name) for name in ("width", "height", "image", "saliency")}
        domain, elements = columns.pop("domain"), columns.pop("elements")
        columns["layout"] = Layout(id=columns["id"], domain=domain, canvas=canvas, elements=elements)
    if "faults" in columns:
        columns["faults"] = tuple(Fault(f["kind"], tuple(f["elements"]), f["reason"]) for f in columns["faults"])
    if "answers" in columns:
        columns["answers"] = tuple(Answer(**_nest(answer)) for answer in columns["answers"])
    return columns


def _strings(*names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, pa.string())


_ELEMENT = pa.struct({**_strings("id", "label", "text"), "box": pa.list_(pa.float64()), "image": pa.binary()})
_FAULT = pa.struct({**_strings("kind", "reason"), "elements": pa.list_(pa.int32())})
_VERDICT = {"qualified": pa.bool_(), "faults": pa.list_(_FAULT)}
_ANSWER = pa.struct({**_strings("item", "person", "stage"), "revision": pa.int32(), **_VERDICT})
_SAMPLE = {
    **_strings("id", "source", "origin", "split", "domain", "task"),
    "width": pa.float64(),
    "height": pa.float64(),
    "image": pa.binary(),
    "saliency": pa.binary(),
    "elements": pa.list_(_ELEMENT),
}
_CANDIDATE = {**_SAMPLE, "sample_id": pa.string(), "temperature": pa.float64(), "rendering": pa.binary()}

SAMPLES = Table(Sample, _SAMPLE)
CANDIDATES = Table(Candidate, _CANDIDATE)
LABELS = Table(Label, {**_CANDIDATE, **_strings("label_source", "batch"), **_VERDICT, "answers": pa.list_(_ANSWER)})
REASONING = Table(Reasoning, _strings("id", "writer", "glimpse", "spatial", "aesthetic", "holistic"))
REJECTS = Table(Reject, _strings("file", "record", "reason"))
