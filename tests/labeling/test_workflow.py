import numpy as np
import pytest

from layoutloop.labeling.gate import count_labels, pooled, shortfall
from layoutloop.labeling.rules import label_by_rules
from layoutloop.labeling.workflow import ANNOTATE, AUDIT, INSPECT, audit_sample, replay
from layoutloop.layout.samples import Answer
from layoutloop.params.labels import RuleLabellerParams, WorkflowParams
from tests.builders import candidate_of, layout_of, section

PARAMS = section(WorkflowParams)
ITEMS = tuple(map(str, range(1000)))


def answers(stage, items=ITEMS, *, person=None, qualified=True):
    return [Answer(item, person or stage, stage, 1, qualified) for item in items]


def waiting(given):
    return replay("batch", ITEMS, given, PARAMS)[1]


def by_rules(rubric, annotator_error, inspector_miss, auditor_error=0, admit=False):
    full, half_empty = layout_of(("text", 5, 5, 90, 90)), layout_of(("text", 5, 5, 90, 20))
    candidates = [candidate_of(str(row), full if row % 2 else half_empty) for row in range(500)]
    slips = RuleLabellerParams(
        annotator_error=annotator_error, inspector_miss=inspector_miss, auditor_error=auditor_error, admit=admit
    )
    return label_by_rules("batch", candidates, rubric, PARAMS, slips, np.random.default_rng(0))


def test_a_careless_batch_is_returned_and_yields_no_labels(rubric):
    labels, audits = by_rules(rubric, annotator_error=0.3, inspector_miss=0.8)
    assert labels == []
    assert [(audit.audited, audit.accepted) for audit in audits] == [(50, False)] * 2 + [(500, False)] * 2


def test_admitted_labels_are_better_than_any_one_labeller_and_the_doubtful_ones_weigh_least(rubric):
    labels, audits = by_rules(rubric, annotator_error=0.15, inspector_miss=1, auditor_error=0.15, admit=True)
    right = np.array([label.qualified for label in labels]) == [False, True] * 250
    weights = np.array([label.agreement for label in labels])
    assert (len(audits), audits[-1].accepted) == (4, False)
    assert 0.95 < right.mean() < 1 and weights[~right].mean() < 0.7 < 0.8 < weights[right].mean()


def test_inspection_mends_an_annotators_slips(rubric):
    labels, (audit,) = by_rules(rubric, annotator_error=0.3, inspector_miss=0)
    assert (audit.accuracy, audit.accepted) == (1, True)
    assert [label.qualified for label in labels] == [False, True] * 250
    assert 100 < sum(label.answers[0].qualified != label.qualified for label in labels) < 200
    assert {label.label_source for label in labels} == {"rules"}


def test_each_stage_waits_for_all_of_the_one_before():
    assert waiting(answers(ANNOTATE)[1:]).items == ("0",)
    inspection = waiting(answers(ANNOTATE))
    assert (inspection.stage, inspection.items, len(inspection.earlier)) == (INSPECT, ITEMS, 1000)
    audit = waiting(answers(ANNOTATE) + answers(INSPECT))
    assert (audit.stage, len(audit.items), audit.earlier) == (AUDIT, 100, {})


@pytest.mark.parametrize(("wrong", "accepted"), [(2, True), (3, False)])
def test_98_percent_is_the_least_that_passes(wrong, accepted):
    sample = audit_sample("batch", ITEMS, 1, PARAMS)
    audit = answers(AUDIT, sample[:wrong], qualified=False) + answers(AUDIT, sample[wrong:])
    audits, due, decisions = replay("batch", ITEMS, answers(ANNOTATE) + answers(INSPECT) + audit, PARAMS)
    assert audits[0].accepted == accepted
    if accepted:
        assert [item for item in sample if not decisions[item].answer.qualified] == list(sample[:wrong])
    else:
        assert (decisions, due.stage, due.revision) == ({}, ANNOTATE, 2)


def test_nobody_checks_their_own_answer():
    own = answers(ANNOTATE, person="same") + answers(INSPECT, person="same")
    assert waiting(own).stage == INSPECT


def test_a_role_in_an_earlier_revision_bars_another_but_not_itself():
    first = answers(ANNOTATE) + answers(INSPECT) + answers(AUDIT, qualified=False)

    def stage_after(person):
        again = [Answer(item, person, ANNOTATE, 2, True) for item in ITEMS]
        return waiting(first + again).stage

    assert (stage_after(ANNOTATE), stage_after(INSPECT)) == (INSPECT, ANNOTATE)


@pytest.mark.parametrize(("size", "bound"), [(1000, 0.05 ** (1 / 100)), (50, 1)])
def test_a_flawless_audit_has_its_confidence_bound(size, bound):
    given = answers(ANNOTATE) + answers(INSPECT) + answers(AUDIT)
    (audit,) = replay("batch", ITEMS[:size], given, PARAMS)[0]
    assert audit.lower_bound == pytest.approx(bound)


@pytest.mark.parametrize(("size", "audited"), [(7, 7), (200, 50), (700, 70), (701, 71)])
def test_the_audit_takes_at_least_a_tenth(size, audited):
    assert len(audit_sample("batch", ITEMS[:size], 1, PARAMS)) == audited


def test_a_returned_batch_is_audited_on_other_items():
    assert len(set(audit_sample("batch", ITEMS, 1, PARAMS)) & set(audit_sample("batch", ITEMS, 2, PARAMS))) < 30


@pytest.mark.parametrize(
    ("failures", "message"), [(0, "BCEF are of one class only: all 9 are qualified"), (2, "BCEF has 2 unqualified")]
)
def test_the_gate_names_the_task_and_the_class_that_it_lacks(failures, message):
    rows = [("train", "BCEF", True)] * 9 + [("train", "BCEF", False)] * failures + [("test", "BCEF", False)] * 9
    assert message in shortfall(count_labels(rows, ["BCEF"]), minimum=3)[0]


def test_the_gate_needs_test_labels_of_both_verdicts():
    rows = [("train", "BCEF", True), ("train", "BCEF", False), ("test", "BCEF", False)]
    assert "test labels" in shortfall(count_labels(rows, ["BCEF"]), minimum=1)[0]
    assert shortfall(count_labels([*rows, ("test", "BCEF", True)], ["BCEF"]), minimum=1) is None


def test_a_task_of_one_class_does_not_stop_pooled_labels():
    rows = [(split, "BFEC", verdict) for split in ("train", "test") for verdict in (True, False)]
    counts = count_labels([*rows, ("train", "BCEF", True)], ["BCEF", "BFEC"])
    assert shortfall(counts, minimum=1) and shortfall(pooled(counts), minimum=1) is None
