"""Reads a team's own verdicts and pairs, from layouts that carry them or from a CSV beside the layouts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from layoutloop.errors import UserError
from layoutloop.layered.files import file_records
from layoutloop.layout.csv_files import EXTRA, csv_rows
from layoutloop.layout.files import FAULTS_KEY, GROUP_KEY, VERDICT_KEY, record_as
from layoutloop.layout.pictures import picture_id, pictures_in
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import flat_picture

_VERDICTS = {
    **dict.fromkeys(("yes", "y", "pass", "passed", "true", "1", "1.0", "qualified"), True),
    **dict.fromkeys(("no", "n", "fail", "failed", "false", "0", "0.0", "unqualified"), False),
}
_NEEDS = f"the columns id and {VERDICT_KEY}, or better and worse"


@dataclass(frozen=True)
class GivenVerdict:
    place: str
    id: str
    qualified: bool
    faults: tuple[str, ...]


@dataclass(frozen=True)
class GivenPair:
    place: str
    better: str
    worse: str


@dataclass
class LabelFile:
    """`layouts` and `groups` are by id. A row whose verdict was left empty is `unjudged`. `rows` are a table's."""

    layouts: dict[str, Layout] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    verdicts: list[GivenVerdict] = field(default_factory=list)
    pairs: list[GivenPair] = field(default_factory=list)
    unjudged: int = 0
    rows: list[tuple[str, str]] = field(default_factory=list)
    are_pictures: bool = False

    def add_verdict(self, place: str, name: str, verdict: object, faults: object) -> None:
        word, reasons = _text(verdict).lower(), _fault_names(faults, place)
        if not word and not reasons:
            self.unjudged += 1
        elif word not in _VERDICTS:
            raise UserError(f"{place}: {word!r} is no verdict; write yes or no, pass or fail, 1 or 0, or true or false")
        elif _VERDICTS[word] and reasons:
            raise UserError(f"{place}: {name!r} is qualified, but has the fault {reasons[0]!r}; correct one of them")
        else:
            self.verdicts.append(GivenVerdict(place, name, _VERDICTS[word], reasons))


def read_label_file(path: Path, layouts: Path | None, pictures: Path | None = None) -> LabelFile:
    """All of it, or the first mistake in it. A table names `layouts`, or the flat pictures in a folder."""
    found, is_table = LabelFile(are_pictures=pictures is not None), path.suffix.lower() not in (".json", ".jsonl")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UserError(f"{path} is a workbook; save its sheet as CSV (UTF-8)")
    if is_table and (layouts is None) == (pictures is None):
        raise UserError(f"{path} has only ids; give their file with --layouts, or else their folder with --pictures")
    if not is_table and (layouts or pictures):
        option = "--layouts" if layouts else "--pictures"
        raise UserError(f"{path} must hold the layouts themselves; leave out {option}, or give the verdicts as a CSV")
    if pictures:
        _read_table(path, _picture_finder(pictures, found), found)
    else:
        _read_layouts(layouts or path, found, with_verdicts=not is_table)
    if layouts:
        _read_table(path, partial(_known_layout, layouts, found), found)
    if not found.verdicts and not found.pairs:
        raise UserError(f"{path} holds no verdict and no pair; fill in `{VERDICT_KEY}`")
    return found


def _read_layouts(path: Path, found: LabelFile, *, with_verdicts: bool) -> None:
    for number, (where, record) in enumerate(file_records(path), start=1):
        place, given = f"{path}, {where}", dict(record) if isinstance(record, dict) else {}
        layout = record_as(Layout, record, place, path.parent, number)
        if found.layouts.setdefault(name := _text(layout.id), layout) != layout:
            raise UserError(f"{place}: an earlier layout has the id {name!r} too; give each its own")
        if group := _text(given.get(GROUP_KEY)):
            found.groups[name] = group
        if with_verdicts:
            found.add_verdict(place, name, given.get(VERDICT_KEY), given.get(FAULTS_KEY))


def _known_layout(layouts: Path, found: LabelFile, name: str, place: str) -> str:
    if name not in found.layouts:
        raise UserError(f"{place}: {layouts} has no layout with the id {name!r}; correct the id, or --layouts")
    return name


def _picture_finder(folder: Path, found: LabelFile) -> Callable[[str, str], str]:
    """An id is a file's name or its path in the folder, with or without its suffix. Only named files are read."""
    files = defaultdict[str, list[Path]](list)
    for path in pictures_in(folder):
        for name in {path.stem, path.name, picture_id(path, folder), path.relative_to(folder).as_posix()}:
            files[_text(name)].append(path)

    def known(name: str, place: str) -> str:
        named = files[name.replace("\\", "/")] or files[name]
        if not (named := [one for one in named if one.parent == folder] or named):
            raise UserError(f"{place}: {folder} has no picture named {name!r}; correct the id, or --pictures")
        if len(named) > 1:
            raise UserError(f"{place}: both {named[0]} and {named[1]} are named {name!r}; give its path in {folder}")
        if name not in found.layouts:
            found.layouts[name] = flat_picture(picture_id(named[0], folder), named[0])
        return name

    return known


def _read_table(path: Path, known: Callable[[str, str], str], found: LabelFile) -> None:
    for line, row in csv_rows(path, (VERDICT_KEY, "better"), ("id", "worse", FAULTS_KEY, GROUP_KEY), _NEEDS):
        place, has_verdicts, has_pairs = f"{path}, line {line}", {"id", VERDICT_KEY} <= row.keys(), "worse" in row
        if has_verdicts == has_pairs or has_pairs != ("better" in row):
            raise UserError(f"{path} needs either {_NEEDS}; it has {', '.join(filter(None, row))}")
        if EXTRA in row:
            raise UserError(f"{place} has more cells than the header; put a list of faults in quotes")
        if has_pairs and not (row["better"] and row["worse"]):
            found.unjudged += 1
            continue
        names = [known(_text(row[column]), place) for column in (("better", "worse") if has_pairs else ("id",))]
        if has_pairs:
            found.pairs.append(GivenPair(place, *names))
        else:
            found.add_verdict(place, names[0], row[VERDICT_KEY], row.get(FAULTS_KEY))
        if group := _text(row.get(GROUP_KEY)):
            found.groups |= dict.fromkeys(names, group)
    found.rows = [(one.id, str(one.qualified)) for one in found.verdicts]
    found.rows += [(one.better, one.worse) for one in found.pairs]


def _text(value: object) -> str:
    """An id that came from a file's name may have its accents apart, as macOS writes them."""
    return "" if value is None else unicodedata.normalize("NFC", str(value).strip())


def _fault_names(given: Any, place: str) -> tuple[str, ...]:
    """From `Too small; overlap`, a list of names, or the faults that `score` prints."""
    names = given if isinstance(given, list) else re.split(r"[,;|\n]", _text(given))
    names = [name.get("kind") if isinstance(name, dict) else name for name in names]
    if not all(isinstance(name, str) for name in names):
        raise UserError(f"{place}: `{FAULTS_KEY}` must be a list of names")
    words = (unicodedata.normalize("NFKC", name).lower().strip(". ").split() for name in names)
    return tuple(dict.fromkeys(filter(None, map("_".join, words))))
