"""The Prefect server of a command: the team's, or the workspace's own, which all its commands share."""

import os
import socket
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import httpx

from layoutloop.errors import UserError
from layoutloop.flows.server_state import ServerState
from layoutloop.store.atomic import write_text

_HOST = "127.0.0.1"
_PORTS = range(4200, 4300)
_STARTING_SECONDS = 300


def teams_server() -> str | None:
    return os.environ.get("PREFECT_API_URL") or None


@contextmanager
def prefect_server(workspace: Path) -> Iterator[ServerState | None]:
    """Yields nothing for the team's. Enter it before Prefect is imported, which reads its settings then."""
    if url := teams_server():
        from layoutloop.flows.records import catch_up

        _require_answer(url)
        catch_up(workspace)  # the workspace's own server does so by itself
        yield None
    else:
        with own_server(workspace) as state:
            yield state


def _require_answer(url: str) -> None:
    """Prefect's own check of health passes without the password, and on any web page."""
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, ValueError) as error:
        server = f"the Prefect server at {httpx.URL(url).copy_with(userinfo=b'')}"
        if isinstance(error, httpx.HTTPStatusError) and error.response.status_code in (401, 403):
            raise UserError(f"{server} refuses us; check PREFECT_API_AUTH_STRING or PREFECT_API_KEY") from None
        raise UserError(
            f"cannot reach {server} ({type(error).__name__}); start it, see that PREFECT_API_URL ends in /api, "
            "or unset that to use the workspace's own"
        ) from None


@contextmanager
def own_server(workspace: Path, port: int | None = None) -> Iterator[ServerState]:
    """Joins the workspace's server, or starts it. It ends with its last command, unless a browser has used it."""
    state = ServerState(workspace)
    _make_private(state.home)
    process = None
    try:
        with state.client_lock():
            with state.exclusive():
                if not state.is_running():
                    process = _start(workspace, state, port)
                elif port not in (None, state.port()):
                    raise UserError(f"the workspace's server is running at {_address(state)}; leave out --port")
                os.environ |= _client_settings(state)
            import prefect.flow_engine  # noqa: F401  (takes seconds, which pass while the server starts)

            _await_start(state)
            try:
                yield state
            finally:
                if state.was_visited():  # a hidden tab asks for nothing, so its time counts from now
                    state.note_visit()
    finally:
        _await_stop(state)
        if process and not state.is_running():
            process.wait()


def link_to(page: str, state: ServerState | None, shown_on: TextIO) -> str:
    """In a terminal the link signs its reader in. A log may have other readers, so it names the password's file."""
    if state is None:
        return page
    if shown_on.isatty():
        return f"{page}?ticket={state.issue_ticket()}"
    return f"{page} (its password is in {state.password_file})"


def _address(state: ServerState) -> str:
    return f"http://{_HOST}:{state.port()}"


def _make_private(home: Path) -> None:
    """The history holds the team's pictures. A group that can write to the workspace shares it on purpose."""
    home.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(home.stat().st_mode)
    outsiders = stat.S_IRWXO if mode & stat.S_IWGRP else stat.S_IRWXO | stat.S_IRWXG
    if mode & outsiders and home.stat().st_uid == os.getuid():
        home.chmod(mode & ~outsiders)


def _listen(state: ServerState, chosen: int | None) -> socket.socket:
    """On the workspace's port. If another program has taken that, the workspace moves to a free one for good."""
    usual = state.port()
    for port in [chosen] if chosen else [*filter(None, [usual]), *_PORTS]:
        try:
            listener = socket.create_server((_HOST, port))
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            continue
        if not chosen and usual not in (None, port):
            print(f"note: port {usual} is taken, so the workspace's pages move to port {port}", file=sys.stderr)
        return listener
    raise UserError(f"cannot listen on port {port}: {reason}; choose another with `layoutloop monitor --port`")


def _start(workspace: Path, state: ServerState, port: int | None) -> "subprocess.Popen[bytes]":
    """The server inherits its socket and its lock, so whoever holds the lock also holds the port."""
    with _listen(state, port) as listener, state.server_lock() as lock, state.log.open("w") as log:
        write_text(state.port_file, str(listener.getsockname()[1]))
        state.renew_credentials()
        state.forget_visits()
        settings = {
            "PREFECT_SERVER_API_AUTH_STRING": state.password(),
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": _address(state),
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",  # takes seconds, and no flow of ours has a block
            "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
            "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        }
        return subprocess.Popen(
            [sys.executable, "-m", "layoutloop.flows.server_process", workspace, str(listener.fileno())],
            cwd=state.home,
            env=os.environ | _client_settings(state) | settings,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            pass_fds=[listener.fileno(), lock.fileno()],
            start_new_session=True,
        )


def _client_settings(state: ServerState) -> dict[str, str]:
    try:
        password = state.password()
    except OSError as error:
        raise UserError(
            f"the workspace's server is running, but {state.password_file} cannot be read: {error.strerror}; "
            "whoever started it can end it with `layoutloop monitor` and Ctrl-C"
        ) from error
    unproxied = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), _HOST]))
    return {
        "PREFECT_HOME": str(state.home),
        "PREFECT_API_URL": f"{_address(state)}/api",
        "PREFECT_API_AUTH_STRING": password,
        "PREFECT_UI_URL": f"{_address(state)}/v2",  # a run's address without it opens Prefect's old interface
        "no_proxy": unproxied,
        "NO_PROXY": unproxied,
    }


def _await_start(state: ServerState) -> None:
    deadline = time.monotonic() + _STARTING_SECONDS
    with httpx.Client(trust_env=False) as client:
        while state.is_running() and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(f"{_address(state)}/api/health").is_success:
                    return
            time.sleep(0.2)
    raise UserError(f"the workspace's Prefect server did not start; see {state.log}, and check that the disk has room")


def _await_stop(state: ServerState) -> None:
    """So that the history is closed when the last command returns."""
    while True:
        with state.exclusive():
            if not state.is_running() or state.is_needed():
                return
        time.sleep(0.1)
