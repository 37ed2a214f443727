"""People's batches, on a server in memory."""

import json
from base64 import b64decode
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from layoutloop.errors import UserError
from layoutloop.evaluation.annotation import annotation_report, common_faults
from layoutloop.labeling.choosing import as_item, choose, sizes_due
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.studio.responses import read_export, read_task
from layoutloop.layout.samples import Fault, self_checked
from layoutloop.metrics.statistics import cohens_kappa
from layoutloop.params.labels import PeopleParams, RubricParams
from layoutloop.report.pages import annotation_page
from tests.builders import candidate_of, layout_of, section, write_json
from tests.labeling.office import ACCOUNTS, OWNER, Office
from tests.labeling.team import ROSTER, TEAM, annotation, candidates, draft, question_of, result


def test_only_an_accepted_batch_gives_labels_and_they_keep_every_answer(office):
    for stage, size in (("annotate", 8), ("inspect", 8), ("audit", 4)):
        assert f"{stage}, 0 of {size} answered; waiting for {TEAM[stage]} at /projects/" in office.status()
        assert (len(office.open()), list(office.journal.labels())) == (size, [])
        office.answer()
    assert "accepted\n  round 1 passed: 100.0% of 4 audited were right (at least 50.0%" in office.status()
    labels = list(office.journal.labels())
    assert [label.qualified for label in labels] == [False, True] * 4
    assert sorted(len(label.answers) for label in labels) == [2] * 4 + [3] * 4
    assert {(label.label_source, label.batch) for label in labels} == {("human", office.batch)}
    files = office.journal.files()
    office.sync()
    assert office.journal.files() == files


def test_an_auditors_task_is_the_annotators_with_nothing_added_and_no_link_to_it(office):
    first = {office.judge.item(task).id: task for task in office.open()}
    office.answer()
    office.sync()
    assert {task["data"]["note"] for task in office.open()} == {
        "The annotator said: qualified.",
        "The annotator said: unqualified (empty).\nTick no fault to keep theirs. Any that you tick replace them all.",
    }
    office.answer()
    office.sync()
    for task in office.open():
        earlier = first[office.judge.item(task).id]
        assert task.keys() == {"id", "project", "data", "meta", "annotations"}
        assert task["data"] == earlier["data"] | {"whose": f"For the auditor {TEAM['audit']}."}
        assert question_of(task).token != question_of(earlier).token


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ([annotation(2, result("qualified"))], "wrong role"),
        ([annotation(None, result("qualified"))], "wrong role"),
        ([annotation(1, result("qualified"), updated_by=2)], "edited by someone else"),
        ([annotation(1, result("qualified"), was_cancelled=True)], "skipped"),
        ([annotation(1, [])], "empty"),
        ([annotation(1, None)], "empty"),
        ([annotation(1, result("left"))], "unknown choice"),
        ([annotation(1, result("fine"))], "unknown choice"),
        ([annotation(1, result("unqualified", faults=["ugly"]))], "unknown choice"),
        ([annotation(1, [*result("qualified"), {"from_name": "faults", "value": 7}])], "unknown choice"),
        ([annotation(1, result("qualified", "unqualified"))], "contradictory"),
        ([annotation(1, result("qualified", faults=["overlap"]))], "contradictory"),
    ],
)
def test_an_unsound_answer_is_reported_and_its_item_asked_again(office, given, reason):
    task = office.open()[0]
    task["annotations"] += given
    office.answer()
    assert f"({reason})" in office.status()
    (again,) = office.open()
    assert (question_of(again).token, question_of(again).attempt) == (question_of(task).token, 2)
    assert again["data"]["note"].startswith("Asked again. The answer of ")
    assert [(why, count) for why, _, count in office.finish().refusals] == [(reason, 1)]
    assert [label.qualified for label in office.journal.labels()] == [False, True] * 4


def test_ones_own_correction_counts_until_the_step_is_frozen(office):
    task = office.open()[0]
    item, later = office.judge.item(task).id, "2026-01-01T11:00:00Z"
    task["annotations"].append(given := annotation(1, result("qualified")))
    office.sync()
    given.update(result=result("unqualified", box=(0, 0, 50, 50)), updated_at=later)
    office.answer()
    office.sync()
    given.update(result=result("qualified"), updated_at=later.replace("T11", "T12"))
    (answer,) = (one for one in office.sync().answers if one.item == item)
    assert (answer.qualified, [(fault.kind, fault.elements) for fault in answer.faults]) == (False, [("other", (0,))])


