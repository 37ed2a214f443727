import shutil
from contextlib import nullcontext

import pytest

from layoutloop.errors import UserError
from layoutloop.flows.summary import save_experiment
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store.graph import read_graph, stage_entry
from layoutloop.tasks.check import check_params
from layoutloop.tasks.stage import Stage
from tests.checkout import ROOT, edit
from tests.pipeline.workspaces import run, set_params, states


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    init_workspace(folder := tmp_path_factory.mktemp("started"), "smoke")
    return folder


@pytest.fixture
def fresh(started, tmp_path):
    return shutil.copytree(started, tmp_path / "fresh")


def test_a_workspace_holds_no_link_and_a_clone_needs_no_change(fresh, tmp_path):
    set_params(fresh, runtime={"seed": 7})
    run(fresh, "git", "add", "--all")
    run(fresh, "git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-m", "Start")
    run(tmp_path, "git", "clone", fresh, "clone")
    clone = tmp_path / "clone"
    assert not [path for path in fresh.iterdir() if path.is_symlink()] and not (fresh / "src").exists()
    run(clone, "layoutloop", "init", ".")
    assert run(clone, "git", "status", "--porcelain").stdout == ""
    assert states(clone)["split"].startswith("waiting for synthesise@")


def test_an_edited_stage_of_ours_is_written_anew_and_the_edited_file_is_kept(fresh):
    edit(fresh / "dvc.yaml", "tasks.fid", "tasks.fid --mine")
    edited = (fresh / "dvc.yaml").read_text()
    init_workspace(fresh, None)
    assert (fresh / "dvc.yaml").read_text() == (ROOT / "dvc.yaml").read_text()
    assert (fresh / "dvc.yaml.1.old").read_text() == edited


OWN_STAGE = """
stages:
  # Sends it on.
  upload:
    meta: ours
    cmd: python -m layoutloop.tasks.check && echo ${upload.bucket} > sent.txt
    params: [upload]
    outs: [sent.txt]
"""


def test_the_teams_stage_params_and_frozen_survive_when_the_graph_is_written_anew(fresh):
    edit(fresh / "dvc.yaml", "\nstages:\n", OWN_STAGE)
    edit(fresh / "params.yaml", "\ngate:", "\nupload: {bucket: ours} # a comment\ngate:")
    run(fresh, "dvc", "freeze", "generator")
    edit(fresh / "dvc.yaml", "tasks.generator", "tasks.generator --earlier")
    params = (fresh / "params.yaml").read_text()
    init_workspace(fresh, None)
    graph = (fresh / "dvc.yaml").read_text()
    assert "# Sends it on." in graph and "--earlier" not in graph and (fresh / "params.yaml").read_text() == params
    assert stage_entry(fresh, "generator")["frozen"]
    init_workspace(fresh, None)
    assert (fresh / "dvc.yaml").read_text() == graph and not (fresh / "dvc.yaml.2.old").exists()
    run(fresh, "dvc", "repro", "upload")
    assert (fresh / "sent.txt").read_text() == "ours\n"


def test_a_stage_of_the_teams_with_one_of_our_names_is_refused(fresh):
    edit(fresh / "dvc.yaml", "python -m layoutloop.tasks.report", "make report")
    graph = (fresh / "dvc.yaml").read_text()
    with pytest.raises(UserError, match="your stage 'report'"):
        init_workspace(fresh, None)
    assert (fresh / "dvc.yaml").read_text() == graph


def test_a_preset_never_replaces_existing_params(fresh):
    before = (fresh / "params.yaml").read_text()
    with pytest.raises(UserError, match="a preset would replace it"):
        init_workspace(fresh, "cpu")
    assert (fresh / "params.yaml").read_text() == before


