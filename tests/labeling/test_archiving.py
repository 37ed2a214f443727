"""A project leaves the server only once the journal holds it, and before the audit comes."""

import random
from collections import Counter
from itertools import count

import pytest

from layoutloop.errors import UserError
from layoutloop.label_commands.snapshot import owner_of
from layoutloop.labeling import journal as journal_module
from layoutloop.labeling.journal import Journal
from layoutloop.scaffold.git import git
from tests.labeling.office import OWNER, MemoryServer, Office
from tests.labeling.team import annotation, archived, candidates, question_of, result


def test_no_earlier_project_is_on_the_server_during_an_audit_and_none_at_the_end(office):
    office.fail_a_round()
    while step := office.sync().step:
        assert list(office.server.projects().values()) == [step]
        office.answer()
    assert (office.server.projects(), archived(office.journal)) == ({}, office.server.posted)


def test_an_answer_that_comes_while_its_project_is_being_archived_is_archived_too(office, monkeypatch):
    office.answer()
    late = [annotation(1, result("unqualified"))]
    monkeypatch.setattr(
        office.server, "leave_trace", lambda *_: late and office.server.tasks[0]["annotations"].append(late.pop())
    )
    office.sync()
    assert max(len(task["annotations"]) for task in archived(office.journal)) == 2
    assert [step.stage for step in office.server.projects().values()] == ["inspect"]


@pytest.mark.parametrize("trouble", ["never quiet", "a bad disk", "refused"])
def test_a_project_that_cannot_be_archived_stays_and_keeps_the_audit_back(office, monkeypatch, trouble):
    office.answer()
    office.sync()
    office.answer()

    def meddle(*_):
        if trouble == "refused":
            raise UserError("Label Studio answered 403")
        office.server.tasks[0]["annotations"].append(annotation(2, result("qualified")))

    def record_badly(self, content, record=Journal.record_export):
        return record(self, content[1:])

    with monkeypatch.context() as patch, pytest.raises(UserError):
        if trouble == "a bad disk":
            patch.setattr(Journal, "record_export", record_badly)
        else:
            patch.setattr(office.server, "leave_trace", meddle)
        office.sync()
    assert ([step.stage for step in office.server.projects().values()], len(office.server.tasks)) == (["inspect"], 8)
    assert office.sync().step.stage == "audit"


def test_tasks_that_someone_added_stay_with_their_project_and_only_ours_go(office):
    office.server.add(1, {"data": {"picture": "theirs"}, "meta": {}})
    office.answer()
    office.finish()
    assert ([task["data"] for task in office.server.tasks], list(office.server.projects())) == (
        [{"picture": "theirs"}],
        [1],
    )


@pytest.mark.parametrize("steps_ahead", [1, 3])
def test_a_clone_that_is_behind_asks_nothing_again_until_it_has_the_others_journal(tmp_path, rubric, steps_ahead):
    ours = Office(tmp_path / "ours", rubric)
    theirs = Office(tmp_path / "theirs", rubric, server=ours.server)
    ours.sync()
    theirs.journal.take_from(ours.journal)
    for _ in range(steps_ahead):
        theirs.answer()
        theirs.sync()
    posted = len(ours.server.posted)
    with pytest.raises(UserError, match="another clone has taken"):
        ours.sync()
    ours.journal.take_from(theirs.journal)
    ours.sync()
    assert len(ours.server.posted) == posted
    assert (len(ours.finish().answers), len(ours.server.posted)) == (20, 20)


def test_a_batch_is_asked_again_if_the_clone_that_was_ahead_is_lost_or_the_workspace_is_new(tmp_path, rubric):
    lost = Office(tmp_path / "lost", rubric)
    lost.sync()
    (ours := Office(tmp_path / "ours", rubric, server=lost.server)).journal.take_from(lost.journal)
    lost.finish()
    while ours.sync(ask_again=True).step:
        ours.answer()
    new = Office(tmp_path / "new", rubric, server=lost.server)
    assert len(ours.sync().decisions) == len(new.finish().decisions) == 8


