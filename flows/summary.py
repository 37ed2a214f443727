"""What follows a run in which every stage succeeded: the experiment, the headline figures and what to do next."""

import re
import tempfile
from collections.abc import Collection
from pathlib import Path

from layoutloop.flows.run_params import note_finished
from layoutloop.models import MODEL_FOLDERS
from layoutloop.params.data import SourcesParams
from layoutloop.report.figures import headlines, read_reports
from layoutloop.report.outdated import note_outdated_models
from layoutloop.report.warnings import warnings
from layoutloop.scaffold.git import committed_head, git, workspace_files
from layoutloop.store import paths
from layoutloop.store.atomic import read_json
from layoutloop.store.cards import link_cards
from layoutloop.store.graph import Graph, changes


def _name_for(workspace: Path, tree: str) -> str:
    """The name on the run's page. If other files were saved under it, that of the `tree` is added."""
    record = workspace / paths.RUN_RECORD
    name = read_json(record)["name"] if record.exists() else f"run-{tree[:8]}"
    saved = git(workspace, "for-each-ref", "--format=%(tree)", f"refs/exps/*/*/{name}").split()
    return name if tree in saved or not saved else f"{name}-{tree[:6]}"


def save_experiment(workspace: Path) -> str:
    """Makes a commit under refs/exps, and returns its name. The same files are the same experiment, on any commit.

    `dvc exp save` resets and restores the user's files, and records every stage as up to date whether it is or not.
    This touches neither the files, nor the index, nor the branch.
    """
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
    name = _name_for(workspace, tree)
    reference = f"refs/exps/{head[:2]}/{head[2:]}/{name}"
    if not git(workspace, "for-each-ref", f"refs/exps/*/*/{name}"):
        git(workspace, "update-ref", reference, git(workspace, "commit-tree", tree, "-p", head, "-m", "layoutloop run"))
    return name


def experiment_in(lines: list[str]) -> str | None:
    """The name that closing lines give."""
    return next((found[1] for line in lines if (found := re.match(r"saved as the experiment (\S+);", line))), None)


def closing_lines(workspace: Path, graph: Graph, stale: Collection[str] | None = None) -> list[str]:
    """A run is finished if it reached the last stage under the params as they are, even if more labels have come."""
    stale = changes(workspace) if stale is None else stale
    still_due = [f"next: `layoutloop run`, for what is stale: {', '.join(stale)}"] * bool(stale)
    if stale and ("report" not in graph or "check" in stale):
        return still_due
    note_finished(workspace)
    link_cards(workspace, MODEL_FOLDERS)
    note_outdated_models(workspace)
    reports = read_reports(workspace / paths.REPORTS)
    lines = [*headlines(reports), *(f"warning: {line}" for line in warnings(reports))]
    lines += [
        f"saved as the experiment {save_experiment(workspace)}; `dvc exp list` shows all",
        f"next: open {workspace / paths.REPORTS / 'index.html'}, or make a poster with `layoutloop generate`",
    ]
    if reports.get("labels", {}).get("label_source") == "rules":
        lines.append("next: for people's labels in place of the rules', see `layoutloop labels --help`")
    sources = SourcesParams.load(workspace / paths.PARAMS).sources
    if sources:
        lines.append(f"note: `dvc push` sends the pictures and copy of {', '.join(sources)}, inside the tables")
    for name, source in sources.items():
        parents = graph.get(f"ingest@{name}", {".dvc"})
        if source.revision is None and not any(parent.endswith(".dvc") for parent in parents):
            lines.append(f"next: colleagues lack the files of {name}; keep them in the workspace, and `dvc add` them")
    return lines + still_due
