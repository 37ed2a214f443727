import json
import shutil
import textwrap
from importlib.metadata import version

import pytest
from huggingface_hub import ModelCard

from layoutloop.models import MODEL_FOLDERS
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from tests.builders import write_json
from tests.pipeline.test_report import write_report
from tests.pipeline.workspaces import IDENTITY, report, run, set_params, states


@pytest.mark.parametrize("model", sorted({*MODEL_FOLDERS} - {paths.DIFFUSION_DISTILLED}), ids=lambda path: path.name)
def test_a_model_folder_loads_on_its_own_as_its_card_says(finished, model, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished / model, tmp_path / "alone"))
    parts = ModelCard.load("README.md").text.split("\n## ")[1:]
    sections, names = dict(part.split("\n", 1) for part in parts), {}
    exec(textwrap.dedent(sections["Loading"]), names)
    assert type(names["model"]).__module__.startswith("layoutloop.")
    assert r"| ours | real | ours \<script\>" in sections["Data"] and "| posters | synthetic |" in sections["Data"]
    assert ("Labels: rules" in sections["Labels"]) == (
        model in (paths.EVALUATOR, paths.ALIGNED, paths.DIFFUSION_ALIGNED)
    )
    assert "On held-out data" in sections["Figures"] and "synthetic sources" in sections["Limits"]
    assert "learning_rate" in sections["Params"] and "layoutloop 0." in sections["Code"]


def test_a_card_has_its_own_models_figures(finished):
    figures = report(finished, "alignment")
    for model, when in ((paths.GENERATOR, "before"), (paths.ALIGNED, "after")):
        assert f"| {when} | {figures[when]['pass_rate']:.3f} |" in (finished / model / "README.md").read_text()
    assert "| after |" not in (finished / paths.GENERATOR / "README.md").read_text()


@pytest.mark.slow
def test_after_a_push_a_fresh_clone_has_nothing_to_rerun_and_generates_the_same(workspace, tmp_path):
    run(workspace, "dvc", "add", "my pages.json", "our posters", "canvases")
    run(workspace, "dvc", "remote", "add", "--default", "team", tmp_path / "remote")
    run(workspace, "git", "add", "--all")
    run(workspace, "git", "commit", "-m", "A run", **IDENTITY)
    run(workspace, "dvc", "push")
    run(tmp_path, "git", "clone", workspace, clone := tmp_path / "clone")
    assert "dvc pull" in run(clone, "layoutloop", "init", ".").stdout
    run(clone, "dvc", "pull")
    assert set(states(clone).values()) == {"up to date"}
    assert run(clone, "git", "status", "--porcelain").stdout == ""
    assert (clone / paths.ALIGNED / "README.md").read_text() == (workspace / paths.CARDS / "aligned.md").read_text()

    brief = {"id": "one", "canvas": {"width": 300, "height": 400}, "elements": [{"label": "text"}, {"label": "logo"}]}
    briefs = write_json(tmp_path / "briefs.json", brief)
    for model in ("aligned", "diffusion"):
        drawn = []
        for folder in (workspace, clone):
            run(folder, "layoutloop", "generate", briefs, "--model", model, "--raw", "--out", model)
            drawn.append(json.loads((folder / model / "layouts.jsonl").read_text())["elements"])
        assert drawn[0] == drawn[1]


def test_a_card_gives_what_the_model_was_trained_with_and_not_todays_params(workspace):
    record = read_manifest(workspace / paths.ALIGNED)["training"]
    assert (record["version"], record["libraries"]["torch"]) == (4, version("torch"))
    set_params(workspace, align={"beta": 0.9}, evaluator={"calibration_share": 0.25})
    manifest = workspace / paths.ALIGNED / paths.MANIFEST
    write_json(manifest, json.loads(manifest.read_text()) | {"data": {"gone": "real"}})
    write_report(workspace)
    card = (workspace / paths.ALIGNED / "README.md").read_text()
    assert "| gone | real | not stated |" in card, "a source that only its labels remember"
    assert "beta: 0.5" in card and "calibration_share: 0.1" in card and f"torch {version('torch')}" in card
    assert "beta: 0.9" not in card and "calibration_share: 0.25" not in card


def test_whoever_can_read_a_models_manifest_can_read_its_weights(finished):
    for model in MODEL_FOLDERS:
        files = [path for path in (finished / model).iterdir() if not path.is_symlink()]
        assert {path.stat().st_mode for path in files} == {(finished / paths.PARAMS).stat().st_mode}


def test_a_runs_last_lines_say_that_a_push_holds_the_sources_pictures(finished):
    log = (finished.parent / "run.log").read_text()
    assert "`dvc push` sends the pictures and copy of banners, bare, mine, ours, inside the tables" in log


@pytest.mark.slow
def test_a_newer_workspace_or_model_is_refused_by_name_and_left_alone(workspace):
    manifest = workspace / paths.EVALUATOR / "layoutloop.json"
    write_json(manifest, json.loads(manifest.read_text()) | {"format": 99})
    layout = {"canvas": {"width": 9, "height": 9}, "elements": [{"label": "text", "box": [1, 1, 4, 4]}]}
    message = run(workspace, "layoutloop", "score", write_json(workspace / "one.json", layout), expect=2).stderr
    assert "data/models/evaluator has format 99" in message

    write_json(workspace / "layoutloop.json", read_manifest(workspace) | {"format": 99})
    (workspace / "dvc.yaml").write_text(graph := (workspace / "dvc.yaml").read_text() + "# newer\n")
    set_params(workspace, runtime={"newer": True})
    for command in (["init", "."], ["run"], ["status"], ["labels", "sync"]):
        assert f"{workspace} has format 99" in run(workspace, "layoutloop", *command, expect=2).stderr
    assert f"{workspace} has format 99" in run(workspace, "dvc", "repro", expect=255).stderr
    assert (workspace / "dvc.yaml").read_text() == graph


@pytest.mark.slow
def test_a_folder_gets_its_card_back_only_if_the_card_is_of_its_weights(workspace):
    card = workspace / paths.FID / "README.md"
    run(workspace, "python", "-m", "layoutloop.tasks.fid")
    assert card.exists()
    card.unlink()
    init_workspace(workspace, None)
    assert card.exists()
    set_params(workspace, runtime={"seed": 7})
    run(workspace, "python", "-m", "layoutloop.tasks.fid")
    init_workspace(workspace, None)
    assert not card.exists()
