"""A stage's declaration must name all that it reads, or a change would leave stale results in place."""

import ast
import sys
from pathlib import Path

import pytest

from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from layoutloop.tasks.stage import all_sections, all_stages
from tests.checkout import ROOT
from tests.pipeline.workspaces import run

each_stage = pytest.mark.parametrize("stage", all_stages().values(), ids=all_stages())


def attributes_in(stage):
    nodes = ast.walk(ast.parse((ROOT / "tasks" / f"{stage.name}.py").read_text()))
    return {
        (node.value.id, node.attr) for node in nodes if isinstance(node, ast.Attribute) and hasattr(node.value, "id")
    }


@each_stage
def test_a_stage_names_the_params_that_it_loads(stage):
    loaded = {key for key, section in all_sections().items() if (section.__name__, "load") in attributes_in(stage)}
    loaded -= {"people"} if stage.name == "labels" else set()  # only for its message while it waits
    assert paths.PARAMS in stage.inputs or loaded <= {key.partition(".")[0] for key in stage.params}


@each_stage
def test_a_stage_names_the_artifacts_that_it_touches(stage):
    """The local state holds only caches, and the workspace's own files are no artifacts."""
    named = [*map(Path, stage.inputs), *stage.output_paths()]
    touched = {getattr(paths, field) for owner, field in attributes_in(stage) if owner == "paths" and field.isupper()}
    artifacts = [path for path in touched if Path(path).parts[0] in ("data", "reports") and stage.name != "check"]
    is_named = {path: any(one.is_relative_to(path) or path.is_relative_to(one) for one in named) for path in artifacts}
    assert [path for path in artifacts if not is_named[path]] == []


def test_a_stage_that_runs_a_model_asks_for_a_gpu():
    """Or it would share one with a training."""
    running = [stage for stage in all_stages().values() if "runtime.precision" in stage.params]
    assert running
    assert [stage.name for stage in running if stage.resources not in ("model", "distributed")] == []


@each_stage
def test_each_version_after_the_first_says_what_changed(stage):
    assert sorted(stage.changes) == list(range(2, stage.version + 1))


def test_the_checkouts_files_are_those_that_init_writes(tmp_path):
    """`layoutloop init .` in the checkout brings them up to date."""
    init_workspace(tmp_path, None)
    for name in (paths.GRAPH, paths.MANIFEST):
        assert (ROOT / name).read_text() == (tmp_path / name).read_text()
    patterns = [line for line in (tmp_path / ".dvcignore").read_text().splitlines() if not line.startswith("#")]
    assert set(patterns) <= set((ROOT / ".dvcignore").read_text().splitlines())


def test_reading_the_declarations_loads_no_slow_library(tmp_path):
    code = "import sys; from layoutloop.tasks.stage import all_stages; all_stages(); print(*sys.modules)"
    loaded = set(run(tmp_path, sys.executable, "-c", code).stdout.split())
    assert "layoutloop.tasks.align" in loaded
    assert not loaded & {"torch", "transformers", "great_expectations", "prefect", "dvc", "matplotlib"}
