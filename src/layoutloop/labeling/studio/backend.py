"""What a sync exchanges with Label Studio, and the files in which a team without its API carries that to and fro."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from layoutloop.errors import UserError
from layoutloop.labeling.entries import Question, Response, Step
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json, write_text

QUESTION_FIELD = "layoutloop"  # of a task's `meta`

_NO_ID = -1  # a server numbers a task when it imports it


class PassingFault(UserError):
    """Trying again may help. The request may have taken effect all the same."""


@dataclass(frozen=True)
class Project:
    """`form` is Label Studio's labelling config, `whose` says who is to work in it, and `guidelines` is HTML."""

    form: str
    whose: str
    guidelines: str


@dataclass(frozen=True)
class Task:
    id: int
    question: Question
    responses: tuple[Response, ...]


@dataclass(frozen=True)
class StepTasks:
    """A step's tasks, oldest first. `place` is where people find them, or None if there is no such place yet."""

    place: str | None
    tasks: list[Task]


@dataclass(frozen=True)
class FileBackend:
    """A folder for each step, with the form and numbered files of tasks to import. Responses come as exports."""

    workspace: Path

    def read(self, step: Step, people: Mapping[int, str]) -> StepTasks:
        metas = (task["meta"] for path in self._files(step) for task in read_json(path))
        questions = filter(None, (Question.parse(meta[QUESTION_FIELD]) for meta in metas))
        found = [Task(_NO_ID, question, ()) for question in questions]
        return StepTasks(self._place(step) if found else None, found)

    def post(self, step: Step, project: Project, tasks: Iterable[dict[str, Any]]) -> str:
        folder = self.workspace / self._place(step)
        if new := list(tasks):
            number = max((int(path.stem.removeprefix("tasks-")) for path in self._files(step)), default=0) + 1
            write_text(folder / "form.xml", project.form)
            write_text(folder / "instructions.html", project.guidelines)
            write_json(folder / f"tasks-{number:03d}.json", new)
        return self._place(step)

    def withdraw(self, tasks: Iterable[int]) -> None:
        """A file may have been imported already, so it stays as it is."""

    def people(self) -> dict[int, str]:
        return {}

    def _place(self, step: Step) -> str:
        return (paths.TASK_FILES / step.title.replace(" ", "-")).as_posix()

    def _files(self, step: Step) -> list[Path]:
        return sorted((self.workspace / self._place(step)).glob("tasks-[0-9][0-9][0-9].json"))
