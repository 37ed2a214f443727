"""Batches of pairs."""

from dataclasses import replace

import numpy as np
import pytest

from layoutloop.label_sampling import open_due_batches
from layoutloop.labeling.journal import Journal
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.pairs import layouts_in
from layoutloop.params.labels import PeopleParams
from layoutloop.store import paths
from layoutloop.store.tables import CANDIDATES
from tests.builders import section
from tests.labeling.office import Office
from tests.labeling.team import ROSTER, annotation, result, siblings


@pytest.fixture
def pairs(tmp_path, rubric):
    drawn = siblings(4)
    return Office(tmp_path, rubric, [("generator", pair) for pair in zip(drawn[::2], drawn[1::2], strict=True)])


def height(label):
    return label.layout.elements[0].box[3]


def test_a_side_gives_a_preference_and_both_good_or_bad_gives_two_verdicts(pairs):
    batch, ledger = pairs.finish(), pairs.ledger()
    assert sorted(one.answer.choice for one in batch.decisions.values()) == ["both_bad", "both_good", "left", "right"]
    assert [(height(one.better) > 80, height(one.worse) > 80) for one in ledger.preferences()] == [(True, False)] * 2
    assert (
        sorted((one.qualified, height(one) > 80) for one in ledger.labels())
        == [(False, False)] * 2 + [(True, True)] * 2
    )
    assert all([one.qualified for one in label.answers] == [label.qualified] * 3 for label in ledger.labels())
    assert ledger.label_count() == 6 and "4 pairs: accepted" in pairs.status()


def test_pairs_are_inspected_returned_and_admitted_like_any_batch(pairs):
    pairs.sync()
    pairs.open()[0]["annotations"].append(annotation(1, result("qualified")))
    assert [one.reason for one in pairs.vetted().refusals] == ["unknown choice"]
    assert pairs.fail_a_round().audits[0].accuracy == 0.25
    assert any("The auditor said: right is better." in task["data"]["note"] for task in pairs.open())
    pairs.answer()
    pairs.sync(admit=True)
    assert [one.better.agreement for one in pairs.ledger().preferences()] == [0.5, 0.5]


def test_pairs_are_of_one_brief_on_random_sides_and_share_no_layout_with_another_batch(workspace):
    drawn = [replace(one, temperature=None if one.sample_id < "train2" else 1.0) for one in siblings(24)]
    CANDIDATES.write(workspace / paths.CANDIDATES, drawn)
    people = section(PeopleParams, **ROSTER, items={"train": 99, "test": 0}, pairs={"train": 20, "test": 0})
    ledger = Ledger(Journal(workspace / "journal"))
    of_pairs, single = (ledger.batch(name).opening for name in open_due_batches(workspace, ledger, people, "ours"))
    layouts = ledger.layouts(of_pairs.batch)
    sides = [[layouts[name] for name in layouts_in(item)] for item in of_pairs.items]
    assert len(sides) == 20 and all(left.sample_id == right.sample_id for left, right in sides)
    assert 0 < np.mean([left.layout.edges[0, 0] < right.layout.edges[0, 0] for left, right in sides]) < 1
    assert len(single.items) == 8 and not layouts.keys() & set(single.items)
    assert set(of_pairs.drawn_by) == {("generator",), ("diffusion",)}
    assert open_due_batches(workspace, ledger, people, "ours") == []
