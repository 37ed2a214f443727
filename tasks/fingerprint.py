"""Names all that a stage reads, so that work kept outside DVC is never taken up after a change."""

import hashlib
import json
from collections.abc import Iterable
from functools import reduce
from operator import getitem
from pathlib import Path

from layoutloop.params.section import read_params
from layoutloop.store import paths
from layoutloop.store.cards import CARD


def fingerprint(stage: str, params: Iterable[str] = (), deps: Iterable[Path] = ()) -> str:
    """Of the params, the data and the code that dvc.yaml gives for the stage, and of any others named."""
    entry, content = read_params(paths.GRAPH)["stages"][stage], read_params(paths.PARAMS)
    values = [reduce(getitem, key.split("."), content) for key in (*params, *entry["params"])]
    return _digest([*deps, *map(Path, entry["deps"])], json.dumps(values))


def code_fingerprint(stage: str) -> str:
    deps = read_params(paths.GRAPH)["stages"][stage]["deps"]
    return _digest(Path(name) for name in deps if name.startswith(("src/", "tasks/")))


def _digest(named: Iterable[Path], opening: str = "") -> str:
    digest = hashlib.sha256(opening.encode())
    for root in dict.fromkeys(named):
        for path in [root] if root.is_file() else sorted(root.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts and path.name != CARD:
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:24]
