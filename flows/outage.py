"""Calls that a run can do without, so that a Prefect server that is away neither stops nor slows it."""

from collections.abc import Callable
from functools import wraps
from time import monotonic
from typing import ParamSpec, TypeVar

from prefect import get_run_logger
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# In lengths of the call that failed. One failure costs no rest, and in a long outage waiting takes a tenth of the time.
_RESTS = (0, 1, 3, 9)


class Outage:
    def __init__(self) -> None:
        self.failures, self.resting_until = 0, 0.0

    def guard(self, call: Callable[Arguments, Result]) -> Callable[Arguments, Result | None]:
        @wraps(call)
        def attempt(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result | None:
            if (started := monotonic()) < self.resting_until:
                return None
            try:
                # Prefect's own retries take a minute for each call.
                with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}):
                    result = call(*arguments, **options)
            except Exception as error:  # a proxy may answer for the server, with anything
                rest = _RESTS[min(self.failures, len(_RESTS) - 1)] * (monotonic() - started)
                self.failures, self.resting_until = self.failures + 1, monotonic() + rest
                get_run_logger().warning("going on without the server: %s in %s", type(error).__name__, call.__name__)
                return None
            self.failures = 0
            return result

        return attempt


if_the_server_answers = Outage().guard
