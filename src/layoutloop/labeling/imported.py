"""The journal's imports as labels, of which some are held out for testing."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from layoutloop.labeling.entries import SIBLINGS, Import
from layoutloop.labeling.journal import Journal
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Candidate, Fault, Label, Preference, Split, is_flat
from layoutloop.store.spool import SpooledMapping

_LEAST_SIDE = 0.001


def families(keys: Mapping[str, set[str]]) -> dict[str, list[str]]:
    """The items that share a brief or a group, directly or through others. Each family is named by one of its keys."""
    joined = DisjointSet()
    siblings = {item: sorted(key for key in own if key.startswith(SIBLINGS)) for item, own in keys.items()}
    for own in siblings.values():
        for key in own:
            joined.add(key)
            joined.merge(own[0], key)
    names = {key: min(subset) for subset in joined.subsets() for key in subset}
    found = defaultdict(list)
    for item, own in siblings.items():
        found[names[own[0]]].append(item)
    return found


def hold_out(
    members: Mapping[str, Sequence[str]], keys: Mapping[str, set[str]], known: Mapping[str, str], share: float
) -> dict[str, Split]:
    """Each family's split. One on a source's picture follows that source's `known` split.

    The others are taken in the order of a hash, while each brings the test set nearer to its share.
    """
    splits: dict[str, Split] = {}
    for family, items in members.items():
        if pinned := {known[key] for item in items for key in keys[item] if key in known}:
            splits[family] = "train" if pinned == {"train"} else "test"
    held = sum(len(members[family]) for family, split in splits.items() if split == "test")
    for family in sorted(members.keys() - splits.keys(), key=lambda name: hashlib.sha256(name.encode()).digest()):
        size = len(members[family])
        is_held = held + size / 2 <= share * len(keys) or (not held and size <= len(keys) / 2)
        splits[family] = "test" if is_held else "train"
        held += size if is_held else 0
    return splits


def _on_canvas(layout: Layout) -> Layout:
    """As far as people saw it. A box that lies wholly outside becomes a sliver at the edge."""
    starts = layout.edges[:, :2].clip(0, 1 - _LEAST_SIDE)
    edges = np.hstack([starts, np.maximum(layout.edges[:, 2:].clip(max=1), starts + _LEAST_SIDE)])
    return layout if np.array_equal(edges, layout.edges) else layout.placed(layout.elements, edges)


class ImportedLabels:
    def __init__(self, journal: Journal, imports: Sequence[Import], known: Mapping[str, str], share: float) -> None:
        self._imports = imports
        self._keys: dict[str, set[str]] = defaultdict(set)
        self._flat = set[str]()
        self._items = SpooledMapping(self._read(journal))
        self._join_compared(share)
        members = families(self._keys)
        self._splits = hold_out(members, self._keys, known, share)
        self._family = {item: family for family, items in members.items() for item in items}

    def verdicts(self, left_out: Counter[str]) -> Iterator[Label]:
        """Two clones may each have imported a verdict on one layout. If they differ, neither counts."""
        given = {(one.item, one.qualified): (entry, one) for entry in self._imports for one in entry.verdicts}
        for (item, qualified), (entry, verdict) in given.items():
            if (item, not qualified) in given:
                left_out["opposite_verdicts"] += 1
            else:
                yield self._label(entry, item, qualified, verdict.faults)

    def pairs(self, left_out: Counter[str]) -> Iterator[Preference]:
        """Votes on flat pictures add up over credits. Under one credit a file may repeat another, so the most count."""
        given = {pair: entry for entry in self._imports for pair in entry.pairs}
        by_credit = defaultdict[str, Counter[tuple[str, str]]](Counter)
        for entry in self._imports:
            by_credit[entry.credit] |= Counter(entry.pairs)
        votes = sum(by_credit.values(), Counter[tuple[str, str]]())
        for (better, worse), entry in given.items():
            pair = Preference(self._label(entry, better, True), self._label(entry, worse, False))
            count = votes[better, worse] if better in self._flat else 1
            if (worse, better) in given and better not in self._flat:
                left_out["opposite_pairs"] += 1
            elif pair.better.split != pair.worse.split:
                left_out["pair_with_one_test_layout"] += count
            else:
                yield from [pair] * count

    def _read(self, journal: Journal) -> Iterator[tuple[str, Candidate]]:
        for name in (name for entry in self._imports for name in entry.files):
            for item in journal.items([name]).values():
                self._keys[item.id].update(item.keys)
                self._flat.update([item.id] * is_flat(item.layout))
                yield item.id, item

    def _join_compared(self, share: float) -> None:
        """Flat pictures that were compared stay in one split, unless more hang together than are to be held out."""
        joined = DisjointSet(sorted(self._flat))
        for better, worse in (pair for entry in self._imports for pair in entry.pairs if pair[0] in self._flat):
            joined.merge(better, worse)
        for items in joined.subsets():
            for item in items if 1 < len(items) <= max(share * len(self._keys), 2) else ():
                self._keys[item].add(SIBLINGS + min(items))

    def _label(self, entry: Import, name: str, qualified: bool, faults: Sequence[str] = ()) -> Label:
        item, family = self._items[name], self._family[name]
        placed = replace(
            item, source=entry.batch, split=self._splits[family], sample_id=family, layout=_on_canvas(item.layout)
        )
        return Label(
            **vars(placed),
            label_source=entry.labelled_by,
            batch=entry.batch,
            qualified=qualified,
            faults=tuple(Fault(kind, (), "") for kind in faults),
            answers=(),
            credit=entry.credit,
        )
