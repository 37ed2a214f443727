"""Saves a finished run as a DVC experiment: a commit under refs/exps, as `dvc exp save` makes.

That command is not used, because it resets and restores the user's files, and records every stage as up to date
whether it is or not. This touches neither the files, nor the index, nor the branch.
"""

import tempfile
from pathlib import Path

from layoutloop.scaffold.git import committed_head, git, workspace_files
from layoutloop.store import paths


def save_experiment(workspace: Path) -> str:
    """Returns its name. The same files are the same experiment, on whichever commit they were first saved."""
    head = committed_head(workspace)
    with tempfile.TemporaryDirectory(dir=workspace / paths.LOCAL_STATE) as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git(workspace, "read-tree", head, **index)
        git(workspace, "add", "--update", **index)
        pointers = git(workspace, "ls-files", "-z", "--others", "--exclude-standard", "*.dvc", "*.gitignore", **index)
        git(
            workspace, "add", "--force", "--", *workspace_files(workspace), *filter(None, pointers.split("\0")), **index
        )
        tree = git(workspace, "write-tree", **index)
    name = f"run-{tree[:8]}"
    reference = f"refs/exps/{head[:2]}/{head[2:]}/{name}"
    if not git(workspace, "for-each-ref", f"refs/exps/*/*/{name}"):
        git(workspace, "update-ref", reference, git(workspace, "commit-tree", tree, "-p", head, "-m", "layoutloop run"))
    return name
