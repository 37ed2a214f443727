from pathlib import Path

from layoutloop.flows.graph import ancestors, changes, in_order, read_graph
from layoutloop.tasks.check import changes_later_stages

_MOST_CAUSES = 3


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
            state = "up to date"
        lines.append(f"{stage:<{width}}  {state}")
    return lines
