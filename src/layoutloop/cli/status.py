from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.flows.graph import ancestors, changes, in_order, read_graph
from layoutloop.store import paths
from layoutloop.tasks.check import changes_later_stages

_MOST_CAUSES, _UP_TO_DATE = 3, "up to date"


def describe_stages(workspace: Path) -> list[str]:
    """A stage is waiting while one that it needs is not up to date: only then is it known whether it must run."""
    graph, changed = read_graph(workspace), changes(workspace)
    # Any edit of params.yaml makes `check` stale, and every stage needs it.
    upsetting = changed.keys() - (set() if changes_later_stages(workspace) else {"check"})
    behind = {stage for stage, needs in ancestors(graph).items() if upsetting & {stage, *needs}}
    width, lines = max(map(len, graph)), []
    for stage in in_order(graph):
        if awaited := sorted(graph[stage] & behind):
            state = f"waiting for {', '.join(awaited)}"
        elif causes := changed.get(stage):
            more = f"; and {len(causes) - _MOST_CAUSES} more" if len(causes) > _MOST_CAUSES else ""
            state = f"stale: {'; '.join(causes[:_MOST_CAUSES])}{more}"
        else:
            state = _UP_TO_DATE
        lines.append(f"{stage:<{width}}  {state}")
    return lines


def describe_reruns(workspace: Path) -> list[str]:
    """What `init` leaves to be done."""
    if not (workspace / paths.LOCK).exists():
        return [f"{workspace} is ready: edit its params.yaml, then run `layoutloop run` in it"]
    if not (workspace / paths.CHECKED).exists():
        return [f"{workspace} is ready: fetch its data with `dvc pull`; then `layoutloop status` says what would run"]
    try:
        due = [line for line in describe_stages(workspace.resolve()) if not line.endswith(_UP_TO_DATE)]
    except UserError as error:
        raise UserError(f"{workspace} is updated, but cannot run yet: {error}") from error
    if not due:
        return [f"{workspace} is ready, and nothing would run again"]
    return [
        f"{workspace} is ready. `layoutloop run` would run the stale stages, and any whose inputs then change:",
        *due,
    ]
