"""Names all that a stage reads, so that work kept outside DVC is never taken up after a change."""

import json
from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from typing import Any

from layoutloop.params.section import read_params
from layoutloop.store import paths
from layoutloop.store.digests import digest_of
from layoutloop.store.stages import stage_entry


def _values(keys: Iterable[str]) -> str:
    content: Any = read_params(paths.PARAMS)
    return json.dumps(
        [reduce(lambda part, name: (part or {}).get(name), key.split("."), content) for key in keys], default=str
    )


def fingerprint(stage: str, params: Iterable[str] = (), deps: Iterable[Path] = ()) -> str:
    """Of the params, the data and the code that dvc.yaml gives for the stage, and of any others named."""
    entry = stage_entry(Path(), stage)
    return digest_of([*deps, *map(Path, entry["deps"])], _values([*params, *entry["params"]]))


def code_fingerprint(stage: str) -> str:
    return digest_of(Path(name) for name in stage_entry(Path(), stage)["deps"] if name.startswith(("src/", "tasks/")))


def settings_of(stage: str, source: str = "") -> tuple[str, str]:
    """Its params and its code."""
    keys = stage_entry(Path(), stage).get("params", ())
    return _values(key.replace("${key}", source) for key in keys), code_fingerprint(stage)
