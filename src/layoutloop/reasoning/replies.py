"""Every reply that was paid for, by the content of its request, and what they all cost."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple


class Reply(NamedTuple):
    text: str
    is_cut_off: bool


class ReplyCache:
    """A reply is on disk before it is used, so that a crash loses at most the calls under way."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._run("create table if not exists replies (request text primary key, text text, is_cut_off integer)")
        self._run("create table if not exists spending (tokens integer)")

    def get(self, request: str) -> Reply | None:
        rows = self._run("select text, is_cut_off from replies where request = ?", request)
        return Reply(rows[0][0], bool(rows[0][1])) if rows else None

    def put(self, request: str, reply: Reply) -> None:
        self._run("insert or ignore into replies values (?, ?, ?)", request, *reply)

    def spent(self) -> int:
        return self._run("select coalesce(sum(tokens), 0) from spending")[0][0]

    def spend(self, tokens: int) -> None:
        self._run("insert into spending values (?)", tokens)

    def _run(self, statement: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
            return database.execute(statement, values).fetchall()
