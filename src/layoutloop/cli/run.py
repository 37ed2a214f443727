"""The commands that need Prefect. Each imports it only once its server is chosen."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from layoutloop.errors import MESSAGE_PREFIX, USER_ERROR_STATUS, UserError
from layoutloop.flows.server import loopback_server, prefect_server, teams_server
from layoutloop.store.graph import only_run_in, read_graph, require_workspace
from layoutloop.tasks.check import check_params
from layoutloop.tasks.stage import require_upgraded

_INTERRUPTED = 130


def _enter(workspace: Path, target: str | None) -> None:
    """Finds mistakes before any server is started."""
    require_upgraded(workspace)
    os.chdir(workspace)
    check_params()
    if target:
        read_graph(workspace, target)


def run_pipeline(workspace: Path, target: str | None, force: bool) -> None:
    _enter(workspace, target)
    is_ours, is_recorded = not teams_server(), True
    # The terminal has a progress display; Prefect's own lines go to its server.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with only_run_in(workspace), prefect_server(workspace):
        from prefect.settings import get_current_settings

        from layoutloop.flows.pipeline import outcomes, pipeline
        from layoutloop.flows.records import await_tasks, mark_dead_runs

        if is_ours:
            mark_dead_runs(pipeline.name)
        print(f"watch it at {get_current_settings().ui_url}", file=sys.stderr)
        try:
            state = pipeline(workspace, target, force, return_state=True)
            if is_ours and state.state_details.flow_run_id:
                await_tasks(state.state_details.flow_run_id)
        except Exception as error:
            if not outcomes:
                raise
            state, is_recorded = outcomes[-1], False
            lost = f"lost the Prefect server ({type(error).__name__}), so its record of this run is incomplete"
            print(f"warning: {lost}", file=sys.stderr)
    message = str(state.message)
    if message.startswith(MESSAGE_PREFIX):
        status = USER_ERROR_STATUS
    elif state.is_cancelled():
        status = _INTERRUPTED
    else:
        status = 0 if state.is_completed() else 1
    print(message, file=sys.stderr if status else sys.stdout, flush=True)
    if not is_recorded:
        os._exit(status)  # at an ordinary exit Prefect tries to deliver each event that it holds, for seconds each
    sys.exit(status)


def serve_pipeline(workspace: Path, target: str | None, minutes: float) -> None:
    _enter(workspace, target)
    with prefect_server(workspace, takes_orders=True):
        from layoutloop.flows.deployments import serve
        from layoutloop.flows.pipeline import pipeline

        serve(pipeline, workspace, minutes, target=target)


def serve_annotation(workspace: Path, minutes: float) -> None:
    with prefect_server(workspace, takes_orders=True):
        from layoutloop.flows.annotation import annotation
        from layoutloop.flows.deployments import serve

        serve(annotation, workspace, minutes)


def deploy_flows(workspace: Path, pool: str, minutes: float | None, label_minutes: float | None) -> list[str]:
    _enter(workspace, None)
    if not teams_server():
        raise UserError("a work pool lives on your team's Prefect server; set PREFECT_API_URL")
    with prefect_server(workspace):
        from layoutloop.flows.annotation import annotation
        from layoutloop.flows.deployments import deploy
        from layoutloop.flows.pipeline import pipeline

        return [deploy(pipeline, workspace, pool, minutes), deploy(annotation, workspace, pool, label_minutes)]


def show_runs(workspace: Path, port: int) -> None:
    require_workspace(workspace)
    with loopback_server(workspace, port) as address, suppress(KeyboardInterrupt):
        print(f"the workspace's runs are at {address} until Ctrl-C", flush=True)
        while True:
            signal.pause()
