"""Asks DVC for the pipeline's graph and its state. dvc.yaml is the only place where they are written down."""

import json
import os
import re
import subprocess
import sysconfig
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from layoutloop.errors import UserError

# Each stage, with the stages whose outputs it reads.
Graph = dict[str, set[str]]


def dvc_environment() -> dict[str, str]:
    """Stages run `python`, which must be this one even if its environment is not activated."""
    return {**os.environ, "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])}


def require_workspace(workspace: Path) -> None:
    if not (workspace / "dvc.yaml").is_file() or not (workspace / "src/layoutloop").is_dir():
        raise UserError(f"{workspace} is not a workspace, or lacks its links; run `layoutloop init {workspace}`")


def ask_dvc(workspace: Path, *arguments: str) -> str:
    require_workspace(workspace)
    command = ["dvc", "--wait-for-lock", *arguments]
    done = subprocess.run(command, cwd=workspace, env=dvc_environment(), capture_output=True, text=True, check=False)
    if done.returncode:
        raise UserError(f"`dvc {' '.join(arguments)}` failed in {workspace}: {done.stderr.strip()}")
    return done.stdout


def read_graph(workspace: Path, target: str | None = None) -> Graph:
    """With a `target`, only it and what it needs. `ingest` stands for every `ingest@NAME`."""
    graph: Graph = {}
    for line in ask_dvc(workspace, "dag", "--dot").splitlines():
        names = re.findall(r'"([^"]+)"', line)
        for position, name in enumerate(names):
            graph.setdefault(name, set()).update(names[:position])
    if target is None:
        return graph
    wanted = {stage for stage in graph if target in (stage, stage.partition("@")[0])}
    if not wanted:
        raise UserError(f"dvc.yaml has no stage '{target}'; use one of {', '.join(in_order(graph))}")
    needed = ancestors(graph)
    return {stage: graph[stage] for stage in graph if stage in wanted or any(stage in needed[name] for name in wanted)}


def in_order(graph: Graph) -> list[str]:
    return list(TopologicalSorter({stage: sorted(needs) for stage, needs in sorted(graph.items())}).static_order())


def ancestors(graph: Graph) -> Graph:
    found: Graph = {}
    for stage in in_order(graph):
        found[stage] = graph[stage].union(*(found[parent] for parent in graph[stage]))
    return found


def changes(workspace: Path) -> dict[str, list[str]]:
    """For each stage whose own code, params, inputs or outputs differ from its last run: which ones."""
    status = json.loads(ask_dvc(workspace, "status", "--json"))
    return {stage: [cause for entry in entries for cause in _causes(entry)] for stage, entries in status.items()}


def _causes(entry: str | dict[str, dict[str, Any]]) -> list[str]:
    if isinstance(entry, str):
        return [entry]
    return [
        f"{path}: {', '.join(state)}" if isinstance(state, dict) else f"{path} {state}"
        for changed in entry.values()
        for path, state in changed.items()
    ]
