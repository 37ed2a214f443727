"""The file that gives a workspace's or a model's format, and how to load the model and what it learned from."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from layoutloop.errors import UserError
from layoutloop.store.atomic import FORMAT_VERSION, read_json, require_known_format, write_json
from layoutloop.store.paths import MANIFEST


def write_manifest(folder: Path, **entries: Any) -> None:
    write_json(folder / MANIFEST, {"format": FORMAT_VERSION, **entries})


def read_manifest_file(path: Path) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(content := read_json(path), dict) and isinstance(content.get("format"), int):
            return content
    raise UserError(f"{path} is damaged or is not layoutloop's; after a merge conflict, keep the later release's side")


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise UserError(f"{folder} holds no model; make it with `layoutloop run`, or fetch it with `dvc pull`")
    manifest = read_manifest_file(folder / MANIFEST)
    require_known_format(manifest["format"], folder)
    return manifest


def require_known_workspace(folder: Path) -> None:
    if (folder / MANIFEST).is_file():
        require_known_format(read_manifest_file(folder / MANIFEST)["format"], folder.resolve())


def stage_versions(workspace: Path) -> dict[str, int]:
    """Those that its dvc.yaml was written for. DVC reads them as params."""
    return read_manifest_file(workspace / MANIFEST).get("stages", {}) if (workspace / MANIFEST).is_file() else {}


def write_gate(path: Path) -> None:
    """Always the same content, so that other stages wait for the one that writes it without running again after it."""
    write_json(path, {"format": FORMAT_VERSION})
