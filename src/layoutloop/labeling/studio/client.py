"""A Label Studio server as a backend. Pictures travel inside the tasks, so it shares no disk with the pipeline."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from layoutloop.errors import UserError
from layoutloop.labeling.entries import Step
from layoutloop.labeling.studio.backend import FileBackend, PassingFault, Project, StepTasks
from layoutloop.labeling.studio.responses import FIELDS, question_in, read_task
from layoutloop.store import paths
from layoutloop.store.atomic import read_json

URL_VARIABLE, TOKEN_VARIABLE = "LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"

_TASKS_AN_IMPORT, _ROWS_A_PAGE, _PICTURES_A_PAGE = 250, 500, 100
_PATIENCE = 300  # seconds
_COLOURS = {"annotate": "#3C6EF0", "inspect": "#F58C28", "audit": "#9664DC"}
# The keys of a task's data that hold what we drew.
_PICTURES = ("picture", "poster", "left", "right")
_SHOWN_COLUMNS = ("inner_id", "total_annotations", "picture", "left", "right", "whose")
_TAB = "Tasks"
_TRACE = "layoutloop archived "


@dataclass(frozen=True)
class Access:
    url: str
    token: str = field(repr=False)

    @classmethod
    def find(cls, workspace: Path) -> "Access":
        """Both from the environment or both from `labels serve`, so that no token goes to another's server."""
        url, token = (os.environ.get(name, "").strip() for name in (URL_VARIABLE, TOKEN_VARIABLE))
        if not url and not token and (workspace / paths.STUDIO_SECRETS).exists():
            secrets = read_json(workspace / paths.STUDIO_SECRETS)
            return cls(secrets["url"], secrets["token"])
        if not url or not token:
            raise UserError(
                f"no Label Studio is set up; set both {URL_VARIABLE} and {TOKEN_VARIABLE}, or leave both unset and "
                "start one with `layoutloop labels serve`"
            )
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or "@" in parts.netloc or parts.query or not parts.netloc:
            raise UserError(f"{URL_VARIABLE} must look like https://HOST, with no password or query in it")
        if not (token.isascii() and token.isprintable()) or " " in token:
            raise UserError(f"{TOKEN_VARIABLE} must be the token alone, as Account & Settings shows it")
        return cls(url.rstrip("/"), token)


@contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status_code != 404:  # another clone's sync came first
            raise


