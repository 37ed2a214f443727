import numpy as np
from markdown_it import MarkdownIt

from layoutloop.evaluation.evaluator import worst_mistakes
from layoutloop.metrics.statistics import reliability
from layoutloop.report.markdown import as_table
from tests.evaluator.test_evaluator import label_of
from tests.experiments.test_variants import APART, COLLIDING


def test_the_reliability_curve_has_a_point_for_each_bin_that_holds_a_layout():
    assert reliability([0.0, 0.9, 1.0], [False, False, True]) == [
        {"score": 0, "qualified": 0, "layouts": 1},
        {"score": 0.95, "qualified": 0.5, "layouts": 2},
    ]


def test_the_worst_mistakes_come_first(rubric):
    labels = [label_of("", layout, rubric) for layout in (APART, APART, APART, COLLIDING, COLLIDING)]
    assert worst_mistakes(labels, np.array([0.4, 0.9, 0.1, 0.2, 0.8]), 8) == {True: [2, 0], False: [4]}


def test_users_text_in_a_markdown_table_stays_text():
    typed = "a|b <img src=x> ![x](http://host.invalid) `c` **d** &amp; \\"
    tokens = MarkdownIt("js-default", {"html": True}).parse(as_table([{"name": typed}]))
    *_, cell = (token for token in tokens if token.type == "inline")
    assert [(child.type, child.content) for child in cell.children] == [("text", typed)]