def test_an_unknown_preset_or_stage_is_named_with_the_choices(fresh):
    assert (
        "cpu, demo, paper, publaynet, small-vlm, smoke"
        in run(fresh, "layoutloop", "init", "new", "--preset", "huge", expect=2).stderr
    )
    assert not (fresh / "new").exists()
    assert "no stage 'train'; use one of check" in run(fresh, "layoutloop", "run", "train", expect=2).stderr


@pytest.mark.parametrize(
    ("file", "cut"), [("dvc.lock", "schema: '2.0'\nstages:\n  check:\n    cm"), (".dvc/tmp/rwlock", '{"read": {"')]
)
def test_a_lock_file_that_was_cut_short_is_named_with_a_cure_that_works(fresh, file, cut):
    (fresh / file).parent.mkdir(exist_ok=True)
    (fresh / file).write_text(cut)
    assert f"; delete {file}" in run(fresh, "layoutloop", "status", expect=2).stderr
    (fresh / file).unlink()
    assert "split" in states(fresh)


def test_an_upgrade_adds_only_the_keys_that_are_needed_and_keeps_values_and_comments(fresh):
    lines = (fresh / "params.yaml").read_text().replace("beta: 0.5", "beta: 0.9 # ours").splitlines(keepends=True)
    gone = ("licences:", "  margin:", "  products:", "  strategy:")
    (fresh / "params.yaml").write_text("".join(line for line in lines if not line.startswith(gone)))
    assert init_workspace(fresh, None) == ["distributed.strategy", "licences", "align.margin"]
    check_params(fresh / "params.yaml")
    assert "beta: 0.9 # ours" in (text := (fresh / "params.yaml").read_text()) and "  products:" not in text
    assert init_workspace(fresh, None) == [] and (fresh / "params.yaml").read_text() == text


def test_saving_an_experiment_touches_neither_files_nor_index_nor_branch(fresh):
    def seen():
        return [run(fresh, "git", *words.split()).stdout for words in ("status --porcelain", "log", "diff --cached")]

    set_params(fresh, runtime={"seed": 7})
    (fresh / "secret.txt").write_text("not for git")
    (fresh / ".layoutloop").mkdir()
    before, name = seen(), save_experiment(fresh)
    assert seen() == before and save_experiment(fresh) == name
    commit = run(fresh, "dvc", "exp", "list", "--sha-only").stdout.strip()
    assert run(fresh, "git", "diff", "--name-only", "HEAD", commit).stdout == "params.yaml\n"


def test_a_mistake_in_the_params_is_left_for_the_check_to_name(fresh):
    set_params(fresh, canvases={"saliency": {"dinov2": "a/model"}, "inpainting": {"file": "lama.onnx"}})
    assert init_workspace(fresh, None) == []


@pytest.mark.parametrize(("changes", "fails"), [({"align": {"beta": 0.9}}, False), ({"fid": {"layers": 3}}, True)])
def test_a_stage_whose_own_params_change_while_it_runs_is_not_recorded(fresh, changes, fails, monkeypatch):
    monkeypatch.chdir(fresh)
    stage = Stage(name="fid", description="", version=1, params=["fid"], run=lambda: set_params(fresh, **changes))
    with pytest.raises(UserError, match="of fid changed while it ran") if fails else nullcontext():
        stage.execute()


@pytest.mark.parametrize(
    ("name", "added", "message"),
    [("params.yaml", "mine: [1", "not valid YAML"), ("layoutloop.json", "<<<<<<< HEAD", "after a merge conflict")],
)
def test_a_damaged_file_is_named(fresh, name, added, message):
    (fresh / name).write_text((fresh / name).read_text() + added)
    with pytest.raises(UserError, match=message):
        init_workspace(fresh, None)


def test_dvc_sees_the_labels_pointer(fresh):
    """Otherwise `dvc push` would leave the labels out, and `dvc gc` would drop them."""
    (fresh / "data/labels/000001-a.log.json").write_text("{}")
    run(fresh, "dvc", "add", "data/labels")
    assert "data/labels.dvc" in read_graph(fresh)
