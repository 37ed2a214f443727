"""dvc.yaml must name all that a stage reads, or a change would leave stale results in place."""

import ast
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from layoutloop.params.sections import SECTIONS
from layoutloop.store import paths
from layoutloop.store.graph import read_graph
from tests.imports import ROOT, file_of

STAGES = {name: stage.get("do", stage) for name, stage in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].items()}
each_stage = pytest.mark.parametrize("name", STAGES)


def module_of(stage):
    return stage["cmd"].split()[2]


def attributes_in(stage):
    nodes = ast.walk(ast.parse(file_of(module_of(stage)).read_text()))
    return {
        (node.value.id, node.attr) for node in nodes if isinstance(node, ast.Attribute) and hasattr(node.value, "id")
    }


@each_stage
def test_a_stage_names_the_params_that_it_loads(name):
    stage = STAGES[name]
    loaded = {section.key for section in SECTIONS if (section.__name__, "load") in attributes_in(stage)}
    assert "params.yaml" in stage["deps"] or loaded <= {key.partition(".")[0] for key in stage["params"]}


@each_stage
def test_a_stage_names_the_artifacts_that_it_touches(name):
    """The local state holds only caches."""
    stage = STAGES[name]
    entries = [*stage["deps"], *stage.get("outs", ()), *stage.get("metrics", ())]
    named = [Path(next(iter(entry)) if isinstance(entry, dict) else entry) for entry in entries]
    touched = [getattr(paths, field) for owner, field in attributes_in(stage) if owner == "paths" and field.isupper()]
    touched = [path for one in touched for path in (one if isinstance(one, tuple) else [one])]
    assert [
        path
        for path in touched
        if not any(entry.is_relative_to(path) for entry in named)
        and not path.is_relative_to(paths.LOCAL_STATE)
        and path != paths.PARAMS
    ] == []


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="DVC needs a git repository")
def test_the_checkout_has_this_graph_and_no_other():
    stages = {stage.partition("@")[0] for stage in read_graph(ROOT) if not stage.endswith(".dvc")}
    assert {"check", "align"} <= stages <= set(STAGES)


def test_every_task_module_is_a_stage():
    modules = {path.stem for path in (ROOT / "tasks").glob("*.py")} - {
        "__init__",
        "stage",
        "launching",
        "training",
        "fingerprint",
    }
    assert modules == {module_of(stage).rpartition(".")[2] for stage in STAGES.values()}
