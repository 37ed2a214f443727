"""The Prefect flow: DVC's stages as tasks, side by side where the graph and the machine allow."""

import logging
from collections import Counter
from contextlib import chdir
from pathlib import Path
from typing import Any

from prefect import flow, get_client, get_run_logger
from prefect.futures import PrefectFuture, wait
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed, State

from layoutloop.errors import MESSAGE_PREFIX, UserError
from layoutloop.flows.artifacts import publish_summary, publish_text
from layoutloop.flows.progress import WARNING_PREFIX, ProgressDisplay
from layoutloop.flows.records import if_the_server_answers
from layoutloop.flows.resources import Claim, Resources
from layoutloop.flows.run_params import next_run
from layoutloop.flows.stages import (
    NOT_REACHED,
    RAN,
    UP_TO_DATE,
    WAITING,
    RunningStages,
    StageCrashed,
    pass_over,
    reproduce,
)
from layoutloop.flows.summary import closing_lines, experiment_in
from layoutloop.label_commands.snapshot import merged_journal, take_in_picks
from layoutloop.params.training import DistributedParams, RuntimeParams
from layoutloop.processes import usable_cores
from layoutloop.store import paths
from layoutloop.store.graph import (
    Busy,
    Entry,
    Graph,
    ancestors,
    changes,
    in_order,
    named_by,
    only_run_in,
    read_graph,
    stage_entry,
)
from layoutloop.store.safeguards import set_aside_strays
from layoutloop.tasks.check import check_params
from layoutloop.tasks.due_stages import due_stages
from layoutloop.tasks.machine import visible_gpus
from layoutloop.tasks.preflight import check_run
from layoutloop.tasks.stage import require_upgraded

_POLL_SECONDS, _POLLS_A_CHECK = 0.25, 12
_WORDS = {RAN: "ran", UP_TO_DATE: "up to date", WAITING: "waits for labels", NOT_REACHED: "not reached"}

# Of this process's runs. Prefect hands one back only if its server is there to take it.
outcomes: list[State[Any]] = []
# What the command has just asked DVC. As a parameter of the flow it would be stored and shown.
known_changes: dict[Path, dict[str, list[str]]] = {}


class _Run:
    """After a failure no stage starts, and those under way finish. While one waits for people, the others go on."""

    def __init__(self, stages: RunningStages, graph: Graph, forced: set[str]) -> None:
        self.stages, self.graph, self.forced = stages, graph, forced
        self.changed = _changes_to_run_on(stages.workspace).keys() | forced
        for warning in check_run(due_stages(graph, self.changed)):
            get_run_logger().warning("%s", warning)
            stages.display.say("check", warning)
        if self.changed:
            set_aside_strays(stages.workspace)
        needs, runtime = ancestors(graph), RuntimeParams.load()
        dependants = Counter(ancestor for stage in graph for ancestor in needs[stage])
        # The stage that most others wait for goes first; among equals, the one nearest the start.
        self.pending = sorted(graph, key=lambda stage: (-dependants[stage], len(needs[stage]), stage))
        self.runs = {stage: _resources_of(stage_entry(stages.workspace, stage)) for stage in graph}
        gpus = visible_gpus() if runtime.device == "auto" else []
        self.resources = Resources(usable_cores(), gpus, runtime.threads, DistributedParams.load().processes)
        self.futures: dict[str, PrefectFuture[Any]] = {}
        self.claims: dict[str, Claim] = {}
        self.states: dict[str, State[Any]] = {}

    @property
    def failures(self) -> list[str]:
        return [stage for stage, state in self.states.items() if state.is_failed() or state.is_crashed()]

    def to_the_end(self) -> None:
        polls = 0
        while len(self.states) < len(self.graph):
            for stage in [stage for stage in self.pending if self.graph[stage] <= self.states.keys()]:
                self._start(stage)
            running = {stage: future for stage, future in self.futures.items() if stage not in self.states}
            done = wait(list(running.values()), _POLL_SECONDS).done
            for stage in (stage for stage, future in running.items() if future in done):
                self._finish(stage)
            if (polls := polls + 1) % _POLLS_A_CHECK == 0 and _is_cancelled():
                self.stages.stop()

    def _start(self, stage: str) -> None:
        before = {self.states[parent].name for parent in self.graph[stage]}
        parents = [self.futures[parent] for parent in self.graph[stage] if self.states[parent].is_completed()]
        if WAITING in before:
            reason = WAITING
        elif before <= {UP_TO_DATE} and stage not in self.changed:
            reason = UP_TO_DATE
        elif self.failures or self.stages.stopped:
            reason = NOT_REACHED
        elif claim := self.resources.claim(self.runs[stage]):
            self.claims[stage], reason = claim, None
        else:
            return
        self.pending.remove(stage)
        after: dict[str, Any] = {"wait_for": parents}  # draws the edges in Prefect's graph
        if reason:
            self.futures[stage] = pass_over.submit(self.stages.workspace, stage, reason, **after)
        else:
            gpus, force = self.claims[stage].gpus, stage in self.forced
            self.futures[stage] = reproduce.submit(self.stages, stage, gpus, force, **after)

    def _finish(self, stage: str) -> None:
        self.futures[stage].wait()
        self.states[stage] = state = self.futures[stage].state
        if stage in self.claims:
            self.resources.release(self.claims.pop(stage))
        outcome = _WORDS.get(str(state.name), "stopped" if state.is_cancelled() else "failed")
        self.stages.display.finish(stage, outcome, ran=state.name == RAN)

    def outcome(self) -> State[Any]:
        if self.stages.stopped:
            return Cancelled(message="cancelled; run again to go on from here")
        if self.failures:
            message = str(self.states[self.failures[0]].message)
            cause = message.split(f"{StageCrashed.__name__}: ", 1)[-1]
            crash = f"the stage {self.failures[0]} failed: {cause}"
            return Failed(message=message if message.startswith(MESSAGE_PREFIX) else crash)
        if waiting := [state.message for state in self.states.values() if state.name == WAITING and state.message]:
            return Completed(name=WAITING, message="\n".join(waiting))
        ran = sum(state.name == RAN for state in self.states.values())
        workspace = self.stages.workspace
        lines = [f"{ran} of {len(self.graph)} stages ran", *closing_lines(workspace, self.graph)]
        publish_summary(workspace, lines)
        return Completed(message="\n".join(lines))


