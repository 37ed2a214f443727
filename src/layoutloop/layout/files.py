"""Reads layouts from .json files (one record or a list) and .jsonl files (one record a line)."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from layoutloop.errors import UserError, explain
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import Layout


def read_layouts(path: Path) -> list[Layout]:
    """A record without an `id` is named by its number, from 1."""
    layouts = []
    for number, (place, record) in enumerate(_records(path), start=1):
        if isinstance(record, dict) and record.get("id") is not None:
            place += f" (id {record['id']!r})"
        try:
            layout = Layout.model_validate(record, context={"folder": path.parent})
            for picture in filter(None, (layout.canvas.image, layout.canvas.saliency)):
                picture_size(picture)  # a missing picture is reported here, where its record is known
        except ValidationError as error:
            raise UserError(f"{path}, {place}: {explain(error)}") from error
        except UserError as error:
            raise UserError(f"{path}, {place}: {error}") from error
        layouts.append(layout if layout.id is not None else layout.model_copy(update={"id": str(number)}))
    if not layouts:
        raise UserError(f"{path} holds no layout; write at least one record with a canvas and elements")
    return layouts


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    suffix = path.suffix.lower()
    if suffix not in (".json", ".jsonl"):
        raise UserError(f"{path}: layouts are read from .json and .jsonl files; give one of those")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    if suffix == ".jsonl":
        for number, line in enumerate(text.split("\n"), start=1):
            if line.strip():
                yield f"line {number}", _parse(line, path, number, "write one JSON record a line")
    else:
        parsed = _parse(text, path, 1, "write one JSON record or a list of them, or name the file .jsonl")
        for number, record in enumerate(parsed if isinstance(parsed, list) else [parsed], start=1):
            yield f"record {number}", record


def _parse(text: str, path: Path, first_line: int, cure: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise UserError(f"{path}, line {line}, column {error.colno}: {error.msg}; {cure}") from error
    except RecursionError as error:
        raise UserError(f"{path}, line {first_line}: brackets are nested too deeply; {cure}") from error
