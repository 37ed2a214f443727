"""Brings an older workspace's params.yaml and dvc.lock up to date, so that only a stage with a new method reruns."""

import hashlib
import json
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from io import StringIO
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, CommentedMap

from layoutloop.model_sets import TEMPLATE
from layoutloop.models import MODEL_FOLDERS
from layoutloop.params.section import read_params
from layoutloop.scaffold.pipeline import HEADING
from layoutloop.scaffold.presets import editor, overlay
from layoutloop.store import paths
from layoutloop.store.atomic import write_text
from layoutloop.store.graph import Entry, ask_dvc, dvc_cache, is_ours, our_stages, stages_in
from layoutloop.store.manifest import stage_versions, write_gate, write_manifest
from layoutloop.tasks import conventions, select_posters
from layoutloop.tasks.outputs import remember
from layoutloop.tasks.stage import Stage, all_sections, all_stages, has_unversioned_lock, values_at

# With `/data/*`, DVC takes the folder itself for ignored, and then neither pushes nor keeps the labels.
IGNORED_DATA = "/data/?*"
# Release 0.1.0 made links to the installed code here, and its stages depended on the files behind them.
_LINKS = ("src/layoutloop", "tasks", "flows")
_EMPTY_JSON = b"{}\n"
_FIRST_HEADING = re.compile(r"# The only graph\. .*\n.*\n# all cores for a `pool`\.\n")
# Its diffusion stages read all samples. Now they read these tables, which hold the rows that they picked then.
_SELECTED = {
    "diffusion": paths.DIFFUSION_SAMPLES,
    "diffusion_lora": paths.DIFFUSION_SAMPLES,
    "fid": paths.FID_SAMPLES,
}
# These stages read more now, which changes nothing under the values in earlier_values.yaml.
_FURTHER_INPUTS = {"sample": paths.DIFFUSION_LORA, "align": paths.ACCEPTED_LABELS}
# Keys that no longer exist, by section.
_RETIRED = {"align_diffusion": ("rounds", "own_layouts", "revisions", "imitation")}


def _drop_retired(params: Any) -> bool:
    """Whether there were any."""
    found = [(name, key) for name, keys in _RETIRED.items() for key in keys if key in (params.get(name) or ())]
    for name, key in found:
        del params[name][key]
    return bool(found)


