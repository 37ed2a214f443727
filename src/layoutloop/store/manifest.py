"""The file in each model folder that says how to load the model and what it learned from."""

from pathlib import Path
from typing import Any

from layoutloop.errors import UserError
from layoutloop.store.atomic import FORMAT_VERSION, read_json, require_known_format, write_json

_NAME = "layoutloop.json"


def write_manifest(folder: Path, **entries: Any) -> None:
    write_json(folder / _NAME, {"format": FORMAT_VERSION, **entries})


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / _NAME).is_file():
        raise UserError(f"{folder} holds no model; make it with `layoutloop run`, or fetch it with `dvc pull`")
    manifest = read_json(folder / _NAME)
    require_known_format(manifest["format"], folder)
    return manifest
