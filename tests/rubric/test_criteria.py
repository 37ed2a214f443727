from itertools import groupby

import pytest

from layoutloop.evaluation.rubric import rubric_report
from layoutloop.rubric.criteria import find_faults
from layoutloop.rubric.planting import PLANTERS
from layoutloop.rubric.table import BUILT_IN
from tests.builders import canvas_with_subject, layout_of

PICTURE = canvas_with_subject()
COLUMNS = [("text", left, top, 38, 25) for left in (8, 54) for top in (8, 36, 64)]


@pytest.fixture
def faults(rubric):
    def found(*boxes, **settings):
        return [(fault.kind, fault.elements) for fault in find_faults(layout_of(*boxes, **settings), rubric)]

    return found


@pytest.mark.parametrize(("across", "down", "counts"), [(1.1, 1.1, True), (30, 0.9, False), (0.9, 8, False)])
def test_overlap_counts_when_deeper_than_1_percent_both_ways(faults, across, down, counts):
    found = faults(("text", 10, 10, 30, 10), ("logo", 40 - across, 20 - down, 30, 10), canvas=PICTURE)
    assert found == [("overlap", (0, 1))] * counts


def test_documents_are_aligned_per_column(faults):
    assert faults(*COLUMNS, domain="document") == []
    assert faults(*COLUMNS[:5], ("text", 59, 64, 38, 25), domain="document") == [("misaligned", (5,))]


def test_justified_text_may_not_slide_to_an_indented_list(faults):
    page = [("text", 8, 8, 80, 20), ("text", 8, 30, 80, 20), ("list", 13, 52, 70, 20)]
    assert faults(*page, ("text", 8, 74, 80, 15), domain="document") == []
    assert faults(*page, ("text", 13, 74, 80, 15), domain="document") == [("misaligned", (3,))]


@pytest.mark.parametrize(("left", "in_line"), [(10, True), (25, True), (40, True), (17, False)])
def test_poster_text_may_be_flush_left_centred_or_flush_right(faults, left, in_line):
    assert (faults(("text", 10, 10, 60, 10), ("text", left, 22, 30, 8), canvas=PICTURE) == []) == in_line


def test_only_an_underlay_may_enclose_and_it_must(faults):
    text = ("text", 15, 15, 30, 10)
    assert faults(text, ("underlay", 10, 10, 40, 20), canvas=PICTURE) == []
    assert faults(text, ("logo", 10, 10, 40, 20), canvas=PICTURE) == [("overlap", (0, 1))]
    assert faults(text, ("underlay", 60, 40, 30, 10), canvas=PICTURE) == [("invalid_underlay", (1,))]


def test_a_box_on_the_subject_is_named_with_a_reason(rubric):
    (fault,) = find_faults(layout_of(("text", 10, 10, 30, 10), ("logo", 10, 70, 30, 10), canvas=PICTURE), rubric)
    assert (fault.kind, fault.elements, fault.reason) == ("occlusion", (1,), "logo lies 100% on the subject")


@pytest.mark.parametrize(("box", "kind"), [((5, 5, 90, 45), "too_large"), ((5, 5, 5, 3), "too_small")])
def test_sizes_count_only_with_a_background_and_contents(faults, box, kind):
    assert faults(("text", *box, "Sale"), canvas=PICTURE) == [(kind, (0,))]
    assert faults(("text", *box), canvas=PICTURE) == []


def test_emptiness_and_disorder_count_on_blank_canvases(faults):
    corners = [("logo", left, top, 30, 30) for left in (5, 65) for top in (5, 65)]
    assert faults(("text", 5, 5, 90, 30)) == [("empty", ())]
    assert faults(*corners) == [("disorder", (0, 1, 2, 3))]
    assert faults(canvas=PICTURE) == [("empty", ())]


def test_every_kind_of_planted_fault_is_caught(samples, rubric):
    sources = [list(rows) for _, rows in groupby(samples, key=lambda sample: sample.source)]
    planted = [item for rows in sources for item in rubric_report(rows, rubric, seed=0)["planted"].items()]
    assert {kind for kind, _ in planted} == set(PLANTERS) == set(BUILT_IN)
    assert min(result["caught"] for _, result in planted) >= 0.9
