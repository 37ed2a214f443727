"""What a sync worked out from files that never change, so that the next one need not read them. It can be deleted."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from layoutloop.store.atomic import read_json, write_text

Value = TypeVar("Value")

# Raise it whenever a value is worked out in another way.
_VERSION = 2


class Cache:
    """Values are JSON. Each is known only for as long as its `inputs` stay the same."""

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._has_changed = path, False
        self._entries: dict[str, tuple[str, Any]] = {}
        with suppress(OSError, ValueError, LookupError, TypeError):
            if path and (content := read_json(path))["version"] == _VERSION:
                self._entries = dict(content["entries"])

    def get(self, name: str, inputs: object = None) -> Any:
        known, value = self._entries.get(name, (None, None))
        return value if known == _digest(inputs) else None

    def put(self, name: str, inputs: object, value: object) -> None:
        self._entries[name], self._has_changed = (_digest(inputs), value), True

    def computed(self, name: str, inputs: object, compute: Callable[[], Value]) -> Value:
        if (value := self.get(name, inputs)) is None:
            self.put(name, inputs, value := compute())
        return value

    def save(self) -> None:
        if self._path and self._has_changed:
            write_text(self._path, json.dumps({"version": _VERSION, "entries": self._entries}))


def stamps(folder: Path) -> list[tuple[str, int, int]]:
    """Stands for the content of a table, as inputs."""
    return [(path.name, (stat := path.stat()).st_size, stat.st_mtime_ns) for path in sorted(folder.iterdir())]


def _digest(inputs: object) -> str:
    return "" if inputs is None else hashlib.sha256(ascii(inputs).encode()).hexdigest()[:32]