def test_a_deleted_answer_is_taken_back_and_its_item_asked_again(office):
    office.answer(tasks := office.open()[:1])
    office.sync()
    tasks[0]["annotations"].clear()
    assert "0 of 8 answered" in office.status()
    assert ([one.reason for one in office.vetted().refusals], len(office.open())) == (["deleted"], 8)


@pytest.mark.parametrize("syncs_between", [False, True])
def test_a_persons_last_answer_counts_be_it_a_second_one_or_an_edit(office, syncs_between):
    second, edited, skipped = tasks = office.open()[:3]
    for task in tasks:
        task["annotations"].append(annotation(1, result("qualified")))
    if syncs_between:
        office.sync()
    later = {"result": result("unqualified"), "updated_at": "2026-01-02T00:00:00Z"}
    second["annotations"].append(annotation(1, None, **later))
    edited["annotations"].append(annotation(1, None, **later))
    edited["annotations"][0].update(result=result(faults=["overlap"]), updated_at="2026-01-03T00:00:00Z")
    skipped["annotations"].append(annotation(1, None, **later, created_at=later["updated_at"], was_cancelled=True))
    office.answer()
    answers = office.sync().answers
    said = [[(one.verdict, len(one.faults)) for one in answers if one.item == office.judge.item(t).id] for t in tasks]
    assert said == [[("unqualified", 0)], [("unqualified", 1)], [("qualified", 0)]]


@pytest.mark.parametrize("syncs_between", [False, True])
def test_an_answer_counts_though_a_stock_server_flags_it_as_skipped_before_or_after(office, syncs_between):
    """The times are as far apart as Label Studio 1.23 stored them."""
    answered_later, left_by_skip, ticked = tasks = office.open()[:3]
    answered_later["annotations"].append(annotation(1, [], was_cancelled=True))
    left_by_skip["annotations"].append(annotation(1, NO_REASON))
    ticked["annotations"].append(annotation(1, NO_REASON, was_cancelled=True, updated_at="2026-01-01T10:00:00.000026Z"))
    if syncs_between:
        office.sync()
    for task in tasks[:2]:
        task["annotations"][0].update(result=NO_REASON, was_cancelled=True, updated_at="2026-01-01T10:00:06Z")
    vetted, items = office.vetted(), [office.judge.item(task).id for task in tasks]
    assert {item: one.verdicts for item, (one,) in vetted.answered.items()} == dict.fromkeys(
        items[:2], ("unqualified",)
    )
    assert ([(one.item, one.reason) for one in vetted.refusals], len(office.open())) == ([(items[2], "skipped")], 6)


def test_a_skipped_layout_goes_to_a_colleague_and_is_asked_again_only_once_all_have_skipped_it(office):
    office.team = section(PeopleParams, **ROSTER | {"annotators": [ACCOUNTS[1], ACCOUNTS[4]]})
    task = office.open()[0]
    for account in (1, 2):
        task["annotations"].append(annotation(account, [], was_cancelled=True))
    office.answer()
    assert f"7 of 8 answered; waiting for {ACCOUNTS[4]} at" in office.status() and len(office.server.posted) == 8
    task["annotations"].append(annotation(4, [], was_cancelled=True))
    assert f"waiting for {ACCOUNTS[4]}, {ACCOUNTS[1]} at" in office.status()
    assert [question_of(one).attempt for one in office.open()] == [2]


def test_a_correction_that_was_left_as_a_draft_is_reported_and_asked_again_until_it_is_submitted(office):
    changed, *others = tasks = office.open()[:4]
    office.answer(tasks, careless=True)
    office.sync()
    changed["drafts"] = [draft(1, NO_REASON)]
    harmless = [draft(1, result("qualified")), draft(2, NO_REASON), draft(1, NO_REASON, when="2026-01-01T09:00:00Z")]
    for task, one in zip(others, harmless, strict=True):
        task["drafts"] = [one]
    office.answer()
    status = office.status()
    assert "7 of 8 answered" in status and f"not counted: 1 from {ACCOUNTS[1]} (changed in a draft)" in status
    assert "did not submit the change. It was: qualified." in office.open()[0]["data"]["note"]
    changed["drafts"].clear()
    changed["annotations"][0].update(result=NO_REASON, updated_at="2026-01-01T11:00:00Z")
    batch = office.sync()
    assert (batch.refusals, batch.waiting.earlier[office.judge.item(changed).id].qualified) == ([], False)


