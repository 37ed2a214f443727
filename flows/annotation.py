"""The Prefect flow that a schedule runs while people label. Each run is short, and does whatever is due."""

from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.states import Cancelled, Completed, Failed, State

from layoutloop.errors import UserError
from layoutloop.flows.artifacts import publish_text
from layoutloop.flows.stages import WAITING
from layoutloop.label_commands.sync import sync_labels
from layoutloop.report.markdown import as_code_block
from layoutloop.store.graph import Busy


@flow(name="layoutloop-annotation")
def annotation(workspace: Path) -> State[Any]:
    try:
        synced = sync_labels(workspace)
    except Busy as error:  # the answers are in the journal, and the next run does the rest
        return Cancelled(message=str(error))
    except UserError as error:
        return Failed(message=str(error))
    status = "\n".join([*synced.status, f"{synced.labels} human labels"])
    get_run_logger().info("%s", status)
    publish_text(workspace, "batches", as_code_block(status))
    return Completed(name=WAITING if synced.waiting else "Completed", message=f"{synced.labels} human labels")
