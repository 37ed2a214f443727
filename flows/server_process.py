"""The process of a workspace's Prefect server. It lets tickets sign in, and ends once nobody needs it."""

import os
import socket
import sys
import threading
import time
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

import uvicorn
from prefect.server.api.server import create_app
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from layoutloop.flows.server_state import ServerState
from layoutloop.processes import collect_rarely

_POLL_SECONDS, _CLOSING_SECONDS, _STOPPING_SECONDS = 0.25, 2, 20
_ESTABLISHED = "01"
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


def with_sign_in(app: ASGIApp, state: ServerState) -> ASGIApp:
    """Prefect itself checks the password of each request."""
    credentials = b64encode(state.password().encode()).decode()

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] == "http":
            request = Request(scope)
            is_from_browser = "sec-fetch-mode" in request.headers
            if (ticket := request.query_params.get("ticket")) and is_owners(scope) and state.redeem_ticket(ticket):
                answer = HTMLResponse(_SIGN_IN.format(credentials), headers={"Cache-Control": "no-store"})
            elif is_from_browser and request.headers.get("authorization") == f"Basic {credentials}":
                state.note_visit()
        await answer(scope, receive, send)

    return handle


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
    collect_rarely()
    state = ServerState(workspace)
    app = with_sign_in(create_app(final=True), state)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_CLOSING_SECONDS))
    threading.Thread(target=_stop_when_idle, args=[server, state], daemon=True).start()
    server.run([listener])


if __name__ == "__main__":
    main(Path(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