def test_two_annotators_who_got_one_item_and_disagree_are_both_kept_and_neither_is_blamed(office):
    office.team = section(PeopleParams, **ROSTER | {"annotators": [ACCOUNTS[1], ACCOUNTS[4]]})
    item = office.judge.item(task := office.open()[0]).id
    task["annotations"].append(annotation(4, result("unqualified"), updated_at="2026-01-02T00:00:00Z"))
    task["annotations"].append(annotation(1, result("qualified")))
    office.answer()
    batch = office.sync()
    assert (batch.refusals, batch.waiting.earlier[item].person) == ([], ACCOUNTS[4])
    office.finish()
    (label,) = (one for one in office.journal.labels() if one.id == item)
    assert [one.qualified for one in label.answers if one.stage == "annotate"] == [False, True]


ON_THE_TEXT, BLANK = (0, 0, 50, 10), (0, 50, 100, 50)
TWO_FAULTS, NO_REASON = result(faults=["empty", "overlap"], box=ON_THE_TEXT), result("unqualified")


@pytest.mark.parametrize(
    ("given", "faults", "boxes"),
    [
        ((TWO_FAULTS, NO_REASON, NO_REASON), {"empty": (0,), "overlap": (0,)}, [(0, 0, 0.5, 0.1)]),
        ((TWO_FAULTS, result(faults=["empty"]), NO_REASON), {"empty": ()}, []),
        ((TWO_FAULTS, result(faults=["empty"], box=BLANK), NO_REASON), {"empty": ()}, [(0, 0.5, 1, 1)]),
        ((TWO_FAULTS, result(box=BLANK), NO_REASON), {"empty": (), "overlap": ()}, [(0, 0.5, 1, 1)]),
        ((TWO_FAULTS, NO_REASON, result(faults=["disorder"])), {"disorder": ()}, []),
        ((result(box=ON_THE_TEXT), result(faults=["overlap"]), NO_REASON), {"overlap": (0,)}, [(0, 0, 0.5, 0.1)]),
        ((result(box=ON_THE_TEXT), NO_REASON, NO_REASON), {"other": (0,)}, [(0, 0, 0.5, 0.1)]),
    ],
)
def test_a_checker_who_gives_reasons_replaces_the_earlier_ones_and_one_who_gives_none_keeps_them(
    tmp_path, rubric, given, faults, boxes
):
    office = Office(tmp_path, rubric, [("generator", candidates(1))])
    for account, results in enumerate(given, start=1):
        office.sync()
        office.open()[0]["annotations"].append(annotation(account, results))
    report = annotation_report([office.sync()])
    (label,) = office.journal.labels()
    assert (label.faults, list(label.boxes)) == (tuple(Fault(*one, "") for one in faults.items()), boxes)
    assert (label.answers[0].boxes, report["faults"]) == (((0, 0, 0.5, 0.1),), dict.fromkeys(faults, 1))


def test_a_checker_who_overrules_takes_the_reasons_away_and_so_does_qualified_with_a_hidden_box(office):
    for task in office.open():
        task["annotations"].append(annotation(1, result(faults=["overlap"], box=(0, 0, 9, 9))))
    while step := office.sync().step:
        for task in office.open():
            task["annotations"].append(annotation(OWNER[step.stage], result("qualified", box=(0, 0, 9, 9))))
    assert {(one.qualified, one.faults, one.boxes) for one in office.journal.labels()} == {(True, (), ())}


def test_an_auditor_who_has_seen_the_inspection_is_no_longer_blind(office):
    office.answer()
    office.sync()
    office.answer(account=3)
    for _ in range(2):
        office.sync()
        office.answer()
    assert "nobody on the roster may answer 4" in office.status()


def test_a_second_annotator_of_an_item_cannot_inspect_it_and_may_skip_it(office):
    office.team = section(PeopleParams, **{name: [*team, ACCOUNTS[4]] for name, team in ROSTER.items()})
    office.answer(tasks := office.open(), account=4)
    for task in tasks:
        task["annotations"].append(annotation(1, office.judge.result(task), updated_at="2026-01-02T00:00:00Z"))
    office.sync()
    office.open()[0]["annotations"].append(annotation(4, [], was_cancelled=True))
    office.answer(office.open()[:2], account=4)
    assert [one.reason for one in office.vetted().refusals] == ["had another role on the item"] * 2
    assert len(office.server.posted) == 8 + 8 + 2


