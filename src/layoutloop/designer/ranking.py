"""Orders a brief's candidates: by legibility, then by the evaluator and by what a designer looks for."""

import math
from collections.abc import Sequence

import numpy as np

from layoutloop.designer.tidying import MARGIN
from layoutloop.export.colours import luminance, tone
from layoutloop.export.fonts import Fonts
from layoutloop.export.lettering import HELD_SLACK, columns
from layoutloop.export.roles import copy_places, product_places
from layoutloop.export.typesetting import SMALLEST_TYPE, copy_of
from layoutloop.layout.geometry import areas, ious
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import Layout
from layoutloop.layout.saliency import pixel_window, saliency_map, saliency_under
from layoutloop.layout.structure import containers, held_by
from layoutloop.params.design import Costs
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import find_faults

_BOLD_HEADLINE, _CLEAR_HIERARCHY, _LARGE_PRODUCT = 0.11, 1.5, 0.35
_CLEAR_TONES, _ALIKE = 0.3, 0.5


def rank(
    layouts: Sequence[Layout],
    rewards: Sequence[float],
    rubric: RubricParams,
    fonts: Fonts,
    costs: Costs,
    team_weight: float | None = None,
) -> list[Layout]:
    """The best first. All lie on one canvas.

    With a `team_weight` the rewards are a team's own taste, which overrules the costs and the rubric.
    """
    canvas = layouts[0].canvas
    saliency = saliency_map(canvas)
    lightness = np.zeros((1, 1)) if canvas.image is None else np.sqrt(luminance(np.asarray(open_picture(canvas.image))))

    logos = {place: tone(open_picture(one.image, "RGBA")) for place, one in enumerate(layouts[0].elements) if one.image}

    def faintness(layout: Layout) -> float:
        grounds = [np.median(lightness[pixel_window(layout.edges[place], lightness.shape)]) for place in logos]
        return sum(
            max(1 - abs(ground - own**0.5) / _CLEAR_TONES, 0)
            for ground, own in zip(grounds, logos.values(), strict=True)
        )

    def demerit(row: int) -> tuple[int, float]:
        layout = layouts[row]
        sizes = _type_sizes(layout, fonts)
        flaws = _flaws(layout, sizes, saliency, lightness) if layout.elements else {}
        flaws["faint_picture"] = faintness(layout) if canvas.image else 0
        faults, illegible = len(find_faults(layout, rubric)), sum(size < SMALLEST_TYPE for size in sizes.values())
        cost = sum(getattr(costs, name) * amount for name, amount in flaws.items())
        if team_weight is None:
            return illegible + faults, cost - rewards[row]
        return illegible, faults + cost - team_weight * rewards[row]

    return [layouts[row] for row in sorted(range(len(layouts)), key=demerit)]


def _type_sizes(layout: Layout, fonts: Fonts) -> dict[int, float]:
    """The headline's first."""
    sizes = {}
    for number, place in enumerate(copy_places(layout)):
        element = layout.elements[place]
        assert element.box is not None
        sizes[place] = copy_of(element.text or "", fonts, not number).largest_size(*element.box[2:])
    return sizes


def _flaws(layout: Layout, sizes: dict[int, float], saliency: np.ndarray, lightness: np.ndarray) -> dict[str, float]:
    edges, canvas = layout.edges, layout.canvas
    unit, hidden = math.sqrt(canvas.width * canvas.height), saliency_under(edges, saliency)
    nearest_edge = (np.hstack([edges[:, :2], 1 - edges[:, 2:]]) * np.tile([canvas.width, canvas.height], 2)).min()
    products = areas(edges)[product_places(layout)]
    flaws = {
        "on_the_subject": (hidden.mean() + hidden.max()) / 2,
        "tight_margin": max(1 - nearest_edge / (MARGIN * unit), 0),
        "small_product": max(1 - products.sum() / _LARGE_PRODUCT, 0) if len(products) else 0,
    }
    if not sizes:
        return flaws
    (_, largest), *others = sizes.items()
    held, middles = held_by(edges, containers(layout), HELD_SLACK), (edges[:, 1] + edges[:, 3]) / 2
    grounds = [lightness[pixel_window(edges[place], lightness.shape)] for place in sizes if not held[place].any()]
    stacks = columns(layout)[[held[place].argmax() if held[place].any() else place for place in sizes]]
    return flaws | {
        "uneven_ground": max((float(np.ptp(ground)) for ground in grounds), default=0),
        "small_headline": max(1 - largest / (_BOLD_HEADLINE * unit), 0),
        "weak_hierarchy": max((max(_CLEAR_HIERARCHY - largest / max(size, 1), 0) for _, size in others), default=0),
        "out_of_order": (np.diff(middles[list(sizes)]) < -0.02).sum(),
        "scattered_copy": len(set(stacks)) - 1 + sum(stacks[1:2] != stacks[0]),
    }


def distinct(ranked: Sequence[Layout], count: int) -> list[Layout]:
    """The best, and after it the best that are unlike all before them; if too few are, the least alike."""

    def likeness(one: Layout, other: Layout) -> float:
        if one.labels != other.labels:
            return 0.0
        return float(ious(one.edges, other.edges).diagonal().mean()) if one.elements else 1.0

    kept, rest = [ranked[0]], list(ranked[1:])
    while rest and len(kept) < count:
        alike = [max(_ALIKE, *(likeness(layout, other) for other in kept)) for layout in rest]
        if min(alike) > 1 - 1e-6:
            break
        kept.append(rest.pop(int(np.argmin(alike))))
    return kept
