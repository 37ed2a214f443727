"""Calls OpenAI-compatible endpoints: many at once, within a rate and a budget, and never twice for one thing."""

import hashlib
import json
import logging
import random
import re
import sqlite3
import threading
import time
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

import httpx
from PIL import Image

from layoutloop.errors import UserError
from layoutloop.layout.pictures import encode_picture
from layoutloop.params.evaluator import CallParams, Endpoint
from layoutloop.reasoning.protocol import ServerError, address_of, headers_for

log = logging.getLogger(__name__)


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


Item = TypeVar("Item")
Result = TypeVar("Result")
Content = list[dict[str, Any]]

FIRST_PAUSE = 1.0

_LONGEST_PAUSE = 120.0
# By `finish_reason`. Servers have many words for a reply that is whole.
_ENDINGS = {"length": Ending.OUT_OF_TOKENS, "model_length": Ending.OUT_OF_TOKENS, "content_filter": Ending.FILTERED}
_BROKEN_OFF = ("insufficient_system_resource", "aborted", "abort", "error")
CUT_OFF = "cut off"
_FAULTS = {Ending.OUT_OF_TOKENS: CUT_OFF, Ending.FILTERED: "stopped by a content filter"}
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
# For holding tokens back before a call: more than a text or a picture of ours takes.
_BYTES_A_TOKEN, _TOKENS_A_PICTURE = 2, 1500


class BadReply(Exception):
    """Its message is the kind of fault, by which such replies are counted."""


class Refusal(BadReply):
    def __init__(self, error: ServerError) -> None:
        super().__init__(f"refused with {error.name}")
        self.error = error


class ServerBusy(UserError):
    """The server was reached, and gave only errors that may pass."""

    def __init__(self, trouble: str) -> None:
        super().__init__(f"{trouble}; the replies so far are kept, so run it again when the server is well")
        self.trouble = trouble


class _Passing(Exception):
    """The same call may succeed later."""

    def __init__(self, trouble: str, pause: float = 0.0, *, was_reached: bool = True) -> None:
        super().__init__(trouble)
        self.pause, self.was_reached = pause, was_reached


