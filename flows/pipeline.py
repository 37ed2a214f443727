"""The Prefect flow: DVC's stages as tasks, side by side where the graph allows."""

import subprocess
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture, as_completed
from prefect.states import Completed, Failed, State

from layoutloop.errors import MESSAGE_PREFIX, WAITING_PREFIX
from layoutloop.flows.graph import Graph, ancestors, changes, dvc_environment
from layoutloop.store import paths

WAITING = "WaitingForLabels"

_DVC_ADVICE = (
    "To track the changes",
    "git add",
    "To enable auto staging",
    "dvc config core.autostage",
    "Use `dvc push`",
)


def as_code_block(text: str) -> str:
    """Indented, since the text could close a fence."""
    return "".join(f"    {line}" for line in text.splitlines(keepends=True))


@task(task_run_name="{stage}", cache_policy=NO_CACHE)
def reproduce(workspace: Path, stage: str) -> State[Any]:
    """Fails with the stage's own message, if it stopped on a user's mistake."""
    log, failure = get_run_logger(), f"the stage {stage} failed; its output is above"
    waiting: list[str] = []
    command = ["dvc", "--wait-for-lock", "repro", "--single-item", stage]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    with subprocess.Popen(command, cwd=workspace, env=dvc_environment(), **pipes) as process:
        for line in filter(None, map(str.rstrip, process.stdout or ())):
            if line.startswith(MESSAGE_PREFIX):
                failure = line
            elif line.startswith(WAITING_PREFIX):
                waiting.append(line)
            elif not waiting and not line.lstrip().startswith(_DVC_ADVICE):
                log.info("%s", line)
    if waiting:
        return Completed(name=WAITING, message="\n".join(waiting))
    return Failed(message=failure) if process.returncode else Completed()


@flow(name="layoutloop", validate_parameters=False)
def pipeline(workspace: Path, graph: Graph, workers: int) -> State[Any]:
    """After a failure no stage starts, and those under way finish, so that their work is kept.

    While a stage waits for people, all that does not need it runs.
    """
    changed, needs = changes(workspace).keys(), ancestors(graph)
    due = {stage for stage in graph if changed & {stage, *needs[stage]}}
    dependants = Counter(ancestor for stage in due for ancestor in needs[stage])
    order = TopologicalSorter({stage: graph[stage] & due for stage in due})
    order.prepare()
    ready: list[str] = []
    running: dict[PrefectFuture[Any], str] = {}
    failures: list[str] = []
    waiting: list[str] = []
    while True:
        # The stage that most others wait for goes first; among equals, the one nearest the start.
        ready = sorted([*ready, *order.get_ready()], key=lambda stage: (dependants[stage], -len(needs[stage]), stage))
        while ready and len(running) < workers and not failures:
            stage = ready.pop()
            running[reproduce.submit(workspace, stage)] = stage
        if not running:
            break
        finished = next(as_completed(list(running)))
        finished.wait()
        stage = running.pop(finished)
        if finished.state.name == WAITING:
            waiting.append(str(finished.state.message))
        elif finished.state.is_completed():
            order.done(stage)
        else:
            failures.append(str(finished.state.message))
            get_run_logger().error("%s", failures[-1])
    if failures:
        return Failed(message=failures[0])
    for report in sorted((workspace / paths.REPORTS).glob("*.json")):
        create_markdown_artifact(as_code_block(report.read_text(encoding="utf-8")), description=report.name)
    if waiting:
        return Completed(name=WAITING, message="\n".join(waiting))
    return Completed(message=f"{len(due)} of {len(graph)} stages were due")
