"""A brief for each row of a CSV feed, from a template whose texts and paths name the feed's columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from layoutloop.errors import UserError
from layoutloop.layout.csv_files import EXTRA, Row, column_name, csv_rows
from layoutloop.layout.files import file_records
from layoutloop.layout.records import picture_path

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")
_PATHS = ("image", "saliency")
_FILLED = ("text", *_PATHS)


@dataclass(frozen=True)
class Feed:
    path: Path
    template_path: Path
    template: dict[str, Any]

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

    @property
    def _columns(self) -> list[str]:
        parts = (self.template["canvas"], *self.template.get("elements", ()))
        return _named_in([self.template.get("id"), *(part.get(key) for part in parts for key in _FILLED)])

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        """Each brief with its place. A bad row gives its error instead, so that a caller may go on."""
        if not (columns := self._columns):
            raise UserError(f"{self.template_path} names no column; write one in braces, as in {{name}}")
        for number, (line, row) in enumerate(csv_rows(self.path, columns, f"those that {self.template_path} names"), 1):
            if missing := [name for name in columns if name not in row]:
                known = ", ".join(filter(None, row))
                raise UserError(
                    f"{self.path} has no column '{missing[0]}', which {self.template_path} names; it has {known}"
                )
            place = f"{self.path}, line {line}"
            try:
                yield place, self._brief(row, number)
            except UserError as error:
                yield place, UserError(f"{place}: {error}")

    def _brief(self, row: Row, number: int) -> dict[str, Any]:
        """An optional element with an empty cell is left out, with its relations and its button."""
        if row.get(EXTRA):
            raise UserError("it has more cells than the header; put a cell that holds a comma in double quotes")
        name = str(self.template.get("id") or "poster")
        name = _filled(name, row) if _named_in([name]) else row.get("id") or f"{name}-{number}"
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
            gone += [one for one in elements if one.get("id") in plates and not (one.keys() & _FILLED)]
            relations = [one for one in relations if not _names_any(one, gone)]
        return self.template | {
            "id": name,
            "canvas": self._part(self.template["canvas"], row),
            "elements": [self._part(one, row) for one in elements if one not in gone],
            "relations": relations,
        }

    def _part(self, part: dict[str, Any], row: Row) -> dict[str, Any]:
        """A path that begins with a column starts at the feed's folder, and any other at the template's."""
        if empty := _empty(part, row):
            raise UserError(f"the column '{empty[0]}' is empty; fill it in, or make its element optional")
        filled: dict[str, Any] = {key: _filled(part[key], row) for key in _FILLED if isinstance(part.get(key), str)}
        for key in filled.keys() & _PATHS:
            filled[key] = picture_path(
                (self.path if part[key].startswith("{") else self.template_path).parent, filled[key]
            )
        return part | filled


def _ends(relation: dict[str, Any]) -> list[Any]:
    return [relation[key] for key in ("subject", "object") if relation.get(key) is not None]


def _names_any(relation: dict[str, Any], elements: list[dict[str, Any]]) -> bool:
    return any(one.get("id") in _ends(relation) for one in elements)


def _named_in(values: list[Any]) -> list[str]:
    names = (name for value in values if isinstance(value, str) for name in _FIELD.findall(value))
    return list(dict.fromkeys(map(column_name, filter(None, names))))


def _empty(part: dict[str, Any], row: Row) -> list[str]:
    return [name for name in _named_in([part.get(key) for key in _FILLED]) if not row[name]]


def _filled(text: str, row: Row) -> str:
    """In one pass, so that braces in a cell stay text."""
    return _FIELD.sub(lambda found: row[column_name(found[1])] if found[1] else found[0][0], text)
