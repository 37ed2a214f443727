"""Serves the flows on a schedule, or hands them to a work pool. Either way they run in the workspace where it is."""

from pathlib import Path
from typing import Any, cast
from uuid import UUID

import prefect
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.types.entrypoint import EntrypointType

from layoutloop.errors import UserError
from layoutloop.flows.artifacts import name_of


def _deployment(flow: Any, workspace: Path, minutes: float | None, **parameters: Any) -> RunnerDeployment:
    """With no limit on the server, whose slot a killed run would keep. The workspace's own lock does that job."""
    return flow.to_deployment(
        name=name_of(workspace),
        interval=minutes and 60 * minutes,
        parameters={"workspace": str(workspace), **parameters},
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def serve(flow: Any, workspace: Path, minutes: float, **parameters: Any) -> None:
    prefect.serve(_deployment(flow, workspace, minutes, **parameters), limit=2)


def deploy(flow: Any, workspace: Path, pool: str, minutes: float | None) -> str:
    """Returns the name that `prefect deployment run` takes. Without `minutes`, an earlier schedule is removed."""
    with prefect.get_client(sync_client=True) as client:
        try:
            client.read_work_pool(pool)
        except ObjectNotFound:
            raise UserError(
                f"the Prefect server has no work pool '{pool}'; make it with `prefect work-pool create --type process`"
            ) from None
        deployment = _deployment(flow, workspace, minutes)
        identifier = cast(UUID, deployment.apply(work_pool_name=pool))
        for schedule in [] if minutes else client.read_deployment_schedules(identifier):
            client.delete_deployment_schedule(identifier, schedule.id)
    return deployment.full_name
