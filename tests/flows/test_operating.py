"""The pipeline's flow on a team's real Prefect server. The graph is of shell scripts, so that each case is quick."""

import json
import re
import signal
import subprocess
from contextlib import ExitStack
from functools import partial

import psutil
import pytest
from ruamel.yaml import YAML

from layoutloop.label_commands.snapshot import journal_of
from layoutloop.labeling.journal import Journal
from layoutloop.processes import usable_cores
from layoutloop.store import paths
from tests.flows.servers import UNTIL_ALLOWED, background, runs_in, teams_server, wait_for, write_chain
from tests.pipeline.workspaces import run
from tests.studio.servers import free_port

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with teams_server(tmp_path_factory.mktemp("prefect")) as client:
        yield client


@pytest.fixture
def chain(tmp_path, api):
    return partial(write_chain, tmp_path / "work space")


def tasks_of(api, flow_run):
    tasks = api.post("/task_runs/filter", json={"flow_runs": {"id": {"any_": [flow_run["id"]]}}}).json()
    return {task["name"]: task["state_name"] for task in tasks}


def assert_nothing_is_left(folder):
    def remaining():
        return [one for one in psutil.process_iter(["cwd"]) if one.info["cwd"] == str(folder)]

    wait_for(lambda: not remaining())
    assert not any(json.loads((folder / ".dvc/tmp/rwlock").read_text()).values())
    assert not (folder / "first.txt").exists()
    (folder / "allowed").touch()
    assert "2 of 2 stages ran" in run(folder, "layoutloop", "run").stdout


def test_each_stage_shows_whether_it_ran_was_up_to_date_or_waits(api, chain):
    folder = chain(first="true", gate="echo 'waiting: for people'; exit 75", last="true")
    for first in ("Ran", "UpToDate"):
        assert run(folder, "layoutloop", "run").stdout == "waiting: for people\n"
        expected = {"first": first, "gate": "WaitingForLabels", "last": "WaitingForLabels"}
        wait_for(lambda expected=expected: tasks_of(api, runs_in(api, folder)[-1]) == expected)
    assert not (folder / ".layoutloop/prefect").exists()
    tasks = api.post("/task_runs/filter", json={"task_runs": {"name": {"any_": ["first"]}}}).json()
    types = {task["state_name"]: task["state_type"] for task in tasks}
    assert types["Ran"] != types["UpToDate"]  # which gives a task its colour


def test_a_passing_fault_is_retried_and_bad_input_is_not(api, chain):
    passing = "echo try >> passing; test $(wc -l < passing) = 2 || kill -9 $$"
    folder = chain(first=passing, second="echo try >> bad; echo 'error: a bad file'; exit 2", last="true")
    assert run(folder, "layoutloop", "run", expect=2).stderr.endswith("error: a bad file\n")
    assert [(folder / name).read_text().count("try") for name in ("passing", "bad")] == [2, 1]
    expected = {"first": "Ran", "second": "Failed", "last": "NotReached"}
    wait_for(lambda: tasks_of(api, runs_in(api, folder)[0]) == expected)


@pytest.mark.parametrize("how", ["Ctrl-C", "pause", "SIGTERM", "SIGKILL"])
def test_a_stopped_run_leaves_no_process_and_no_lock(api, chain, how):
    folder = chain(first=UNTIL_ALLOWED, last="true")
    with background(folder, "layoutloop", "run", stderr=subprocess.PIPE) as process:
        wait_for((folder / "started").exists)
        assert "another run is under way" in run(folder, "layoutloop", "run", expect=2).stderr
        if how == "pause":
            state = {"type": "PAUSED", "name": "Suspended", "state_details": {"pause_reschedule": True}}
            api.post(f"/flow_runs/{runs_in(api, folder)[0]['id']}/set_state", json={"state": state, "force": True})
        else:
            process.send_signal(signal.SIGINT if how == "Ctrl-C" else signal.Signals[how])
        output = process.communicate(timeout=300)[1]
    if how in ("Ctrl-C", "pause"):
        assert process.returncode == 130 and "Traceback" not in output
        assert runs_in(api, folder)[0]["state_name"] == "Cancelled"
    assert_nothing_is_left(folder)


def test_plain_dvc_beside_a_run_is_refused_and_harms_nothing(chain):
    folder = chain(first=UNTIL_ALLOWED)
    with background(folder, "layoutloop", "run") as process:
        wait_for((folder / "started").exists)
        assert "is busy" in run(folder, "dvc", "repro", expect=255).stderr
        assert "a stage is running" in run(folder, "layoutloop", "status", expect=2).stderr
        (folder / "allowed").touch()
        assert process.wait(300) == 0


def test_a_run_beside_plain_dvc_is_refused_as_a_mistake(chain):
    folder = chain(first=UNTIL_ALLOWED)
    with background(folder, "dvc", "repro") as process:
        wait_for((folder / "started").exists)
        assert run(folder, "layoutloop", "run", expect=2).stderr.startswith("error: a stage is running")
        (folder / "allowed").touch()
        assert process.wait(300) == 0


def outcome_of(flow, folder):
    """The flow is called as a schedule calls it, without the command's own checks."""
    script = f"from layoutloop.flows.{flow} import {flow}; print({flow}({str(folder)!r}, return_state=True).name)"
    return run(folder, "python", "-c", script).stdout.strip()


