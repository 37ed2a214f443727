import os
from pathlib import Path

from layoutloop.cores import usable_cores
from layoutloop.errors import MESSAGE_PREFIX, UserError
from layoutloop.flows.graph import read_graph
from layoutloop.params.training import RuntimeParams
from layoutloop.store import paths
from layoutloop.tasks.check import check_params


def run_pipeline(workspace: Path, target: str | None) -> None:
    """Runs are recorded in the workspace by a temporary server on loopback, unless PREFECT_API_URL names another."""
    if not workspace.is_dir():
        raise UserError(f"{workspace} does not exist; make it with `layoutloop init {workspace}`")
    os.chdir(workspace)
    check_params()
    graph = read_graph(workspace, target)
    home = workspace / paths.LOCAL_STATE / "prefect"
    home.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("PREFECT_HOME", str(home))
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "true")
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")

    from layoutloop.flows.pipeline import WAITING, pipeline  # Prefect reads its settings on import

    state = pipeline(workspace, graph, max(usable_cores() // RuntimeParams.load().threads, 1), return_state=True)
    message = str(state.message)
    if state.name == WAITING:
        print(message)
    elif state.is_completed():
        print(f"up to date: {message}; reports are in {workspace / paths.REPORTS}")
    elif message.startswith(MESSAGE_PREFIX):
        raise UserError(message.removeprefix(MESSAGE_PREFIX))
    else:
        raise SystemExit(message)
