"""A short name for the contents of files and folders."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from layoutloop.store import paths


def digest_of(named: Iterable[Path], opening: str = "") -> str:
    digest = hashlib.sha256(opening.encode())
    for root in dict.fromkeys(named):
        for path in [root] if root.is_file() else sorted(root.rglob("*")):
            if path.is_file() and path.name != paths.CARD and not paths.is_litter(path.relative_to(root)):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:24]
