"""layoutloop installed outside the checkout.

Its run is the only one without the tests' warm server. Half of it is under `layoutloop run`, and half under plain DVC,
where each stage has its own imports and its own hash seed. It must equal the checkout's run byte for byte.
"""

import os
import sys
import sysconfig

import pytest

from layoutloop.store.graph import dvc_environment
from tests.checkout import copy_of_source
from tests.pipeline.workspaces import IDENTITY, PROBE, digests, run, smoke_workspace

pytestmark = pytest.mark.slow

# The outputs of a stage with a pool of workers, of one that trains, and of one that reads its own last output.
KILLED = ("data/sources/ours", "data/models/generator", "reports/index.html")


@pytest.fixture
def source(tmp_path):
    return copy_of_source(tmp_path / "source")


def install(source, requirement):
    """Returns the command of a new environment, which borrows only its dependencies from this one."""
    environment = source.with_name("environment")
    run(source.parent, sys.executable, "-m", "venv", "--without-pip", environment)
    python = environment / "bin/python"
    run(source.parent, sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--quiet", requirement)
    packages = next(environment.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = run(source.parent, python, "-c", "import layoutloop; print(layoutloop.__file__)").stdout
    assert where.startswith(str(packages))
    assert files_in(packages / "layoutloop") == files_in(source / "src/layoutloop")
    return environment / "bin/layoutloop"


def files_in(package):
    tree = (entry for entry in os.walk(package, followlinks=True) if not entry[0].endswith("__pycache__"))
    return {os.path.relpath(f"{folder}/{name}", package) for folder, _, names in tree for name in names}


def results(workspace):
    return digests(workspace / "data"), digests(workspace / "reports")


def test_a_run_from_the_wheel_in_which_stages_are_killed_gives_the_same_bytes_and_reaches_only_loopback(
    finished, source, tmp_path
):
    run(source, sys.executable, "-m", "pip", "wheel", "--no-deps", "--quiet", "--wheel-dir", tmp_path, ".")
    command = install(source, next(tmp_path.glob("*.whl")))
    smoke_workspace(workspace := tmp_path / "installed", command)
    (kills := tmp_path / "kills").mkdir()
    for number, output in enumerate(KILLED):
        (kills / str(number)).write_text(output)
    probe = {"PYTHONPATH": PROBE, "PROBE_KILLS": kills, "PROBE_CONNECTIONS": tmp_path / "hosts", "cold": True}
    run(workspace, command, "run", "sample", **probe)
    path = os.pathsep.join([str(command.parent), dvc_environment()["PATH"]])
    run(workspace, "dvc", "repro", PATH=path, expect=255, **probe)
    assert not list(kills.iterdir())
    run(workspace, "dvc", "repro", PATH=path, **probe)
    assert results(workspace) == results(finished)
    assert set((tmp_path / "hosts").read_text().split()) <= {"127.0.0.1", "::1", "localhost"}


def test_an_install_from_a_git_url_has_every_file(source):
    for arguments in (["init"], ["add", "--all"], ["commit", "-m", "A release"]):
        run(source, "git", *arguments, **IDENTITY)
    assert "generate" in run(source.parent, install(source, f"git+{source.as_uri()}"), "--help").stdout
