"""`layoutloop serve`: checks where it is to listen, loads the models, and runs the app."""

import logging
import os
import secrets
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import uvicorn

from layoutloop.cli.batches import Setup
from layoutloop.cli.workers import Process
from layoutloop.errors import UserError
from layoutloop.label_commands.imports import PickJournal
from layoutloop.model_sets import ModelSet
from layoutloop.params.design import ServeParams
from layoutloop.server.app import create_app
from layoutloop.server.guard import is_loopback
from layoutloop.server.lanes import Call
from layoutloop.store import paths
from layoutloop.store.graph import is_workspace

TOKEN_VARIABLE = "LAYOUTLOOP_TOKEN"

_SHORTEST_TOKEN = 16
_CLOSING_SECONDS = 5
_MOST_WORKERS = 8  # of each lane
_HEAVY_NICENESS = 10
_SHARED_MODULES = ("layoutloop.server.service", "layoutloop.vlm.backbone", "transformers.models.llava.modeling_llava")


def token_for(host: str) -> str | None:
    """From the environment, since `ps` shows a command's options to every account."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    cure = f"set one with `export {TOKEN_VARIABLE}=$(openssl rand -hex 16)`"
    if not token and not is_loopback(host):
        raise UserError(f"--host {host} is open to other machines, so it needs a token; {cure}")
    if token and not (len(token) >= _SHORTEST_TOKEN and token.isascii() and token.isprintable()):
        raise UserError(f"{TOKEN_VARIABLE} must have at least {_SHORTEST_TOKEN} characters, all ASCII; {cure}")
    return token or None


def serve(workspace: Path, host: str, port: int, fonts: Sequence[str], brand: Path | None) -> None:
    token = token_for(host)
    ModelSet.at(workspace).manifest(paths.EVALUATOR)
    picks, setup, pick_token = _picks_in(workspace), Setup(workspace, fonts, brand), secrets.token_hex()
    count = min(setup.workers(sys.maxsize, [paths.EVALUATOR]), _MOST_WORKERS)
    with _listening(host, port) as listener, ExitStack() as ending:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the workers are ended

        def started(niceness: int) -> Process:
            process = Process(partial(_service, setup, picks, niceness), _SHARED_MODULES)
            return ending.enter_context(closing(process))

        light, heavy = ([started(niceness).submit for _ in range(count)] for niceness in (0, _HEAVY_NICENESS))
        loading = [*(one(Call("load_evaluator")) for one in light), *(one(Call("load_models")) for one in heavy)]
        try:
            info = [one.result() for one in loading][-1]
        except BrokenExecutor as error:
            raise UserError(
                "a worker died at its start; if memory ran out, serve on fewer cores, as with `taskset`"
            ) from error
        app, name = create_app(info, light, heavy, token, pick_token), f"[{host}]" if ":" in host else host
        address = f"http://{name}:{listener.getsockname()[1]}/"
        print(f"serving at {address} until Ctrl-C", flush=True)
        if picks and not token:  # a browser sends no fragment, so it reaches no log
            print(f"to pick, sign in at {address}#token={pick_token}", flush=True)
        settings = uvicorn.Config(
            app, log_level="warning", ws="none", proxy_headers=False, timeout_graceful_shutdown=_CLOSING_SECONDS
        )
        uvicorn.Server(settings).run([listener])


def _service(setup: Setup, picks: PickJournal | None, niceness: int) -> Callable[[], Any]:
    """In a worker. Only those load torch."""
    from layoutloop.server.service import Designer, Service

    if niceness and sys.platform != "win32":
        os.nice(niceness)
    # Its warnings are about clients' briefs, and would print their ids on this terminal.
    logging.getLogger("layoutloop.designer").setLevel(logging.ERROR)
    return cache(lambda: Service(Designer.load(setup.workspace, setup.fonts, setup.brand), picks, setup.fonts))


def _picks_in(workspace: Path) -> PickJournal | None:
    if not is_workspace(workspace) or not ServeParams.load(workspace / paths.PARAMS).picks:
        return None
    picks = PickJournal.of(workspace.resolve())
    print("picks in the page are journalled as unaudited pairs", file=sys.stderr)
    if not picks.is_learned_from:
        print(
            "warning: no run learns from them, since gate.label_sources names neither fallback nor imported",
            file=sys.stderr,
        )
    for line in picks.advice:
        print(f"next: {line}", file=sys.stderr)
    return picks


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(f"cannot listen on {host}, port {port} ({error.strerror}); give another --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each short answer waits 40 ms
    return listener
