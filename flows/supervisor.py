"""Runs a command that cannot outlive this process, even if this process is killed.

Between the two stands this module as a script, in a session of its own. When its input closes, for whatever reason,
it interrupts all processes of that session's group, and kills those that are still there after a while.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

_PATIENCE = 20  # seconds


def start(command: Sequence[str], **options: Any) -> "subprocess.Popen[str]":
    """Stop it with `release`."""
    supervised = [sys.executable, "-I", "-S", __file__, *command]
    return subprocess.Popen(
        supervised, stdin=subprocess.PIPE, start_new_session=True, text=True, errors="replace", **options
    )


def release(process: "subprocess.Popen[str]") -> None:
    if process.stdin:
        process.stdin.close()


def _hold(command: Sequence[str]) -> None:
    # A handler, and not SIG_IGN, which the command would inherit.
    signal.signal(signal.SIGINT, lambda *_: None)
    child, released = subprocess.Popen(command, stdin=subprocess.DEVNULL), threading.Event()

    def watch() -> None:
        os.read(0, 1)
        released.set()
        os.killpg(0, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            child.wait(_PATIENCE)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    status = child.wait()
    if released.is_set() or status < 0:  # what a killed command started must not go on without it
        os.killpg(0, signal.SIGKILL)
    os._exit(status)


if __name__ == "__main__":
    _hold(sys.argv[1:])
