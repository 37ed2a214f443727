"""What a training starts from: a model of the set that `start_from` names, or none."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from layoutloop.layout.samples import not_accepted_in
from layoutloop.model_sets import start_folder
from layoutloop.params.training import StartParams
from layoutloop.store import paths
from layoutloop.store.digests import digest_of
from layoutloop.store.manifest import read_manifest

log = logging.getLogger("layoutloop.training")


@dataclass(frozen=True)
class Start:
    """If `is_kept`, the model in `folder` is taken as it is. `entries` are for the new model's manifest."""

    folder: Path | None
    is_kept: bool
    entries: dict[str, Any]


def start_for(model: Path, data: Mapping[str, str]) -> Start:
    """`data` has the origins of the sources at hand. A set may lack a model, which is then trained from scratch."""
    params, models = StartParams.load(), start_folder(paths.PARAMS)
    if models is None:
        return Start(None, False, {"data": data})
    folder = models / model.name
    if not (folder / paths.MANIFEST).is_file() or "skipped" in (manifest := read_manifest(folder)):
        log.warning("warning: start_from.models has no %s, so this training starts without it", model.name)
        return Start(None, False, {"data": data})
    is_kept = bool(data) and set(data) <= set(params.known_sources)
    if is_kept:
        log.info("no new source reaches the model %s, so it is taken as it is", model.name)
    parent: dict[str, Any] = {"models": params.models, "digest": digest_of([folder]), "kept": is_kept}
    # Its terms and its labellers' credit go with its weights.
    above = manifest.get("started_from", {})
    parent["licences"] = above.get("licences", {}) | (manifest.get("training") or {}).get("licences", {})
    parent["label_credits"] = sorted({*above.get("label_credits", ()), *manifest.get("label_credits", ())})
    parent |= not_accepted_in(above) | not_accepted_in(manifest)
    return Start(folder, is_kept, {"data": manifest["data"] | ({} if is_kept else dict(data)), "started_from": parent})
