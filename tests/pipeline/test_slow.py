import os
import shutil
import sys
import zipfile

import pytest

from tests.imports import ROOT
from tests.pipeline.workspaces import report, run, states

pytestmark = pytest.mark.slow


def test_the_wheel_holds_the_whole_package_and_its_workspace_runs(tmp_path, monkeypatch):
    source = tmp_path / "source"
    source.mkdir()
    for name in ("src", "tasks", "flows", "annotation"):
        shutil.copytree(
            ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
        )
    for name in ("pyproject.toml", "README.md", "dvc.yaml", "params.yaml"):
        shutil.copy(ROOT / name, source)
    run(source, sys.executable, "-m", "pip", "wheel", "--no-deps", "--quiet", "--wheel-dir", tmp_path, ".")
    installed = tmp_path / "installed"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed)
        packed = {name for name in wheel.namelist() if name.startswith("layoutloop/")}
    tree = os.walk(source / "src/layoutloop", followlinks=True)
    assert packed == {
        os.path.relpath(f"{folder}/{name}", source / "src") for folder, _, names in tree for name in names
    }

    monkeypatch.setenv("PYTHONPATH", str(installed))
    run(tmp_path, "layoutloop", "init", "workspace", "--preset", "smoke")
    assert (tmp_path / "workspace/tasks").resolve().is_relative_to(installed.resolve())
    run(tmp_path / "workspace", "dvc", "repro", "validate")
    assert states(tmp_path / "workspace")["validate"] == "up to date"


def test_documents_alone_run_to_the_end_under_plain_dvc(tmp_path):
    run(tmp_path, "layoutloop", "init", ".", "--preset", "smoke")
    lines = (tmp_path / "params.yaml").read_text().splitlines(keepends=True)
    (tmp_path / "params.yaml").write_text("".join(line for line in lines if "{kind: p" not in line))
    run(tmp_path, "dvc", "repro")
    assert list(report(tmp_path, "alignment")["after"]["pass_rate_by_task"]) == ["BFEF"]
    assert report(tmp_path, "evaluator")["accuracy"]["BCEC"] is None
    assert "background picture" in report(tmp_path, "diffusion")["skipped"]
