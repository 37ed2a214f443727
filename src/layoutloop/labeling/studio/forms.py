"""What an annotator sees of one layout."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from layoutloop.labeling.entries import Question
from layoutloop.labeling.workflow import Assignment
from layoutloop.layout.samples import Candidate
from layoutloop.render.blocks import BRIGHT, colour_of
from layoutloop.render.vector import layout_uri
from layoutloop.rubric.criteria import CRITERIA, FAULT_KINDS

FORM = Path(__file__).with_name("annotation") / "form.xml"
QUESTION_FIELD = "layoutloop"


@cache
def _wording() -> dict[str, str]:
    return YAML(typ="safe").load(FORM.with_name("criteria.yaml"))


def task_for(question: Question, item: Candidate, assignment: Assignment, separated: Sequence[str]) -> dict[str, Any]:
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
            {"value": _wording()[kind], "alias": kind, "hotkey": str(key)}
            for key, kind in enumerate(FAULT_KINDS, start=1)
            if kind in CRITERIA[layout.task]
        ],
    }
    return {"data": data, "meta": {QUESTION_FIELD: question.key}}
