"""Finds a source's annotation files, and the split that each one's name gives it."""

import re
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.layout.samples import Split
from layoutloop.params.sources import FileSource

_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SPLIT_WORDS: dict[Split, re.Pattern[str]] = {
    "train": re.compile("(mini)?train(ing|val)?(set|data)?"),
    "test": re.compile("(mini)?(e?val|valid|validation|test|testing|dev|holdout|heldout)(set|data)?"),
}


def annotation_files(name: str, source: FileSource) -> dict[Path, Split | None]:
    """A source without a held-out file has no splits of its own, so that it too gets a test set."""
    splits = {path: _named_split(path) for path in _files(name, source)}
    return splits if "test" in splits.values() else dict.fromkeys(splits)


def _named_split(path: Path) -> Split | None:
    for words in (_WORD.findall(path.stem), [path.parent.name]):
        named = [split for split, word in _SPLIT_WORDS.items() if any(word.fullmatch(one.lower()) for one in words)]
        if len(named) > 1:
            raise UserError(f"{path} is named as both training and held-out data; rename it")
        if named:
            return named[0]
    return None


def _files(name: str, source: FileSource) -> list[Path]:
    if source.path.is_file():
        return [source.path]
    if not source.path.is_dir():
        raise UserError(f"params.yaml: sources.{name}.path: {source.path} does not exist; correct the path")
    files = sorted(path for path in source.path.iterdir() if path.suffix.lower() == ".json" and path.name[0] != ".")
    if not files:
        raise UserError(f"params.yaml: sources.{name}.path: {source.path} holds no .json file; name the COCO file")
    return files
