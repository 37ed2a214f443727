"""Keeps users' files out of the paths that a run clears."""

from collections.abc import Iterable
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.store import paths
from layoutloop.store.graph import Entry, is_workspace, our_stages, outputs_of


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
