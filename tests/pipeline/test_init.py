from contextlib import suppress

import pytest

from layoutloop.errors import UserError
from layoutloop.flows.summary import save_experiment
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.tasks.check import check_params
from layoutloop.tasks.stage import run_stage
from tests.imports import ROOT
from tests.pipeline.workspaces import run, set_params, states


@pytest.fixture
def fresh(tmp_path):
    init_workspace(tmp_path / "fresh", "smoke")
    return tmp_path / "fresh"


def test_a_clone_gets_its_links_back_and_keeps_its_params(fresh, tmp_path):
    set_params(fresh, runtime={"seed": 7})
    run(fresh, "git", "add", "--all")
    run(fresh, "git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-m", "Start")
    run(tmp_path, "git", "clone", fresh, "clone")
    clone = tmp_path / "clone"
    assert "layoutloop init" in run(clone, "layoutloop", "status", expect=2).stderr
    run(clone, "layoutloop", "init", ".")
    assert run(clone, "git", "status", "--porcelain").stdout == ""
    assert states(clone)["split"].startswith("waiting for synthesise@")


def test_an_edited_graph_is_replaced_and_kept(fresh):
    edited = (fresh / "dvc.yaml").read_text() + "# mine\n"
    (fresh / "dvc.yaml").write_text(edited)
    init_workspace(fresh, None)
    assert (fresh / "dvc.yaml").read_text() == (ROOT / "dvc.yaml").read_text()
    assert (fresh / "dvc.yaml.1.old").read_text() == edited


def test_a_preset_never_replaces_existing_params(fresh):
    before = (fresh / "params.yaml").read_text()
    with pytest.raises(UserError, match="a preset would replace it"):
        init_workspace(fresh, "cpu")
    assert (fresh / "params.yaml").read_text() == before


def test_another_pipelines_folder_is_refused(tmp_path):
    (tmp_path / "dvc.yaml").write_text("stages: {}")
    with pytest.raises(UserError, match="another pipeline"):
        init_workspace(tmp_path, None)


def test_an_unknown_preset_or_stage_is_named_with_the_choices(fresh):
    assert (
        "cpu, demo, paper, small-vlm, smoke"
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
def test_a_stage_whose_own_params_change_while_it_runs_is_not_recorded(fresh, changes, fails, monkeypatch, capsys):
    monkeypatch.chdir(fresh)
    monkeypatch.setattr("sys.argv", ["tasks/fid.py"])
    monkeypatch.setattr("layoutloop.tasks.stage.log_progress", lambda: None)
    with suppress(SystemExit):
        run_stage(lambda: set_params(fresh, **changes))
    assert ("of fid changed while it ran" in capsys.readouterr().err) == fails
