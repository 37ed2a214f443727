from pathlib import Path

import numpy as np
import pytest

from layoutloop.evaluation.comparisons import compare_alignment
from layoutloop.metrics.statistics import paired_share_interval
from layoutloop.model_sets import ModelSet
from layoutloop.report.comparisons import row_of
from layoutloop.report.decision import better_run, choices, recommended
from layoutloop.report.runs import difference, differences, locked_params, run_record, with_previous
from layoutloop.scaffold.presets import preset_params
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from tests.report.reports import BRIEFS, alignment, evaluator, model


@pytest.mark.parametrize(
    ("passing", "chosen", "reason"),
    [
        ((41, 60), "aligned", "made it better"),
        ((41, 5), "generator", "made it worse"),
        ((41, 41), "aligned", "either will do"),
        ((41, 44), "aligned", "too few briefs to tell it from generator"),
        (
            (41, 60, 80),
            "diffusion",
            "80.0% of its layouts are usable, against 60.0% of those by aligned: +20.0 points (+11.7",
        ),
        ((41, 60, 50, 59), "diffusion-aligned", "no clear difference"),
        ((41, 60, 50, 57), "diffusion-aligned", "too few briefs to tell which is better"),
        ((41, 60, 30, 10), "aligned", "60.0% of its layouts are usable, against 30.0% of those by diffusion:"),
    ],
)
def test_which_model_to_use(passing, chosen, reason):
    (choice,) = choices(alignment(*map(model, passing)))
    assert choice.model == chosen and reason in " ".join(choice.reasons)


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ((90, 41, 85), 'b is the better run: it leads clearly in "usable" of aligned, "passes the rubric" of aligned.'),
        ((60, 41, 60), 'a is the better run: it leads clearly in "accuracy" of evaluator.'),
        ((60, 41, 85), 'Neither run is better in all: a leads in "accuracy" of evaluator, and b in "usable"'),
        ((90, 41, 65), "too few test briefs or labels to tell"),
        ((90, 41, 60), "the figures that decide are the same"),
    ],
)
def test_which_run_is_better(second, words):
    def record(right, *passing):
        return run_record({"evaluator": evaluator(right), "alignment": alignment(*map(model, passing))}, {}, {}, {})

    assert words in better_run("ab", differences(record(90, 41, 60), record(*second)))


def test_a_domain_that_no_diffusion_model_knows_gets_the_generator():
    report = alignment(model(41), model(60), model(80))
    report["comparisons"][0]["domains"].append("document")
    assert [(one.model, one.domains) for one in choices(report)] == [
        ("diffusion", ("poster",)),
        ("aligned", ("document",)),
    ]
    report["comparisons"][0]["tasks"] = alignment(model(97), model(5))["comparisons"][0]["tasks"]
    assert choices(report)[1].model == "generator"


def test_a_refused_brief_is_not_usable_and_the_evaluator_counts_only_where_it_knows_the_kind(rubric):
    compared = compare_alignment([model(40, refused=range(10))], np.arange(BRIEFS) < 50, rubric)
    usable, refused, passing = (row_of(compared, name, "repaired") for name in ("usable", "refused", "pass_rate"))
    assert (usable["briefs"], usable["before"]["mean"]) == (50, 30 / 50)
    assert (refused["before"]["mean"], passing["before"]["mean"]) == (0.1, 0.4)
    assert [(row["fault"], row["before"]["mean"]) for row in compared["faults"]] == [("overlap", 0.6)]


def test_the_interval_of_a_difference_is_that_of_newcombes_example():
    first, second = (evaluator(*counts)["interval"]["overall"] for counts in ((48, 80), (56, 70)))
    assert difference(first, second) == pytest.approx({"mean": 0.2, "low": 0.0524, "high": 0.3339}, abs=1e-4)


def test_a_few_briefs_on_which_two_models_agree_leave_a_wide_interval():
    reach = 1.96 * (0.5 + 0.5) ** 0.5 / (8 + 2)
    assert paired_share_interval([1] * 8, [1] * 8) == pytest.approx({"mean": 0, "low": -reach, "high": reach}, abs=1e-4)


def test_a_run_remembers_the_last_that_was_another():
    reports = {"evaluator": evaluator(90), "alignment": alignment(model(41), model(60))}
    first = with_previous(run_record(reports, {"align.beta": 0.5, "seed": 0}, {"aligned": "a", "fid": "f"}, {}), None)
    record = run_record(reports, {"align.beta": 0.7, "seed": 0}, {"aligned": "b", "fid": "f"}, {"data/samples": "new"})
    second = with_previous(record, first)
    assert second["previous"]["name"] == first["name"] != second["name"] and with_previous(record, second) == second
    found = differences(first, second)
    assert found["params"] == [{"param": "align.beta", "before": "0.5", "after": "0.7"}]
    assert (found["models"], found["caveats"]) == (["aligned"], ["The data differ, so the test briefs may too."])


def test_a_runs_params_are_those_that_made_its_outputs():
    locked = {
        "align": {"params": {"params.yaml": {"align": {"train": {"steps": 4}}}}},
        "ingest@removed": {"params": {"params.yaml": {"sources.removed": {"path": "x"}, "canvases": {"side": 8}}}},
        "report": {"params": {"params.yaml": {"licences": {"of": "the run before"}}}},
    }
    assert locked_params(locked) == {"align.train.steps": 4, "canvases.side": 8}


@pytest.mark.parametrize(("generator", "best"), [(0.81, "diffusion"), (0.9, "generator")])
def test_a_brands_held_out_ads_decide_until_people_have(generator, best):
    report = alignment(model(50), model(50), model(20), model(90))
    figures = {"generator": generator, "aligned": 0.7, "diffusion": 0.8, "diffusion-aligned": 0.6}
    brand = {"held_out": 8, "guided_by": {"nearest": {name: {"iou": {"mean": one}} for name, one in figures.items()}}}
    assert recommended(report, brand) == {"poster": best}
    assert recommended(report | {"label_source": "human"}, brand) == {"poster": "diffusion-aligned"}


def test_generate_takes_the_recommended_model_unless_it_cannot_read_relations():
    paths.PARAMS.write_text(preset_params("tune"))
    write_json(paths.RECOMMENDED, {"poster": "generator"})
    models = ModelSet.at(Path())
    assert (models.default_for("poster"), models.default_for("document")) == ("generator", "aligned")
    assert models.default_for("poster", has_relations=True).startswith("diffusion")
