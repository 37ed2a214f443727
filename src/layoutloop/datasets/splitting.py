"""Fixes each sample's split for good, and removes duplicates and leaks across sources."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from layoutloop.layout.records import Layout, content_key
from layoutloop.layout.samples import Sample, Split
from layoutloop.params.data import SplitParams

_HELD_OUT_FIRST: tuple[Split, ...] = ("test", "calibration", "train")


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()[:16]


def _keys(layout: Layout) -> tuple[bytes, bytes]:
    """What makes samples share a split, and what makes them duplicates. Scale and element order count for neither."""
    boxes = (layout.edges * 10_000).round().astype(int).tolist()
    content = _digest(layout.domain, sorted(zip(map(content_key, layout.elements), boxes, strict=True)))
    if layout.canvas.image is None:
        return content, content
    picture = hashlib.sha256(bytes(layout.canvas.image)).digest()[:16]
    return picture, _digest(picture, content)


def _assign(own: Split | None, group: bytes, params: SplitParams) -> Split:
    # Test and calibration take opposite ends of the range, so that changing one share leaves the other set alone.
    position = int.from_bytes(group[:8]) / 2**64
    if own == "test" or (own is None and position < params.test):
        return "test"
    return "calibration" if own == "calibration" or position >= 1 - params.calibration else "train"


def split_samples(
    read: Callable[[], Iterable[Sample]], params: SplitParams, counts: defaultdict[str, Counter[str]]
) -> Iterator[Sample]:
    """Goes through `read()` twice. `counts` gets each source's samples by split, its `duplicates` and its `leaked`."""
    plan = []
    strictest: dict[bytes, Split] = {}
    for sample in read():
        group, content = _keys(sample.layout)
        split = _assign(sample.split, group, params)
        strictest[group] = min(split, strictest.get(group, split), key=_HELD_OUT_FIRST.index)
        plan.append((group, content, split))
    seen: set[bytes] = set()
    for sample, (group, content, split) in zip(read(), plan, strict=True):
        outcome = "leaked" if split != strictest[group] else "duplicates" if content in seen else split
        counts[sample.source][outcome] += 1
        if outcome == split:
            seen.add(content)
            yield replace(sample, split=split)
