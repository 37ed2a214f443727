"""Great Expectations on every table, before anything learns from it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from great_expectations import expectations as expect

from layoutloop.datasets.expectations import require
from layoutloop.layout.records import TASKS
from layoutloop.layout.samples import LabelSource, Origin, Split
from layoutloop.store.tables import read_shards

# Boxes are stored to a tenth of a pixel.
_ROUNDING = 0.001
_MAY_BE_EMPTY = {
    *("image", "saliency", "image_method", "saliency_method", "elements", "keys", "verdict"),
    *("faults", "answers", "credit"),
}
_SETS = {"origin": get_args(Origin), "split": get_args(Split), "task": TASKS, "label_source": get_args(LabelSource)}
_RANGES = {
    "element_count": (1, None),
    "elements_over_limit": (None, 0),
    "boxes_without_area": (0, 0),
    "boxes_off_canvas": (0, 0),
    "unlabelled_boxes": (0, 0),
    "maps_without_method": (0, 0),
    "temperature": (0, None),
    "splits_of_its_brief": (1, 1),
}


def validate_table(
    folder: Path, element_limits: Mapping[str, int], *, before_split: bool = False, is_bare: bool = False
) -> dict[str, int]:
    """Returns how many rows met how many expectations, or stops the run. Bare canvases need no elements."""
    frame = pd.concat([_facts(shard, element_limits) for shard in read_shards(folder)], ignore_index=True)
    if before_split:
        frame = frame.drop(columns="split")
    if is_bare:
        frame = frame.drop(columns="element_count")
    if "label_source" in frame:  # an imported label has neither
        frame = frame.drop(columns=["temperature", "rendering_bytes"])
    if "sample_id" in frame:
        frame["splits_of_its_brief"] = frame.groupby("sample_id")["split"].transform("nunique")
    return require(folder, frame, list(_expectations(list(frame.columns))))


def _expectations(columns: list[str]) -> Iterator[expect.Expectation]:
    # An empty table and a null would pass every other kind of expectation.
    yield expect.ExpectTableRowCountToBeBetween(min_value=1)
    yield from (expect.ExpectColumnValuesToNotBeNull(column=column) for column in columns)
    yield expect.ExpectColumnValuesToBeUnique(column="id")
    for column in columns:
        if column in _SETS:
            yield expect.ExpectColumnValuesToBeInSet(column=column, value_set=list(_SETS[column]))
        if column in _RANGES:
            low, high = _RANGES[column]
            yield expect.ExpectColumnValuesToBeBetween(column=column, min_value=low, max_value=high)


def _facts(shard: pa.Table, element_limits: Mapping[str, int]) -> pd.DataFrame:
    """A row for each row, with its boxes summed up and its pictures left behind."""
    frame = shard.select([name for name in shard.column_names if name not in {*_MAY_BE_EMPTY, "rendering"}]).to_pandas()
    if "rendering" in shard.column_names:
        frame["rendering_bytes"] = pc.binary_length(shard["rendering"]).to_pandas()
    if "elements" not in shard.column_names:
        return frame
    unexplained = pc.and_(pc.is_valid(shard["saliency"]), pc.is_null(shard["saliency_method"]))
    frame["maps_without_method"] = unexplained.to_numpy().astype(int)
    lists = shard["elements"].combine_chunks()
    owners, elements = pc.list_parent_indices(lists).to_numpy(), pc.list_flatten(lists)
    boxes = pc.list_flatten(elements.field("box")).to_numpy(zero_copy_only=False).reshape(len(owners), 2, 2)
    corner, size = np.moveaxis(boxes / frame[["width", "height"]].to_numpy()[owners, None], 1, 0)
    per_box = {
        "element_count": None,
        "boxes_without_area": ~(size > 0).all(axis=1),
        "boxes_off_canvas": ~((corner >= -_ROUNDING) & (corner + size <= 1 + _ROUNDING)).all(axis=1),
        "unlabelled_boxes": pc.fill_null(pc.equal(elements.field("label"), ""), True).to_numpy(zero_copy_only=False),
    }
    for name, flags in per_box.items():
        frame[name] = np.bincount(owners, flags, minlength=len(frame))
    frame["elements_over_limit"] = frame["element_count"] - frame["domain"].map(element_limits).astype(float)
    return frame
