"""The workspace that each released format left behind."""

import tarfile
from pathlib import Path

# The commit that made format-1.tar.xz.
FIRST_RELEASE = "8f3f72e"


def released_workspace(folder, format=1):
    with tarfile.open(Path(__file__).with_name(f"format-{format}.tar.xz")) as archive:
        archive.extractall(folder)
    return folder
