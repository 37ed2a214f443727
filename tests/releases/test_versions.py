"""A stage whose outputs change must get a new version.

Each stage runs twice on this machine, on the same inputs: as it was when it got its version, and as it is now. Stored
outputs would not do, since floating-point results differ between CPUs.
"""

import json
import shutil
import sys
from collections import defaultdict
from subprocess import CalledProcessError

import pytest

from layoutloop.params.section import read_params
from layoutloop.scaffold.pipeline import stages_in_order
from layoutloop.store import paths
from layoutloop.store.graph import outputs_of, stages_in
from layoutloop.tasks.stage import all_stages
from tests.checkout import ROOT, copy_of_source, edit, git, source_at
from tests.pipeline.workspaces import digests, run
from tests.releases.fixtures import FIRST_RELEASE, released_workspace

pytestmark = pytest.mark.slow


def stages_by_first_commit():
    """A stage whose version is in no commit yet has none."""
    try:
        commits = git("log", "--format=%H", f"{FIRST_RELEASE}..", "--", paths.MANIFEST).decode().split()
    except CalledProcessError:
        pytest.skip("it needs the project's git history")
    history = [(commit, json.loads(git("show", f"{commit}:{paths.MANIFEST}")).get("stages", {})) for commit in commits]
    released = git("ls-tree", "--name-only", f"{FIRST_RELEASE}:tasks").decode().split()
    history.append((FIRST_RELEASE, {name.removesuffix(".py"): 1 for name in released}))
    found = defaultdict(set)
    for name, stage in all_stages().items():
        if having := [commit for commit, versions in history if versions.get(name) == stage.version]:
            found[having[-1]].add(name)
    return found


def keys_of(workspace, stage):
    return read_params(workspace / paths.PARAMS)[stage.each] if stage.each else [""]


def run_stage(workspace, stage, source):
    for key in keys_of(workspace, stage):
        run(workspace, sys.executable, "-m", stage.module, *filter(None, [key]), PYTHONPATH=source / "src")


def take_outputs(workspace, stage):
    """Removes them, and returns their digests. A model's record of its code and params is left out."""
    taken = workspace.with_name("taken")
    for path in (path for key in keys_of(workspace, stage) for path in stage.output_paths(key)):
        (taken / path).parent.mkdir(parents=True, exist_ok=True)
        (workspace / path).rename(taken / path)
    for manifest in taken.rglob(paths.MANIFEST.name):
        manifest.write_text(json.dumps(json.loads(manifest.read_text("utf-8")) | {"training": None}, sort_keys=True))
    found = digests(taken)
    shutil.rmtree(taken)
    return found


def changed_outputs(names, earlier_source, later_source, folder):
    """Of the stages with these names, each with its files that differ."""
    workspace = released_workspace(folder / "earlier")
    run(workspace, "layoutloop", "init", ".", PYTHONPATH=earlier_source / "src")
    known = stages_in(workspace / paths.GRAPH)
    for stage in (stage for stage in stages_in_order() if stage.name in known):
        if stage.name in names or not all((workspace / path).exists() for path in outputs_of(known[stage.name])):
            run_stage(workspace, stage, earlier_source)
    lock = (workspace / paths.LOCK).read_bytes()
    run(workspace, "layoutloop", "init", ".", PYTHONPATH=later_source / "src")
    if "report" in names:  # the lock gains any new key, and the report shows its params
        (workspace / paths.LOCK).write_bytes(lock)
    changed = {}
    for stage in (stage for stage in stages_in_order() if stage.name in names):
        copy = shutil.copytree(workspace, folder / "later", symlinks=True)
        earlier = take_outputs(copy, stage)
        run_stage(copy, stage, later_source)
        if files := {name for name, _ in earlier.items() ^ take_outputs(copy, stage).items()}:
            changed[stage.name] = sorted(files)
        shutil.rmtree(copy)
    return changed


def test_every_stage_gives_the_outputs_that_its_version_first_gave(tmp_path):
    changed = {}
    for commit, names in stages_by_first_commit().items():
        changed |= changed_outputs(names, source_at(commit, tmp_path / commit / "source"), ROOT, tmp_path / commit)
    assert not changed, f"raise the versions of {', '.join(changed)}, note their `changes`, and run `layoutloop init .`"


def test_a_changed_output_is_found(tmp_path):
    edited = copy_of_source(tmp_path / "source")
    edit(edited / "tasks/rule_labels.py", "start=1", "start=2")
    changed = changed_outputs({"rule_labels", "audit"}, ROOT, edited, tmp_path)
    assert changed == {"rule_labels": ["data/rule_audits.json", "data/rule_labels/00000.parquet"]}
