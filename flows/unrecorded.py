"""What a run cannot tell Prefect itself. It waits in files for a server: see `records.catch_up`."""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

from filelock import FileLock

from layoutloop.errors import MESSAGE_PREFIX, UserError
from layoutloop.flows.run_params import RunParams, next_run
from layoutloop.flows.server_state import is_locked_against
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json

_HEARTBEATS = paths.LOCAL_STATE / "heartbeats"


def not_retried(workspace: Path) -> str:
    return f"Prefect cannot start this run again. To go on from here, run `layoutloop run` in {workspace}"


def keep_refusal(workspace: Path, error: UserError) -> None:
    """For a run that a mistake stopped before any stage, so that the error need not wait for a server."""
    params = next_run(workspace)
    content = {"time": datetime.now(UTC).isoformat(), "message": f"{MESSAGE_PREFIX}{error}", "params": asdict(params)}
    write_json(workspace / paths.REFUSED_RUNS / f"{params.number:08}.json", content)


def refusals(workspace: Path) -> list[Path]:
    return sorted((workspace / paths.REFUSED_RUNS).glob("*.json"))


def take_refusals(workspace: Path) -> Iterator[tuple[datetime, str, RunParams]]:
    """Each is forgotten once the next is asked for."""
    with FileLock(workspace / paths.REFUSED_RUNS / "taking.lock"):
        for file in refusals(workspace):
            kept = read_json(file)
            yield datetime.fromisoformat(kept["time"]), kept["message"], RunParams(**kept["params"])
            file.unlink()


def start_heartbeat(workspace: Path, run: str) -> None:
    """Until this process ends, it holds a file's lock and touches the file."""
    (file := heartbeat_of(workspace, run)).parent.mkdir(parents=True, exist_ok=True)
    fcntl.flock(held := os.open(new := file.with_suffix(".partial"), os.O_WRONLY | os.O_CREAT, 0o666), fcntl.LOCK_EX)
    new.rename(file)

    def beat() -> None:
        while True:
            time.sleep(1)
            os.utime(held)

    threading.Thread(target=beat, daemon=True).start()


def heartbeat_of(workspace: Path, run: UUID | str) -> Path:
    return workspace / _HEARTBEATS / f"{run}.lock"


def ended_runs(workspace: Path) -> dict[UUID, datetime]:
    """Those whose process is gone, each with its last sign of life."""
    files = [file for file in (workspace / _HEARTBEATS).glob("*.lock") if not is_locked_against(file)]
    return {UUID(file.stem): datetime.fromtimestamp(file.stat().st_mtime, UTC) for file in files}