def words(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def jpeg(picture: Image.Image) -> dict[str, Any]:
    encoded = b64encode(encode_picture(picture, "JPEG", quality=85)).decode()
    return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{encoded}"}}


def _has_picture(content: Content) -> bool:
    return any(part["type"] != "text" for part in content)


def _body(endpoint: Endpoint, content: Content) -> dict[str, Any]:
    """The cache knows a request by this, whatever name the server has for `max_tokens`."""
    said = content if _has_picture(content) else "\n".join(part["text"] for part in content)
    return {"model": endpoint.model, "messages": [{"role": "user", "content": said}], "max_tokens": endpoint.max_tokens}


def _failure(endpoint: Endpoint, error: ServerError) -> UserError:
    return UserError(f"{endpoint.model} at {endpoint.url} gave {error}; {error.cure(endpoint)}")


class ChatClient:
    def __init__(self, params: CallParams, cache: Path) -> None:
        self.params, self._cache = params, ReplyCache(cache)
        # Over all runs, since a schedule or a retry would otherwise renew the budget with nobody watching.
        self.spent = self._cache.spent()
        self._http = httpx.Client(timeout=params.timeout, limits=httpx.Limits(max_connections=params.concurrency))
        self._state, self._stopped = threading.Condition(), threading.Event()
        self._held_back, self._next_start = 0, 0.0
        self._asking = WeakValueDictionary[str, Any]()
        self._want_max_completion_tokens, self._told = set[Endpoint](), set[tuple[Endpoint, str]]()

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
                if reply.ending != Ending.WHOLE:
                    raise BadReply(_FAULTS[reply.ending])
                if not (text := _THINKING.sub("", reply.text).strip()):
                    raise BadReply("empty")
                return parse(text)
            except BadReply as error:
                fault = error
        if isinstance(fault, Refusal) and fault.error.message:
            self._explain(endpoint, fault, with_picture=_has_picture(content))
        raise fault

    def probe(self, endpoint: Endpoint, *, with_picture: bool) -> Reply:
        """One small call that holds nothing of the user's. It is never cached, since keys and models expire."""
        shown = [jpeg(Image.new("RGB", (64, 64), "grey"))] if with_picture else []
        try:
            return self._call(endpoint, [*shown, words("Answer with the one word OK.")])
        except Refusal as refusal:
            raise _failure(endpoint, refusal.error) from None

    def _explain(self, endpoint: Endpoint, refusal: Refusal, *, with_picture: bool) -> None:
        """A retired model and an unwelcome layout get the same status. Only the first also fails a probe."""
        with self._state:
            if (kind := (endpoint, str(refusal))) in self._told:
                return
        self.probe(endpoint, with_picture=with_picture)
        with self._state:
            if kind not in self._told:
                log.warning("warning: %s refused a layout with %s", endpoint.model, refusal.error)
            self._told.add(kind)

    def _reply(self, endpoint: Endpoint, content: Content, attempt: int) -> Reply:
        if attempt:  # a server that decodes greedily would otherwise only repeat itself
            content = [*content, words(f"(Attempt {attempt + 1}. Be brief, and keep to the form.)")]
        request = hashlib.sha256(json.dumps(_body(endpoint, content), sort_keys=True).encode()).hexdigest()
        with self._state:
            one_asker = self._asking.setdefault(request, threading.Lock())
        with one_asker:
            if (reply := self._cache.get(request)) is None:
                reply = self._call(endpoint, content)
                self._cache.put(request, reply)
            return reply

    def _call(self, endpoint: Endpoint, content: Content) -> Reply:
        pause = 0.0
        for retry in range(self.params.retries + 1):
            self._wait(pause)
            try:
                return self._paid_for(endpoint, content)
            except _Passing as error:
                trouble = error
            pause = max(FIRST_PAUSE * 2**retry * random.uniform(0.75, 1.25), trouble.pause)
        failure = f"{endpoint.model} at {endpoint.url} gave {trouble}, {self.params.retries + 1} times over"
        if trouble.was_reached:
            raise ServerBusy(failure)
        raise UserError(f"{failure}; check its url, and that the server is running")

    def _paid_for(self, endpoint: Endpoint, content: Content) -> Reply:
        sizes = (len(one["text"].encode()) // _BYTES_A_TOKEN if "text" in one else _TOKENS_A_PICTURE for one in content)
        most = sum(sizes) + endpoint.max_tokens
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
            response, used = self._post(endpoint, _body(endpoint, content)), most
            if response is None:
                return Reply("", Ending.OUT_OF_TOKENS)
            try:
                answer = response.json()
                choice, used = answer["choices"][0], int((answer.get("usage") or {}).get("total_tokens") or most)
                if (reason := choice.get("finish_reason")) in _BROKEN_OFF:
                    raise _Passing(f"a reply that it broke off ({reason})")
                if (ending := _ENDINGS.get(reason, Ending.WHOLE)) == Ending.FILTERED:
                    return Reply("", ending)
                return Reply((choice["message"].get("content") or "").encode(errors="replace").decode(), ending)
            except (ValueError, LookupError, TypeError, AttributeError):
                said = f' ("{message}")' if (message := ServerError.of(response, endpoint).message) else ""
                raise UserError(
                    f"{endpoint.url} does not answer as a chat endpoint does{said}; it usually ends in /v1"
                ) from None
        finally:
            with self._state:
                self.spent, self._held_back = self.spent + used, self._held_back - most
                self._state.notify_all()
            if used:
                self._cache.spend(used)

    def _post(self, endpoint: Endpoint, body: dict[str, Any]) -> httpx.Response | None:
        """None if the model spent all of its tokens on thinking."""
        if endpoint in self._want_max_completion_tokens:
            body["max_completion_tokens"] = body.pop("max_tokens")
        try:
            response = self._http.post(address_of(endpoint), json=body, headers=headers_for(endpoint))
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise _Passing("no connection", was_reached=False) from None
        except httpx.TimeoutException:
            raise _Passing("no answer within calls.timeout") from None
        except httpx.TransportError:
            raise _Passing("a broken connection") from None
        if response.is_success:
            return response
        error = ServerError.of(response, endpoint)
        if error.wants_max_completion_tokens and "max_tokens" in body:
            self._want_max_completion_tokens.add(endpoint)
            return self._post(endpoint, body)
        if error.is_out_of_tokens:
            return None
        if error.may_pass:
            asked_for = response.headers.get("Retry-After", "")
            raise _Passing(str(error), float(asked_for) if asked_for.isdecimal() else 0.0)
        raise Refusal(error) if error.is_refusal else _failure(endpoint, error)

    def _wait(self, pause: float) -> None:
        """For the pause, and then for this call's turn."""
        self._stopped.wait(min(pause, _LONGEST_PAUSE))
        with self._state:
            start = max(self._next_start, time.monotonic())
            self._next_start = start + 60 / self.params.per_minute
        if self._stopped.wait(max(start - time.monotonic(), 0)):
            raise UserError("stopped, since another call failed")
