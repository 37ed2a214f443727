"""A run that `layoutloop run` starts, as opposed to one of a schedule or a worker."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

import httpx
from prefect import get_client
from prefect.client.schemas import FlowRun
from prefect.events import AutomationCore, ChangeFlowRunState, EventTrigger
from prefect.exceptions import Pause
from prefect.flow_engine import run_flow
from prefect.states import Cancelled, Pending, State, StateType

from layoutloop.flows.artifacts import name_of
from layoutloop.flows.pipeline import CANCELLED, pipeline
from layoutloop.flows.records import await_tasks, close_run
from layoutloop.flows.unrecorded import not_retried

_UNNAMED = "started by hand"  # until the flow has read the params
_DESCRIPTION = "Runs that were started with `layoutloop run`. Nothing serves this deployment: start each run that way."


def _answer_to_retry(workspace: Path, deployment: str) -> AutomationCore:
    trigger = EventTrigger(expect={"prefect.flow-run.AwaitingRetry"}, match_related={"prefect.resource.id": deployment})
    action = ChangeFlowRunState(
        state=StateType.CANCELLED, name="NotRetried", message=not_retried(workspace), force=True
    )
    return AutomationCore(
        name=f"{name_of(workspace)}-retry", trigger=trigger, actions=[action], owner_resource=deployment
    )


def create_run(workspace: Path, target: str | None, force: bool, *, is_teams: bool) -> FlowRun:
    """Prefect's pages offer Cancel only for a deployment's run. A pending one is picked up by no worker."""
    parameters = {"workspace": str(workspace), "target": target, "force": force}
    with get_client(sync_client=True) as client:
        try:
            name = f"{name_of(workspace)}-by-hand"
            deployment = client.create_deployment(client.create_flow(pipeline), name, description=_DESCRIPTION)
        except httpx.HTTPStatusError:  # a team's server may let this user make runs, but no deployment
            return client.create_flow_run(pipeline, _UNNAMED, parameters=parameters, state=Pending())
        if is_teams:  # the workspace's own server refuses a retry at once
            with suppress(httpx.HTTPStatusError):
                client.delete_resource_owned_automations(owner := f"prefect.deployment.{deployment}")
                client.create_automation(_answer_to_retry(workspace, owner))
        return client.create_flow_run_from_deployment(deployment, name=_UNNAMED, parameters=parameters, state=Pending())


def execute_run(run: FlowRun) -> State[Any]:
    try:
        return cast(State[Any], run_flow(pipeline, run, return_type="state"))
    except Pause:  # Prefect's Resume would wait for a worker for ever
        await_tasks(run.id, lambda tasks: all(task.end_time or not task.start_time for task in tasks))
        state: State[Any] = Cancelled(message=CANCELLED)
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(run.id, state, force=True)
            close_run(client, run.id, datetime.now(UTC))
        return state
