"""Which code made an output. No stage reruns for it: it only lets `status` tell someone who is editing a stage."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import layoutloop
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json

_PACKAGE = Path(layoutloop.__file__).parent
_IMPORT = re.compile(r"^ *from layoutloop([\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_COMMENT_OR_BLANK = re.compile(r"^ *(#.*)?(\n|\Z)", re.MULTILINE)


@cache
def _code(name: str) -> str:
    """Of a module by its name within the package, or nothing if there is no such module."""
    file = _PACKAGE / f"{name.strip('.').replace('.', '/')}.py"
    code = _COMMENT_OR_BLANK.sub("", file.read_text(encoding="utf-8")) if file.is_file() else ""
    templates = sorted(file.parent.glob("templates/*")) if "jinja2" in code else []
    return code + "".join(path.read_text(encoding="utf-8") for path in templates)


@cache
def code_digest(module: str) -> str:
    """Of the module and all of ours that it imports, directly or not, without their comment lines."""
    found: dict[str, str] = {}
    waiting = [module.removeprefix("layoutloop")]
    while waiting:
        if (name := waiting.pop()) not in found and (code := _code(name)):
            found[name] = code
            for package, imported in _IMPORT.findall(code):
                waiting += [package, *(f"{package}.{word}" for word in re.findall(r"\w+", imported))]
    return hashlib.sha256(repr(sorted(found.items())).encode()).hexdigest()[:24]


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
