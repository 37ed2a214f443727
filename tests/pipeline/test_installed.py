"""layoutloop installed outside the checkout. Its runs must equal the checkout's byte for byte."""

import os
import sys
import sysconfig
import zipfile

import pytest

from tests.checkout import copy_of_source
from tests.pipeline.workspaces import IDENTITY, PROBE, digests, run, smoke_workspace, states

pytestmark = pytest.mark.slow


@pytest.fixture
def source(tmp_path):
    return copy_of_source(tmp_path / "source")


def installed(folder, requirement):
    """Returns a workspace and the command of a new environment, which borrows only its dependencies from this one."""
    environment, workspace = folder / "environment", folder / "installed"
    run(folder, sys.executable, "-m", "venv", "--without-pip", environment)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
    run(folder, *pip, "install", "--no-deps", "--quiet", requirement)
    (next(environment.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    smoke_workspace(workspace, command := environment / "bin/layoutloop")
    where = run(folder, environment / "bin/python", "-c", "import layoutloop; print(layoutloop.__file__)").stdout
    assert where.startswith(str(environment))
    return workspace, command


def results(workspace):
    return digests(workspace / "data"), digests(workspace / "reports")


def test_a_clean_run_from_the_wheel_gives_the_same_bytes(finished, source, tmp_path):
    run(source, sys.executable, "-m", "pip", "wheel", "--no-deps", "--quiet", "--wheel-dir", tmp_path, ".")
    with zipfile.ZipFile(wheel := next(tmp_path.glob("*.whl"))) as archive:
        packed = {name for name in archive.namelist() if name.startswith("layoutloop/")}
    tree = os.walk(source / "src/layoutloop", followlinks=True)
    assert packed == {
        os.path.relpath(f"{folder}/{name}", source / "src") for folder, _, names in tree for name in names
    }
    workspace, command = installed(tmp_path, wheel)
    run(workspace, command, "run")
    assert results(workspace) == results(finished)


def test_a_run_from_a_git_url_in_which_every_stage_is_killed_once_gives_the_same_bytes(finished, source, tmp_path):
    for arguments in (["init"], ["add", "--all"], ["commit", "-m", "A release"]):
        run(source, "git", *arguments, **IDENTITY)
    workspace, command = installed(tmp_path, f"git+{source.as_uri()}")
    (kills := tmp_path / "kills").mkdir()
    run(workspace, command, "run", PYTHONPATH=PROBE, PROBE_KILLS=kills)
    assert {path.name for path in kills.iterdir()} == states(finished).keys()
    assert results(workspace) == results(finished)
