"""From the generator's candidates, through a real Label Studio, to the evaluator and a further round."""

import sqlite3
from contextlib import closing

import pytest

from layoutloop.flows.labels import sync_labels
from layoutloop.flows.snapshot import journal_of
from layoutloop.labeling.ledger import Ledger
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import find_faults
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import LABELS
from tests.labeling.team import ROSTER
from tests.pipeline.workspaces import report, run, set_params, states

pytestmark = pytest.mark.slow


def test_people_take_two_batches_to_the_evaluator_and_go_on_from_the_aligned_model(
    studio, answer, tmp_path, monkeypatch
):
    run(tmp_path, "layoutloop", "init", folder := tmp_path / "workspace", "--preset", "smoke")
    lines = (folder / "params.yaml").read_text().splitlines(keepends=True)
    (folder / "params.yaml").write_text("".join(line for line in lines if "{kind: p" not in line))
    people = {**ROSTER, "items": {"train": 40, "test": 20}}
    set_params(folder, people=people, gate={"label_sources": ["human"]}, workflow={"audit_minimum": 20})
    rubric = RubricParams.load(folder / "params.yaml")

    assert "waiting: there are no human labels yet" in run(folder, "layoutloop", "run").stdout
    with closing(sqlite3.connect(folder / paths.LOCAL_STATE / "prefect/prefect.db")) as database:
        assert list(database.execute("select state_type, state_name from flow_run")) == [
            ("COMPLETED", "WaitingForLabels")
        ]
    stages = states(folder)
    assert (stages["evaluate_generator"], stages["evaluate_diffusion"]) == ("up to date", "up to date")
    assert not (folder / paths.EVALUATOR).exists()

    sync_labels(folder)
    status = run(folder, "layoutloop", "labels", "status").stdout.splitlines()[:2]
    stopped = run(folder, "dvc", "repro", expect=255).stderr
    assert all(f"waiting: {line}" in stopped and "/projects/" in line for line in status)

    while sync_labels(folder).waiting:
        answer(
            folder,
            rubric=rubric,
            careless=lambda step: step.batch.startswith("train") and step.revision == 1 and step.stage != "audit",
        )
    first = list(journal_of(folder).labels())
    assert all(label.qualified == (not find_faults(label.layout, rubric)) for label in first)
    with monkeypatch.context() as offline:
        offline.delenv("LABEL_STUDIO_URL")
        run(folder, "dvc", "repro", "align", "evaluate_evaluator")
        assert not sync_labels(folder).waiting
    assert (
        read_manifest(folder / paths.ALIGNED)["label_source"] == report(folder, "evaluator")["label_source"] == "human"
    )
    audits = [one for one in report(folder, "audit")["batches"] if one["label_source"] == "human"]
    assert [(one["size"], one["accepted"]) for one in audits] == [(20, True), (40, False), (40, True)]
    assert "<img" in (folder / "reports/annotation.html").read_text()

    set_params(folder, people={"items": {"train": 50, "test": 20}})
    run(folder, "layoutloop", "labels", "compare", "--briefs", "4", "--model", "aligned", "--model", "held-out")
    sync_labels(folder)
    further = list(Ledger(journal_of(folder)).openings.values())[-1]
    assert (set(further.drawn_by), len(further.items), further.chosen_by_evaluator) == ({("aligned",)}, 10, 5)
    set_params(folder, generator={"copy_tokens": 2})
    run(folder, "dvc", "repro", "--force", "labels")
    while (synced := sync_labels(folder)).waiting:
        answer(folder, rubric=rubric)
    assert any("Human Pass Rate of held-out" in line for line in synced.status)
    run(folder, "dvc", "repro", "evaluator")
    accepted = list(LABELS.read(folder / paths.ACCEPTED_LABELS))
    assert (len(accepted), all(label in accepted for label in first)) == (len(first) + 10, True)
