import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from tests.pipeline.workspaces import run, smoke_workspace


@pytest.fixture(scope="session")
def finished(tmp_path_factory, worker_id):
    """A smoke run of every stage, shared by all of pytest's workers. Tests only read it.

    Sessions on the same source share it too, if SMOKE_FOLDER names a folder for it.
    """
    base = tmp_path_factory.getbasetemp()
    shared = Path(os.environ.get("SMOKE_FOLDER") or (base if worker_id == "master" else base.parent) / "smoke")
    folder, log = shared / "my workspace", shared / "run.log"
    with FileLock(shared / "lock"):
        if not log.exists():
            assert not folder.exists(), "the smoke run failed in an earlier test"
            smoke_workspace(folder)
            done = run(folder, "layoutloop", "run", PROBE_CONNECTIONS=shared / "connections")
            log.write_text(done.stderr + done.stdout)
    return folder


@pytest.fixture
def workspace(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns("tmp"))
