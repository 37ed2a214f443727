"""One DVC stage as a Prefect task, and the reading of what `dvc repro` prints for it."""

import logging
import re
import subprocess
import threading
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run
from prefect.states import Cancelled, Completed, Failed, State

from layoutloop.errors import MESSAGE_PREFIX, WAITING_PREFIX
from layoutloop.flows import supervisor
from layoutloop.flows.artifacts import LiveProgress, publish_outputs
from layoutloop.flows.progress import WARNING_PREFIX, ProgressDisplay, progress_in
from layoutloop.store.graph import dvc_environment
from layoutloop.tasks.stage import DEVICE_PREFIX

_DVC_ERROR, _STAGE_FAILED = "ERROR: ", ": failed to run: "
_DVC_CHATTER = re.compile(
    r"\s*(To track the changes|git add |To enable auto staging|dvc config core|Use `dvc push`|Running stage|> python"
    r"|(Updating|Generating) lock file|Data and pipelines are up|(Stage )?'.*' (didn't change|is cached)"
    r"|WARNING: ('data/labels' is empty|stage: .* is frozen))"
)


@dataclass
class Output:
    """`mistake` is what the user must mend. Without one, a failure may pass."""

    unchanged: bool = False
    mistake: str | None = None
    ending: str = "was killed"
    waiting: list[str] = field(default_factory=list)
    last_lines: deque[str] = field(default_factory=lambda: deque(maxlen=60))

    def take(self, line: str) -> bool:
        """Whether the line belongs in the log, as opposed to DVC's routine or a message that is shown at the end."""
        if _DVC_CHATTER.match(line):
            self.unchanged |= "didn't change" in line
        elif line.startswith(MESSAGE_PREFIX):
            self.mistake = line.removeprefix(MESSAGE_PREFIX)
        elif line.startswith(WAITING_PREFIX):
            self.waiting.append(line)
        elif not line.startswith(_DVC_ERROR):
            self.last_lines.append(line)
            return True
        elif _STAGE_FAILED not in line:
            self.mistake = self.mistake or f"DVC: {line.removeprefix(_DVC_ERROR)}"
        else:
            self.ending = line.rpartition(", ")[2]
        return False

    def cause(self) -> str:
        """Of a crash. The last line of a traceback names the exception."""
        return f"{self.ending}; its last line was: {self.last_lines[-1]}" if self.last_lines else self.ending


RAN, UP_TO_DATE, WAITING, NOT_REACHED = "Ran", "UpToDate", "WaitingForLabels", "NotReached"

_RETRY_SECONDS = [2.0, 10.0]

# Prefect logs the end of every task that is not completed as an error, which would bury a real one.
_HARMLESS = tuple(f"Finished in state {name}" for name in (UP_TO_DATE, NOT_REACHED))
logging.getLogger("prefect.task_runs").addFilter(lambda record: not record.getMessage().startswith(_HARMLESS))


class StageCrashed(Exception):
    """It failed with no word of a user's mistake, as when it is killed or loses its GPU."""


class RunningStages:
    """The stages that are running, so that all can be stopped. A plain class, which Prefect does not copy."""

    def __init__(self, workspace: Path, display: ProgressDisplay) -> None:
        self.workspace, self.display, self.stopped = workspace, display, False
        self._processes: list[subprocess.Popen[str]] = []
        self._lock = threading.Lock()

    def start(self, stage: str, gpus: tuple[str, ...], force: bool) -> "subprocess.Popen[str] | None":
        environment = dvc_environment() | {"PYTHONUNBUFFERED": "1"}
        environment |= {"CUDA_VISIBLE_DEVICES": ",".join(gpus)} if gpus else {}
        command = ["dvc", "--wait-for-lock", "repro", "--single-item", *(["--force"] if force else []), stage]
        with self._lock:
            if self.stopped:
                return None
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            self._processes.append(process := supervisor.start(command, cwd=self.workspace, env=environment, **pipes))
        return process

    def stop(self) -> None:
        with self._lock:
            self.stopped = True
        for process in self._processes:
            supervisor.release(process)
        for process in self._processes:
            process.wait()


@task(
    name="stage",
    task_run_name="{stage}",
    cache_policy=NO_CACHE,
    retries=len(_RETRY_SECONDS),
    retry_delay_seconds=_RETRY_SECONDS,
    retry_condition_fn=lambda _task, _run, state: isinstance(state.data, StageCrashed),
)
def reproduce(stages: RunningStages, stage: str, gpus: tuple[str, ...], force: bool) -> State[Any]:
    """A crash is retried, from the checkpoint if there is one. A user's mistake is not, and is the state's message."""
    if (process := stages.start(stage, gpus, force)) is None:
        return Cancelled()
    stages.display.start(stage)
    log, output, live = get_run_logger(), Output(), LiveProgress(stage)
    with process:
        for line in filter(None, map(str.rstrip, process.stdout or ())):
            if stages.stopped or not output.take(line):
                continue
            log.log(logging.WARNING if line.startswith(WARNING_PREFIX) else logging.INFO, "%s", line)
            if progress := progress_in(line):
                stages.display.advance(stage, progress.share, progress.seconds_left)
                live.add(progress)
            elif line.startswith((WARNING_PREFIX, DEVICE_PREFIX)):
                stages.display.say(stage, line)
        process.wait()
    live.show()
    if stages.stopped and process.returncode:
        return Cancelled()
    if output.waiting:
        log.info("%s", message := "\n".join(output.waiting))
        return Completed(name=WAITING, message=message)
    if process.returncode and output.mistake:
        log.error("%s", output.mistake)
        return Failed(message=MESSAGE_PREFIX + output.mistake)
    if process.returncode:
        for line in output.last_lines:
            stages.display.say(stage, line)
        stages.display.say(stage, f"crashed in try {task_run.run_count} of {len(_RETRY_SECONDS) + 1}")
        raise StageCrashed(output.cause())
    publish_outputs(stages.workspace, stage, with_sheets=not output.unchanged)
    return _passed_over(UP_TO_DATE) if output.unchanged else Completed(name=RAN)


@task(name="stage", task_run_name="{stage}", cache_policy=NO_CACHE)
def pass_over(workspace: Path, stage: str, reason: str) -> State[Any]:
    """Shows a stage that is not started."""
    if reason == UP_TO_DATE:
        publish_outputs(workspace, stage, with_sheets=False)
    return _passed_over(reason)


def _passed_over(reason: str) -> State[Any]:
    """Prefect colours a task by its state's type alone. Cancelled is grey, which leaves green to what ran."""
    return Completed(name=reason) if reason == WAITING else Cancelled(name=reason)
