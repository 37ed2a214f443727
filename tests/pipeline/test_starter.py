"""The starter models: outside any workspace, and under the `tune` preset."""

import json
import shutil

import pytest

from layoutloop import Designer
from layoutloop.errors import UserError
from layoutloop.model_sets import STARTER_MODELS, ModelSet
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest, write_manifest
from tests.builders import own_posters
from tests.designer.test_posters import portrait
from tests.pipeline.workspaces import report, run, set_params

TYPED = ("--text", "Spring sale", "--text", "Ends on Sunday", "--button", "Shop now")


def test_they_are_small_and_their_cards_say_what_made_them():
    assert sum(path.stat().st_size for path in STARTER_MODELS.rglob("*") if path.is_file()) < 10**7
    cards = [(folder / paths.CARD).read_text("utf-8") for folder in STARTER_MODELS.iterdir()]
    assert len(cards) == 5 and all(
        "layoutloop init starter-models --preset " in card and "synthetic" in card for card in cards
    )


def test_outside_any_workspace_they_make_a_poster_and_leave_nothing_else(tmp_path):
    (tmp_path / "params.yaml").write_text("of: another project")
    run(tmp_path, "layoutloop", "generate", *TYPED, "--out", "out")
    assert {path.name for path in tmp_path.iterdir()} == {"params.yaml", "out"} and (
        tmp_path / "out/poster.png"
    ).exists()
    designer, layout = Designer.load(), json.loads((tmp_path / "out/layouts.jsonl").read_text())
    assert not {fault.kind for fault in designer.score(designer.refine(layout)).faults} & {"overlap", "misaligned"}
    page = {"domain": "document", "canvas": {"width": 600, "height": 800}, "elements": [{"label": "title"}]}
    assert designer.generate(page, candidates=2).labels == ["title"]


def test_they_never_stand_in_for_a_teams_own_models_in_silence(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="make a workspace"):
        ModelSet.at(tmp_path / "mistyped")
    init_workspace(tuned := tmp_path / "tuned", "tune")
    assert ModelSet.at(tuned).folder(paths.EVALUATOR) == STARTER_MODELS / "evaluator"
    stage = {"cmd": "python -m layoutloop.tasks.evaluator", "outs": [{"path": str(paths.EVALUATOR)}]}
    (tuned / paths.LOCK).write_text(json.dumps({"stages": {"evaluator": stage}}))
    with pytest.raises(UserError, match="dvc pull"):
        ModelSet.at(tuned).manifest(paths.EVALUATOR)
    assert ModelSet.at(tuned).folder(paths.ALIGNED) == STARTER_MODELS / "aligned"
    write_manifest(tuned / paths.GENERATOR)
    assert ModelSet.at(tuned).folder(paths.ALIGNED) == tuned / paths.ALIGNED
    monkeypatch.chdir(tuned / "data")
    with pytest.raises(UserError, match="inside the workspace"):
        Designer.load()


def test_real_boxes_make_a_models_picture_fill_the_canvas_and_real_labels_do_not(tmp_path):
    init_workspace(tmp_path, "tune")
    brief = {"canvas": {"width": 900, "height": 400, **portrait()}, "elements": [{"label": "text", "text": "Sale"}]}
    for model, is_whole in ((paths.DIFFUSION_ALIGNED, False), (paths.DIFFUSION_LORA, True)):
        folder = shutil.copytree(STARTER_MODELS / paths.DIFFUSION_LORA.name, tmp_path / model)
        write_manifest(folder, **read_manifest(folder) | {"data": {"ours": "real"}})
        layout = Designer.load(tmp_path).generate(brief, model="diffusion-aligned", raw=True)
        assert (layout.canvas.frame in (None, (0, 0, 900, 400))) == is_whole


@pytest.mark.slow
def test_tune_needs_no_labels_and_trains_only_what_a_source_reaches(tmp_path):
    run(tmp_path, "layoutloop", "init", ".", "--preset", "tune")
    own_posters(tmp_path / "ours", 40)
    few = {"train": {"steps": 2, "batch_size": 8, "optimizer": "adamw", "learning_rate": 1e-4}}
    few["train"] |= {"decay": "linear", "weight_decay": 0}
    set_params(
        tmp_path,
        sources={"ours": {"format": "coco", "path": "ours", "domain": "poster", "origin": "real"}},
        synthetic={name: {"kind": name, "count": 120, "seed": 11} for name in ("posters", "products", "documents")},
        generator=few,
        evaluator=few,
        diffusion={"sources": ["posters"]},
        sample={"train_briefs": 25, "test_briefs": 8},
        gate={"minimum": 1},
    )
    run(tmp_path, "dvc", "repro", "evaluator")
    generator, diffusion, evaluator = map(read_manifest, (paths.GENERATOR, paths.DIFFUSION_LORA, paths.EVALUATOR))
    assert [one["started_from"]["kept"] for one in (generator, diffusion, evaluator)] == [False, True, False]
    assert {"price tag", "logo"} <= set(evaluator["tokens"]["labels"]["poster"])
    assert "ours" in generator["data"] and "ours" not in diffusion["data"]
    assert report(tmp_path, "labels")["label_source"] == "rules"
