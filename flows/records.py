"""Keeps Prefect's record of the runs true while its server answers, and lets a run go on while it does not."""

import time
from collections.abc import Callable
from functools import wraps
from time import monotonic
from typing import ParamSpec, TypeVar
from uuid import UUID

from prefect import get_client, get_run_logger
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings
from prefect.states import Crashed

_PATIENCE = 30  # seconds


def await_tasks(flow_run: UUID) -> None:
    """Tasks report through events, which the server stores a moment later."""
    APILogWorker.drain_all(timeout=_PATIENCE)
    EventsWorker.drain_all(timeout=_PATIENCE)
    deadline, ours, seen = time.monotonic() + _PATIENCE, FlowRunFilter(id={"any_": [flow_run]}), -1
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            tasks = client.read_task_runs(flow_run_filter=ours)
            if len(tasks) == seen and all(task.state and task.state.is_final() for task in tasks):
                return
            seen = len(tasks)
            time.sleep(1.5)


def mark_dead_runs(flow: str) -> None:
    """Only on the workspace's own server, and while holding the workspace, so that none of them can be alive."""
    unfinished = FlowRunFilter(state={"type": {"any_": ["RUNNING", "CANCELLING"]}})
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_filter=FlowFilter(name={"any_": [flow]}), flow_run_filter=unfinished):
            client.set_flow_run_state(run.id, Crashed(message="its process was killed"), force=True)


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
                # Prefect's own retries take a minute for each call.
                with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}):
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
