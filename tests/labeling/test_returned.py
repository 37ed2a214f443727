"""What a batch that fails its audit teaches, and what becomes of it."""

from base64 import b64decode

import pytest

from layoutloop.errors import UserError
from layoutloop.evaluation.annotation import annotation_report, audit_rows
from layoutloop.label_commands.sync import admit_batches
from layoutloop.labeling.agreement import Agreement
from layoutloop.labeling.status import describe_batches
from layoutloop.report.pages import annotation_page
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from tests.labeling.office import Office
from tests.labeling.team import annotation, candidates, result

WHY = (
    "Round 1 was returned: the auditor agreed with the inspector on 2 of 4, and 98% are needed. "
    "People differed on: empty (2)."
)


@pytest.fixture
def returned(tmp_path, rubric):
    """All four of its items were audited, and two of them are not sound."""
    office = Office(tmp_path, rubric, [("generator", [one]) for one in candidates(4)])
    office.fail_a_round()
    return office


def notes(office):
    return [task["data"]["note"].splitlines() for task in office.open()]


def test_the_annotator_and_the_inspector_see_why_and_what_was_disputed_first_and_the_auditor_nothing(returned):
    own, disputed, agreed = (
        "Last round, {} said: qualified.",
        "The auditor said: unqualified (empty).",
        "Those who checked it agreed.",
    )
    assert notes(returned) == [[own.format("ann@example.com"), check, WHY] for check in [disputed] * 2 + [agreed] * 2]
    returned.answer()
    returned.sync()
    assert notes(returned)[0] == [
        "The annotator said: unqualified (empty).",
        "Tick no fault to keep theirs. Any that you tick replace them all.",
        own.format("ins@example.com"),
        disputed,
        WHY,
    ]
    returned.answer()
    returned.sync()
    returned.open()[0]["annotations"].append(annotation(2, result("qualified")))
    returned.sync()
    again = "Asked again. The answer of ins@example.com did not count: they are not listed for this stage."
    assert notes(returned) == [[], [], [], [again]]


def test_a_checkers_box_is_drawn_on_the_returned_layout(office):
    for account, given in ((1, result("qualified")), (2, result(box=(0, 95, 100, 5))), (3, result("qualified"))):
        for task in office.open():
            task["annotations"].append(annotation(account, given))
        office.sync()
    data = office.open()[0]["data"]
    assert "The inspector said: unqualified (other)." in data["note"]
    assert b'y="950.00" width="1000.00" height="50.00" fill="none"' in b64decode(data["picture"].partition(",")[2])


def test_a_layout_that_is_asked_again_says_why_and_what_the_answer_was(office):
    office.open()[0]["annotations"].append(annotation(1, result("qualified", faults=["too_small"])))
    office.sync()
    assert notes(office)[-1] == [
        "Asked again. The answer of ann@example.com did not count: it contradicts itself. "
        "It was: qualified (too small)."
    ]


def test_whoever_answers_in_a_returned_annotation_has_seen_verdicts_and_cannot_audit(returned):
    returned.answer(account=3)
    for _ in range(2):
        returned.sync()
        returned.answer()
    assert "nobody on the roster may answer 4" in returned.status()


def test_status_says_how_far_the_team_agrees_and_whether_the_bar_is_within_reach(tmp_path, rubric):
    drawn = [("generator", [one]) for one in candidates(8)]
    careful = Office(tmp_path / "careful", rubric, drawn)
    assert "the team" not in careful.status()
    careful.finish()
    assert "100.0% of 4 audited layouts" in careful.status() and "98% is within reach" in careful.status()
    careless = Office(tmp_path / "careless", rubric, drawn[::2])
    careless.fail_a_round()
    assert careless.status().splitlines()[2:] == [
        "the team agrees on 0.0% of 4 audited layouts (95% interval 0.0% to 49.0%)",
        "  the bar of 98% is out of reach: an audit of 4 meets it 0% of the time",
        "  people differ on: empty (4)",
        "  `layoutloop labels admit` uses the returned batches as they are, and marks them as not accepted",
    ]


