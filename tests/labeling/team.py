"""Stands in for a team: scripted accounts that answer as Label Studio's editor would."""

from itertools import count

from layoutloop.labeling.entries import Question
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.pairs import CHOICES, layouts_in
from layoutloop.labeling.studio.backend import QUESTION_FIELD
from layoutloop.rubric.criteria import find_faults
from tests.builders import candidate_of, layout_of

TEAM = {"annotate": "ann@example.com", "inspect": "ins@example.com", "audit": "aud@example.com"}
COLLEAGUE = "bo@example.com"
ROSTER = {"annotators": [TEAM["annotate"]], "inspectors": [TEAM["inspect"]], "auditors": [TEAM["audit"]]}

_numbers = count(1)


def candidates(count, split="train", first=0):
    """The odd ones are sound, and the even ones leave most of the canvas blank."""
    return [
        candidate_of(f"{split}{row}", layout_of(("text", 5, 5, 90, 90 if row % 2 else 20)), split, f"{split}{row}")
        for row in range(first, first + count)
    ]


def siblings(briefs):
    """Two layouts of each brief. In turn: both are unsound, the first is sound, the second is, and both are."""
    return [
        candidate_of(
            f"train{row}#{side}",
            layout_of(("text", 4 + side, 5, 90, 90 if row >> side & 1 else 20)),
            sample_id=f"train{row}",
        )
        for row in range(briefs)
        for side in (0, 1)
    ]


def result(*verdicts, faults=(), box=None):
    chosen = {"verdict": verdicts, "faults": faults}
    entries = [
        {"from_name": name, "to_name": "layout", "type": "choices", "value": {"choices": list(choices)}}
        for name, choices in chosen.items()
        if choices
    ]
    if box:
        value = {**dict(zip(("x", "y", "width", "height"), box, strict=True)), "rectanglelabels": ["fault"]}
        entries.append({"from_name": "where", "to_name": "layout", "type": "rectanglelabels", "value": value})
    return entries


def annotation(account, results, **changes):
    """As an export has it."""
    when = "2026-01-01T10:00:00.000001Z"
    fields = {"id": next(_numbers), "created_at": when, "updated_at": when, "was_cancelled": False, "lead_time": 2.5}
    return {**fields, "completed_by": account, "updated_by": account, "result": results, **changes}


def draft(account, results, when="2026-01-01T10:30:00Z"):
    name = f"Ann Lee, PhD someone@example.com, {account}"
    return {"id": next(_numbers), "created_at": when, "updated_at": when, "created_username": name, "result": results}


def question_of(task):
    return Question.parse(task["meta"][QUESTION_FIELD])


def archived(journal):
    """The tasks of all removed projects, as another process would find them."""
    ledger = Ledger(journal)
    files = [archive.file for batch in ledger.names for archive in ledger.history(batch).archives]
    return [task for file in files for task in journal.export(file)]


class Judge:
    """Knows the rubric's answer to each task."""

    def __init__(self, journal, rubric):
        self.openings = Ledger(journal).openings
        self.items = {name: journal.items(opening.files) for name, opening in self.openings.items()}
        self.rubric, self.by_token = rubric, {}

    def shown(self, task):
        step = (question := question_of(task)).step
        if step not in self.by_token:
            self.by_token[step] = {step.token(item): item for item in self.openings[step.batch].items}
        return [self.items[step.batch][name] for name in layouts_in(self.by_token[step][question.token])]

    def item(self, task):
        return self.shown(task)[0]

    def result(self, task, careless=False):
        found = [{fault.kind for fault in find_faults(one.layout, self.rubric)} for one in self.shown(task)]
        if len(found) == 2:
            sound = tuple(careless or not kinds for kinds in found)
            return result(next(choice for choice, sides in CHOICES.items() if sides == sound))
        return result("unqualified", faults=sorted(found[0])) if found[0] and not careless else result("qualified")
