"""A brief for each row of a CSV feed, from a template whose texts and paths name the feed's columns."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from layoutloop.errors import UserError
from layoutloop.feeds.cells import amount, checked, picture_name, plain_text, price
from layoutloop.layout.csv_files import EXTRA, Row, column_name, rows_or_errors
from layoutloop.layout.data_uris import is_data_uri
from layoutloop.layout.files import address_in, file_records
from layoutloop.layout.records import picture_path

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]+?)(\|\s*amount\s*)?\}")
# The keys that may name a column, and how each reads its cell.
_FILLED: dict[str, Callable[[str], str]] = {"text": plain_text, "image": picture_name, "saliency": picture_name}


class BadRow(UserError):
    """`id` is that of the poster which the row would have given, if it is known."""

    def __init__(self, message: str, id: str | None = None) -> None:
        super().__init__(message)
        self.id = id


@dataclass(frozen=True)
class Feed:
    path: Path
    template_path: Path
    template: dict[str, Any]
    is_ad: bool = False

    @classmethod
    def load(cls, path: Path, template_path: Path) -> "Feed":
        records = [record for _, record in file_records(template_path)]
        if records and isinstance(records[0], UserError):
            raise records[0]
        template = records[0] if len(records) == 1 and isinstance(records[0], dict) else {}
        elements = template.get("elements", [])
        if not isinstance(elements, list) or not all(
            isinstance(one, dict) for one in (template.get("canvas"), *elements)
        ):
            raise UserError(f"{template_path}: a template is one brief, with a canvas and a list of elements")
        return cls(path, template_path, template)

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        """Each brief with its place. A bad row gives its error instead, so that a caller may go on."""
        parts, pattern = (self.template["canvas"], *self.template.get("elements", ())), self.template.get("id")
        if not (columns := columns_in([pattern, *(part.get(key) for part in parts for key in _FILLED)])):
            raise UserError(f"{self.template_path} names no column; write one in braces, as in {{name}}")
        also = () if columns_in([pattern]) else ("id",)
        rows = rows_or_errors(self.path, columns, also, f"those that {self.template_path} names")
        for number, (line, row) in enumerate(rows, 1):
            place, name = f"{self.path}, line {line}", None
            if isinstance(row, dict) and (missing := [one for one in columns if one not in row]):
                known = ", ".join(filter(None, row))
                raise UserError(
                    f"{self.path} has no column '{missing[0]}', which {self.template_path} names; it has {known}"
                )
            try:
                if isinstance(row, UserError):
                    raise row
                name = self._id(row, number)
                yield place, self._brief(row, name)
            except UserError as error:
                yield place, BadRow(f"{place}: {error}", name)

    def _id(self, row: Row, number: int) -> str:
        pattern = str(self.template.get("id") or "poster")
        if not columns_in([pattern]):
            return _filled("{id}", row, checked) if row.get("id") else f"{pattern}-{number}"
        if not (name := _filled(pattern, row, checked)):
            raise UserError(f"the column '{columns_in([pattern])[0]}' is empty; fill it in, since it names the poster")
        return name

    def _brief(self, row: Row, name: str) -> dict[str, Any]:
        """An optional element with an empty cell is left out, with its relations and its button."""
        if row.get(EXTRA):
            raise UserError("it has more cells than the header; put a cell that holds a comma in double quotes")
        elements = self.template.get("elements", [])
        gone = [one for one in elements if one.get("optional") and _empty(one, row)]
        relations = self.template.get("relations", [])
        if isinstance(relations, list) and all(isinstance(one, dict) for one in relations):
            plates = [
                name
                for one in relations
                if one.get("relation") == "overlaps" and _names_any(one, gone)
                for name in _ends(one)
            ]
            gone += [one for one in elements if one.get("id") in plates and not (one.keys() & _FILLED.keys())]
            relations = [one for one in relations if not _names_any(one, gone)]
        return self.template | {
            "id": name,
            "canvas": self._part(self.template["canvas"], row),
            "elements": [self._part(one, row) for one in elements if one not in gone],
            "relations": relations,
            **({"left_out": [one["id"] for one in gone]} if self.is_ad else {}),
        }

    def _part(self, part: dict[str, Any], row: Row) -> dict[str, Any]:
        """A path that begins with a column starts at the feed's folder, and any other at the template's."""
        if empty := _empty(part, row):
            cure = "since a poster needs it" if self.is_ad else "or make its element optional"
            raise UserError(f"the column '{empty[0]}' is empty; fill it in, {cure}")
        for name in columns_in([part.get("text")]) if part.get("role") == "price" else ():
            _cell(row, name, price)
        filled: dict[str, Any] = {
            key: _filled(part[key], row, read) for key, read in _FILLED.items() if isinstance(part.get(key), str)
        }
        for key in filled.keys() - {"text"}:
            if not address_in(filled[key]) and not is_data_uri(filled[key]):
                folder = (self.path if part[key].startswith("{") else self.template_path).parent
                filled[key] = picture_path(folder, filled[key])
        return part | filled


def _ends(relation: dict[str, Any]) -> list[Any]:
    return [relation[key] for key in ("subject", "object") if relation.get(key) is not None]


def _names_any(relation: dict[str, Any], elements: list[dict[str, Any]]) -> bool:
    return any(one.get("id") in _ends(relation) for one in elements)


def columns_in(values: list[Any]) -> list[str]:
    names = (name for value in values if isinstance(value, str) for name, _ in _FIELD.findall(value))
    return list(dict.fromkeys(map(column_name, filter(None, names))))


def _empty(part: dict[str, Any], row: Row) -> list[str]:
    """A cell of tags alone is empty too."""
    named = ((name, read) for key, read in _FILLED.items() for name in columns_in([part.get(key)]))
    return [name for name, read in named if not _cell(row, name, read)]


def _cell(row: Row, name: str, read: Callable[[str], str]) -> str:
    try:
        return read(row[name])
    except UserError as error:
        raise UserError(f"the column '{name}' {error}") from error


def _filled(text: str, row: Row, read: Callable[[str], str]) -> str:
    """In one pass, so that braces in a cell stay text."""
    return _FIELD.sub(
        lambda found: _cell(row, column_name(found[1]), amount if found[2] else read) if found[1] else found[0][0], text
    )
