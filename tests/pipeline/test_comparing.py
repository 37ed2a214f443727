import json
import re

import pytest

from layoutloop.errors import UserError
from layoutloop.flows.comparison import compare_runs
from layoutloop.params.generator import AlignmentParams
from layoutloop.store import paths
from layoutloop.store.atomic import write_text
from tests.browser import browser_page, needs_chromium, scrolls_sideways_on_a_phone
from tests.pipeline.workspaces import IDENTITY, digests, report, run, states

TRAINED = {
    "generator",
    "evaluator",
    "align",
    "diffusion",
    "diffusion_lora",
    "align_diffusion",
    "fid",
}


@pytest.mark.slow
def test_each_training_has_a_curve_that_dvc_plots(workspace):
    shown = json.loads(run(workspace, "dvc", "plots", "show", "--json").stdout)["data"]
    points = {name.split("/")[2]: plots[0]["content"]["data"]["values"] for name, plots in shown.items()}
    assert points.keys() == TRAINED
    assert int(points["generator"][-1]["step"]) == 120
    assert float(points["generator"][-1]["loss"]) < float(points["generator"][0]["loss"])


def test_each_training_records_what_it_can_be_judged_by(finished):
    aligning = {"reward", "preference_accuracy", "margin", "reference_distance"}
    for stage in TRAINED:
        recorded = {path.stem for path in (finished / paths.CURVES / stage).glob("plots/metrics/*.tsv")}
        further = {"align": aligning, "align_diffusion": aligning}
        assert recorded == {"loss", "learning_rate", "grad_norm"} | further.get(stage, {"held_out_loss"})
        assert float((finished / paths.THROUGHPUT / f"{stage}.tsv").read_text().split()[-1]) > 0


def test_compare_lists_the_runs_if_it_is_given_another(finished):
    message = (
        f"there is no finished run 'june'; give a git commit, or one of {report(finished, 'run')['name']}, .*workspace"
    )
    with pytest.raises(UserError, match=message):
        compare_runs(finished, ["june", "workspace"])
    with pytest.raises(UserError, match=r"HEAD has no reports/evaluator\.json; name a run that reached the report"):
        compare_runs(finished, ["HEAD", "workspace"])


@pytest.mark.slow
def test_a_saved_run_is_read_back_as_it_was_and_a_file_in_the_way_is_kept(workspace):
    (workspace / paths.COMPARISON).write_text("ours")
    write_text(workspace / paths.RUN_NUMBERS / "7", name := report(workspace, "run")["name"])
    for names in ([name, "workspace"], ["7", f"#7 same params ({name})"]):
        lines = compare_runs(workspace, names)
    assert lines[-1].startswith("Neither run is better")
    assert lines[:2] == ["no param differs", "models that differ: none"]
    assert sum(line.endswith("the same") for line in lines) == len(report(workspace, "run")["figures"]) == 17
    assert [path.read_text() for path in (workspace / paths.SET_ASIDE / paths.REPORTS).iterdir()] == ["ours"]


def assert_compared(workspace, first, second):
    """In the terminal, on the comparison's page, and on that of the second run."""
    said = run(workspace, "layoutloop", "compare", first, second).stdout
    assert re.search(r"align\.beta +0\.5 +0\.7\n", said) and "models that differ: aligned\n" in said
    assert re.search(r"aligned: usable( +[\d.]+% \([\d.]+% to [\d.]+%\)){2}", said)
    with browser_page(workspace.as_uri()) as (page, _):
        for path, section in ((paths.REPORTS / "index.html", "#changes"), (paths.COMPARISON, "#params")):
            page.goto((workspace / path).as_uri())
            rows = [row.split() for row in page.locator(f"{section} tbody tr").all_inner_texts()]
            assert [row[0] for row in rows] == ["align.beta", "align.train.learning_rate"]
            assert rows[0][1:] == ["0.5", "0.7"] and not scrolls_sideways_on_a_phone(page)
        briefs = page.locator("#posters img").evaluate_all("images => images.map(image => image.alt)")
        assert len(briefs) == 32 and briefs[::2] == briefs[1::2]
    (workspace / paths.COMPARISON).unlink()


@pytest.mark.slow
@needs_chromium
def test_a_changed_param_reruns_only_what_is_below_it_and_the_saved_run_can_be_restored(workspace):
    (first,) = run(workspace, "dvc", "exp", "list", "--name-only").stdout.split()
    assert f"saved as the experiment {first}" in run(workspace, "layoutloop", "run").stdout
    before = digests(workspace / "data"), digests(workspace / "reports")
    reward = report(workspace, "alignment")["after"]["layout_reward"]

    changes = ["-S", "align.beta=0.7", "-S", "align.train.learning_rate=0.05"]
    output = run(workspace, "dvc", "exp", "run", "--name", "bold", *changes, **IDENTITY).stdout
    assert re.findall(r"Running stage '(.+)'", output) == [
        "check",
        "align",
        "evaluate_alignment",
        "recommend",
        "report",
    ]
    assert set(run(workspace, "dvc", "exp", "list", "--name-only").stdout.split()) == {first, "bold"}
    moved = json.loads(run(workspace, "dvc", "metrics", "diff", first, "bold", "--json").stdout)
    assert moved["reports/alignment.json"]["after.layout_reward"]["old"] == reward
    assert "reports/evaluator.json" not in moved
    assert "beta: 0.7" in (workspace / paths.ALIGNED / "README.md").read_text()
    assert_compared(workspace, first, "bold")

    run(workspace, "dvc", "exp", "apply", first, **IDENTITY)
    assert AlignmentParams.load(workspace / "params.yaml").beta == 0.5
    assert (digests(workspace / "data"), digests(workspace / "reports")) == before
    assert "beta: 0.5" in (workspace / paths.ALIGNED / "README.md").read_text()
    assert set(states(workspace).values()) == {"up to date"}