def _missing(content: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    """As the sections' models see it, so that an entry which a user removed on purpose does not come back."""
    for key, section in all_sections().items():
        if key not in content:
            yield (key,)
        elif content[key] is not None:
            try:
                section.from_content(content[key])
            except ValidationError as error:
                yield from (
                    (*section.error_prefix(), *one["loc"]) for one in error.errors() if one["type"] == "missing"
                )
    # DVC needs each key that a stage names, even one that has a default.
    named = sorted({key for stage in all_stages().values() for key in stage.params if "$" not in key})
    yield from (tuple(key.split(".")) for key, value in values_at(content, named, ...).items() if value is ...)


def add_missing_params(path: Path) -> list[str]:
    """Returns their dotted keys. Each takes its value in earlier_values.yaml, or else the template's.

    Retired keys go.
    """
    yaml, added = editor(), []
    params, template = yaml.load(path), yaml.load(TEMPLATE)
    overlay(template, yaml.load(Path(__file__).with_name("earlier_values.yaml")))
    order = {key: place for place, key in enumerate(template)}
    for *parents, key in sorted(_missing(read_params(path)), key=lambda keys: order.get(keys[0], len(order))):
        ours, theirs = template, params
        for parent in parents:
            ours, theirs = (part.get(parent) if isinstance(part, dict) else None for part in (ours, theirs))
        is_lacked = isinstance(ours, dict) and isinstance(theirs, CommentedMap) and key in ours and key not in theirs
        if is_lacked and parents[:1] != ["synthetic"]:
            theirs.insert(min(list(ours).index(key), len(theirs)), key, ours[key])
            added.append(".".join([*parents, key]))
    if _drop_retired(params) or added:
        yaml.dump(params, text := StringIO())
        write_text(path.resolve(), text.getvalue())
    return added


@contextmanager
def _locked_stages(workspace: Path) -> Iterator[dict[str, Entry]]:
    """Yields what dvc.lock has of our stages, and writes it back if the block changes it."""
    lock, yaml = workspace / paths.LOCK, editor()
    stages_in(lock)  # names a file that is cut short
    content = (yaml.load(lock) if lock.exists() else None) or {}
    before = deepcopy(content)
    entries = content.get("stages", {}).items()
    yield {name: entry for name, entry in entries if name.partition("@")[0] in all_stages() and is_ours(name, entry)}
    if content != before:
        yaml.dump(content, text := StringIO())
        write_text(lock, text.getvalue())


def update_locked_params(workspace: Path, added: Sequence[str]) -> None:
    """Makes dvc.lock give each stage's params by the keys that the stage now declares.

    A key that was just `added`, or that the stage did not declare before, counts as if it had always been there: a
    stage that uses it to another effect has a new version, and any other must not rerun for it.
    """
    current = read_params(workspace / paths.PARAMS)
    new = values_at(current, added)
    with _locked_stages(workspace) as locked:
        for name, entry in locked.items():
            stage, _, source = name.partition("@")
            recorded = entry.get("params", {}).get(str(paths.PARAMS), {})
            known: dict[str, Any] = {}
            within = {key: value for key, value in new.items() if any(key.startswith(f"{one}.") for one in recorded)}
            for key, value in (*recorded.items(), *within.items()):
                *parents, last = key.split(".")
                part = known
                for parent in parents:
                    part = part.setdefault(parent, {})
                part.setdefault(last, deepcopy(value))
            _drop_retired(known)
            keys = all_stages()[stage].param_keys(source)
            locked_values = {key: value for key, value in values_at(known, keys, ...).items() if value is not ...}
            values = values_at(current, keys, ...) | locked_values
            if params := {key: deepcopy(value) for key, value in values.items() if value is not ...}:
                entry.setdefault("params", {})[str(paths.PARAMS)] = params


def adopt_versions(workspace: Path) -> None:
    """Of the stages whose earlier outputs are still good, and would retrain every model if they were made anew."""
    notes = dict[str, None]()
    with _locked_stages(workspace) as locked:
        for name, entry in locked.items():
            stage, recorded = all_stages()[name.partition("@")[0]], entry.get("params", {}).get(str(paths.MANIFEST), {})
            if stage.keeps_earlier_outputs and recorded.get(stage.version_key, stage.version) < stage.version:
                recorded[stage.version_key] = stage.version
                cure = f"to make them anew and retrain, run `layoutloop run {stage.name} --force`"
                notes[f"{stage.name} has a new method: {stage.changes[stage.version]}. Its outputs stay; {cure}"] = None
    sys.stderr.writelines(f"{note}\n" for note in notes)


def is_from_first_release(workspace: Path) -> bool:
    has_no_versions = (workspace / paths.GRAPH).exists() and "check" not in stage_versions(workspace)
    return has_no_versions or has_unversioned_lock(workspace)


def lack_for_migration(workspace: Path) -> str | None:
    """The diffusion models can be kept only if the samples that dvc.lock names are here."""
    if not is_from_first_release(workspace) or not any(map(stages_in(workspace / paths.LOCK).get, _SELECTED)):
        return None
    if (workspace / paths.SAMPLES).exists():
        status = json.loads(ask_dvc(workspace, "data", "status", "--json", str(paths.SAMPLES)))
        if not status.get("uncommitted"):
            return None
    return (
        f"{workspace} is from an earlier release, and {paths.SAMPLES} is not as dvc.lock names it. To keep its models, "
        "run `dvc pull` or `dvc checkout`; to train them anew, delete dvc.lock. Then run `layoutloop init` again"
    )


def mend_first_release_files(workspace: Path) -> None:
    """Git brings no cure for its links and its weights' mode, so each clone needs this, whoever migrated the rest."""
    if (workspace / _LINKS[0]).is_symlink():
        for link in filter(Path.is_symlink, (workspace / name for name in _LINKS)):
            link.unlink()
        with suppress(OSError):
            (workspace / "src").rmdir()
        _replace_ignored(workspace, {f"/{name}": None for name in _LINKS})
    _replace_ignored(workspace, dict.fromkeys(("/data/*", "data/*"), IGNORED_DATA))
    for model in MODEL_FOLDERS:
        for weights in (workspace / model).glob("*.safetensors"):
            with suppress(OSError):
                shutil.copymode(workspace / model / paths.MANIFEST, weights)


def _replace_ignored(workspace: Path, rules: Mapping[str, str | None]) -> None:
    ignored = workspace / ".gitignore"
    lines = ignored.read_text(encoding="utf-8").splitlines() if ignored.exists() else []
    if rules.keys() & set(lines):
        kept = (rules.get(line, line) for line in lines)
        write_text(ignored.resolve(), "".join(f"{line}\n" for line in kept if line is not None))


def adopt_run_cache(workspace: Path) -> None:
    """Up to 0.2.0, DVC itself noted each result. Without these, undoing an earlier change would retrain a model."""
    if (workspace / paths.LOCK).exists() and not (workspace / paths.RESULTS).exists():
        runs = sorted(dvc_cache(workspace).glob("runs/*/*/[!.]*"), key=lambda path: path.stat().st_mtime)
        remember(workspace, map(YAML(typ="safe").load, runs))
    declared = stages_in(workspace / paths.GRAPH)
    for name, entry in our_stages(workspace / paths.LOCK).items():
        # A migrated entry still lists inputs that its stage no longer has.
        inputs = [one for one in entry.get("deps", ()) if one["path"] in declared.get(name, {}).get("deps", ())]
        remember(workspace, [entry | {"deps": inputs}] if name in declared else [])


def migrate_first_release(workspace: Path) -> None:
    """After dvc.yaml is written. No stage runs until all versions are, so an interrupted migration is just repeated."""
    graph = (workspace / paths.GRAPH).resolve()
    write_text(graph, _FIRST_HEADING.sub(HEADING, graph.read_text(encoding="utf-8")))
    with _locked_stages(workspace) as locked:
        for name, entry in locked.items():
            entry["deps"] = [dep for dep in entry["deps"] if not dep["path"].startswith(("src/layoutloop/", "tasks/"))]
            entry.setdefault("params", {}).setdefault(str(paths.MANIFEST), {f"stages.{name.partition('@')[0]}": 1})
        for name, path in _FURTHER_INPUTS.items():
            for made in filter(None, (_find(entry, "outs", path) for entry in locked.values() if name in locked)):
                _add(locked[name], "deps", made)
        _add_conventions(locked)
        if "validate" not in locked:
            return
        _add_validation_gate(workspace, locked)
    if (workspace / paths.SAMPLES).exists():
        _run_new_stage(workspace, conventions.STAGE)
    if any(map(locked.get, _SELECTED)):
        _add_selected_samples(workspace)


def _find(entry: Entry, kind: str, path: Path) -> Entry:
    return next((item for item in entry.get(kind, ()) if item["path"] == str(path)), {})


def _add(entry: Entry, kind: str, item: Entry) -> None:
    entry[kind] = [*(other for other in entry[kind] if other["path"] != item["path"]), dict(item)]


def _add_conventions(locked: dict[str, Entry]) -> None:
    """Under earlier_values.yaml nothing is learned, so their stage writes empty files."""
    digest = hashlib.md5(_EMPTY_JSON, usedforsecurity=False).hexdigest()
    for (name, entry), path in product(locked.items(), conventions.STAGE.outputs):
        if path in all_stages()[name.partition("@")[0]].inputs:
            _add(entry, "deps", {"path": str(path), "hash": "md5", "md5": digest, "size": len(_EMPTY_JSON)})


def _run_new_stage(workspace: Path, stage: Stage) -> None:
    write_manifest(workspace, stages={stage.name: stage.version})
    ask_dvc(workspace, "repro", "--single-item", stage.name)


def _add_validation_gate(workspace: Path, locked: dict[str, Entry]) -> None:
    """Its content is that of the check's, which DVC's cache and the remote hold already."""
    write_gate(workspace / paths.VALIDATED)
    gate = {**_find(locked["check"], "outs", paths.CHECKED), "path": str(paths.VALIDATED)}
    _add(locked["validate"], "outs", gate)
    for name, entry in locked.items():
        if paths.VALIDATED in all_stages()[name.partition("@")[0]].inputs:
            _add(entry, "deps", gate)


def _add_selected_samples(workspace: Path) -> None:
    stage = select_posters.STAGE
    print("picking the diffusion models' training layouts, so that they need no retraining", file=sys.stderr)
    _run_new_stage(workspace, stage)
    with _locked_stages(workspace) as locked:
        samples = _find(locked[stage.name], "deps", paths.SAMPLES)
        for name, table in _SELECTED.items():
            if _find(locked.get(name, {}), "deps", paths.SAMPLES).get("md5") == samples["md5"]:
                _add(locked[name], "deps", _find(locked[stage.name], "outs", table))
