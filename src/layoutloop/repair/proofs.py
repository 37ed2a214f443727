"""Proves that a brief cannot be met, and finds which of its constraints conflict."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from layoutloop.errors import UserError
from layoutloop.layout.conventions import PLAIN, Conventions
from layoutloop.layout.records import Brief
from layoutloop.layout.relations import ROUNDING, numbered
from layoutloop.repair.demands import Demand, Lock, demands_of, is_choice, newly_broken
from layoutloop.repair.program import LayoutProgram

MOST_CHOICES = 30

_SLIVER = 1e-5
_YIELDING = ("underlay", "wish")


class Impossible(UserError):
    """It is proven that no layout meets the constraints that it names."""


def require_possible(brief: Brief, conventions: Conventions = PLAIN) -> None:
    """The rule on underlays yields to a brief, so it is never part of a conflict."""
    count, demands = (
        len(brief.elements),
        [demand for demand in demands_of(brief, conventions) if demand.kind not in _YIELDING],
    )
    if overfull := _overfull(brief, demands, conventions):
        texts = [*(lock.text for lock in overfull), "they stay on the canvas and do not overlap"]
    elif conflict := _proof_against(demands, count):
        for demand in conflict[::-1]:
            if _proof_against(rest := [other for other in conflict if other is not demand], count):
                conflict = rest
        texts = [demand.text for demand in conflict]
    else:
        return
    raise Impossible(f"{brief.id}: impossible, since these conflict: {'; '.join(texts)}. Remove or change one of them")


def _overfull(brief: Brief, demands: Sequence[Demand], conventions: Conventions) -> list[Lock]:
    """The fewest locked sizes that need more area than there is, or that cannot stand side by side and need more room.

    A search would take minutes to find that out.
    """
    excused = {place for subject, name, other in numbered(brief) if name == "overlaps" for place in (subject, other)}
    sizes = [one for one in demands if isinstance(one, Lock) and math.isnan(one.values[0]) and max(one.values[2:]) <= 1]
    is_layered = (conventions.may_hold(brief) | conventions.may_overlap(brief.labels)).sum(axis=0)
    sizes = [one for one in sizes if one.element not in excused and not is_layered[one.element]]
    needs = (
        {one: one.values[2] * one.values[3] for one in sizes},
        {one: one.values[3] for one in sizes if one.values[2] > 0.5},
        {one: one.values[2] for one in sizes if one.values[3] > 0.5},
    )
    for need in needs:
        largest_first = sorted(need, key=need.__getitem__, reverse=True)
        for count, total in enumerate(accumulate(map(need.__getitem__, largest_first)), start=1):
            if total > 1 + ROUNDING:
                return largest_first[:count]
    return []


def _proof_against(demands: Sequence[Demand], count: int) -> list[Demand]:
    """Those of the demands that a proof used, or none if there is no proof that no layout meets them."""
    active = [demand for demand in demands if not is_choice(demand)]
    while count and sum(map(is_choice, active)) <= MOST_CHOICES:
        # With leeway, so that only a demand that can be named keeps a box on the canvas.
        values, is_proven = LayoutProgram(active, np.full((count, 2), _SLIVER), leeway=1).solve()
        if values is None:
            return active if is_proven else []
        if not (broken := newly_broken(demands, active, values[: 4 * count].reshape(-1, 4))):
            break
        active += broken
    return []


def without_idle_underlays(demands: Sequence[Demand], count: int, excusable: int) -> list[Demand]:
    """Excuses each of the first `excusable` underlays that the brief itself keeps from holding an element."""
    kept = [demand for demand in demands if demand.kind not in _YIELDING]
    for number, demand in enumerate(demand for demand in demands if demand.kind == "underlay"):
        if number >= excusable or not _proof_against([*kept, demand], count):
            kept.append(demand)
    return kept + [demand for demand in demands if demand.kind == "wish"]
