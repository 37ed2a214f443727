"""Makes a workspace: a git and DVC repository with the graph and the params. It holds nothing of the installed code."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from layoutloop.errors import UserError
from layoutloop.models import MODEL_FOLDERS
from layoutloop.params.data import FileSource
from layoutloop.params.labels import RubricParams
from layoutloop.params.section import read_params
from layoutloop.report.guidelines import write_guidelines
from layoutloop.scaffold.git import committed_head, git
from layoutloop.scaffold.pipeline import declared_graph, require_free_names, write_graph
from layoutloop.scaffold.presets import DEFAULT_PRESET, preset_params
from layoutloop.scaffold.upgrade import (
    IGNORED_DATA,
    add_missing_params,
    adopt_run_cache,
    adopt_versions,
    is_from_first_release,
    mend_first_release_files,
    migrate_first_release,
    update_locked_params,
)
from layoutloop.store import paths
from layoutloop.store.atomic import write_text
from layoutloop.store.cards import link_cards
from layoutloop.store.graph import our_stages
from layoutloop.store.manifest import read_manifest_file, require_known_workspace, stage_versions, write_manifest
from layoutloop.store.safeguards import cleared_paths
from layoutloop.tasks.check import start_snapshot
from layoutloop.tasks.stage import all_sections, all_stages

_IGNORED = {
    ".gitignore": [IGNORED_DATA, f"!/{paths.LABEL_POINTER}", "/reports/", f"/{paths.LOCAL_STATE}/", "/dvc.yaml.*.old"],
    ".dvcignore": [
        "__pycache__",
        "*.partial",
        f"/{paths.LOCAL_STATE}",
        f"/{paths.GENERATOR.parent}/*/{paths.CARD}",
        *paths.LITTER,
    ],
}


def init_workspace(folder: Path, preset: str | None, designs: Path | None = None) -> list[str]:
    """In an existing workspace, data and the params' values stay as they are. Returns the keys that it added."""
    _require_ours(folder)
    designs = designs and _as_source(designs, folder)
    params, text = folder / paths.PARAMS, preset_params(preset or ("tune" if designs else DEFAULT_PRESET), designs)
    require_known_workspace(folder)
    require_free_names(folder / paths.GRAPH)
    if params.exists():
        read_params(params)  # a mistake in it is named before anything is written
    if (preset or designs) and params.exists() and params.read_bytes() != text.encode():
        if designs:
            entry = f"ads: {{format: designs, path: {json.dumps(str(designs))}, origin: real}}"
            raise UserError(f"{params} exists; choose a new folder, or write this under its sources: {entry}")
        raise UserError(f"{params} exists, and a preset would replace it; leave out --preset, or choose a new folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot make {folder}: {error.strerror}; choose another folder") from error

    must_migrate = is_from_first_release(folder)
    _start_repositories(folder)
    mend_first_release_files(folder)
    for name, patterns in _IGNORED.items():
        _add_lines(folder / name, patterns)
    if not params.exists():
        write_text(params, text)
    added = add_missing_params(params)
    with suppress(UserError):  # a mistake under `rubric` is for the check to name
        write_guidelines(folder, RubricParams.load(params))
    write_graph(folder / paths.GRAPH)
    start_snapshot(folder)
    update_locked_params(folder, added)
    if must_migrate:
        migrate_first_release(folder)
    adopt_versions(folder)
    write_manifest(folder, stages={name: stage.version for name, stage in all_stages().items()})
    adopt_run_cache(folder)
    if (folder / paths.LOCK).exists():
        link_cards(folder, MODEL_FOLDERS)
    committed_head(folder)
    return added


def _as_source(designs: Path, folder: Path) -> Path:
    """The path for params.yaml, which is read from the workspace."""
    from layoutloop.datasets.readers.raw import Reading
    from layoutloop.house.reading import design_files

    given, workspace = designs.expanduser().resolve(), folder.resolve()
    if workspace.is_relative_to(given):
        raise UserError(f"--designs: the workspace {folder} would lie among the ads in {designs}; put it beside them")
    design_files(Reading(FileSource(format="designs", path=given, origin="real"), designs.expanduser()))
    return given.relative_to(workspace) if given.is_relative_to(workspace) else given


def _require_ours(folder: Path) -> None:
    """Before anything is written: whatever a workspace would rewrite or clear here must be a workspace's."""
    graph, params, manifest = folder / paths.GRAPH, folder / paths.PARAMS, folder / paths.MANIFEST
    if manifest.exists() and not _is_workspace_manifest(read_manifest_file(manifest)):
        raise UserError(f"{manifest} is not a workspace's; choose a new folder")
    if manifest.exists() or our_stages(graph):
        later = [name for name, stage in all_stages().items() if stage_versions(folder).get(name, 0) > stage.version]
        if later:
            raise UserError(f"{folder} has a later version of the stage {later[0]} than this layoutloop; upgrade it")
        return
    for path in (graph, folder / paths.LOCK):
        if path.exists():
            raise UserError(f"{path} belongs to another pipeline; choose a new folder")
    if params.exists() and len(read_params(params).keys() & all_sections().keys()) <= len(all_sections()) / 2:
        raise UserError(f"{params} belongs to another project; choose a new folder")
    for path in cleared_paths(entry.get("do", entry) for entry in declared_graph()["stages"].values()):
        if (folder / path).is_file() or any(one.is_file() for one in (folder / path).rglob("*")):
            raise UserError(f"{folder / path} exists, and a run would clear it; move it away, or choose a new folder")


def _is_workspace_manifest(content: dict[str, Any]) -> bool:
    """A model's folder has a file of the same name."""
    return not content.keys() & {"data", "skipped"}


def _start_repositories(folder: Path) -> None:
    if not (folder / ".git").exists():
        git(folder, "init")
    if not (folder / ".dvc").exists():
        for arguments in (["init"], *(["config", f"core.{key}", "false"] for key in ("analytics", "check_update"))):
            command = [sys.executable, "-m", "dvc", "--quiet", *arguments]
            subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)


def _add_lines(path: Path, wanted: list[str]) -> None:
    content = path.read_bytes() if path.exists() else b""
    if missing := [line.encode() for line in wanted if line.encode() not in content.splitlines()]:
        with path.open("ab") as file:
            file.write(b"\n".join([*([b""] if content and not content.endswith(b"\n") else []), *missing, b""]))