class ServerBackend:
    def __init__(self, access: Access) -> None:
        self.url = access.url
        with self._calling():
            # A proxy would be sent the token for this machine's own server in the clear.
            is_remote = httpx.URL(access.url).host not in ("127.0.0.1", "::1", "localhost")
            connection = httpx.Client(trust_env=is_remote, timeout=_PATIENCE)
            # The SDK's own retries would send an import three times after a gateway's time-out.
            self.client = LabelStudio(
                base_url=f"{access.url}/",
                api_key=access.token,
                max_retries=0,
                timeout=_PATIENCE,
                httpx_client=connection,
            )

    def people(self) -> dict[int, str]:
        """The e-mail address of each account."""
        return self._accounts

    def projects(self) -> dict[int, Step]:
        return {one.id: step for one, step in self._listed()}

    def read(self, step: Step, people: Mapping[int, str]) -> StepTasks:
        projects = [project for project, one in self.projects().items() if one == step]
        rows = (row for project in projects for row in self._tasks(project, _ROWS_A_PAGE, include=FIELDS))
        with self._calling():
            tasks = [read_task(row, people) for row in rows]
        ours = [task for task in tasks if task and task.question.step == step]
        return StepTasks(self._link(projects[0]) if projects else None, sorted(ours, key=lambda task: task.id))

    def post(self, step: Step, project: Project, tasks: Iterable[dict[str, Any]]) -> str:
        """Makes the step's project or brings it up to date, adds the tasks, and returns the place."""
        number, waiting = self._prepared(step, project), iter(tasks)
        # On SQLite an import takes the ids of deleted tasks again, so an answer from a tab that was left open
        # would land on another layout. A single task gets an id that was never used, and an import goes on from there.
        if first := next(waiting, None):
            self._request("POST", "api/tasks/", json=first | {"project": number})
        while chunk := list(islice(waiting, _TASKS_AN_IMPORT)):
            with self._calling():
                self._import(number, chunk)
        self._tidy_table(number)
        return self._link(number)

    def withdraw(self, tasks: Iterable[int]) -> None:
        for task in tasks:
            with self._calling(), _unless_gone():
                self.client.tasks.delete(str(task))

    def export(self, project: int) -> list[dict[str, Any]]:
        """All but the pictures that we drew. Label Studio's own export would leave every verdict on its disk."""
        tasks = []
        for task in self._tasks(project, _PICTURES_A_PAGE):
            for entry in (*task["annotations"], *task["drafts"], *task["predictions"]):
                entry.pop("created_ago", None)
            if question_in(task):
                task["data"] = {key: value for key, value in task["data"].items() if key not in _PICTURES}
            tasks.append(task)
        return sorted(tasks, key=lambda task: task["id"])

    def leave_trace(self, step: Step, project: int) -> None:
        """Tells other clones that it is archived, not lost, by a named label, which outlives it unseen."""
        trace = {"title": f"{_TRACE}{project}", "value": step.title, "project": project, "from_name": "verdict"}
        self._request("POST", "api/labels/", json=[trace])

    def traces(self, batch: str) -> dict[int, Step]:
        found = {}
        for page in count(1):
            listed = self._request("GET", "api/labels/", params={"page": page})
            for one in listed["results"]:
                project, step = one["title"].removeprefix(_TRACE), Step.parse(str(one["value"]))
                if project.isdecimal() and step and step.batch == batch:
                    found[int(project)] = step
            if not listed["next"]:
                break
        return found

    def delete(self, project: int) -> None:
        with self._calling(), _unless_gone():
            self.client.projects.delete(project)

    def _tasks(self, project: int, page_size: int, **options: str) -> Iterator[dict[str, Any]]:
        asked = {"project": project, "page_size": page_size, "fields": "all", **options}
        received = 0  # a server may cap the size of a page
        for page in count(1):
            listed = self._request("GET", "api/tasks/", params=asked | {"page": page})
            for task in listed["tasks"]:
                if task["draft_exists"]:  # the list has only those of the account that asks
                    task["drafts"] = self._request("GET", f"api/tasks/{task['id']}/drafts")
                yield task
            if (received := received + len(listed["tasks"])) >= listed["total"] or not listed["tasks"]:
                break

    def _request(self, method: str, path: str, **options: Any) -> Any:
        """For what the SDK has no method for, or would read into a model that drops fields."""
        with self._calling():
            reply = self.client._client_wrapper.httpx_client.request(path, method=method, **options)
            if not reply.is_success:
                raise ApiError(status_code=reply.status_code)
            return reply.json()

    def _import(self, project: int, tasks: list[Any]) -> None:
        try:
            self.client.projects.import_tasks(project, request=tasks)
        except ApiError as error:
            if error.status_code != 413 or len(tasks) == 1:  # a gateway may limit the size of a request
                raise
            self._import(project, tasks[: len(tasks) // 2])
            self._import(project, tasks[len(tasks) // 2 :])

    @cached_property
    def _accounts(self) -> dict[int, str]:
        with self._calling():
            return {user.id: user.email.lower() for user in self.client.users.list() if user.id and user.email}

    def _listed(self) -> list[tuple[Any, Step]]:
        """Two clones may each have made a step's project. Its description's last line finds one that was renamed."""
        with self._calling():
            listed: Any = self.client.projects.list(include="id,title,description,expert_instruction", page_size=100)
            projects = sorted(islice(listed, listed.response.count), key=lambda one: one.id)
        names = ((one, (one.description or "").rpartition("\n")[2].strip(), one.title or "") for one in projects)
        return [(one, step) for one, last_line, title in names if (step := Step.parse(last_line) or Step.parse(title))]

    def _prepared(self, step: Step, project: Project) -> int:
        """The roster and the guidelines may change while it is open. Its form stays, since answers depend on it."""
        description = f"{project.whose} Open it, and press Label All Tasks.\n{step.title}"
        found = next((one for one, its_step in self._listed() if its_step == step), None)
        with self._calling():
            if found is None:
                found = self.client.projects.create(
                    title=step.title,
                    description=description,
                    expert_instruction=project.guidelines,
                    color=_COLOURS[step.stage],
                    label_config=project.form,
                    enable_empty_annotation=False,
                    skip_queue="REQUEUE_FOR_OTHERS",
                )
            elif (found.description, found.expert_instruction) != (description, project.guidelines):
                self.client.projects.update(found.id, description=description, expert_instruction=project.guidelines)
        assert found.id is not None
        return found.id

    def _tidy_table(self, project: int) -> None:
        """Otherwise the project opens on a table of its tasks' raw data, and of the answers so far."""
        views = self._request("GET", "api/dm/views/", params={"project": project})
        if not any(view["data"].get("title") == _TAB for view in views if view["data"]):
            columns = self._request("GET", "api/dm/columns/", params={"project": project})["columns"]
            hidden = [
                f"tasks:{'data.' if one.get('parent') else ''}{one['id']}"
                for one in columns
                if one["id"] not in _SHOWN_COLUMNS and "children" not in one
            ]
            data = {"title": _TAB, "type": "list", "hiddenColumns": {"explore": hidden, "labeling": hidden}}
            # Someone may have opened the project already, which makes a first tab.
            method, path = ("PATCH", f"{views[0]['id']}/") if views else ("POST", "")
            self._request(method, f"api/dm/views/{path}", json={"project": project, "data": data})

    def _link(self, project: int) -> str:
        """A stock server gives everyone who goes straight to the form the same task. Its button does not."""
        return f"{self.url}/projects/{project}/data{'?labeling=1' if self._always_locks else ''}"

    @cached_property
    def _always_locks(self) -> bool:
        """As the server of `labels serve` does."""
        with self._calling():
            return (
                self.client._client_wrapper.httpx_client.request("layoutloop/locks/", method="GET").status_code == 204
            )

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """An ApiError holds the session's cookie, so it is never shown, nor kept as a cause."""
        try:
            yield
            return
        except ApiError as error:
            status = error.status_code or 0
            cure = "try again; nothing is lost or doubled by that"
            if status in (401, 403):
                cure = f"the token has expired or is wrong; put a new one in {TOKEN_VARIABLE}"
            elif status == 413:
                cure = "one task or the guidelines are too large for its gateway; allow larger requests there"
            elif status < 429:
                cure = f"{URL_VARIABLE} must be the address of its start page, after any redirect"
            kind = PassingFault if status == 401 or status >= 429 else UserError
            failure = kind(f"Label Studio at {self.url} answered {status}: {cure}")
        except httpx.InvalidURL as error:
            failure = UserError(f"{URL_VARIABLE} is not an address: {error}")
        except httpx.ConnectError:
            failure = UserError(f"cannot reach Label Studio at {self.url}; start it, as with `layoutloop labels serve`")
        except (httpx.HTTPError, ValueError) as error:
            failure = PassingFault(
                f"Label Studio at {self.url} gave no proper answer ({type(error).__name__}); try again"
            )
        raise failure from None


Backend = ServerBackend | FileBackend
