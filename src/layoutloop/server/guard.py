"""Decides, before its body is read, whether a request is let in: by its origin, its token, its size and the queue."""

import asyncio
import hmac
from collections.abc import Collection, Mapping
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from layoutloop.server import limits
from layoutloop.server.refusals import Refusal

_TOO_LARGE = f"the request has over {limits.BODY_BYTES:,} bytes; scale its pictures down"
_SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob: data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def is_loopback(name: str) -> bool:
    """By the name alone. Looking it up would let another site point its own name at this machine."""
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"


def _without_port(host: str) -> str:
    name, _, port = host.rpartition(":")
    return (name if name and port.isdigit() else host).removeprefix("[").removesuffix("]")


class Guard:
    """Without a token, only loopback's names are answered. The paths in `public` never need one.

    `signed` has the paths that need a token of their own even then.

    A POST to a path in `queued` takes a place in the queue until it is answered.
    """

    def __init__(
        self,
        app: ASGIApp,
        token: str | None,
        public: Collection[str],
        queued: Collection[str],
        signed: Mapping[str, str],
    ) -> None:
        self._app, self._token, self._public, self._queued = app, token, public, queued
        self._signed, self._admitted = signed, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFETY_HEADERS)
            await send(message)

        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, is_work = Headers(scope=scope), scope["method"] == "POST" and scope["path"] in self._queued
        if refusal := self._of_sender(scope, headers) or (self._of_work(headers) if is_work else None):
            return await refusal.response()(scope, receive, send_safely)
        self._admitted += is_work
        try:
            await self._app(scope, _limited(receive), send_safely)
        finally:
            self._admitted -= is_work

    def _of_sender(self, scope: Scope, headers: Headers) -> Refusal | None:
        host = headers.get("host", "")
        if self._token is None and not is_loopback(_without_port(host)):
            return Refusal(403, "this server answers only to localhost; to use another name, give it a token", "Host")
        is_public = scope["method"] == "GET" and scope["path"] in self._public
        is_followed_link = is_public and headers.get("sec-fetch-mode") == "navigate"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_followed_link
        if is_foreign or headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return Refusal(403, "this server takes no requests from other sites' pages", "Origin")
        if (token := self._token or self._signed.get(scope["path"])) and not is_public:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
                cure = "send the server's token, as `Authorization: Bearer TOKEN`"
                cure = cure if self._token else f"open the sign-in link that `layoutloop serve` printed, or {cure}"
                return Refusal(401, cure, "Authorization", {"WWW-Authenticate": "Bearer"})
        return None

    def _of_work(self, headers: Headers) -> Refusal | None:
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return Refusal(415, "send JSON, with `Content-Type: application/json`", "Content-Type")
        if int(headers.get("content-length", 0)) > limits.BODY_BYTES:
            return Refusal(413, _TOO_LARGE, "body")
        if self._admitted >= limits.QUEUE:
            return Refusal(429, f"{limits.QUEUE} requests are waiting; try again soon", None, {"Retry-After": "5"})
        return None


def _limited(receive: Receive) -> Receive:
    """A body in chunks states no length, and one that stalls would keep its place in the queue for ever."""
    deadline: float | None = asyncio.get_running_loop().time() + limits.BODY_SECONDS
    size = 0

    async def receive_within_limits() -> Message:
        nonlocal deadline, size
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, f"the body took over {limits.BODY_SECONDS} s to arrive; send less") from None
        size += len(message.get("body", b""))
        if size > limits.BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        if not message.get("more_body"):
            deadline = None
        return message

    return receive_within_limits
