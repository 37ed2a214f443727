"""A short name for the contents of files and folders."""

import hashlib
import json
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


def files_in(output: Path) -> list[Path]:
    """Its files and links, without a desktop's litter and the link to a model's card."""
    found = (one for one in output.rglob("*") if (one.name != paths.CARD if one.is_symlink() else one.is_file()))
    return [one for one in found if not paths.is_litter(one.relative_to(output))] if output.is_dir() else [output]


def md5_of(path: Path) -> str:
    """As DVC names a file or a folder, in dvc.lock and in its cache."""
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "md5").hexdigest()
    names = sorted(one.relative_to(path).as_posix() for one in files_in(path) if one.is_file())
    listing = [{"md5": md5_of(path / name), "relpath": name} for name in names]
    return hashlib.md5(json.dumps(listing).encode()).hexdigest() + ".dir"
