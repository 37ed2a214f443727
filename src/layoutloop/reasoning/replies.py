"""What a chat endpoint may answer, and the cache of its replies."""

import sqlite3
from contextlib import closing
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from layoutloop.errors import UserError


class BadReply(Exception):
    """Its message is the kind of fault, by which such replies are counted."""


class Refusal(BadReply):
    """Of this request, so that another may yet be taken. `reason` is in the server's words."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(f"refused with {status}")
        self.reason, self.in_full = reason, f'{status}: "{reason}"' if reason else status


class ServerBusy(UserError):
    """The server was reached, and gave only errors that may pass."""

    def __init__(self, server: str, answer: str) -> None:
        self.trouble = f"{server} keeps giving {answer}"
        super().__init__(f"{self.trouble}; the replies so far are kept, so run it again when the server is well")


class Ending(IntEnum):
    """The cache stores these numbers."""

    WHOLE = 0
    OUT_OF_TOKENS = 1
    FILTERED = 2


class Reply(NamedTuple):
    text: str
    ending: Ending


class ReplyCache:
    """Every reply that was paid for, by its request. Each is on disk before it is used, so a crash loses few."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._run("create table if not exists replies (request text primary key, text text, is_cut_off integer)")
        self._run("create table if not exists spending (tokens integer)")

    def get(self, request: str) -> Reply | None:
        rows = self._run("select text, is_cut_off from replies where request = ?", request)
        return Reply(rows[0][0], Ending(rows[0][1])) if rows else None

    def put(self, request: str, reply: Reply) -> None:
        self._run("insert or ignore into replies values (?, ?, ?)", request, *reply)

    def spent(self) -> int:
        return self._run("select coalesce(sum(tokens), 0) from spending")[0][0]

    def spend(self, tokens: int) -> None:
        self._run("insert into spending values (?)", tokens)

    def _run(self, statement: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
            return database.execute(statement, values).fetchall()
