"""RALF's preprocessed Parquet shards: boxes by centre and size in 0..1, a clean canvas and one saliency map."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from layoutloop.datasets.readers.annotation_files import annotation_files, named_split
from layoutloop.datasets.readers.parquet_file import Row, open_parquet, picture_in, rows_of
from layoutloop.datasets.readers.raw import (
    Pictures,
    RawBox,
    RawLayout,
    Read,
    Reading,
    Unusable,
    four_numbers,
    public_key,
    size_of,
)
from layoutloop.errors import UserError

_LISTS = ["label", "center_x", "center_y", "width", "height"]
_REQUIRED = ["id", "image_width", "image_height", *_LISTS]


def read_ralf(reading: Reading) -> Iterator[Read]:
    for path in annotation_files(reading, ".parquet"):
        name, split = reading.name_of(path), named_split(reading, path)
        with open_parquet(path) as file:
            if "no_annotation" in path.stem:
                reading.counts["unannotated"] += file.metadata.num_rows
                continue
            if missing := [column for column in _REQUIRED if column not in file.schema_arrow.names]:
                raise UserError(f"{path} has no column {missing[0]}; for a Hugging Face copy, use the format parquet")
            for row in rows_of(file, _REQUIRED + ["image", "saliency"] * reading.wants_pictures()):
                poster = str(row["id"])
                try:
                    size = size_of(row["image_width"], row["image_height"] or 0)
                    raw = RawLayout(name, poster, split, size, _boxes(row), _pictures(row, path), name=poster)
                    yield replace(raw, keys=(public_key(poster, "pku"),), in_fractions=True)
                except Unusable as fault:
                    yield fault.of(name, poster)


def _boxes(row: Row) -> list[RawBox]:
    lists, boxes = [row[column] or [] for column in _LISTS], []
    if len(set(map(len, lists))) > 1:
        raise Unusable("lists of unequal length")
    for label, *numbers in zip(*lists, strict=True):
        x, y, width, height = four_numbers(numbers)
        boxes.append(RawBox(str(label).lower(), x - width / 2, y - height / 2, width, height))
    return boxes


def _pictures(row: Row, path: Path) -> Pictures:
    image, saliency = (picture_in(row.get(column), path.parent) for column in ("image", "saliency"))
    missing = None if image else "its row has no picture"
    return Pictures(image, False, (saliency,) if saliency else (), missing, may_be_stretched=True)
