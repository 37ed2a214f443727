"""Reads Label Studio's tasks with their annotations, as its API and its JSON export give them."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, BaseModel, FiniteFloat, ValidationError

from layoutloop.errors import UserError, explain
from layoutloop.labeling.entries import Question, Response
from layoutloop.labeling.studio.backend import QUESTION_FIELD, Task
from layoutloop.layout.text_files import json_items

_UNREADABLE = "?"
# A new annotation's two times are microseconds apart, and nobody goes back to one as fast as this.
_AT_ONCE = timedelta(seconds=0.2)


class _Account(BaseModel):
    id: int
    email: str | None = None


class _Annotation(BaseModel):
    id: int
    created_at: AwareDatetime
    updated_at: AwareDatetime
    completed_by: int | _Account | None
    updated_by: int | _Account | None
    was_cancelled: bool
    lead_time: FiniteFloat | None = None
    result: Any = None


class _Draft(BaseModel):
    id: int
    created_at: AwareDatetime
    updated_at: AwareDatetime
    created_username: str = ""  # ends in ", " and the account's number
    result: Any = None


class _Task(BaseModel):
    id: int
    meta: Any = None
    annotations: list[_Annotation]
    drafts: list[_Draft] = []


class _Value(BaseModel):
    choices: list[str] = []
    x: FiniteFloat = 0
    y: FiniteFloat = 0
    width: FiniteFloat = 0
    height: FiniteFloat = 0


class _Result(BaseModel):
    from_name: str = ""
    value: _Value = _Value()


# All that is read of a task and of what it holds. Asking only for these leaves the pictures on the server.
FIELDS = ",".join(["meta", "annotations", "draft_exists", *_Annotation.model_fields, "email"])


def question_in(task: Mapping[str, Any]) -> Question | None:
    return Question.parse(meta.get(QUESTION_FIELD)) if isinstance(meta := task.get("meta"), dict) else None


def read_task(content: Any, people: Mapping[int, str]) -> Task | None:
    """None if the task is not one of ours. `people` has the name of each account's number."""
    task = _Task.model_validate(content)
    if (question := question_in(content)) is None:
        return None
    responses = [_response(question, task.id, one, people) for one in task.annotations]
    by_author = {str(_number(one.completed_by)): one for one in task.annotations}
    for draft in task.drafts:
        if earlier := by_author.get(draft.created_username.rpartition(", ")[2]):
            changed = _response(question, task.id, earlier.model_copy(update=dict(draft)), people)
            responses.append(replace(changed, draft=True))
    return Task(task.id, question, tuple(responses))


def read_export(path: Path, people: Mapping[int, str]) -> list[Task]:
    tasks = []
    for number, (_, content) in enumerate(json_items(path), start=1):
        try:
            tasks.append(read_task(content, people))
        except ValidationError as error:
            raise UserError(
                f"{path}, task {number}: {explain(error)}. Export the project as JSON: other formats, JSON-MIN too, "
                "do not say who edited an answer"
            ) from error
    if tasks and not any(tasks):
        raise UserError(f"{path} has no task that layoutloop made; export a project of `layoutloop labels sync`")
    return list(filter(None, tasks))


def _response(question: Question, task: int, annotation: _Annotation, people: Mapping[int, str]) -> Response:
    results = [_result(entry) for entry in annotation.result] if isinstance(annotation.result, list) else []

    def choices(field: str) -> tuple[str, ...]:
        return tuple(sorted({choice for one in results if one.from_name == field for choice in one.value.choices}))

    author, editor = annotation.completed_by, annotation.updated_by
    boxes = [one.value for one in results if one.from_name == "where"]
    # Label Studio still flags a skip that was answered later, and flags an answer that was left again by Skip.
    is_revisited = annotation.updated_at - annotation.created_at > _AT_ONCE
    return Response(
        question=question,
        task=task,
        id=f"{annotation.id}/{annotation.created_at.timestamp()}",
        edited=annotation.updated_at,
        person=_person(author, people),
        editor=_person(author if _number(editor) in (None, _number(author)) else editor, people),
        skipped=annotation.was_cancelled and not (is_revisited and results),
        verdicts=choices("verdict"),
        faults=choices("faults"),
        boxes=tuple((b.x / 100, b.y / 100, (b.x + b.width) / 100, (b.y + b.height) / 100) for b in boxes),
        seconds=annotation.lead_time,
    )


def _result(entry: Any) -> _Result:
    """The server stores whatever it is sent. What cannot be read is an unknown choice, which is asked again."""
    try:
        return _Result.model_validate(entry)
    except ValidationError:
        return _Result(from_name="verdict", value=_Value(choices=[_UNREADABLE]))


def _number(account: int | _Account | None) -> int | None:
    return account.id if isinstance(account, _Account) else account


def _person(account: int | _Account | None, people: Mapping[int, str]) -> str:
    if (number := _number(account)) is None:
        return "a deleted account"
    return people.get(number) or ((isinstance(account, _Account) and account.email) or str(number)).lower()
