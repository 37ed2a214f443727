"""The PubLayNet column of Uni-Layout's Table 3: classes are given, and overlap and alignment are const_layout's."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from layoutloop.layout.geometry import areas
from layoutloop.layout.records import Layout
from layoutloop.metrics.graphic import line_distances, matched_ious, overlap
from layoutloop.metrics.statistics import mean_interval

SOURCE = "publaynet"

_MEASURES = ("page_overlap", "page_alignment", "page_iou", "page_area", "page_copies")
_PUBLISHED = {
    "LayoutDM, as published": (0.139, 0.267, 0.348),
    "LayoutFlow, as published": (0.011, 0.037, 0.350),
    "Uni-Layout, as published": (0.001, 0.00004, 0.160),
}
_LAST_BIN = 127


def _in_bins(page: Layout) -> Hashable:
    return tuple(sorted(zip(page.labels, map(tuple, (page.edges * _LAST_BIN).round().tolist()), strict=True)))


class PageTable:
    def __init__(self, training: Sequence[Layout], test: Sequence[Layout]) -> None:
        self.training, self.test = training, test
        self._trained_on = set(map(_in_bins, training))

    def row(self, name: str, pages: Sequence[Layout]) -> dict[str, Any]:
        """Max IoU's interval is that of its matched pairs' mean. It leaves out that the matching might differ."""
        edges = [page.edges for page in pages]
        values = (
            [overlap(one) for one in edges],
            [-100 * np.log1p(-line_distances(one, clip_edges=False)).mean() for one in edges],
            [] if pages is self.test else matched_ious(pages, self.test),
            [areas(one).sum() for one in edges],
            [_in_bins(page) in self._trained_on for page in pages],
        )
        return {"layouts": name, "pages": len(pages), **dict(zip(_MEASURES, map(mean_interval, values), strict=True))}

    def baselines(self, rng: np.random.Generator) -> list[dict[str, Any]]:
        """The published rows, the test pages, and for each of those a training page with its classes, if any has."""
        alike = defaultdict(list)
        for page in self.training:
            alike[tuple(sorted(page.labels))].append(page)
        found = filter(None, (alike.get(tuple(sorted(page.labels))) for page in self.test))
        blank = {"layouts": None, "pages": None, **dict.fromkeys(_MEASURES)}
        return [
            *(blank | {"layouts": name, **dict(zip(_MEASURES, own, strict=False))} for name, own in _PUBLISHED.items()),
            self.row("real test pages", self.test),
            self.row("a copied training page", [own[rng.integers(len(own))] for own in found]),
        ]
