"""Brings the label journal and its versioned snapshot to the same state."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.flows.graph import ask_dvc, require_workspace
from layoutloop.labeling.journal import Journal, imported_label
from layoutloop.store import paths
from layoutloop.store.tables import INGESTED


@dataclass(frozen=True)
class Synced:
    imported: int
    labels: int


def journal_of(workspace: Path) -> Journal:
    """Inside git's own folder, where no checkout, `git clean` or `dvc gc` reaches, and which all worktrees share."""
    command = ["git", "rev-parse", "--git-common-dir"]
    done = subprocess.run(command, cwd=workspace, capture_output=True, text=True, check=False)
    if done.returncode:
        raise UserError(f"{workspace} is not in a git repository; run `layoutloop init {workspace}`")
    return Journal(workspace / done.stdout.strip() / "layoutloop/journal")


def sync_labels(workspace: Path) -> Synced:
    require_workspace(workspace)
    journal, snapshot = journal_of(workspace), Journal(workspace / paths.LABEL_SNAPSHOT)
    journal.take_from(snapshot)
    if (workspace / paths.LABEL_POINTER).exists():
        # The pointer may name labels that a colleague pushed. Writing a new one without them would lose them.
        try:
            ask_dvc(workspace, "checkout", "--force", str(paths.LABEL_POINTER))
        except UserError as error:
            snapshot.take_from(journal)
            raise UserError(
                f"{paths.LABEL_POINTER} names labels that are not in DVC's cache; run `dvc pull`. "
                "If they were never pushed, delete that file: the journal has all that this clone ever held"
            ) from error
        journal.take_from(snapshot)
    imported = 0
    if (workspace / paths.IMPORTED_LABELS).is_dir():
        imported = journal.record(map(imported_label, INGESTED.read(workspace / paths.IMPORTED_LABELS)))
    snapshot.take_from(journal)
    if snapshot.files():
        ask_dvc(workspace, "add", str(paths.LABEL_SNAPSHOT))
    return Synced(imported, sum(1 for _ in snapshot.labels()))
