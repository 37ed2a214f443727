"""What an annotator sees of one layout."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from layoutloop.labeling.entries import Question
from layoutloop.labeling.workflow import Assignment
from layoutloop.layout.samples import Candidate
from layoutloop.params.labels import RubricParams
from layoutloop.render.blocks import BRIGHT, colour_of
from layoutloop.render.vector import layout_uri
from layoutloop.rubric.table import criteria, in_key_order

FORM = Path(__file__).with_name("annotation") / "form.xml"
QUESTION_FIELD = "layoutloop"


def task_for(
    question: Question, item: Candidate, assignment: Assignment, separated: Sequence[str], rubric: RubricParams
) -> dict[str, Any]:
    """Only an inspector's task has an earlier verdict. It is told, not filled in, so that no one key waves it through.

    Nothing names the model or the brief. `separated` are those who may have but one role on an item.
    """
    layout, notes, flagged = item.layout, [], set[int]()
    if earlier := assignment.earlier.get(item.id):
        kinds = ", ".join(fault.kind.replace("_", " ") for fault in earlier.faults)
        notes.append(f"The annotator said: {'qualified' if earlier.qualified else 'unqualified'}")
        notes[-1] += f" ({kinds})." if kinds else "."
        flagged = {element for fault in earlier.faults for element in fault.elements}
    if barred := [person for person in separated if (item.id, person) in assignment.involved]:
        notes.append(f"Not for {', '.join(barred)}, who had another role on it: skip it.")
    data = {
        "picture": layout_uri(layout, flagged),
        "note": " ".join(notes),
        "legend": ", ".join(f"{label}: {colour_of(label, BRIGHT)}" for label in sorted(set(layout.labels))),
        "criteria": [
            # Label Studio would take `$49` for a variable, so an invisible joiner follows each `$`.
            {"value": f"{one.title}: {one.wording}".replace("$", "$\u2060"), "alias": one.name, "hotkey": one.key}
            for one in in_key_order(criteria(rubric, layout.task))
        ],
    }
    return {"data": data, "meta": {QUESTION_FIELD: question.key}}