def test_scheduled_runs_are_dropped_while_a_stage_reads_the_labels(chain):
    folder = chain()
    stage = {"cmd": UNTIL_ALLOWED, "deps": [str(paths.LABEL_SNAPSHOT)], "outs": ["started"]}
    YAML().dump({"stages": {"first": stage}}, folder / "dvc.yaml")
    journal, snapshot = journal_of(folder), Journal(folder / paths.LABEL_SNAPSHOT)
    journal.record_items([])
    snapshot.take_from(journal)
    with background(folder, "layoutloop", "run") as process:
        wait_for((folder / "started").exists)
        assert [outcome_of(flow, folder) for flow in ("pipeline", "annotation")] == ["Cancelled"] * 2
        (folder / "allowed").touch()
        assert process.wait(300) == 0
    assert outcome_of("annotation", folder) == "Completed"


def test_a_pointer_to_data_that_was_not_pulled_is_never_pointed_back(chain):
    folder = chain(first="true")
    (folder / "raw.txt").write_text("older")
    run(folder, "dvc", "add", "raw.txt")
    pointer = folder / "raw.txt.dvc"
    pointer.write_text(newer := re.sub("md5: [0-9a-f]{32}", f"md5: {'a' * 32}", pointer.read_text()))
    assert "run `dvc pull`" in run(folder, "layoutloop", "run", expect=2).stderr
    assert pointer.read_text() == newer


def test_a_process_worker_runs_both_deployments_and_a_cancel_stops_its_stage(api, chain, tmp_path):
    folder = chain(first=UNTIL_ALLOWED, last="true")
    assert "no work pool 'ours'" in run(folder, "layoutloop", "deploy", "--pool", "ours", expect=2).stderr
    run(tmp_path, "prefect", "work-pool", "create", "ours", "--type", "process")
    run(folder, "layoutloop", "deploy", "--pool", "ours", "--every", "60")
    names = run(folder, "layoutloop", "deploy", "--pool", "ours").stdout.split()
    pipeline, annotation = (api.get(f"/deployments/name/{name}").json() for name in names)
    assert pipeline["schedules"] == []

    def state_of(flow_run):
        return api.get(f"/flow_runs/{flow_run['id']}").json()["state_name"]

    def start(deployment):
        return api.post(f"/deployments/{deployment['id']}/create_flow_run", json={}).raise_for_status().json()

    with background(tmp_path, "prefect", "worker", "start", "--pool", "ours", "--install-policy", "never"):
        cancelled, synced = start(pipeline), start(annotation)
        wait_for((folder / "started").exists)
        wait_for(lambda: state_of(synced) == "Completed")
        api.post(f"/flow_runs/{cancelled['id']}/set_state", json={"state": {"type": "CANCELLING"}})
        wait_for(lambda: state_of(cancelled) == "Cancelled")
        assert_nothing_is_left(folder)
        (folder / "last.txt").unlink()
        whole = start(pipeline)
        wait_for(lambda: state_of(whole) == "Completed")
    assert (folder / "last.txt").exists()


def test_the_pipeline_is_served_on_a_schedule(api, chain):
    folder = chain(first="true")
    with background(folder, "layoutloop", "run", "--every", "0.2"):
        wait_for(lambda: "Completed" in {one["state_name"] for one in runs_in(api, folder)})
    assert (folder / "first.txt").exists()


def test_a_teams_server_that_is_away_or_misnamed_is_named(api, chain):
    folder = chain(first="true")
    for address in (f"http://127.0.0.1:{free_port()}/api", str(api.base_url).removesuffix("/api/")):
        message = run(folder, "layoutloop", "run", expect=2, PREFECT_API_URL=address).stderr
        assert message.startswith(f"error: cannot reach the Prefect server at {address}")


def test_a_server_that_is_lost_stops_no_stage_and_hides_no_outcome(chain, tmp_path, monkeypatch):
    folder = chain(first=UNTIL_ALLOWED, second="true", last="echo 'error: a bad file'; exit 2")
    monkeypatch.setenv("PREFECT_CLIENT_MAX_RETRIES", "1")
    with ExitStack() as server:
        server.enter_context(teams_server(tmp_path))
        with background(folder, "layoutloop", "run", stderr=subprocess.PIPE) as process:
            wait_for((folder / "started").exists)
            server.close()
            (folder / "allowed").touch()
            output = process.communicate(timeout=300)[1]
    assert process.returncode == 2 and (folder / "second.txt").exists()
    assert re.search("warning: lost the Prefect server.*\nerror: a bad file\n$", output) and "Traceback" not in output


@pytest.mark.skipif(usable_cores() < 2, reason="each stage takes a core")
def test_independent_stages_run_side_by_side_each_on_a_gpu_of_its_own(chain):
    """Neither can end until the other has begun. The GPUs are only named."""
    folder, stages = chain(), {}
    for name, other in ("ab", "ba"):
        script = f"echo $CUDA_VISIBLE_DEVICES > {name}; timeout 120 sh -c 'until test -e {other}; do sleep 0.2; done'"
        stages[name] = {"cmd": script, "outs": [name], "meta": {"runs": "model"}}
    YAML().dump({"stages": stages}, folder / "dvc.yaml")
    assert "crashed" not in run(folder, "layoutloop", "run", CUDA_VISIBLE_DEVICES="3,5").stderr
    assert {(folder / name).read_text() for name in stages} == {"3\n", "5\n"}
