"""Mistakes that a user can mend, as opposed to faults of the program."""

import errno
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from textwrap import indent
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `layoutloop --help` has no time for it
    from pydantic import ValidationError

USER_ERROR_STATUS = 2
MESSAGE_PREFIX = "error: "
RESULTS_VARIABLE, RESULT_MARK = "LAYOUTLOOP_RESULTS", "\x1eresult "
_WAITING_STATUS = 75  # EX_TEMPFAIL


class UserError(Exception):
    """Its message names the file, the record and the cure."""


class Waiting(Exception):
    """Nothing is wrong: people have yet to answer. Its message says who, and where."""


class Outcome(StrEnum):
    RAN = "ran"
    UNCHANGED = "unchanged"
    WAITING = "waiting"
    MISTAKE = "mistake"
    CRASH = "crash"


def report_result(outcome: Outcome, message: str = "") -> None:
    """To the flow that started this process, if one did. A line of JSON in its output needs no room on a disk."""
    if RESULTS_VARIABLE in os.environ:
        sys.stderr.write(f"{RESULT_MARK}{json.dumps({'outcome': outcome, 'message': message})}\n")


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    try:
        yield
        return
    except UserError as error:
        outcome, status, message = Outcome.MISTAKE, USER_ERROR_STATUS, f"{MESSAGE_PREFIX}{error}"
    except Waiting as waiting:
        outcome, status, message = Outcome.WAITING, _WAITING_STATUS, indent(str(waiting), "waiting: ")
    except Exception as error:
        if not _is_lack_of_room(error):
            raise
        lack = "there is no room left on the disk; free some, and run again: what was finished is kept"
        outcome, status, message = Outcome.MISTAKE, USER_ERROR_STATUS, MESSAGE_PREFIX + lack
    report_result(outcome, message)
    print(message, file=sys.stderr)
    raise SystemExit(status)


def _is_lack_of_room(error: BaseException | None) -> bool:
    """By its words, since safetensors, torch and SQLite raise errors of their own."""
    signs = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full")
    return error is not None and (any(sign in str(error) for sign in signs) or _is_lack_of_room(error.__context__))


def explain(error: "ValidationError", prefix: tuple[str, ...] = ()) -> str:
    """Pydantic's findings on one line, each after the dotted key that it concerns."""
    wording = {"extra_forbidden": "unknown key; remove it or correct its spelling", "missing": "missing; add it"}
    findings = []
    for finding in error.errors()[:5]:
        key = ".".join(str(part) for part in (*prefix, *finding["loc"]))
        message = wording.get(finding["type"], finding["msg"].removeprefix("Value error, "))
        findings.append(f"{key}: {message}" if key else message)
    return "; ".join(findings)
