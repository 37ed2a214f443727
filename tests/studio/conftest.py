import pytest

from layoutloop.label_commands.snapshot import journal_of
from layoutloop.store import paths
from layoutloop.store.tables import CANDIDATES
from tests.labeling.team import COLLEAGUE, ROSTER, TEAM, Judge, candidates, question_of
from tests.pipeline.workspaces import run, set_params
from tests.studio.servers import serving


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    run(folder, "layoutloop", "init", ".", "--preset", "smoke")
    with serving(folder) as studio:
        studio.accounts = {stage: studio.sign_up(email) for stage, email in TEAM.items()}
        studio.sign_up(COLLEAGUE)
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
def bare(tmp_path):
    """A workspace with a team and 8 candidates, and no model."""
    folder = tmp_path / "bare"
    run(tmp_path, "layoutloop", "init", folder, "--preset", "smoke")
    set_params(folder, people={**ROSTER, "items": {"train": 8, "test": 0}}, workflow={"audit_minimum": 4})
    CANDIDATES.write(folder / paths.CANDIDATES, candidates(8))
    return folder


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
