"""From the generator's candidates, through a real Label Studio, to the evaluator and a further round."""

import os
import re

import pytest

from layoutloop.label_commands.snapshot import journal_of
from layoutloop.label_commands.sync import sync_labels
from layoutloop.labeling.ledger import Ledger
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import find_faults
from layoutloop.store import paths
from layoutloop.store.tables import LABELS, read_pairs
from tests.labeling.team import ROSTER
from tests.pipeline.workspaces import report, run, run_stages, set_params

pytestmark = pytest.mark.slow


def test_accepted_admitted_and_pair_batches_reach_every_report_and_people_go_on_from_the_aligned_model(
    studio, answer, tmp_path, monkeypatch
):
    run(tmp_path, "layoutloop", "init", folder := tmp_path / "workspace", "--preset", "smoke")
    lines = (folder / "params.yaml").read_text().splitlines(keepends=True)
    (folder / "params.yaml").write_text("".join(line for line in lines if not re.search("{kind: (?!documents)", line)))
    people = {**ROSTER, "items": {"train": 40, "test": 20}, "pairs": {"train": 8, "test": 0}}
    set_params(folder, people=people, gate={"label_sources": ["human"]}, workflow={"audit_minimum": 20})
    set_params(folder, evaluate={"briefs": 2, "calibration_briefs": 2}, align={"briefs_per_round": 4})
    rubric = RubricParams.load(folder / "params.yaml")

    assert "waiting: there are no human labels yet" in run(folder, "dvc", "repro", "labels", expect=255).stderr
    assert not (folder / paths.EVALUATOR).exists()

    sync_labels(folder)
    status = run(folder, "layoutloop", "labels", "status").stdout.splitlines()[:3]
    stopped = run_stages(folder, "labels", expect=os.EX_TEMPFAIL).stderr
    assert all(f"waiting: {line}" in stopped and "/projects/" in line for line in status)

    def is_careless(step):
        return re.fullmatch(r"train-\w+", step.batch) and step.stage == "inspect"

    for _ in range(3):
        answer(folder, rubric=rubric, careless=is_careless)
        synced = sync_labels(folder)
    assert [line.rpartition(": ")[2] for line in synced.status].count("accepted") == 2 and synced.waiting
    assert "40 items: not accepted, but admitted" in run(folder, "layoutloop", "labels", "admit").stdout
    assert studio.projects() == []
    with monkeypatch.context() as offline:
        offline.delenv("LABEL_STUDIO_URL")
        run(folder, "dvc", "repro")
        assert not sync_labels(folder).waiting
    labels = list(LABELS.read(folder / paths.ACCEPTED_LABELS))
    assert all(one.qualified == (not find_faults(one.layout, rubric)) for one in labels if one.weight > 0.5)
    pairs = list(read_pairs(folder / paths.ACCEPTED_LABELS))
    assert (len(labels) + 2 * len(pairs), report(folder, "labels")["pairs"]["train"]) == (76, len(pairs)) and pairs
    for name in ("labels", "evaluator", "alignment"):
        assert (report(folder, name)["label_source"], report(folder, name)["not_accepted"]) == ("human", 40)
    for card in ("evaluator", "aligned"):
        assert "40 of its labels were not accepted" in (folder / paths.CARDS / f"{card}.md").read_text("utf-8")
    assert (folder / "reports/index.html").read_text("utf-8").count("Not accepted: 40 labels") == 4
    audits = [one for one in report(folder, "audit")["batches"] if one["label_source"] == "human"]
    assert [(one["size"], one["accepted"], "admitted" in one) for one in audits] == [
        (8, True, False),
        (20, True, False),
        (40, False, True),
    ]
    assert "<img" in (folder / "reports/annotation.html").read_text()

    set_params(folder, people={"items": {"train": 50, "test": 20}})
    run(folder, "layoutloop", "labels", "compare", "--briefs", "4", "--model", "aligned", "--model", "held-out")
    while (synced := sync_labels(folder)).waiting:
        answer(folder, rubric=rubric)
    further = list(Ledger(journal_of(folder)).openings.values())[-1]
    assert set(further.drawn_by) - {("diffusion",)} == {("aligned",)}
    assert (len(further.items), further.chosen_by_evaluator) == (10, 5)
    assert any("Human Pass Rate of held-out" in line for line in synced.status)
    assert synced.labels == len(labels) + len(pairs) + 10
