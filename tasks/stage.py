"""What every stage does around its own work."""

import logging
import os
import sys
from collections.abc import Callable

from layoutloop.errors import exit_on_user_error


def log_progress() -> None:
    log = logging.getLogger("layoutloop")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.DEBUG if os.environ.get("LAYOUTLOOP_LOG") == "debug" else logging.INFO)
    log.propagate = False


def run_stage(work: Callable[..., None]) -> None:
    """Passes the command's arguments on: a source's name, for a stage that runs once for each."""
    log_progress()
    with exit_on_user_error():
        work(*sys.argv[1:])
