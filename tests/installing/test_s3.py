"""The manual's commands for S3, against moto on loopback. Only this test needs the two, so it installs them aside."""

import re
import subprocess
import sys

import httpx
import pytest

from layoutloop.installing import run_uv
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from tests.checkout import ROOT
from tests.pipeline.workspaces import IDENTITY, digests, run

PACKAGES = ["dvc-s3==3.3.0", "moto[s3]==5.2.5", "flask", "flask-cors"]


@pytest.fixture
def s3(tmp_path):
    """The address of a server with the bucket `ours`, and the variables under which DVC has its plugin."""
    options = ["--python", sys.executable, "--target", str(site := tmp_path / "site")]
    assert run_uv(["pip", "install", *options, "--constraint", str(ROOT / "constraints.txt"), *PACKAGES]) == 0
    variables = {"PYTHONPATH": str(site), "NO_PROXY": "127.0.0.1", "AWS_EC2_METADATA_DISABLED": "true"}
    variables |= dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), str(tmp_path / "none"))
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
            httpx.put(f"{url}/ours", trust_env=False, timeout=300).raise_for_status()
            yield url, variables
        finally:
            server.kill()


@pytest.mark.slow
def test_a_clone_pulls_what_was_pushed_and_git_holds_no_key(s3, tmp_path):
    def dvc(folder, *arguments):
        run(folder, "dvc", *arguments, cold=True, **variables)

    def sign_in(folder):
        for name in ("access_key_id", "secret_access_key"):
            dvc(folder, "remote", "modify", "--local", "team", name, "made-up-key")

    url, variables = s3
    init_workspace(ours := tmp_path / "ours", "smoke")
    dvc(ours, "repro", "synthesise@products")
    dvc(ours, "remote", "add", "--default", "team", "s3://ours/layouts")
    dvc(ours, "remote", "modify", "team", "endpointurl", url)
    sign_in(ours)
    run(ours, "git", "add", "--all", cold=True)
    run(ours, "git", "commit", "-m", "A run", cold=True, **IDENTITY)
    dvc(ours, "push", "synthesise@products")

    run(tmp_path, "git", "clone", ours, clone := tmp_path / "clone", cold=True)
    run(clone, "git", "grep", "made-up-key", expect=1, cold=True)
    sign_in(clone)
    assert not digests(clone / paths.SOURCES)
    dvc(clone, "pull", "synthesise@products")
    assert digests(clone / paths.SOURCES) == digests(ours / paths.SOURCES) != {}
