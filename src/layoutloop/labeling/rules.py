"""Stands in for people: labellers who apply the rubric, and slip at set rates."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from layoutloop.labeling.final_labels import verdict_labels
from layoutloop.labeling.workflow import ANNOTATE, INSPECT, Assignment, Audit, by_vote, replay
from layoutloop.layout.samples import Answer, Candidate, Fault, Label
from layoutloop.params.labels import RubricParams, RuleLabellerParams, WorkflowParams
from layoutloop.rubric.criteria import find_faults


def label_by_rules(
    name: str,
    candidates: Sequence[Candidate],
    rubric: RubricParams,
    workflow: WorkflowParams,
    slips: RuleLabellerParams,
    rng: np.random.Generator,
) -> tuple[list[Label], list[Audit]]:
    """Takes one batch through the workflow. Unless an audit accepts it, it yields labels only if it is admitted."""
    faults = {candidate.id: find_faults(candidate.layout, rubric) for candidate in candidates}
    answers: list[Answer] = []
    while True:
        audits, waiting, decisions = replay(name, list(faults), answers, workflow)
        if waiting is None:
            break
        answers += _answer(waiting, faults, slips, rng)
    if slips.admit and not decisions:
        decisions = by_vote(answers)
    layouts = {candidate.id: candidate for candidate in candidates}
    return list(verdict_labels(name, layouts, decisions, "rules")), audits


def failed_batches(audits: Sequence[Mapping[str, Any]]) -> list[str]:
    """From the rows of an audit report: the batches that yield no labels."""
    used = {row["batch"] for row in audits if row["accepted"] or row.get("admitted")}
    return sorted({row["batch"] for row in audits} - used)


def _answer(
    assignment: Assignment, faults: Mapping[str, tuple[Fault, ...]], slips: RuleLabellerParams, rng: np.random.Generator
) -> list[Answer]:
    """An annotator's or auditor's slip is the wrong verdict. An inspector's slip waves the annotator's through."""
    stage = assignment.stage
    rate = {ANNOTATE: slips.annotator_error, INSPECT: slips.inspector_miss}.get(stage, slips.auditor_error)
    answers = []
    for item, slipped in zip(assignment.items, rng.random(len(assignment.items)) < rate, strict=True):
        qualified = not faults[item]
        if slipped:
            qualified = assignment.earlier[item].qualified if stage == INSPECT else not qualified
        found = () if qualified else faults[item]
        answers.append(Answer(item, f"rules:{stage}", stage, assignment.revision, qualified, found))
    return answers
