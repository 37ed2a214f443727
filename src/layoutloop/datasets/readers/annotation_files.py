"""Finds a source's annotation files, and the split that each one's name gives it."""

import logging
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from layoutloop.datasets.readers.raw import Reading
from layoutloop.errors import UserError
from layoutloop.layout.samples import Split

log = logging.getLogger(__name__)

_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SPLIT_WORDS: dict[Split, re.Pattern[str]] = {
    "train": re.compile("(mini)?train(ing|val)?(set|data)?"),
    "calibration": re.compile("(mini)?(e?val|valid|validation|dev)(set|data)?"),
    "test": re.compile("(mini)?(test|testing|holdout|heldout)(set|data)?"),
}
_DESCRIPTIONS = {"train": "training", "calibration": "validation", "test": "test"}
_DECORATION = re.compile(r"[\d_ -]")
_WORKING_FOLDERS = {"dev", "eval"}


def files_under(reading: Reading, folder: Path, suffixes: tuple[str, ...]) -> Iterator[str]:
    """Paths from `folder`, in a fixed order, without hidden files and what archives and editors leave behind."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        for name in sorted(names):
            is_wanted = name.lower().endswith(suffixes) and not name.startswith((".", "~$"))
            if is_wanted and not reading.is_output(Path(parent, name)):
                yield prefix + name


def annotation_files(reading: Reading, *suffixes: str) -> list[Path]:
    location, pattern = reading.location, reading.source.files
    if location.is_file():
        if reading.is_output(location):
            raise UserError(f"{location} is both the source and the output; send the output to another file")
        return [location]
    if not location.is_dir():
        raise UserError(f"{location} does not exist; correct the path")
    names = list(files_under(reading, location, suffixes))
    if not names:
        raise UserError(f"{location} holds no {' or '.join(suffixes)} file; correct the path or the format")
    if chosen := [location / name for name in names if pattern is None or fnmatch(name, pattern)]:
        return chosen
    raise UserError(f"no annotation file in {location} matches '{pattern}'; the first is {names[0]}")


def splits_named(name: str) -> list[Split]:
    words = [word.lower() for word in _WORD.findall(name)]
    return [split for split, pattern in _SPLIT_WORDS.items() if any(map(pattern.fullmatch, words))]


def named_split(reading: Reading, path: Path) -> Split | None:
    """By a word of the file's name, or else by the nearest folder of the source that is named for a split alone."""
    inner = Path(reading.name_of(path)).parts[-2::-1]
    outermost = (reading.location if reading.location.is_dir() else path.parent).absolute().name
    folders = [_DECORATION.sub("", name.lower()) for name in (*inner, *{outermost} - _WORKING_FOLDERS)]
    by_folder = (splits_named(folder) for folder in folders if folder.isalpha())
    named = splits_named(path.stem) or next(filter(None, by_folder), [])
    if len(named) > 1 and "train" in named:
        raise UserError(f"{path} is named as both training and held-out data; rename it")
    log.info("%s: %s", path, f"{_DESCRIPTIONS[named[-1]]} data, by its name" if named else "its name gives no split")
    return named[-1] if named else None
