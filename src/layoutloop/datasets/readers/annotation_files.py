"""Finds a source's annotation files, and the split that each one's name gives it."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from layoutloop.datasets.readers.raw import Reading, picture_path
from layoutloop.errors import UserError
from layoutloop.layout.pictures import PICTURE_SUFFIXES
from layoutloop.layout.samples import Split
from layoutloop.layout.text_files import numbered_lines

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
_OTHER_VOC_TASKS = {"action", "layout", "segmentation"}


def files_under(reading: Reading, folder: Path, suffixes: tuple[str, ...]) -> Iterator[str]:
    """Paths from `folder`, in a fixed order, without hidden files and what archives and editors leave behind."""
    walked = [folder.resolve()]
    for parent, folders, names in os.walk(folder, onerror=_report, followlinks=True):
        visible = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        folders[:] = [name for name in visible if _is_new(Path(parent, name), walked)]
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        for name in sorted(name for name in names if not name.startswith((".", "~$"))):
            if name.lower().endswith(suffixes):
                if not reading.is_output(Path(parent, name)):
                    yield prefix + name
            elif "." not in name and not Path(parent, name).exists():
                log.warning("%s is a link that leads nowhere, and is passed over", Path(parent, name))


def _report(error: OSError) -> None:
    log.warning("cannot look into %s (%s), so it is passed over", error.filename, error.strerror)


def _is_new(folder: Path, walked: list[Path]) -> bool:
    """A link is followed unless it leads into what is read anyway, or around it."""
    if not folder.is_symlink():
        return True
    target = folder.resolve()
    if any(target.is_relative_to(one) or one.is_relative_to(target) for one in walked):
        log.warning("the link %s is not followed, since the files in %s would be read twice", folder, target)
        return False
    walked.append(target)
    return True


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


def pass_over_placeholders(reading: Reading, path: Path, canvases: int) -> None:
    """For a file that was published as bare canvases. Boxes in it, as in CGL V2's test set, are nobody's layouts."""
    note = f"{reading.name_of(path)} was published as canvases without annotations, so any boxes in it are not read"
    log.info("%s", note)
    reading.notes.append(note)
    reading.counts["unannotated"] += canvases


def splits_named(name: str) -> list[Split]:
    words = [word.lower() for word in _WORD.findall(name)]
    return [split for split, pattern in _SPLIT_WORDS.items() if any(map(pattern.fullmatch, words))]


def named_split(reading: Reading, path: Path) -> Split | None:
    """By a word of the file's name, or else by the nearest folder of the source that is named for a split alone."""
    return _one_split(path, splits_named(path.stem) or _splits_of_folders(reading, path))


def _splits_of_folders(reading: Reading, path: Path) -> list[Split]:
    inner = Path(reading.name_of(path)).parts[-2::-1]
    outermost = (reading.location if reading.location.is_dir() else path.parent).absolute().name
    folders = [_DECORATION.sub("", name.lower()) for name in (*inner, *{outermost} - _WORKING_FOLDERS)]
    return next(filter(None, (splits_named(folder) for folder in folders if folder.isalpha())), [])


def _one_split(path: Path, named: list[Split]) -> Split | None:
    if len(named) > 1 and "train" in named:
        raise UserError(f"{path} is named as both training and held-out data; rename it")
    log.info("%s: %s", path, f"{_DESCRIPTIONS[named[-1]]} data, by its name" if named else "its name gives no split")
    return named[-1] if named else None


def design_splits(reading: Reading, paths: list[Path]) -> dict[Path, Split | None]:
    """For files that are named for their design, as `taste_test.psd` is. Only their folders give a split."""
    one_of_each = {path.parent: path for path in paths}
    splits = {folder: _one_split(folder, _splits_of_folders(reading, path)) for folder, path in one_of_each.items()}
    return {path: splits[path.parent] for path in paths}


def listed_splits(reading: Reading) -> dict[str, Split]:
    """Pictures' stems, from lists such as Darknet's `train.txt` or VOC's `ImageSets/Main/val.txt`."""
    listed = defaultdict[str, set[Split]](set)
    for name in files_under(reading, reading.location, (".txt",)) if reading.location.is_dir() else ():
        word = Path(name).stem.lower().removeprefix("autosplit_")
        splits = [split for split, pattern in _SPLIT_WORDS.items() if pattern.fullmatch(word)]
        # `trainval` repeats two lists, and VOC's other tasks divide the same pictures in their own ways.
        if splits and word != "trainval" and Path(name).parent.name.lower() not in _OTHER_VOC_TASKS:
            log.info("%s lists %s data", reading.location / name, _DESCRIPTIONS[splits[0]])
            for _, line in numbered_lines(reading.location / name):
                entry = picture_path(line)
                listed[entry.stem if entry.suffix.lower() in PICTURE_SUFFIXES else entry.name].add(splits[0])
    return {stem: splits.pop() for stem, splits in listed.items() if len(splits) == 1}
