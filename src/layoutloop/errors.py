"""Mistakes that a user can mend, as opposed to faults of the program."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `layoutloop --help` has no time for it
    from pydantic import ValidationError

USER_ERROR_STATUS = 2
MESSAGE_PREFIX = "error: "
WAITING_STATUS = 75  # EX_TEMPFAIL
WAITING_PREFIX = "waiting: "


class UserError(Exception):
    """Its message names the file, the record and the cure."""


class Waiting(Exception):
    """Nothing is wrong: people have yet to answer. Its message says who, and where."""


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        print(f"{MESSAGE_PREFIX}{error}", file=sys.stderr)
        raise SystemExit(USER_ERROR_STATUS) from None
    except Waiting as waiting:
        print(*(f"{WAITING_PREFIX}{line}" for line in str(waiting).splitlines()), sep="\n", file=sys.stderr)
        raise SystemExit(WAITING_STATUS) from None
    except Exception as error:
        if not _is_lack_of_room(error):
            raise
        cure = "free some, and run again: what was finished is kept"
        print(f"{MESSAGE_PREFIX}there is no room left on the disk; {cure}", file=sys.stderr)
        raise SystemExit(USER_ERROR_STATUS) from None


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
