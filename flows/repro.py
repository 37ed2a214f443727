"""`dvc repro` of one stage, in forks of the warm process. The stage's last lines are its results, as data.

DVC starts a stage's command in a shell. For one of our stages that command only wakes a fork that stands by, and waits
for its status: see `tasks/__init__.py`. All these processes are one group, which ends when its lifeline closes.
"""

import atexit
import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from importlib import import_module
from logging.handlers import BufferingHandler
from multiprocessing import get_context
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import psutil

from layoutloop.errors import MESSAGE_PREFIX, RESULTS_VARIABLE, Outcome, exit_on_user_error, report_result
from layoutloop.tasks import STANDBY_VARIABLE

_PATIENCE = 20  # seconds


@dataclass(frozen=True)
class Order:
    """`may_be_current` is false for a stage that has never run, which saves asking."""

    stage: str
    is_ours: bool
    force: bool
    may_be_current: bool
    gpus: str | None


def fork(work: Callable[..., None], *arguments: Any) -> BaseProcess:
    process = get_context("fork").Process(target=work, args=arguments)
    process.start()
    return process


def supervise(lifeline: int, output: int) -> None:
    os.setsid()
    signal.signal(signal.SIGINT, lambda *_: None)  # a handler, and not SIG_IGN, which a command would inherit
    for theirs, ours in ((os.open(os.devnull, os.O_RDONLY), 0), (output, 1), (output, 2)):
        os.dup2(theirs, ours)
    os.close(output)
    order = Order(**json.loads((owner := os.fdopen(lifeline)).readline()))
    os.environ |= {RESULTS_VARIABLE: "1", "LAYOUTLOOP_FORCE": "1" * order.force}
    os.environ |= {"CUDA_VISIBLE_DEVICES": order.gpus} if order.gpus else {}
    with exit_on_user_error(), TemporaryDirectory() as folder:
        os.mkfifo(pipe := Path(folder, "status"))
        standby = fork(_stand_by, order.stage, pipe)
        dvc = fork(_reproduce, order, pipe)
        threading.Thread(target=_stop_with, args=[owner, dvc], daemon=True).start()
        dvc.join()
        standby.kill()
        standby.join()
    if dvc.exitcode:  # what a failed command started must not go on without it
        os.killpg(0, signal.SIGKILL)


def _stop_with(owner: IO[str], dvc: BaseProcess) -> None:
    """A command that outlasts Ctrl-C is killed before DVC is, so that DVC can release its locks."""
    owner.read()
    os.killpg(0, signal.SIGINT)
    time.sleep(_PATIENCE)
    with suppress(psutil.Error):
        for command in psutil.Process(dvc.pid).children():
            command.kill()
    time.sleep(_PATIENCE)
    os.killpg(0, signal.SIGKILL)


def _stand_by(stage: str, pipe: Path) -> None:
    with suppress(BrokenPipeError), pipe.open("wb") as caller:  # opens once DVC's command reads it
        (process := fork(_run_stage, stage)).join()
        status = process.exitcode or 0
        caller.write(bytes([status if status >= 0 else 128 - status]))


def _run_stage(stage: str) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ["DVC_STAGE"] = stage
    name, _, key = stage.partition("@")
    sys.argv[1:] = [key] if key else []
    try:
        import_module(f"layoutloop.tasks.{name}").STAGE.main()
    finally:
        atexit._run_exitfuncs()  # libraries remove their temporary files there, which a fork's end skips


def _reproduce(order: Order, pipe: Path) -> None:
    from dvc.cli import main
    from dvc.stage.exceptions import StageCmdFailedError

    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ |= {STANDBY_VARIABLE: str(pipe)} if order.is_ours else {}
    said = BufferingHandler(sys.maxsize)
    said.setLevel(logging.ERROR)
    logging.getLogger("dvc").handlers = [said]

    def dvc(*arguments: str) -> bool:
        with redirect_stdout(None):  # the stage's command still has the real one
            return main(["--wait-for-lock", *arguments, order.stage]) == 0

    if order.may_be_current and not order.force and dvc("status", "--quiet"):
        report_result(Outcome.UNCHANGED)
    elif dvc("repro", "--single-item", *(["--force"] if order.force else [])):
        report_result(Outcome.RAN)
    else:
        error = next((record.exc_info[1] for record in reversed(said.buffer) if record.exc_info), None)
        error = (error and error.__cause__) or error
        if isinstance(error, StageCmdFailedError):
            report_result(Outcome.CRASH, str(error))
        else:
            report_result(Outcome.MISTAKE, f"{MESSAGE_PREFIX}DVC: {error}")
        sys.exit(1)
