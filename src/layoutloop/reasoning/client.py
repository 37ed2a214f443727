"""Calls OpenAI-compatible endpoints: many at once, within a rate and a budget, and never twice for one thing."""

import hashlib
import json
import logging
import re
import threading
import time
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

from PIL import Image

from layoutloop.errors import UserError
from layoutloop.layout.pictures import encode_picture
from layoutloop.params.evaluator import CallParams, Endpoint
from layoutloop.reasoning.replies import BadReply, Ending, Refusal, Reply, ReplyCache, ServerBusy

if TYPE_CHECKING:
    from layoutloop.reasoning.protocol import Service

log = logging.getLogger(__name__)


Item = TypeVar("Item")
Result = TypeVar("Result")
Content = list[dict[str, Any]]

_PAUSE = 2.0  # seconds, after a reply that was broken off
# By `finish_reason`. Servers have many words for a reply that is whole.
_ENDINGS = {"length": Ending.OUT_OF_TOKENS, "model_length": Ending.OUT_OF_TOKENS, "content_filter": Ending.FILTERED}
_BROKEN_OFF = ("insufficient_system_resource", "aborted", "abort", "error")
CUT_OFF = "cut off"
_FAULTS = {Ending.OUT_OF_TOKENS: CUT_OFF, Ending.FILTERED: "stopped by a content filter"}
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
# For holding tokens back before a call: more than a text or a picture of ours takes.
_BYTES_A_TOKEN, _TOKENS_A_PICTURE = 2, 1500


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


class ChatClient:
    def __init__(self, params: CallParams, cache: Path) -> None:
        self.params, self._cache = params, ReplyCache(cache)
        # Over all runs, since a schedule or a retry would otherwise renew the budget with nobody watching.
        self.spent = self._cache.spent()
        self._state, self._stopped = threading.Condition(), threading.Event()
        self._held_back, self._next_start = 0, 0.0
        self._asking, self._services = WeakValueDictionary[str, Any](), dict[Endpoint, "Service"]()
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
        if isinstance(fault, Refusal) and fault.reason:
            self._explain(endpoint, fault, with_picture=_has_picture(content))
        raise fault

    def probe(self, endpoint: Endpoint, *, with_picture: bool) -> Reply:
        """One small call that holds nothing of the user's. It is never cached, since keys and models expire."""
        shown = [jpeg(Image.new("RGB", (64, 64), "grey"))] if with_picture else []
        try:
            return self._call(endpoint, [*shown, words("Answer with the one word OK.")])
        except Refusal as refusal:
            raise UserError(
                f"{endpoint.model} at {endpoint.url} gave {refusal.in_full}; check its model and max_tokens"
            ) from None

    def _explain(self, endpoint: Endpoint, refusal: Refusal, *, with_picture: bool) -> None:
        """A retired model and an unwelcome layout get the same status. Only the first also fails a probe."""
        with self._state:
            if (kind := (endpoint, str(refusal))) in self._told:
                return
        self.probe(endpoint, with_picture=with_picture)
        with self._state:
            if kind not in self._told:
                log.warning("warning: %s refused a layout with %s", endpoint.model, refusal.in_full)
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
        """The library retries errors. A reply that the server broke off looks like a success to it, and is paid for."""
        for retry in range(self.params.retries + 1):
            self._stopped.wait(_PAUSE * retry)
            if isinstance(reply := self._paid_for(endpoint, content), Reply):
                return reply
        raise ServerBusy(f"{endpoint.model} at {endpoint.url}", f"a reply that it broke off ({reply})")

    def _service(self, endpoint: Endpoint) -> "Service":
        from layoutloop.reasoning.protocol import Service  # a run without teachers has no time to import openai

        with self._state:
            if endpoint not in self._services:
                self._services[endpoint] = Service(endpoint, self.params, self._take_turn)
            return self._services[endpoint]

    def _paid_for(self, endpoint: Endpoint, content: Content) -> Reply | str:
        """The reply, or the reason why the server broke it off."""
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
                    return reason
                if (ending := _ENDINGS.get(reason, Ending.WHOLE)) == Ending.FILTERED:
                    return Reply("", ending)
                return Reply((choice["message"].get("content") or "").encode(errors="replace").decode(), ending)
            except (ValueError, LookupError, TypeError, AttributeError):
                said = f' ("{message}")' if (message := self._service(endpoint).message_in(response)) else ""
                raise UserError(
                    f"{endpoint.url} does not answer as a chat endpoint does{said}; it usually ends in /v1"
                ) from None
        finally:
            with self._state:
                self.spent, self._held_back = self.spent + used, self._held_back - most
                self._state.notify_all()
            if used:
                self._cache.spend(used)

    def _post(self, endpoint: Endpoint, body: dict[str, Any]) -> Any:
        """The response, or None if a reasoning model says by an error that it spent all of its tokens on thinking."""
        if endpoint in self._want_max_completion_tokens:
            body["max_completion_tokens"] = body.pop("max_tokens")
        try:
            return self._service(endpoint).post(body)
        except Refusal as refusal:
            # OpenAI's reasoning models ask for that name. Older Azure versions refuse it, and some servers ignore it.
            if "max_tokens" in body and re.search("use .?max_completion_tokens", refusal.reason, re.IGNORECASE):
                self._want_max_completion_tokens.add(endpoint)
                return self._post(endpoint, body)
            if "model output limit was reached" in refusal.reason:
                return None
            raise

    def _take_turn(self) -> None:
        with self._state:
            start = max(self._next_start, time.monotonic())
            self._next_start = start + 60 / self.params.per_minute
        if self._stopped.wait(max(start - time.monotonic(), 0)):
            raise UserError("stopped, since another call failed")
