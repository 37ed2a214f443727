"""Writes dvc.yaml from the stages' declarations, and keeps what the team added to it."""

import json
import sys
from graphlib import TopologicalSorter
from io import StringIO
from itertools import count
from pathlib import Path
from typing import Any

from layoutloop.errors import UserError
from layoutloop.scaffold.presets import editor
from layoutloop.store import paths
from layoutloop.store.atomic import write_text
from layoutloop.store.graph import Entry, is_ours, outputs_of, stages_in
from layoutloop.tasks.stage import Stage, all_stages
from layoutloop.tasks.training import TrainingStage

HEADING = """\
# `layoutloop init` writes layoutloop's stages from their declarations. It keeps stages of your own, and any `frozen:`.
# A stage reruns when its data, its params or its version in layoutloop.json changes.
"""


def stages_in_order() -> list[Stage]:
    stages = all_stages()
    outputs = {name: outputs_of(stage.entry().get("do", stage.entry())) for name, stage in stages.items()}
    needs = {
        name: [
            other
            for other, written in outputs.items()
            if any(Path(read).is_relative_to(output) for read in stage.inputs for output in written)
        ]
        for name, stage in stages.items()
    }
    return [stages[name] for name in TopologicalSorter(needs).static_order()]


def declared_graph() -> dict[str, Any]:
    stages = stages_in_order()
    trainings = [stage for stage in stages if isinstance(stage, TrainingStage)]
    return {
        "stages": {stage.name: stage.entry() for stage in stages},
        "plots": [
            {f"{stage.curve}/plots/metrics/loss.tsv": {"x": "step", "y": "loss", "title": stage.name}}
            for stage in trainings
            if stage.model != paths.DIFFUSION_DISTILLED  # mostly off, and DVC warns of a plot without its file
        ],
        "artifacts": {
            stage.model.name.replace("_", "-"): {"path": str(stage.model), "type": "model"} for stage in trainings
        },
    }


def require_free_names(graph: Path) -> None:
    if taken := [name for name, entry in stages_in(graph).items() if name in all_stages() and not is_ours(name, entry)]:
        raise UserError(f"{graph}: your stage '{taken[0]}' has the name of one of layoutloop's; rename it")


def write_graph(graph: Path) -> None:
    """A file that already says the same is not touched. Any other is first kept as dvc.yaml.N.old."""
    yaml, declared, text = editor(), declared_graph(), StringIO()
    yaml.indent(sequence=4, offset=2)
    if not graph.exists():
        yaml.dump(declared, text)
        write_text(graph, HEADING + text.getvalue())
        return
    content = yaml.load(graph) or {}
    before = _meaning(content)
    _merge(content, declared)
    if _meaning(content) != before:
        yaml.dump(content, text)
        backup = next(path for n in count(1) if not (path := graph.with_name(f"{graph.name}.{n}.old")).exists())
        backup.write_bytes(graph.read_bytes())
        write_text(graph.resolve(), text.getvalue())
        print(f"{paths.GRAPH} has this release's stages; the earlier file is kept as {backup.name}", file=sys.stderr)


def _merge(content: Any, declared: dict[str, Any]) -> None:
    stages = content["stages"] = content.get("stages") or {}
    for name in [name for name, entry in stages.items() if is_ours(name, entry) and name not in declared["stages"]]:
        del stages[name]
    for name, entry in declared["stages"].items():
        earlier: Entry = stages.get(name, {})
        if earlier.get("do", earlier).get("frozen"):
            entry.get("do", entry)["frozen"] = True
        if _meaning(earlier) != _meaning(entry):  # replacing it would lose the comments that follow it
            stages[name] = entry
    plots = content["plots"] = content.get("plots") or []
    plotted = {next(iter(plot)) if isinstance(plot, dict) else plot for plot in plots}
    plots.extend(plot for plot in declared["plots"] if next(iter(plot)) not in plotted)
    artifacts = content["artifacts"] = content.get("artifacts") or {}
    artifacts.update({name: artifact for name, artifact in declared["artifacts"].items() if name not in artifacts})


def _meaning(value: Any) -> str:
    """Without the order of keys and lists, which `dvc freeze` changes."""
    if isinstance(value, dict):
        return repr(sorted((str(key), _meaning(entry)) for key, entry in value.items()))
    if isinstance(value, list):
        return repr(sorted(map(_meaning, value)))
    return json.dumps(value, default=str)
