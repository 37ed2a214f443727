import pytest

from layoutloop.report.runs import run_record, with_previous
from layoutloop.report.warnings import warnings
from tests.report.reports import alignment, evaluator, model


def assert_warned(reports, *expected):
    found = warnings(reports)
    assert len(found) == len(expected), found
    assert all(words in line for words, line in zip(expected, found, strict=True)), found


@pytest.mark.parametrize(
    ("right", "count", "expected"),
    [(52, 100, ['near chance: "accuracy" is 52.0% (42.3% to 61.5%)']), (7, 10, ["near chance"]), (70, 100, [])],
)
def test_an_evaluator_near_chance(right, count, expected):
    assert_warned({"evaluator": evaluator(right, count)}, *expected)


def test_an_evaluator_that_orders_pairs_near_chance():
    pairs = {"interval": evaluator(0, 0)["interval"], "pairs": evaluator(55)["interval"]["overall"]}
    assert_warned({"evaluator": pairs}, '"pairs in order" is 55.0%')


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({"passing": 60}, []),
        ({"passing": 5, "reward": 0.6}, ['worse than generator: "usable" after repair went from 41.0% to 5.0%']),
        ({"passing": 5}, ["The reward rose meanwhile"]),
        ({"passing": 43}, ["+2.0 points (-1.3 to +5.3), over 100 test briefs, and that interval includes 0"]),
        (
            {"passing": 60, "shift": 2},
            ['repeats itself more than generator: "diversity" on raw samples went from 0.667 to 0.182'],
        ),
        ({"passing": 60, "shift": 9.999}, []),
        (
            {"passing": 60, "width": 40},
            ['draws less than generator: "covered area" on raw samples went from 0.160 to 0.080'],
        ),
    ],
    ids=["better", "worse", "worse but rewarded", "within its interval", "less diverse", "as diverse", "drawing less"],
)
def test_what_alignment_did(after, expected):
    assert_warned({"alignment": alignment(model(41, reward=0.7), model(**after))}, *expected)


def test_the_diffusion_model_is_warned_of_only_if_it_was_aligned():
    generators = model(41), model(60)
    assert_warned({"alignment": alignment(*generators, model(80))})
    assert_warned(
        {"alignment": alignment(*generators, model(80), model(50))}, "diffusion-aligned is worse than diffusion"
    )


def test_a_model_that_is_worse_than_in_the_last_run():
    def record(passing, weights="new", judge="old"):
        reports = {"evaluator": evaluator(90), "alignment": alignment(model(41), model(passing))}
        return run_record(reports, {}, {"aligned": weights}, {"data/models/evaluator": judge})

    last = with_previous(record(90, "old"), None)
    assert_warned({"run": with_previous(record(85), last)})
    fall = f'aligned is worse than in {last["name"]}: "usable" went from 90.0% to 60.0%'
    assert_warned({"run": with_previous(record(60), last)}, fall)
    assert_warned({"run": with_previous(record(60, "old", "stricter"), last)})
    assert_warned({"run": with_previous(record(60, "new", "stricter"), last)}, "come from two judges")


def test_a_report_of_the_first_release_is_warned_of_too():
    before, after = ({"pass_rate": rate, "layout_reward": 0.5, "diversity": 0.9 + rate / 1e4} for rate in (0.41, 0.05))
    change = {"overall": {"mean": -0.36, "low": -0.46, "high": -0.26}}
    report = {"briefs": 100, "before": before, "after": after, "pass_rate_change": change}
    assert_warned({"alignment": report}, "went from 41.0% to 5.0%, a change of -36.0 points (-46.0 to -26.0)")
