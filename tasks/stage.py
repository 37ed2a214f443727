"""What every stage does around its own work."""

import logging
import sys
from collections.abc import Callable

from layoutloop.errors import exit_on_user_error


def run_stage(work: Callable[..., None]) -> None:
    """Passes the command's arguments on: a source's name, for a stage that runs once for each."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("layoutloop").setLevel(logging.INFO)
    with exit_on_user_error():
        work(*sys.argv[1:])
