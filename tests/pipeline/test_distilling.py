"""Distillation is opt-in."""

import pytest
from ruamel.yaml import YAML

from layoutloop.errors import UserError
from layoutloop.model_sets import TEMPLATE, ModelSet
from layoutloop.scaffold.presets import preset_params
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest, write_manifest
from layoutloop.tasks.stage import all_stages
from tests.pipeline.workspaces import report, run, run_stages, set_params

STAGES = ("distil_diffusion", "evaluate_distillation")


def test_no_preset_distils():
    for name in ("demo", *(path.stem for path in TEMPLATE.parents[1].glob("overlays/*.yaml"))):
        assert YAML(typ="safe").load(preset_params(name))["distil_diffusion"]["timesteps"] == []


def test_while_it_is_off_its_stages_import_no_torch(tmp_path):
    (tmp_path / paths.PARAMS).write_text(preset_params("smoke"))
    (tmp_path / paths.GRAPH).touch()
    write_manifest(tmp_path, stages={name: all_stages()[name].version for name in STAGES})
    for model in (paths.DIFFUSION_LORA, paths.DIFFUSION_ALIGNED):
        write_manifest(tmp_path / model)
    for stage in STAGES:
        imported = run_stages(tmp_path, stage, cold=True, PYTHONPROFILEIMPORTTIME=1).stderr.split()
        assert "pydantic" in imported and "torch" not in imported
    assert report(tmp_path, "distillation")["skipped"] == "distil_diffusion.timesteps is empty"


def test_asking_for_the_model_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=r"set distil_diffusion.timesteps to \[640, 240, 85, 20\] in a workspace"):
        ModelSet.at(tmp_path).manifest(paths.DIFFUSION_DISTILLED)


@pytest.mark.slow
def test_one_setting_turns_it_on(workspace):
    asking = ["layoutloop", "generate", "--size", "300x250", "--text", "Sale", "--model", "diffusion-distilled"]
    set_params(workspace, distil_diffusion={"timesteps": []})
    run_stages(workspace, "distil_diffusion")
    assert "timesteps is empty; set it to [640" in run(workspace, *asking, "--out", "out", expect=2).stderr
    set_params(workspace, distil_diffusion={"timesteps": [500, 50]})
    run_stages(workspace, *STAGES, "report")
    assert read_manifest(workspace / paths.DIFFUSION_DISTILLED)["timesteps"] == [500, 50]
    assert "The distilled model: 2 steps against 4" in (workspace / "reports/index.html").read_text("utf-8")
    run(workspace, *asking, "--out", "out")
