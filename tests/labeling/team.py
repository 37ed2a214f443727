"""Stands in for a team: scripted accounts that answer as Label Studio's editor would."""

from itertools import count

from layoutloop.labeling.entries import Question
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.studio.forms import QUESTION_FIELD
from layoutloop.rubric.criteria import find_faults
from tests.builders import candidate_of, layout_of

TEAM = {"annotate": "ann@example.com", "inspect": "ins@example.com", "audit": "aud@example.com"}
ROSTER = {"annotators": [TEAM["annotate"]], "inspectors": [TEAM["inspect"]], "auditors": [TEAM["audit"]]}

_numbers = count(1)


def candidates(count, split="train", first=0):
    """The odd ones are sound, and the even ones leave most of the canvas blank."""
    return [
        candidate_of(f"{split}{row}", layout_of(("text", 5, 5, 90, 90 if row % 2 else 20)), split, f"{split}{row}")
        for row in range(first, first + count)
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


def question_of(task):
    return Question.parse(task["meta"][QUESTION_FIELD])


class Judge:
    """Knows the rubric's answer to each task."""

    def __init__(self, journal, rubric):
        self.items = {name: journal.items(opening.files) for name, opening in Ledger(journal).openings.items()}
        self.rubric, self.by_token = rubric, {}

    def item(self, task):
        step = (question := question_of(task)).step
        if step not in self.by_token:
            self.by_token[step] = {step.token(name): item for name, item in self.items[step.batch].items()}
        return self.by_token[step][question.token]

    def result(self, task, careless=False):
        kinds = {fault.kind for fault in find_faults(self.item(task).layout, self.rubric)}
        return result("unqualified", faults=sorted(kinds)) if kinds and not careless else result("qualified")
