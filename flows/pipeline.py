"""The Prefect flow: DVC's stages as tasks, side by side where the graph and the machine allow."""

import logging
from contextlib import chdir, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefect import flow, get_client, get_run_logger
from prefect.futures import wait
from prefect.runtime import flow_run
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings
from prefect.states import Cancelled, Completed, Failed, State

from layoutloop.errors import MESSAGE_PREFIX, UserError
from layoutloop.flows.artifacts import publish_summary, publish_text
from layoutloop.flows.progress import WARNING_PREFIX, ProgressDisplay
from layoutloop.flows.records import FLOW, await_tasks, if_the_server_answers
from layoutloop.flows.run_params import RunParams, next_run
from layoutloop.flows.stages import RAN, WAITING, StageCrashed, Stages
from layoutloop.flows.summary import closing_lines, experiment_in
from layoutloop.flows.unrecorded import start_heartbeat
from layoutloop.label_commands.snapshot import merged_journal, take_in_picks
from layoutloop.store import paths
from layoutloop.store.atomic import write_text
from layoutloop.store.graph import Busy, Graph, changes, in_order, named_by, only_run_in, read_graph, stage_entry
from layoutloop.tasks.check import check_params
from layoutloop.tasks.due_stages import due_stages
from layoutloop.tasks.preflight import check_run
from layoutloop.tasks.stage import require_upgraded

_CANCEL_CHECK_SECONDS = 3

CANCELLED = "cancelled; `layoutloop run` goes on from here"


@dataclass
class Command:
    """Passes between `layoutloop run` and its flow. As the flow's parameters, these would be stored and shown.

    Prefect hands the `outcome` back only if its server is there to take it.
    """

    stale: dict[str, list[str]] | None = None
    link: str | None = None
    outcome: State[Any] | None = None


command = Command()


def _run_stages(workspace: Path, graph: Graph, forced: set[str]) -> State[Any]:
    stale = _changes_to_run_on(workspace).keys() | forced
    with ProgressDisplay(in_order(graph), workspace / paths.TIMINGS) as display:
        for warning in check_run(due_stages(graph, stale)):
            get_run_logger().warning("%s", warning)
            display.say("check", warning)
        with closing(stages := Stages(workspace, graph, stale, forced, display)):
            is_cancelled = _run_to_the_end(stages)
    if is_cancelled:
        return Cancelled(message=CANCELLED)
    states = {stage: future.state for stage, future in stages.futures.items()}
    if stages.failures:
        message = str(states[stages.failures[0]].message)
        crash = f"the stage {stages.failures[0]} failed: {message.split(f'{StageCrashed.__name__}: ', 1)[-1]}"
        return Failed(message=message if message.startswith(MESSAGE_PREFIX) else crash)
    if waiting := [state.message for state in states.values() if state.name == WAITING and state.message]:
        return Completed(name=WAITING, message="\n".join(waiting))
    ran = sum(state.name == RAN for state in states.values())
    lines = [f"{ran} of {len(graph)} stages ran", *closing_lines(workspace, graph)]
    publish_summary(workspace, lines)
    return Completed(message="\n".join(lines))


def _run_to_the_end(stages: Stages) -> bool:
    """Returns whether the run was cancelled first, in Prefect or by Ctrl-C."""
    try:
        stages.submit()
        if command.link:  # a run's page that once found no task says so until it is reloaded
            if_the_server_answers(await_tasks)(flow_run.id, lambda tasks: len(tasks) == len(stages.graph))
            stages.display.console.out(f"watch it at {command.link}", highlight=False)
        while wait(list(stages.futures.values()), _CANCEL_CHECK_SECONDS).not_done:
            if _is_cancelled():
                return True
    except KeyboardInterrupt:
        return True
    return False


def _changes_to_run_on(workspace: Path) -> dict[str, list[str]]:
    """After `git pull` a pointer may name newer data than is here, and DVC would point it back at the old."""
    if not (found := command.stale):
        take_in_picks(workspace)
        found = changes(workspace)
    if str(paths.LABEL_POINTER) in found:
        with merged_journal(workspace):
            pass
        found = changes(workspace)
    for stage, causes in found.items():
        if stage.endswith(".dvc") and any(cause.endswith("not in cache") for cause in causes):
            raise UserError(f"{stage} names data that is not here; run `dvc pull`, or `dvc add` what is here")
    return found


@if_the_server_answers
def _is_cancelled() -> bool:
    """A run that no worker started has nobody else to hear of a cancel."""
    with get_client(sync_client=True) as client:
        state = client.read_flow_run(flow_run.id).state
    return state is not None and (state.is_cancelling() or state.is_cancelled() or state.is_paused())


@flow(name=FLOW)
def pipeline(workspace: Path, target: str | None = None, force: bool = False) -> State[Any]:
    """Runs what is stale in the workspace: all of it, or the `target` stage and what it needs.

    With `force`, the target runs even if it is up to date.
    """
    with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}):  # Prefect's own retries take a minute for each call
        command.outcome = state = _run(workspace, target, force)
    for line in str(state.message).splitlines():
        level = logging.WARNING if line.startswith(WARNING_PREFIX) else logging.INFO
        get_run_logger().log(logging.ERROR if state.is_failed() else level, "%s", line)
    return state


@if_the_server_answers
def _rename(name: str) -> None:
    with get_client(sync_client=True) as client:
        client.set_flow_run_name(flow_run.id, name)


def _introduce(workspace: Path) -> RunParams:
    """Shows the run's params, and names it after those that changed."""
    params = next_run(workspace)
    _rename(params.name)
    for line in params.lines():
        get_run_logger().info("%s", line)
    publish_text(workspace, "params", params.markdown())
    return params


def _run(workspace: Path, target: str | None, force: bool) -> State[Any]:
    try:
        with only_run_in(workspace), chdir(workspace):
            start_heartbeat(workspace, str(flow_run.id))
            params = _introduce(workspace)
            require_upgraded(workspace)
            check_params()
            graph = read_graph(workspace, target)
            forced = named_by(target, graph) if force and target else set()
            if frozen := [stage for stage in forced if stage_entry(workspace, stage).get("frozen")]:
                raise UserError(f"{frozen[0]} is frozen; to rerun it, first remove its `frozen:` from dvc.yaml")
            state = _run_stages(workspace, graph, forced)
            if experiment := experiment_in(str(state.message).splitlines()):
                _rename(f"{params.name} ({experiment})")
                write_text(workspace / paths.RUN_NUMBERS / str(params.number), experiment)
            return state
    except Busy as error:
        _rename("skipped: the workspace is busy")
        return Cancelled(message=f"{MESSAGE_PREFIX}{error}")
    except UserError as error:
        return Failed(message=f"{MESSAGE_PREFIX}{error}")
