"""The workspace that the first release left behind."""

import tarfile
from pathlib import Path

# The commit that made format-1.tar.xz.
FIRST_RELEASE = "8f3f72e"


def released_workspace(folder):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(folder)
    return folder
