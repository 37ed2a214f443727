import json
import re

import pytest

from layoutloop.params.generator import AlignmentParams
from layoutloop.store import paths
from tests.pipeline.workspaces import IDENTITY, digests, report, run, states

TRAINED = {"generator", "evaluator", "align", "diffusion", "diffusion_lora", "align_diffusion", "fid"}


def test_each_training_has_a_curve_that_dvc_plots(workspace):
    shown = json.loads(run(workspace, "dvc", "plots", "show", "--json").stdout)["data"]
    points = {name.split("/")[2]: plots[0]["content"]["data"]["values"] for name, plots in shown.items()}
    assert points.keys() == TRAINED
    assert int(points["generator"][-1]["step"]) == 120
    assert float(points["generator"][-1]["loss"]) < float(points["generator"][0]["loss"])


@pytest.mark.slow
def test_a_changed_param_reruns_only_what_is_below_it_and_the_saved_run_can_be_restored(workspace):
    (first,) = run(workspace, "dvc", "exp", "list", "--name-only").stdout.split()
    assert f"saved as the experiment {first}" in run(workspace, "layoutloop", "run").stdout
    before = digests(workspace / "data"), digests(workspace / "reports")
    reward = report(workspace, "alignment")["after"]["layout_reward"]

    changes = ["-S", "align.beta=0.7", "-S", "align.train.learning_rate=0.05"]
    output = run(workspace, "dvc", "exp", "run", "--name", "bold", *changes, **IDENTITY).stdout
    assert re.findall(r"Running stage '(.+)'", output) == ["check", "align", "evaluate_alignment", "report"]
    assert set(run(workspace, "dvc", "exp", "list", "--name-only").stdout.split()) == {first, "bold"}
    moved = json.loads(run(workspace, "dvc", "metrics", "diff", first, "bold", "--json").stdout)
    assert moved["reports/alignment.json"]["after.layout_reward"]["old"] == reward
    assert "reports/evaluator.json" not in moved
    assert "beta: 0.7" in (workspace / paths.ALIGNED / "README.md").read_text()

    run(workspace, "dvc", "exp", "apply", first, **IDENTITY)
    assert AlignmentParams.load(workspace / "params.yaml").beta == 0.5
    assert (digests(workspace / "data"), digests(workspace / "reports")) == before
    assert "beta: 0.5" in (workspace / paths.ALIGNED / "README.md").read_text()
    assert set(states(workspace).values()) == {"up to date"}
