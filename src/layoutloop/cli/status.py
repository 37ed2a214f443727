"""What `status` and `init` say of the stages."""

import sys
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.store import paths
from layoutloop.store.graph import ancestors, changes, in_order, read_graph, stage_entry, stages_in
from layoutloop.store.manifest import read_manifest
from layoutloop.tasks.check import changes_later_stages
from layoutloop.tasks.code_digests import code_digest, noted_code
from layoutloop.tasks.stage import all_stages, require_upgraded
from layoutloop.tasks.training import TrainingStage

_MOST_CAUSES = 3
_UP_TO_DATE, _FROZEN = "up to date", "frozen"


def _states(workspace: Path) -> dict[str, str]:
    """A stage is waiting while one that it needs is not up to date: only then is it known whether it must run."""
    require_upgraded(workspace)
    graph, changed = read_graph(workspace), changes(workspace)
    # Any edit of params.yaml makes `check` stale, and every stage needs it.
    upsetting = changed.keys() - (set() if changes_later_stages(workspace) else {"check"})
    behind = {stage for stage, needs in ancestors(graph).items() if upsetting & {stage, *needs}}
    states = {}
    for stage in in_order(graph):
        if awaited := sorted(graph[stage] & behind):
            states[stage] = f"waiting for {', '.join(awaited)}"
        elif causes := changed.get(stage):
            more = f"; and {len(causes) - _MOST_CAUSES} more" if len(causes) > _MOST_CAUSES else ""
            states[stage] = f"stale: {'; '.join(map(_cause, causes[:_MOST_CAUSES]))}{more}"
        else:
            states[stage] = _FROZEN if stage_entry(workspace, stage).get("frozen") else _UP_TO_DATE
    return states


def _cause(cause: str) -> str:
    return "it has a new version" if cause.startswith(f"{paths.MANIFEST}: stages.") else cause


def _has_other_code(workspace: Path, name: str) -> bool:
    """A model knows its own code. Any other output's is known only in the clone that made it."""
    declared, _, source = name.partition("@")
    if (stage := all_stages().get(declared)) is None:
        return False
    if isinstance(stage, TrainingStage):
        made_by = read_manifest(workspace / stage.model).get("training", {}).get("code")
    else:
        made_by = noted_code(workspace, name, stage.output_paths(source))
    return made_by not in (None, code_digest())


def _lines(states: dict[str, str]) -> list[str]:
    width = max(map(len, states), default=0)
    return [f"{stage:<{width}}  {state}" for stage, state in states.items()]


def describe_stages(workspace: Path) -> list[str]:
    states = _states(workspace)
    if edited := [name for name in states if states[name] == _UP_TO_DATE and _has_other_code(workspace, name)]:
        cure = "That reruns nothing; `layoutloop run STAGE --force` reruns one"
        print(f"note: layoutloop's code has changed since these ran: {', '.join(edited)}. {cure}", file=sys.stderr)
    return _lines(states)


def describe_new_methods(workspace: Path) -> list[str]:
    """For each stage whose outputs an earlier version made: what has changed since."""
    made_by: dict[str, int] = {}
    for name, entry in stages_in(workspace / paths.LOCK).items():
        if stage := all_stages().get(name.partition("@")[0]):
            recorded = entry.get("params", {}).get(str(paths.MANIFEST), {})
            made_by[stage.name] = min(
                recorded.get(stage.version_key, stage.version), made_by.get(stage.name, stage.version)
            )
    lines = []
    for name, earlier in made_by.items():
        if earlier < (stage := all_stages()[name]).version:
            notes = [note for version, note in sorted(stage.changes.items()) if version > earlier]
            lines.append(f"{name} has a new method, version {stage.version}: {'; '.join(notes)}")
            if stage_entry(workspace, name).get("frozen"):
                lines.append(f"  it is frozen, and stays as it is until `dvc unfreeze {name}`")
    return lines


def describe_reruns(workspace: Path) -> list[str]:
    """What `init` leaves to be done."""
    if not (workspace / paths.LOCK).exists():
        return [f"{workspace} is ready: edit its params.yaml, then run `layoutloop run` in it"]
    if not (workspace / paths.SOURCES).exists():
        return [f"{workspace} is ready: fetch its data with `dvc pull`; then `layoutloop status` says what would run"]
    try:
        states = _states(workspace.resolve())
    except UserError as error:
        raise UserError(f"{workspace} is updated, but cannot run yet: {error}") from error
    due = {stage: state for stage, state in states.items() if state not in (_UP_TO_DATE, _FROZEN)}
    if not due:
        return [f"{workspace} is ready, and nothing would run again"]
    heading = f"{workspace} is ready. `layoutloop run` would run the stale stages, and any whose inputs then change:"
    lines = [heading, *_lines(due)]
    made = stages_in(workspace / paths.LOCK)
    if trainings := [name for name in due if name in made and isinstance(all_stages().get(name), TrainingStage)]:
        lines.append(f"to keep those models even if their inputs change: dvc freeze {' '.join(trainings)}")
    return lines
