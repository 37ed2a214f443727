"""Which stages a run may yet execute. Any after a stale one may, since only running tells whether its inputs change."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from layoutloop.params.section import read_params
from layoutloop.store import paths
from layoutloop.store.graph import Graph, ancestors, dvc_above, named_by, stage_entry, stages_in
from layoutloop.store.manifest import read_manifest_file
from layoutloop.tasks.stage import values_at

# Any edit of params.yaml makes it stale, and what it writes stays the same.
_CHECK = "check"


def due_stages(graph: Graph, stale: Iterable[str]) -> Graph:
    """Each with all the stages that it needs, directly or not."""
    causes = {stage for stage in stale if stage != _CHECK and not stage_entry(Path(), stage).get("frozen")}
    return {stage: needs for stage, needs in ancestors(graph).items() if causes & {stage, *needs}}


def _has_other_params(stage: str) -> bool:
    """Than dvc.lock recorded. `dvc status` would also know of changed data, but refuses while a stage runs."""
    if (locked := stages_in(paths.LOCK).get(stage)) is None:
        return not stage.endswith(".dvc")
    now = {paths.PARAMS.name: read_params(paths.PARAMS), paths.MANIFEST.name: read_manifest_file(paths.MANIFEST)}
    return any(values_at(now[file], then) != then for file, then in locked.get("params", {}).items() if file in now)


def _repro_parser() -> ArgumentParser:
    """Of DVC's options, those that choose stages, those that take a value, and those that may share a dash."""
    parser = ArgumentParser(add_help=False)
    parser.add_argument("targets", nargs="*")
    for flags in ("-f --force", "-s --single-item", "-p --pipeline", "-P --all-pipelines", "--downstream"):
        parser.add_argument(*flags.split(), action="store_true")
    parser.add_argument("-i", "-k", "-q", "-v", "-R", action="store_true", dest="other_flag")
    with_values = "-S --set-param -n --name -m --message -M -j --jobs -C --copy-paths"
    parser.add_argument(*with_values.split(), dest="other_value")
    return parser


@dataclass(frozen=True)
class Repro:
    """The `dvc repro` or `dvc exp run` that started this stage."""

    identity: str
    options: Namespace

    @classmethod
    def around_this_process(cls) -> "Repro | None":
        """None if it runs no other stage."""
        return cls.parsed(*dvc_above()) if "DVC_STAGE" in os.environ else None

    @classmethod
    def parsed(cls, identity: str, arguments: list[str]) -> "Repro | None":
        """`arguments` are those of `dvc`."""
        command = next((place for place, word in enumerate(arguments) if word in ("repro", "run")), None)
        if command is None:  # other commands run stages too, such as the worker of DVC's queue
            return None
        options, _ = _repro_parser().parse_known_intermixed_args(arguments[command + 1 :])
        return None if options.single_item else cls(identity, options)

    def due(self, graph: Graph, running: str) -> Graph:
        within = self._within(graph)
        stale = {stage for stage in within if self.options.force or _has_other_params(stage)}
        return {stage: needs for stage, needs in due_stages(graph, {running, *stale}).items() if stage in within}

    def _within(self, graph: Graph) -> set[str]:
        targets = [target.removeprefix(paths.GRAPH.name).removeprefix(":") for target in self.options.targets]
        if not targets or "" in targets or self.options.pipeline or self.options.all_pipelines:
            return set(graph)
        named, needs = {stage for target in targets for stage in named_by(target, graph)}, ancestors(graph)
        if self.options.downstream:
            return {stage for stage in graph if named & {stage, *needs[stage]}}
        return named.union(*(needs[stage] for stage in named))
