"""Keeps users' files out of the paths that a run clears. DVC deletes a stage's outputs, with whatever lies in them."""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.store import paths
from layoutloop.store.atomic import set_aside
from layoutloop.store.digests import md5_of
from layoutloop.store.graph import Entry, ask_dvc, is_workspace, our_stages, outputs_of

# A stage that was stopped leaves these, which DVC then has no record of.
_UNFINISHED = (paths.SHARDS, f"{paths.CURVES}/*/metrics.json", f"{paths.CURVES}/*/plots/metrics/*.tsv")


def cleared_paths(stages: Iterable[Entry]) -> list[Path]:
    """The outputs of these stages, and the folders that our commands rewrite outside the graph."""
    outputs = [path for entry in stages for path in outputs_of(entry)]
    return [*dict.fromkeys(outputs), paths.LABEL_SNAPSHOT, paths.EXPERIMENT_REPORTS, paths.LOCAL_STATE]


def require_apart_from_outputs(workspace: Path, path: Path, what: str) -> None:
    """For what a stage reads, which may lie neither in an output nor around one."""
    given = (workspace / path).resolve()
    for output in cleared_paths(our_stages(workspace / paths.GRAPH).values()):
        if given.is_relative_to(cleared := (workspace / output).resolve()):
            raise UserError(f"{what}: {path} lies in {output}, which a run clears; move it, for instance to raw/")
        if cleared.is_relative_to(given):
            raise UserError(f"{what}: {path} holds {output}, which a run clears; give its files a folder of their own")


def require_outside_outputs(path: Path, what: str) -> None:
    """For what a command writes, in whichever workspace it lies."""
    for workspace in filter(is_workspace, sorted({*path.absolute().parents, *path.resolve().parents})):
        for output in cleared_paths(our_stages(workspace / paths.GRAPH).values()):
            if path.resolve().is_relative_to((workspace / output).resolve()):
                raise UserError(f"{what}: {path} lies in {output}, which a run clears; choose another folder")


def set_aside_strays(workspace: Path) -> None:
    """Keeps whatever was added to an output or edited in it, of which DVC's cache has no copy."""
    stages = [one for one in our_stages(workspace / paths.GRAPH).values() if not one.get("frozen")]
    outputs = {path for entry in stages for path in outputs_of(entry) if (workspace / path).exists()}
    if not outputs:
        return
    status = json.loads(ask_dvc(workspace, "data", "status", "--granular", "--json", *sorted(map(str, outputs))))
    found = status.get("uncommitted", {})

    @cache
    def cached() -> Path:
        return workspace / ask_dvc(workspace, "cache", "dir").strip() / "files/md5"

    def files(names: Iterable[str | Path]) -> list[Path]:
        kept = (path for path in map(Path, names) if not any(map(path.match, _UNFINISHED)))
        whole = (path for path in kept if (workspace / path).is_file() and not (workspace / path).is_symlink())
        return [path for path in whole if not (cached() / (md5 := md5_of(workspace / path))[:2] / md5[2:]).exists()]

    renamed = [change["new"] for change in found.get("renamed", ())]
    cards = [path / paths.CARD for path in outputs if path.parent == paths.GENERATOR.parent]  # DVC ignores them
    set_aside(workspace, files([*found.get("added", ()), *renamed, *cards]))
    set_aside(workspace, files(found.get("modified", ())), as_copies=True)
