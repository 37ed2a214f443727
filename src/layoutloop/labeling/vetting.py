"""Which responses count. Label Studio has no roles and checks no answer, so all of that happens here."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from layoutloop.labeling.entries import Question, Refusal, Response, Step
from layoutloop.labeling.workflow import INSPECT, ONLOOKER, Assignment, Part
from layoutloop.rubric.table import BUILT_IN

QUALIFIED, UNQUALIFIED = "qualified", "unqualified"


@dataclass(frozen=True)
class Vetted:
    """Each item of the step is either `counted` or `due`."""

    counted: dict[str, Response]
    due: dict[str, Question]
    refusals: tuple[Refusal, ...]
    parts: tuple[Part, ...]


def vet(
    step: Step,
    assignment: Assignment,
    responses: Iterable[Response],
    separate_roles: bool,
    own_faults: Collection[str] = (),
) -> Vetted:
    """`own_faults` are those that the form offered beside the built-in ones."""
    in_order = sorted(responses, key=lambda one: (one.edited, one.deleted, one.rostered, one.id))
    by_token = defaultdict(list)
    for response in {one.id: one for one in in_order}.values():
        by_token[response.question.token].append(response)
    counted, due, refusals, parts = {}, {}, [], []
    for item in assignment.items:
        given = by_token[token := step.token(item)]
        barred = {one.person for one in given if separate_roles and (item, one.person) in assignment.involved}
        # Whoever may not answer is right to skip, which leaves the task for the others.
        given = [one for one in given if not (one.skipped and one.person in barred)]
        sound, flawed = _sorted_out(given, barred, own_faults)
        if sound:
            counted[item] = sound[-1]
        else:
            due[item] = Question(step, token, max((one.question.attempt for one in given), default=0) + 1)
        refusals += [Refusal(item, one.person, flaw) for one, flaw in flawed]
        roles = {(one.person, step.stage) for one in sound[:-1]}
        for one, flaw in flawed:
            roles |= {(one.person, step.stage)} if flaw == "contradictory" else set()
            roles |= {(one.person, ONLOOKER)} if step.stage == INSPECT else set()
            roles |= {(one.editor, ONLOOKER)} if one.editor != one.person else set()
        parts += [Part(item, person, role, step.revision, step.stage) for person, role in sorted(roles)]
    return Vetted(counted, due, tuple(refusals), tuple(parts))


def _sorted_out(
    given: list[Response], barred: set[str], own_faults: Collection[str]
) -> tuple[list[Response], list[tuple[Response, str]]]:
    """One item's sound responses, which agree, and the others with their flaws. A contradiction starts it anew."""
    sound: list[Response] = []
    flawed = []
    for attempt in sorted({one.question.attempt for one in given}):
        judged = [
            (one, _flaw(one, one.person in barred, own_faults)) for one in given if one.question.attempt == attempt
        ]
        sound += [one for one, flaw in judged if flaw is None]
        flawed += [(one, flaw) for one, flaw in judged if flaw]
        if len({one.verdicts for one in sound}) > 1:
            flawed, sound = flawed + [(one, "contradictory") for one in sound], []
    return sound, flawed


def _flaw(response: Response, had_another_role: bool, own_faults: Collection[str]) -> str | None:
    verdicts = set(response.verdicts)
    flaws = {
        "deleted": response.deleted,
        "wrong role": not response.rostered,
        "had another role on the item": had_another_role,
        "edited by someone else": response.editor != response.person,
        "skipped": response.skipped,
        "unknown choice": verdicts - {QUALIFIED, UNQUALIFIED} or set(response.faults) - {*BUILT_IN, *own_faults},
        "empty": not verdicts,
        "contradictory": len(verdicts) > 1 or (QUALIFIED in verdicts and (response.faults or response.boxes)),
    }
    return next((flaw for flaw, found in flaws.items() if found), None)
