"""`generate --fetch`: downloads pictures, and asks in each later run whether they have changed."""

import asyncio
import hashlib
import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from ssl import SSLContext
from tempfile import NamedTemporaryFile

import httpx
from platformdirs import user_cache_path

from layoutloop.errors import UserError
from layoutloop.layout.pictures import UnreadablePicture, picture_size

MOST_BYTES, MOST_SECONDS, MOST_REDIRECTS = 50_000_000, 30, 5

# A reply's header, and the one that asks whether it still holds.
_VALIDATORS = {"etag": "if-none-match", "last-modified": "if-modified-since"}
_HEADERS = {"user-agent": "layoutloop", "accept": "image/*", "accept-encoding": "identity"}


class Downloads:
    """A cached file is a line of the headers with which to ask again, and then the picture.

    A copy is used only once its server has confirmed it in this run, since shops replace pictures at the same address.
    """

    def __init__(self) -> None:
        self._folder = user_cache_path("layoutloop") / "pictures"
        self._confirmed: set[str] = set()
        self._failures: dict[str, str] = {}

    def __call__(self, address: str) -> bytes:
        if address not in self._failures:
            try:
                return self._picture(address)
            except TimeoutError:
                self._failures[address] = f"it took over {MOST_SECONDS} seconds"
            except UnreadablePicture as error:
                self._failures[address] = error.cause
            except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError, ExceptionGroup) as error:
                self._failures[address] = str(error) or type(error).__name__
        raise UserError(f"cannot fetch {address} ({self._failures[address]}); correct the address, or run again")

    def _picture(self, address: str) -> bytes:
        path, conditions, picture = self._folder / hashlib.sha256(address.encode()).hexdigest(), {}, b""
        with suppress(FileNotFoundError, ValueError, UnreadablePicture):
            line, _, picture = path.read_bytes().partition(b"\n")
            picture_size(picture)
            conditions = json.loads(line)
            if address in self._confirmed:
                return picture
        if fresh := asyncio.run(asyncio.wait_for(self._download(address, conditions), MOST_SECONDS)):
            conditions, picture = fresh
            picture_size(picture)
            _store(path, json.dumps(conditions).encode() + b"\n" + picture)
        self._confirmed.add(address)
        return picture

    async def _download(self, address: str, conditions: dict[str, str]) -> tuple[dict[str, str], bytes] | None:
        """None if it is unchanged. Asynchronous only so that one deadline covers a server that trickles."""
        async with httpx.AsyncClient(headers=_HEADERS, verify=self._tls, timeout=None) as client:
            reply = await client.send(client.build_request("GET", address, headers=conditions), stream=True)
            # httpx would read the body of each redirect whole. And a date says nothing of another target's picture.
            redirects = 0
            while (request := reply.next_request) and (redirects := redirects + 1) <= MOST_REDIRECTS:
                await reply.aclose()
                request.headers.pop("if-modified-since", None)
                request.headers.pop("if-none-match", None)
                reply = await client.send(request, stream=True)
            if reply.status_code == httpx.codes.NOT_MODIFIED and conditions:
                return None
            if reply.status_code != httpx.codes.OK:
                raise ValueError(f"the server answered {reply.status_code} {reply.reason_phrase}")
            content = bytearray()
            async for piece in reply.aiter_bytes():
                content += piece
                if max(len(content), int(reply.headers.get("content-length", 0))) > MOST_BYTES:
                    raise ValueError(f"it has over {MOST_BYTES:,} bytes")
            own = {ask: reply.headers[name] for name, ask in _VALIDATORS.items() if name in reply.headers}
            return {} if redirects else own, bytes(content)

    @cached_property
    def _tls(self) -> SSLContext:
        return httpx.create_ssl_context()


def _store(path: Path, content: bytes) -> None:
    """Other commands may share the cache."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, delete=False) as file:
        try:
            file.write(content)
            file.flush()
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)
