"""Hands each request to a free worker. Light ones have workers of their own, and so never wait behind heavy ones."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request

from layoutloop.server.refusals import Refusal


@dataclass(frozen=True)
class Call:
    """Of one of a service's methods, in the process that has the service."""

    method: str
    arguments: tuple[Any, ...] = ()

    def run(self, service: Any) -> Any:
        return getattr(service, self.method)(*self.arguments)


Worker = Callable[[Call], Future[Any]]


class Lane:
    """First come, first served. The worker that finished last goes first, since it has the pictures open."""

    def __init__(self, workers: Sequence[Worker]) -> None:
        self._idle, self._turns = list(workers), asyncio.Semaphore(len(workers))

    async def run(self, request: Request, call: Call) -> Any:
        async with self._turns:
            if await request.is_disconnected():
                raise Refusal(408, "the client has left")
            worker = self._idle.pop()
            try:
                return await asyncio.wrap_future(worker(call))
            except BrokenExecutor as error:
                raise Refusal(503, "the process that had this request died, most likely for want of memory") from error
            finally:
                self._idle.append(worker)