@pytest.mark.parametrize(("names", "person"), [({}, "ann@example.com"), ({1: "1"}, "1")])
def test_an_export_may_spell_out_the_author_and_number_the_editor(office, names, person):
    given = annotation({"id": 1, "email": "Ann@example.com"}, result("qualified"), updated_by=1)
    (response,) = read_task({**office.server.tasks[0], "annotations": [given]}, names).responses
    assert (response.person, response.editor) == (person, person)


def test_answers_count_once_a_forgotten_annotator_is_added_and_stay_when_they_leave(office):
    office.answer(office.open()[:5], account=4)
    assert (len(office.vetted().answered), len(office.open())) == (0, 8)
    office.team = office.team.model_copy(update={"annotators": [ACCOUNTS[4]]})
    assert (len(office.vetted().answered), len(office.open())) == (5, 3)
    office.team = section(PeopleParams, **ROSTER)
    assert (len(office.vetted().answered), len(office.open())) == (5, 3)


def test_a_second_role_counts_only_by_a_setting_that_the_labels_record(office):
    office.team = section(PeopleParams, **{name: [*team, ACCOUNTS[1]] for name, team in ROSTER.items()})
    office.answer()
    office.sync()
    assert all(f"Not for {ACCOUNTS[1]}" in task["data"]["note"] for task in office.open())
    office.answer(account=1)
    assert (
        f"waiting for {ACCOUNTS[2]} at /projects/10/\n  not counted: 8 from {ACCOUNTS[1]} (had another"
        in office.status()
    )
    office.team = office.team.model_copy(update={"inspectors": [ACCOUNTS[1]]})
    assert "nobody on the roster may answer 8" in office.status()
    office.team = office.team.model_copy(update={"separate_roles": False})
    assert office.finish(account=1).self_checked == self_checked(office.journal.labels()) == 8


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"auditors": []}, "name someone in each"),
        ({"auditors": [" ANN@example.com"]}, "need three people"),
        ({"auditors": ["a@example.com, b@example.com"]}, "auditors.0"),
    ],
)
def test_a_roster_that_cannot_work_is_refused(changes, message):
    with pytest.raises(ValidationError, match=message):
        section(PeopleParams, **ROSTER | changes)


def test_a_careless_batch_returns_whole_and_the_report_shows_why(office):
    office.fail_a_round()
    assert "round 2, annotate, 0 of 8" in office.status()
    assert "round 1 was returned" in office.status()
    batch = office.finish()
    assert [label.qualified for label in office.journal.labels()] == [False, True] * 4
    report, wrong = annotation_report([batch]), round(4 * (1 - batch.audits[0].accuracy))
    assert (report["faults"], report["confusions"]) == ({"empty": 4}, {"qualified, then empty": 4})
    people = {row["stage"]: row for row in report["people"]}
    assert (people["annotate"]["kappa"], people["annotate"]["median_seconds"]) == (0.5, 2.5)
    assert people["inspect"]["agreement"] == (8 - wrong) / 8
    report["people"][0]["person"] = ACCOUNTS[4]
    items = office.judge.items[office.batch]
    page = annotation_page(report, [], {"Faults": common_faults([batch])}, lambda one: [items[one.item].layout])
    assert (page.count("<img"), "<b>" in page, "&lt;b&gt;" in page) == (4, False, True)


def test_kappa_has_its_worked_value():
    pairs = [(1, 1)] * 20 + [(1, 0)] * 5 + [(0, 1)] * 10 + [(0, 0)] * 15
    assert (cohens_kappa(pairs), cohens_kappa([(1, 1)]), cohens_kappa([])) == (pytest.approx(0.4), None, None)


def test_answers_outlive_a_deleted_project_and_the_rest_is_asked_again(office):
    office.answer(office.open()[:3])
    office.sync()
    office.server.delete(1)
    assert "asked again: 5 lost" in office.status()
    assert (len(office.open()), office.sync().lost, len(office.finish().decisions)) == (5, 5, 8)


def test_an_import_that_landed_twice_is_asked_and_counted_once(office):
    for task in office.open():
        office.server.add(1, task)
    office.answer([office.open()[row] for row in (0, 8, 9)])
    assert (len(office.vetted().answered), len(office.open())) == (2, 6)


def test_two_journals_that_each_followed_one_batch_merge_into_the_same_labels(tmp_path, rubric):
    ours, theirs = Office(tmp_path / "ours", rubric), Office(tmp_path / "theirs", rubric)
    ours.finish()
    theirs.finish()
    ours.journal.take_from(theirs.journal)
    assert (len(list(ours.journal.labels())), len(ours.sync().answers), len(ours.sync().audits)) == (8, 20, 1)


