"""The pipeline's flow on a team's real Prefect server. The graph is of shell scripts, so that each case is quick."""

import re
import signal
import subprocess
from functools import partial

import pytest
from ruamel.yaml import YAML

from layoutloop.label_commands.snapshot import journal_of
from layoutloop.labeling.journal import Journal
from layoutloop.processes import usable_cores
from layoutloop.store import paths
from tests.flows.servers import (
    MISTAKEN,
    UNTIL_ALLOWED,
    WAITS,
    assert_nothing_is_left,
    background,
    command,
    runs_in,
    tasks_of,
    teams_server,
    wait_for,
    write_chain,
)
from tests.studio.servers import free_port

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with teams_server(tmp_path_factory.mktemp("prefect")) as client:
        yield client


@pytest.fixture
def chain(tmp_path, api):
    return partial(write_chain, tmp_path / "work space")


def await_states(api, flow_run, **expected):
    wait_for(lambda: {name: task["state_name"] for name, task in tasks_of(api, flow_run).items()} == expected)


def test_a_crash_is_retried_a_mistake_is_not_and_each_stage_shows_how_it_ended(api, chain):
    passing = "echo try >> passing; test $(wc -l < passing) = 2 || kill -9 $$"
    gate = f"echo try >> gate; if test -e mended; then {WAITS}; else {MISTAKEN}; fi"
    folder = chain(first=passing, gate=gate, last="true")
    assert command(folder, "layoutloop", "run", expect=2).stderr.endswith("error: a bad file\n")
    assert [(folder / name).read_text().count("try") for name in ("passing", "gate")] == [2, 1]
    (folder / "mended").touch()
    assert command(folder, "layoutloop", "run").stdout == "waiting: for people\n"
    failed, waiting = runs_in(api, folder)
    await_states(api, failed, first="Ran", gate="Failed", last="NotReached")
    await_states(api, waiting, first="UpToDate", gate="WaitingForLabels", last="WaitingForLabels")
    ran, current = (tasks_of(api, one) for one in (failed, waiting))
    assert ran["first"]["state_type"] != current["first"]["state_type"]  # which gives a task its colour
    assert [edge["id"] for edge in ran["gate"]["task_inputs"]["wait_for"]] == [ran["first"]["id"]]
    assert ran["first"]["end_time"] <= ran["gate"]["start_time"]
    assert not (folder / ".layoutloop/prefect").exists()
    retry = {"state": {"type": "SCHEDULED", "name": "AwaitingRetry"}, "force": True}
    api.post(f"/flow_runs/{failed['id']}/set_state", json=retry).raise_for_status()
    wait_for(lambda: "run `layoutloop run` in" in str(api.get(f"/flow_runs/{failed['id']}").json()["state"]["message"]))


def test_a_stopped_run_leaves_no_process_no_lock_and_no_open_record(api, chain):
    folder = chain(first=UNTIL_ALLOWED, last="true")
    for how in ("SIGKILL", "SIGTERM", "SIGINT", "Paused", "Suspended"):
        (folder / "started").unlink(missing_ok=True)
        with background(folder, "layoutloop", "run", stderr=subprocess.PIPE) as process:
            wait_for((folder / "started").exists)
            await_states(api, flow_run := runs_in(api, folder)[-1], first="Running", last="Pending")
            if how in ("Paused", "Suspended"):
                state = {"type": "PAUSED", "name": how, "state_details": {"pause_reschedule": how == "Suspended"}}
                api.post(f"/flow_runs/{flow_run['id']}/set_state", json={"state": state, "force": True})
            else:
                process.send_signal(signal.Signals[how])
            output = process.communicate(timeout=300)[1]
        if how not in ("SIGKILL", "SIGTERM"):
            assert process.returncode == 130 and "Traceback" not in output
        assert_nothing_is_left(folder)
    killed, terminated, *cancelled = runs_in(api, folder)
    assert [one["state_name"] for one in (killed, terminated, *cancelled)] == ["Crashed"] * 2 + ["Cancelled"] * 3
    await_states(api, killed, first="Crashed", last="NotReached")
    for flow_run in (terminated, *cancelled):
        await_states(api, flow_run, first="Cancelled", last="NotReached")


