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

from layoutloop.errors import MESSAGE_PREFIX
from layoutloop.flows.graph import Graph, ancestors, changes, dvc_environment
from layoutloop.store import paths

_DVC_ADVICE = (
    "To track the changes",
    "git add",
    "To enable auto staging",
    "dvc config core.autostage",
    "Use `dvc push`",
)


@task(task_run_name="{stage}", cache_policy=NO_CACHE)
def reproduce(workspace: Path, stage: str) -> State[Any]:
    """Fails with the stage's own message, if it stopped on a user's mistake."""
    log, failure = get_run_logger(), f"the stage {stage} failed; its output is above"
    command = ["dvc", "--wait-for-lock", "repro", "--single-item", stage]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    with subprocess.Popen(command, cwd=workspace, env=dvc_environment(), **pipes) as process:
        for line in filter(None, map(str.rstrip, process.stdout or ())):
            if line.startswith(MESSAGE_PREFIX):
                failure = line
            elif not line.lstrip().startswith(_DVC_ADVICE):
                log.info("%s", line)
    return Failed(message=failure) if process.returncode else Completed()


@flow(name="layoutloop", validate_parameters=False)
def pipeline(workspace: Path, graph: Graph, workers: int) -> State[Any]:
    """After a failure no stage starts, and those under way finish, so that their work is kept."""
    changed, needs = changes(workspace).keys(), ancestors(graph)
    due = {stage for stage in graph if changed & {stage, *needs[stage]}}
    dependants = Counter(ancestor for stage in due for ancestor in needs[stage])
    order = TopologicalSorter({stage: graph[stage] & due for stage in due})
    order.prepare()
    ready: list[str] = []
    running: dict[PrefectFuture[Any], str] = {}
    failures: list[str] = []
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
        order.done(running.pop(finished))
        if not finished.state.is_completed():
            failures.append(str(finished.state.message))
            get_run_logger().error("%s", failures[-1])
    if failures:
        return Failed(message=failures[0])
    for report in sorted((workspace / paths.REPORTS).glob("*.json")):
        indented = "".join(f"    {line}" for line in report.read_text(encoding="utf-8").splitlines(keepends=True))
        create_markdown_artifact(indented, description=report.name)
    return Completed(message=f"{len(due)} of {len(graph)} stages were due")
