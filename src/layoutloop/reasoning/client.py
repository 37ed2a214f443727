"""Calls OpenAI-compatible endpoints: many at once, within a rate and a budget, and never twice for one thing."""

import hashlib
import json
import os
import random
import re
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

import httpx

from layoutloop.errors import UserError
from layoutloop.params.evaluator import CallParams, Endpoint


class Reply(NamedTuple):
    text: str
    is_cut_off: bool


class ReplyCache:
    """Every reply that was paid for, by its request. Each is on disk before it is used, so a crash loses few."""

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


Item = TypeVar("Item")
Result = TypeVar("Result")
Content = list[dict[str, Any]]

FIRST_PAUSE = 1.0

_LONGEST_PAUSE = 120.0
_PASSING = (408, 409, 425, 429)
_REFUSED = (400, 413, 422)
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
# For holding tokens back before a call: more than a text or a picture of ours takes.
_BYTES_A_TOKEN, _TOKENS_A_PICTURE = 2, 1500


class BadReply(Exception):
    """Its message is the kind of fault, by which such replies are counted."""


class ChatClient:
    def __init__(self, params: CallParams, cache: Path) -> None:
        self.params, self._cache = params, ReplyCache(cache)
        # Over all runs, since a schedule or a retry would otherwise renew the budget with nobody watching.
        self.spent = self._cache.spent()
        self._http = httpx.Client(timeout=params.timeout, limits=httpx.Limits(max_connections=params.concurrency))
        self._state, self._stopped = threading.Condition(), threading.Event()
        self._held_back, self._next_start = 0, 0.0
        self._asking = WeakValueDictionary[str, Any]()

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """In order, with only a few items in memory. After a failure the calls under way finish, and are kept."""
        waiting = deque[Future[Result]]()
        self._stopped.clear()
        with ThreadPoolExecutor(self.params.concurrency) as pool:
            try:
                for item in items:
                    waiting.append(pool.submit(work, item))
                    if len(waiting) > 4 * self.params.concurrency:
                        yield waiting.popleft().result()
                while waiting:
                    yield waiting.popleft().result()
            finally:
                self._stopped.set()
                pool.shutdown(cancel_futures=True)

    def ask(self, endpoint: Endpoint, content: Content, parse: Callable[[str], Result]) -> Result:
        """Asks again while `parse` or the reply itself is at fault, and then raises the last `BadReply`."""
        for attempt in range(self.params.attempts):
            try:
                reply = self._reply(endpoint, content, attempt)
                if reply.is_cut_off:
                    raise BadReply("cut off")
                if not (text := _THINKING.sub("", reply.text).strip()):
                    raise BadReply("empty")
                return parse(text)
            except BadReply as error:
                fault = error
        raise fault

    def _reply(self, endpoint: Endpoint, content: Content, attempt: int) -> Reply:
        if attempt:  # a server that decodes greedily would otherwise only repeat itself
            content = [*content, {"type": "text", "text": f"(Attempt {attempt + 1}. Be brief, and keep to the form.)"}]
        is_text = all(part["type"] == "text" for part in content)
        message = {"role": "user", "content": "\n".join(part["text"] for part in content) if is_text else content}
        body = {"model": endpoint.model, "messages": [message], "max_tokens": endpoint.max_tokens}
        request = hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
        with self._state:
            one_asker = self._asking.setdefault(request, threading.Lock())
        with one_asker:
            if (reply := self._cache.get(request)) is None:
                sizes = (
                    len(part["text"].encode()) // _BYTES_A_TOKEN if "text" in part else _TOKENS_A_PICTURE
                    for part in content
                )
                reply = self._paid_for(endpoint, body, sum(sizes) + endpoint.max_tokens)
                self._cache.put(request, reply)
            return reply

    def _paid_for(self, endpoint: Endpoint, body: dict[str, Any], most: int) -> Reply:
        with self._state:
            self._state.wait_for(
                lambda: not self._held_back or self.spent + self._held_back + most <= self.params.token_budget
            )
            if self.spent + most > self.params.token_budget:
                raise UserError(
                    f"this workspace has spent {self.spent:,} tokens, and the next call could pass calls.token_budget; "
                    "the replies so far are kept, so raise the budget and run it again"
                )
            self._held_back += most
        used = 0
        try:
            response, used = self._post(endpoint, body), most
            try:
                answer = response.json()
                choice, used = answer["choices"][0], int((answer.get("usage") or {}).get("total_tokens") or most)
                text = (choice["message"].get("content") or "").encode(errors="replace").decode()
                return Reply(text, choice.get("finish_reason") == "length")
            except (ValueError, LookupError, TypeError, AttributeError):
                raise UserError(
                    f"{endpoint.url} does not answer as a chat endpoint does; it usually ends in /v1"
                ) from None
        finally:
            with self._state:
                self.spent, self._held_back = self.spent + used, self._held_back - most
                self._state.notify_all()
            self._cache.spend(used)

    def _post(self, endpoint: Endpoint, body: dict[str, Any]) -> httpx.Response:
        headers, pause = _credentials(endpoint), 0.0
        for retry in range(self.params.retries + 1):
            self._wait(pause)
            pause = FIRST_PAUSE * 2**retry * random.uniform(0.75, 1.25)
            try:
                response = self._http.post(f"{endpoint.url.rstrip('/')}/chat/completions", json=body, headers=headers)
            except httpx.TransportError as error:
                trouble = (
                    "no answer within calls.timeout" if isinstance(error, httpx.TimeoutException) else "no connection"
                )
                continue
            if response.is_success:
                return response
            # The body is never shown, since some servers repeat the key in it.
            trouble = f"the status {response.status_code} {response.reason_phrase}"
            if response.status_code in _REFUSED:
                raise BadReply(f"refused with {trouble}")
            if response.status_code not in _PASSING and not response.is_server_error:
                cure = (
                    "check the key in its key_variable"
                    if response.status_code in (401, 403)
                    else "check its url and model"
                )
                raise UserError(f"{endpoint.model} at {endpoint.url} gave {trouble}; {cure}")
            if (asked_for := response.headers.get("Retry-After", "")).isdecimal():
                pause = max(pause, float(asked_for))
        raise UserError(
            f"{endpoint.model} at {endpoint.url} gave {trouble}, {self.params.retries + 1} times over; the replies so "
            "far are kept, so run it again when the server is well"
        )

    def _wait(self, pause: float) -> None:
        """For the pause, and then for this call's turn."""
        self._stopped.wait(min(pause, _LONGEST_PAUSE))
        with self._state:
            start = max(self._next_start, time.monotonic())
            self._next_start = start + 60 / self.params.per_minute
        if self._stopped.wait(max(start - time.monotonic(), 0)):
            raise UserError("stopped, since another call failed")


def _credentials(endpoint: Endpoint) -> dict[str, str]:
    if endpoint.key_variable is None:
        return {}
    key = os.environ.get(endpoint.key_variable, "").strip()
    if not key or not key.isascii() or not key.isprintable():
        raise UserError(
            f"{endpoint.model} needs a key; put it, and nothing else, in the variable {endpoint.key_variable}"
        )
    return {"Authorization": f"Bearer {key}"}
