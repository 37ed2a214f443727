"""Which responses count. Label Studio has no roles and checks no answer, so all of that happens here."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from layoutloop.labeling.entries import Question, Refusal, Response, Step
from layoutloop.labeling.pairs import CHOICES
from layoutloop.labeling.workflow import ANNOTATE, INSPECT, ONLOOKER, Assignment, Part
from layoutloop.layout.samples import QUALIFIED, UNQUALIFIED
from layoutloop.rubric.table import BUILT_IN


@dataclass(frozen=True)
class Vetted:
    """Each item of the step is either `answered` or `due`.

    `answered` has each person's last sound response, the latest first. `refused` has a due item's latest flawed one.
    """

    answered: dict[str, list[Response]]
    due: dict[str, Question]
    refused: dict[str, tuple[Response, str]]
    refusals: tuple[Refusal, ...]
    parts: tuple[Part, ...]

    @property
    def counted(self) -> dict[str, Response]:
        return {item: responses[0] for item, responses in self.answered.items()}


def vet(
    step: Step,
    assignment: Assignment,
    responses: Iterable[Response],
    separate_roles: bool,
    own_faults: Collection[str],
    of_pairs: bool,
) -> Vetted:
    """`own_faults` are those that the form offered beside the built-in ones."""
    verdicts, faults = (set(CHOICES), set()) if of_pairs else ({QUALIFIED, UNQUALIFIED}, {*BUILT_IN, *own_faults})
    shows_verdicts = step.stage == INSPECT or (step.stage == ANNOTATE and step.revision > 1)
    by_token = defaultdict(list)
    for response in sorted({one.id: one for one in sorted(responses, key=_age)}.values(), key=_age):
        by_token[response.question.token].append(response)
    answered, due, refusals, parts = {}, {}, [], []
    refused: dict[str, tuple[Response, str]] = {}
    for item in assignment.items:
        given = by_token[token := step.token(item)]
        barred = {one.person for one in given if separate_roles and (item, one.person) in assignment.involved}
        # Whoever may not answer is right to skip, which leaves the task for the others.
        given = [one for one in given if not (one.skipped and one.person in barred)]
        judged = [(one, _flaw(one, one.person in barred, verdicts, faults)) for one in given]
        flawed = [(one, flaw) for one, flaw in judged if flaw]
        sound = sorted({one.person: one for one, flaw in judged if not flaw}.values(), key=_age, reverse=True)
        if sound:
            answered[item] = sound
        else:
            due[item] = Question(step, token, max((one.question.attempt for one in given), default=0) + 1)
            refused |= {item: flawed[-1]} if flawed else {}
        refusals += [Refusal(item, one.person, flaw) for one, flaw in flawed]
        roles = {(one.person, step.stage) for one in sound[1:]}
        for one, flaw in flawed:
            roles |= {(one.person, step.stage)} if flaw == "contradictory" else set()
            roles |= {(one.person, ONLOOKER)} if shows_verdicts else set()
            roles |= {(one.editor, ONLOOKER)} if one.editor != one.person else set()
        parts += [Part(item, person, role, step.revision, step.stage) for person, role in sorted(roles)]
    return Vetted(answered, due, refused, tuple(refusals), tuple(parts))


def _age(response: Response) -> tuple[object, ...]:
    return response.edited, response.deleted, response.rostered, len(response.id), response.id


def _flaw(response: Response, had_another_role: bool, verdicts: set[str], faults: set[str]) -> str | None:
    """A fault or a box alone means unqualified. Under Qualified the form hides a box, but cannot take it back."""
    given = set(response.verdicts)
    flaws = {
        "deleted": response.deleted,
        "wrong role": not response.rostered,
        "had another role on the item": had_another_role,
        "edited by someone else": response.editor != response.person,
        "skipped": response.skipped,
        "unknown choice": given - verdicts or set(response.faults) - faults,
        "empty": not (given or response.faults or (faults and response.boxes)),
        "contradictory": len(given) > 1 or (QUALIFIED in given and response.faults),
    }
    return next((flaw for flaw, found in flaws.items() if found), None)