def test_nothing_else_disturbs_a_run(chain):
    """The flows are called as a schedule calls them, without the command's own checks."""
    folder = chain()
    stage = {"cmd": UNTIL_ALLOWED, "deps": [str(paths.LABEL_SNAPSHOT)], "outs": ["started"]}
    YAML().dump({"stages": {"first": stage}}, folder / "dvc.yaml")
    journal, snapshot = journal_of(folder), Journal(folder / paths.LABEL_SNAPSHOT)
    journal.record_items([])
    snapshot.take_from(journal)
    scheduled = f"""from layoutloop.flows import annotation, pipeline
for flow in (pipeline.pipeline, annotation.annotation):
    print(flow({str(folder)!r}, return_state=True).name)"""
    with background(folder, "layoutloop", "run") as process:
        wait_for((folder / "started").exists)
        assert "another run is under way" in command(folder, "layoutloop", "run", expect=2).stderr
        command(folder, "dvc", "repro", expect=255)
        assert command(folder, "python", "-c", scheduled).stdout.split() == ["Cancelled"] * 2
        (folder / "allowed").touch()
        assert process.wait(300) == 0


def test_a_run_beside_plain_dvc_is_refused_as_a_mistake(chain):
    folder = chain(first=UNTIL_ALLOWED)
    with background(folder, "dvc", "repro") as process:
        wait_for((folder / "started").exists)
        assert command(folder, "layoutloop", "run", expect=2).stderr.startswith("error: a stage is running")
        (folder / "allowed").touch()
        assert process.wait(300) == 0


def test_a_pointer_to_data_that_was_not_pulled_is_never_pointed_back(chain):
    folder = chain(first="true")
    (folder / "raw.txt").write_text("older")
    command(folder, "dvc", "add", "raw.txt")
    pointer = folder / "raw.txt.dvc"
    pointer.write_text(newer := re.sub("md5: [0-9a-f]{32}", f"md5: {'a' * 32}", pointer.read_text()))
    assert "run `dvc pull`" in command(folder, "layoutloop", "run", expect=2).stderr
    assert pointer.read_text() == newer


def test_a_process_worker_runs_both_deployments_and_a_cancel_stops_its_stage(api, chain, tmp_path):
    folder = chain(first=UNTIL_ALLOWED)
    assert "no work pool 'ours'" in command(folder, "layoutloop", "deploy", "--pool", "ours", expect=2).stderr
    command(tmp_path, "prefect", "work-pool", "create", "ours", "--type", "process")
    command(folder, "layoutloop", "deploy", "--pool", "ours", "--every", "60")
    names = command(folder, "layoutloop", "deploy", "--pool", "ours").stdout.split()
    pipeline, annotation = (api.get(f"/deployments/name/{name}").json() for name in names)
    assert pipeline["schedules"] == []

    def state_of(flow_run):
        return api.get(f"/flow_runs/{flow_run['id']}").json()["state_name"]

    def start(deployment):
        return api.post(f"/deployments/{deployment['id']}/create_flow_run", json={}).raise_for_status().json()

    cancelled, synced = start(pipeline), start(annotation)
    with background(tmp_path, "prefect", "worker", "start", "--pool", "ours", "--install-policy", "never"):
        wait_for((folder / "started").exists)
        wait_for(lambda: state_of(synced) == "Completed")
        api.post(f"/flow_runs/{cancelled['id']}/set_state", json={"state": {"type": "CANCELLING"}})
        wait_for(lambda: state_of(cancelled) == "Cancelled")
        assert_nothing_is_left(folder)


def test_a_teams_server_that_is_away_or_misnamed_is_named(api, chain):
    folder = chain(first="true")
    for address in (f"http://127.0.0.1:{free_port()}/api", str(api.base_url).removesuffix("/api/")):
        message = command(folder, "layoutloop", "run", expect=2, PREFECT_API_URL=address).stderr
        assert message.startswith(f"error: cannot reach the Prefect server at {address}")


@pytest.mark.skipif(usable_cores() < 2, reason="each stage takes a core")
def test_independent_stages_run_side_by_side_each_on_a_gpu_of_its_own(chain):
    """Neither can end until the other has begun. The GPUs are only named."""
    folder, stages = chain(), {}
    for name, other in ("ab", "ba"):
        script = f"echo $CUDA_VISIBLE_DEVICES > {name}; timeout 120 sh -c 'until test -e {other}; do sleep 0.2; done'"
        stages[name] = {"cmd": script, "outs": [name], "meta": {"runs": "model"}}
    YAML().dump({"stages": stages}, folder / "dvc.yaml")
    (folder / "raw").mkdir()
    (folder / "raw/ours").touch()
    command(folder, "dvc", "add", "raw/ours")  # a stage whose name is a path
    assert "crashed" not in command(folder, "layoutloop", "run", CUDA_VISIBLE_DEVICES="3,5").stderr
    assert {(folder / name).read_text() for name in stages} == {"3\n", "5\n"}
