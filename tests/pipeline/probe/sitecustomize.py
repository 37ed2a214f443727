"""With this folder on PYTHONPATH, every Python process of a run is watched, through the interpreter's audit events."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

CONNECTIONS, KILLS = os.environ.get("PROBE_CONNECTIONS"), os.environ.get("PROBE_KILLS")


def note_connection(event, arguments):
    """Writes down each host that is looked up or sent to, and lets none but loopback be reached."""
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname") and arguments[0]:
        host = arguments[0]
    else:
        return
    with Path(CONNECTIONS).open("a") as log:
        print(host := os.fsdecode(host), file=log)
    if host not in ("127.0.0.1", "::1", "localhost"):
        raise PermissionError(f"{host} is beyond loopback")


def kill_once(event, arguments):
    """At the worst moment: an output is written, and not yet in its place. Each file in KILLS names one output."""
    if event == "os.rename":
        for order in Path(KILLS).iterdir():
            with suppress(FileNotFoundError):  # another process has just carried it out
                if str(arguments[1]).startswith(order.read_text()):
                    order.unlink()
                    os.kill(os.getpid(), signal.SIGKILL)


def watch():
    if CONNECTIONS:
        sys.addaudithook(note_connection)
    if KILLS:
        sys.addaudithook(kill_once)


if __name__ == "sitecustomize":
    if "PROBE_WARM" in os.environ:
        import warm

        warm.hand_over()
    watch()
