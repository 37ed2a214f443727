"""Which responses count. Label Studio has no roles and checks no answer, so all of that happens here."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from layoutloop.labeling.entries import Question, Refusal, Response, Step
from layoutloop.labeling.pairs import CHOICES
from layoutloop.labeling.workflow import ANNOTATE, INSPECT, ONLOOKER, Assignment, Part
from layoutloop.layout.samples import QUALIFIED, UNQUALIFIED
from layoutloop.params.labels import PeopleParams
from layoutloop.rubric.table import BUILT_IN

_DRAFT, _CONTRADICTORY = "changed in a draft", "contradictory"


@dataclass(frozen=True)
class Vetted:
    """Each item of the step is either `answered` or `due`.

    `answered` has each person's last sound response, the latest first. `refused` has a due item's latest flawed one,
    and `awaited` the people who may answer its question.
    """

    answered: dict[str, list[Response]]
    due: dict[str, Question]
    awaited: dict[str, list[str]]
    refused: dict[str, tuple[Response, str]]
    refusals: tuple[Refusal, ...]
    parts: tuple[Part, ...]


def vet(
    step: Step,
    assignment: Assignment,
    responses: Iterable[Response],
    people: PeopleParams,
    own_faults: Collection[str],
    of_pairs: bool,
) -> Vetted:
    """`own_faults` are those that the form offered beside the built-in ones."""
    verdicts, faults = (set(CHOICES), set()) if of_pairs else ({QUALIFIED, UNQUALIFIED}, {*BUILT_IN, *own_faults})
    shows_verdicts = step.stage == INSPECT or (step.stage == ANNOTATE and step.revision > 1)
    by_token = defaultdict(list)
    for response in sorted({one.id: one for one in sorted(responses, key=_age)}.values(), key=_age):
        by_token[response.question.token].append(response)
    answered, due, awaited, refusals, parts = {}, {}, {}, [], []
    refused: dict[str, tuple[Response, str]] = {}
    for item in assignment.items:
        seen, roster = by_token[token := step.token(item)], people.roster(step.stage)
        given, drafts = [one for one in seen if not one.draft], [one for one in seen if one.draft and not one.deleted]
        named = {*roster, *(one.person for one in given)}
        barred = {person for person in named if people.separate_roles and (item, person) in assignment.involved}
        # Whoever may not answer is right to skip.
        meant = (one for one in given if not (one.skipped and one.person in barred))
        judged = [(one, _flaw(one, drafts, one.person in barred, verdicts, faults)) for one in meant]
        flawed = [(one, flaw) for one, flaw in judged if flaw]
        sound = sorted({one.person: one for one, flaw in judged if not flaw}.values(), key=_age, reverse=True)
        if sound:
            answered[item] = sound
        else:
            attempt, awaited[item] = _open_attempt(given, [person for person in roster if person not in barred])
            due[item] = Question(step, token, attempt)
            refused |= {item: flawed[-1]} if flawed else {}
        refusals += [Refusal(item, one.person, flaw) for one, flaw in flawed]
        roles = {(one.person, step.stage) for one in sound[1:]}
        for one, flaw in flawed:
            roles |= {(one.person, step.stage)} if flaw in (_CONTRADICTORY, _DRAFT) else set()
            roles |= {(one.person, ONLOOKER)} if shows_verdicts else set()
            roles |= {(one.editor, ONLOOKER)} if one.editor != one.person else set()
        parts += [Part(item, person, role, step.revision, step.stage) for person, role in sorted(roles)]
    return Vetted(answered, due, awaited, refused, tuple(refusals), tuple(parts))


def _open_attempt(given: Sequence[Response], able: list[str]) -> tuple[int, list[str]]:
    """And whom it waits for. Label Studio passes a skipped task on, so a second one would be answered as well."""
    standing = [one for one in given if not one.deleted]
    attempt = max((one.question.attempt for one in standing), default=1)
    latest = [one for one in standing if one.question.attempt == attempt]
    others = [person for person in able if all(one.person != person for one in latest)]
    is_open = all(one.skipped for one in latest) and (others or not able)
    return (attempt, others) if is_open else (attempt + 1, able)


def _age(one: Response) -> tuple[object, ...]:
    return one.edited, one.deleted, not one.skipped, one.rostered, len(one.id), one.id


def _content(response: Response) -> tuple[object, ...]:
    return response.verdicts, response.faults, response.boxes


def _flaw(
    response: Response, drafts: Sequence[Response], had_another_role: bool, verdicts: set[str], faults: set[str]
) -> str | None:
    """A fault or a box alone means unqualified. Under Qualified the form hides a box, but cannot take it back."""
    given = set(response.verdicts)
    later = (one for one in drafts if one.person == response.person and one.edited > response.edited)
    flaws = {
        "deleted": response.deleted,
        "wrong role": not response.rostered,
        "had another role on the item": had_another_role,
        "edited by someone else": response.editor != response.person,
        "skipped": response.skipped,
        "unknown choice": given - verdicts or set(response.faults) - faults,
        "empty": not (given or response.faults or (faults and response.boxes)),
        _CONTRADICTORY: len(given) > 1 or (QUALIFIED in given and response.faults),
        # It may be a correction or a stray key, and only a person can tell.
        _DRAFT: any(_content(one) != _content(response) for one in later),
    }
    return next((flaw for flaw, found in flaws.items() if found), None)
