"""The protocols: which boxes count, at what picture size, and how a set's figure follows from its layouts."""

from collections.abc import Callable, Sequence

import numpy as np

from layoutloop.layout.geometry import areas, covered_area
from layoutloop.layout.records import TEXT, UNDERLAY, Layout
from layoutloop.metrics import content, graphic
from layoutloop.metrics.max_iou import max_iou

# What a layout adds to each metric's mean: nothing where it is skipped, a term a box where boxes are pooled.
Terms = dict[str, list[float]]
Figures = dict[str, float | None]

_RALF_SIZE = (240, 350)
_SMALLEST_AREA = 0.001


def _amounts(layout: Layout) -> Terms:
    """Most metrics improve when less is drawn, so these stand beside them."""
    return {
        "elements": [len(layout.elements)],
        "covered_area": [covered_area(layout.edges)],
        "with_underlay": [UNDERLAY in layout.labels],
    }


def _with_pictures(layout: Layout, valid: np.ndarray) -> Terms:
    canvas, edges, labels = layout.canvas, layout.edges[valid], np.array(layout.labels, dtype=str)[valid]
    terms: Terms = {"occ": [], "uti": [], "rea": []}
    if canvas.saliency is not None:
        saliency, covered = content.resized(canvas.saliency, "L", _RALF_SIZE), content.box_mask(edges, _RALF_SIZE)
        terms["occ"] = [content.mean_under(saliency, covered)]
        if (free := (1 - saliency).sum(dtype=np.float64)) > 0:
            terms["uti"] = [float((1 - saliency)[covered].sum(dtype=np.float64) / free)]
    if canvas.image is not None:
        texts, underlays = (content.box_mask(edges[labels == label], _RALF_SIZE) for label in (TEXT, UNDERLAY))
        terms["rea"] = [content.mean_under(content.relative_gradient(canvas.image, _RALF_SIZE), texts & ~underlays)]
    return terms


def _underlay_terms(layout: Layout, valid: np.ndarray) -> Terms:
    edges, is_underlay = layout.edges[valid], (np.array(layout.labels, dtype=str) == UNDERLAY)[valid]
    if not is_underlay.any() or len(edges) < 2:
        return {"und_l": [], "und_s": []}
    loose, strict = graphic.underlay_coverage(edges[is_underlay], edges[~is_underlay])
    return {"und_l": [loose], "und_s": [strict]}


def ralf(layout: Layout) -> Terms:
    valid = areas(layout.edges) > _SMALLEST_AREA
    edges = layout.edges[valid]
    pairs = graphic.pair_ious(layout.edges[valid & (np.array(layout.labels, dtype=str) != UNDERLAY)])
    return {
        **_with_pictures(layout, valid),
        "ove": [pairs.mean()] if len(pairs) else [],
        **_underlay_terms(layout, valid),
        "alignment": [-np.log10(1 - graphic.line_distances(edges, clip_edges=True)).mean()] if len(edges) else [],
        "overlap": [graphic.overlap(edges.clip(0, 1))] if len(edges) else [],
        "validity": valid.tolist(),
        **_amounts(layout),
    }


def uni_layout(layout: Layout) -> Terms:
    """Table 3's metrics. R_sub cannot be reproduced, so RALF's Occ stands beside them, with Rea and Und."""
    edges, labels, image = layout.edges, np.array(layout.labels, dtype=str), layout.canvas.image
    foreground = edges[(areas(edges.clip(0, 1)) >= _SMALLEST_AREA) & (labels != UNDERLAY)]
    valid = areas(edges) > _SMALLEST_AREA
    return {
        "ove": [graphic.pair_ious(foreground).sum() / len(foreground)] if len(foreground) else [],
        "ali": [-np.log(1 - graphic.line_distances(edges, clip_edges=False)).mean()] if len(edges) else [],
        "overlap": [graphic.overlap(edges)] if len(edges) else [],
        "r_com": [] if image is None else content.text_complexities(image, edges[labels == TEXT]),
        "r_occ": [len(edges) > 0],
        **_with_pictures(layout, valid),
        **_underlay_terms(layout, valid),
        **_amounts(layout),
    }


PROTOCOLS: dict[str, Callable[[Layout], Terms]] = {"ralf": ralf, "uni-layout": uni_layout}


def figures(terms: Sequence[Terms]) -> Figures:
    """The mean of each metric's terms; None where there are none."""
    pooled = {name: [term for entry in terms for term in entry[name]] for name in (terms[0] if terms else ())}
    return {name: float(np.mean(values)) + 0.0 if values else None for name, values in pooled.items()}


def measure_set(layouts: Sequence[Layout], protocol: str, reference: Sequence[Layout] | None = None) -> Figures:
    measured = figures([PROTOCOLS[protocol](layout) for layout in layouts])
    measured["max_iou"], measured["max_iou_matched"] = (
        (None, None) if reference is None else max_iou(layouts, reference)
    )
    return measured


def occlusion(layouts: Sequence[Layout], *, shuffled: bool = False) -> float | None:
    """RALF's Occ. If `shuffled`, each layout lies on the next one's canvas: what a model blind to canvases scores."""
    on_maps = [layout for layout in layouts if layout.canvas.saliency is not None]
    maps = [layout.canvas.saliency for layout in on_maps if layout.canvas.saliency is not None]
    terms = [
        content.mean_under(
            content.resized(saliency, "L", _RALF_SIZE),
            content.box_mask(layout.edges[areas(layout.edges) > _SMALLEST_AREA], _RALF_SIZE),
        )
        for layout, saliency in zip(on_maps, maps[1:] + maps[:1] if shuffled else maps, strict=True)
    ]
    return float(np.mean(terms)) if terms else None
