"""The workspace's own Prefect server, and what a lead does on its pages. The stages are shell scripts."""

import os
import pty
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import httpx
import pytest
from ruamel.yaml import YAML

from layoutloop.flows.server_state import ServerState
from layoutloop.store import paths
from tests.browser import browser_page, needs_chromium
from tests.flows.servers import (
    MISTAKEN,
    UNTIL_ALLOWED,
    background,
    command,
    processes_in,
    runs_in,
    tasks_of,
    wait_for,
    write_chain,
)
from tests.pipeline.workspaces import set_params
from tests.studio.servers import free_port

pytestmark = pytest.mark.slow

LOSSES = "echo step 1 of 8, loss 0.9000, 9 s left"


@pytest.fixture
def chain(tmp_path, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.setenv("PREFECT_CLIENT_MAX_RETRIES", "1")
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


def choose(page, item):
    page.get_by_role("button", name="Open menu").first.click()
    page.get_by_role("menuitem", name=item).click()
    page.get_by_role("button", name=re.compile(f"Confirm|{item} Flow Run|^Retry$")).click()


@needs_chromium
def test_a_lead_watches_cancels_and_retries_a_run_and_reads_of_a_killed_one_from_monitor_alone(chain):
    folder, state = chain(first="true", train=f"{LOSSES}; {UNTIL_ALLOWED}", last="true")
    with browser_page("http://127.0.0.1:") as (page, _):
        # Without a GPU, the graph's animation would take most of this test's time.
        page.add_init_script("requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 500)")
        with in_terminal(folder, "layoutloop", "run") as (process, link):
            with client_of(state) as api:
                assert api.post("/task_runs/count").json() == 3  # or the page would say that it has none
            page.goto(link)
            assert_strangers_are_refused(state)
            assert state.password() not in link
            assert "localStorage.setItem" not in httpx.get(link, trust_env=False).text  # the ticket is spent
            wait_for((folder / "started").exists)
            page.get_by_role("tab", name="Artifacts").click()
            page.get_by_text("train loss").click()
            page.get_by_text("Loss 0.9000 at step 1 of 8").first.wait_for()
            page.locator("img[src^='data:image/svg']").wait_for()
            page.go_back()
            choose(page, "Cancel")
            assert process.wait(300) == 130
        page.get_by_text("Cancelled", exact=True).first.wait_for()
        choose(page, "Retry")
        page.get_by_text(f"run `layoutloop run` in {folder}").wait_for()
        page.goto("about:blank")

        (folder / "started").unlink()
        with background(folder, "layoutloop", "run") as process, client_of(state) as api:
            wait_for((folder / "started").exists)
            wait_for(lambda: tasks_of(api, runs_in(api, folder)[1])["train"]["state_name"] == "Running")
            for one in (*processes_in(state.home), process):  # as when the machine goes down
                one.kill()
            killed_at = datetime.now(UTC)
        time.sleep(5)
        with in_terminal(folder, "layoutloop", "monitor") as (monitor, again), client_of(state) as api:
            assert again.startswith(f"{link.partition('/v2')[0]}/v2/runs?ticket=")
            page.goto(again)
            page.get_by_text("#2 first params").click()
            page.get_by_text("Crashed", exact=True).first.wait_for()
            page.get_by_role("tab", name="Details").click()
            page.get_by_text(re.compile("killed during train, at .*`layoutloop run`")).first.wait_for()
            cancelled, killed = runs_in(api, folder)
            tasks = tasks_of(api, killed)
            assert [tasks[name]["state_name"] for name in ("train", "last")] == ["Crashed", "NotReached"]
            assert (cancelled["state_name"], tasks["last"]["name"]) == ("Cancelled", "last")
            for one in (killed, tasks["train"], tasks["last"]):
                start, end = (datetime.fromisoformat(one[key]) for key in ("start_time", "end_time"))
                assert abs(killed_at - end).total_seconds() < 4
                assert one["total_run_time"] == pytest.approx((end - start).total_seconds())
            monitor.send_signal(signal.SIGINT)
            assert monitor.wait(300) == 0
    assert not state.is_running()


def test_commands_share_one_server_that_has_every_run_and_refuses_strangers(chain):
    folder, state = chain(first="test -e allowed || { echo 'KeyError: no such layer'; exit 1; }")
    state.home.mkdir(parents=True)
    state.port_file.write_text(str(taken := free_port()))
    state.password_file.write_text("layoutloop:earlier")
    params = (folder / "params.yaml").read_text()
    set_params(folder, sources={"ours": {"format": "coco", "path": "gone.json", "origin": "real"}})
    assert "gone.json does not exist" in command(folder, "layoutloop", "run", expect=2).stderr
    (folder / "params.yaml").write_text(params)

    with (
        socket.create_server(("127.0.0.1", taken)),
        background(folder, "layoutloop", "monitor", stdout=subprocess.PIPE) as monitor,
    ):
        assert f":{taken}/" not in (line := monitor.stdout.readline()) and str(state.password_file) in line
        assert state.password() != "layoutloop:earlier"
        assert (state.password_file.stat().st_mode & 0o077, state.home.stat().st_mode & 0o007) == (0, 0)
        assert_strangers_are_refused(state)
        assert "is running at" in command(folder, "layoutloop", "monitor", "--port", str(taken), expect=2).stderr
        with client_of(state) as api:
            address = str(api.base_url)
            assert "refuses us" in command(folder, "layoutloop", "run", expect=2, PREFECT_API_URL=address).stderr
            output = command(folder, "layoutloop", "run", expect=1).stderr
            assert "`layoutloop monitor`" in output and "ticket" not in output and state.password() not in output
            (folder / "allowed").touch()
            with background(folder, "layoutloop", "run", "--every", "0.2"):
                wait_for(lambda: [one["state_name"] for one in runs_in(api, folder)][2:3] == ["Completed"])
            again = command(folder, "layoutloop", "run").stdout
            assert again.startswith("0 stages ran: all are up to date\nsaved as the experiment")
            refused, failed, finished, *_ = runs_in(api, folder)
            assert "gone.json does not exist" in refused["state"]["message"]
            assert re.match("the stage first failed: .*KeyError: no such layer", failed["state"]["message"])
            experiment = (folder / paths.RUN_NUMBERS / "3").read_text()
            assert finished["name"] == f"#3 first params ({experiment})" and experiment in again

        stages = {"first": {"cmd": UNTIL_ALLOWED, "outs": ["started"]}, "last": {"cmd": MISTAKEN, "deps": ["started"]}}
        YAML().dump({"stages": stages}, folder / "dvc.yaml")
        (folder / "allowed").unlink()
        set_params(folder, align={"beta": 0.7})
        with background(folder, "layoutloop", "run", stderr=subprocess.PIPE) as process:
            wait_for((folder / "started").exists)
            monitor.terminate()
            assert monitor.wait(300) == 0
            with client_of(state) as api:
                assert runs_in(api, folder)[-1]["name"].endswith(" align.beta=0.7")
            processes_in(state.home)[0].kill()
            (folder / "allowed").touch()
            output = process.communicate(timeout=300)[1]
    assert re.search("warning: lost the Prefect server.*\nerror: a bad file\n$", output) and "Traceback" not in output
