import shutil

import pytest
from filelock import FileLock

from tests.pipeline.workspaces import PROBE, run, smoke_workspace


@pytest.fixture(scope="session")
def finished(tmp_path_factory, worker_id):
    """A smoke run of every stage, shared by all of pytest's workers. Tests only read it."""
    base = tmp_path_factory.getbasetemp()
    shared = (base if worker_id == "master" else base.parent) / "smoke"
    folder, log = shared / "my workspace", shared / "run.log"
    with FileLock(shared / "lock"):
        if not log.exists():
            smoke_workspace(folder)
            done = run(folder, "layoutloop", "run", PYTHONPATH=PROBE, PROBE_CONNECTIONS=shared / "connections")
            log.write_text(done.stderr + done.stdout)
    return folder


@pytest.fixture
def workspace(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns("tmp"))
