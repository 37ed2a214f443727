"""Keeps Prefect's record of the runs true: complete before the server stops, and with no dead run shown as alive."""

import time
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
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
