import subprocess
import sys

import pytest

from layoutloop.store import paths
from tests.pipeline.workspaces import PROBE, digests, run


def test_the_default_run_reaches_nothing_but_loopback(finished):
    hosts = set((finished.parent / "connections").read_text().split())
    assert "127.0.0.1" in hosts and hosts <= {"127.0.0.1", "::1", "localhost"}


def test_the_probe_would_have_noticed(tmp_path):
    """It is only told of a connection; none is tried."""
    told = "import sys; sys.audit('socket.connect', None, ('host.invalid', 443))"
    run(tmp_path, sys.executable, "-c", told, expect=1, PYTHONPATH=PROBE, PROBE_CONNECTIONS=tmp_path / "hosts")
    assert (tmp_path / "hosts").read_text() == "host.invalid\n"


def can_mount():
    return subprocess.run("unshare -rm mount -t tmpfs none /tmp", shell=True, capture_output=True).returncode == 0


@pytest.mark.slow
@pytest.mark.skipif(not can_mount(), reason="a full disk needs a mount of its own")
def test_a_full_disk_ends_in_one_message_and_no_model_and_the_next_run_mends_it(workspace):
    before = digests(workspace / paths.FID)
    script = "mount -t tmpfs -o size=4k none data/models && dvc repro --force --single-item fid; ls -A data/models"
    done = run(workspace, "unshare", "-rm", "sh", "-c", script, cold=True)  # a warm fork would miss the mount
    assert "error: there is no room left on the disk" in done.stderr and "Traceback" not in done.stderr
    assert done.stdout.splitlines()[-1].startswith("> python")
    run(workspace, "dvc", "repro", "--single-item", "fid")
    assert digests(workspace / paths.FID) == before
