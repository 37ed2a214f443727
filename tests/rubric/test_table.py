"""A workspace's changes to the table of faults, in each thing that is made from it."""

from typing import get_args

import pytest
from markdown_it import MarkdownIt

from layoutloop.evaluation.rubric import rubric_report
from layoutloop.params.labels import BoxMeasure, RubricParams
from layoutloop.reasoning.templates import reason
from layoutloop.report.guidelines import guidelines
from layoutloop.rubric.criteria import find_faults
from tests.builders import canvas_with_subject, layout_of, section
from tests.checkout import ROOT
from tests.evaluator.test_evaluator import label_of

PICTURE = canvas_with_subject()
SOUND = layout_of(("text", 10, 5, 60, 10), ("logo", 10, 30, 20, 20), canvas=PICTURE)
COLLIDING = layout_of(("text", 10, 20, 60, 10), ("text", 10, 25, 60, 10), canvas=PICTURE)
TOP = {"wording": "a box begins in the top tenth", "rule": {"measure": "top", "below": 0.1}}


def changed(**faults):
    return section(RubricParams, faults=faults)


def found(layout, **faults):
    return [(fault.kind, fault.elements) for fault in find_faults(layout, changed(**faults))]


def test_a_new_fault_is_found_by_its_rule_in_its_tasks_and_labels():
    assert found(SOUND, high=TOP) == [("high", (0,))]
    assert found(SOUND, high=TOP | {"tasks": ["BCEC"]}) == []
    assert found(SOUND, high=TOP | {"rule": TOP["rule"] | {"labels": ["Logo"]}}) == []
    assert found(SOUND, high={"wording": "for people alone"}) == []


MEASURED = {
    **{"left": 0.1, "top": 0.3, "right": 0.3, "bottom": 0.5, "width": 0.2, "height": 0.2, "area": 0.04, "margin": 0.1},
    **{"off_centre": 0.3, "saliency": 0, "misalignment": 0, "gap": 0.15, "covered_area": 0.04, "elements": 1},
}


@pytest.mark.parametrize("measure", [*get_args(BoxMeasure), "covered_area", "elements"])
def test_each_measure_has_its_value(measure):
    def faults(**limit):
        return len(found(SOUND, own={"wording": "x", "rule": {"measure": measure, "labels": ["logo"], **limit}}))

    low, high = MEASURED[measure] - 0.005, MEASURED[measure] + 0.005
    assert (faults(below=low, above=high), faults(below=high), faults(above=low)) == (0, 1, 1)


def test_a_built_in_fault_can_be_dropped_left_to_people_or_reworded():
    assert found(COLLIDING, overlap=None) == found(COLLIDING, overlap={"rule": None}) == []
    rubric = changed(overlap={"wording": "two boxes touch."})
    assert reason(label_of("a", COLLIDING, rubric), rubric).holistic == "Two boxes touch. Fail."


def test_the_report_counts_a_teams_fault_and_plants_no_dropped_one(samples):
    report = rubric_report(samples[:40], changed(high=TOP, overlap=None), seed=0)
    assert 0 < report["failing"]["high"] < 1 and report["planted"] and "overlap" not in report["planted"]


def test_the_guidelines_follow_the_table_and_a_teams_wording_stays_text(rubric):
    assert guidelines(rubric, str) == (ROOT / "annotation/guidelines.md").read_text("utf-8")
    text = guidelines(changed(loud={"wording": "<b>shouts</b> | $5", "tasks": ["BCEF", "BCEC"]}, disorder=None))
    page = MarkdownIt("js-default", {"html": True}).render(text)
    assert "<strong>9 Loud.</strong> &lt;b&gt;shouts&lt;/b&gt; | $5. Only on a background picture." in page
    assert "Disorder" not in page and "1, 2, 3, 5, 6, 7, 8, 9" in page and page.count('src="data:image/svg') == 8


def test_a_single_box_has_no_gap_to_judge():
    alone = layout_of(("text", 10, 20, 60, 10), canvas=PICTURE)
    assert found(alone, loose={"wording": "x", "rule": {"measure": "gap", "above": 0.1}}) == []
