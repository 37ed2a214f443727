import pytest
from PIL import Image

from layoutloop.diffusion.briefs import HYBRID_TASKS, PRETRAINED_TASKS
from layoutloop.layout.records import TASKS
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import LABELS, REASONING, SAMPLES, distinct
from tests.builders import OWN_CLASSES
from tests.pipeline.workspaces import digests, report, run, run_stages, set_params, states


def test_reports_have_their_public_keys(finished):
    assert all(
        {"size", "audited", "accuracy", "accepted", "label_source"} <= set(b)
        for b in report(finished, "audit")["batches"]
    )
    for task in TASKS:
        assert all(
            {"ove", "ali", "max_iou"} <= set(report(finished, "generator")[task][when]) for when in ("before", "after")
        )
    evaluator = report(finished, "evaluator")
    assert set(evaluator["accuracy"]) == {*TASKS, "overall"}
    assert 0 <= evaluator["ece"] <= 1
    for when in ("before", "after"):
        assert {"pass_rate", "layout_reward", "elements", "covered_area"} <= set(report(finished, "alignment")[when])
    for by_task in (report(finished, "diffusion")[state] for state in ("raw", "repaired")):
        assert {*PRETRAINED_TASKS, *HYBRID_TASKS, "relation", "refinement"} <= set(by_task)
        assert all({"occ", "rea", "ove", "und_l", "und_s", "vio", "fid"} <= set(one) for one in by_task.values())
    for curves in report(finished, "alignment")["curves"].values():
        assert [[point["temperature"] for point in curves[when]] for when in ("before", "after")] == [[0.5, 1.0]] * 2
    assert report(finished, "generator_checks")["parsed"] == 1


def test_repaired_layouts_break_no_relation_and_fid_stands_beside_real_against_real(finished):
    diffusion = report(finished, "diffusion")
    assert diffusion["raw"]["relation_all"]["vio"] > 0 == diffusion["repaired"]["relation_all"]["vio"]
    assert diffusion["raw"]["unconditional"]["fid"] > diffusion["held_out"]["fid"] > 0
    assert "not comparable" in diffusion["fid_note"]


def test_bare_canvases_are_measured_and_never_trained_on(finished):
    bare = report(finished, "diffusion")["unannotated"]["bare"]
    assert (bare["canvases"], bare["raw"]["fid"]) == (3, None)
    assert bare["raw"]["occ"] >= 0
    assert "bare" not in distinct(finished / paths.SAMPLES, "source")


@pytest.mark.slow
def test_evaluation_can_use_another_source_than_training(workspace):
    set_params(workspace, evaluate_diffusion={"sources": ["bare"]})
    run_stages(workspace, "evaluate_diffusion")
    diffusion = report(workspace, "diffusion")
    assert diffusion["data"] == {"bare": "real"} and "posters" in diffusion["trained_on"]
    set_params(workspace, diffusion={"sources": ["posters"]})
    run_stages(workspace, "select_posters", "diffusion")
    assert read_manifest(workspace / paths.DIFFUSION)["data"] == {"posters": "synthetic"}


def test_each_sheet_shows_layouts(finished):
    for name in ("data", "sources", "evaluator", "alignment", "diffusion"):
        with Image.open(finished / paths.SHEETS / f"{name}.png") as sheet:
            assert sheet.getcolors(1000) is None


def test_provenance_travels(finished):
    data = dict.fromkeys(("banners", "mine", "ours"), "real")
    data |= dict.fromkeys(("adverts", "documents", "posters", "products"), "synthetic")
    aligned = read_manifest(finished / paths.ALIGNED)
    assert (aligned["data"], aligned["label_source"]) == (data, "rules")
    evaluator = report(finished, "evaluator")
    assert (evaluator["label_source"], evaluator["reasoning_writer"]) == ("rules", "template")


def test_a_teams_own_classes_reach_every_model(finished):
    own = sorted(name.lower() for name in OWN_CLASSES)
    for model in (paths.GENERATOR, paths.EVALUATOR, paths.ALIGNED):
        assert read_manifest(finished / model)["tokens"]["labels"]["flyer"] == own
    assert set(own) <= set(read_manifest(finished / paths.DIFFUSION)["codec"]["labels"])
    labels = LABELS.read(finished / paths.ACCEPTED_LABELS, source="ours")
    assert {name for label in labels for name in label.layout.labels} == set(own)


