"""Fixes each sample's split for good, and removes duplicates and leaks across sources."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from layoutloop.layout.records import content_key
from layoutloop.layout.samples import Ingested, Split
from layoutloop.params.data import SplitParams

_HELD_OUT_FIRST: tuple[Split, ...] = ("test", "calibration", "train")


def _fingerprints(sample: Ingested) -> tuple[tuple[str, ...], str]:
    """Its keys, and its content. Scale and element order count for neither."""
    layout = sample.layout
    boxes = (layout.edges * 10_000).round().astype(int).tolist()
    elements = sorted(zip(map(content_key, layout.elements), boxes, strict=True))
    content = hashlib.sha256(repr((layout.domain, elements)).encode()).hexdigest()[:32]
    if sample.keys or layout.canvas.image is None:
        return sample.keys or (content,), content
    return (hashlib.sha256(bytes(layout.canvas.image)).hexdigest()[:32],), content


def _assign(own: Split | None, of_source: set[Split | None], key: str, params: SplitParams) -> Split:
    """A source's validation split is its test set unless it has another. One that holds nothing out is divided."""
    if own == "calibration" and "test" in of_source:
        return own
    if own in ("calibration", "test"):
        return "test"
    if own == "train" and {"calibration", "test"} <= of_source:
        return own
    # Test and calibration take opposite ends of the range, so that changing one share leaves the other set alone.
    position = int(key[:16], 16) / 2**64
    if position < params.test and (own is None or not {"calibration", "test"} & of_source):
        return "test"
    return "calibration" if position >= 1 - params.calibration else "train"


def _strictest(placed: Iterable[tuple[str, Split]]) -> dict[str, Split]:
    strictest: dict[str, Split] = {}
    for poster, split in placed:
        strictest[poster] = min(split, strictest.get(poster, split), key=_HELD_OUT_FIRST.index)
    return strictest


def split_samples(
    read: Callable[[], Iterable[Ingested]], params: SplitParams, counts: defaultdict[str, Counter[str]]
) -> Iterator[Ingested]:
    """Goes through `read()` twice. `counts` gets each source's samples by split, its `duplicates` and its `leaked`."""
    plan, posters = [], DisjointSet()
    own_splits = defaultdict[tuple[str, bool], set[Split | None]](set)
    for sample in read():
        keys, content = _fingerprints(sample)
        for key in (*keys, *([sample.verdict.id] if sample.verdict else [])):
            posters.add(key)
            posters.merge(keys[0], key)
        of_source = own_splits[sample.source, sample.verdict is None]
        of_source.add(sample.split)
        plan.append((keys, content, sample.split, of_source))
    splits = [_assign(own, of_source, keys[0], params) for keys, _, own, of_source in plan]
    # A sample without a split of its own follows a copy of its poster that has one.
    given = _strictest((posters[keys[0]], split) for (keys, _, own, _), split in zip(plan, splits, strict=True) if own)
    splits = [
        split if own else given.get(posters[keys[0]], split)
        for (keys, _, own, _), split in zip(plan, splits, strict=True)
    ]
    strictest = _strictest((posters[keys[0]], split) for (keys, *_), split in zip(plan, splits, strict=True))
    seen: set[object] = set()
    for sample, (keys, content, *_), split in zip(read(), plan, splits, strict=True):
        poster = posters[keys[0]]
        verdict = sample.verdict
        identities = {(poster, content, verdict and verdict.qualified), *([verdict.id] if verdict else [])}
        outcome = "leaked" if split != strictest[poster] else "duplicates" if identities & seen else split
        counts[sample.source][outcome] += 1
        if outcome == split:
            seen |= identities
            yield replace(sample, split=split, keys=keys)
