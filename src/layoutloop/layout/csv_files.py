"""Reads a CSV as a spreadsheet saves it: with commas, semicolons or tabs, and perhaps a title above its header."""

import csv
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.layout.text_files import open_text

# The key of whatever a row holds beyond its header's last column.
EXTRA = ""

_MOST_TITLE_LINES = 20

Row = dict[str, str]


def csv_rows(path: Path, signs: Collection[str], needs: str) -> Iterator[tuple[int, Row]]:
    """Each row with its line. The header is the first line that has a column in `signs`; `needs` says what it lacks."""
    with open_text(path) as file:
        header_line, delimiter, header = _header(file, path, signs, needs)
        rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in ([cell.strip() for cell in cells] for cells in rows):
                if any(cells) and _names(cells) != header:
                    row = {name: cell for name, cell in zip(header, cells + [""] * len(header), strict=False) if name}
                    extra = {EXTRA: "".join(cells[len(header) :])} if any(cells[len(header) :]) else {}
                    yield header_line + rows.line_num, row | extra
        except csv.Error as error:
            raise UserError(f"{path}, line {header_line + rows.line_num}: {error}; mend or remove the row") from error


def _header(lines: Iterator[str], path: Path, signs: Collection[str], needs: str) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, _MOST_TITLE_LINES + 1), start=1):
        for delimiter in ",;\t":
            if set(signs) & set(names := _names(line.split(delimiter))):
                if len(set(filter(None, names))) < len(list(filter(None, names))):
                    raise UserError(f"{path}, line {number}: two columns have the same name; rename one")
                return number, delimiter, names
    raise UserError(f"{path} has no header with the column {' or '.join(signs)}; it needs {needs}")


def column_name(cell: str) -> str:
    return cell.strip().strip('"').strip().lower().replace(" ", "_")


def _names(cells: list[str]) -> list[str]:
    return list(map(column_name, cells))
