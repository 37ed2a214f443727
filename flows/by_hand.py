"""Enters runs that were started by hand in Prefect's history."""

import logging
from pathlib import Path
from typing import Any, cast

import httpx
from prefect import get_client
from prefect.client.schemas import FlowRun
from prefect.client.schemas.actions import ArtifactCreate, LogCreate
from prefect.exceptions import Pause
from prefect.flow_engine import run_flow
from prefect.states import Cancelled, Failed, Pending, Scheduled, State

from layoutloop.flows.artifacts import name_of
from layoutloop.flows.pipeline import pipeline
from layoutloop.flows.refusals import take_refusals

_UNNAMED = "started by hand"  # until the flow has read the params
_DESCRIPTION = "Runs that were started with `layoutloop run`. Nothing serves this deployment: start each run that way."


def create_run(workspace: Path, target: str | None, force: bool) -> FlowRun:
    """Prefect's pages offer Cancel only for a deployment's run. A pending one is picked up by no worker."""
    parameters = {"workspace": str(workspace), "target": target, "force": force}
    with get_client(sync_client=True) as client:
        try:
            name = f"{name_of(workspace)}-by-hand"
            deployment = client.create_deployment(client.create_flow(pipeline), name, description=_DESCRIPTION)
        except httpx.HTTPStatusError:  # a team's server may let this user make runs, but no deployment
            return client.create_flow_run(pipeline, _UNNAMED, parameters=parameters, state=Pending())
        return client.create_flow_run_from_deployment(deployment, name=_UNNAMED, parameters=parameters, state=Pending())


def execute_run(run: FlowRun) -> State[Any]:
    try:
        return cast(State[Any], run_flow(pipeline, run, return_type="state"))
    except Pause:  # Prefect's Resume would wait for a worker for ever
        state: State[Any] = Cancelled(message="paused; run again to go on from here")
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(run.id, state, force=True)
        return state


def record_refusals(workspace: Path) -> None:
    with get_client(sync_client=True) as client:
        for refusal in take_refusals(workspace):
            params, parameters = refusal.params, {"workspace": str(workspace)}
            # The server dates every state itself. Only a scheduled time can lie in the past.
            run = client.create_flow_run(
                pipeline, params.name, parameters, state=Scheduled(scheduled_time=refusal.time)
            )
            client.set_flow_run_state(run.id, Failed(message=refusal.message), force=True)
            lines = [*((logging.INFO, line) for line in params.lines()), (logging.ERROR, refusal.message)]
            client.create_logs(
                LogCreate(
                    name="prefect.flow_runs", level=level, message=line, timestamp=refusal.time, flow_run_id=run.id
                )
                for level, line in lines
            )
            client.create_artifact(
                ArtifactCreate(type="markdown", description="params", data=params.markdown(), flow_run_id=run.id)
            )
