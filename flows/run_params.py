"""A run's number, its params, and how they differ from those of the last finished run."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten
from typing import Any

from layoutloop.errors import UserError
from layoutloop.params.section import read_params
from layoutloop.report.markdown import as_table, as_text
from layoutloop.report.runs import flattened
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json

UNSET = "unset"
_NAMED_CHANGES, _NAME_LENGTH = 2, 80


@dataclass(frozen=True)
class RunParams:
    """Values are JSON, by their dotted keys. `earlier` is empty until a run has finished."""

    number: int
    values: dict[str, str]
    earlier: dict[str, str]

    @property
    def changes(self) -> dict[str, tuple[str, str]]:
        if not (self.values and self.earlier):
            return {}
        pairs = {key: (self.earlier.get(key, UNSET), self.values.get(key, UNSET)) for key in self.values | self.earlier}
        return {key: (before, now) for key, (before, now) in pairs.items() if before != now}

    @property
    def name(self) -> str:
        named = [f"{key}={now}" for key, (_, now) in self.changes.items()]
        more = f" and {len(named) - _NAMED_CHANGES} more" if len(named) > _NAMED_CHANGES else ""
        words = shorten(", ".join(named[:_NAMED_CHANGES]), _NAME_LENGTH, placeholder="…") + more
        return f"#{self.number} {words or self._without_changes}"

    @property
    def _without_changes(self) -> str:
        if not self.values:
            return "unreadable params"
        return "same params" if self.earlier else "first params"

    def lines(self) -> list[str]:
        return [f"{key} changed from {before} to {now}" for key, (before, now) in self.changes.items()]

    def markdown(self) -> str:
        changed = [{"param": key, "last run": before, "this run": now} for key, (before, now) in self.changes.items()]
        parts = [
            "## Changes since the last run\n",
            as_table(changed) if changed else as_text(self._without_changes),
        ]
        if self.values:
            rows = [{"param": key, "value": value} for key, value in self.values.items()]
            parts += ["\n## All params\n", as_table(rows)]
        return "\n".join(parts)


def _values(workspace: Path) -> dict[str, str]:
    with suppress(UserError):
        values = flattened(read_params(workspace / paths.PARAMS))
        return {key: json.dumps(value, ensure_ascii=False, default=str) for key, value in values.items()}
    return {}


def _last(workspace: Path) -> dict[str, Any]:
    return read_json(file) if (file := workspace / paths.LAST_RUN).exists() else {"number": 0, "params": {}}


def next_run(workspace: Path) -> RunParams:
    """Call it while holding the workspace."""
    last = _last(workspace)
    write_json(workspace / paths.LAST_RUN, last | {"number": last["number"] + 1})
    return RunParams(last["number"] + 1, _values(workspace), last["params"])


def note_finished(workspace: Path) -> None:
    """Later runs are compared with the params as they are now, as their reports are with this one's."""
    write_json(workspace / paths.LAST_RUN, _last(workspace) | {"params": _values(workspace)})
