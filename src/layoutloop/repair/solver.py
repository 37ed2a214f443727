"""Repairs a layout, or says why its brief cannot be met."""

from collections.abc import Iterator, Sequence
from typing import NoReturn

import numpy as np

from layoutloop.errors import UserError
from layoutloop.layout.geometry import from_centres, to_centres
from layoutloop.layout.records import UNDERLAY, Brief, Layout
from layoutloop.repair.demands import Demand, Lock, Placing, Sizing, demands_of, lines_of
from layoutloop.repair.program import Boxes, LayoutProgram, locked_values

AREA_TOLERANCE = 0.1

# A free side starts from at least the first, and shrinks to no less than the second. A proof allows any sliver.
_THINNEST_START, _LEAST_SIDE, _SLIVER = 0.01, 0.035, 1e-5
_YIELDING = ("underlay", "wish")
_MOST_ROUNDS, _FEW_CHOICES, _MOST_CHOICES = 30, 10, 40
_ROUNDS_FROM_THE_START, _MOST_AREA_ROUNDS = 3, 10


class Refused(UserError):
    pass


class Impossible(Refused):
    """It is proven that no layout meets these constraints, and that each of them is needed for the proof."""


class NoSolutionFound(Refused):
    pass


def repair(brief: Brief, raw: Layout) -> Layout:
    if (layout := try_repair(brief, raw)) is None:
        refuse(brief)
    return layout


def try_repair(brief: Brief, raw: Layout) -> Layout | None:
    """`raw` has the brief's elements first and in order. Only those after them, the model's own, may be removed."""
    listed = len(brief.elements)
    added = [element.model_copy(update={"box": None, "size": None}) for element in raw.elements[listed:]]
    if set(raw.labels) <= {UNDERLAY}:
        added = []
    excusable = brief.labels.count(UNDERLAY)
    for count in range(len(added), -1, -1):
        whole = brief.model_copy(update={"elements": (*brief.elements, *added[:count])})
        demands, sampled = demands_of(whole), to_centres(raw.edges[: listed + count])
        boxes = _nearest(demands, sampled)
        if boxes is None and len(fewer := _without_idle_underlays(demands, len(sampled), excusable)) < len(demands):
            boxes = _nearest(fewer, sampled)
        if boxes is not None:
            return _layout(whole, raw, sampled, boxes)
    return None


def refuse(brief: Brief) -> NoReturn:
    """Says why no repair succeeded."""
    require_possible(brief)
    own = [demand.text for demand in demands_of(brief) if demand.kind in ("lock", "relation")]
    raise NoSolutionFound(
        f"{brief.id}: no solution found, though there may be one; try another seed, fewer elements, or loosen one "
        f"of: {'; '.join(own) or 'nothing, as it has no locks or relations'}"
    )


def require_possible(brief: Brief) -> None:
    """The rule on underlays yields to a brief, so it is never part of a conflict."""
    count = len(brief.elements)
    conflict = [demand for demand in demands_of(brief) if demand.kind not in _YIELDING]
    if (used := _proof_against(conflict, count)) is None:
        return
    conflict = used
    for demand in reversed(used):
        if _proof_against(rest := [other for other in conflict if other is not demand], count) is not None:
            conflict = rest
    texts = "; ".join(demand.text for demand in conflict)
    raise Impossible(f"{brief.id}: impossible, since these conflict: {texts}. Remove or change one of them")


def _is_lazy(demand: Demand) -> bool:
    """Most pairs of boxes never come near each other, so a choice enters the program only once it is broken."""
    return isinstance(demand, Placing) and len(demand.options) > 1


def _newly_broken(demands: Sequence[Demand], active: Sequence[Demand], boxes: Boxes) -> list[Placing]:
    lines, known = lines_of(from_centres(boxes)), set(active)
    return [one for one in demands if isinstance(one, Placing) and one not in known and not one.is_met(lines)]


def _sizes_hold(demands: Sequence[Demand], boxes: Boxes) -> bool:
    logs = np.log(boxes[:, 2:].clip(min=1e-12)).sum(axis=1)
    return all(one.least < logs[one.subject] - logs[one.other] < one.most for one in demands if isinstance(one, Sizing))


