"""What each source holds: counts and distributions, read shard by shard without the pictures."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from layoutloop.store.tables import read_shards

Distributions = dict[str, dict[str, int]]

_CATEGORIES = ["task", "domain", "image_method", "saliency_method"]
_COLUMNS = ["source", "width", "height", "elements.list.element.label", "elements.list.element.box", *_CATEGORIES]
_AREA_STEPS = {"under 0.3%": 0.003, "0.3-1%": 0.01, "1-3%": 0.03, "3-10%": 0.1, "10-30%": 0.3, "over 30%": np.inf}
_SHAPE_STEPS = {"portrait": 0.95, "square": 1.05, "landscape": np.inf}


def distributions(tables: Sequence[Path]) -> dict[str, Distributions]:
    """By source, and then by what is counted."""
    counts = defaultdict[str, defaultdict[str, Counter[str]]](lambda: defaultdict(Counter))
    for shard in (shard for table in tables for shard in read_shards(table, _COLUMNS)):
        for source in shard["source"].unique().to_pylist():
            for name, values in _values(shard.filter(pc.field("source") == source)).items():
                counts[source][name].update(filter(None, values))
    return {
        source: {name: dict(sorted(count.items(), key=_natural)) for name, count in kinds.items() if count}
        for source, kinds in counts.items()
    }


def _values(rows: pa.Table) -> dict[str, list[str]]:
    lists = rows["elements"].combine_chunks()
    elements, owners = pc.list_flatten(lists), pc.list_parent_indices(lists).to_numpy()
    width, height = rows["width"].to_numpy(), rows["height"].to_numpy()
    sizes = pc.list_flatten(elements.field("box")).to_numpy().reshape(-1, 4)[:, 2:]
    return {
        "labels": elements.field("label").to_pylist(),
        "elements_a_layout": list(map(str, pc.list_value_length(lists).to_pylist())),
        "box_area": _binned(sizes.prod(axis=1) / (width * height)[owners], _AREA_STEPS),
        "canvas_shape": _binned(width / height, _SHAPE_STEPS),
        **{name: rows[name].to_pylist() for name in _CATEGORIES},
    }


def _binned(values: np.ndarray, steps: dict[str, float]) -> list[str]:
    return np.array(list(steps))[np.searchsorted(list(steps.values()), values)].tolist()


def _natural(entry: tuple[str, int]) -> tuple[int, str]:
    name, steps = entry[0], [*_AREA_STEPS, *_SHAPE_STEPS]
    return int(name) if name.isdecimal() else steps.index(name) if name in steps else 0, name
