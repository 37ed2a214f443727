"""The workspaces that the releases left behind. `make_fixture.py` says what the last one holds."""

import tarfile
from pathlib import Path

# The commits that made them.
FIRST_RELEASE, LAST_RELEASE = "8f3f72e", "52a33b4"
JOURNAL = ".git/layoutloop/journal"

_ARCHIVES = {FIRST_RELEASE: "format-1.tar.xz", LAST_RELEASE: "release-0.2.0.tar.xz"}


def released_workspace(folder, release=FIRST_RELEASE):
    with tarfile.open(Path(__file__).with_name(_ARCHIVES[release])) as archive:
        archive.extractall(folder)
    return folder
