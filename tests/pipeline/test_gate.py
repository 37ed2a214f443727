"""Which labels the evaluator gets: the team's own once they are enough, and none that it may have seen as a test."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from layoutloop.errors import UserError
from layoutloop.labeling.importing import import_labels
from layoutloop.labeling.journal import IMPORTED, Journal
from layoutloop.labeling.label_files import read_label_file
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.status import describe_imports
from layoutloop.model_sets import STARTER_MODELS
from layoutloop.params.data import CanvasParams
from layoutloop.params.labels import GateParams
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.manifest import read_manifest, write_manifest
from layoutloop.store.tables import LABELS, SAMPLES
from layoutloop.tasks import labels as gate
from layoutloop.tasks.starting import learned_at_start, learned_from, start_for
from layoutloop.vision.preprocessing import CanvasPreprocessor
from tests.builders import section
from tests.pipeline.workspaces import digests, report, run, set_params

pytestmark = pytest.mark.slow

JOURNAL = Journal(paths.LABEL_SNAPSHOT)


@pytest.fixture(autouse=True)
def _by_default(workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    set_params(workspace, gate={"label_sources": section(GateParams).label_sources})


def bring(numbers):
    def record(number):
        text = {"label": "text", "box": [10, 10 + 60 * (number % 2), 50, 10], "text": f"Sale {number // 2}"}
        return {
            "id": f"n{number}",
            "canvas": {"width": 100, "height": 100},
            "elements": [text],
            "qualified": number % 2,
        }

    write_json(file := Path("verdicts.json"), list(map(record, numbers)))
    given, preprocessor = read_label_file(file, None), CanvasPreprocessor(section(CanvasParams))
    import_labels(Ledger(JOURNAL), given, "Us", "human", "real", preprocessor)


def accepted(**equal):
    gate.run()
    return {label.id for label in LABELS.read(paths.ACCEPTED_LABELS, **equal)}


def test_the_rules_stand_in_until_imports_are_enough(capfd, caplog):
    before = digests(paths.ACCEPTED_LABELS)
    bring([0])
    gate.run()
    assert digests(paths.ACCEPTED_LABELS) == before and "not enough yet" in caplog.text + capfd.readouterr().err
    assert "gate.minimum is 1" in report(Path(), "labels")["own_labels_lack"]
    bring(range(1, 20))
    assert len(accepted()) == 20 and report(Path(), "labels")["label_source"] == "human"


def test_a_sources_verdicts_count_until_they_are_withdrawn(workspace):
    before, by_rule = digests(paths.ACCEPTED_LABELS), LABELS.read(paths.RULE_LABELS)
    count = JOURNAL.record(replace(one, batch=IMPORTED, source="theirs", label_source="human") for one in by_rule)
    assert accepted(label_source="human") and not accepted(label_source="rules")
    assert f"withdrawn: theirs: {count} verdicts" in run(workspace, "layoutloop", "labels", "withdraw", "theirs").stdout
    gate.run()
    assert digests(paths.ACCEPTED_LABELS) == before
    assert describe_imports(Ledger(JOURNAL))[0].endswith("came with that source, withdrawn")


def test_a_model_without_its_list_is_known_by_its_workspaces_tables(workspace):
    for listing in workspace.glob(f"data/models/*/{paths.TRAINED_ON}"):
        listing.unlink()
    run(workspace, "dvc", "commit", "--force", "generator")
    set_params(workspace, start_from={"models": str(workspace / "data/models")})
    keys = {split: {one.keys[0] for one in SAMPLES.read(paths.SAMPLES, split=split)} for split in ("train", "test")}
    assert keys["train"] <= learned_at_start() and not keys["test"] & learned_at_start()


def test_a_warm_start_is_never_tested_on_what_it_trained_on(tmp_path):
    bring(range(40))
    trained = accepted(split="train")
    earlier = shutil.copytree(paths.EVALUATOR, tmp_path / "models/evaluator")
    write_json(earlier / paths.TRAINED_ON, learned_from([paths.ACCEPTED_LABELS], earlier))
    bring(range(40, 80))
    set_params(Path(), gate={"test_share": 0.5})
    assert accepted(split="test") & trained
    set_params(Path(), start_from={"models": str(earlier.parent)})
    with pytest.raises(UserError, match="has now trained on what is held out here"):
        start_for(paths.EVALUATOR, {})
    tested = accepted(split="test")
    assert len(tested) == 40 and not tested & trained and start_for(paths.EVALUATOR, {}).folder == earlier

    (earlier / paths.TRAINED_ON).unlink()
    write_manifest(earlier, **read_manifest(earlier) | {"label_source": "human"})
    assert start_for(paths.EVALUATOR, {}).folder is None
    set_params(Path(), start_from={"models": "starter"})
    assert start_for(paths.EVALUATOR, {}).folder == STARTER_MODELS / "evaluator"
