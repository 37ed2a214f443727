"""Runs that a mistake stopped before any stage. They wait in files for a server, so that the error need not."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from layoutloop.errors import MESSAGE_PREFIX, UserError
from layoutloop.flows.run_params import RunParams, next_run
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json


@dataclass(frozen=True)
class Refusal:
    time: datetime
    message: str
    params: RunParams


def keep_refusal(workspace: Path, error: UserError) -> None:
    params = next_run(workspace, is_refused=True)
    content = {"time": datetime.now(UTC).isoformat(), "message": f"{MESSAGE_PREFIX}{error}", "params": asdict(params)}
    write_json(workspace / paths.REFUSED_RUNS / f"{params.number:08}.json", content)


def take_refusals(workspace: Path) -> Iterator[Refusal]:
    """Each is forgotten once the next is asked for."""
    if not (folder := workspace / paths.REFUSED_RUNS).is_dir():
        return
    with FileLock(folder / "taking.lock"):
        for file in sorted(folder.glob("*.json")):
            kept = read_json(file)
            yield Refusal(datetime.fromisoformat(kept["time"]), kept["message"], RunParams(**kept["params"]))
            file.unlink()
