"""No command destroys a user's file."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from layoutloop.errors import UserError
from layoutloop.label_commands.snapshot import merged_journal
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder
from layoutloop.store.cards import link_card
from layoutloop.store.graph import outputs_of, stages_in
from layoutloop.store.safeguards import require_apart_from_outputs, require_outside_outputs
from layoutloop.store.tables import LABELS
from layoutloop.tasks import rule_labels
from layoutloop.tasks.outputs import make_way
from tests.builders import coco, write_json
from tests.checkout import ROOT
from tests.pipeline.workspaces import digests, ran, run, set_params

OUTPUTS = sorted({path for entry in stages_in(ROOT / paths.GRAPH).values() for path in outputs_of(entry)})
OUTSIDE_THE_GRAPH = [paths.LABEL_SNAPSHOT, paths.EXPERIMENT_REPORTS, paths.LOCAL_STATE]
COCO = {"format": "coco", "domain": "document", "origin": "real"}


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def file_in(output):
    return output if output.suffix else output / "mine.jpg"


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    init_workspace(folder := tmp_path_factory.mktemp("started"), "smoke")
    return folder


@pytest.fixture
def fresh(started, tmp_path):
    return shutil.copytree(started, tmp_path, dirs_exist_ok=True)


def test_init_refuses_a_folder_with_a_file_that_a_run_would_clear(tmp_path):
    assert paths.SAMPLES in OUTPUTS
    for number, output in enumerate([*OUTPUTS, *OUTSIDE_THE_GRAPH]):
        folder = tmp_path / str(number)
        put(folder / file_in(output))
        with pytest.raises(UserError, match=f"{output} exists, and a run would clear it"):
            init_workspace(folder, None)
        assert list(digests(folder)) == [str(file_in(output))]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("params.yaml", "train:\n  epochs: 3\nsplit: 0.2\n", "belongs to another project"),
        ("params.yaml", "", "holds no sections"),
        ("dvc.yaml", "stages: {}", "belongs to another pipeline"),
        ("dvc.lock", "schema: '2.0'\nstages: {split: {cmd: make}}", "belongs to another pipeline"),
        ("layoutloop.json", '{"format": 1, "data": {}}', "is not a workspace's"),
    ],
)
def test_init_leaves_another_projects_file_as_it_is(tmp_path, name, text, message):
    put(tmp_path / name, text)
    with pytest.raises(UserError, match=message):
        init_workspace(tmp_path, None)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: text}


def test_init_keeps_the_folders_other_files_and_its_ignore_rules(tmp_path):
    mine = [put(tmp_path / name) for name in ("data/raw/a.jpg", "reports/q3.html", "tasks/todo.txt", "src/a.py")]
    put(tmp_path / ".gitignore", "*.log")
    init_workspace(tmp_path, "smoke")
    assert {path.read_text() for path in mine} == {"mine"}
    assert (tmp_path / ".gitignore").read_text().startswith("*.log\n/data/?*\n")


def test_a_source_in_or_around_any_output_is_refused(fresh):
    (fresh / "linked").symlink_to(paths.SOURCES / "posters")
    inside = [*OUTPUTS, *OUTSIDE_THE_GRAPH, "linked", "raw/../data/samples/mine", fresh / paths.SAMPLES]
    for places, message in ((inside, "lies in"), ([".", "data", "data/models", fresh.parent], "holds")):
        for path in places:
            with pytest.raises(UserError, match=f"ours: .* {message} .*, which a run clears"):
                require_apart_from_outputs(fresh, Path(path), "ours")


@pytest.mark.slow
def test_dvc_repro_refuses_such_a_source_before_anything_is_cleared(fresh):
    source = write_json(put(fresh / "data/sources/posters/coco.json"), coco())
    set_params(fresh, sources={"ours": COCO | {"path": "data/sources/posters"}})
    for target in (["ingest@ours"], []):
        assert "lies in data/sources, which a run clears" in run(fresh, "dvc", "repro", *target, expect=255).stderr
        assert list(source.parent.iterdir()) == [source]


@pytest.mark.slow
def test_no_command_writes_where_a_run_clears(fresh):
    brief = write_json(fresh / "brief.json", {"canvas": {"width": 9, "height": 9}})
    for *command, option in (
        ("generate", brief, "--out"),
        ("refine", brief, "--out"),
        ("score", brief, "--draw"),
        ("convert", brief, "--format", "jsonl", "--save-pictures"),
    ):
        refusal = run(fresh, "layoutloop", *command, option, "data/models/aligned/posters", expect=2).stderr
        assert f"{option}: data/models/aligned/posters lies in data/models/aligned" in refusal
    for allowed in ("out", "data/out", "reports", "."):
        require_outside_outputs(Path(allowed), "--out")


def test_a_folder_that_is_written_anew_sets_aside_all_but_its_own_files(tmp_path):
    for text in ("first", "second"):
        for name in ("00001.parquet", "counts.json", "mine.parquet", "deep/a.jpg"):
            put(paths.SAMPLES / name, text)
        with replacing_folder(paths.SAMPLES) as folder:
            put(folder / "counts.json", "new")
    assert list(digests(paths.SAMPLES)) == ["counts.json"]
    kept = paths.SET_ASIDE / paths.SAMPLES
    assert {name: (kept / name).read_text() for name in digests(kept)} == {
        **dict.fromkeys(("mine.parquet", "deep/a.jpg"), "first"),
        **dict.fromkeys(("mine.2.parquet", "deep/a.2.jpg"), "second"),
    }


def kept_in(workspace):
    kept = workspace / paths.SET_ASIDE
    return {name: (kept / name).read_text() for name in digests(kept)}


@pytest.mark.slow
def test_what_was_added_to_an_output_or_edited_in_it_is_set_aside_and_nothing_is_trained_for_it(workspace):
    before = digests(workspace / "data/models")
    added = [paths.FID / "notes.txt", paths.FID / paths.CARD, paths.CANDIDATES / "picked/a.jpg", paths.CARDS / "a.md"]
    edited = [paths.REPORTS / "data.html", paths.FID / paths.MANIFEST]
    (workspace / paths.FID / paths.CARD).unlink()
    mine = {str(path): put(workspace / path, str(path)).read_text() for path in (*added, *edited)}
    copy = shutil.copy(workspace / paths.GENERATOR / "config.json", workspace / paths.GENERATOR / "backup.json")
    mine[str(copy.relative_to(workspace))] = copy.read_text()  # DVC's cache has this one's content
    assert ran(workspace) == {"report"}
    assert kept_in(workspace) == mine and digests(workspace / "data/models") == before
    assert (workspace / paths.GENERATOR / paths.CARD).is_symlink()


@pytest.mark.slow
def test_an_undone_change_restores_the_earlier_result_and_a_forced_stage_runs(workspace):
    only, before = ("--single-item", "rule_labels"), digests(workspace / paths.RULE_LABELS)
    params = (workspace / paths.PARAMS).read_bytes()
    set_params(workspace, workflow={"batch_size": 150})
    put(workspace / paths.RULE_LABELS / "first.txt")
    assert ran(workspace, *only) == {"rule_labels"} and digests(workspace / paths.RULE_LABELS) != before
    (workspace / paths.PARAMS).write_bytes(params)
    assert ran(workspace, *only) == set() and digests(workspace / paths.RULE_LABELS) == before
    assert ran(workspace, "--force", *only) == {"rule_labels"}
    put(workspace / paths.RULE_LABELS / "second.txt")
    assert ran(workspace, "--force", *only, cold=True) == {"rule_labels"}
    assert kept_in(workspace) == {f"{paths.RULE_LABELS}/{name}.txt": "mine" for name in ("first", "second")}


@pytest.mark.slow
def test_deleted_reports_come_back_and_nothing_is_trained_for_them(workspace):
    shutil.rmtree(workspace / paths.REPORTS)
    assert ran(workspace, "fid") == {"split"} and (workspace / paths.CURVES / "fid/metrics.json").exists()


def test_dvc_clears_no_output():
    stages = stages_in(ROOT / paths.GRAPH).values()
    listed = [out for entry in stages for out in (*entry.get("outs", ()), *entry.get("metrics", ()))]
    assert len(listed) >= len(OUTPUTS) and all(list(out.values()) == [{"persist": True}] for out in listed)


def test_a_file_that_lies_where_a_stage_has_yet_to_write_is_set_aside(fresh, monkeypatch):
    mine = [paths.RULE_LABELS / "a.jpg", paths.RULE_AUDITS]
    for path in mine:
        put(fresh / path)
    monkeypatch.setenv("DVC_STAGE", "rule_labels")
    assert not make_way(rule_labels.STAGE)
    assert kept_in(fresh) == dict.fromkeys(map(str, mine), "mine")


def test_a_shard_is_cleared_only_if_a_stopped_stage_can_have_left_it(fresh, monkeypatch):
    monkeypatch.setenv("DVC_STAGE", "rule_labels")
    first, foreign, text = (paths.RULE_LABELS / f"0000{number}.parquet" for number in range(3))
    LABELS.write(paths.RULE_LABELS, [])  # as if copied from another workspace
    make_way(rule_labels.STAGE)
    assert list(digests(paths.SET_ASIDE)) == [str(first)]
    shutil.rmtree(paths.SET_ASIDE)
    LABELS.write(paths.RULE_LABELS, [])  # by the stage, which DVC then does not record
    pq.write_table(pa.table({"mine": [1]}), foreign)
    put(text)
    make_way(rule_labels.STAGE)
    assert set(digests(paths.SET_ASIDE)) == {str(foreign), str(text)} and not paths.RULE_LABELS.exists()


def test_a_models_own_readme_and_a_file_among_the_labels_are_set_aside(fresh):
    mine = [paths.FID / paths.CARD, paths.LABEL_SNAPSHOT / "ours.csv"]
    for path in mine:
        put(fresh / path)
    link_card(fresh, paths.FID)
    with merged_journal(fresh):
        assert set(digests(fresh / paths.SET_ASIDE)) == set(map(str, mine))