def test_a_clone_that_saw_an_audit_edited_later_does_not_get_a_returned_batch_into_training(tmp_path, rubric):
    ours, theirs = Office(tmp_path / "ours", rubric), Office(tmp_path / "theirs", rubric)
    for careless in (True, True, False):
        ours.sync()
        ours.answer(careless=careless)
    theirs.journal.take_from(ours.journal)
    theirs.server.steps, theirs.server.tasks = ours.server.projects(), deepcopy(ours.server.tasks)
    assert not ours.sync().audits[0].accepted
    for task in theirs.server.tasks:
        task["annotations"][0].update(result=result("qualified"), updated_at="2026-01-02T00:00:00Z")
    assert theirs.sync().decisions
    ours.journal.take_from(theirs.journal)
    assert (list(ours.ledger().labels()), ours.ledger().label_count()) == ([], 0)
    ours.finish()
    assert sorted((one.id, one.qualified) for one in Ledger(ours.journal).labels()) == [
        (item, row % 2 == 1) for row, item in enumerate(ours.judge.items[ours.batch])
    ]


def test_a_comparison_is_blind_gives_each_models_rate_and_trains_nothing(tmp_path, rubric):
    drawn = candidates(8, "test")
    office = Office(
        tmp_path,
        rubric,
        [*(("sound", [one]) for one in drawn[1::2]), *(("mixed", [one]) for one in drawn[:4])],
        "comparison",
    )
    office.sync()
    tasks = office.open()
    shown = json.dumps(tasks) + "".join(str(b64decode(task["data"]["picture"].split(",")[1])) for task in tasks)
    assert (len(tasks), "sound" in shown, "mixed" in shown, "test" in shown) == (6, False, False, False)
    office.finish()
    assert "of mixed: 50.0% of 4 (95% interval 15.0% to 85.0%)" in office.status()
    assert "of sound: 100.0% of 4" in office.status()
    assert list(office.journal.labels()) == []


def test_another_models_layout_for_the_same_brief_is_another_item():
    one, moved = (as_item(candidate_of("brief#0", layout_of(("text", left, 5, 9, 9)))) for left in (5, 6))
    assert as_item(candidate_of("brief#1", one.layout)).id == one.id != moved.id


def test_a_batch_mixes_the_least_sure_with_random_items_evenly_over_tasks():
    tasks, scores = ["BFEF"] * 50 + ["BCEF"] * 50, np.full(100, 0.99)
    scores[[3, 4, 5, 70, 71]] = 0.5, 0.45, 0.6, 0.2, 0.9
    picks = [choose(tasks, scores, 10, 4, np.random.default_rng(seed)) for seed in (0, 1)]
    assert all(rows[:4] == [3, 70, 4, 71] and len(set(rows)) == 10 for rows in picks)
    assert (picks[0] != picks[1], sum(row < 50 for row in picks[0])) == (True, 5)


def test_batches_open_a_few_at_a_time_until_the_items_are_used(office):
    people = section(PeopleParams, **ROSTER, items={"train": 21, "test": 0})
    assert list(sizes_due([office.sync()], "train", people, 8)) == [8]
    assert list(sizes_due([office.finish()], "train", people, 8)) == [8, 5]
    assert list(sizes_due([], "test", people, 8)) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([{"id": 1, "annotator": 1, "verdict": "qualified"}], "task 1: annotations: missing.*JSON-MIN"),
        ([{"id": 1, "annotations": [], "meta": {}}], "no task that layoutloop made"),
    ],
)
def test_another_kind_of_export_is_refused_by_name(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_export(write_json(tmp_path / "export.json", content), {})


def test_a_teams_own_fault_is_offered_and_still_counts_once_it_has_left_params(tmp_path, rubric):
    changes = {"off_brand": {"wording": "Not our look"}, "overlap": None}
    office = Office(tmp_path, section(RubricParams, faults=changes))
    office.sync()
    task = office.open()[0]
    offered = {one["alias"]: one for one in task["data"]["criteria"]}
    assert offered["off_brand"] == {"value": "Off brand: Not our look", "alias": "off_brand", "hotkey": "9"}
    assert "overlap" not in offered
    task["annotations"].append(annotation(1, result("unqualified", faults=["off_brand"])))
    office.forms = replace(office.forms, rubric=rubric)
    assert [one.faults for (one,) in office.vetted().answered.values()] == [("off_brand",)]
