"""What makes a stage run again, and what does not. An edited copy of the source stands in for a new release."""

import re

import pytest

from layoutloop.store import paths
from layoutloop.store.graph import changes
from tests.checkout import ROOT, copy_of_source, edit
from tests.pipeline.workspaces import digests, ran, report, run, set_params, states


@pytest.fixture
def source(tmp_path, monkeypatch):
    folder = copy_of_source(tmp_path / "source")
    monkeypatch.setenv("PYTHONPATH", str(folder / "src"))
    assert run(folder, "python", "-c", "import layoutloop; print(layoutloop.__file__)").stdout.startswith(str(folder))
    return folder


def other_states(workspace):
    return {stage: state for stage, state in states(workspace).items() if state != "up to date"}


def test_a_comment_in_every_source_file_makes_no_stage_stale(workspace, source):
    files = list(source.rglob("*.py"))
    assert len(files) > 200
    for path in files:
        path.write_text(f"# A comment.\n{path.read_text('utf-8')}# Another.\n", "utf-8")
    assert "nothing would run again" in run(workspace, "layoutloop", "init", ".").stdout
    assert not run(workspace, "layoutloop", "status").stderr


def test_where_and_how_fast_a_stage_runs_decides_nothing(workspace):
    distributed = {"processes": 2, "strategy": "fsdp", "recompute": True, "checkpoint_seconds": 1}
    set_params(workspace, runtime={"threads": 2, "device": "cpu"}, distributed=distributed, calls={"concurrency": 2})
    assert changes(workspace).keys() == {"check"}
    set_params(workspace, runtime={"seed": 1})
    assert {"generator", "diffusion", "sample"} < changes(workspace).keys()


def test_what_a_desktop_leaves_in_a_folder_reruns_nothing(workspace):
    for folder in ("our posters", "our posters/images", "data/samples", "data/element_limits", paths.GENERATOR):
        for name in (".DS_Store", "._7.json", "Thumbs.db"):
            (workspace / folder / name).write_bytes(b"\0\1")
    assert other_states(workspace) == {}


def test_init_names_a_new_method_and_a_frozen_model_stays_as_it_is(workspace, source):
    edit(source / "tasks/diffusion_lora.py", "version=1,", 'version=2, changes={2: "it learns faster"},')
    assert "run `layoutloop init .`" in run(workspace, "layoutloop", "status", expect=2).stderr
    before, said = digests(workspace / "data"), run(workspace, "layoutloop", "init", ".").stdout
    assert "diffusion_lora has a new method, version 2: it learns faster" in said
    assert re.search("diffusion_lora +stale: it has a new version", said)
    assert digests(workspace / "data") == before

    run(workspace, *said.splitlines()[-1].rpartition(": ")[2].split())
    assert "stays as it is until `dvc unfreeze diffusion_lora`" in run(workspace, "layoutloop", "init", ".").stdout
    assert ran(workspace) == {"check"} and digests(workspace / "data") == before
    refusal = run(workspace, "layoutloop", "init", ".", expect=2, PYTHONPATH="").stderr
    assert "a later version of the stage diffusion_lora" in refusal


def test_a_new_param_reruns_nothing_by_itself(workspace, source):
    edit(source / "params.yaml", "  beta: 0.5\n", "  beta: 0.5\n  patience: null\n")
    edit(source / "src/layoutloop/params/generator.py", "    passes: ", "    patience: int | None\n    passes: ")
    assert "new keys: align.patience" in run(workspace, "layoutloop", "init", ".").stdout
    assert changes(workspace).keys() == {"check"}


@pytest.mark.slow
def test_status_says_that_the_code_was_edited_and_one_command_reruns_a_stage(workspace, source):
    def noted():
        note = run(workspace, "layoutloop", "status").stderr
        return set(re.search(r"code has changed since these ran: (.*?)\. ", note)[1].split(", "))

    edit(source / "src/layoutloop/fid/training.py", "def train_fid", "UNUSED = 1\ndef train_fid")
    assert {"audit", "fid"} < (before := noted())
    assert run(workspace, "layoutloop", "run", "conventions", "--force", cold=True).stdout.startswith("1 of ")
    assert before - noted() == {"conventions"}


def test_the_manuals_new_stage_is_one_module_and_its_params(workspace, source):
    manual = (ROOT / "docs/architecture.md").read_text("utf-8").partition("## Adding a stage")[2]
    module, params = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)[:2]
    (source / "tasks/count_crowded.py").write_text(module)
    with (source / "params.yaml").open("a") as template:
        template.write(params)
    run(workspace, "layoutloop", "init", ".")
    assert ran(workspace) == {"check", "count_crowded"}
    crowded = report(workspace, "crowded")["layouts"]
    set_params(workspace, count_crowded={"elements": 2})
    assert ran(workspace) == {"check", "count_crowded"}
    assert report(workspace, "crowded")["layouts"] > crowded > 0
