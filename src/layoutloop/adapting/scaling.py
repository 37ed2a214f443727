"""How large type is on another canvas, and what a small one may leave out. A cost of 0.1 is worth 10% of its size."""

import math

import numpy as np
from numpy.typing import NDArray

from layoutloop.adapting.parts import Kind, Part

# What may be left out, in this order, and what each costs.
EXPENDABLE = {"small_print": 0.16, "body": 0.2, "subline": 0.3}

_LARGE_CANVAS = 1000
# How many times as large as small print, and as other copy, the largest type should stay, if the ad's is.
_OVER_SMALL_PRINT, _OVER_COPY = 2.3, 1.7
_RIVAL = 0.25  # small print that is as large as other copy


def small_canvas_boost(page: NDArray[np.float64], new: NDArray[np.float64]) -> float:
    """Type on a small canvas is larger than its share."""
    return float((min(np.sqrt(new.prod()), _LARGE_CANVAS) / min(np.sqrt(page.prod()), _LARGE_CANVAS)) ** -0.3)


def omissions(parts: list[Part], costs: dict[str, float]) -> list[tuple[float, list[Part]]]:
    """Ever more parts that may be left out, with what that costs. The largest type never is."""
    lead = max(parts, key=lambda part: (part.element.text and not part.is_gone and part.style.size) or 0, default=None)
    spare = [one for one in parts if one is not lead and not one.is_gone and one.element.optional is not False]
    spare = [one for one in spare if not any(other.text for other in one.followers)]
    steps: list[tuple[float, list[Part]]] = [(0.0, [])]
    for role, cost in costs.items():
        if found := [one for one in spare if one.element.role == role]:
            steps.append((steps[-1][0] + cost, steps[-1][1] + found))
    return steps


def flatness(sizes: dict[Part, float]) -> float:
    """The cost of a lost hierarchy: type has a least size, and so the small may come to rival the large."""
    copy = {part: size for part, size in sizes.items() if part.kind is Kind.COPY}
    lead = max(copy, key=lambda part: (part.element.role == "headline", part.style.size or 0), default=None)
    cost = 0.0
    for part, size in copy.items():
        assert lead is not None
        wanted = _OVER_SMALL_PRINT if part.element.role == "small_print" else _OVER_COPY
        wanted = min(wanted, 0.9 * (lead.style.size or 1) / (part.style.size or 1))
        cost += 1.5 * math.log(max(wanted * size / copy[lead], 1))
        if part.element.role == "small_print" and any(
            other is not part and copy[other] < 1.15 * size for other in copy
        ):
            cost += _RIVAL
    return cost
