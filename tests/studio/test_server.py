"""`labels serve` and `labels sync` with a real Label Studio. Scripted accounts stand in for people."""

import multiprocessing
import os
import shutil
import signal
import time
from traceback import format_exception

import httpx
import jwt
import psutil
import pytest

from layoutloop.errors import UserError
from layoutloop.label_commands.snapshot import journal_of
from layoutloop.label_commands.sync import sync_labels
from layoutloop.labeling.journal import Journal
from layoutloop.store import paths
from tests.builders import write_json
from tests.flows.servers import background, teams_server, wait_for
from tests.labeling.team import TEAM, archived, question_of, result
from tests.pipeline.workspaces import run, set_params
from tests.studio.servers import gateway

pytestmark = pytest.mark.slow

SYNC = ("layoutloop", "labels", "sync")
RIGHT = [False, True] * 4


def verdicts(workspace):
    return [label.qualified for label in journal_of(workspace).labels()]


def start_sync(workspace):
    """In a fork, with a process group of its own."""
    process = multiprocessing.get_context("fork").Process(target=lambda: (os.setsid(), sync_labels(workspace)))
    process.start()
    return process


def exit_code(process):
    process.join()
    return process.exitcode


def test_the_server_is_on_loopback_by_invitation_and_keeps_its_secrets(studio, monkeypatch):
    listening = [one.laddr.ip for one in psutil.Process(studio.pid).net_connections() if one.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    assert httpx.get(f"{studio.url}/api/projects/", trust_env=False).status_code == 401
    assert studio.sign_up("stranger@example.com", link="/user/signup/") is None
    assert (studio.workspace / paths.STUDIO_SECRETS).stat().st_mode & 0o777 == 0o600
    run(studio.workspace, "git", "check-ignore", paths.STUDIO_SECRETS)
    log = (studio.workspace / "server.log").read_text()
    for secret in (studio.secrets["password"], studio.secrets["token"], studio.secrets["invitation"].split("=")[1]):
        assert secret not in log
    port = studio.url.rpartition(":")[2]
    assert "cannot use port" in run(studio.workspace, "layoutloop", "labels", "serve", "--port", port, expect=2).stderr


def test_sync_finds_its_own_server_but_never_sends_that_token_to_another(studio, bare, monkeypatch):
    (bare / paths.LOCAL_STATE).mkdir(exist_ok=True)
    write_json(bare / paths.STUDIO_SECRETS, studio.secrets)
    monkeypatch.delenv("LABEL_STUDIO_API_KEY")
    with pytest.raises(UserError, match="set both"):
        sync_labels(bare)
    monkeypatch.delenv("LABEL_STUDIO_URL")
    with gateway(studio.url, lambda *_: 502) as proxy:
        for name, value in {"http_proxy": proxy, "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
        assert f"waiting for {TEAM['annotate']} at {studio.url}/projects/" in run(bare, *SYNC).stdout


def test_what_the_server_lets_through_is_reported_and_asked_again(studio, bare, answer):
    sync_labels(bare)
    tasks, ann, ins = studio.open_tasks(), studio.accounts["annotate"], studio.accounts["inspect"]
    unsound = [
        (ins, {"result": result("qualified")}),
        (ann, {"result": [], "was_cancelled": True}),
        (ann, {"result": result("splendid")}),
        (ann, {"result": result("qualified")}),
    ]
    for task, (account, body) in zip(tasks, unsound, strict=False):
        made = account.post(f"/api/tasks/{task['id']}/annotations/", json=body).raise_for_status().json()
    ins.patch(f"/api/annotations/{made['id']}/", json={"result": result("unqualified")}).raise_for_status()
    answer(bare, tasks[4:6])
    status = "\n".join(sync_labels(bare).status)
    assert all(f"({why})" in status for why in ("wrong role", "skipped", "unknown choice", "edited by someone else"))
    assert sorted(question_of(task).attempt for task in studio.open_tasks()) == [1, 1, 2, 2, 2, 2]

    ann.delete(f"/api/projects/{studio.projects()[0]['id']}/").raise_for_status()
    assert "  asked again: 6 lost with a deleted project or task" in sync_labels(bare).status
    ann.patch(f"/api/projects/{studio.projects()[0]['id']}/", json={"title": "my own name"}).raise_for_status()
    while sync_labels(bare).waiting:
        answer(bare)
    assert (verdicts(bare), len(archived(journal_of(bare))), studio.projects()) == (RIGHT, 6 + 8 + 4, [])


def test_a_personal_token_and_a_gateway_that_times_out_and_limits_sizes_double_nothing(
    studio, bare, answer, monkeypatch
):
    token = studio.accounts["audit"].post("/api/token/").raise_for_status().json()["token"]
    failed = set()

    def meddle(method, path):
        if path.startswith("/layoutloop"):  # as a team's own server
            return 404
        # Once for each kind of request.
        if method != "GET" and "/projects" in path and (kind := (method, path.endswith("import"))) not in failed:
            failed.add(kind)
            return 504

    (bare / "annotation/guidelines.md").write_text("Short enough for the gateway.")
    with gateway(studio.url, meddle, largest_body=6000) as url:
        monkeypatch.setenv("LABEL_STUDIO_URL", url)
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
        while (synced := sync_labels(bare)).waiting:
            assert synced.status[0].endswith("/data")
            answer(bare)
    assert (len(failed), studio.projects(), len(archived(journal_of(bare))), verdicts(bare)) == (3, [], 20, RIGHT)


def test_an_expired_token_or_a_broken_gateway_loses_nothing_and_shows_no_secret(
    studio, bare, answer, monkeypatch, caplog
):
    caplog.set_level("INFO", "layoutloop")
    sync_labels(bare)
    answer(bare)
    expired, shown = jwt.encode({"exp": 1}, "k" * 32), ""
    with gateway(studio.url, lambda *_: 502) as broken:
        cases = [
            (studio.url, expired, "expired"),
            (studio.url, "revoked-token", "expired or is wrong"),
            ("http://127.0.0.1:8O80", "revoked-token", "is not an address"),
            (broken, studio.secrets["token"], "answered 502"),
        ]
        for url, token, message in cases:
            with monkeypatch.context() as patch, pytest.raises(UserError, match=message) as failure:
                patch.setenv("LABEL_STUDIO_URL", url)
                patch.setenv("LABEL_STUDIO_API_KEY", token)
                sync_labels(bare)
            shown += "".join(format_exception(failure.value)) + caplog.text
    assert "inspect, 0 of 8" in sync_labels(bare).status[0]
    shown += "".join(path.read_text() for path in journal_of(bare).files("log.json"))
    assert not any(secret in shown for secret in (expired, "revoked-token", studio.secrets["token"], "secret-cookie"))


def test_a_sync_killed_at_each_write_or_run_twice_at_once_doubles_nothing(studio, bare, answer, monkeypatch):
    victim, kills = [], []

    def meddle(method, path):
        if method != "GET" and victim and (method, path) not in kills:
            kills.append((method, path))
            os.killpg(victim.pop().pid, signal.SIGKILL)

    with gateway(studio.url, meddle) as url:
        monkeypatch.setenv("LABEL_STUDIO_URL", url)
        assert list(map(exit_code, [start_sync(bare), start_sync(bare)])) == [0, 0]
        answer(bare)
        while True:
            victim[:] = [process := start_sync(bare)]
            if exit_code(process) != -signal.SIGKILL:
                break
        victim.clear()
        assert [method for method, _ in kills] == ["POST", "DELETE", "POST", "POST", "POST", "POST"]
        answer(bare)
        sync_labels(bare)
        answer(bare)
        process = start_sync(bare)
        while not any(child.name() == "dvc" for child in psutil.Process(process.pid).children()):
            assert process.is_alive()
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGKILL)
        process.join()
        assert not sync_labels(bare).waiting
    assert (studio.projects(), len(archived(journal_of(bare))), verdicts(bare)) == ([], 20, RIGHT)
    assert Journal(bare / paths.LABEL_SNAPSHOT).names() == journal_of(bare).names()


def test_the_journal_holds_a_removed_projects_whole_export_and_a_clone_that_is_behind_waits(
    studio, bare, answer, tmp_path
):
    sync_labels(bare)
    behind, task = shutil.copytree(bare, tmp_path / "behind", symlinks=True), studio.open_tasks()[0]
    answer(bare)
    draft = {"result": result("unqualified"), "lead_time": 1}
    studio.accounts["inspect"].post(f"/api/tasks/{task['id']}/drafts", json=draft).raise_for_status()
    exported = sorted(studio.tasks(), key=lambda one: one["id"])
    while sync_labels(bare).waiting:
        answer(bare)
    for theirs, ours in zip(exported, archived(journal_of(bare))[:8], strict=True):
        assert ours["data"] == {key: one for key, one in theirs["data"].items() if key not in ("picture", "poster")}
        assert [one["result"] for one in ours["drafts"]] == [one["result"] for one in theirs["drafts"]]
        for key in ("id", "result", "created_at", "updated_at", "updated_by", "lead_time", "was_cancelled"):
            assert [one[key] for one in ours["annotations"]] == [one[key] for one in theirs["annotations"]]
    assert sum(len(one["drafts"]) for one in exported) == 1
    with pytest.raises(UserError, match="another clone has taken"):
        sync_labels(behind)
    assert studio.projects() == []


def test_a_team_without_the_api_carries_files_to_and_fro(studio, bare, answer):
    numbers = {
        stage: account.get("/api/current-user/whoami").json()["id"] for stage, account in studio.accounts.items()
    }
    roster = dict(zip(("annotators", "inspectors", "auditors"), ([one] for one in numbers.values()), strict=True))
    set_params(bare, people={**roster, "via": "files"})
    exports = []
    while (synced := sync_labels(bare, exports)).waiting:
        folder = bare / synced.status[0].rpartition(" at ")[2]
        form = {"title": "by hand", "label_config": (folder / "form.xml").read_text()}
        project = studio.lead.post("/api/projects/", json=form).raise_for_status().json()
        upload = {"file": ("tasks-001.json", (folder / "tasks-001.json").read_bytes())}
        studio.lead.post(f"/api/projects/{project['id']}/import", files=upload).raise_for_status()
        answer(bare)
        exports.append(write_json(bare / f"export-{project['id']}.json", studio.export(project)))
    assert (len(exports), verdicts(bare)) == (3, RIGHT)


def test_a_prefect_schedule_runs_the_sync(studio, bare, answer, tmp_path_factory):
    with teams_server(tmp_path_factory.mktemp("prefect")) as api, background(bare, *SYNC, "--every", "0.25"):
        wait_for(studio.open_tasks)
        answer(bare)
        wait_for(lambda: "WaitingForLabels" in {one["state_name"] for one in api.post("/flow_runs/filter").json()})
        wait_for(lambda: {question_of(task).step.stage for task in studio.open_tasks()} == {"inspect"})
