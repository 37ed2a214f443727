"""Keeps the label journal and its versioned snapshot each the union of both."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from layoutloop.errors import UserError
from layoutloop.labeling.cache import Cache
from layoutloop.labeling.journal import Journal
from layoutloop.scaffold.git import committed_head, git
from layoutloop.store import paths
from layoutloop.store.atomic import set_aside, write_text
from layoutloop.store.graph import Busy, ask_dvc, require_workspace

_LOCK = "sync.lock"
_NEW_PICKS = paths.LOCAL_STATE / "new-picks"
_PICK_WAITS_SECONDS = 10


def vault_of(workspace: Path) -> Path:
    """Inside git's own folder, where no checkout, `git clean` or `dvc gc` reaches, and which all worktrees share."""
    require_workspace(workspace)
    return workspace / git(workspace, "rev-parse", "--git-common-dir") / "layoutloop"


def journal_of(workspace: Path) -> Journal:
    return Journal(vault_of(workspace) / "journal")


def owner_of(workspace: Path) -> str:
    """Its first commit, which its clones share and other workspaces do not."""
    return git(workspace, "rev-list", "--max-parents=0", "--first-parent", committed_head(workspace))


def cache_of(journal: Journal) -> Cache:
    return Cache(journal.folder.with_name("cache.json"))


@contextmanager
def merged_journal(workspace: Path) -> Iterator[Journal]:
    """Yields the journal to one process at a time. What it then holds enters the snapshot, even after an error."""
    journal, snapshot = journal_of(workspace), Journal(workspace / paths.LABEL_SNAPSHOT)
    with FileLock(journal.folder.with_name(_LOCK)):
        _set_aside_strays(workspace, snapshot)
        for leftover in (*journal.folder.glob("*.partial"), *snapshot.folder.glob("*.partial")):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
        journal.take_from(snapshot)
        _merge_versioned(workspace, journal, snapshot)
        try:
            yield journal
        finally:
            has_copied = snapshot.take_from(journal)
            if snapshot.names() and (has_copied or not _is_versioned(workspace, journal, snapshot)):
                ask_dvc(workspace, "add", str(paths.LABEL_SNAPSHOT))
                _receipt(workspace, journal).write_text(_listing(snapshot))
            (workspace / _NEW_PICKS).unlink(missing_ok=True)


@contextmanager
def journal_for_pick(workspace: Path) -> Iterator[Journal]:
    """Leaves the snapshot to the next run or sync, since DVC is slow, and busy during a run."""
    journal = journal_of(workspace)
    try:
        held = FileLock(journal.folder.with_name(_LOCK)).acquire(timeout=_PICK_WAITS_SECONDS)
    except Timeout:
        raise Busy("the labels are being synced; try again in a moment") from None
    with held:
        write_text(workspace / _NEW_PICKS, "")
        yield journal


def has_new_picks(workspace: Path) -> bool:
    """Whether the journal has picks that the snapshot has never had."""
    return (workspace / _NEW_PICKS).exists()


def take_in_picks(workspace: Path) -> None:
    if has_new_picks(workspace):
        with merged_journal(workspace):
            pass


def _listing(snapshot: Journal) -> str:
    return hashlib.sha256(repr(snapshot.names()).encode()).hexdigest()


def _is_versioned(workspace: Path, journal: Journal, snapshot: Journal) -> bool:
    """Whether the pointer names just these files, and DVC's cache has them. `dvc add` would look at every one."""
    pointer = workspace / paths.LABEL_POINTER
    if not pointer.exists() or not (named := re.search(r"md5: (\w\w)(\w+\.dir)", pointer.read_text("utf-8"))):
        return False
    receipt, cached = _receipt(workspace, journal), workspace / ".dvc/cache/files/md5" / named[1] / named[2]
    return cached.exists() and receipt.exists() and receipt.read_text() == _listing(snapshot)


def _set_aside_strays(workspace: Path, snapshot: Journal) -> None:
    """A checkout of the snapshot would delete whatever else lies in its folder."""
    ours = set(snapshot.names())
    others = [path for path in snapshot.folder.glob("*") if path.name not in ours]
    files = (file for path in others for file in (path, *path.rglob("*")) if file.is_file())
    strays = (path.relative_to(workspace) for path in sorted(files) if path.suffix != ".partial")
    set_aside(workspace, [path for path in strays if not paths.is_litter(path)])


def _merge_versioned(workspace: Path, journal: Journal, snapshot: Journal) -> None:
    """The pointer may name labels that a colleague pushed. Writing a new one without them would lose them."""
    pointer = workspace / paths.LABEL_POINTER
    if not pointer.exists() or _receipt(workspace, journal).exists():
        return
    if b"<<<<<<<" in pointer.read_bytes():
        raise UserError(
            f"{paths.LABEL_POINTER} has a merge conflict; run `git checkout --theirs {paths.LABEL_POINTER}` "
            "(in a rebase, `--ours`), then `dvc pull`, and sync again: your own labels are in the journal"
        )
    try:
        ask_dvc(workspace, "checkout", "--force", str(paths.LABEL_POINTER))
    except UserError as error:
        snapshot.take_from(journal)
        if isinstance(error, Busy):
            raise
        raise UserError(
            f"{paths.LABEL_POINTER} names labels that are not in DVC's cache; run `dvc pull`. "
            "If they were never pushed, delete that file: the journal has all that this clone ever held"
        ) from error
    journal.take_from(snapshot)
    _receipt(workspace, journal).touch()


def _receipt(workspace: Path, journal: Journal) -> Path:
    """Exists once the journal holds all that the pointer names, so that DVC's cache is no longer needed for it."""
    folder = journal.folder.with_name("merged")
    folder.mkdir(exist_ok=True)
    return folder / hashlib.sha256((workspace / paths.LABEL_POINTER).read_bytes()).hexdigest()
