"""The Prefect flow that a schedule runs while people label. Each run is short, and does whatever is due."""

from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed, Failed, State

from layoutloop.errors import UserError
from layoutloop.flows.labels import sync_labels
from layoutloop.flows.pipeline import WAITING, as_code_block


@flow(name="layoutloop-annotation")
def annotation(workspace: Path) -> State[Any]:
    try:
        synced = sync_labels(workspace)
    except UserError as error:
        return Failed(message=str(error))
    status = "\n".join([*synced.status, f"{synced.labels} human labels"])
    get_run_logger().info("%s", status)
    create_markdown_artifact(as_code_block(status), key="layoutloop-batches")
    return Completed(name=WAITING if synced.waiting else "Completed", message=f"{synced.labels} human labels")