def test_another_workspace_with_the_same_layouts_leaves_our_project_alone_and_a_clone_shares_it(tmp_path, rubric):
    server = MemoryServer()

    def office_in(name):
        return Office(tmp_path / name, rubric, server=server, owner=owner_of(tmp_path / name))

    for day, name in enumerate(("ours", "theirs"), 1):
        git(tmp_path, "init", name)
        git(tmp_path / name, "commit", "--allow-empty", "--no-gpg-sign", "-m", "Start", f"--date=2026-01-0{day}")
    git(tmp_path, "clone", "ours", "clone")
    git(tmp_path / "clone", "commit", "--allow-empty", "--no-gpg-sign", "-m", "Go on")
    ours, theirs, clone = map(office_in, ("ours", "theirs", "clone"))
    assert ours.sync().place == clone.sync().place
    asked = ours.open()
    ours.answer(asked[:3])
    while theirs.sync().step:
        theirs.answer([task for task in theirs.open() if task not in asked])
    assert (server.tasks, len(ours.vetted().answered), len(theirs.sync().decisions)) == (asked, 3, 8)


def test_a_batch_that_is_open_keeps_its_name_and_its_project_under_another_owner(office, tmp_path, rubric):
    again = Office(tmp_path, rubric, server=office.server, owner="a rewritten history")
    assert (again.ledger().names, again.sync().place, len(again.server.posted)) == ([office.batch], "/projects/1/", 8)


def test_a_batch_waits_for_another_that_has_some_of_its_layouts(tmp_path, rubric):
    drawn = [("generator", [one]) for one in candidates(6, "test")]
    first = Office(tmp_path, rubric, drawn[:4], "comparison")
    second = Office(tmp_path, rubric, drawn[3:], "comparison", first.server)
    first.sync()
    assert f"waiting for the end of {first.batch}" in second.status()
    assert {step.batch for step in first.server.projects().values()} == {first.batch}
    first.finish()
    assert len(second.finish().decisions) == 3


class Killed(BaseException):
    pass


def test_200_seeded_kills_lose_and_double_nothing(tmp_path, rubric, monkeypatch):
    """Each falls just before or after a write to the journal or the server. tests/studio has real SIGKILLs."""
    rng, fuse, kills = random.Random(0), [], Counter()

    def deadly(owner, name):
        def burn(when):
            if fuse and fuse.pop():
                kills[when, name] += 1
                raise Killed

        def wrapped(*arguments, write=getattr(owner, name)):  # noqa: B008
            burn("before")
            if name == "delete":
                assert all(task in archived(office.journal) for task in office.server.export(arguments[1]))
            written = write(*arguments)
            burn("after")
            return written

        monkeypatch.setattr(owner, name, wrapped)

    deadly(journal_module, "_settle")
    for name in ("create", "add", "leave_trace", "delete"):
        deadly(MemoryServer, name)

    def sync():
        while True:
            fuse[:] = [True] + [False] * rng.randrange(9)
            try:
                return office.sync()
            except Killed:
                assert len(office.server.projects()) <= 1
            finally:
                fuse.clear()

    drawn = [("generator", [one]) for one in candidates(4)]
    for run in count():
        office = Office(tmp_path / str(run), rubric, drawn)
        while step := sync().step:
            office.answer(careless=step.revision == 1 and step.stage != "audit")
        asked = Counter(question_of(task).key for task in office.server.posted)
        assert (len(asked), set(asked.values()), office.server.projects()) == (24, {1}, {})
        assert [(one.qualified, len(one.answers)) for one in office.journal.labels()] == [(False, 6), (True, 6)] * 2
        assert (archived(office.journal), len(office.journal.files("labels.parquet"))) == (office.server.posted, 1)
        if kills.total() >= 200:
            break
    assert len(kills) == 10, kills


def test_asking_again_archives_the_lost_clones_projects_and_keeps_the_audit_blind(office, tmp_path, rubric):
    (tmp_path / "behind").mkdir()
    behind = Office(tmp_path / "behind", rubric, server=office.server)
    behind.journal.take_from(office.journal)
    office.fail_a_round()
    for _ in range(3):
        step = behind.sync(ask_again=True).step
        assert list(behind.server.projects().values()) == [step]
        behind.answer()
    assert step.stage == "audit" and any(question_of(task).step.revision == 2 for task in archived(behind.journal))


def test_a_second_round_without_reasons_keeps_those_of_the_first(office):
    first = [result("unqualified", faults=["empty"], box=(10, 50, 40, 40)), result("unqualified"), result("qualified")]
    for given in (*first, *[result("unqualified")] * 3):
        for task in office.open():
            task["annotations"].append(annotation(OWNER[question_of(task).step.stage], given))
        office.sync()
    labels = list(office.ledger().labels())
    assert len(labels) == 8 and all(one.faults[0].kind == "empty" and len(one.boxes) == 1 for one in labels)
