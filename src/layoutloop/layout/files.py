"""Reads briefs and layouts from .json files (one record or a list) and .jsonl files (one record a line)."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from layoutloop.errors import UserError, explain
from layoutloop.layout.data_uris import is_data_uri
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import Brief, Layout, picture_path
from layoutloop.layout.text_files import numbered_lines, open_text

# Beside a judged layout. Only `labels import` reads them.
VERDICT_KEY, FAULTS_KEY, GROUP_KEY = "qualified", "faults", "group"

# With one slash too, as an address has once it was taken for a path.
_ADDRESS = re.compile(r"(https?):/+(.*)", re.IGNORECASE | re.DOTALL)

Kind = TypeVar("Kind", Brief, Layout)
Fetch = Callable[[str], bytes]


def read_layouts(path: Path) -> list[Layout]:
    records = enumerate(file_records(path), start=1)
    layouts = [
        record_as(Layout, record, f"{path}, {place}", path.parent, number) for number, (place, record) in records
    ]
    if not layouts:
        raise UserError(f"{path} holds no layout; write at least one record with a canvas and elements")
    return layouts


def record_as(kind: type[Kind], record: Any, place: str, folder: Path, number: int, fetch: Fetch | None = None) -> Kind:
    """A record without an `id` is named by its number. `fetch` downloads the pictures that it gives as addresses."""
    if isinstance(record, UserError):
        raise record
    if isinstance(record, dict) and place:
        for key in (VERDICT_KEY, FAULTS_KEY, GROUP_KEY) if kind is Layout else (VERDICT_KEY,):
            record.pop(key, None)
        place += "" if record.get("id") is None else f" (id {record['id']!r})"
    try:
        for part, key in _picture_fields(record):
            if address := address_in(part[key]):
                if fetch is None:
                    raise UserError(f"the picture {address} is an address; only `generate --fetch` downloads those")
                part[key] = fetch(address)
        parsed = kind.model_validate(record, context={"folder": folder})
        for picture in parsed.pictures:
            picture_size(picture)  # a missing picture is reported here, where its record is known
    except (ValidationError, UserError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise UserError(f"{place}: {cause}" if place else cause) from error
    return parsed if parsed.id is not None else parsed.model_copy(update={"id": str(number)})


def address_in(value: object) -> str | None:
    found = _ADDRESS.fullmatch(str(value).strip()) if isinstance(value, str | Path) else None
    return f"{found[1].lower()}://{found[2]}" if found else None


def pictures_named(record: Any, folder: Path) -> Iterator[Path]:
    for value in (part[key] for part, key in _picture_fields(record)):
        if "\0" not in str(value) and not is_data_uri(value) and not address_in(value):
            yield picture_path(folder, value)


def _picture_fields(record: Any) -> list[tuple[dict[str, Any], str]]:
    """Even of a record that is not sound."""
    if not isinstance(record, dict):
        return []
    elements = record.get("elements")
    parts = [
        one
        for one in (record.get("canvas"), *(elements if isinstance(elements, list) else ()))
        if isinstance(one, dict)
    ]
    return [(part, key) for part in parts for key in ("image", "saliency") if isinstance(part.get(key), str | Path)]


def file_records(path: Path, size: int | None = None) -> Iterator[tuple[str, Any]]:
    """Each record with its place. A line that is no JSON gives its error instead, so that a caller may go on."""
    suffix = path.suffix.lower()
    if suffix not in (".json", ".jsonl"):
        raise UserError(f"{path}: layouts are read from .json and .jsonl files; give one of those")
    if suffix == ".jsonl":
        for number, line in numbered_lines(path, size):
            yield f"line {number}", _parse(line.rstrip(), path, number, "write one JSON record a line")
        return
    with open_text(path, size) as file:
        parsed = _parse(file.read(), path, 1, "write one JSON record or a list of them, or name the file .jsonl")
    if isinstance(parsed, UserError):
        raise parsed
    for number, record in enumerate(parsed if isinstance(parsed, list) else [parsed], start=1):
        yield f"record {number}", record


def _parse(text: str, path: Path, first_line: int, cure: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        return UserError(f"{path}, line {first_line + error.lineno - 1}, column {error.colno}: {error.msg}; {cure}")
    except (RecursionError, ValueError):
        return UserError(f"{path}, line {first_line}: brackets are nested too deeply, or a number is too long; {cure}")
