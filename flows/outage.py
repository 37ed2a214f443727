"""Calls that a run can do without, so that a Prefect server that is away neither stops nor slows it."""

import time
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import httpx
from prefect import get_run_logger
from prefect.exceptions import ObjectNotFound
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Times the length of the call that failed, so that waiting takes at most a tenth of the run.
_REST = 9
_resting_until = 0.0


def if_the_server_answers(call: Callable[Arguments, Result]) -> Callable[Arguments, Result | None]:
    @wraps(call)
    def attempt(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result | None:
        global _resting_until
        if (started := time.monotonic()) < _resting_until:
            return None
        try:
            # Prefect's own retries take a minute for each call.
            with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}):
                return call(*arguments, **options)
        except (httpx.HTTPError, ObjectNotFound) as error:
            _resting_until = time.monotonic() + _REST * (time.monotonic() - started)
            get_run_logger().warning("going on without the server: %s in %s", type(error).__name__, call.__name__)
            return None

    return attempt