def _nearest(demands: Sequence[Demand], sampled: Boxes) -> Boxes | None:
    """Solves again until nothing new is broken, and the tangents have led the areas where they belong."""
    locked = locked_values(demands, len(sampled))
    start = np.where(np.isnan(locked), np.hstack([sampled[:, :2], sampled[:, 2:].clip(_THINNEST_START, 1)]), locked)
    total, least_sides = float(start[:, 2] @ start[:, 3]), start[:, 2:].clip(max=_LEAST_SIDE)
    if not _newly_broken(demands, (), start) and _sizes_hold(demands, start):
        return start
    active: list[Demand] = [demand for demand in demands if not _is_lazy(demand)]
    boxes, anchor, area_rounds = _with_related_areas(demands, start), start, 0
    active += _newly_broken(demands, active, start)
    for _ in range(_MOST_ROUNDS):
        for variant in _variants(active, boxes):
            program = LayoutProgram(variant, np.minimum(least_sides, boxes[:, 2:]))
            program.stay_near(anchor)
            program.link_areas(boxes, total, AREA_TOLERANCE / 2)
            if (values := program.solve()[0]) is not None:
                break
        else:
            return None
        boxes = values[: start.size].reshape(-1, 4)
        if broken := _newly_broken(demands, active, boxes):
            active += broken
            continue
        area_rounds += 1
        keeps_area = abs(boxes[:, 2] @ boxes[:, 3] - total) <= AREA_TOLERANCE * total
        if _sizes_hold(demands, boxes) and (keeps_area or area_rounds >= _MOST_AREA_ROUNDS):
            is_sound = all(one.kind == "wish" for one in _newly_broken(demands, (), boxes))
            return boxes if is_sound else None
        # From the start each time, the solution can hop between corners for ever.
        anchor = start if area_rounds < _ROUNDS_FROM_THE_START else boxes
    return None


def _variants(active: Sequence[Demand], boxes: Boxes) -> Iterator[Sequence[Demand]]:
    """The search grows fast with the choices. Where there are many, each first takes its nearest option."""
    if sum(map(_is_lazy, active)) <= _FEW_CHOICES:
        yield active
        return
    lines, needs = lines_of(from_centres(boxes)), [demand for demand in active if demand.kind != "wish"]
    yield [one.narrowed(lines) if isinstance(one, Placing) and one.kind == "apart" else one for one in needs]
    if sum(map(_is_lazy, needs)) <= _MOST_CHOICES:
        yield needs


def _with_related_areas(demands: Sequence[Demand], start: Boxes) -> Boxes:
    """The boxes scaled as little as the size relations allow: a good place for the first tangents."""
    if _sizes_hold(demands, start):
        return start
    program = LayoutProgram([one for one in demands if isinstance(one, Sizing | Lock)], np.zeros((len(start), 2)))
    logs = np.log(start[:, 2:].clip(min=1e-12)).sum(axis=1)
    for element, log_area in program.log_areas.items():
        program.require({log_area: 1, program.variable(cost=1): -1, program.variable(cost=1): 1}, *[logs[element]] * 2)
    values, boxes = program.solve()[0], start.copy()
    for element, log_area in program.log_areas.items() if values is not None else ():
        assert values is not None
        boxes[element, 2:] *= np.exp((values[log_area] - logs[element]) / 2)
    return boxes


def _proof_against(demands: Sequence[Demand], count: int) -> list[Demand] | None:
    """Those of the demands that a proof needed, if it can be proven that no layout meets them."""
    active: list[Demand] = [demand for demand in demands if not _is_lazy(demand)]
    while count and sum(map(_is_lazy, active)) <= _MOST_CHOICES:
        values, is_proven = LayoutProgram(active, np.full((count, 2), _SLIVER)).solve()
        if values is None:
            return active if is_proven else None
        if not (broken := _newly_broken(demands, active, values[: 4 * count].reshape(-1, 4))):
            break
        active += broken
    return None


def _without_idle_underlays(demands: Sequence[Demand], count: int, excusable: int) -> list[Demand]:
    """Excuses each of the first `excusable` underlays that the brief itself keeps from holding an element."""
    kept = [demand for demand in demands if demand.kind not in _YIELDING]
    for number, demand in enumerate(demand for demand in demands if demand.kind == "underlay"):
        if number >= excusable or _proof_against([*kept, demand], count) is None:
            kept.append(demand)
    return kept + [demand for demand in demands if demand.kind == "wish"]


def _layout(brief: Brief, raw: Layout, sampled: Boxes, boxes: Boxes) -> Layout:
    """A box that did not move keeps its very numbers, and rounding leaves none past the canvas's edge."""
    layout, page = brief.answered(brief.elements, from_centres(boxes)), (brief.canvas.width, brief.canvas.height)
    elements = []
    for place, (asked, placed) in enumerate(zip(brief.elements, layout.elements, strict=True)):
        unmoved = np.abs(boxes[place] - sampled[place]).max() < 1e-12
        box = raw.elements[place].box if unmoved else placed.box
        assert box is not None
        size = asked.size or tuple(map(min, box[2:], page))
        corner = [max(min(start, side - length), 0.0) for start, length, side in zip(box[:2], size, page, strict=True)]
        elements.append(placed.model_copy(update={"box": asked.box or (*corner, *size)}))
    return layout.model_copy(update={"elements": tuple(elements)})
