"""A workspace of format 1, moved to another path and far from the environment that made it."""

import json
import shutil

import pytest
from ruamel.yaml import YAML

from layoutloop.label_commands.snapshot import journal_of
from layoutloop.label_commands.sync import sync_labels
from layoutloop.labeling.ledger import Ledger
from layoutloop.models import MODEL_FOLDERS
from layoutloop.scaffold.pipeline import HEADING
from layoutloop.scaffold.upgrade import add_missing_params, update_locked_params
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from layoutloop.store.graph import changes
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import LABELS
from layoutloop.tasks.stage import all_stages
from tests.builders import write_json
from tests.checkout import ROOT, edit
from tests.labeling.team import Judge, annotation
from tests.pipeline.workspaces import digests, ran, run, set_params, states
from tests.releases.fixtures import released_workspace

NEW_AND_OFF = {"align_diffusion", "distil_diffusion", "evaluate_distillation"}
NEW_MODELS = (paths.DIFFUSION_ALIGNED, paths.DIFFUSION_DISTILLED)
REDONE = {name for name, stage in all_stages().items() if stage.version > 1 and not stage.keeps_earlier_outputs}
# None of these trains. `check` reads the manifest, and `brand` and `recommend` are new.
DUE = REDONE - {"ingest"} | {"check", "brand", "recommend", *NEW_AND_OFF}
EVALUATIONS = {"evaluate_alignment", "evaluate_evaluator", "evaluate_diffusion", "evaluate_rubric"}
RELEASED_MODELS = [model for model in MODEL_FOLDERS if model not in NEW_MODELS]


@pytest.fixture
def old(tmp_path):
    return released_workspace(tmp_path / "old")


def upgrade(workspace):
    """As the changelog says. Some of its decoys lie on a subject, so a new reading would change its data."""
    said = run(workspace, "layoutloop", "init", ".").stdout
    run(workspace, "dvc", "commit", "--force", "ingest")
    return said


def stored(workspace):
    folders = (*RELEASED_MODELS, "data/samples", "data/accepted_labels", "data/labels", ".git/layoutloop/journal")
    return {folder: digests(workspace / folder) for folder in folders}


@pytest.mark.slow
def test_after_init_its_labels_are_whole_its_models_work_and_nothing_is_retrained(old):
    before, accepted = stored(old), list(LABELS.read(old / paths.ACCEPTED_LABELS))
    assert "run `layoutloop init .`" in run(old, "layoutloop", "run", expect=2).stderr
    said = upgrade(old)
    assert f"report has a new method, version {all_stages()['report'].version}: a model's card gives" in said
    assert "ingest has a new method" in said
    assert changes(old).keys() == DUE == ran(old)
    assert stored(old) == before and not (old / paths.SET_ASIDE).exists()
    assert not [name for name in ("src", "tasks", "flows") if (old / name).is_symlink() or (old / name).exists()]
    assert {path.stat().st_mode & 0o044 for path in old.glob("data/models/*/*.safetensors")} == {0o044}

    labels = list(Ledger(journal_of(old)).labels())
    assert len(labels) == 200 and {label.id: label for label in labels} == {label.id: label for label in accepted}
    assert all({"annotate", "inspect"} <= {answer.stage for answer in label.answers} for label in labels)
    assert "round 1, inspect, 0 of 8 answered" in run(old, "layoutloop", "labels", "sync").stdout
    assert all("skipped" in read_manifest(old / model) for model in NEW_MODELS)
    for model in RELEASED_MODELS:
        card = (old / model / paths.CARD).read_text("utf-8")
        assert "Trained by layoutloop 0.1.0" in card and "learning_rate" in card

    elements = {"poster": ["text", "logo"], "document": ["title", "text"]}
    briefs = [
        {"id": domain, "domain": domain, "canvas": {"width": 300, "height": 400}}
        | {"elements": [{"label": label} for label in labels]}
        for domain, labels in elements.items()
    ]
    run(old, "layoutloop", "generate", write_json(old / "briefs.json", briefs), "--candidates", "4", "--out", "out")
    scores = map(json.loads, run(old, "layoutloop", "score", "out/layouts.jsonl").stdout.splitlines())
    assert [score["id"] for score in scores if 0 < score["reward"] < 1] == list(elements)


@pytest.mark.slow
def test_the_batch_that_was_open_finishes(old, rubric):
    add_missing_params(old / paths.PARAMS)
    (batch,), judge = Ledger(journal_of(old)).names[2:], Judge(journal_of(old), rubric)
    for stage, account in (("inspect", 2), ("audit", 3)):
        tasks = json.loads((old / paths.TASK_FILES / f"{stage}-{batch}-round-1/tasks-001.json").read_text())
        for number, task in enumerate(tasks):
            task |= {"id": number, "annotations": [annotation(account, judge.result(task))]}
        synced = sync_labels(old, [write_json(old / "export.json", tasks)])
    labels = [label for label in Ledger(journal_of(old)).labels() if label.batch == batch]
    assert (synced.waiting, synced.labels) == (False, 208)
    assert [[answer.person for answer in label.answers] for label in labels] == [["1", "2", "3"]] * 8


