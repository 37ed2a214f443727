"""Artifacts appear whole or not at all, and replace no file that someone else put there."""

import filecmp
import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

from layoutloop.errors import UserError
from layoutloop.store import paths

FORMAT_VERSION = 1


def require_known_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise UserError(f"{path} has format {version}, but this layoutloop reads up to {FORMAT_VERSION}; upgrade it")


def set_aside(workspace: Path, files: Sequence[Path], *, as_copies: bool = False) -> None:
    """Keeps files that are about to be cleared, each under its own path in data/set_aside."""
    for file in files:
        first = workspace / paths.SET_ASIDE / file.relative_to(file.anchor)
        places = chain([first], (first.with_stem(f"{first.stem}.{number}") for number in count(2)))
        place = next(one for one in places if not one.exists() or filecmp.cmp(one, workspace / file, shallow=False))
        place.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copy2 if as_copies else shutil.move)(workspace / file, place)
    if files:
        which = f"{files[0]} is" if len(files) == 1 else f"{files[0]} and {len(files) - 1} more are"
        print(f"warning: {which} not as a stage left it, and now kept in {paths.SET_ASIDE}", file=sys.stderr)


@contextmanager
def replacing_folder(folder: Path, ours: str = paths.SHARDS) -> Iterator[Path]:
    """Yields an empty folder, which takes the place of `folder` only if the block succeeds.

    An earlier file goes if a new one has its name, or if its name matches `ours`. Any other is set aside.
    """
    partial, old = (folder.with_name(folder.name + suffix) for suffix in (".partial", ".old.partial"))
    for leftover in (partial, old):
        shutil.rmtree(leftover, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        earlier = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
        strays = [
            name for name in earlier if not (name.match(ours) or paths.is_litter(name) or (partial / name).exists())
        ]
        set_aside(Path(), [folder / name for name in strays])
        if folder.exists():  # a kill while it is being deleted would leave some of its files, looking whole
            folder.rename(old)
        partial.rename(folder)
    finally:
        for leftover in (partial, old):
            shutil.rmtree(leftover, ignore_errors=True)


def write_bytes(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))
