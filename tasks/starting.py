"""What a training starts from: a model of the set that `start_from` names, or none."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from layoutloop.errors import UserError
from layoutloop.labeling.entries import SIBLINGS
from layoutloop.layout.samples import not_accepted_in
from layoutloop.model_sets import STARTER, start_folder
from layoutloop.models import MODEL_FOLDERS
from layoutloop.params.training import StartParams
from layoutloop.store import paths
from layoutloop.store.atomic import read_json
from layoutloop.store.digests import digest_of, md5_of
from layoutloop.store.graph import stages_in
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import read_shard

log = logging.getLogger("layoutloop.training")

_TABLES = (paths.SAMPLES, paths.DIFFUSION_SAMPLES, paths.FID_SAMPLES, paths.ACCEPTED_LABELS)


@dataclass(frozen=True)
class Start:
    """If `is_kept`, the model in `folder` is taken as it is. `entries` are for the new model's manifest."""

    folder: Path | None
    is_kept: bool
    entries: dict[str, Any]


def _keys_in(tables: Iterable[Path], *, held_out: bool = False) -> set[str]:
    """With those of the pairs, which are a table within the labels'."""
    shards = (read_shard(path, ["keys", "split"]) for table in tables for path in table.rglob(paths.SHARDS))
    rows = (row for shard in shards for row in shard.to_pylist() if (row["split"] != "train") == held_out)
    # An imported layout is known by its brief. Its picture may be a stock one, which other briefs share.
    return {key for row in rows for key in [one for one in row["keys"] if one.startswith(SIBLINGS)] or row["keys"]}


def _learned_by(folder: Path) -> set[str] | None:
    """None if it is not known. A model up to 0.2.0 has no list, but its workspace may still hold its very tables."""
    if (folder / paths.TRAINED_ON).exists():
        return set(read_json(folder / paths.TRAINED_ON))
    workspace, name = folder.resolve().parent.parent.parent, str(paths.GENERATOR.with_name(folder.name))
    for entry in stages_in(workspace / paths.LOCK).values():
        if any(out["path"] == name and out.get("md5") == md5_of(folder) for out in entry.get("outs", ())):
            read = {workspace / one["path"]: one["md5"] for one in entry["deps"] if Path(one["path"]) in _TABLES}
            return _keys_in(read) if all(md5_of(table) == md5 for table, md5 in read.items()) else None
    return None


def learned_at_start() -> set[str]:
    """The keys that the models to start from have trained on. Nothing with one of them may be held out."""
    models = start_folder(paths.PARAMS)
    return {key for model in MODEL_FOLDERS if models for key in _learned_by(models / model.name) or ()}


def learned_from(inputs: Sequence[Path], model: Path) -> list[str]:
    """The keys that the new `model` has trained on: in its own tables, and through the weights that it began with."""
    keys = _keys_in(path for path in inputs if path in _TABLES)
    keys.update(key for path in inputs if (path / paths.TRAINED_ON).exists() for key in _learned_by(path) or ())
    return sorted(keys | (learned_at_start() if "started_from" in read_manifest(model) else set()))


def _may_know_test_labels(folder: Path, manifest: Mapping[str, Any]) -> bool:
    """An evaluator that learned from a team's labels or data, without a list of them."""
    parent = manifest.get("started_from", {})
    if not (folder / paths.TRAINED_ON).exists() and parent.get("models", STARTER) != STARTER:
        return True
    is_by_rule = manifest["label_source"] == "rules" and "imported" not in manifest
    return not (is_by_rule and "real" not in manifest["data"].values()) and _learned_by(folder) is None


def start_for(model: Path, data: Mapping[str, str], may_keep: Callable[[Any], bool] = lambda _: True) -> Start:
    """`data` has the origins of the sources at hand. A set may lack a model, which is then trained from scratch.

    `may_keep` gets the model's manifest.
    """
    params, models = StartParams.load(), start_folder(paths.PARAMS)
    if models is None:
        return Start(None, False, {"data": data})
    folder = models / model.name
    if not (folder / paths.MANIFEST).is_file() or "skipped" in (manifest := read_manifest(folder)):
        log.warning("warning: start_from.models has no %s, so this training starts without it", model.name)
        return Start(None, False, {"data": data})
    if model == paths.EVALUATOR and _may_know_test_labels(folder, manifest):
        log.warning("warning: %s does not list what it trained on, so this training starts without it", folder)
        return Start(None, False, {"data": data})
    tested = paths.ACCEPTED_LABELS if model == paths.EVALUATOR else paths.SAMPLES
    if (learned := _learned_by(folder)) and not learned.isdisjoint(_keys_in([tested], held_out=True)):
        raise UserError(
            f"{folder} has changed, and has now trained on what is held out here; "
            "run `layoutloop run split --force`, and then `layoutloop run labels --force`"
        )
    is_kept = bool(data) and set(data) <= set(params.known_sources) and may_keep(manifest)
    if is_kept:
        log.info("no new source reaches the model %s, so it is taken as it is", model.name)
    parent: dict[str, Any] = {"models": params.models, "digest": digest_of([folder]), "kept": is_kept}
    # Its terms and its labellers' credit go with its weights.
    above = manifest.get("started_from", {})
    parent["licences"] = above.get("licences", {}) | (manifest.get("training") or {}).get("licences", {})
    parent["label_credits"] = sorted({*above.get("label_credits", ()), *manifest.get("label_credits", ())})
    parent |= not_accepted_in(above) | not_accepted_in(manifest)
    return Start(folder, is_kept, {"data": manifest["data"] | ({} if is_kept else dict(data)), "started_from": parent})
