"""Asks DVC for the pipeline's graph and its state. dvc.yaml is the only place where they are written down."""

import json
import os
import re
import subprocess
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout
from ruamel.yaml import YAML, YAMLError

from layoutloop.errors import UserError
from layoutloop.store import paths
from layoutloop.store.manifest import require_known_workspace

# Each stage, with the stages whose outputs it reads.
Graph = dict[str, set[str]]
Entry = dict[str, Any]

COMMAND = "python -m layoutloop.tasks."

_USERS = Path(".dvc/tmp/rwlock")
_LOCK_CURE = "delete dvc.lock, or better restore it with `git checkout dvc.lock`; DVC's cache then restores most stages"


class Busy(UserError):
    """Another run holds the workspace."""


def dvc_environment() -> dict[str, str]:
    """Stages run `python`, which must be this one even if its environment is not activated."""
    return {**os.environ, "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])}


def is_workspace(folder: Path) -> bool:
    return (folder / paths.GRAPH).is_file() and (folder / paths.MANIFEST).is_file()


def require_workspace(workspace: Path) -> None:
    if not is_workspace(workspace):
        raise UserError(f"{workspace} is not a workspace; run `layoutloop init {workspace}`")
    require_known_workspace(workspace)


@contextmanager
def only_run_in(workspace: Path) -> Iterator[None]:
    """The system frees this lock when its process ends, however that happens. A process may take it twice."""
    require_workspace(workspace)
    try:
        held = FileLock(workspace / paths.RUN_LOCK, is_singleton=True).acquire(blocking=False)
    except Timeout:
        raise Busy(f"another run is under way in {workspace}; wait for it to end, or stop it") from None
    with held:
        yield


@lru_cache(maxsize=4)
def _parsed(text: bytes) -> Any:
    return YAML(typ="safe").load(text)


def stages_in(file: Path) -> dict[str, Entry]:
    """Of dvc.yaml or dvc.lock, by name. A stage that runs for each of several entries is given once."""
    try:
        content = _parsed(file.read_bytes()) if file.exists() else None
        return {name: entry.get("do", entry) for name, entry in ((content or {}).get("stages") or {}).items()}
    except (YAMLError, AttributeError) as error:
        cure = _LOCK_CURE if file.name == paths.LOCK.name else "correct it"
        raise UserError(f"{file} is not a valid list of stages ({' '.join(str(error).split())}); {cure}") from error


def stage_entry(workspace: Path, stage: str) -> Entry:
    """`ingest@NAME` has that of `ingest`. A file that DVC only tracks is a stage too, with an empty one."""
    return stages_in(workspace / paths.GRAPH).get(stage.partition("@")[0], {})


def is_ours(name: str, entry: Entry) -> bool:
    """As opposed to a stage that the team added, even one that calls ours."""
    module = re.escape(COMMAND + name.partition("@")[0])
    return re.search(rf"{module}\b", str(entry.get("do", entry).get("cmd"))) is not None


def our_stages(file: Path) -> dict[str, Entry]:
    return {name: entry for name, entry in stages_in(file).items() if is_ours(name, entry)}


def outputs_of(entry: Entry) -> list[Path]:
    """For a stage that runs once for each source, the folder that holds the outputs of all."""
    listed = (*entry.get("outs", ()), *entry.get("metrics", ()))
    return [Path((out if isinstance(out, str) else next(iter(out))).removesuffix("/${key}")) for out in listed]


def ask_dvc(workspace: Path, *arguments: str) -> str:
    require_workspace(workspace)
    command = ["dvc", "--wait-for-lock", *arguments]
    done = subprocess.run(command, cwd=workspace, env=dvc_environment(), capture_output=True, text=True, check=False)
    if done.returncode:
        _require_idle(workspace)
        cure = f"; {_LOCK_CURE}" if f"{paths.LOCK}'" in done.stderr else ""
        raise UserError(f"`dvc {' '.join(arguments)}` failed in {workspace}: {done.stderr.strip()}{cure}")
    return done.stdout


def _require_idle(workspace: Path) -> None:
    """DVC lists there which processes use which files. It rewrites that in place, so a kill can cut it short."""
    try:
        locks = json.loads((workspace / _USERS).read_bytes())
    except FileNotFoundError:
        return
    except ValueError:
        raise UserError(f"DVC's list of busy files in {workspace} is cut short; delete {_USERS}") from None
    users = [*locks.get("write", {}).values(), *(user for users in locks.get("read", {}).values() for user in users)]
    if any(psutil.pid_exists(user["pid"]) for user in users):
        raise Busy(f"a stage is running in {workspace}; try again when it has ended")


def dvc_above() -> tuple[str, list[str]]:
    """The identity and the arguments of the `dvc` that started this stage, if any. DVC tells a stage neither."""
    with suppress(psutil.Error):
        for parent in psutil.Process().parents()[:2]:  # a shell may stand between
            words = parent.cmdline()
            if starts := [place for place, word in enumerate(words[:3]) if Path(word).name == "dvc"]:
                return f"{parent.pid} {parent.create_time()}", words[starts[0] + 1 :]
    return "", []


def dvc_cache(workspace: Path) -> Path:
    return workspace / ask_dvc(workspace, "cache", "dir").strip()


def read_graph(workspace: Path, target: str | None = None) -> Graph:
    """With a `target`, only it and what it needs. A frozen stage needs nothing, as in `dvc repro`."""
    graph: Graph = {}
    for line in ask_dvc(workspace, "dag", "--dot").splitlines():
        names = re.findall(r'"([^"]+)"', line)
        for position, name in enumerate(names):
            graph.setdefault(name, set()).update(names[:position])
    graph |= {stage: set() for stage in graph if stage_entry(workspace, stage).get("frozen")}
    if target is None:
        return graph
    wanted = named_by(target, graph)
    if not wanted:
        raise UserError(f"dvc.yaml has no stage '{target}'; use one of {', '.join(in_order(graph))}")
    needed = ancestors(graph)
    return {stage: graph[stage] for stage in graph if stage in wanted or any(stage in needed[name] for name in wanted)}


def named_by(target: str, graph: Graph) -> set[str]:
    """`ingest` stands for every `ingest@NAME`."""
    return {stage for stage in graph if target in (stage, stage.partition("@")[0])}


def in_order(graph: Graph) -> list[str]:
    return list(TopologicalSorter({stage: sorted(needs) for stage, needs in sorted(graph.items())}).static_order())


def ancestors(graph: Graph) -> Graph:
    found: Graph = {}
    for stage in in_order(graph):
        found[stage] = graph[stage].union(*(found[parent] for parent in graph[stage]))
    return found


def changes(workspace: Path) -> dict[str, list[str]]:
    """For each stage whose version, params, inputs or outputs differ from its last run: which ones."""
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
