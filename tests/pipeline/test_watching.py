"""What a lead sees of a finished run: in the terminal, in Prefect and on its page."""

import json
import re
import sqlite3
from contextlib import closing

from layoutloop.store import paths
from layoutloop.store.graph import stages_in
from tests.pipeline.workspaces import report


def history(workspace, query):
    with closing(sqlite3.connect(workspace / paths.PREFECT_HOME / "prefect.db")) as database:
        return database.execute(query).fetchall()


def test_every_stage_ran_as_a_prefect_task_with_its_log_and_progress(finished):
    stages = stages_in(finished / paths.LOCK)
    assert {"ingest@mine", "synthesise@posters", "align", "evaluate_diffusion", "report"} <= set(stages)
    assert dict(history(finished, "select name, state_name from task_run")) == dict.fromkeys(stages, "Ran")
    lines = history(finished, "select message from log join task_run t on task_run_id = t.id where t.name = 'fid'")
    assert any(line.startswith("step 4 of 4, loss") for (line,) in lines)
    assert dict(history(finished, "select description, data from artifact where type = 'progress'"))["align"] == 100


def test_tables_audits_and_sheets_are_artifacts(finished):
    artifacts = dict(history(finished, "select description, data from artifact"))
    assert f"{report(finished, 'evaluator')['accuracy']['overall']:.3f}" in artifacts["evaluator"]
    tables = (line for name in ("diffusion", "alignment") for line in json.loads(artifacts[name]).splitlines())
    assert max(line.count("---") for line in tables) <= 7 and "| fid |" in artifacts["diffusion"]
    assert "| audited |" in artifacts["audit"]
    assert all("data:image/webp" in artifacts[f"{name} sheet"] for name in ("data", "alignment", "diffusion"))
    assert all("data:image/svg+xml" in artifacts[f"{name} loss"] for name in ("generator", "diffusion", "align"))
    assert "| align.beta | 0.5 |" in artifacts["params"]
    assert "- saved as the experiment run-" in artifacts["summary"]


def test_the_terminal_has_a_line_for_each_stage_and_ends_with_figures_and_the_next_step(finished):
    text = (finished.parent / "run.log").read_text()
    assert {"check", "generator", "ingest@ours", "report"} <= set(re.findall(r"(?m)^(\S+) +ran in \d+ ", text))
    before, after = (report(finished, "alignment")[when]["pass_rate"] for when in ("before", "after"))
    assert f'alignment: "passes the rubric" on raw samples went from {before:.1%} to {after:.1%}' in text
    assert f"next: open {finished / 'reports/index.html'}" in text
    assert "git add" not in text
