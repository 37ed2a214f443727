"""A Label Studio server as a backend. Pictures travel inside the tasks, so it shares no disk with the pipeline."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from layoutloop.errors import UserError
from layoutloop.labeling.entries import Step
from layoutloop.labeling.studio.backend import StepTasks
from layoutloop.labeling.studio.forms import FORM
from layoutloop.labeling.studio.responses import FIELDS, read_task
from layoutloop.store import paths
from layoutloop.store.atomic import read_json

URL_VARIABLE, TOKEN_VARIABLE = "LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"

_TASKS_AN_IMPORT, _ROWS_A_PAGE = 250, 500
_PATIENCE = 300  # seconds
_COLOURS = {"annotate": "#3C6EF0", "inspect": "#F58C28", "audit": "#9664DC"}


class PassingFault(UserError):
    """Trying again may help. The request may have taken effect all the same."""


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
        return self._accounts

    def read(self, step: Step, people: Mapping[int, str]) -> StepTasks:
        projects, tasks = self._projects(step), []
        for project in projects:
            with self._calling():
                rows: Any = self.client.tasks.list(project=project, include=FIELDS, page_size=_ROWS_A_PAGE)
                # The pager would go on past the last page, for which the server logs a traceback.
                tasks += [
                    read_task(row.model_dump(warnings=False), people) for row in islice(rows, rows.response.total)
                ]
        ours = [task for task in tasks if task and task.question.step == step]
        return StepTasks(self._link(projects[0]) if projects else None, sorted(ours, key=lambda task: task.id))

    def post(self, step: Step, tasks: Iterable[dict[str, Any]]) -> str:
        project, waiting = next(iter(self._projects(step)), None) or self._new_project(step), iter(tasks)
        while chunk := list(islice(waiting, _TASKS_AN_IMPORT)):
            with self._calling():
                self._import(project, chunk)
        return self._link(project)

    def withdraw(self, tasks: Iterable[int]) -> None:
        for task in tasks:
            with self._calling():
                try:
                    self.client.tasks.delete(str(task))
                except ApiError as error:
                    if error.status_code != 404:  # another clone's sync came first
                        raise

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

    def _projects(self, step: Step) -> list[int]:
        """Two clones may each have made one. The description finds a project that someone renamed."""
        with self._calling():
            listed: Any = self.client.projects.list(include="id,title,description", page_size=100)
            projects = islice(listed, listed.response.count)
            return sorted(one.id for one in projects if step.title in (one.title, one.description))

    def _new_project(self, step: Step) -> int:
        with self._calling():
            project = self.client.projects.create(
                title=step.title,
                description=step.title,
                color=_COLOURS[step.stage],
                label_config=FORM.read_text(encoding="utf-8"),
                enable_empty_annotation=False,
                skip_queue="REQUEUE_FOR_OTHERS",
            )
        assert project.id is not None
        return project.id

    def _link(self, project: int) -> str:
        return f"{self.url}/projects/{project}/data?labeling=1"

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
                cure = "one task is too large for its gateway; allow larger requests there"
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
