"""The Prefect server of a command: the team's, or one on loopback whose history stays in the workspace."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx
from filelock import FileLock

from layoutloop.errors import UserError
from layoutloop.flows import supervisor
from layoutloop.store import paths

_HOST = "127.0.0.1"
_STARTING_SECONDS = 300


def teams_server() -> str | None:
    return os.environ.get("PREFECT_API_URL") or None


@contextmanager
def prefect_server(workspace: Path, *, takes_orders: bool = False) -> Iterator[None]:
    """Enter it before Prefect is imported, which reads its settings then.

    A command that `takes_orders` runs whatever the server's records say, so from then on ours asks for a password.
    """
    if url := teams_server():
        _require_answer(url)
        yield
        return
    if takes_orders and not (password := workspace / paths.PREFECT_PASSWORD).exists():
        password.parent.mkdir(exist_ok=True)
        with NamedTemporaryFile("w", dir=password.parent, delete=False) as file:  # which only its owner can read
            file.write(f"layoutloop:{secrets.token_urlsafe()}")
        Path(file.name).replace(password)
    with loopback_server(workspace, port=0):
        yield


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
def loopback_server(workspace: Path, port: int) -> Iterator[str]:
    """Yields the address of its pages. Port 0 is any free one. Several may share the history."""
    home = workspace / paths.PREFECT_HOME
    home.mkdir(parents=True, exist_ok=True)
    try:
        with socket.create_server((_HOST, port)) as probe:
            port = probe.getsockname()[1]
    except OSError as error:
        raise UserError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from error
    address, log = f"http://{_HOST}:{port}", home / "server.log"
    os.environ |= _settings(home, address)
    if (password := workspace / paths.PREFECT_PASSWORD).exists():
        names = ("PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING")
        os.environ |= dict.fromkeys(names, password.read_text(encoding="utf-8").strip())
        print(f"Prefect's pages ask for the password in {password}", file=sys.stderr)
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", _HOST, "--port", str(port)]
    process = None
    try:
        # Two first starts at once would both create the tables.
        with FileLock(home / "starting.lock"), log.open("w") as output:
            process = supervisor.start(command, cwd=home, stdout=output, stderr=subprocess.STDOUT)
            import prefect.flow_engine  # noqa: F401  (takes seconds, which pass while the server starts)

            _await(process, address, log)
        yield address
    finally:
        if process:
            supervisor.release(process)
            process.wait()


def _settings(home: Path, address: str) -> dict[str, str]:
    unproxied = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), _HOST]))
    return {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": f"{address}/api",
        "PREFECT_SERVER_UI_API_URL": "/api",
        # It may have no password, so no other site's page may call it.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address,
        "no_proxy": unproxied,
        "NO_PROXY": unproxied,
    }


def _await(process: "subprocess.Popen[str]", address: str, log: Path) -> None:
    deadline = time.monotonic() + _STARTING_SECONDS
    with httpx.Client(trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(f"{address}/api/health").is_success:
                    return
            time.sleep(0.2)
    raise UserError(f"the workspace's Prefect server did not start; see {log}, and check that the disk has room")
