"""DVC's stages as Prefect tasks. All are submitted at once, and each waits for the futures of those that it needs."""

import json
import logging
import threading
from collections import Counter, deque
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import IO, Any
from uuid import UUID, uuid4

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture, PrefectTaskRunFuture, wait
from prefect.runtime import task_run
from prefect.states import Cancelled, Completed, Failed, State

from layoutloop.errors import RESULT_MARK, Outcome
from layoutloop.flows.artifacts import LiveProgress, publish_outputs
from layoutloop.flows.progress import WARNING_PREFIX, ProgressDisplay, progress_in
from layoutloop.flows.records import NOT_REACHED
from layoutloop.flows.repro import Order
from layoutloop.flows.resources import Claim, Resources
from layoutloop.flows.warm import WarmProcess, modules_for
from layoutloop.params.training import DistributedParams, RuntimeParams
from layoutloop.processes import usable_cores
from layoutloop.store import paths
from layoutloop.store.graph import COMMAND, Graph, ancestors, stage_entry, stages_in
from layoutloop.tasks.due_stages import due_stages
from layoutloop.tasks.machine import visible_gpus
from layoutloop.tasks.stage import DEVICE_PREFIX

RAN, UP_TO_DATE, WAITING = "Ran", "UpToDate", "WaitingForLabels"

_WORDS = {RAN: "ran", UP_TO_DATE: "up to date", WAITING: "waits for labels", NOT_REACHED: "not reached"}
_RETRY_SECONDS = [2.0, 10.0]

# Prefect logs the end of every task that is not completed as an error, which would bury a real one.
_HARMLESS = tuple(f"Finished in state {name}" for name in (UP_TO_DATE, NOT_REACHED))
logging.getLogger("prefect.task_runs").addFilter(lambda record: not record.getMessage().startswith(_HARMLESS))


class StageCrashed(Exception):
    """It failed with no word of a user's mistake, as when it is killed or loses its GPU."""


class _Turn(PrefectTaskRunFuture[None]):
    """An edge of the graph. It keeps a task pending until `arrives` returns, so that its duration is its own.

    The parent's own future would not do: Prefect never starts a task after a grey one, such as `UpToDate`.
    """

    def __init__(self, parent: UUID, arrives: Callable[[], None]) -> None:
        super().__init__(parent)
        self._arrives, self._final_state = arrives, Completed(data=parent)

    def wait(self, timeout: float | None = None) -> None:
        self._arrives()

    def result(self, timeout: float | None = None, raise_on_failure: bool = True) -> None:
        self.wait()

    def add_done_callback(self, fn: Callable[[PrefectFuture[None]], None]) -> None:
        self.wait()
        fn(self)


class Stages:
    """After a failure no stage starts, and those under way finish. While one waits for people, the others go on."""

    def __init__(
        self, workspace: Path, graph: Graph, stale: set[str], forced: set[str], display: ProgressDisplay
    ) -> None:
        self.workspace, self.graph, self.stale, self.forced, self.display = workspace, graph, stale, forced, display
        self.entries = {stage: stage_entry(workspace, stage) for stage in graph}
        self.recorded, runtime = stages_in(workspace / paths.LOCK).keys(), RuntimeParams.load()
        gpus = visible_gpus() if runtime.device != "cpu" else []
        self.resources = Resources(usable_cores(), gpus, runtime.threads, DistributedParams.load().processes)
        self.futures: dict[str, PrefectFuture[Any]] = {}
        self.claims: dict[str, Claim] = {}
        self.passed_over: dict[str, str] = {}
        self.failures: list[str] = []
        self.is_stopped = False
        self._lifelines: list[IO[str]] = []
        self._lock = threading.Lock()
        ours = list(filter(self._is_ours, {*(graph.keys() & stale), *due_stages(graph, stale)}))
        with_models = any(self._runs(stage) in ("model", "distributed") for stage in ours)
        modules = modules_for({stage.partition("@")[0] for stage in ours}, with_models=with_models)
        self._warm = WarmProcess(self.workspace, modules)

    def submit(self) -> None:
        needs = ancestors(self.graph)
        dependants = Counter(ancestor for stage in self.graph for ancestor in needs[stage])
        # The stage that most others wait for goes first; among equals, the one nearest the start.
        for rank, stage in enumerate(sorted(self.graph, key=lambda one: (-dependants[one], len(needs[one]), one))):
            arrives = cache(partial(self._await_turn, stage, rank))
            parents = [self.futures[parent].task_run_id for parent in self.graph[stage]]
            turns = [_Turn(parent, arrives) for parent in parents or [uuid4()]]
            self.futures[stage] = reproduce.with_options(name=stage).submit(
                self, stage, wait_for=turns, return_state=False
            )
            self.futures[stage].add_done_callback(partial(self._finish, stage))

    def _is_ours(self, stage: str) -> bool:
        return self.entries[stage].get("cmd") in (COMMAND + stage, f"{COMMAND}{stage.partition('@')[0]} ${{key}}")

    def _runs(self, stage: str) -> str | None:
        """A team's own stage may hold anything in `meta`."""
        return meta.get("runs") if isinstance(meta := self.entries[stage].get("meta"), dict) else None

    def _await_turn(self, stage: str, rank: int) -> None:
        before = {parent.state.name for parent in wait([self.futures[one] for one in self.graph[stage]]).done}
        if WAITING in before:
            self.passed_over[stage] = WAITING
        elif before <= {UP_TO_DATE} and stage not in self.stale:
            self.passed_over[stage] = UP_TO_DATE
        elif before <= {UP_TO_DATE, RAN}:
            self.claims[stage] = self.resources.claim(self._runs(stage), rank)
            if self.failures or self.is_stopped:
                self.passed_over[stage] = NOT_REACHED
        else:
            self.passed_over[stage] = NOT_REACHED

    def _finish(self, stage: str, future: PrefectFuture[Any]) -> None:
        try:
            if (state := future.state).is_failed() or state.is_crashed():
                self.failures.append(stage)
            outcome = _WORDS.get(str(state.name), "failed" if stage in self.failures else "stopped")
            self.display.finish(stage, outcome, ran=state.name == RAN)
        finally:
            if stage in self.claims:
                self.resources.release(self.claims[stage])

    def start(self, stage: str) -> tuple[IO[str], IO[str]] | None:
        gpus = ",".join(self.claims[stage].gpus)
        is_new = bool(self.entries[stage]) and stage not in self.recorded
        order = Order(stage, self._is_ours(stage), stage in self.forced, not is_new, gpus)
        with self._lock:
            if self.is_stopped:
                return None
            lifeline, output = self._warm.start(order)
            self._lifelines.append(lifeline)
        return lifeline, output

    def close(self) -> None:
        """Stops the stages that are running, and returns once every task has ended."""
        with self._lock:
            self.is_stopped = True
            for lifeline in self._lifelines:
                lifeline.close()
        self._warm.close()
        wait(list(self.futures.values()))


