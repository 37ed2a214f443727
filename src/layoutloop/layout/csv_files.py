"""Reads a CSV as a spreadsheet saves it: with commas, semicolons or tabs, and perhaps a title above its header."""

import csv
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.layout.text_files import LONGEST_RECORD, open_text

# The key of whatever a row holds beyond its header's last column.
EXTRA = ""

_MOST_TITLE_LINES, _MOST_HEADER_LINES = 20, 200
_STRAY_QUOTE = 'a quote opens a cell and does not close it; remove it, or write the cell as in """Best"" mill"'
_JOINED = "a quoted cell joins {} lines that look like rows; remove its opening quote, or its line breaks"

Row = dict[str, str]

csv.field_size_limit(LONGEST_RECORD)  # a shop's description can hold whole pictures


def csv_rows(path: Path, signs: Collection[str], used: Collection[str], needs: str) -> Iterator[tuple[int, Row]]:
    """As `rows_or_errors`, but a malformed row stops it."""
    for line, row in rows_or_errors(path, signs, used, needs):
        if isinstance(row, UserError):
            raise UserError(f"{path}, line {line}: {row}")
        yield line, row


def rows_or_errors(
    path: Path, signs: Collection[str], used: Collection[str], needs: str
) -> Iterator[tuple[int, Row | UserError]]:
    """Each row with its first line. The header has a column in `signs`; `needs` says what it lacks otherwise.

    `used` are the other columns that the caller reads. Any column that it does not read may be repeated.
    """
    with open_text(path) as file:
        start, wanted = list(islice(file, _MOST_TITLE_LINES + _MOST_HEADER_LINES)), {*signs, *used}
        headers = [one for one in _possible_headers(start) if set(signs) & set(one[2])]
        if not headers:
            raise UserError(f"{path} has no header with the column {' or '.join(signs)}; it needs {needs}")
        header_end, delimiter, header = max(headers, key=lambda one: len(wanted & set(one[2])))
        if repeated := [name for name in header if name in wanted and header.count(name) > 1]:
            raise UserError(f"{path}, line {header_end}: two columns are named '{repeated[0]}'; rename one")
        # Some programs end every row with a comma. In one row alone, that is what an unquoted $1,299 leaves.
        first = (cells for _, cells in _records(start[header_end:], iter(()), delimiter, len(header)))
        widest = max(len(header), min((len(one) for one in first if isinstance(one, list) and any(one)), default=0))
        for number, cells in _records(start[header_end:], file, delimiter, len(header)):
            if isinstance(cells, UserError):
                yield header_end + number, cells
            elif any(cells) and list(map(column_name, cells)) != header:
                row = {name: cell for name, cell in zip(header, cells + [""] * len(header), strict=False) if name}
                is_shifted = any(cells[len(header) :]) or (delimiter == "," and len(cells) > widest)
                extra = {EXTRA: delimiter.join(["", *cells[len(header) :]])} if is_shifted else {}
                yield header_end + number, row | extra


def column_name(cell: str) -> str:
    return "_".join(unicodedata.normalize("NFC", cell).strip('\ufeff" \t').lower().split())


def _possible_headers(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each with its last line and its delimiter. They are parsed apart, so that a quote in a title hides none."""
    for first in range(min(len(lines), _MOST_TITLE_LINES + 1)):
        for delimiter in ",;\t":
            try:
                cells, count = _parsed(lines[first:], delimiter)
            except csv.Error:
                cells, count = _literal(lines[first]) if delimiter == "\t" else [], 1
            yield first + count, delimiter, list(map(column_name, cells))


def _records(
    ahead: list[str], file: Iterator[str], delimiter: str, width: int
) -> Iterator[tuple[int, list[str] | UserError]]:
    """After a quote that is never closed, it goes on at the next line."""

    def lines() -> Iterator[str]:
        yield from ahead
        for line in file:
            ahead.append(line)
            yield line

    number = 1
    while first := next(lines(), ""):
        cells: list[str] | UserError
        # Shops write tab-separated feeds without any quoting.
        is_literal = delimiter == "\t" and first.count("\t") == width - 1
        try:
            cells, count = _parsed(lines(), delimiter)
            if _joins_cells(cells, ahead[:count], delimiter, width):
                cells, count = (_literal(first), 1) if is_literal else (UserError(_JOINED.format(count)), count)
        except csv.Error as error:
            cells, count = _literal(first) if is_literal else UserError(f"{error}: {_STRAY_QUOTE}"), 1
        yield number, cells
        del ahead[:count]
        number += count


def _parsed(lines: Iterable[str], delimiter: str) -> tuple[list[str], int]:
    """The first record, and how many lines it has."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    return [cell.strip() for cell in next(reader)], reader.line_num


def _literal(line: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter="\t", quoting=csv.QUOTE_NONE))]


def _joins_cells(cells: list[str], lines: list[str], delimiter: str, width: int) -> bool:
    """Whether a later inch mark, say, closed a stray quote. Each of the lines is then a whole row by itself."""
    are_rows = all(line.count(delimiter) == width - 1 for line in lines if line.strip())
    if delimiter == "\t":
        return any("\t" in cell for cell in cells) and (are_rows or len(lines) > 1)
    return are_rows and len(lines) > 1 and width > 1
