"""A training's examples, on disk. Its processes each build a share of them, and a resumed training builds none."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from layoutloop.store.paths import LOCAL_STATE
from layoutloop.training.runtime import Runtime

Arrays = dict[str, np.ndarray]

_ROWS_A_FILE = 2048


class StoredExamples(Sequence[Arrays]):
    """`build` makes the example of a row, and `length_of` gives its entry in `lengths`."""

    def __init__(
        self,
        name: str,
        count: int,
        build: Callable[[int], Arrays],
        length_of: Callable[[Arrays], Any],
        runtime: Runtime,
    ) -> None:
        is_shared = runtime.examples is not None
        if runtime.examples is None:
            self._temporary = TemporaryDirectory(dir=LOCAL_STATE if LOCAL_STATE.is_dir() else None)
        self._folder = (runtime.examples or Path(self._temporary.name)).absolute() / name
        self._folder.mkdir(parents=True, exist_ok=True)
        firsts = range(0, count, _ROWS_A_FILE)
        for first in firsts[runtime.rank :: runtime.processes] if is_shared else firsts:
            if not self._path(first, ".npy").exists():
                self._write(range(first, min(first + _ROWS_A_FILE, count)), build, length_of)
        runtime.wait_for_all()
        index = np.concatenate([np.load(self._path(first, ".npy")) for first in firsts])
        self._spans, self.lengths = index[:, :2], index[:, 2:]

    def _path(self, row: int, suffix: str) -> Path:
        return self._folder / f"{row // _ROWS_A_FILE}{suffix}"

    def _write(self, rows: range, build: Callable[[int], Arrays], length_of: Callable[[Arrays], Any]) -> None:
        """The index comes last, and so says that the file is whole."""
        index = []
        with self._path(rows[0], ".bin").open("wb") as file:
            for example in map(build, rows):
                packed = save({name: np.ascontiguousarray(array) for name, array in example.items()})
                index.append([file.tell(), file.write(packed), *np.atleast_1d(length_of(example))])
            file.flush()
            os.fsync(file.fileno())
        np.save(partial := self._path(rows[0], ".partial.npy"), np.array(index, dtype=np.int64))
        partial.replace(self._path(rows[0], ".npy"))

    def __len__(self) -> int:
        return len(self._spans)

    def __getitem__(self, row: Any) -> Any:
        """It opens the file each time, so that loader workers share no position in it."""
        start, size = self._spans[row].tolist()
        with self._path(row, ".bin").open("rb", buffering=0) as file:
            file.seek(start)
            return load(file.read(size))
