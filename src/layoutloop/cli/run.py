"""The commands that need Prefect. Each imports it only once its server is chosen."""

import os
import shlex
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TextIO

from layoutloop.errors import MESSAGE_PREFIX, USER_ERROR_STATUS, UserError
from layoutloop.flows.server import link_to, own_server, prefect_server, teams_server
from layoutloop.flows.server_state import IDLE_MINUTES, ServerState
from layoutloop.flows.summary import closing_lines
from layoutloop.flows.unrecorded import heartbeat_of, keep_refusal
from layoutloop.label_commands.snapshot import take_in_picks
from layoutloop.processes import collect_rarely
from layoutloop.store.graph import Busy, changes, only_run_in, read_graph, require_workspace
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
    """A server takes longer to start than all the rest of a run that is refused, or that has nothing to do."""
    option = "" if workspace == Path.cwd() else f" --workspace {shlex.quote(str(workspace))}"
    monitor = f"`layoutloop monitor{option}`"
    # The terminal has a progress display; Prefect's own lines go to its server.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    collect_rarely()
    require_upgraded(workspace)
    with only_run_in(workspace):
        os.chdir(workspace)
        try:
            check_params()
            graph = read_graph(workspace, target) if target else {}
            take_in_picks(workspace)
            stale = changes(workspace)
        except UserError as error:
            if not isinstance(error, Busy):
                _record_refusal(workspace, error)
            raise
        if force or (graph.keys() & stale.keys() if target else stale):
            _run_flow(workspace, target, force, stale, monitor)
        lines = closing_lines(workspace, graph, stale)
    print(f"0 stages ran: {f'{target} is' if target else 'all are'} up to date", *lines, sep="\n", flush=True)
    print(f"no run was recorded; {monitor} shows the workspace's history", file=sys.stderr)


def _record_refusal(workspace: Path, error: UserError) -> None:
    """Trouble with the record must not hide the mistake. What no server takes now, the next one does."""
    with suppress(Exception):
        keep_refusal(workspace, error)
        if teams_server():
            with prefect_server(workspace):
                pass


def _how_to_open(page: str, server: ServerState | None, monitor: str) -> str:
    if server is None:
        return f"this run is at {page}"
    if server.was_visited():
        return f"this run is at {page} until the pages are idle for {IDLE_MINUTES} minutes; after that, run {monitor}"
    return f"to open this run at {page}, run {monitor}"


def _run_flow(workspace: Path, target: str | None, force: bool, stale: dict[str, list[str]], monitor: str) -> NoReturn:
    """`monitor` is the command that opens the history, as the user would type it."""
    is_recorded = True
    with prefect_server(workspace) as server:
        from prefect.utilities.urls import url_for

        from layoutloop.flows.by_hand import create_run, execute_run
        from layoutloop.flows.pipeline import command
        from layoutloop.flows.records import await_delivery

        page = str(url_for(flow_run := create_run(workspace, target, force, is_teams=server is None)))
        command.stale, command.link = stale, link_to(page, server, sys.stderr)
        try:
            state = execute_run(flow_run)
            if server:
                await_delivery(flow_run.id)
            heartbeat_of(workspace, flow_run.id).unlink(missing_ok=True)
            last_word = _how_to_open(page, server, monitor)
        except Exception as error:
            if not command.outcome:
                raise
            state, is_recorded = command.outcome, False
            lost = f"lost the Prefect server ({type(error).__name__}), so its record of this run is incomplete"
            last_word = f"warning: {lost}"
    message = str(state.message)
    if message.startswith(MESSAGE_PREFIX):
        status = USER_ERROR_STATUS
    elif state.is_cancelled():
        status = _INTERRUPTED
    else:
        status = 0 if state.is_completed() else 1
    if status:  # scripts look for the error in the last line
        print(last_word, message, sep="\n", file=sys.stderr, flush=True)
    else:
        print(message, flush=True)
        print(last_word, file=sys.stderr, flush=True)
    if not is_recorded:
        os._exit(status)  # at an ordinary exit Prefect tries to deliver each event that it holds, for seconds each
    sys.exit(status)


def _announce_runs(server: ServerState | None, stream: TextIO) -> None:
    from prefect.settings import get_current_settings

    link = link_to(f"{get_current_settings().ui_url}/runs", server, stream)
    print(f"the workspace's runs are at {link} until Ctrl-C", file=stream, flush=True)


def serve_pipeline(workspace: Path, target: str | None, minutes: float) -> None:
    _enter(workspace, target)
    with prefect_server(workspace) as server:
        from layoutloop.flows.deployments import serve
        from layoutloop.flows.pipeline import pipeline

        _announce_runs(server, sys.stderr)
        serve(pipeline, workspace, minutes, target=target)


def serve_annotation(workspace: Path, minutes: float) -> None:
    with prefect_server(workspace) as server:
        from layoutloop.flows.annotation import annotation
        from layoutloop.flows.deployments import serve

        _announce_runs(server, sys.stderr)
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


def show_runs(workspace: Path, port: int | None) -> None:
    require_workspace(workspace)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), own_server(workspace, port) as server:
        try:
            _announce_runs(server, sys.stdout)
            while True:
                signal.pause()
        finally:
            server.forget_visits()
