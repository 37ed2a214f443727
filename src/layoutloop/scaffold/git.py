"""The little that a workspace asks of git."""

import os
import subprocess
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.store import paths

_FILES = (
    paths.PARAMS,
    paths.GRAPH,
    paths.LOCK,
    paths.MANIFEST,
    "annotation/guidelines.md",
    "annotation/examples",
    ".gitignore",
    ".dvcignore",
    ".dvc/config",
    ".dvc/.gitignore",
)
# For a machine on which git has been told no name.
_STAND_IN = {"user.name": "layoutloop", "user.email": "layoutloop@localhost"}


def _call(workspace: Path, *arguments: str, **variables: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        ["git", *arguments], cwd=workspace, env=os.environ | variables, capture_output=True, text=True, check=False
    )


def git(workspace: Path, *arguments: str, **variables: str) -> str:
    unset = [
        key for key in _STAND_IN if arguments[0].startswith("commit") and _call(workspace, "config", key).returncode
    ]
    done = _call(
        workspace, *(word for key in unset for word in ("-c", f"{key}={_STAND_IN[key]}")), *arguments, **variables
    )
    if done.returncode:
        raise UserError(f"`git {arguments[0]}` failed in {workspace}: {' '.join(done.stderr.split())}")
    return done.stdout.strip()


def workspace_files(workspace: Path) -> list[str]:
    return [str(name) for name in _FILES if (workspace / name).exists()]


def committed_head(workspace: Path) -> str:
    """DVC's experiments stand on a commit, so a repository without any gets one of the workspace's own files."""
    if _call(workspace, "rev-parse", "--verify", "HEAD").returncode:
        # An unpacked archive has the code too, whose links `dvc exp apply` would spoil if git did not know them.
        files = ["."] if (workspace / "src/layoutloop/tasks").is_symlink() else workspace_files(workspace)
        git(workspace, "add", "--", *files)
        git(workspace, "commit", "--no-gpg-sign", "--no-verify", "-m", "Start a layoutloop workspace", "--", *files)
    return git(workspace, "rev-parse", "HEAD")
