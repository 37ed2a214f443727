"""No command destroys a user's file. docs/architecture.md lists each place that deletes or replaces one."""

from pathlib import Path

import pytest

from layoutloop.errors import UserError
from layoutloop.label_commands.snapshot import merged_journal
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder
from layoutloop.store.cards import link_card
from layoutloop.store.graph import outputs_of, stages_in
from layoutloop.store.safeguards import require_outside_outputs, set_aside_strays
from layoutloop.tasks.check import check_params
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


@pytest.fixture
def fresh(tmp_path):
    init_workspace(tmp_path, "smoke")
    return tmp_path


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
            set_params(fresh, sources={"ours": COCO | {"path": str(path)}})
            with pytest.raises(UserError, match=rf"sources\.ours\.path: .* {message} .*, which a run clears"):
                check_params(fresh / paths.PARAMS)


def test_dvc_repro_refuses_such_a_source_before_anything_is_cleared(fresh):
    source = write_json(put(fresh / "data/sources/posters/coco.json"), coco())
    set_params(fresh, sources={"ours": COCO | {"path": "data/sources/posters"}})
    for target in (["ingest@ours"], []):
        assert "lies in data/sources, which a run clears" in run(fresh, "dvc", "repro", *target, expect=255).stderr
        assert list(source.parent.iterdir()) == [source]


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


def test_what_was_added_to_an_output_or_edited_in_it_is_set_aside_before_dvc_clears_it(workspace):
    before = digests(workspace / "data/models")
    added = [paths.FID / "notes.txt", paths.CANDIDATES / "picked/a.jpg", paths.GENERATOR / paths.CARD]
    edited = [paths.REPORTS / "data.html", paths.FID / paths.MANIFEST]
    (workspace / paths.GENERATOR / paths.CARD).unlink()
    for path in (*added, *edited):
        put(workspace / path, str(path))
    set_params(workspace, design={"candidates": 3})
    assert ran(workspace) <= {"check", "report"}
    kept = workspace / paths.SET_ASIDE
    assert {name: (kept / name).read_text() for name in digests(kept)} == {str(p): str(p) for p in (*added, *edited)}
    assert digests(workspace / "data/models") == before


def test_a_file_that_lies_where_a_stage_has_yet_to_write_is_set_aside(fresh):
    mine = [paths.CANDIDATES / "a.jpg", paths.REPORTS / "data.html"]
    for path in mine:
        put(fresh / path)
    set_aside_strays(fresh)
    assert set(digests(fresh / paths.SET_ASIDE)) == set(map(str, mine))


def test_a_models_own_readme_and_a_file_among_the_labels_are_set_aside(fresh):
    mine = [paths.FID / paths.CARD, paths.LABEL_SNAPSHOT / "ours.csv"]
    for path in mine:
        put(fresh / path)
    link_card(fresh, paths.FID)
    with merged_journal(fresh):
        assert set(digests(fresh / paths.SET_ASIDE)) == set(map(str, mine))