def test_an_audit_that_failed_still_counts_in_the_teams_agreement_once_a_later_one_passes(returned):
    assert [audit.accuracy for audit in returned.finish().audits] == [0.5, 1]
    assert "the team agrees on 75.0% of 8 audited layouts" in returned.status()
    assert "people differ on: empty (2)" in returned.status()


def test_the_chance_to_pass_has_its_worked_value():
    assert Agreement(1, 1, {}).chance_to_pass(2, 0.98) == pytest.approx(1.5 / 2 * 2.5 / 3)
    assert Agreement(10**6, 980_000, {}).chance_to_pass(50, 0.98) == pytest.approx(0.98**50 + 0.98**49, rel=0.001)


def test_an_admitted_batch_gives_every_label_by_vote_with_the_answers_of_its_open_round(returned):
    first = returned.judge.item(returned.open()[0]).id
    returned.answer(returned.open()[:1])
    batch = returned.sync(admit=True)
    labels = {one.id: (one.qualified, one.agreement, len(one.answers)) for one in returned.ledger().labels()}
    assert labels.pop(first) == (False, 0.5, 4)
    assert sorted(labels.values()) == [(True, 2 / 3, 3), (True, 1, 3), (True, 1, 3)]
    assert returned.server.projects() == {} and "not accepted, but admitted" in returned.status()
    report, (audit,) = annotation_report([batch]), audit_rows([batch])
    assert (report["not_accepted"], audit["accepted"], audit["admitted"]) == ([returned.batch], False, True)
    assert f"not accepted, but admitted: {returned.batch}" in annotation_page(report, [audit], {}, None)


def test_the_command_admits_rule_batches_by_a_param_and_refuses_any_other_name(workspace):
    init_workspace(workspace, None)
    params, audits = workspace / paths.PARAMS, [{"batch": f"rules-{row}", "accepted": row == 1} for row in (1, 2)]
    before = params.read_text()
    assert admit_batches(workspace, [])[0].startswith("nothing to admit")
    write_json(workspace / paths.RULE_AUDITS, audits)
    with pytest.raises(UserError, match="rules-1 is no batch that failed"):
        admit_batches(workspace, ["rules-1"])
    assert params.read_text() == before
    assert admit_batches(workspace, [])[0].endswith("which admits rules-2")
    assert set(params.read_text().splitlines()) - set(before.splitlines()) == {
        line.replace("false # true", "true  # true") for line in before.splitlines() if line.startswith("  admit:")
    }


def test_a_batch_that_has_failed_no_audit_cannot_be_admitted(office):
    office.answer()
    assert (office.sync(admit=True).step.stage, list(office.journal.labels())) == ("inspect", [])


def test_an_audit_that_passed_in_another_clone_overrules_an_admission(returned, tmp_path, rubric):
    theirs = Office(tmp_path / "theirs", rubric, [("generator", [one]) for one in candidates(4)])
    theirs.journal.take_from(returned.journal)
    theirs.finish()
    returned.sync(admit=True)
    returned.journal.take_from(theirs.journal)
    assert [(one.qualified, one.agreement) for one in returned.ledger().labels()] == [(False, None), (True, None)] * 2


def test_a_finished_batch_is_described_and_counted_without_reading_its_files(returned):
    returned.finish()
    expected = describe_batches(ledger := returned.ledger(), returned.team)
    ledger.cache.save()
    for path in returned.journal.files():
        path.write_bytes(b"")
    ledger = returned.ledger()
    ledger.record_labels()
    assert (describe_batches(ledger, returned.team), ledger.label_count()) == (expected, 4)


@pytest.mark.parametrize("content", ["", "[]", '{"version": 2, "entries": 7}'])
def test_a_damaged_cache_is_made_again(returned, content):
    expected = returned.status()
    returned.journal.folder.with_name("cache.json").write_text(content)
    assert returned.status() == expected
