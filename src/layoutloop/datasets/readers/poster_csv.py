"""PKU PosterLayout's CSV with a row for each element, and LayoutDiT's folders, which use the same columns."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from layoutloop.datasets.readers.annotation_files import annotation_files, named_split, splits_named
from layoutloop.datasets.readers.picture_folders import PUBLISHED_FOLDERS, Folders, PictureFolders
from layoutloop.datasets.readers.raw import (
    NO_CLASS,
    Pictures,
    RawBox,
    RawLayout,
    Read,
    Reading,
    Unusable,
    box_of,
    degrees_of,
    identifier,
    numbers_in,
    picture_path,
    poster_name,
    public_key,
    size_of,
)
from layoutloop.errors import UserError
from layoutloop.layout.csv_files import EXTRA, Row, csv_rows
from layoutloop.layout.pictures import UnreadablePicture, stored_size

log = logging.getLogger(__name__)

_SIZE = (513, 750)
_POSTER, _CLASS, _BOX = "poster_path", "cls_elem", "box_elem"
_ORIGINAL_SIZE, _ROTATION = "original_size", "rot_elem"
_OTHER_COLUMNS = (_CLASS, _BOX, _ORIGINAL_SIZE, _ROTATION, "total_elem", "file_name")


def read_poster_csv(reading: Reading) -> Iterator[Read]:
    paths = annotation_files(reading, ".csv", ".tsv")
    if len({path.parent for path in paths if path.parent.name.lower() == "csv"}) > 1:
        raise UserError(f"{reading.location} holds several data sets; name the folder of one, such as pku or cgl")
    for path in paths:
        posters = _rows_by_poster(path)
        first = next((rows[0] for rows in posters.values()), {})
        # Beside the layouts lie lists of bare canvases, and LayoutDiT's boxes around the salient parts.
        is_list = _CLASS not in first and (_BOX not in first or path.stem.lower().endswith("_sal"))
        if not posters:
            reading.notes.append(f"{reading.name_of(path)} has no rows under its header")
        elif is_list and path != reading.location:
            log.info("%s has no column %s, and is passed over", path, _CLASS)
            reading.notes.append(f"{reading.name_of(path)} has no column {_CLASS}")
            reading.counts["unannotated"] += len(posters) * (_BOX not in first or "unanno" in path.stem.lower())
        elif missing := [column for column in (_CLASS, _BOX) if column not in first]:
            raise UserError(f"{path} has no column {missing[0]}; it needs {_POSTER}, {_CLASS} and {_BOX}")
        else:
            if not any(row[_CLASS] or row[_BOX] for rows in posters.values() for row in rows):
                reading.notes.append(f"in {reading.name_of(path)}, the columns {_CLASS} and {_BOX} are empty")
            yield from _posters(reading, path, posters)


def _posters(reading: Reading, path: Path, posters: dict[str, list[Row]]) -> Iterator[Read]:
    file, split = reading.name_of(path), named_split(reading, path)
    root = path.parent.parent if path.parent.name == "csv" else reading.root
    folders = PictureFolders(reading, root, PUBLISHED_FOLDERS)
    for poster, rows in posters.items():
        given = picture_path(poster)
        # Training and test pictures are both numbered from 0, so a poster's id and its pictures need its split.
        scope = given.parent.name or (split and path.stem) or ""
        name = "/".join(filter(None, (scope, given.stem)))
        try:
            boxes = [_box(row) for row in rows if not _is_padding(row, reading)]
            if not boxes:
                reading.counts["unannotated"] += 1
                continue
            total = identifier(rows[0].get("total_elem"))
            if reading.source.format == "pku" and total.isdecimal() and len(rows) < float(total):
                raise Unusable("fewer rows than its total_elem", f"{len(rows)} of {total}")
            find, size = partial(folders.find, poster, [scope], partial(_is_in_split, scope)), _stated_size(rows)
            if reading.wants_pictures():
                pictures = find()
                size = size or (_SIZE if pictures.image is None else None)
            else:
                pictures = Pictures()
                size = size or _size_of_ignored(find)
            original = poster_name(rows[0].get("file_name") or poster)
            keys = (public_key(original, _data_set(path, given)),)
            yield RawLayout(file, name, split, size, boxes, pictures, name=original, keys=keys)
        except Unusable as fault:
            yield fault.of(file, name)


def _stated_size(rows: list[Row]) -> tuple[float, float] | None:
    stated = {row[_ORIGINAL_SIZE].lower().replace("x", " ") for row in rows if row.get(_ORIGINAL_SIZE)}
    sizes = set(map(numbers_in, stated))
    if len(sizes) > 1 or any(len(size) != 2 for size in sizes):
        raise Unusable("a canvas without a size", f"its {_ORIGINAL_SIZE} is {' and '.join(sorted(stated))}")
    return size_of(*sizes.pop()) if sizes else None


def _size_of_ignored(find: Callable[[], Pictures]) -> tuple[float, float]:
    """Boxes are in their picture's pixels, even where that picture is not wanted."""
    try:
        image = find().image
        return _SIZE if image is None else stored_size(image)
    except (Unusable, UnreadablePicture):
        return _SIZE


def _data_set(path: Path, poster: Path) -> str:
    """Among which posters its number counts. Every copy of PKU keeps the numbers of the folder `train`."""
    if any("cgl" in folder.lower() for folder in path.absolute().parts[-4:-1]):
        return "layoutdit-cgl"
    return "pku" if poster.parent.name in ("", "train") else f"pku-{poster.parent.name}"


def _is_in_split(scope: str, folders: Folders) -> bool:
    named = {split for folder in folders for split in splits_named(folder)}
    return "test_unanno" not in folders and (not named or not splits_named(scope) or splits_named(scope)[0] in named)


def _is_padding(row: Row, reading: Reading) -> bool:
    is_empty = not row[_CLASS] and row[_BOX] in ("", "[]") and EXTRA not in row
    return is_empty or (reading.source.format == "layoutdit" and identifier(row[_CLASS]) == "0")


def _box(row: Row) -> RawBox:
    if EXTRA in row:
        raise Unusable("a row with more cells than the header", "put each box in quotes")
    if not row[_CLASS]:
        raise Unusable(NO_CLASS, f"its {_CLASS} is empty")
    if not row[_BOX]:
        raise Unusable("a box that is not four numbers", f"its {_BOX} is empty")
    box = box_of(identifier(row[_CLASS]).lower(), row[_BOX], "xyxy")
    return box._replace(rotation=degrees_of(row.get(_ROTATION)))


def _rows_by_poster(path: Path) -> dict[str, list[Row]]:
    posters = defaultdict(list)
    for line, row in csv_rows(path, [_POSTER], _OTHER_COLUMNS, f"{_POSTER}, {_CLASS} and {_BOX}"):
        if not row[_POSTER]:
            raise UserError(f"{path}, line {line}: {_POSTER} is empty; mend or remove the row")
        posters[picture_path(row[_POSTER]).as_posix()].append(row)
    return posters
