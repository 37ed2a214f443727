"""Makes a workspace: a git and DVC repository that holds the graph, the params and links to the installed code."""

import subprocess
import sys
from itertools import count
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.scaffold.git import committed_head, git
from layoutloop.scaffold.presets import DEFAULT_PRESET, TEMPLATE, preset_params
from layoutloop.scaffold.upgrade import add_missing_params
from layoutloop.store import paths
from layoutloop.store.cards import link_cards
from layoutloop.store.manifest import require_known_workspace, write_manifest
from layoutloop.store.snapshot import start_snapshot

_PACKAGE = Path(__file__).resolve().parents[1]
# With these, the checkout's dvc.yaml names the code in any workspace, and an upgrade shows in `dvc status`.
_LINKS = {"src/layoutloop": _PACKAGE, "tasks": _PACKAGE / "tasks", "flows": _PACKAGE / "flows"}
_IGNORED = {
    ".gitignore": [
        *(f"/{link}" for link in _LINKS),
        "/data/*",
        f"!/{paths.LABEL_POINTER}",
        "/reports/",
        f"/{paths.LOCAL_STATE}/",
    ],
    ".dvcignore": ["__pycache__", "*.partial", f"/{paths.LOCAL_STATE}", f"/{paths.GENERATOR.parent}/*/{paths.CARD}"],
}


def init_workspace(folder: Path, preset: str | None) -> list[str]:
    """In an existing workspace, data and the params' values stay as they are. Returns the keys that it added."""
    require_known_workspace(folder)
    params, graph = folder / paths.PARAMS, folder / paths.GRAPH
    text = preset_params(preset or DEFAULT_PRESET)
    if preset is not None and params.exists() and params.read_bytes() != text.encode():
        raise UserError(f"{params} exists, and a preset would replace it; leave out --preset, or choose a new folder")
    if graph.exists() and b"layoutloop.tasks" not in graph.read_bytes():
        raise UserError(f"{graph} belongs to another pipeline; choose a new folder")
    for link in _LINKS:
        if (folder / link).exists() and not (folder / link).is_symlink():
            raise UserError(f"{folder / link} is where a workspace keeps a link; choose a folder outside the checkout")
    try:
        (folder / "src").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot make {folder}: {error.strerror}; choose another folder") from error

    _start_repositories(folder)
    for name, patterns in _IGNORED.items():
        _add_lines(folder / name, patterns)
    for link, target in _LINKS.items():
        (folder / link).unlink(missing_ok=True)
        (folder / link).symlink_to(target.resolve(), target_is_directory=True)
    start_snapshot(folder)
    if not params.exists():
        params.write_bytes(text.encode())
    added = add_missing_params(params)
    _update_graph(graph)
    write_manifest(folder)
    if (folder / paths.LOCK).exists():
        link_cards(folder)
    committed_head(folder)
    return added


def _start_repositories(folder: Path) -> None:
    if not (folder / ".git").exists():
        git(folder, "init")
    if not (folder / ".dvc").exists():
        for arguments in (["init"], *(["config", f"core.{key}", "false"] for key in ("analytics", "check_update"))):
            command = [sys.executable, "-m", "dvc", "--quiet", *arguments]
            subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)


def _add_lines(path: Path, wanted: list[str]) -> None:
    lines = path.read_bytes().splitlines() if path.exists() else []
    if missing := [line.encode() for line in wanted if line.encode() not in lines]:
        path.write_bytes(b"\n".join([*lines, *missing, b""]))


def _update_graph(graph: Path) -> None:
    current = (TEMPLATE / "dvc.yaml").read_bytes()
    if graph.exists() and graph.read_bytes() != current:
        backup = next(path for n in count(1) if not (path := graph.with_name(f"dvc.yaml.{n}.old")).exists())
        graph.rename(backup)
        print(f"{graph} differed from this release's; yours is kept as {backup.name}", file=sys.stderr)
    graph.write_bytes(current)
