"""What makes a stage run again, and what does not. An edited copy of the source stands in for a new release."""

import re

import pytest

from layoutloop.store import paths
from layoutloop.store.graph import changes
from layoutloop.tasks.code_digests import code_digest
from tests.checkout import ROOT, copy_of_source, edit
from tests.pipeline.workspaces import digests, ran, report, run, set_params


@pytest.fixture
def source(tmp_path, monkeypatch):
    folder = copy_of_source(tmp_path / "source")
    monkeypatch.setenv("PYTHONPATH", str(folder / "src"))
    return folder


def test_a_comment_is_no_change_of_code_and_a_statement_is(source):
    def digest():
        return run(source, "python", "-c", "from layoutloop.tasks.code_digests import *; print(code_digest())").stdout

    for path in source.rglob("*.py"):
        path.write_text(f"# A comment.\n{path.read_text('utf-8')}# Another.\n", "utf-8")
    assert digest().strip() == code_digest()
    edit(source / "tasks/fid.py", "# Another.", "UNUSED = 1")
    assert digest().strip() != code_digest()


def test_neither_how_fast_a_stage_runs_nor_what_a_desktop_leaves_in_a_folder_reruns_it(workspace):
    for folder in ("our posters", "our posters/images", "data/samples", "data/element_limits", paths.GENERATOR):
        for name in (".DS_Store", "._7.json", "Thumbs.db"):
            (workspace / folder / name).write_bytes(b"\0\1")
    distributed = {"processes": 2, "strategy": "fsdp", "recompute": True, "checkpoint_seconds": 1}
    set_params(workspace, runtime={"threads": 2, "device": "cpu"}, distributed=distributed, calls={"concurrency": 2})
    assert changes(workspace) == {"check": ["params.yaml modified"]}
    set_params(workspace, runtime={"seed": 1})
    assert {"generator", "diffusion", "sample"} < changes(workspace).keys()


@pytest.mark.slow
def test_a_release_with_a_new_method_a_new_param_and_the_manuals_new_stage_reruns_only_what_it_must(workspace, source):
    edit(source / "tasks/diffusion_lora.py", "version=1,", 'version=2, changes={2: "it learns faster"},')
    edit(source / "params.yaml", "  beta: 0.5\n", "  beta: 0.5\n  patience: null\n")
    edit(source / "src/layoutloop/params/generator.py", "    margin: ", "    patience: int | None\n    margin: ")
    manual = (ROOT / "docs/architecture.md").read_text("utf-8").partition("## Adding a stage")[2]
    module, params = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)[:2]
    (source / "tasks/count_crowded.py").write_text(module)
    with (source / "params.yaml").open("a") as template:
        template.write(params)

    assert "run `layoutloop init .`" in run(workspace, "layoutloop", "status", expect=2).stderr
    before, said = digests(workspace / "data"), run(workspace, "layoutloop", "init", ".").stdout
    assert "new keys: align.patience" in said
    assert "diffusion_lora has a new method, version 2: it learns faster" in said
    assert re.search("diffusion_lora +stale: it has a new version", said)
    run(workspace, "dvc", "freeze", re.search("dvc freeze .*?(diffusion_lora)", said)[1])
    assert "stays as it is until `dvc unfreeze diffusion_lora`" in run(workspace, "layoutloop", "init", ".").stdout
    assert ran(workspace) == {"check", "count_crowded"} and digests(workspace / "data") == before
    assert report(workspace, "crowded")["layouts"] > 0
    refusal = run(workspace, "layoutloop", "init", ".", expect=2, PYTHONPATH="").stderr
    assert "a later version of the stage" in refusal

    assert run(workspace, "layoutloop", "run", "split", "--force", cold=True).stdout.startswith("1 of ")
    note = run(workspace, "layoutloop", "status").stderr
    edited = set(re.search(r"code has changed since these ran: (.*?)\. ", note)[1].split(", "))
    assert {"audit", "fid"} < edited and not edited & {"split", "count_crowded"}
