"""The files through which a workspace's commands share its one Prefect server.

Who is there is told by locks, which the system frees when a process ends, however that happens.
"""

import fcntl
import hashlib
import secrets
import time
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from layoutloop.store import paths

IDLE_MINUTES = 60


def _locked(file: Path, mode: int) -> IO[str]:
    """Closing the result frees the lock."""
    held = file.open("a")
    try:
        fcntl.flock(held, mode)
    except BaseException:
        held.close()
        raise
    return held


def is_locked_against(file: Path, mode: int = fcntl.LOCK_SH) -> bool:
    try:
        _locked(file, mode | fcntl.LOCK_NB).close()
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


class ServerState:
    def __init__(self, workspace: Path) -> None:
        self.home, self.password_file = workspace / paths.PREFECT_HOME, workspace / paths.PREFECT_PASSWORD
        self.port_file, self.log = self.home / "port", self.home / "server.log"
        self._visit, self._tickets = self.home / "last-visit", self.home / "tickets"

    def exclusive(self) -> IO[str]:
        """Held while the server starts or stops, and while anyone decides whether it should."""
        return _locked(self.home / "starting.lock", fcntl.LOCK_EX)

    def server_lock(self) -> IO[str]:
        return _locked(self.home / "server.lock", fcntl.LOCK_EX)

    def client_lock(self) -> IO[str]:
        return _locked(self.home / "clients.lock", fcntl.LOCK_SH)

    def is_running(self) -> bool:
        return is_locked_against(self.home / "server.lock")

    def is_needed(self) -> bool:
        with suppress(FileNotFoundError):
            if time.time() - self._visit.stat().st_mtime < 60 * IDLE_MINUTES:
                return True
        return is_locked_against(self.home / "clients.lock", fcntl.LOCK_EX)

    def was_visited(self) -> bool:
        return self._visit.exists()

    def note_visit(self) -> None:
        self._visit.touch()

    def forget_visits(self) -> None:
        self._visit.unlink(missing_ok=True)

    def port(self) -> int | None:
        with suppress(FileNotFoundError, ValueError):
            return int(self.port_file.read_text(encoding="utf-8"))
        return None

    def password(self) -> str:
        return self.password_file.read_text(encoding="utf-8").strip()

    def renew_credentials(self) -> None:
        """Between two servers anyone can listen on the port, and an open tab would send them the password."""
        with NamedTemporaryFile("w", dir=self.password_file.parent, delete=False) as file:  # only its owner can read it
            file.write(f"layoutloop:{secrets.token_urlsafe()}")
        Path(file.name).replace(self.password_file)
        for ticket in self._tickets.glob("*"):
            ticket.unlink()

    def issue_ticket(self) -> str:
        """It stands for the password in a link, and works once."""
        self._tickets.mkdir(exist_ok=True)
        self._ticket_file(ticket := secrets.token_urlsafe(16)).touch()
        return ticket

    def redeem_ticket(self, ticket: str) -> bool:
        try:
            self._ticket_file(ticket).unlink()
        except FileNotFoundError:
            return False
        return True

    def _ticket_file(self, ticket: str) -> Path:
        return self._tickets / hashlib.sha256(ticket.encode()).hexdigest()
