"""Streams the rows of Parquet files as Hugging Face's `datasets` writes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from layoutloop.datasets.readers.raw import picture_path
from layoutloop.errors import UserError
from layoutloop.layout.pictures import Picture

_ROWS_AT_ONCE = 64

Row = dict[str, Any]


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"{path} is not a whole Parquet file ({cause}); download it again") from error


def rows_of(file: pq.ParquetFile, columns: list[str]) -> Iterator[Row]:
    """Only those of `columns` that the file has are read."""
    present = [name for name in columns if name in file.schema_arrow.names]
    for batch in file.iter_batches(_ROWS_AT_ONCE, columns=present):
        yield from batch.to_pylist()


def entries(value: Any) -> list[Row]:
    """A list of structs, or a struct of parallel lists, as a list of dicts."""
    if not isinstance(value, dict):
        return value or []
    columns = {name: entries(cell) for name, cell in value.items() if isinstance(cell, list | dict)}
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def picture_in(cell: Any, folder: Path) -> Picture | None:
    """A picture is its bytes, or a struct of `bytes` and `path`."""
    if isinstance(cell, dict):
        cell = cell.get("bytes") or cell.get("path")
    return folder / picture_path(cell) if isinstance(cell, str) else cell