def test_the_data_report_accounts_for_every_layout_and_shows_names_as_text(finished):
    data = report(finished, "data")
    assert all(
        one["read"] == one["kept"] + one["rejected"] + one["duplicates"] + one["leaked"] for one in data.values()
    )
    assert (data["ours"]["elements_a_layout"], data["ours"]["saliency_method"]) == (
        {"1": 20, "2": 20, "3": 20},
        {"own": 60},
    )
    page = (finished / "reports/data.html").read_text("utf-8")
    assert "&lt;b&gt;&amp;badge" in page
    assert "<b>" not in page


def test_candidates_keep_their_briefs_split_and_no_test_label_gets_reasoning(finished):
    split_of = {sample.id: sample.split for sample in SAMPLES.read(finished / paths.SAMPLES)}
    labels = list(LABELS.read(finished / paths.RULE_LABELS))
    assert {label.split for label in labels} == {"train", "test"}
    assert {label.temperature is None for label in labels} == {True, False}  # of both models
    assert all(label.split == split_of[label.sample_id] for label in labels)
    reasoned = {entry.id for entry in REASONING.read(finished / paths.REASONING)}
    assert reasoned == {label.id for label in labels if label.split == "train"}


def test_weights_are_safetensors_and_nothing_is_pickled(finished):
    suffixes = {path.suffix for path in (finished / "data").rglob("*.*")}
    assert suffixes == {".json", ".parquet", ".safetensors", ".jinja", ".md"}


@pytest.mark.slow
def test_a_change_makes_only_its_own_stages_stale(workspace):
    set_params(workspace, align={"beta": 0.7})
    assert {stage: state for stage, state in states(workspace).items() if state != "up to date"} == {
        "check": "stale: params.yaml modified",
        "align": "stale: params.yaml: align",
        "evaluate_alignment": "waiting for align",
        "recommend": "waiting for align, evaluate_alignment",
        "report": "waiting for align, evaluate_alignment, recommend",
    }
    set_params(workspace, limits={"elements": {"poster": 16, "document": 12, "flyer": 4, "banner": 6}})
    assert states(workspace)["ingest@ours"] == "waiting for check"


def test_an_unknown_key_stops_both_commands_before_anything_is_lost(workspace):
    before = digests(workspace / "data/models")
    set_params(workspace, generator={"binns": 64})
    message = "error: params.yaml: generator.binns: unknown key; remove it or correct its spelling\n"
    assert run(workspace, "layoutloop", "run", expect=2).stderr == message
    assert message in run(workspace, "dvc", "repro", expect=255).stderr
    assert digests(workspace / "data/models") == before


def test_a_missing_source_is_named_and_nothing_is_lost(workspace):
    before = digests(workspace / "data")
    (workspace / "my pages.json").unlink()
    assert "my pages.json does not exist" in run(workspace, "layoutloop", "run", expect=2).stderr
    assert "my pages.json" in run(workspace, "dvc", "repro", expect=255).stderr
    assert digests(workspace / "data") == before


@pytest.mark.slow
def test_a_malformed_source_is_named_last_and_nothing_is_lost(workspace):
    before, source = digests(workspace / "data"), workspace / "my pages.json"
    source.write_bytes(source.read_bytes()[:-40])
    stderr = run(workspace, "layoutloop", "run", expect=2).stderr
    assert "Traceback" not in stderr
    assert any(line.startswith("error: my pages.json is not valid JSON") for line in stderr.splitlines()[-2:])
    assert digests(workspace / "data") == before


@pytest.mark.slow
def test_labels_of_one_class_stop_at_the_gate_and_keep_the_models(workspace):
    before = digests(workspace / "data/models")
    lenient = {"overlap": 1, "misalignment": 1, "blank_band": 1, "scatter": 1}
    set_params(workspace, rubric=lenient, gate={"label_sources": ["rules"]})
    assert "BFEF are of one class only" in run(workspace, "dvc", "repro", "evaluator", expect=255).stderr
    assert digests(workspace / "data/models") == before
