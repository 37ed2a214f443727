"""`layoutloop export`. `pipeline/test_serving.py` exports trained models."""

import shutil

import pytest

from layoutloop import Designer
from layoutloop.errors import UserError
from layoutloop.export.faces import installed_faces
from layoutloop.export.png import png
from layoutloop.layout.conventions import Conventions
from layoutloop.model_export import export_models
from layoutloop.model_sets import STARTER_MODELS
from layoutloop.params.data import CanvasParams
from layoutloop.rubric.stored import load_rubric, write_conventions
from layoutloop.store import paths
from layoutloop.store.digests import digest_of
from tests.pipeline.workspaces import set_params
from tests.server.servers import pictured_brief


@pytest.fixture
def workspace(tuned, tmp_path):
    return shutil.copytree(tuned, tmp_path / "workspace")


def test_an_export_makes_the_same_poster_elsewhere_and_holds_no_address(workspace, tmp_path):
    (workspace / "type").mkdir()
    for face in installed_faces()["liberation serif"] + installed_faces()["liberation mono"]:
        shutil.copy(face.path, workspace / "type")
    (workspace / "dino").mkdir()
    (workspace / "dino/config.json").write_text("{}")
    teacher = {"url": "http://teacher.invalid/v1", "model": "m", "key_variable": "OUR_KEY", "max_tokens": 9}
    set_params(
        workspace,
        design={"fonts": ["type/LiberationSerif-Regular.ttf"], "candidates": 3},
        canvases={"saliency": {"dinov2": "dino", "revision": "main"}},
        rubric={"faults": {"disorder": None, "overlap": {"wording": "They clash"}, "empty": {"rule": None}}},
        people={role: [f"{role}@team.invalid"] for role in ("annotators", "inspectors", "auditors")},
        teachers={"text": teacher},
        sources={"ours": {"format": "coco", "path": "/private.invalid", "origin": "real"}},
    )
    learned = {"poster": Conventions(roles={"text": "subline"}, may_be_empty=[], tolerances={"scatter": 0.4})}
    write_conventions(workspace / paths.CONVENTIONS, learned)
    designer, rubric = Designer.load(workspace), load_rubric(workspace)
    poster = png(designer.finish(designer.generate(pictured_brief(), seed=1)))

    names = export_models(workspace, tmp_path / "out")
    out = (tmp_path / "out").rename(tmp_path / "moved")
    shutil.rmtree(workspace)
    designer = Designer.load(out)
    assert png(designer.finish(designer.generate(pictured_brief(), seed=1))) == poster
    assert load_rubric(out).model_dump(exclude_unset=True) == rubric.model_dump(exclude_unset=True) | {"learn": False}
    assert CanvasParams.load(out / paths.PARAMS).seen_from(out).saliency.dinov2 == str(out / "saliency")
    assert sorted(names) == sorted(path.name for path in STARTER_MODELS.iterdir())
    assert digest_of([out / "models"]) == digest_of([STARTER_MODELS])
    assert all((out / "models" / name / paths.CARD).is_file() for name in names) and not list(out.rglob("*Mono*"))
    contents = [path.read_bytes() for path in out.rglob("*") if path.is_file()]
    assert not any(word in one for one in contents for word in (b".invalid", b"OUR_KEY", bytes(workspace)))


def test_an_export_replaces_nothing_and_leaves_nothing_half_done(workspace, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/params.yaml").write_text("mine")
    with pytest.raises(UserError, match="is not empty"):
        export_models(workspace, tmp_path / "out")
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]
    with pytest.raises(UserError, match="which a run clears"):
        export_models(workspace, workspace / paths.EVALUATOR / "out")
    set_params(workspace, design={"fonts": ["gone.ttf"]})
    with pytest.raises(UserError, match="cannot read the font"):
        export_models(workspace, tmp_path / "new")
    assert not list((tmp_path / "new").iterdir())
    set_params(workspace, start_from={"models": None})
    with pytest.raises(UserError, match="holds no model"):
        export_models(workspace, tmp_path / "new")