def _passed_over(reason: str) -> State[Any]:
    """Prefect colours a task by its state's type alone. Cancelled is grey, which leaves green to what ran."""
    return Completed(name=reason) if reason == WAITING else Cancelled(name=reason)


def _follow(stage: str, output: IO[str], display: ProgressDisplay) -> tuple[list[dict[str, str]], deque[str]]:
    """Shows a stage's output as it comes. Returns the results that it reported, and its last lines."""
    log, live, results, last_lines = get_run_logger(), LiveProgress(stage), [], deque[str](maxlen=60)
    for text in output:
        line, _, result = text.partition(RESULT_MARK)
        if result:
            results.append(json.loads(result))
        if not (line := line.rstrip()):
            continue
        last_lines.append(line)
        log.log(logging.WARNING if line.startswith(WARNING_PREFIX) else logging.INFO, "%s", line)
        if progress := progress_in(line):
            display.advance(stage, progress.share, progress.seconds_left)
            live.add(progress)
        elif line.startswith((WARNING_PREFIX, DEVICE_PREFIX)):
            display.say(stage, line)
    live.show()
    return results, last_lines


@task(
    task_run_name="{stage}",
    cache_policy=NO_CACHE,
    retries=len(_RETRY_SECONDS),
    retry_delay_seconds=_RETRY_SECONDS,
    retry_condition_fn=lambda _task, _run, state: isinstance(state.data, StageCrashed),
)
def reproduce(stages: Stages, stage: str) -> State[Any]:
    """A crash is retried, from the checkpoint if there is one. A user's mistake is not, and is the state's message."""
    if reason := stages.passed_over.get(stage):
        if reason == UP_TO_DATE:
            publish_outputs(stages.workspace, stage, with_sheets=False)
        return _passed_over(reason)
    if (started := stages.start(stage)) is None:
        return Cancelled()
    stages.display.start(stage)
    with started[0], started[1] as output:
        results, last_lines = _follow(stage, output, stages.display)
    # DVC has the last word on success, and the stage the first on failure.
    match results:
        case [*_, {"outcome": Outcome.RAN | Outcome.UNCHANGED as outcome}]:
            publish_outputs(stages.workspace, stage, with_sheets=outcome == Outcome.RAN)
            return Completed(name=RAN) if outcome == Outcome.RAN else _passed_over(UP_TO_DATE)
        case _ if stages.is_stopped:
            return Cancelled()
        case [{"outcome": Outcome.WAITING, "message": message}, *_]:
            return Completed(name=WAITING, message=message)
        case [{"outcome": Outcome.MISTAKE, "message": message}, *_]:
            return Failed(message=message)
    for line in [*last_lines, f"crashed in try {task_run.run_count} of {len(_RETRY_SECONDS) + 1}"]:
        stages.display.say(stage, line)
    ending = results[0]["message"] if results else "it was killed"
    raise StageCrashed(f"its last line was: {last_lines[-1]} ({ending})" if last_lines else ending)
