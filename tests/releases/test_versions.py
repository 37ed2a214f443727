"""A stage whose outputs change must get a new version.

Each stage runs twice on this machine, on the same inputs: as it is now, and as it was in the last release or in the
later commit that gave it its version. Stored outputs would not do, since floating-point results differ between CPUs.
"""

import json
import shutil
from collections import defaultdict
from subprocess import CalledProcessError

import pytest

from layoutloop.params.section import read_params
from layoutloop.scaffold.pipeline import stages_in_order
from layoutloop.store import paths
from layoutloop.store.manifest import stage_versions
from layoutloop.tasks.stage import all_stages
from tests.checkout import ROOT, copy_of_source, edit, git, source_at
from tests.pipeline.workspaces import digests, run, run_stages
from tests.releases.fixtures import LAST_RELEASE, released_workspace

pytestmark = pytest.mark.slow


def stages_by_reference():
    """A stage whose version is in no commit yet has none."""
    try:
        later = git("log", "--reverse", "--format=%H", f"{LAST_RELEASE}..", "--", paths.MANIFEST).decode().split()
    except CalledProcessError:
        pytest.skip("it needs the project's git history")
    history = {one: json.loads(git("show", f"{one}:{paths.MANIFEST}"))["stages"] for one in (LAST_RELEASE, *later)}
    found = defaultdict(set)
    for name, stage in all_stages().items():
        if having := [commit for commit, versions in history.items() if versions.get(name) == stage.version]:
            found[having[0]].add(name)
    return found


def keys_of(workspace, stage):
    return read_params(workspace / paths.PARAMS)[stage.each] if stage.each else [""]


def move_outputs(workspace, stage, origin, target):
    for path in (path for key in keys_of(workspace, stage) for path in stage.output_paths(key)):
        if (origin / path).exists():
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (origin / path).rename(target / path)


def rerun(workspace, stage, source, earlier_outputs):
    """The outputs that it had are first moved to that folder."""
    move_outputs(workspace, stage, workspace, earlier_outputs)
    names = (f"{stage.name}@{key}".removesuffix("@") for key in keys_of(workspace, stage))
    run_stages(workspace, *names, PYTHONPATH=source / "src")


def contents(outputs):
    """A model's records of its code, its params and what it was trained on are left out."""
    found = {name: digest for name, digest in digests(outputs).items() if not name.endswith(paths.TRAINED_ON)}
    for manifest in outputs.rglob(paths.MANIFEST.name):
        content = json.loads(manifest.read_text("utf-8")) | {"training": None}
        found[str(manifest.relative_to(outputs))] = json.dumps(content, sort_keys=True)
    return found.items()


def changed_outputs(names, earlier_source, later_source, folder):
    """Of the stages with these names, each with its files that differ."""
    workspace = released_workspace(folder / "workspace", LAST_RELEASE)
    released = stage_versions(workspace)
    run(workspace, "layoutloop", "init", ".", PYTHONPATH=earlier_source / "src")
    versions, stages = stage_versions(workspace), stages_in_order()
    last = max(number for number, stage in enumerate(stages) if stage.name in names)
    for stage in (stage for stage in stages[: last + 1] if stage.name in versions):
        is_kept = stage.keeps_earlier_outputs and stage.name in released  # as in a user's upgrade
        if stage.name in names or (versions[stage.name] != released.get(stage.name) and not is_kept):
            rerun(workspace, stage, earlier_source, folder / "released")
    lock = (workspace / paths.LOCK).read_bytes()
    run(workspace, "layoutloop", "init", ".", PYTHONPATH=later_source / "src")
    (workspace / paths.LOCK).write_bytes(lock)  # it gains any new key, and the report shows its params
    changed = {}
    for stage in (stage for stage in stages if stage.name in names):
        earlier, later = folder / "earlier" / stage.name, folder / "later" / stage.name
        rerun(workspace, stage, later_source, earlier)
        move_outputs(workspace, stage, workspace, later)
        if files := {name for name, _ in contents(earlier) ^ contents(later)}:
            changed[stage.name] = sorted(files)
        shutil.copytree(earlier, workspace, symlinks=True, dirs_exist_ok=True)
    return changed


def test_every_stage_gives_the_outputs_that_its_version_first_gave(tmp_path):
    """After a failure, the two sets of outputs lie in the folders `earlier` and `later` under `tmp_path`."""
    changed = {}
    for commit, names in stages_by_reference().items():
        changed |= changed_outputs(names, source_at(commit, tmp_path / commit / "source"), ROOT, tmp_path / commit)
    assert not changed, f"raise these stages' versions, note their `changes`, and run `layoutloop init .`: {changed}"


def test_a_changed_output_is_found(tmp_path):
    edited = copy_of_source(tmp_path / "source")
    edit(edited / "tasks/rule_labels.py", "start=1", "start=2")
    changed = changed_outputs({"rule_labels", "audit"}, ROOT, edited, tmp_path)
    assert changed == {"rule_labels": ["data/rule_audits.json", "data/rule_labels/00000.parquet"]}
