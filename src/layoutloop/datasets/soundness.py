"""Great Expectations on the joined data as a whole: its bookkeeping, its class balance and its splits."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc
from great_expectations.expectations import Expectation, ExpectColumnValuesToBeBetween

from layoutloop.datasets.expectations import require
from layoutloop.errors import UserError
from layoutloop.store.tables import read_shards

# With fewer boxes on either side, chance alone could open a wide gap between the splits.
_ENOUGH_BOXES = 500
_MOST_LEAKED = 0.5


def _at_most(column: str, limit: float, cure: str) -> Expectation:
    return ExpectColumnValuesToBeBetween(column=column, max_value=limit, notes=cure)


def require_all_accounted_for(tables: Sequence[Path], counts: Mapping[str, Mapping[str, int]]) -> dict[str, int]:
    """read = kept + rejected + duplicates + leaked, with the kept counted in `tables` themselves."""
    shards = (shard for table in tables for shard in read_shards(table, ["source"]))
    kept = Counter(source for shard in shards for source in shard["source"].to_pylist())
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
