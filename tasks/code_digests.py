"""Which code made an output. No stage reruns for it: it only lets `status` tell someone who is editing a stage."""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import layoutloop
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json

_PACKAGE = Path(layoutloop.__file__).parent
_COMMENT_OR_BLANK = re.compile(rb"^ *(#.*)?(\n|\Z)", re.MULTILINE)


@cache
def code_digest() -> str:
    """Of all the package's modules, without their comment lines."""
    files = [Path(folder, name) for folder, _, names in os.walk(_PACKAGE, followlinks=True) for name in names]
    code = (_COMMENT_OR_BLANK.sub(b"", file.read_bytes()) for file in sorted(files) if file.suffix == ".py")
    return hashlib.sha256(b"".join(code)).hexdigest()[:24]


def _size(workspace: Path, outputs: Iterable[Path]) -> str:
    """Tells apart the outputs that a checkout or DVC's cache may bring back, without reading them."""
    files = (file for output in outputs for file in (workspace / output, *(workspace / output).rglob("*")))
    return str(sum(file.stat().st_size for file in files if file.is_file() and not paths.is_litter(Path(file.name))))


def _noted(workspace: Path, stage: str) -> dict[str, str]:
    path = workspace / paths.CODE_DIGESTS / f"{stage}.json"
    return read_json(path) if path.exists() else {}


def note_code(stage: str, outputs: Iterable[Path], digest: str) -> None:
    write_json(paths.CODE_DIGESTS / f"{stage}.json", _noted(Path(), stage) | {_size(Path(), outputs): digest})


def noted_code(workspace: Path, stage: str, outputs: Iterable[Path]) -> str | None:
    """None if they were not made in this clone."""
    return _noted(workspace, stage).get(_size(workspace, outputs))
