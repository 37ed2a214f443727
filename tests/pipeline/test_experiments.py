import pytest
from PIL import Image

from layoutloop.experiments import alignment, diffusion, evaluator
from layoutloop.flows.experiments import run_experiment
from layoutloop.store import paths
from tests.pipeline.workspaces import digests, environment, report, run, set_params

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("name", "experiment"), [("alignment", alignment), ("diffusion", diffusion)])
def test_an_experiment_runs_each_variant_and_changes_no_data(workspace, name, experiment):
    before = digests(workspace / "data")
    set_params(workspace, experiments={"seeds": [0]})
    table = run(workspace, "layoutloop", "experiment", name).stdout
    assert list(report(workspace, f"experiments/{name}")["summary"]) == list(experiment.VARIANTS)
    assert f"Labels: {'none' if name == 'diffusion' else 'rules'}" in table
    assert digests(workspace / "data") == before


def test_an_experiment_writes_its_table_and_plot_and_goes_on_from_what_is_kept(workspace):
    table = run(workspace, "layoutloop", "experiment", "evaluator").stdout
    summary = report(workspace, "experiments/evaluator")["summary"]
    assert list(summary) == list(evaluator.VARIANTS)
    assert all(one["low"] <= one["mean"] <= one["high"] for row in summary.values() for one in row.values())
    assert Image.open(workspace / paths.EXPERIMENT_REPORTS / "evaluator.png").getcolors(50) is None

    kept = sorted((workspace / paths.KEPT_VARIANTS).rglob("*.json"))
    kept[0].unlink()
    set_params(workspace, design={"candidates": 3})
    again = run(workspace, "layoutloop", "experiment", "evaluator")
    assert f"{len(kept) - 1} of {len(kept)} runs are kept" in again.stderr
    assert again.stdout == table


def test_a_variant_is_sharded_among_the_processes_as_its_stage_is(workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    for name, value in environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(evaluator, "VARIANTS", {"+ reasoning": evaluator.VARIANTS["+ reasoning"]})
    set_params(workspace, distributed={"processes": 2, "strategy": "fsdp"}, experiments={"seeds": [0]})
    assert "| + reasoning | 0." in run_experiment("evaluator")
