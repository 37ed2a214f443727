"""Markdown in which users' text stays text."""

import re
from collections.abc import Mapping, Sequence

from layoutloop.report.pages import cell_text

# With `:`, `@` and the dot after `www`, no address becomes a link.
_ACTIVE = re.compile(r"[\\`*_\[\]<>&|~!#$@]|:(?=//)|(?<=www)\.")


def as_text(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", " ".join(text.split()))


def as_code_block(text: str) -> str:
    """Indented, since the text could close a fence."""
    return "".join(f"    {line}".rstrip() + "\n" for line in text.splitlines())


def as_table(rows: Sequence[Mapping[str, object]]) -> str:
    """The first row's keys are the columns."""
    lines = [[key.replace("_", " ") for key in rows[0]], ["---"] * len(rows[0])]
    lines += [[as_text(cell_text(row.get(key))) for key in rows[0]] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
