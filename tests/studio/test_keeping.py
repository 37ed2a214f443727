"""No git or DVC command loses or doubles a label."""

import shutil

import pytest

from layoutloop.errors import UserError
from layoutloop.label_commands.snapshot import journal_of
from layoutloop.label_commands.sync import sync_labels
from layoutloop.labeling.journal import Journal
from layoutloop.store import paths
from layoutloop.store.tables import CANDIDATES
from tests.labeling.team import candidates
from tests.pipeline.workspaces import run

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _git_knows_a_name(monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")


def commit(folder):
    run(folder, "git", "add", "--all")
    run(folder, "git", "commit", "--message", "Labels")


def held(folder):
    """By the snapshot, which is what stages read."""
    return sorted(label.sample_id for label in Journal(folder / paths.LABEL_SNAPSHOT).labels())


def test_labels_survive_old_commits_and_garbage_collection(bare, answer):
    sync_labels(bare)
    commit(bare)
    while sync_labels(bare).waiting:
        answer(bare)
    commit(bare)
    labels, files = held(bare), journal_of(bare).files()
    run(bare, "git", "checkout", "HEAD~")
    run(bare, "dvc", "checkout", "--force", paths.LABEL_POINTER)
    run(bare, "dvc", "gc", "--workspace", "--force")
    assert held(bare) == []
    run(bare, "git", "checkout", "-")
    run(bare, "git", "clean", "-dxf", "data")
    assert sync_labels(bare).labels == 8
    assert (held(bare), journal_of(bare).files()) == (labels, files)
    assert run(bare, "git", "status", "--short", paths.LABEL_POINTER).stdout == ""


def test_two_clones_that_both_collected_labels_end_with_all_of_them(bare, answer, tmp_path):
    run(bare, "dvc", "remote", "add", "--default", "store", tmp_path / "remote")
    commit(bare)
    run(tmp_path, "git", "clone", bare, other := tmp_path / "other")
    run(other, "layoutloop", "init", ".")
    CANDIDATES.write(other / paths.CANDIDATES, candidates(8, first=4))
    for clone in (bare, other):
        while sync_labels(clone).waiting:
            answer(clone)
        commit(clone)
    run(other, "git", "pull", "--no-rebase", expect=1)
    with pytest.raises(UserError, match="merge conflict"):
        sync_labels(other)
    run(other, "git", "checkout", "--theirs", paths.LABEL_POINTER)
    with pytest.raises(UserError, match="run `dvc pull`"):
        sync_labels(other)
    run(bare, "dvc", "push", paths.LABEL_POINTER)
    run(other, "dvc", "pull", "--force", paths.LABEL_POINTER)
    assert sync_labels(other).labels == 12
    commit(other)
    run(other, "dvc", "push", paths.LABEL_POINTER)

    shutil.rmtree(bare)
    run(tmp_path, "git", "clone", other, third := tmp_path / "third")
    run(third, "layoutloop", "init", ".")
    run(third, "dvc", "pull", paths.LABEL_POINTER)
    assert held(third) == sorted(f"train{row}" for row in range(12))
