"""Fixes each sample's split for good, and removes duplicates and leaks across sources."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from layoutloop.datasets.siblings import Marks, join_siblings, marks_of
from layoutloop.layout.records import Layout, content_key
from layoutloop.layout.samples import GROUP_PREFIX, Ingested, Sample, Split
from layoutloop.params.data import SplitParams

_HELD_OUT_FIRST: tuple[Split, ...] = ("test", "calibration", "train")

Earlier = Mapping[tuple[str, str], tuple[str, ...]]


class _Row(NamedTuple):
    """`keys` name its poster, the last of them perhaps by its picture. `anchor` placed it in an earlier split."""

    content: str
    keys: tuple[str, ...]
    picture_key: str | None
    groups: tuple[str, ...]
    verdict_id: str | None
    anchor: str | None
    own: Split | None
    of_source: set[Split | None]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _content(layout: Layout) -> str:
    """Neither scale nor the elements' order counts."""
    boxes = (layout.edges * 10_000).round().astype(int).tolist()
    elements = sorted(zip(map(content_key, layout.elements), boxes, strict=True))
    return _digest(repr((layout.domain, elements)).encode())


def _row(sample: Ingested, of_source: set[Split | None], earlier: Earlier) -> _Row:
    content, image = _content(sample.layout), sample.layout.canvas.image
    groups = tuple(key for key in sample.keys if key.startswith(GROUP_PREFIX))
    keys = tuple(key for key in sample.keys if key not in groups) or (_digest(bytes(image)) if image else content,)
    verdict_id, before = sample.verdict.id if sample.verdict else None, earlier.get((sample.id, content), ())
    has_left_its_group = any(key.startswith(GROUP_PREFIX) and key not in groups for key in before)
    anchor = before[0] if before and not has_left_its_group else None
    return _Row(content, keys, keys[-1] if image else None, groups, verdict_id, anchor, sample.split, of_source)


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


def _strictest(placed: Iterable[tuple[int, Split]]) -> dict[int, Split]:
    strictest: dict[int, Split] = {}
    for poster, split in placed:
        strictest[poster] = min(split, strictest.get(poster, split), key=_HELD_OUT_FIRST.index)
    return strictest


def _posters(rows: Sequence[_Row], marks: Mapping[int, Marks], most_siblings: int) -> list[int]:
    """For each row, the number of its poster. Where siblings are looked for, that search judges a shared picture."""
    posters, first = DisjointSet(range(len(rows))), dict[str, int]()
    for number, row in enumerate(rows):
        may_be_stock = row.picture_key if number in marks and row.verdict_id is None else None
        names = (key for key in row.keys if key != may_be_stock)
        for key in filter(None, (*names, *row.groups, row.verdict_id, row.anchor and f"placed by {row.anchor}")):
            posters.merge(first.setdefault(key, number), number)
    join_siblings(posters, marks, most_siblings)
    return [posters[number] for number in range(len(rows))]


def _without_stock_pictures(rows: Sequence[_Row], poster_of: Sequence[int]) -> Iterator[_Row]:
    """A picture that several posters share names none of them."""
    sharing = defaultdict[str | None, set[int]](set)
    for row, poster in zip(rows, poster_of, strict=True):
        sharing[row.picture_key].add(poster)
    for row in rows:
        is_stock = row.picture_key and len(sharing[row.picture_key]) > 1
        own = _digest(f"{row.picture_key} {row.content}".encode())
        yield row._replace(keys=(*row.keys[:-1], own)) if is_stock else row


def _anchors(rows: Sequence[_Row], poster_of: Sequence[int]) -> dict[int, str]:
    """For each poster, the key whose hash places it: one that placed a sample of it before, if there is one."""
    best: dict[int, tuple[bool, str, str]] = {}
    for row, poster in zip(rows, poster_of, strict=True):
        key = row.anchor or row.keys[0]
        # The least key would mostly be a test key, so another hash chooses.
        choice = (row.anchor is None, _digest(key.encode()), key)
        best[poster] = min(choice, best.get(poster, choice))
    return {poster: key for poster, (*_, key) in best.items()}


def _keys(row: _Row, anchor: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((anchor, *row.keys, *row.groups)))


def placed_by(samples: Iterable[Sample]) -> Earlier:
    """The keys of an earlier split's samples, by id and content. The first placed each."""
    return {(sample.id, _content(sample.layout)): sample.keys for sample in samples}


def split_samples(
    read: Callable[[], Iterable[Ingested]],
    params: SplitParams,
    counts: defaultdict[str, Counter[str]],
    compared: Collection[str] = (),
    earlier: Earlier | None = None,
    learned: Collection[str] = (),
) -> Iterator[Ingested]:
    """Goes through `read()` twice. `counts` gets each source's samples by split, its `duplicates` and its `leaked`.

    Siblings are looked for in the sources `compared`. `earlier` is what `placed_by` gives. A poster with one of the
    keys `learned`, which the models to start from have trained on, is never held out.
    """
    rows, marks = list[_Row](), dict[int, Marks]()
    own_splits = defaultdict[tuple[str, bool], set[Split | None]](set)
    for sample in read():
        (of_source := own_splits[sample.source, sample.verdict is None]).add(sample.split)
        rows.append(row := _row(sample, of_source, earlier or {}))
        if params.siblings and sample.source in compared:
            marks[len(rows) - 1] = marks_of(sample.layout, row.picture_key)
    poster_of = _posters(rows, marks, params.most_siblings)
    rows = list(_without_stock_pictures(rows, poster_of))
    anchors = _anchors(rows, poster_of)
    splits = [_assign(row.own, row.of_source, anchors[one], params) for row, one in zip(rows, poster_of, strict=True)]
    # A sample without a split of its own follows a copy of its poster that has one.
    given = _strictest((one, split) for row, one, split in zip(rows, poster_of, splits, strict=True) if row.own)
    splits = [
        split if row.own else given.get(one, split) for row, one, split in zip(rows, poster_of, splits, strict=True)
    ]
    names = ((one, {row.anchor, *_keys(row, anchors[one])}) for row, one in zip(rows, poster_of, strict=True))
    known = {poster for poster, keys in names if any(key in learned for key in keys)}
    splits = ["train" if one in known else split for one, split in zip(poster_of, splits, strict=True)]
    strictest, seen = _strictest(zip(poster_of, splits, strict=True)), set[object]()
    for sample, row, poster, split in zip(read(), rows, poster_of, splits, strict=True):
        verdict = sample.verdict
        identities: set[object] = {(key, row.content, verdict and verdict.qualified) for key in row.keys}
        identities |= {verdict.id} if verdict else set()
        outcome = "leaked" if split != strictest[poster] else "duplicates" if identities & seen else split
        counts[sample.source][outcome] += 1
        if outcome == split:
            seen |= identities
            # One that stays in its split keeps its keys too, since other bytes would retrain every model.
            own, shared = row.anchor or anchors[poster], anchors[poster]
            stays = _assign(row.own, row.of_source, own, params) == _assign(row.own, row.of_source, shared, params)
            yield replace(sample, split=split, keys=_keys(row, own if stays else shared))
