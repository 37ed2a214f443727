import shutil

import pytest

from layoutloop.label_commands.snapshot import journal_of
from layoutloop.store import paths
from layoutloop.store.tables import CANDIDATES
from tests.labeling.team import COLLEAGUE, ROSTER, TEAM, Judge, candidates, question_of
from tests.pipeline.workspaces import environment, run, set_params
from tests.studio.servers import serving


@pytest.fixture(autouse=True)
def _quick_syncs(monkeypatch):
    """Nearly each runs `dvc add`, which is then forked from a warm process."""
    monkeypatch.setattr("layoutloop.label_commands.sync._PAUSES", (0, 0))
    for name, value in environment().items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    run(folder := tmp_path_factory.mktemp("template"), "layoutloop", "init", ".", "--preset", "smoke")
    set_params(folder, people={**ROSTER, "items": {"train": 8, "test": 0}}, workflow={"audit_minimum": 4})
    CANDIDATES.write(folder / paths.CANDIDATES, candidates(8))
    return folder


@pytest.fixture(scope="session")
def server(template, tmp_path_factory):
    folder = shutil.copytree(template, tmp_path_factory.mktemp("studio") / "workspace", symlinks=True)
    with serving(folder) as studio:
        studio.accounts = {stage: studio.sign_up(email) for stage, email in TEAM.items()}
        studio.colleague = studio.sign_up(COLLEAGUE)
        yield studio


@pytest.fixture
def studio(server, monkeypatch):
    """The server without projects, set up as a team's existing one."""
    for project in server.projects():
        server.lead.delete(f"/api/projects/{project['id']}/").raise_for_status()
    monkeypatch.setenv("LABEL_STUDIO_URL", server.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", server.secrets["token"])
    return server


@pytest.fixture
def bare(template, tmp_path):
    """A workspace with a team and 8 candidates, and no model."""
    return shutil.copytree(template, tmp_path / "bare", symlinks=True)


@pytest.fixture
def answer(studio, rubric):
    """Each open task is answered by the account whose role it is."""

    def answer_tasks(workspace, tasks=None, careless=lambda step: False, rubric=rubric):
        judge = Judge(journal_of(workspace), rubric)
        for task in studio.open_tasks() if tasks is None else tasks:
            step = question_of(task).step
            body = {"result": judge.result(task, careless(step)), "lead_time": 2.5}
            studio.accounts[step.stage].post(f"/api/tasks/{task['id']}/annotations/", json=body).raise_for_status()

    return answer_tasks
