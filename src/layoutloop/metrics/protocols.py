"""The protocols: which boxes count, at what picture size, and how a set's figure follows from its layouts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.geometry import Edges, areas, covered_area
from layoutloop.layout.records import TEXT, UNDERLAY, Layout
from layoutloop.layout.relations import violations
from layoutloop.metrics import graphic
from layoutloop.metrics.content import Ground, Size, text_complexities
from layoutloop.metrics.graphic import SMALLEST_AREA, max_iou

# What a layout adds to each metric's mean: nothing where it is skipped, a term a box where boxes are pooled.
Terms = dict[str, list[float]]
Figures = dict[str, float | None]
Labels = NDArray[np.str_]

_LAYOUTDIT_SLOTS = 16


def _with_pictures(ground: Ground, edges: Edges, labels: Labels) -> Terms:
    terms: Terms = {"occ": [], "uti": [], "rea": []}
    if ground.saliency is not None:
        hidden, used = ground.occlusion_and_use(edges)
        terms |= {"occ": [hidden], "uti": [] if used is None else [used]}
    if ground.picture is not None:
        terms["rea"] = [ground.unreadability(edges[labels == TEXT], edges[labels == UNDERLAY])]
    return terms


def _mean(values: NDArray[np.generic]) -> list[float]:
    return [float(values.sum()) / len(values)] if len(values) else []


def _underlays_by_layout(edges: Edges, labels: Labels) -> Terms:
    loose, strict = graphic.underlay_coverage(edges, (labels == UNDERLAY) & (len(edges) > 1))
    return {"und_l": _mean(loose), "und_s": _mean(strict)}


def _ralf(layout: Layout, edges: Edges, labels: Labels, ground: Ground) -> Terms:
    valid = areas(edges) > SMALLEST_AREA
    edges, labels = edges[valid], labels[valid]
    return {
        **_with_pictures(ground, edges, labels),
        "ove": _mean(graphic.pair_ious(edges[labels != UNDERLAY])),
        **_underlays_by_layout(edges, labels),
        "alignment": _mean(-np.log10(1 - graphic.line_distances(edges, clip_edges=True))) if len(edges) else [],
        "overlap": [graphic.overlap(edges.clip(0, 1))] if len(edges) else [],
        "validity": valid.tolist(),
    }


def _layoutdit(layout: Layout, edges: Edges, labels: Labels, ground: Ground) -> Terms:
    edges, labels = edges[:_LAYOUTDIT_SLOTS].clip(0, 1), labels[:_LAYOUTDIT_SLOTS]
    valid = areas(edges) >= SMALLEST_AREA
    edges, labels = edges[valid], labels[valid]
    loose, strict = graphic.underlay_coverage(edges, labels == UNDERLAY)
    return {
        **_with_pictures(ground, edges, labels),
        "ove": _mean(graphic.pair_ious(edges[labels != UNDERLAY])),
        "und_l": loose.tolist(),
        "und_s": strict.tolist(),
        "validity": valid.tolist(),
    }


def _uni_layout(layout: Layout, edges: Edges, labels: Labels, ground: Ground) -> Terms:
    """Table 3's metrics. R_sub cannot be reproduced, so RALF's Occ stands beside them, with Rea and Und."""
    foreground = edges[(areas(edges.clip(0, 1)) >= SMALLEST_AREA) & (labels != UNDERLAY)]
    valid, image = areas(edges) > SMALLEST_AREA, layout.canvas.image
    return {
        "ove": [graphic.pair_ious(foreground).sum() / len(foreground)] if len(foreground) else [],
        "ali": _mean(-np.log(1 - graphic.line_distances(edges, clip_edges=False))) if len(edges) else [],
        "overlap": [graphic.overlap(edges)] if len(edges) else [],
        "r_com": [] if image is None else text_complexities(image, edges[labels == TEXT]),
        "r_occ": [len(edges) > 0],
        **_with_pictures(ground, edges[valid], labels[valid]),
        **_underlays_by_layout(edges[valid], labels[valid]),
    }


@dataclass(frozen=True)
class Protocol:
    size: Size
    own_terms: Callable[[Layout, Edges, Labels, Ground], Terms]

    def __call__(self, layout: Layout, ground: Ground | None = None) -> Terms:
        edges, labels = layout.edges, layout.labels
        return {
            **self.own_terms(layout, edges, np.array(labels, dtype=str), ground or Ground.of(layout.canvas, self.size)),
            "vio": [*violations(layout)],
            # Most metrics improve when less is drawn, so these stand beside them.
            "elements": [len(edges)],
            "covered_area": [covered_area(edges)],
            "with_underlay": [UNDERLAY in labels],
        }


PROTOCOLS = {
    "ralf": Protocol((240, 350), _ralf),
    "layoutdit": Protocol((513, 750), _layoutdit),
    "uni-layout": Protocol((240, 350), _uni_layout),
}


def figures(terms: Sequence[Terms], intervals: Sequence[str] = ()) -> dict[str, Any]:
    """The mean of each metric's terms; None where there are none. Those named in `intervals` also get 95% ones."""
    pooled = {name: [term for entry in terms for term in entry[name]] for name in (terms[0] if terms else ())}
    means = {name: float(np.mean(values)) + 0.0 if values else None for name, values in pooled.items()}
    if not intervals:
        return means
    from layoutloop.metrics.statistics import mean_interval  # `layoutloop metrics` has no time for scipy.stats

    bounds = [{"measure": name, **mean_interval(pooled[name])} for name in intervals if pooled.get(name)]
    return {**means, "intervals": bounds}


def measure_set(
    layouts: Sequence[Layout], protocol: str, reference: Sequence[Layout] | None = None, intervals: Sequence[str] = ()
) -> Figures:
    measured = figures([PROTOCOLS[protocol](layout) for layout in layouts], intervals)
    measured["max_iou"], measured["max_iou_matched"] = (
        (None, None) if reference is None else max_iou(layouts, reference)
    )
    return measured


def measure_sets(
    sets: Mapping[str, Sequence[Layout | None]], protocol: str, intervals: Sequence[str] = ()
) -> dict[str, Figures]:
    """Sets that lie on the same canvases in the same order, each of which is decoded once. None is left out."""
    measure, terms = PROTOCOLS[protocol], {name: list[Terms]() for name in sets}
    for layouts in zip(*sets.values(), strict=True):
        present = [(name, layout) for name, layout in zip(sets, layouts, strict=True) if layout is not None]
        ground = Ground.of(present[0][1].canvas, measure.size) if present else None
        for name, layout in present:
            terms[name].append(measure(layout, ground))
    return {name: figures(entries, intervals) for name, entries in terms.items()}


def occlusion(layouts: Sequence[Layout], *, shuffled: bool = False) -> float | None:
    """RALF's Occ. If `shuffled`, each layout lies on the next one's canvas: what a model blind to canvases scores."""
    on_maps, terms = [layout for layout in layouts if layout.canvas.saliency is not None], []
    for layout, host in zip(on_maps, on_maps[1:] + on_maps[:1] if shuffled else on_maps, strict=True):
        ground = Ground.of(host.canvas.model_copy(update={"image": None}), PROTOCOLS["ralf"].size)
        terms.append(ground.occlusion_and_use(layout.edges[areas(layout.edges) > SMALLEST_AREA])[0])
    return float(np.mean(terms)) if terms else None
