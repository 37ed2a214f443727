"""Collections that live on disk, so that memory does not grow with a table."""

import pickle
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from layoutloop.store.paths import LOCAL_STATE

Item = TypeVar("Item")


class Spool(Sequence[Item]):
    """Its file has no name, and goes with the process: nothing is unpickled that this process did not pickle."""

    def __init__(self, items: Iterable[Item]) -> None:
        # In a workspace it stays off the system's temporary folder, which may be memory.
        self._file = tempfile.TemporaryFile(dir=LOCAL_STATE if LOCAL_STATE.is_dir() else None)  # noqa: SIM115
        self._starts = array("q")
        for item in items:
            self._starts.append(self._file.tell())
            pickle.dump(item, self._file)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self[place] for place in range(len(self))[row]]
        self._file.seek(self._starts[row])
        return pickle.load(self._file)

    def __del__(self) -> None:
        self._file.close()


class SpooledMapping(Mapping[str, Item]):
    """Only its keys are in memory."""

    def __init__(self, entries: Iterable[tuple[str, Item]]) -> None:
        self._entries = Spool(entries)
        self._rows = {key: row for row, (key, _) in enumerate(self._entries)}

    def __getitem__(self, key: str) -> Item:
        return self._entries[self._rows[key]][1]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)
