"""The workspace's own Prefect server, and what a lead does on its pages. The stages are shell scripts."""

import os
import pty
import re
import signal
import socket
import subprocess
from base64 import b64decode
from contextlib import contextmanager

import httpx
import pytest

from layoutloop.flows.server_state import ServerState
from tests.browser import browser_page, needs_chromium
from tests.flows.servers import UNTIL_ALLOWED, background, runs_in, wait_for, write_chain
from tests.pipeline.workspaces import run, set_params
from tests.studio.servers import free_port

pytestmark = pytest.mark.slow

LOSSES = "echo step 1 of 8, loss 0.9000, 9 s left; sleep 6; echo step 2 of 8, loss 0.7000, 8 s left"


@pytest.fixture
def chain(tmp_path, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    state = ServerState(folder := tmp_path / "work space")
    yield lambda **scripts: (write_chain(folder, **scripts), state)
    state.forget_visits()
    wait_for(lambda: not state.is_running())


def client_of(state):
    address, password = f"http://127.0.0.1:{state.port()}/api", tuple(state.password().split(":"))
    return httpx.Client(base_url=address, auth=password, trust_env=False, timeout=60)


def assert_strangers_are_refused(state):
    with client_of(state) as api:
        for path in ("/artifacts/filter", "/logs/filter", "/flow_runs/", "/deployments/filter"):
            assert [api.post(path, auth=auth).status_code for auth in (None, ("layoutloop", "guess"))] == [401, 401]


@contextmanager
def in_terminal(folder, *command):
    """Yields the process, and the first link that it prints."""
    reader, writer = pty.openpty()
    with os.fdopen(reader) as screen, background(folder, *command, stdout=writer, stderr=writer) as process:
        os.close(writer)
        yield process, next(found[0] for line in screen if (found := re.search(r"http://\S+", line)))


@needs_chromium
def test_a_lead_cancels_a_run_finds_why_the_next_failed_and_reads_what_differed(chain):
    folder, state = chain(first="true", train=f"{LOSSES}; {UNTIL_ALLOWED}; echo 'KeyError: no such layer'; exit 1")
    with browser_page("http://127.0.0.1:") as (page, _):
        with in_terminal(folder, "layoutloop", "run") as (process, link):
            address = link.partition("/v2")[0]
            assert_strangers_are_refused(state)
            wait_for((folder / "started").exists)
            page.goto(link)
            page.get_by_role("tab", name="Artifacts").click()
            page.get_by_text("train loss").click()
            curve = b64decode(page.locator("img[src^='data:image/svg']").get_attribute("src").partition(",")[2])
            assert b"Loss 0.7000 at step 2 of 8" in curve
            assert state.password() not in link
            assert "localStorage.setItem" not in httpx.get(link, trust_env=False).text  # the ticket is spent
            page.go_back()
            page.get_by_role("button", name="Open menu").first.click()
            page.get_by_role("menuitem", name="Cancel").click()
            page.get_by_role("button", name=re.compile("Confirm|Cancel Flow Run")).click()
            assert process.wait(300) == 130
        page.get_by_text("Cancelled", exact=True).first.wait_for()

        (folder / "allowed").touch()
        stages = (folder / "dvc.yaml").read_text()
        (folder / "dvc.yaml").write_text(stages.replace("sleep 6", "true"))
        set_params(folder, align={"beta": 0.7})
        output = run(folder, "layoutloop", "run", expect=1).stderr
        assert f"this run is at {address}/v2/runs/flow-run/" in output and "`layoutloop monitor`" in output
        assert "ticket" not in output and state.password() not in output
        page.goto(f"{address}/v2/runs")
        page.get_by_text("#1 first params").wait_for()
        page.get_by_text("#2 align.beta=0.7").click()
        page.get_by_text("align.beta changed from 0.5 to 0.7").wait_for()
        page.get_by_role("tab", name="Details").click()
        page.get_by_text(re.compile("the stage train failed: exited with 1.*KeyError: no such layer")).wait_for()
        page.get_by_role("tab", name="Task Runs").click()
        page.get_by_text("UpToDate").first.wait_for()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("params", exact=True).click()
        page.get_by_role("heading", name="Changes since the last run").wait_for()
        page.get_by_role("row", name="align.beta 0.5 0.7", exact=True).wait_for()

    assert state.is_running()
    with in_terminal(folder, "layoutloop", "monitor") as (monitor, link):
        assert link.startswith(f"{address}/v2/runs?ticket=")
        monitor.send_signal(signal.SIGINT)
        assert monitor.wait(300) == 0
    assert not state.is_running()


def test_commands_share_one_server_that_has_every_run_and_refuses_strangers(chain):
    folder, state = chain(first=UNTIL_ALLOWED)
    with background(folder, "layoutloop", "run") as process:
        wait_for((folder / "started").exists)
        process.kill()
    wait_for(lambda: not state.is_running())
    earlier_password, params = state.password(), (folder / "params.yaml").read_text()
    set_params(folder, sources={"ours": {"format": "coco", "path": "gone.json", "origin": "real"}})
    assert "gone.json does not exist" in run(folder, "layoutloop", "run", expect=2).stderr
    (folder / "params.yaml").write_text(params)
    (folder / "allowed").touch()

    state.port_file.write_text(str(taken := free_port()))
    with (
        socket.create_server(("127.0.0.1", taken)),
        background(folder, "layoutloop", "monitor", stdout=subprocess.PIPE) as monitor,
    ):
        assert f":{taken}/" not in (line := monitor.stdout.readline()) and str(state.password_file) in line
        assert state.password() != earlier_password
        assert (state.password_file.stat().st_mode & 0o077, state.home.stat().st_mode & 0o007) == (0, 0)
        assert_strangers_are_refused(state)
        assert "is running at" in run(folder, "layoutloop", "monitor", "--port", str(taken), expect=2).stderr
        with client_of(state) as api:
            address = str(api.base_url)
            assert "refuses us" in run(folder, "layoutloop", "run", expect=2, PREFECT_API_URL=address).stderr
            run(folder, "layoutloop", "run")
            assert run(folder, "layoutloop", "run").stdout.startswith(
                "0 stages ran: all are up to date\nsaved as the experiment"
            )
            killed, refused, finished = runs_in(api, folder)
            assert [one["state_name"] for one in (killed, refused, finished)] == ["Crashed", "Failed", "Completed"]
            assert "gone.json does not exist" in refused["state"]["message"]
            experiment = run(folder, "dvc", "exp", "list", "--name-only").stdout.strip()
            assert finished["name"] == f"#3 same params ({experiment})"

            (folder / "first.txt").unlink()
            with background(folder, "layoutloop", "run", "--every", "0.2"):
                wait_for(lambda: api.post("/deployments/count").json() == 2)
                monitor.terminate()
                assert monitor.wait(300) == 0
                wait_for((folder / "first.txt").exists)
                assert_strangers_are_refused(state)