@pytest.mark.slow
def test_what_was_stale_before_the_upgrade_is_stale_after_it(old):
    set_params(old, fid={"layers": 2})
    upgrade(old)
    assert changes(old).keys() == DUE | {"fid"}


@pytest.mark.slow
def test_the_upgrade_waits_for_the_right_samples_and_dvc_then_knows_the_models_and_the_labels(old, tmp_path):
    (old / paths.SAMPLES / "00000.parquet").write_bytes(b"of another commit")
    assert "`dvc checkout`" in run(old, "layoutloop", "init", ".", expect=2).stderr
    run(old, "dvc", "checkout", "--force")
    upgrade(old)
    assert (old / paths.GRAPH).read_text().startswith(HEADING)
    lock = YAML().load(old / paths.LOCK)
    lock["stages"] = {name: entry for name, entry in lock["stages"].items() if name.startswith("ingest@")}
    YAML().dump(lock, old / paths.LOCK)
    assert not ran(old) & {"generator", "evaluator", "align", "diffusion", "diffusion_lora", "fid"}
    assert not (old / paths.SET_ASIDE).exists()
    run(old, "dvc", "remote", "add", "--default", "team", tmp_path / "remote")
    run(old, "dvc", "push")
    assert set(digests(old / paths.LABEL_SNAPSHOT).values()) < set(digests(tmp_path / "remote").values())


def test_a_clone_whose_tracked_files_a_colleague_upgraded_loses_its_links(old):
    for name in (paths.GRAPH, paths.MANIFEST):
        shutil.copy(ROOT / name, old)
    (old / paths.LOCK).unlink()
    init_workspace(old, None)
    assert not (old / "tasks").is_symlink() and (old / paths.FID / "model.safetensors").stat().st_mode & 0o044


@pytest.mark.slow
def test_a_lock_that_is_older_than_the_files_that_git_brought_is_upgraded_too(old):
    """As in the project's own checkout, which is a workspace."""
    for name in (paths.GRAPH, paths.MANIFEST):
        shutil.copy(ROOT / name, old)
    before = stored(old)
    assert "run `layoutloop init .`" in run(old, "dvc", "repro", expect=255).stderr
    upgrade(old)
    assert changes(old).keys() == DUE and stored(old) == before


@pytest.mark.slow
def test_the_teams_own_stage_and_frozen_ones_survive_the_upgrade_and_the_page_shows_what_they_wrote(old):
    edit(
        old / "dvc.yaml", "\nstages:\n", "\nstages:\n  mine: # ours\n    cmd: echo 1 > mine.txt\n    outs: [mine.txt]\n"
    )
    run(old, "dvc", "freeze", "generator", *EVALUATIONS)
    upgrade(old)
    assert states(old)["generator"] == "frozen" and "mine: # ours" in (old / "dvc.yaml").read_text()
    assert ran(old) == DUE - EVALUATIONS | {"mine"}
    assert "An earlier release measured this run" in (old / "reports/index.html").read_text("utf-8")


@pytest.mark.slow
def test_a_clone_of_it_retrains_nothing(old, tmp_path):
    run(tmp_path, "git", "clone", old, clone := tmp_path / "clone")
    run(clone, "dvc", "remote", "add", "--default", "team", old / ".dvc/cache")
    assert "run `dvc pull`" in run(clone, "layoutloop", "init", ".").stdout
    run(clone, "dvc", "pull")
    upgrade(clone)
    assert changes(clone).keys() == DUE
    assert all(digests(clone / model) == digests(old / model) for model in RELEASED_MODELS)


def test_retired_keys_go_from_the_params_and_the_lock_so_that_nothing_is_retrained(tmp_path):
    params = YAML().load(ROOT / paths.PARAMS)
    now, own = dict(params["align_diffusion"]), params["align_diffusion"]
    own.update(rounds=3, own_layouts=True, revisions=2, imitation=60)
    del own["passes"], own["expert_iteration"]
    YAML().dump(params, tmp_path / paths.PARAMS)
    entry = {"cmd": all_stages()["align_diffusion"].entry()["cmd"], "params": {"params.yaml": {"align_diffusion": own}}}
    YAML().dump({"schema": "2.0", "stages": {"align_diffusion": entry}}, tmp_path / paths.LOCK)
    update_locked_params(tmp_path, add_missing_params(tmp_path / paths.PARAMS))
    locked = YAML().load(tmp_path / paths.LOCK)["stages"]["align_diffusion"]["params"]["params.yaml"]
    assert dict(YAML().load(tmp_path / paths.PARAMS)["align_diffusion"]) == dict(locked["align_diffusion"]) == now
