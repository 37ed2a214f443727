"""Keeps Prefect's record of the runs true while its server answers, and lets a run go on while it does not."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import wraps
from pathlib import Path
from time import monotonic
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from prefect import Flow, get_client, get_run_logger
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import TaskRun
from prefect.client.schemas.actions import ArtifactCreate, LogCreate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.events.worker import EventsWorker
from prefect.exceptions import ObjectNotFound
from prefect.logging.handlers import APILogWorker
from prefect.states import Cancelled, Crashed, Failed, Scheduled, State

from layoutloop.flows.unrecorded import ended_runs, heartbeat_of, take_refusals

FLOW, NOT_REACHED = "layoutloop", "NotReached"

_PATIENCE = 30  # seconds


def _tasks_of(client: SyncPrefectClient, run: UUID) -> list[TaskRun]:
    return client.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run]}))


def await_tasks(run: UUID, condition: Callable[[list[TaskRun]], bool]) -> None:
    """Tasks report through events, which the server stores a moment later."""
    deadline = monotonic() + _PATIENCE
    with get_client(sync_client=True) as client:
        while not condition(_tasks_of(client, run)) and monotonic() < deadline:
            time.sleep(0.3)


def await_delivery(run: UUID) -> None:
    """Before the server may end."""
    APILogWorker.drain_all(timeout=_PATIENCE)
    EventsWorker.drain_all(timeout=_PATIENCE)
    await_tasks(run, lambda tasks: all(task.end_time for task in tasks))


def _log(client: SyncPrefectClient, run: UUID, moment: datetime, level: int, lines: list[str]) -> None:
    client.create_logs(
        LogCreate(name="prefect.flow_runs", level=level, message=line, timestamp=moment, flow_run_id=run)
        for line in lines
    )


def catch_up(workspace: Path) -> dict[UUID, datetime]:
    """Records what runs could not record themselves. Returns the runs and tasks that it ended, and when they did."""
    ended: dict[UUID, datetime] = {}
    flow = Flow(lambda: None, FLOW)  # only its name is sent
    with get_client(sync_client=True) as client:
        for moment, message, params in take_refusals(workspace):
            # The server dates every state itself. Only a scheduled time can lie in the past.
            state: State[Any] = Scheduled(scheduled_time=moment)
            run = client.create_flow_run(flow, params.name, {"workspace": str(workspace)}, state=state).id
            client.set_flow_run_state(run, Failed(message=message), force=True)
            _log(client, run, moment, logging.INFO, params.lines())
            _log(client, run, moment, logging.ERROR, [message])
            artifact = ArtifactCreate(type="markdown", description="params", data=params.markdown(), flow_run_id=run)
            client.create_artifact(artifact)
        for run, moment in ended_runs(workspace).items():
            with suppress(ObjectNotFound):  # it is another server's, or was deleted
                ended |= dict.fromkeys(close_run(client, run, moment), moment)
            heartbeat_of(workspace, run).unlink(missing_ok=True)
    return ended


def close_run(client: SyncPrefectClient, run: UUID, moment: datetime) -> list[UUID]:
    """Gives a last state to whatever lacks one, of a run that is over. Returns those."""
    state, tasks = client.read_flow_run(run).state, [task for task in _tasks_of(client, run) if not task.end_time]
    running = [task for task in tasks if task.start_time]
    for task in tasks:
        ending: State[Any] = Crashed(message="killed") if task.start_time else Cancelled(name=NOT_REACHED)
        client.set_task_run_state(task.id, ending, force=True)
        if not task.start_time:  # Prefect drops a task's suffix only when it starts
            client.set_task_run_name(task.id, task.name.rpartition("-")[0])
    if state and state.is_final():
        return [task.id for task in tasks]
    during = f" during {' and '.join(sorted(task.name for task in running))}" if running else ""
    message = f"killed{during}, at {moment.astimezone():%Y-%m-%d %H:%M:%S %Z}; `layoutloop run` goes on from there"
    client.set_flow_run_state(run, Crashed(message=message), force=True)
    _log(client, run, moment, logging.ERROR, [message])
    return [run, *(task.id for task in tasks)]


Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# In lengths of the call that failed. One failure costs no rest, and in a long outage waiting takes a tenth of the time.
_RESTS = (0, 1, 3, 9)


class Outage:
    """Guards calls that a run can do without, so that a server that is away neither stops nor slows it."""

    def __init__(self) -> None:
        self.failures, self.resting_until = 0, 0.0

    def guard(self, call: Callable[Arguments, Result]) -> Callable[Arguments, Result | None]:
        @wraps(call)
        def attempt(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result | None:
            if (started := monotonic()) < self.resting_until:
                return None
            try:
                result = call(*arguments, **options)
            except Exception as error:  # a proxy may answer for the server, with anything
                rest = _RESTS[min(self.failures, len(_RESTS) - 1)] * (monotonic() - started)
                self.failures, self.resting_until = self.failures + 1, monotonic() + rest
                get_run_logger().warning("going on without the server: %s in %s", type(error).__name__, call.__name__)
                return None
            self.failures = 0
            return result

        return attempt


if_the_server_answers = Outage().guard