def _resources_of(entry: Entry) -> str | None:
    """A team's own stage may hold anything in `meta`."""
    return meta.get("runs") if isinstance(meta := entry.get("meta"), dict) else None


def _changes_to_run_on(workspace: Path) -> dict[str, list[str]]:
    """After `git pull` a pointer may name newer data than is here, and DVC would point it back at the old."""
    if not (found := known_changes.pop(workspace, None)):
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
    return state is not None and (state.is_cancelling() or state.is_cancelled())


@flow(name="layoutloop")
def pipeline(workspace: Path, target: str | None = None, force: bool = False) -> State[Any]:
    """Runs what is stale in the workspace: all of it, or the `target` stage and what it needs.

    With `force`, the target runs even if it is up to date.
    """
    outcomes.append(state := _run(workspace, target, force))
    for line in str(state.message).splitlines():
        level = logging.WARNING if line.startswith(WARNING_PREFIX) else logging.INFO
        get_run_logger().log(logging.ERROR if state.is_failed() else level, "%s", line)
    return state


@if_the_server_answers
def _rename(name: str) -> None:
    with get_client(sync_client=True) as client:
        client.set_flow_run_name(flow_run.id, name)


def _introduce(workspace: Path, *, is_refused: bool = False) -> str:
    """Shows the run's params, and names it after those that changed. Returns that name."""
    params = next_run(workspace, is_refused=is_refused)
    _rename(params.name)
    for line in params.lines():
        get_run_logger().info("%s", line)
    publish_text(workspace, "params", params.markdown())
    return params.name


def _run(workspace: Path, target: str | None, force: bool) -> State[Any]:
    try:
        with only_run_in(workspace), chdir(workspace):
            try:
                require_upgraded(workspace)
                check_params()
            except UserError:
                _introduce(workspace, is_refused=True)
                raise
            name = _introduce(workspace)
            graph = read_graph(workspace, target)
            forced = named_by(target, graph) if force and target else set()
            if frozen := [stage for stage in forced if stage_entry(workspace, stage).get("frozen")]:
                raise UserError(f"{frozen[0]} is frozen; to rerun it, first remove its `frozen:` from dvc.yaml")
            with ProgressDisplay(in_order(graph), workspace / paths.TIMINGS) as display:
                run = _Run(RunningStages(workspace, display), graph, forced)
                try:
                    run.to_the_end()
                except KeyboardInterrupt:
                    run.stages.stop()
                except BaseException:
                    run.stages.stop()
                    raise
            state = run.outcome()
            if experiment := experiment_in(str(state.message).splitlines()):
                _rename(f"{name} ({experiment})")
            return state
    except Busy as error:
        _rename("skipped: the workspace is busy")
        return Cancelled(message=f"{MESSAGE_PREFIX}{error}")
    except UserError as error:
        return Failed(message=f"{MESSAGE_PREFIX}{error}")
