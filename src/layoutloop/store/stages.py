"""Reads a stage's entry in dvc.yaml."""

from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from layoutloop.store import paths


def stage_entry(workspace: Path, stage: str) -> dict[str, Any]:
    """`ingest@NAME` has that of `ingest`. A file that DVC only tracks is a stage too, with an empty one."""
    entry = _stages((workspace / paths.GRAPH).read_bytes()).get(stage.partition("@")[0], {})
    return entry.get("do", entry)


@cache
def _stages(graph: bytes) -> dict[str, Any]:
    return YAML(typ="safe").load(graph)["stages"]
