"""Great Expectations on each table, and on the joined data as a whole, before anything learns from it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import get_args

import great_expectations as gx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from great_expectations import expectations as expect
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.expectations import Expectation, ExpectColumnValuesToBeBetween

from layoutloop.errors import UserError
from layoutloop.layout.records import FINISHED, TASKS
from layoutloop.layout.samples import LabelSource, Origin, Split
from layoutloop.store.tables import read_shards

_USUAL_CURE = "correct or remove those records in their source"


def require(subject: object, frame: pd.DataFrame, expectations: Sequence[Expectation]) -> dict[str, int]:
    """Returns how many rows met how many expectations. The column `id` names a row, and `notes` give a cure."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("tables").add_dataframe_asset("table")
    batch = asset.add_batch_definition_whole_dataframe("rows").get_batch({"dataframe": frame})
    for outcome in batch.validate(gx.ExpectationSuite("table", list(expectations))).results:
        if not outcome.success:
            config, rows = outcome.expectation_config, outcome.result.get("partial_unexpected_index_list")
            column = f" on {config.kwargs['column']}" if "column" in config.kwargs else ""
            where = f"{len(frame)} rows"
            if rows:
                where = f"{outcome.result['unexpected_count']} rows, first {frame['id'][rows[0]]}"
            raise UserError(f"{subject} fails {config.type}{column} ({where}); {config.notes or _USUAL_CURE}")
    return {"rows": len(frame), "expectations": len(expectations)}


# Boxes are stored to a tenth of a pixel.
_ROUNDING = 0.001
_MAY_BE_EMPTY = {
    *("image", "saliency", "image_method", "saliency_method", "elements", "keys", "verdict"),
    *("faults", "answers", "credit", "boxes", "agreement", "design"),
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
    if "label_source" in frame:  # an imported label has no rendering
        frame = frame.drop(columns="rendering_bytes")
    if "temperature" in frame:  # only the generator's candidates have one
        frame["temperature"] = frame["temperature"].astype(float).fillna(0)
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
    if "label_source" in frame:  # a flat picture counts as one
        frame["element_count"] += shard["image_method"].to_pandas().eq(FINISHED) & (frame["element_count"] == 0)
    frame["elements_over_limit"] = frame["element_count"] - frame["domain"].map(element_limits).astype(float)
    if "label_source" in frame and "design" in shard.column_names:  # a design is judged whole, and may bleed
        is_design = pc.is_valid(shard["design"]).to_pandas()
        frame.loc[is_design, ["boxes_without_area", "boxes_off_canvas", "elements_over_limit"]] = 0
    return frame


# With fewer boxes on either side, chance alone could open a wide gap between the splits.
_ENOUGH_BOXES = 500
_MOST_LEAKED = 0.5


def _at_most(column: str, limit: float, cure: str) -> Expectation:
    return ExpectColumnValuesToBeBetween(column=column, max_value=limit, notes=cure)


def require_all_accounted_for(tables: Sequence[Path], counts: Mapping[str, Mapping[str, int]]) -> dict[str, int]:
    """read = kept + rejected + duplicates + leaked, with the kept counted in `tables` themselves."""
    shards = (shard for table in tables for shard in read_shards(table, ["source"]))
    kept = Counter(source for shard in shards for source in shard["source"].to_pylist())
    # Each past ad gives several examples.
    kept.subtract({name: count["examples"] - count["kept"] for name, count in counts.items() if "examples" in count})
    lost = {
        name: abs(count["read"] - kept[name] - sum(count.get(way, 0) for way in ("rejected", "duplicates", "leaked")))
        for name, count in counts.items()
    }
    leaked = [count.get("leaked", 0) / count["read"] for count in counts.values()]
    frame = pd.DataFrame({"id": list(lost), "layouts_unaccounted_for": list(lost.values()), "leaked_share": leaked})
    changed = "a table was changed by hand or is incomplete; run `dvc repro --force split`"
    shared = "most of its posters or backgrounds are held out too; set the source's `splits` to hash, or remove it"
    expectations = [_at_most("layouts_unaccounted_for", 0, changed), _at_most("leaked_share", _MOST_LEAKED, shared)]
    return require("the data", frame, expectations)


def require_no_leak(tables: Sequence[Path]) -> dict[str, int]:
    shards = (shard for table in tables for shard in read_shards(table, ["id", "split", "keys"]))
    frame = pd.concat([shard.to_pandas() for shard in shards]).explode("keys", ignore_index=True)
    frame["splits_of_its_poster"] = frame.groupby("keys")["split"].transform("nunique")
    cure = "a poster is in two splits; run `dvc repro --force split`"
    return require("the data", frame, [_at_most("splits_of_its_poster", 1, cure)])


def require_class_balance(samples: Path, numbered: Collection[str], widest_gap: float) -> dict[str, int]:
    """Catches class numbers that were mixed up. The sources `numbered` have files that do not name their classes."""
    boxes = defaultdict[tuple[str, str], Counter[str]](Counter)
    by_domain = defaultdict[tuple[str, str], dict[bool, str]](dict)
    for shard in read_shards(samples, ["id", "source", "split", "domain", "elements.list.element.label"]):
        lists = shard["elements"].combine_chunks()
        owners = shard.drop_columns("elements").take(pc.list_parent_indices(lists))
        flat = owners.append_column("label", pc.list_flatten(lists).field("label"))
        groups = flat.group_by(["source", "split", "domain", "label"], use_threads=False)
        for row in groups.aggregate([("id", "count"), ("id", "first")]).to_pylist():
            boxes[row["source"], row["split"]][row["label"]] += row["id_count"]
            by_domain[row["domain"], row["label"]].setdefault(row["split"] == "train", row["id_first"])
    # A model has no token for a label that it never saw, and would only stop on it after its training.
    for (domain, label), first in sorted(by_domain.items()):
        if True not in first:
            raise UserError(
                f"the {domain} label '{label}' occurs only in held-out data, first in {first[False]}; add "
                "training layouts that have it, or rename or drop it with its source's `classes`"
            )
    rows = []
    for source in sorted({source for source, _ in boxes}):
        train, test = boxes[source, "train"], boxes[source, "test"]
        gaps = [0.0]
        if min(train.total(), test.total()) >= _ENOUGH_BOXES:
            gaps = [abs(train[label] / train.total() - test[label] / test.total()) for label in train | test]
        whole = train + test
        surplus = whole["logo"] - whole["text"] if source in numbered else 0
        rows.append({"id": source, "class_gap": max(gaps), "logos_beyond_texts": surplus})
    swapped = "its class numbers seem swapped; give the source `classes: {'1': logo, '2': text}`, or the reverse"
    apart = "a class's share differs between training and test data; check the categories, or raise limits.class_gap"
    expectations = [_at_most("logos_beyond_texts", 0, swapped), _at_most("class_gap", widest_gap, apart)]
    return require("the data", pd.DataFrame(rows), expectations)
