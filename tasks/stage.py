"""What every stage does around its own work."""

import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path

from layoutloop.errors import UserError, exit_on_user_error
from layoutloop.store import paths
from layoutloop.tasks.fingerprint import settings_of


def log_progress() -> None:
    log = logging.getLogger("layoutloop")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.DEBUG if os.environ.get("LAYOUTLOOP_LOG") == "debug" else logging.INFO)
    log.propagate = False


def run_stage(work: Callable[..., None]) -> None:
    """Passes the command's arguments on: a source's name, for a stage that runs once for each."""
    log_progress()
    with exit_on_user_error():
        if not paths.GRAPH.exists():
            raise UserError(f"{Path.cwd()} is not a workspace; run the stage in one, or `layoutloop init DIR` first")
        stage = (Path(sys.argv[0]).stem, *sys.argv[1:])
        before = settings_of(*stage)
        work(*sys.argv[1:])
        # DVC reads both only now, and would record the new ones for what the old ones made.
        if settings_of(*stage) != before:
            raise UserError(f"the params or the code of {'@'.join(stage)} changed while it ran; run it again")
