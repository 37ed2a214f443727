"""A team's real Prefect server, and the commands that run beside it."""

import json
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
import pytest
from ruamel.yaml import YAML

from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store.graph import dvc_environment
from tests.pipeline.workspaces import run
from tests.studio.servers import free_port

UNTIL_ALLOWED = "touch started; until test -e allowed; do sleep 0.2; done"
RAISE = """import sys
from layoutloop import errors
with errors.exit_on_user_error():
    raise getattr(errors, sys.argv[1])(sys.argv[2])
"""
WAITS, MISTAKEN = "python raise.py Waiting 'for people' || exit", "python raise.py UserError 'a bad file' || exit"


@cache
def _new_workspace():
    init_workspace(Path((kept := TemporaryDirectory()).name), "smoke")
    return kept


def write_chain(folder, **scripts):
    """Makes a workspace whose stages run these scripts, each needing the one before."""
    shutil.copytree(_new_workspace().name, folder)
    (folder / "raise.py").write_text(RAISE)
    stages, deps = {}, []
    for name, script in scripts.items():
        stages[name] = {"cmd": f"{script}; echo done > {name}.txt", "deps": deps, "outs": [f"{name}.txt"]}
        deps = [f"{name}.txt"]
    YAML().dump({"stages": stages}, folder / "dvc.yaml")
    return folder


def runs_in(api, folder):
    runs = api.post("/flow_runs/filter", json={"sort": "START_TIME_ASC"}).json()
    return [one for one in runs if one["parameters"]["workspace"] == str(folder) and one["state_type"] != "SCHEDULED"]


def tasks_of(api, flow_run):
    tasks = api.post("/task_runs/filter", json={"flow_runs": {"id": {"any_": [flow_run["id"]]}}}).json()
    return {task["name"].partition("-")[0]: task for task in tasks}


def processes_in(folder):
    return [one for one in psutil.process_iter(["cwd"]) if one.info["cwd"] == str(folder)]


def assert_nothing_is_left(folder):
    wait_for(lambda: not processes_in(folder))
    assert not any(json.loads((folder / ".dvc/tmp/rwlock").read_text()).values())


def wait_for(condition):
    for _ in range(1200):
        with suppress(httpx.TransportError, LookupError):  # the server stores a run or a task a moment later
            if found := condition():
                return found
        time.sleep(0.25)
    raise AssertionError("it never happened")


def command(folder, *words, **options):
    """`layoutloop` has a warm process of its own."""
    return run(folder, *words, cold=True, **options)


@contextmanager
def background(folder, *command, **options):
    """It hears Ctrl-C even if pytest was started by a script, which would have it ignored."""
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=folder, env=dvc_environment(), text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(60)
            process.kill()


@contextmanager
def teams_server(home):
    port = free_port()
    with (
        pytest.MonkeyPatch.context() as patch,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/api", trust_env=False, timeout=60) as client,
    ):
        patch.setenv("PREFECT_HOME", str(home))
        patch.setenv("PREFECT_API_URL", str(client.base_url).rstrip("/"))
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setenv("PREFECT_SERVER_REGISTER_BLOCKS_ON_START", "false")
        with background(home, "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port), "--no-ui"):
            wait_for(lambda: client.get("/health").is_success)
            yield client
