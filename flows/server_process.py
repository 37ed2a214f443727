"""The process of a workspace's Prefect server.

It lets tickets sign in, refuses a retry that nothing would run, records killed runs, and ends once nobody needs it.
"""

import asyncio
import logging
import os
import re
import socket
import sys
import threading
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from hmac import compare_digest
from pathlib import Path
from uuid import UUID

import uvicorn
from fastapi import FastAPI
from prefect.server.api.server import create_app
from prefect.server.database import provide_database_interface
from prefect.server.schemas.statuses import DeploymentStatus
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import Scope

from layoutloop.flows.server_state import ServerState
from layoutloop.flows.unrecorded import ended_runs, not_retried, refusals

_POLL_SECONDS, _CLOSING_SECONDS, _STOPPING_SECONDS, _RESTING_SECONDS = 0.25, 2, 20, 10
_STORING_SECONDS = 5  # until then, a task that ended well may still look unfinished
_ESTABLISHED = "01"
_SET_STATE = re.compile("/api/flow_runs/([0-9a-f-]{36})/set_state")
# Prefect's own sign-in form keeps the password under this key.
_SIGN_IN = """<!doctype html><script>
localStorage.setItem("prefect-password", "{}");
location.replace(location.origin + location.pathname);
</script>"""


def is_owners(scope: Scope) -> bool:
    """Whether the connection's other end is this account's. `ps` shows every account a link that a browser opens."""
    ports = [f"{scope[end][1]:04X}" for end in ("client", "server")]
    with suppress(OSError):
        for line in Path("/proc/net/tcp").read_text(encoding="ascii").splitlines()[1:]:
            _, local, remote, state, *_, user = line.split()[:8]
            if [local[-4:], remote[-4:]] == ports and local[:-4] == remote[:-4] and state == _ESTABLISHED:
                return int(user) == os.getuid()
    return False


async def _is_futile_retry(request: Request) -> bool:
    """Retry only schedules a run. Whatever serves its deployment has to start it, and one started by hand has none."""
    if not (found := _SET_STATE.fullmatch(request.url.path)) or b'"SCHEDULED"' not in await request.body():
        return False
    database = provide_database_interface()
    async with database.session_context() as session:
        if not (run := await session.get(database.FlowRun, UUID(found[1]))) or not run.end_time:
            return False
        deployment = run.deployment_id and await session.get(database.Deployment, run.deployment_id)
        return not deployment or deployment.paused or deployment.status != DeploymentStatus.READY


def _app(workspace: Path, state: ServerState) -> FastAPI:
    """Prefect itself checks the password of each request."""
    app, credentials = create_app(final=True), b64encode(state.password().encode()).decode()

    @app.middleware("http")
    async def handle(request: Request, prefect: Callable[[Request], Awaitable[Response]]) -> Response:
        if (ticket := request.query_params.get("ticket")) and is_owners(request.scope) and state.redeem_ticket(ticket):
            return HTMLResponse(_SIGN_IN.format(credentials), headers={"Cache-Control": "no-store"})
        if compare_digest(request.headers.get("authorization", "").encode(), f"Basic {credentials}".encode()):
            if "sec-fetch-mode" in request.headers:  # which only a browser sends
                state.note_visit()
            if await _is_futile_retry(request):
                return JSONResponse({"detail": not_retried(workspace)}, status_code=409)
        return await prefect(request)

    return app


async def _backdate(ends: dict[UUID, datetime]) -> None:
    """Of runs and tasks. The API ends them at the time that it is told of it, which may be days later."""
    database = provide_database_interface()
    async with database.session_context(begin_transaction=True) as session:
        for key, end in ends.items():
            if run := await session.get(database.FlowRun, key) or await session.get(database.TaskRun, key):
                run.start_time, run.end_time, run.state.timestamp = min(run.start_time, end), end, end
                run.total_run_time = run.end_time - run.start_time


def _keep_records(server: uvicorn.Server, workspace: Path) -> None:
    while True:
        time.sleep(_POLL_SECONDS)
        try:
            ages = (time.time() - end.timestamp() for end in ended_runs(workspace).values())
            if server.started and (refusals(workspace) or any(age > _STORING_SECONDS for age in ages)):
                from layoutloop.flows.records import catch_up  # most servers never need Prefect's client

                with ServerState(workspace).client_lock():
                    asyncio.run(_backdate(catch_up(workspace)))
        except Exception:
            logging.exception("cannot record a run")
            time.sleep(_RESTING_SECONDS)


def _stop_when_idle(server: uvicorn.Server, state: ServerState) -> None:
    def stop() -> None:
        server.should_exit = True
        time.sleep(_STOPPING_SECONDS)
        os._exit(1)

    with suppress(OSError):  # as when the workspace is deleted
        while True:
            with state.exclusive():
                if not state.is_needed():
                    stop()  # with the lock held, so that no command joins a server that is ending
            time.sleep(_POLL_SECONDS)
    stop()


def main(workspace: Path, listener: socket.socket) -> None:
    state = ServerState(workspace)
    app = _app(workspace, state)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_CLOSING_SECONDS))
    threading.Thread(target=_stop_when_idle, args=[server, state], daemon=True).start()
    threading.Thread(target=_keep_records, args=[server, workspace], daemon=True).start()
    server.run([listener])


if __name__ == "__main__":
    main(Path(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
